//! The service account of the pods, and the role with which Patroni keeps its state in Kubernetes.

use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::api::rbac::v1::{PolicyRule, Role, RoleBinding, RoleRef, Subject};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::children::Child;
use super::spec::Desired;
use crate::kit::{Key, owner, workload};
use crate::postgres::resource::{ACCOUNT, CONFIG_SUFFIX, FAILOVER_SUFFIX, SYNC_SUFFIX};

const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "understudy-operator");
const RBAC: &str = "rbac.authorization.k8s.io";

/// A cluster's owner reference on the account. The clusters of a namespace share the account. Each
/// is an owner and none its controller, so it goes with the last.
fn share(desired: &Desired) -> OwnerReference {
    OwnerReference {
        controller: None,
        ..desired.owner.clone()
    }
}

pub(in crate::postgres) fn account(desired: &Desired) -> ServiceAccount {
    let labels = workload::labels([MANAGED_BY]);
    let metadata = owner::child_metadata(&desired.key.sibling(ACCOUNT), labels, &share(desired));
    ServiceAccount {
        metadata,
        ..Default::default()
    }
}

/// Whether we made the account. One that a person made is used as it is.
pub(in crate::postgres) fn is_managed(account: &ServiceAccount) -> bool {
    account
        .labels()
        .get(MANAGED_BY.0)
        .is_some_and(|manager| manager == MANAGED_BY.1)
}

/// The patch that makes the cluster an owner of an account that we made.
pub(in crate::postgres) fn joining(desired: &Desired, account: &ServiceAccount) -> Option<Value> {
    let owners = [account.owner_references(), &[share(desired)]].concat();
    let is_due = is_managed(account) && !owner::is_owned_by(account, &desired.owner.uid);
    is_due.then(|| json!({"metadata": {"ownerReferences": owners}}))
}

/// The clusters that own the account.
pub(in crate::postgres) fn owners(account: &ServiceAccount) -> Vec<Key> {
    account
        .owner_references()
        .iter()
        .map(|owner| Key::of(account).sibling(&owner.name))
        .collect()
}

/// Whether two versions of the account are alike to the clusters that owned the first.
pub(in crate::postgres) fn keeps_its_owners(old: &ServiceAccount, new: &ServiceAccount) -> bool {
    old.metadata.uid == new.metadata.uid
        && new.owner_references().starts_with(old.owner_references())
}

fn name(desired: &Desired) -> String {
    format!("postgres-{}-patroni", desired.key.name)
}

impl Child for Role {
    fn correct(&mut self, wanted: &Self) {
        self.rules.clone_from(&wanted.rules);
    }
}

/// The role that allows the calls of Patroni's `dcs/kubernetes.py` with `use_endpoints`, less
/// `patronictl remove`.
pub(in crate::postgres) fn role(desired: &Desired) -> Role {
    let rule = |resource: &str, verbs: &[&str]| PolicyRule {
        api_groups: Some(vec![String::new()]),
        resources: Some(vec![resource.into()]),
        verbs: verbs.iter().map(|verb| verb.to_string()).collect(),
        ..Default::default()
    };
    let own = ["", CONFIG_SUFFIX, FAILOVER_SUFFIX, SYNC_SUFFIX]
        .map(|suffix| format!("{}{suffix}", desired.key.name));
    let rules = vec![
        rule("endpoints", &["get", "list", "watch", "create"]),
        PolicyRule {
            resource_names: Some(own.into()),
            ..rule("endpoints", &["patch"])
        },
        rule("pods", &["get", "list", "watch", "patch"]),
        rule("services", &["create"]),
    ];
    Role {
        metadata: desired.metadata(&name(desired), None),
        rules: Some(rules),
    }
}

impl Child for RoleBinding {
    fn correct(&mut self, wanted: &Self) {
        self.subjects.clone_from(&wanted.subjects);
    }
}

pub(in crate::postgres) fn binding(desired: &Desired) -> RoleBinding {
    let account = Subject {
        kind: "ServiceAccount".into(),
        name: ACCOUNT.into(),
        namespace: Some(desired.key.namespace.clone()),
        api_group: None,
    };
    RoleBinding {
        metadata: desired.metadata(&name(desired), None),
        role_ref: RoleRef {
            api_group: RBAC.into(),
            kind: "Role".into(),
            name: name(desired),
        },
        subjects: Some(vec![account]),
    }
}
