//! Admission: the namespace's lifecycle, the kind's own plugins, and webhooks.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle/admission.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Operation;
use crate::admission::{self, Admission};
use crate::auth;
use crate::cluster::registry::NAMESPACES;
use crate::endpoints::request::options::DeleteOptions;
use crate::meta::json::{Json, meta, set_meta, without_nulls};
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status};
use crate::strategy::Context;

const IMMORTAL_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];
const PRIORITY_CLASSES: Qualified<'_> = Qualified::new("scheduling.k8s.io", "priorityclasses");
const SYSTEM_PRIORITIES: [&str; 2] = ["system-cluster-critical", "system-node-critical"];

impl Operation<'_> {
    /// Runs the mutating phase of admission. `old` is `None` in a create.
    pub(super) fn admit_mutating(&self, object: &mut Value, old: Option<&Value>) -> Result<()> {
        if old.is_none() && self.target.terminating {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(Status::forbidden(
                self.qualified(),
                self.subject(object),
                why,
            ));
        }
        self.check_namespace(object, old.is_none())?;
        self.mutate(object, old, &|object| {
            self.rules().admit(&self.cx, object, old)
        })?;
        self.drop_repeated_owners(object, " after mutating admission happens");
        Ok(())
    }

    /// Runs the validating phase of admission.
    pub(super) fn admit_validating(&self, object: &Value, old: Option<&Value>) -> Result<()> {
        auth::check_owners(self.cluster, &self.cx, object, old)?;
        auth::check_signer(self.cluster, &self.cx, object, old)?;
        self.rules().review(&self.cx, object, old)?;
        self.call_validators(object, old)
    }

    pub(super) fn call_mutators(&self, object: &mut Value, old: Option<&Value>) -> Result<()> {
        self.mutate(object, old, &|_| Ok(()))
    }

    fn mutate(
        &self,
        object: &mut Value,
        old: Option<&Value>,
        plugins: &dyn Fn(&mut Value) -> Result<()>,
    ) -> Result<()> {
        if !self.webhooks {
            return plugins(object);
        }
        admission::mutate(
            &self.admission(old, &|| self.write_options(old)),
            object,
            plugins,
        )
    }

    pub(super) fn call_validators(&self, object: &Value, old: Option<&Value>) -> Result<()> {
        if self.webhooks {
            admission::validate(&self.admission(old, &|| self.write_options(old)), object)
        } else {
            Ok(())
        }
    }

    pub(super) fn admit_deletion(&self, old: &Value, options: &DeleteOptions) -> Result<()> {
        if self.qualified() == NAMESPACES
            && IMMORTAL_NAMESPACES.contains(&self.cx.name)
            && self.cx.runs(Plugin::NamespaceLifecycle)
        {
            return Err(Status::forbidden(
                NAMESPACES,
                self.cx.name,
                "this namespace may not be deleted",
            ));
        }
        if self.qualified() == PRIORITY_CLASSES && SYSTEM_PRIORITIES.contains(&self.cx.name) {
            let why = "this is a system priority class and cannot be deleted";
            return Err(Status::forbidden(PRIORITY_CLASSES, self.cx.name, why));
        }
        if !self.webhooks {
            return Ok(());
        }
        let options = || options.to_json();
        // In the deletion of a collection, webhooks are not told the name.
        let name = if self.sent.deletes_collection {
            ""
        } else {
            self.cx.name
        };
        let admission = Admission {
            verb: "DELETE",
            cx: &Context { name, ..self.cx },
            ..self.admission(Some(old), &options)
        };
        admission::mutate(&admission, &mut Value::Null, &|_| Ok(()))?;
        admission::validate(&admission, &Value::Null)
    }

    fn admission<'b>(
        &'b self,
        old: Option<&'b Value>,
        options: &'b dyn Fn() -> Value,
    ) -> Admission<'b> {
        Admission {
            cluster: self.cluster,
            cx: &self.cx,
            target: self.target,
            verb: if old.is_some() { "UPDATE" } else { "CREATE" },
            old,
            options,
        }
    }

    fn write_options(&self, old: Option<&Value>) -> Value {
        without_nulls(json!({
            "apiVersion": "meta.k8s.io/v1",
            "kind": if old.is_some() { "UpdateOptions" } else { "CreateOptions" },
            "dryRun": self.cx.dry_run.then_some(["All"]),
            "fieldManager": self.options.given_manager.then_some(&self.options.manager),
            "fieldValidation": self.options.given_validation.then(|| format!("{:?}", self.options.validation)),
        }))
    }

    pub(super) fn check_namespace(&self, object: &Value, creating: bool) -> Result<()> {
        let name = self.cx.namespace;
        if name.is_empty() || !self.cx.runs(Plugin::NamespaceLifecycle) {
            return Ok(());
        }
        let deleting = self
            .cluster
            .state()
            .store
            .get(NAMESPACES, "", name)
            .map(|namespace| namespace.deleting);
        if !(deleting.ok_or_else(|| Status::not_found(NAMESPACES, name))? && creating) {
            return Ok(());
        }
        let subject = self.subject(object);
        let why = format!(
            "unable to create new content in namespace {name} because it is being terminated"
        );
        let cause = format!("namespace {name} is being terminated");
        Err(
            Status::forbidden(self.qualified(), subject, why).with_cause(
                "NamespaceTerminating",
                cause,
                "metadata.namespace",
            ),
        )
    }

    /// How a refusal names an object, which may have no name yet.
    fn subject<'b>(&'b self, object: &'b Value) -> &'b str {
        let names = [
            self.cx.name,
            meta(object, "name"),
            meta(object, "generateName"),
        ];
        names
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or("Unknown")
    }

    pub(super) fn drop_repeated_owners(&self, object: &mut Value, when: &str) {
        let owners = object.list("metadata.ownerReferences");
        if owners.len() < 2 {
            return;
        }
        let mut seen = BTreeSet::new();
        let (kept, repeated): (Vec<&Value>, Vec<&Value>) = owners
            .iter()
            .partition(|owner| seen.insert(owner.to_string()));
        if !repeated.is_empty() {
            let uids: Vec<&str> = repeated
                .iter()
                .filter_map(|owner| owner["uid"].as_str())
                .collect();
            self.cx.warn(format!(
                ".metadata.ownerReferences contains duplicate entries{when}; API server dedups owner references in \
                 1.20+, and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) \
                 observed: {}",
                uids.join(", ")
            ));
            let kept: Value = kept.into_iter().cloned().collect();
            set_meta(object, "ownerReferences", kept);
        }
    }
}
