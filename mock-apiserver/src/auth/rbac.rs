//! Role-based access control, read straight from the stored roles and bindings.
//!
//! Follows `k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/rbac.go`.

use std::fmt;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::Access;
use crate::meta::status::{Qualified, Result, Status, aggregate, quote};
use crate::meta::user::{MASTERS, User};
use crate::store::{Object, Store};

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Rule {
    pub verbs: Vec<String>,
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs")]
    pub urls: Vec<String>,
}

#[derive(Deserialize)]
struct Role {
    rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Binding {
    #[serde(default)]
    subjects: Vec<Subject>,
    role_ref: Subject,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    kind: String,
    name: String,
    namespace: String,
}

/// The binding through which a user holds a rule.
#[derive(Clone, Copy)]
pub(super) struct Grant<'a> {
    binding: &'a Object,
    role: &'a Subject,
    subject: &'a Subject,
}

impl Rule {
    pub fn allows(&self, access: &Access<'_>) -> bool {
        let lists =
            |list: &[String], wanted: &str| list.iter().any(|item| item == "*" || item == wanted);
        if !lists(&self.verbs, access.verb) {
            return false;
        }
        if let Some(path) = access.path {
            return self.urls.iter().any(|url| {
                url == path || url.ends_with('*') && path.starts_with(url.trim_end_matches('*'))
            });
        }
        let names_resource = |item: &String| match item.split_once('/') {
            None => item == "*" || (item == access.resource && access.subresource.is_empty()),
            Some((resource, subresource)) => {
                (resource == "*" || resource == access.resource)
                    && subresource == access.subresource
                    && !subresource.is_empty()
            }
        };
        lists(&self.api_groups, access.group)
            && self.resources.iter().any(names_resource)
            && (self.resource_names.is_empty()
                || self.resource_names.iter().any(|name| name == access.name))
    }
}

impl Subject {
    fn is(&self, user: &User, binding_namespace: &str) -> bool {
        match self.kind.as_str() {
            "User" => self.name == user.name(),
            "Group" => user.groups().contains(&self.name),
            "ServiceAccount" => {
                let account = user
                    .name()
                    .strip_prefix("system:serviceaccount:")
                    .and_then(|rest| rest.split_once(':'));
                account == Some((self.home(binding_namespace), &self.name))
            }
            _ => false,
        }
    }

    fn home<'a>(&'a self, binding_namespace: &'a str) -> &'a str {
        if self.namespace.is_empty() {
            binding_namespace
        } else {
            &self.namespace
        }
    }
}

impl fmt::Display for Grant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            binding,
            role,
            subject,
        } = self;
        match &*binding.namespace {
            "" => write!(f, "ClusterRoleBinding {}", quote(&binding.name)),
            namespace => write!(
                f,
                "RoleBinding {}",
                quote(&format!("{}/{namespace}", binding.name))
            ),
        }?;
        let name = match subject.kind.as_str() {
            "ServiceAccount" => format!("{}/{}", subject.name, subject.home(&binding.namespace)),
            _ => subject.name.clone(),
        };
        write!(
            f,
            " of {} {} to {} {}",
            role.kind,
            quote(&role.name),
            subject.kind,
            quote(&name)
        )
    }
}

pub(super) fn is_master(user: &User) -> bool {
    user.groups().iter().any(|group| group == MASTERS)
}

/// The rules of the Role or ClusterRole that a binding in `namespace` refers to.
pub(super) fn rules_of<'a>(
    store: &'a Store,
    kind: &str,
    name: &str,
    namespace: &str,
) -> Result<&'a [Rule]> {
    let (plural, namespace) = match kind {
        "Role" => ("roles", namespace),
        "ClusterRole" => ("clusterroles", ""),
        other => {
            return Err(Status::untyped(format!(
                "unsupported role reference kind: {}",
                quote(other)
            )));
        }
    };
    let missing = || Status::not_found(Qualified::new(GROUP, &plural[..plural.len() - 1]), name);
    let role = store
        .get(Qualified::new(GROUP, plural), namespace, name)
        .ok_or_else(missing)?;
    Ok(role
        .parsed::<Role>()
        .and_then(|role| role.rules.as_deref())
        .unwrap_or_default())
}

/// Shows `visit` every rule that `user` holds in `namespace`. Unless it breaks off, returns the
/// missing roles.
pub(super) fn visit_rules<'a>(
    store: &'a Store,
    user: &User,
    namespace: &str,
    visit: &mut dyn FnMut(&'a Rule) -> ControlFlow<()>,
) -> ControlFlow<Grant<'a>, Vec<Status>> {
    let local = (!namespace.is_empty())
        .then(|| store.range(Qualified::new(GROUP, "rolebindings"), namespace));
    let mut missing = Vec::new();
    for binding in store
        .range(Qualified::new(GROUP, "clusterrolebindings"), "")
        .chain(local.into_iter().flatten())
    {
        let Some(Binding {
            subjects,
            role_ref: role,
        }) = binding.parsed()
        else {
            continue;
        };
        let Some(subject) = subjects
            .iter()
            .find(|subject| subject.is(user, &binding.namespace))
        else {
            continue;
        };
        match rules_of(store, &role.kind, &role.name, &binding.namespace) {
            Ok(rules) => rules
                .iter()
                .try_for_each(&mut *visit)
                .map_break(|()| Grant {
                    binding,
                    role,
                    subject,
                })?,
            Err(status) => missing.push(status),
        }
    }
    ControlFlow::Continue(missing)
}

/// The grant that allows an access (none for a master), or what there is to say about its denial.
pub(super) fn decide<'a>(
    store: &'a Store,
    user: &User,
    access: &Access<'_>,
) -> Result<Option<Grant<'a>>, String> {
    if is_master(user) {
        return Ok(None);
    }
    let mut allows = |rule: &Rule| {
        if rule.allows(access) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    match visit_rules(store, user, access.namespace, &mut allows) {
        ControlFlow::Break(grant) => Ok(Some(grant)),
        ControlFlow::Continue(missing) if missing.is_empty() => Err(String::new()),
        ControlFlow::Continue(missing) => Err(format!("RBAC: {}", aggregate(missing))),
    }
}

/// Every rule that `user` holds in `namespace`, and the roles that are missing.
pub(super) fn held_rules<'a>(
    store: &'a Store,
    user: &User,
    namespace: &str,
) -> (Vec<&'a Rule>, Vec<Status>) {
    let mut rules = Vec::new();
    let missing = visit_rules(store, user, namespace, &mut |rule| {
        rules.push(rule);
        ControlFlow::Continue(())
    });
    (rules, missing.continue_value().unwrap_or_default())
}
