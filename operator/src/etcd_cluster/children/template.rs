//! What a member's pod and claim record about the spec that they were made from.

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt};
use serde_json::json;

use crate::etcd_cluster::{Cluster, Spec, given, valid};
use crate::kit::{owner, pods, sha256};

/// The annotation with a pod's etcd version.
pub(super) const VERSION: &str = "etcd.version";
/// The annotation with the [`hash`] of the spec.
pub(super) const HASH: &str = "understudy.dev/template";
/// The annotation with the image that a seed pod was to fetch with. A webhook may have rewritten
/// the container's.
pub(super) const CURL_IMAGE: &str = "understudy.dev/curl-image";

/// A hash of the fields that shape a member's pod and claim.
pub(super) fn hash(spec: &Spec) -> String {
    let mut fields = json!({});
    // A merge leaves out unset fields, so a field that a later release adds does not change the
    // hash.
    json_patch::merge(
        &mut fields,
        &json!({"version": spec.version, "repository": spec.repository, "TLS": spec.tls, "pod": spec.pod}),
    );
    sha256(fields.to_string())[..10].to_owned()
}

/// Whether a valid cluster would now make this pod or claim otherwise. For one without a hash, any
/// edit counts.
pub(crate) fn is_outdated(cluster: &Cluster, child: &impl Resource) -> bool {
    valid(cluster).is_ok_and(|spec| match child.annotations().get(HASH) {
        Some(made_from) => *made_from != hash(spec),
        None => cluster.metadata.generation > Some(1),
    })
}

/// Whether a seed pod has not started, and was made to fetch its backup with another image than
/// `wanted`.
pub(crate) fn awaits_another_curl_image(pod: &Pod, wanted: &str) -> bool {
    pods::phase(pod) == "Pending"
        && pod
            .annotations()
            .get(CURL_IMAGE)
            .is_some_and(|image| image != wanted)
}

/// The version of the cluster's first pod among `pods`, or else the one that its status remembers.
pub(crate) fn running_version<'a>(
    cluster: &'a Cluster,
    pods: impl IntoIterator<Item = &'a Pod>,
) -> Option<&'a str> {
    let uid = cluster.uid().unwrap_or_default();
    let mut own = pods
        .into_iter()
        .filter(|pod| owner::is_owned_by(*pod, &uid));
    own.find_map(|pod| pod.annotations().get(VERSION))
        .map(String::as_str)
        .or(given(&cluster.status.current_version))
}
