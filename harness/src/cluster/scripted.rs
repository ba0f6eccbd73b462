//! The objects whose controller a scenario plays itself, which the fake's controllers leave alone.

use serde_json::Value;
use understudy_apiserver::internal::controllers::{Scripted, Setup};

use crate::{
    model::json::{items, meta, text},
    scenario::{Action, Kind, Manifest, Scenario},
    snapshot::NOT_READY_TAINT,
};

/// The controllers' setup for a scenario.
pub(super) fn setup(scenario: &Scenario) -> Setup {
    let given = scenario.given.iter().map(|given| &given.manifest);
    let mut scripted: Vec<_> = given.filter_map(of_manifest).collect();
    for action in scenario.actions() {
        match action {
            Action::Apply(manifests) => scripted.extend(manifests.iter().filter_map(of_manifest)),
            Action::Status { target, .. } if has_scripted_status(&target.kind) => {
                scripted.push(named(
                    &target.kind,
                    target.name.as_deref().unwrap_or_default(),
                ));
            }
            Action::Patch { target, with } if is_tainted(&target.kind, with) => {
                scripted.push(named(
                    &target.kind,
                    target.name.as_deref().unwrap_or_default(),
                ));
            }
            _ => {}
        }
    }
    Setup {
        scripted,
        ..Setup::default()
    }
}

fn of_manifest(Manifest { kind, object, .. }: &Manifest) -> Option<Scripted> {
    let name = meta(object, "name");
    let name = match (kind.group.as_str(), kind.plural.as_str()) {
        ("", "endpoints") => name,
        ("", "configmaps") if name == "kube-root-ca.crt" => name,
        ("discovery.k8s.io", "endpointslices") => {
            object["metadata"]["labels"]["kubernetes.io/service-name"].as_str()?
        }
        _ if has_scripted_status(kind) && says_something(&object["status"]) => name,
        _ if is_tainted(kind, object) => name,
        _ => return None,
    };
    Some(named(kind, name))
}

/// A name that is left out, computed or a pattern stands for all objects of the kind.
fn named(kind: &Kind, name: &str) -> Scripted {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
    Scripted {
        plural: kind.plural.clone(),
        name: (!name.is_empty() && name.chars().all(is_plain)).then(|| name.to_owned()),
    }
}

fn has_scripted_status(kind: &Kind) -> bool {
    matches!(
        (kind.group.as_str(), kind.plural.as_str()),
        ("apps", "daemonsets") | ("batch", "cronjobs") | ("", "resourcequotas")
    )
}

/// Whether a status is more than the zeros that `kubectl create --dry-run` prints.
fn says_something(status: &Value) -> bool {
    let mut fields = status.as_object().into_iter().flatten();
    fields.any(|(_, value)| !value.is_null() && *value != 0)
}

fn is_tainted(kind: &Kind, object: &Value) -> bool {
    let mut taints = items(&object["spec"]["taints"]).iter();
    kind.plural == "nodes" && taints.any(|taint| text(&taint["key"]) == NOT_READY_TAINT)
}
