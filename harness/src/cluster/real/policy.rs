//! Admission policies that keep a cluster's own programs out of a run's namespaces for a while.

use std::{sync::Arc, time::Duration};

use http::Method;
use serde_json::{Value, json};

use super::{collection::Collection, created::Created, tenant::Tenant};
use crate::system::io::poll;

/// The text by which the refusals of these policies are recognized.
pub(super) const MARK: &str = "held back by Understudy";
const TAKING_EFFECT: Duration = Duration::from_secs(20);

/// A set of admission policies that is in force until it is dropped.
pub(super) struct Policy(Arc<Tenant>, Vec<Created>);

impl Policy {
    /// Stops kube-controller-manager from making the pods and claims that a scenario is about to
    /// give.
    pub fn hold_controllers(tenant: &Arc<Tenant>) -> Result<Self, String> {
        let rule = json!({
            "apiGroups": ["", "apps", "batch", "policy"], "apiVersions": ["*"],
            "operations": ["CREATE", "UPDATE"], "resources": ["*/*"],
        });
        let theirs = "has(object.metadata.managedFields) && \
                      object.metadata.managedFields.exists(m, m.manager == 'kube-controller-manager')";
        let allowed = format!(
            "request.resource.resource in ['namespaces', 'serviceaccounts'] || !({theirs})"
        );
        let mut policy = Self(tenant.clone(), Vec::new());
        policy.add("controllers", rule, &policy.in_its_namespaces(), &allowed)?;
        let probe = json!({"metadata": {"name": "probe"}, "data": {"a": ""}});
        policy.await_refusal("configmaps?fieldManager=kube-controller-manager&", &probe);
        Ok(policy)
    }

    /// Stops a real scheduler from binding the run's pods, and the cluster's controllers from
    /// editing its Nodes.
    pub fn hold_node_managers(tenant: &Arc<Tenant>) -> Result<Self, String> {
        let prefix = tenant.names.prefix();
        let mut policy = Self(tenant.clone(), Vec::new());
        let nodes = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["nodes"]});
        let allowed = "!request.userInfo.username.matches(\
                       '^system:(kube-controller-manager|serviceaccount:kube-system:(node|ttl)-controller)$')";
        policy.add(
            "nodes",
            nodes,
            &format!("request.name.startsWith('{prefix}')"),
            allowed,
        )?;
        let bindings = json!({
            "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"],
            "resources": ["pods/binding", "bindings"],
        });
        let allowed = format!(
            "request.userInfo.username != 'system:kube-scheduler' && object.target.name.startsWith('{prefix}')"
        );
        policy.add("scheduler", bindings, &policy.in_its_namespaces(), &allowed)?;
        policy.await_refusal(
            "bindings?",
            &json!({"metadata": {"name": "probe"}, "target": {"name": "probe"}}),
        );
        Ok(policy)
    }

    fn in_its_namespaces(&self) -> String {
        format!(
            "has(request.namespace) && request.namespace.startsWith('{}')",
            self.0.names.prefix()
        )
    }

    /// Refuses the requests of `rule` that are `ours` and not `allowed`. A cluster from before
    /// Kubernetes 1.30 cannot.
    fn add(&mut self, what: &str, rule: Value, ours: &str, allowed: &str) -> Result<(), String> {
        let name = format!("{}{what}", self.0.names.prefix());
        let created = &self.0.created;
        let policy = json!({
            "failurePolicy": "Ignore", "matchConstraints": {"resourceRules": [rule]},
            "matchConditions": [{"name": "ours", "expression": ours}],
            "validations": [{"expression": allowed, "message": MARK}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        for (plural, spec) in [
            ("validatingadmissionpolicies", policy),
            ("validatingadmissionpolicybindings", binding),
        ] {
            let collection = Collection::new("admissionregistration.k8s.io/v1", plural);
            match created.create(
                &collection,
                &json!({"metadata": {"name": name}, "spec": spec}),
            ) {
                Ok(_) => self.1.extend(created.find(&collection, &name)),
                Err(status) if status.code == 404 => break,
                Err(status) => {
                    return Err(format!(
                        "an admission policy cannot be made: {}",
                        status.message
                    ));
                }
            }
        }
        Ok(())
    }

    /// Returns once a dry run of creating `probe` is refused. `target` is a resource and the start
    /// of a query.
    fn await_refusal(&self, target: &str, probe: &Value) {
        let path = format!(
            "/api/v1/namespaces/{}/{target}dryRun=All",
            self.0.names.namespace("default")
        );
        let connection = &self.0.created.connection;
        let is_refused = || {
            connection
                .call(Method::POST, &path, probe)
                .is_err_and(|it| it.message.contains(MARK))
        };
        poll(TAKING_EFFECT, || self.1.is_empty() || is_refused());
    }
}

impl Drop for Policy {
    /// Deletes the policies. Any that cannot be deleted now are left to the run's clean-up.
    fn drop(&mut self) {
        for made in self.1.iter().rev() {
            let _ = self.0.created.connection.call(
                Method::DELETE,
                &made.path,
                &json!({"preconditions": {"uid": made.uid}}),
            );
        }
    }
}
