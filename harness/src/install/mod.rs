//! What an operator is installed with, and the pod that it would run in.
//!
//! [`Manifests`] are read once, and become an [`Installation`]: the objects that each cluster starts
//! with. Each run has a [`Pod`], whose volumes follow the cluster, and each life of the operator a
//! [`Container`].
#![allow(missing_docs, reason = "only the `internal` module exports these")]

pub(crate) mod certificates;
mod command_line;
mod container;
mod environment;
mod manifests;
mod pod;
mod render;
mod volumes;
mod webhooks;
mod workload;

use std::sync::Arc;

use serde_json::Value;
use understudy_apiserver::User;

pub use self::manifests::{Choice, Manifests};
pub(crate) use self::{
    certificates::api_server_tls,
    container::{Container, Credentials, sandbox_obstacle},
    pod::Pod,
    webhooks::{SKIP_HELP, Webhook, target_port},
    workload::Workload,
};
use crate::model::json::{self, items, meta, text};

/// Finds a Secret or a ConfigMap of the pod's namespace, by kind and name.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str, &str) -> Option<Arc<Value>>;

/// An operator as its manifests install it.
pub struct Installation {
    pub(crate) crds: Vec<Value>,
    /// What a cluster starts with beside the CRDs, in the order of creation.
    pub(crate) objects: Vec<Arc<Value>>,
    /// The webhook configurations. They come after the operator's own pod, which they might refuse.
    pub(crate) configurations: Vec<Value>,
    pub(crate) workload: Workload,
    /// The webhooks that lead to the operator.
    pub(crate) webhooks: Vec<Webhook>,
}

impl Installation {
    /// The CustomResourceDefinitions among the manifests.
    pub fn crds(&self) -> &[Value] {
        &self.crds
    }

    /// The one namespace that the operator watches, if its rights or its variables confine it.
    pub fn watched_namespace(&self) -> Option<&str> {
        let variables = items(&self.workload.container()["env"]).iter();
        let mut variables = variables.filter(|variable| text(&variable["name"]).contains("WATCH"));
        let told = variables.find_map(|variable| {
            if variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace" {
                return Some(self.workload.namespace());
            }
            let first = text(&variable["value"]).split(',').next()?.trim();
            let is_a_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            let names_one = text(&variable["name"]).contains("NAMESPACE")
                && !["", "true", "false", "all"].contains(&first)
                && first.chars().all(is_a_name);
            names_one.then_some(first)
        });
        let has = |kind: &str| self.objects.iter().any(|object| object["kind"] == kind);
        told.or((!has("ClusterRoleBinding")).then(|| self.workload.namespace()))
    }

    /// The ServiceAccount that the operator runs as.
    pub(crate) fn user(&self) -> User {
        User::service_account(self.workload.namespace(), self.workload.account())
    }

    /// Whether an object only serves to run the operator and to reach its webhooks. Such objects
    /// hold random certificates, and are no part of a scenario's result.
    pub(crate) fn is_plumbing(&self, object: &Value) -> bool {
        let (kind, name) = (text(&object["kind"]), meta(object, "name"));
        let is_named = |other: &Value| other["kind"] == kind && meta(other, "name") == name;
        let is_beside_the_pod = || meta(object, "namespace") == self.workload.namespace();
        match (json::group(object), kind) {
            ("admissionregistration.k8s.io", _) => self.configurations.iter().any(is_named),
            ("apiextensions.k8s.io", _) => self.crds.iter().any(is_named),
            ("", "Secret") => {
                is_beside_the_pod() && volumes::mounts_secret(self.workload.spec(), name)
            }
            ("", "Pod") | ("apps", "Deployment" | "ReplicaSet") => self.workload.includes(object),
            _ => false,
        }
    }
}
