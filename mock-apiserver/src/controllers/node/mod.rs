//! Stand-ins for what happens on and around nodes. They run no containers and store no data.

pub(super) mod kubelet;
mod pod_status;
pub(super) mod scheduler;
pub(super) mod volumes;

use super::conditions::condition;
use super::object::Object;

const HOSTNAME: &str = "kubernetes.io/hostname";

/// Whether a Node's status says that it is down. Scenarios seldom give a Node a status, so one
/// without is up.
fn is_down(node: &Object) -> bool {
    condition(node.status(), "Ready").is_some_and(|ready| ready["status"] != "True")
}
