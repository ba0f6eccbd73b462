//! Keeps a claim while a pod uses it, and a volume while it is bound.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/volume/pvcprotection/pvc_protection_controller.go` and
//! `k8s.io/kubernetes/pkg/controller/volume/pvprotection/pv_protection_controller.go`.

use std::sync::Arc;

use super::cache::Index;
use super::context::{Context, Result};
use super::object::{CLAIM, Object};

pub(super) fn sync(cx: &mut Context, object: &Arc<Object>) -> Result {
    let (finalizer, in_use) = if object.is(&CLAIM) {
        let mut pods = cx
            .cache
            .find(Index::Mounting(&object.meta.namespace, &object.meta.name));
        (
            "kubernetes.io/pvc-protection",
            pods.any(|pod| !pod.pod.node.is_empty()),
        )
    } else {
        (
            "kubernetes.io/pv-protection",
            object.status()["phase"] == "Bound",
        )
    };
    match (object.terminating(), in_use) {
        (true, true) => Ok(()),
        (terminating, _) => cx.set_finalizer(object, finalizer, !terminating),
    }
}
