//! Stand-ins for what happens on and around nodes. They run no containers and store no data.

mod containers;
pub(super) mod kubelet;
pub(super) mod nodes;
mod pod_status;
pub(super) mod scheduler;
pub(super) mod volumes;

use super::conditions::condition;
use super::object::Object;

const HOSTNAME: &str = "kubernetes.io/hostname";
/// The address of every Node. It is from the range kept for documentation, so that it is nobody's
/// host.
const HOST_IP: &str = "192.0.2.1";

/// Whether a Node's status says that it is down. Scenarios seldom give a Node a status, so one
/// without is up.
fn is_down(node: &Object) -> bool {
    condition(node.status(), "Ready").is_some_and(|ready| ready["status"] != "True")
}
