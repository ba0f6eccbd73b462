//! Stand-ins for what happens on and around nodes. They run no containers and store no data.

pub(super) mod kubelet;
mod pod_status;
pub(super) mod scheduler;
pub(super) mod volumes;

use super::json::condition;
use super::object::Object;

const HOSTNAME: &str = "kubernetes.io/hostname";

/// A Node counts as up unless its status says otherwise, since scenarios seldom give it one.
fn is_down(node: &Object) -> bool {
    condition(node.status(), "Ready").is_some_and(|ready| ready["status"] != "True")
}
