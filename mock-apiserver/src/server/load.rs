//! Storing an object as a manifest describes it.

use http::Method;
use serde_json::{Value, json};

use super::ApiServer;
use crate::endpoints::pipeline;
use crate::meta::json::{meta, set_meta};
use crate::meta::status::{Result, Status};

impl ApiServer {
    /// Stores an object with its `status`, replacing one of the same name, and returns what was
    /// stored.
    ///
    /// The object is admitted and validated like any other. One that names no namespace goes to
    /// `default`.
    ///
    /// ```
    /// use serde_json::json;
    /// use understudy_apiserver::{ApiServer, Controllers};
    ///
    /// let server = ApiServer::builder().controllers(Controllers::None).build()?;
    /// let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"phase": "Running"}});
    /// assert_eq!(server.load(&node)?["status"]["phase"], "Running");
    /// # Ok::<(), understudy_apiserver::Status>(())
    /// ```
    pub fn load(&self, object: &Value) -> Result<Value> {
        let text = |key: &str| object[key].as_str().unwrap_or_default();
        let api_version = text("apiVersion");
        let kind = text("kind");
        let resource = self.cluster.resource_of(api_version, kind).ok_or_else(|| {
            Status::new(
                404,
                "NotFound",
                format!("no matches for kind {kind:?} in version {api_version:?}"),
            )
        })?;
        let namespace = match meta(object, "namespace") {
            _ if !resource.namespaced => "",
            "" => "default",
            namespace => namespace,
        };
        let mut body = object.clone();
        let existing = self
            .cluster
            .object(resource.qualified(), namespace, meta(object, "name"));
        set_meta(&mut body, "uid", Value::Null);
        set_meta(
            &mut body,
            "resourceVersion",
            existing
                .as_ref()
                .map(|existing| existing.revision.to_string()),
        );
        let (method, name) = existing
            .as_ref()
            .map_or((Method::POST, ""), |existing| (Method::PUT, &existing.name));
        let mut stored = self.send(method, &resource.path(namespace, name), Some(&body))?;

        let name = meta(&stored, "name").to_owned();
        let has_status = object["status"]
            .as_object()
            .is_some_and(|status| !status.is_empty());
        // A definition's status is the server's account of it, and manifests often carry a stale
        // one.
        if has_status
            && resource.subresource("status").is_some()
            && resource.qualified() != crate::cluster::registry::DEFINITIONS
        {
            let path = format!("{}/status", resource.path(namespace, &name));
            stored = self.send(
                Method::PATCH,
                &path,
                Some(&json!({"status": object["status"]})),
            )?;
        }
        let given = |key: &&str| {
            !object["metadata"][key].is_null() && object["metadata"][key] != stored["metadata"][key]
        };
        let history: Vec<&str> = ["creationTimestamp", "generation"]
            .into_iter()
            .filter(given)
            .collect();
        if !history.is_empty() {
            stored = pipeline::modify(
                &self.cluster,
                resource.qualified(),
                (namespace, &name),
                false,
                &mut |stored| {
                    history
                        .iter()
                        .for_each(|key| set_meta(stored, key, object["metadata"][key].clone()));
                    Ok(())
                },
            )?;
        }
        Ok(stored)
    }
}
