//! Admission policies that keep a cluster's own programs out of a run's namespaces for a while.

use std::{sync::Arc, time::Duration};

use http::Method;
use serde_json::{Value, json};

use super::{collection::Collection, ledger::Made, tenant::Tenant};
use crate::real::io::poll;

/// In the message of every refusal.
pub(super) const MARK: &str = "held back by Understudy";
const TAKING_EFFECT: Duration = Duration::from_secs(20);

/// In force until it is dropped.
pub(super) struct Policy(Arc<Tenant>, Vec<Made>);

impl Policy {
    /// Stops kube-controller-manager from making the pods and claims that a scenario is about to give.
    pub fn hold_controllers(tenant: &Arc<Tenant>) -> Option<Self> {
        let rule = json!({
            "apiGroups": ["", "apps", "batch", "policy"], "apiVersions": ["*"],
            "operations": ["CREATE", "UPDATE"], "resources": ["*/*"],
        });
        let theirs = "has(object.metadata.managedFields) && \
                      object.metadata.managedFields.exists(m, m.manager == 'kube-controller-manager')";
        let allowed = format!("request.resource.resource in ['namespaces', 'serviceaccounts'] || !({theirs})");
        let probe = (
            "configmaps?fieldManager=kube-controller-manager&",
            json!({"metadata": {"name": "probe"}, "data": {"a": ""}}),
        );
        Self::impose(tenant, "controllers", rule, &allowed, probe)
    }

    /// Stops a real scheduler from binding the run's pods to real Nodes.
    pub fn hold_scheduler(tenant: &Arc<Tenant>) -> Option<Self> {
        let rule = json!({
            "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": ["pods/binding", "bindings"],
        });
        let allowed = format!("object.target.name.startsWith('{}')", tenant.names.prefix());
        let probe = ("bindings?", json!({"metadata": {"name": "probe"}, "target": {"name": "probe"}}));
        Self::impose(tenant, "scheduler", rule, &allowed, probe)
    }

    /// Returns once a dry run of `probe` is refused. A cluster from before Kubernetes 1.30 does without.
    fn impose(tenant: &Arc<Tenant>, what: &str, rule: Value, allowed: &str, probe: (&str, Value)) -> Option<Self> {
        let (prefix, ledger) = (tenant.names.prefix(), &tenant.ledger);
        let name = format!("{prefix}{what}");
        let ours = format!("has(request.namespace) && request.namespace.startsWith('{prefix}')");
        let policy = json!({
            "failurePolicy": "Ignore", "matchConstraints": {"resourceRules": [rule]},
            "matchConditions": [{"name": "ours", "expression": ours}],
            "validations": [{"expression": allowed, "message": MARK}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        let mut imposed = Self(tenant.clone(), Vec::new());
        for (plural, spec) in [("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)]
        {
            let collection = Collection::new("admissionregistration.k8s.io/v1", plural);
            ledger.create(&collection, &json!({"metadata": {"name": name}, "spec": spec})).ok()?;
            imposed.1.extend(ledger.find(&collection, &name));
        }
        let path = format!("/api/v1/namespaces/{}/{}dryRun=All", tenant.names.namespace("default"), probe.0);
        let refused = || ledger.link.call(Method::POST, &path, &probe.1).is_err_and(|it| it.message.contains(MARK));
        poll(TAKING_EFFECT, refused);
        Some(imposed)
    }
}

impl Drop for Policy {
    fn drop(&mut self) {
        self.1.iter().rev().for_each(|made| made.delete(&self.0.ledger.link));
    }
}
