//! The check against escalation: nobody may grant a right that they do not hold.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/rbac/validation/rule.go` and
//! `k8s.io/kubernetes/pkg/registry/rbac/escalation_check.go`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::rbac::{self, GROUP, Rule};
use super::{Access, go_list};
use crate::cluster::Cluster;
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{Result, Status, aggregate, quote};
use crate::store::Store;
use crate::strategy::Context;

/// The most rights that one role may name. A rule's lists multiply, so a small body can name more
/// rights than could be checked.
const RIGHTS_LIMIT: usize = 200_000;

/// Refuses a role or a binding that would give more than its writer has.
pub(crate) fn check_escalation(
    cluster: &Cluster,
    cx: &Context<'_>,
    object: &Value,
    old: Option<&Value>,
) -> Result<()> {
    if cx.resource.group != GROUP
        || rbac::is_master(cx.user)
        || old.is_some_and(|old| only_collects(object, old))
    {
        return Ok(());
    }
    let store = &cluster.state().store;
    let allowed = |verb, resource, name| {
        let access = Access {
            verb,
            group: GROUP,
            resource,
            name,
            namespace: cx.namespace,
            ..Access::default()
        };
        rbac::decide(store, cx.user, &access).is_ok()
    };
    let forbidden = |why| Status::forbidden(cx.resource.qualified(), meta(object, "name"), why);
    if cx.resource.kind.ends_with("Binding") {
        let kind = object.str("roleRef.kind");
        let name = object.str("roleRef.name");
        if allowed(
            "bind",
            if kind == "Role" {
                "roles"
            } else {
                "clusterroles"
            },
            name,
        ) {
            return Ok(());
        }
        let rules =
            rbac::rules_of(store, kind, name, cx.namespace).map_err(|missing| {
                match missing.code {
                    404 => Status::not_found(cx.resource.qualified(), name),
                    _ => missing,
                }
            })?;
        return confirm(cx, store, rules).map_err(forbidden);
    }
    if allowed("escalate", &cx.resource.plural, cx.name) {
        return Ok(());
    }
    confirm(
        cx,
        store,
        &Vec::<Rule>::deserialize(&object["rules"]).unwrap_or_default(),
    )
    .map_err(forbidden)?;
    let aggregates = |role: &Value| !role.list("aggregationRule.clusterRoleSelectors").is_empty();
    if (aggregates(object) || old.is_some_and(aggregates))
        && confirm(cx, store, &full_authority()).is_err()
    {
        return Err(forbidden(
            "must have cluster-admin privileges to use the aggregationRule".into(),
        ));
    }
    Ok(())
}

/// Whether an update changes only what the garbage collector changes.
fn only_collects(object: &Value, old: &Value) -> bool {
    let mut object = object.clone();
    for key in ["ownerReferences", "finalizers", "selfLink", "managedFields"] {
        set_meta(&mut object, key, old["metadata"][key].clone());
    }
    object == *old
}

fn full_authority() -> [Rule; 1] {
    let all = || vec!["*".to_owned()];
    [Rule {
        verbs: all(),
        api_groups: all(),
        resources: all(),
        urls: all(),
        resource_names: Vec::new(),
    }]
}

fn confirm(cx: &Context<'_>, store: &Store, granted: &[Rule]) -> Result<(), String> {
    let size = |rule: &Rule| {
        let factors = [
            &rule.verbs,
            &rule.api_groups,
            &rule.resources,
            &rule.resource_names,
            &rule.urls,
        ];
        factors.iter().fold(1, |size: usize, list| {
            size.saturating_mul(list.len().max(1))
        })
    };
    if granted.iter().map(size).fold(0, usize::saturating_add) > RIGHTS_LIMIT {
        return Err(Status::unimplemented(format!(
            "checking more than {RIGHTS_LIMIT} rights for escalation"
        ))
        .message);
    }
    let (held, missing_roles) = rbac::held_rules(store, cx.user, cx.namespace);
    let lacking = describe_lacking(granted, &|access| {
        held.iter().any(|rule| rule.allows(access))
    });
    if lacking.is_empty() {
        return Ok(());
    }
    let user = quote(cx.user.name());
    let groups = go_list(cx.user.groups());
    let lacking = Vec::from_iter(lacking).join("\n");
    let mut why = format!(
        "user {user} (groups={groups}) is attempting to grant RBAC permissions not currently held:\n{lacking}"
    );
    if !missing_roles.is_empty() {
        why += &format!("; resolution errors: [{}]", aggregate(missing_roles));
    }
    Err(why)
}

/// The single rights in `granted` that are not held, with the verbs of one resource together.
fn describe_lacking(granted: &[Rule], holds: &dyn Fn(&Access<'_>) -> bool) -> BTreeSet<String> {
    let mut verbs: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let mut lines = BTreeSet::new();
    for (rule, verb) in granted
        .iter()
        .flat_map(|rule| rule.verbs.iter().map(move |verb| (rule, verb)))
    {
        let names: Vec<&str> = rule.resource_names.iter().map(String::as_str).collect();
        let names = if names.is_empty() { vec![""] } else { names };
        for (group, whole) in rule
            .api_groups
            .iter()
            .flat_map(|group| rule.resources.iter().map(move |r| (group, r)))
        {
            let (resource, subresource) = whole.split_once('/').unwrap_or((whole, ""));
            let access = |name| Access {
                verb,
                group,
                resource,
                subresource,
                name,
                ..Access::default()
            };
            for name in names.iter().filter(|name| !holds(&access(name))) {
                let named = if name.is_empty() {
                    String::new()
                } else {
                    format!(", ResourceNames:[{}]", quote(name))
                };
                let subject = format!(
                    "APIGroups:[{}], Resources:[{}]{named}",
                    quote(group),
                    quote(whole)
                );
                verbs.entry(subject).or_default().push(verb);
            }
        }
        for url in rule.urls.iter().filter(|url| {
            !holds(&Access {
                verb,
                path: Some(url),
                ..Access::default()
            })
        }) {
            lines.insert(format!(
                "{{NonResourceURLs:[{}], Verbs:[{}]}}",
                quote(url),
                quote(verb)
            ));
        }
    }
    lines.extend(
        verbs
            .iter()
            .map(|(subject, verbs)| format!("{{{subject}, Verbs:{}}}", go_list(verbs))),
    );
    lines
}
