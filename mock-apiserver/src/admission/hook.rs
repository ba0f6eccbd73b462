//! Whether a webhook is concerned with a request, and what it is shown.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/webhook/generic/webhook.go`.

use serde_json::{Value, json};
use understudy_cel::Val;

use super::Admission;
use super::expression::Activation;
use super::shown::Shown;
use crate::cluster::registry::{NAMESPACES, Target};
use crate::kinds::metadata::selects;
use crate::meta::json::{Json, meta, without_empty};
use crate::meta::status::{Result, Status, aggregate, quote};
use crate::schema::go;

/// A webhook, or the resource rules of a policy or its binding, that matches a request.
pub(super) struct Hook<'a> {
    pub config: &'a Value,
    pub admission: &'a Admission<'a>,
    /// The version of the resource that the hook's rules name, which may not be the request's.
    pub target: Target,
}

impl<'a> Hook<'a> {
    /// The hook, if its rules and selectors match the request. Its `matchConditions` are not
    /// evaluated.
    pub fn selecting(
        config: &'a Value,
        admission: &'a Admission<'a>,
        object: &Value,
    ) -> Option<Self> {
        let name = subject(admission, object);
        let find = |rules: &str| matching_version(config, config.list(rules), admission, name);
        let target = match config.list("resourceRules") {
            _ if find("excludeResourceRules").is_some() => return None,
            // Only a webhook has a name. Rules narrow what a binding matches, but are all that a
            // webhook matches.
            _ if config.has("name") => find("rules")?,
            [] => admission.target.clone(),
            _ => find("resourceRules")?,
        };
        Some(Self {
            config,
            admission,
            target,
        })
        .filter(|hook| hook.selects_namespace(object) && hook.selects_object(object))
    }

    /// What CEL sees of the request.
    pub fn activation(&self, shown: &Shown) -> Activation<'a> {
        let mut request = self.request(shown);
        let objects =
            ["object", "oldObject"].map(|name| (name.to_owned(), Val::from(&request[name].take())));
        let request = ("request".to_owned(), Val::from(&request));
        Activation {
            admission: self.admission,
            variables: objects.into_iter().chain([request]).collect(),
        }
    }

    pub fn name(&self) -> &str {
        self.config.str("name")
    }

    fn ignores_failure(&self) -> bool {
        self.config["failurePolicy"] == "Ignore"
    }

    /// Applies the webhook's failure policy to a call that failed.
    pub fn failed(&self, why: &str) -> Result<()> {
        if self.ignores_failure() {
            return Ok(());
        }
        Err(Status::internal(format!(
            "failed calling webhook {}: {why}",
            quote(self.name())
        )))
    }

    fn selects_namespace(&self, object: &Value) -> bool {
        let cx = self.admission.cx;
        let selector = &self.config["namespaceSelector"];
        let namespace = match self
            .admission
            .old
            .filter(|_| object.is_null())
            .unwrap_or(object)
        {
            _ if selector.map("").is_empty() => return true,
            itself if cx.resource.qualified() == NAMESPACES => itself.clone(),
            _ if cx.namespace.is_empty() => return true,
            _ => cx
                .get(NAMESPACES, "", cx.namespace)
                .map(|namespace| namespace.value())
                .unwrap_or_default(),
        };
        selects(selector, &namespace["metadata"]["labels"])
    }

    fn selects_object(&self, object: &Value) -> bool {
        let selector = &self.config["objectSelector"];
        let mut objects = [Some(object), self.admission.old]
            .into_iter()
            .flatten()
            .filter(|object| !object.is_null());
        selector.map("").is_empty()
            || objects.any(|object| selects(selector, &object["metadata"]["labels"]))
    }

    pub fn conditions_hold(&self, shown: &Shown) -> Result<bool> {
        let conditions = self.config.list("matchConditions");
        if conditions.is_empty() {
            return Ok(true);
        }
        let activation = self.activation(shown);
        let mut errors = Vec::new();
        for condition in conditions {
            match activation.evaluate(condition.str("expression")) {
                Ok(Val::Bool(true)) => {}
                Ok(_) => return Ok(false),
                Err(why) => errors.push(why),
            }
        }
        if errors.is_empty() || self.ignores_failure() {
            return Ok(errors.is_empty());
        }
        Err(Status::forbidden(
            self.target.resource.qualified(),
            self.subject(&shown.object),
            aggregate(errors),
        ))
    }

    pub fn subject<'b>(&'b self, object: &'b Value) -> &'b str {
        subject(self.admission, object)
    }

    /// The `request` of an AdmissionReview, but for its uid.
    pub fn request(&self, shown: &Shown) -> Value {
        let admission = self.admission;
        let cx = self.admission.cx;
        let kind = |target: &Target| {
            let resource = &target.resource;
            let (group, version, kind) = admission.body_kind().unwrap_or((
                &resource.group,
                &resource.version,
                &resource.kind,
            ));
            json!({"group": group, "version": version, "kind": kind})
        };
        let resource = |Target { resource, .. }: &Target| json!({"group": resource.group, "version": resource.version, "resource": resource.plural});
        let name = self.subject(&shown.object);
        let mut request = without_empty(json!({
            "kind": kind(&self.target),
            "resource": resource(&self.target),
            "subResource": cx.subresource,
            "requestKind": kind(admission.target),
            "requestResource": resource(admission.target),
            "requestSubResource": cx.subresource,
            "name": name,
            "namespace": if cx.resource.qualified() == NAMESPACES { name } else { cx.namespace },
            "operation": admission.verb,
            "userInfo": cx.user.to_json(),
            "dryRun": cx.dry_run,
            "options": (admission.options)(),
        }));
        request["object"] = shown.object.clone();
        request["oldObject"] = shown.old.clone();
        go::normalize_numbers(&mut request["object"]);
        request
    }
}

fn subject<'a>(admission: &Admission<'a>, object: &'a Value) -> &'a str {
    Some(admission.cx.name)
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| meta(object, "name"))
}

/// The version of the resource that a rule names: the request's own, or an equivalent one.
fn matching_version(
    config: &Value,
    rules: &[Value],
    admission: &Admission<'_>,
    name: &str,
) -> Option<Target> {
    let own = admission.target;
    let named = |rule: &&Value| {
        rule.list("resourceNames").is_empty() || rule.strs("resourceNames").contains(&name)
    };
    let matches = |target: &&Target| {
        rules
            .iter()
            .filter(named)
            .any(|rule| rule_matches(rule, admission, target))
    };
    if rules.is_empty() || matches(&own) || config["matchPolicy"] == "Exact" {
        return Some(own).filter(matches).cloned();
    }
    let state = admission.cluster.state();
    let stored_alike = |target: &&Target| target.storage.qualified() == own.storage.qualified();
    state
        .registry
        .all()
        .filter(stored_alike)
        .find(matches)
        .cloned()
}

fn rule_matches(rule: &Value, admission: &Admission<'_>, Target { resource, .. }: &Target) -> bool {
    let fits = |pattern: &str, wanted: &str| pattern == "*" || pattern == wanted;
    let lists = |key: &str, wanted: &str| {
        rule.strs(key)
            .into_iter()
            .any(|pattern| fits(pattern, wanted))
    };
    let names_resource = |pattern: &str| {
        let (plural, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
        fits(plural, &resource.plural) && fits(subresource, admission.cx.subresource)
    };
    rule["scope"]
        != if resource.namespaced {
            "Cluster"
        } else {
            "Namespaced"
        }
        && lists("operations", admission.verb)
        && lists("apiGroups", &resource.group)
        && lists("apiVersions", &resource.version)
        && rule.strs("resources").into_iter().any(names_resource)
}
