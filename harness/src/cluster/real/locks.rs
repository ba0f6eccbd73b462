//! Locks on cluster-wide names, so that runs which need the same one take turns.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use http::Method;
use jiff::{SignedDuration, Timestamp};
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use super::{
    collection::Collection,
    connection::{Connection, request},
    created::CreatedObjects,
};
use crate::system::{
    io::Task,
    undo::{self, INTERRUPTED},
};

/// The locks that a run needs: for each name, the form in which it is wanted. Runs that want the
/// same form can overlap.
pub(super) type Wants = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct NameLocks {
    /// For each name in use, its form and how many runs hold it.
    held: Mutex<BTreeMap<String, (String, usize)>>,
    freed: Condvar,
}

pub(super) struct NameLock(Arc<NameLocks>, Wants);

impl NameLocks {
    /// Takes all the locks at once. Returns `None`, with none taken, if `limit` passes first or the
    /// process is stopping.
    pub fn take(self: &Arc<Self>, wants: Wants, limit: Duration) -> Option<NameLock> {
        let start = Instant::now();
        let mut held = self.held.lock();
        while wants
            .iter()
            .any(|(thing, form)| held.get(thing).is_some_and(|(present, _)| present != form))
        {
            if start.elapsed() >= limit || undo::is_stopping() {
                return None;
            }
            self.freed.wait_for(&mut held, Duration::from_millis(250));
        }
        for (thing, form) in &wants {
            held.entry(thing.clone())
                .or_insert_with(|| (form.clone(), 0))
                .1 += 1;
        }
        Some(NameLock(self.clone(), wants))
    }
}

impl Drop for NameLock {
    fn drop(&mut self) {
        self.0.held.lock().retain(|thing, (_, users)| {
            *users -= usize::from(self.1.contains_key(thing));
            *users > 0
        });
        self.0.freed.notify_all();
    }
}

pub(super) static LEASES: LazyLock<Collection> =
    LazyLock::new(|| Collection::new("coordination.k8s.io/v1", "leases"));
const LEASE: (&str, &str) = ("kube-system", "understudy");
const LEASE_LIFE: SignedDuration = SignedDuration::from_secs(30);

fn renewal() -> Value {
    json!({"spec": {"renewTime": format!("{:.6}", Timestamp::now())}})
}

/// Renews a Lease until the task is dropped.
pub(super) fn keep_alive(connection: Connection, path: String) -> Task {
    Task::spawn(async move {
        while let Ok(request) = request(Method::PATCH, &path, &renewal()) {
            let _ = connection.clone().fetch(request).await;
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    })
}

/// Waits until no other process runs scenarios on the cluster, since each removes its CRDs when it
/// ends.
pub(super) fn take_the_cluster(created: &CreatedObjects, holder: &str) -> Result<Task, String> {
    let connection = &created.connection;
    let path = LEASES.path(LEASE.0, LEASE.1);
    let mut told = false;
    while !undo::is_stopping() {
        let mut lease = renewal();
        lease["metadata"] = json!({"name": LEASE.1, "namespace": LEASE.0});
        lease["spec"]["holderIdentity"] = holder.into();
        match created.create(&LEASES, &lease) {
            Ok(_) => return Ok(keep_alive(connection.clone(), path)),
            Err(status) if status.code != 409 => return Err(status.message),
            Err(_) => {}
        }
        let Some(held) = connection.find(&path).map_err(|status| status.message)? else {
            continue;
        };
        let renewed = held["spec"]["renewTime"]
            .as_str()
            .and_then(|time| time.parse::<Timestamp>().ok());
        if renewed.is_none_or(|renewed| Timestamp::now().duration_since(renewed) > LEASE_LIFE) {
            let unchanged =
                json!({"preconditions": {"resourceVersion": held["metadata"]["resourceVersion"]}});
            let _ = connection.call(Method::DELETE, &path, &unchanged);
        } else if !std::mem::replace(&mut told, true) {
            eprintln!(
                "waiting for another run to finish with the cluster (Lease {}/{})",
                LEASE.0, LEASE.1
            );
        }
        std::thread::sleep(Duration::from_millis(500));
    }
    Err(INTERRUPTED.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_overlap_only_where_they_want_the_same_form() {
        let locks = Arc::<NameLocks>::default();
        let take = |form: &str| locks.take([("crd".into(), form.into())].into(), Duration::ZERO);
        let first = take("v1");
        let second = take("v1");
        assert!(first.is_some() && second.is_some());
        drop(first);
        assert!(take("v2").is_none());
        drop(second);
        assert!(take("v2").is_some());
    }
}
