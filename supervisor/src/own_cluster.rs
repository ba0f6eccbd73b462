//! Hides the developer's own cluster from code in this process.
//!
//! Kubernetes clients find a cluster through the environment, which all threads share. No narrower
//! switch exists.

use std::{
    env,
    ffi::{OsStr, OsString},
    sync::{Mutex, PoisonError},
};

/// A path that cannot exist. Clients quote it in their error, so it says what to do.
const NO_KUBECONFIG: &str =
    "/dev/null/Understudy hides your own cluster, so give the operator `world.client()`";

/// Without a port, clients do not fall back to the cluster of the pod that they run in.
const POD_CLUSTER_PORT: &str = "KUBERNETES_SERVICE_PORT";

struct Hidden {
    guards: usize,
    /// The variables that were replaced, with their former values.
    replaced: Vec<(&'static str, OsString)>,
}

static HIDDEN: Mutex<Hidden> = Mutex::new(Hidden {
    guards: 0,
    replaced: Vec::new(),
});

/// While any of these guards lives, a client that looks for its default cluster finds none.
#[must_use]
pub struct OwnClusterHidden(());

impl OwnClusterHidden {
    /// Hides the cluster from every thread, and from the programs that they start.
    pub fn hide() -> Self {
        let mut hidden = HIDDEN.lock().unwrap_or_else(PoisonError::into_inner);
        if hidden.guards == 0 {
            // To clients, an empty `KUBECONFIG` is the same as none.
            hidden
                .replaced
                .push(("KUBECONFIG", env::var_os("KUBECONFIG").unwrap_or_default()));
            set("KUBECONFIG", NO_KUBECONFIG.as_ref());
            if let Some(port) = env::var_os(POD_CLUSTER_PORT) {
                hidden.replaced.push((POD_CLUSTER_PORT, port));
                set(POD_CLUSTER_PORT, "".as_ref());
            }
        }
        hidden.guards += 1;
        Self(())
    }
}

impl Drop for OwnClusterHidden {
    fn drop(&mut self) {
        let mut hidden = HIDDEN.lock().unwrap_or_else(PoisonError::into_inner);
        hidden.guards -= 1;
        if hidden.guards == 0 {
            hidden
                .replaced
                .drain(..)
                .for_each(|(name, value)| set(name, &value));
        }
    }
}

fn set(name: &str, value: &OsStr) {
    // SAFETY: Rust's own readers of the environment share a lock with this call. C code that calls
    // `getenv` on another thread does not, and is at risk while the table of variables moves. No
    // variable is ever removed, so the table moves at most once in a process, when `KUBECONFIG` is
    // added to it.
    unsafe { env::set_var(name, value) }
}
