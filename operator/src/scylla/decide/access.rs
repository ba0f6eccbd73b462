//! The members' account, the sidecar's role, and the disruption budget.

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::api::rbac::v1::{PolicyRule, Role, RoleBinding, RoleRef, Subject};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::spec::Desired;

pub(in crate::scylla) fn account(desired: &Desired) -> ServiceAccount {
    ServiceAccount {
        metadata: desired.metadata(&desired.account(), desired.labels()),
        ..Default::default()
    }
}

fn role_name(desired: &Desired) -> String {
    format!("{}-sidecar", desired.key.name)
}

/// The sidecar's role. It may write to `services` alone. They must not be empty, which would mean
/// all.
pub(in crate::scylla) fn role(desired: &Desired, services: Vec<String>) -> Role {
    let rule = |resource: &str, verbs: &[&str], resource_names| PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec![resource.into()]),
        verbs: verbs.iter().map(|verb| (*verb).into()).collect(),
        resource_names,
        non_resource_urls: None,
    };
    let rules = vec![
        rule("pods", &["list"], None),
        rule("services", &["list", "watch"], None),
        rule("services", &["patch"], Some(services)),
    ];
    Role {
        metadata: desired.metadata(&role_name(desired), desired.labels()),
        rules: Some(rules),
    }
}

pub(in crate::scylla) fn binding(desired: &Desired) -> RoleBinding {
    let namespace = Some(desired.key.namespace.clone());
    let account = Subject {
        kind: "ServiceAccount".into(),
        name: desired.account(),
        namespace,
        api_group: None,
    };
    RoleBinding {
        metadata: desired.metadata(&role_name(desired), desired.labels()),
        role_ref: RoleRef {
            api_group: "rbac.authorization.k8s.io".into(),
            kind: "Role".into(),
            name: role_name(desired),
        },
        subjects: Some(vec![account]),
    }
}

/// The disruption budget. There is one for all racks, since a quorum spans them.
pub(in crate::scylla) fn budget(desired: &Desired) -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        selector: Some(LabelSelector {
            match_labels: Some(desired.labels()),
            match_expressions: None,
        }),
        ..Default::default()
    };
    PodDisruptionBudget {
        metadata: desired.metadata(&desired.key.name, desired.labels()),
        spec: Some(spec),
        status: None,
    }
}
