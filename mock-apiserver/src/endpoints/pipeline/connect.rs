//! The subresources that reach a kubelet or a container. Only what the API server answers by itself
//! is served.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/pod/rest/log.go` and
//! `k8s.io/kubernetes/pkg/registry/core/pod/strategy.go`.

use http::Response;
use serde_json::Value;

use crate::endpoints::body::Body;
use crate::endpoints::request::Call;
use crate::endpoints::respond;
use crate::meta::json::Json;
use crate::meta::status::{Result, Status};
use crate::store::resource::Resource;

pub(super) fn answer(call: &Call<'_>, resource: &Resource) -> Result<Response<Body>> {
    let info = call.info;
    let namespace = if resource.namespaced {
        info.namespace.as_str()
    } else {
        ""
    };
    match call
        .cluster
        .object(resource.qualified(), namespace, &info.name)
    {
        None if info.subresource != "proxy" => {
            return Err(Status::not_found(resource.qualified(), &info.name));
        }
        Some(stored) if info.subresource == "log" => {
            let pod = stored.value();
            check_container(&pod, call.query.text("container"))?;
            if !pod.has("spec.nodeName") {
                return Ok(respond::text(204, ""));
            }
        }
        Some(stored) if info.subresource == "exec" => {
            let pod = stored.value();
            check_container(&pod, call.query.text("container"))?;
            if !pod.has("spec.nodeName") {
                return Err(Status::bad_request(format!(
                    "pod {} does not have a host assigned",
                    info.name
                )));
            }
        }
        _ => {}
    }
    Err(Status::unimplemented(format!(
        "{}/{}",
        resource.plural, info.subresource
    )))
}

fn check_container(pod: &Value, wanted: &str) -> Result<()> {
    let lists = [
        "spec.initContainers",
        "spec.containers",
        "spec.ephemeralContainers",
    ];
    let names: Vec<&str> = lists
        .into_iter()
        .flat_map(|path| pod.list(path))
        .map(|one| one.str("name"))
        .collect();
    let name = pod.str("metadata.name");
    if wanted.is_empty() && pod.list("spec.containers").len() > 1 {
        let choice = names.join(" ");
        let why =
            format!("a container name must be specified for pod {name}, choose one of: [{choice}]");
        return Err(Status::bad_request(why));
    }
    if !wanted.is_empty() && !names.contains(&wanted) {
        return Err(Status::bad_request(format!(
            "container {wanted} is not valid for pod {name}"
        )));
    }
    Ok(())
}
