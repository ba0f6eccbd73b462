//! Which clusters are valid, and which of their fields have no effect.

use kube::ResourceExt;

use crate::etcd_cluster::resource::{Cluster, Spec};

/// The longest name of a cluster. A member's name adds eleven characters, and must be a DNS label.
const LONGEST_NAME: usize = 52;
const SCOPE: &str = "etcd.database.coreos.com/scope";

/// The spec of a valid cluster, or why it is invalid.
pub(crate) fn valid(cluster: &Cluster) -> Result<&Spec, String> {
    let spec = cluster.spec.as_ref()?;
    let mut labels = spec.pod.iter().flat_map(|pod| pod.labels.iter().flatten());
    let why = if labels.any(|(key, _)| key == "app" || key.starts_with("etcd_")) {
        "spec: pod labels contains reserved label"
    } else if spec.operator_secret().is_some() && spec.server_secret().is_none() {
        "operator secret set but member serverSecret not set"
    } else if spec.server_secret().is_some() && spec.operator_secret().is_none() {
        "member serverSecret set but operator secret not set"
    } else if cluster.name_any().len() > LONGEST_NAME {
        "metadata.name must be no more than 52 characters"
    } else if cluster.name_any().contains('.') {
        "metadata.name must not contain dots, since it names a service"
    } else if spec.size.unwrap_or(0) < 1 {
        "spec.size must be at least 1"
    } else {
        return Ok(spec);
    };
    Err(why.to_owned())
}

/// The paths of the fields that are accepted but not acted on.
pub(crate) fn ignored(cluster: &Cluster, spec: &Spec) -> Vec<String> {
    let mut paths: Vec<_> = spec.other.paths("spec").collect();
    paths.extend(spec.tls.iter().flat_map(|tls| tls.other.paths("spec.TLS")));
    paths.extend(spec.pod.iter().flat_map(|pod| pod.other.paths("spec.pod")));
    if cluster
        .status
        .current_version
        .as_deref()
        .is_some_and(|running| running != spec.version(Some(running)))
    {
        paths.push("spec.version (on members that already run)".into());
    }
    if cluster.annotations().contains_key(SCOPE) {
        paths.push(format!("the annotation {SCOPE}"));
    }
    paths
}
