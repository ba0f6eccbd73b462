//! Reads and writes the objects of a run's clusters on the scenario's behalf.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};
use understudy_apiserver::Status;

use super::{Engine, Flow, path_of, tracked};
use crate::{
    cluster::Caller,
    model::{
        Exchange, RequestSummary,
        json::{items, meta, text},
        memo,
        outcome::{Actor, Failure, FailureKind},
    },
    scenario::{Kind, Target, is_pattern},
};

/// The result of a write: the stored object or the cluster's refusal. The outer error is an
/// interceptor's verdict.
pub(crate) type Written = Flow<Result<Arc<Value>, Status>>;

impl<'a> Engine<'a> {
    /// Sends a write as the scenario, and records it.
    pub fn write(&mut self, cluster: usize, method: Method, path: &str, body: &Value) -> Written {
        let request = match tracked::request(method, path, Some(body)) {
            Ok(request) => request,
            Err(status) => return Ok(Err(status)),
        };
        let summary = self.summarize(cluster, &request);
        let response = match self.ask_cluster(cluster, Caller::Scenario, request)? {
            Ok(response) => response,
            Err(why) => return Ok(Err(Status::untyped(why))),
        };
        let code = response.status().as_u16();
        let answer = memo::parsed(response.body());
        let exchange = Exchange {
            request: summary,
            code,
            fault: None,
            change: None,
        };
        self.record(Actor::Scenario, exchange, Some(response.into_body()))?;
        Ok(if code < 300 {
            Ok(answer)
        } else {
            Err(tracked::failure(code, &answer))
        })
    }

    /// The failure for a write of the scenario that the cluster refused.
    pub fn refused(&self, status: &Status) -> Box<Failure> {
        self.failure(
            FailureKind::Step,
            format!(
                "the cluster refused this step ({}): {}",
                status.code, status.message
            ),
        )
    }

    /// Removes the objects whatever their finalizers say, and makes them again from their manifests.
    pub fn recreate(&mut self, target: &Target, cluster: usize) -> Flow {
        for object in self.select(target, cluster)? {
            let namespace = meta(&object, "namespace");
            let name = meta(&object, "name");
            let path = path_of(&target.kind, namespace, name);
            let manifest = self
                .history
                .manifests
                .get(&(cluster, path.clone()))
                .cloned()
                .unwrap_or_else(|| {
                    let metadata = ["name", "labels", "annotations"]
                        .map(|field| (field, object["metadata"][field].clone()));
                    let mut fresh = Value::clone(&object);
                    fresh["metadata"] = metadata.into_iter().collect();
                    fresh["status"] = Value::Null;
                    fresh
                });
            let now = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
            self.write(cluster, Method::DELETE, &path, &now)?
                .map_err(|status| self.refused(&status))?;
            if self.clusters[cluster]
                .stored(&target.kind, namespace, name)
                .is_some()
            {
                let patch = json!({"metadata": {"finalizers": null}});
                self.write(cluster, Method::PATCH, &path, &patch)?
                    .map_err(|status| self.refused(&status))?;
            }
            self.run_cluster_controllers()?;
            let collection = path_of(&target.kind, namespace, "");
            self.write(cluster, Method::POST, &collection, &manifest)?
                .map_err(|status| self.refused(&status))?;
        }
        Ok(())
    }

    /// The objects that a target names.
    pub fn select(&self, target: &Target, cluster: usize) -> Flow<Vec<Arc<Value>>> {
        let cluster = &self.clusters[cluster];
        let namespace = self.namespace_of(target);
        let found = match &target.name {
            Some(name) if target.is_one() => cluster
                .get(&target.kind, namespace, name)
                .map(Vec::from_iter),
            _ => cluster.list(
                &target.kind,
                if is_pattern(namespace) { "" } else { namespace },
                target.selector.as_deref(),
            ),
        };
        let unreadable = |why| {
            Failure::new(
                FailureKind::Step,
                &target.at,
                format!("{target} cannot be read: {why}"),
            )
        };
        let mut found = found.map_err(|status| unreadable(status.message))?;
        if target
            .name
            .iter()
            .chain(&target.namespace)
            .any(|name| is_pattern(name))
        {
            let home = &self.scenario.namespace;
            found.retain(|object| {
                target.names(meta(object, "namespace"), meta(object, "name"), home)
            });
        }
        // Events about cluster-scoped objects are kept in `default`, whatever the scenario's
        // namespace.
        let is_open = target.name.is_none() && target.namespace.is_none();
        if target.kind.plural == "events" && is_open && namespace != "default" {
            let events = cluster.list(&target.kind, "default", target.selector.as_deref());
            let events = events.map_err(|status| unreadable(status.message))?;
            let kinds = &self.scenario.kinds;
            let is_cluster_wide = |event: &Arc<Value>| {
                let about = event.get("involvedObject").or(event.get("regarding"));
                // The kind decides if it is known, because on a real cluster the namespace is
                // filled in.
                let is_namespaced = |about: &Value| match kinds
                    .find(text(&about["apiVersion"]), text(&about["kind"]))
                {
                    Some(kind) => kind.namespaced,
                    None => !text(&about["namespace"]).is_empty(),
                };
                about.is_some_and(|about| !is_namespaced(about))
            };
            found.extend(events.into_iter().filter(is_cluster_wide));
        }
        Ok(found)
    }

    pub fn namespace_of<'t>(&'t self, target: &'t Target) -> &'t str {
        if target.kind.namespaced {
            target
                .namespace
                .as_ref()
                .unwrap_or(&self.scenario.namespace)
        } else {
            ""
        }
    }

    pub fn kind_of(&self, request: &RequestSummary) -> Option<&'a Kind> {
        self.scenario
            .kinds
            .of_resource(&request.group, &request.resource)
    }

    /// The object that a request names, as it is stored.
    pub fn stored_for(&self, request: &RequestSummary) -> Option<Arc<Value>> {
        self.clusters[request.cluster]
            .stored(self.kind_of(request)?, &request.namespace, &request.name)
            .cloned()
    }

    /// The stored objects that a request is for: the one that it names, or those that a
    /// `deletecollection` selects.
    pub fn touched_by(&self, request: &RequestSummary) -> Flow<Vec<Arc<Value>>> {
        let Some(kind) = self
            .kind_of(request)
            .filter(|_| request.is_deletecollection())
        else {
            return Ok(Vec::from_iter(self.stored_for(request)));
        };
        let selectors = ["labelSelector", "fieldSelector"]
            .into_iter()
            .filter_map(|key| Some((key, request.parameter(key)?)));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(selectors)
            .finish();
        let cluster = &self.clusters[request.cluster];
        match cluster.send(
            Method::GET,
            &format!("{}?{query}", path_of(kind, &request.namespace, "")),
            None,
        ) {
            Ok(list) => {
                let stored = |item| {
                    cluster
                        .stored(kind, meta(item, "namespace"), meta(item, "name"))
                        .cloned()
                };
                Ok(items(&list["items"]).iter().filter_map(stored).collect())
            }
            // The cluster refuses the deletion for the same reason as this list, so it touches
            // nothing.
            Err(status) if matches!(status.code, 400 | 404 | 405) => Ok(Vec::new()),
            Err(status) => {
                let message = format!("{} cannot be read: {}", kind.plural, status.message);
                Err(self.failure(FailureKind::Setup, message).into())
            }
        }
    }
}
