//! A definition's names: their syntax, their acceptance within a group, and the approval of
//! Kubernetes' own groups.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/controller/status/naming_controller.go`.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::crd::object::embedded::kind_fault;
use crate::meta::clock::format_time;
use crate::meta::json::Json;
use crate::meta::names::dns_1035_label;
use crate::meta::status::{FieldError, aggregate, quote};

const APPROVAL: &str = "api-approved.kubernetes.io";
const APPROVAL_GUIDE: &str = "https://github.com/kubernetes/enhancements/pull/1111";

pub(super) fn validate(names: &Value, path: &str) -> Vec<FieldError> {
    let given = |keys: [&'static str; 2]| keys.into_iter().filter(|key| !names.str(key).is_empty());
    let kind = |key| {
        Some(FieldError::invalid(
            format!("{path}.{key}"),
            names.str(key),
            kind_fault(names.str(key))?,
        ))
    };
    let listed = |key: &'static str| {
        let items = names.strs(key).into_iter().enumerate();
        items.filter_map(move |(index, name)| label(&format!("{path}.{key}[{index}]"), name))
    };
    let mut errors = Vec::new();
    errors.extend(
        given(["plural", "singular"])
            .filter_map(|key| label(&format!("{path}.{key}"), names.str(key))),
    );
    errors.extend(given(["kind", "listKind"]).filter_map(kind));
    errors.extend(listed("shortNames"));
    if names.has("listKind") && names["kind"] == names["listKind"] {
        errors.push(FieldError::invalid(
            format!("{path}.listKind"),
            names.str("kind"),
            "kind and listKind may not be the same",
        ));
    }
    errors.extend(listed("categories"));
    errors
}

pub(super) fn label(path: &str, name: &str) -> Option<FieldError> {
    let faults = dns_1035_label(name);
    (!faults.is_empty()).then(|| FieldError::invalid(path, name, faults.join(",")))
}

/// The approval annotation, or `None` if the group needs none.
fn approval(definition: &Value) -> Option<&str> {
    let group = format!(".{}", definition.str("spec.group"));
    let protected = group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io");
    protected.then(|| definition.at("metadata.annotations")[APPROVAL].str(""))
}

pub(super) fn check_approval(definition: &Value) -> Option<FieldError> {
    let given = approval(definition)?;
    let path = format!("metadata.annotations[{APPROVAL}]");
    let why = format!("protected groups must have approval annotation \"{APPROVAL}\"");
    let is_url = given
        .split_once("://")
        .is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty());
    match given {
        "" => Some(FieldError::required(
            path,
            format!("{why}, see {APPROVAL_GUIDE}"),
        )),
        _ if is_url || given.starts_with("unapproved") => None,
        _ => {
            let choice = r#"with either a URL or a reason starting with "unapproved""#;
            Some(FieldError::invalid(
                path,
                given,
                format!("{why} {choice}, see {APPROVAL_GUIDE}"),
            ))
        }
    }
}

/// The status that the API server's controllers give a definition beside the `others` of its group,
/// if it differs.
pub(crate) fn establish(definition: &Value, others: &[Value], now: Timestamp) -> Option<Value> {
    let mut status = definition["status"].clone();
    if let Some(given) = approval(definition) {
        let kind = "KubernetesAPIApprovalPolicyConformant";
        if given.starts_with("unapproved") {
            let message = format!("not approved: {}", quote(given));
            set_condition(
                &mut status,
                kind,
                (false, "UnapprovedAnnotation", &message),
                now,
            );
        } else {
            set_condition(
                &mut status,
                kind,
                (true, "ApprovedAnnotation", &format!("approved in {given}")),
                now,
            );
        }
    }
    let conflict = accept(
        definition.at("spec.names"),
        status.slot("acceptedNames"),
        others,
    );
    let (accepted, established) = match &conflict {
        None => (
            (true, "NoConflicts", "no conflicts found"),
            (
                true,
                "InitialNamesAccepted",
                "the initial names have been accepted",
            ),
        ),
        Some((reason, message)) => (
            (false, *reason, &**message),
            (false, "NotAccepted", "not all names are accepted"),
        ),
    };
    set_condition(&mut status, "NamesAccepted", accepted, now);
    if !is_established(definition) {
        set_condition(&mut status, "Established", established, now);
    }
    (status != definition["status"]).then_some(status)
}

pub(super) fn is_established(definition: &Value) -> bool {
    definition.find("status.conditions", "type", "Established")["status"] == "True"
}

/// Moves each name that no other definition holds into `accepted`. Returns the last conflict's
/// reason and message.
fn accept(
    wanted: &Value,
    accepted: &mut Value,
    others: &[Value],
) -> Option<(&'static str, String)> {
    const RESOURCES: &[&str] = &["plural", "singular", "shortNames"];
    const KINDS: &[&str] = &["kind", "listKind"];
    let each = |names: &Value, key: &str| {
        names[key]
            .as_array()
            .cloned()
            .unwrap_or_else(|| names.get(key).cloned().into_iter().collect())
    };
    let mut conflict = None;
    for (key, rivals, reason) in [
        ("plural", RESOURCES, "PluralConflict"),
        ("singular", RESOURCES, "SingularConflict"),
        ("shortNames", RESOURCES, "ShortNamesConflict"),
        ("kind", KINDS, "KindConflict"),
        ("listKind", KINDS, "ListKindConflict"),
    ] {
        let held = others.iter().flat_map(|other| {
            rivals
                .iter()
                .flat_map(|key| each(other.at("status.acceptedNames"), key))
        });
        let held: Vec<Value> = held.collect();
        let own = each(accepted, key);
        let taken = each(wanted, key)
            .into_iter()
            .filter(|name| held.contains(name) && !own.contains(name));
        match aggregate(taken.map(|name| format!("{name} is already in use"))) {
            message if message.is_empty() => accepted.copy_from(wanted, key),
            message => conflict = Some((reason, message)),
        }
    }
    accepted.copy_from(wanted, "categories");
    conflict
}

fn set_condition(
    status: &mut Value,
    kind: &str,
    (holds, reason, message): (bool, &str, &str),
    now: Timestamp,
) {
    let holds = if holds { "True" } else { "False" };
    let mut condition =
        json!({"type": kind, "status": holds, "reason": reason, "message": message});
    condition["lastTransitionTime"] = format_time(now).into();
    match status
        .list_mut("conditions")
        .iter_mut()
        .find(|existing| existing["type"] == kind)
    {
        Some(existing) => {
            if existing["status"] == holds {
                condition.copy_from(existing, "lastTransitionTime");
            }
            *existing = condition;
        }
        None => status.push("conditions", condition),
    }
}
