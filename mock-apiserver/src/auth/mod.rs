//! Who sends a request, and whether they may.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/filters/impersonation.go` and
//! `k8s.io/apiserver/pkg/endpoints/filters/authorization.go`.

mod certificates;
mod escalation;
mod owners;
mod rbac;
mod reviews;
mod signers;
pub(crate) mod tls;
mod tokens;

pub use certificates::ClientAuthorities;
pub(crate) use certificates::Peer;
pub(crate) use escalation::check_escalation;
use http::HeaderMap;
use http::header::AUTHORIZATION;
pub(crate) use owners::check_owners;
use percent_encoding::percent_decode_str;
pub(crate) use reviews::{decide, review};
pub(crate) use signers::check_signer;
pub(crate) use tokens::issue_token;

use crate::cluster::Cluster;
use crate::meta::names;
use crate::meta::request_info::RequestInfo;
use crate::meta::status::{Qualified, Result, Status, escape_html, quote};
use crate::meta::user::{ANONYMOUS, AUTHENTICATED, Identity, UNAUTHENTICATED, User};
use crate::strategy::Context;

/// What RBAC judges. Without a resource it is about `path`.
#[derive(Clone, Copy, Debug, Default)]
struct Access<'a> {
    verb: &'a str,
    group: &'a str,
    resource: &'a str,
    subresource: &'a str,
    namespace: &'a str,
    name: &'a str,
    path: Option<&'a str>,
}

/// Who a request comes from: the user of its certificate, of its token or else of the handle, or
/// whom that user impersonates.
pub(crate) fn identify(
    cluster: &Cluster,
    peer: Option<&Peer>,
    headers: &HeaderMap,
) -> Result<User> {
    let unauthorized = || Status::new(401, "Unauthorized", "Unauthorized");
    let credentials = headers
        .get(AUTHORIZATION)
        .map(|value| String::from_utf8_lossy(value.as_bytes()));
    let token = credentials
        .as_ref()
        .and_then(|credentials| credentials.trim().split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let user = match (peer, token) {
        (Some(Peer::Certified(user)), _) => user.clone(),
        (_, Some((_, token))) => {
            tokens::authenticate(cluster, token, &[])
                .map_err(|_| unauthorized())?
                .0
        }
        (Some(Peer::Rejected), None) => return Err(unauthorized()),
        _ if !cluster.shared.settings.anonymous_auth && peer.is_some() => {
            return Err(unauthorized());
        }
        _ if credentials.is_some() => User::anonymous(),
        _ => cluster.user.clone(),
    };
    if headers
        .keys()
        .any(|name| name.as_str().starts_with("impersonate-"))
    {
        impersonate(cluster, user, headers)
    } else {
        Ok(user)
    }
}

fn impersonate(cluster: &Cluster, actor: User, headers: &HeaderMap) -> Result<User> {
    let mut wanted = Identity::default();
    for (header, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
        match header.as_str().strip_prefix("impersonate-") {
            Some("user") if wanted.name.is_empty() => wanted.name = value,
            Some("uid") => wanted.uid = value,
            Some("group") => wanted.groups.push(value),
            Some(other) if let Some(key) = other.strip_prefix("extra-") => {
                wanted
                    .extra
                    .entry(percent_decode_str(key).decode_utf8_lossy().into())
                    .or_default()
                    .push(value);
            }
            _ => {}
        }
    }
    if wanted == Identity::default() {
        return Ok(actor);
    }
    if wanted.name.is_empty() {
        return Err(Status::untyped(format!(
            "requested [{}] without impersonating a user",
            references(&wanted)
        )));
    }
    authorize_impersonation(cluster, &actor, &wanted)?;
    if let Some((namespace, _)) = service_account(&wanted.name).filter(|_| wanted.groups.is_empty())
    {
        wanted.groups = vec![
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{namespace}"),
        ];
    }
    let standing = if wanted.name == ANONYMOUS {
        UNAUTHENTICATED
    } else {
        AUTHENTICATED
    };
    if !wanted
        .groups
        .iter()
        .any(|group| group == standing || group == UNAUTHENTICATED)
    {
        wanted.groups.push(standing.into());
    }
    Ok(User(wanted.into()))
}

/// Go's `%v` of the object references that stand for an identity's groups, extras and uid.
fn references(identity: &Identity) -> String {
    const VERSION: &str = "authentication.k8s.io/v1";
    let mut all: Vec<String> = identity
        .groups
        .iter()
        .map(|group| format!("{{Group  {group}    }}"))
        .collect();
    for (key, values) in &identity.extra {
        all.extend(
            values
                .iter()
                .map(|value| format!("{{UserExtra  {value}  {VERSION}  {key}}}")),
        );
    }
    all.extend(
        (!identity.uid.is_empty()).then(|| format!("{{UID  {}  {VERSION}  }}", identity.uid)),
    );
    all.join(" ")
}

fn authorize_impersonation(cluster: &Cluster, actor: &User, wanted: &Identity) -> Result<()> {
    let base = Access {
        verb: "impersonate",
        ..Access::default()
    };
    let extra = Access {
        group: "authentication.k8s.io",
        ..base
    };
    let mut needed = vec![match service_account(&wanted.name) {
        Some((namespace, name)) => Access {
            resource: "serviceaccounts",
            namespace,
            name,
            ..base
        },
        None => Access {
            resource: "users",
            name: &wanted.name,
            ..base
        },
    }];
    needed.extend(wanted.groups.iter().map(|name| Access {
        resource: "groups",
        name,
        ..base
    }));
    for (subresource, values) in &wanted.extra {
        needed.extend(values.iter().map(|name| Access {
            resource: "userextras",
            subresource,
            name,
            ..extra
        }));
    }
    needed.extend((!wanted.uid.is_empty()).then_some(Access {
        resource: "uids",
        name: &wanted.uid,
        ..extra
    }));
    needed
        .iter()
        .try_for_each(|access| require(cluster, actor, access))
}

/// The namespace and name in a service account's user name.
fn service_account(user: &str) -> Option<(&str, &str)> {
    let (namespace, name) = user
        .strip_prefix("system:serviceaccount:")?
        .split_once(':')?;
    (names::dns_label(namespace).is_empty() && names::dns_subdomain(name).is_empty())
        .then_some((namespace, name))
}

pub(crate) fn authorize(cluster: &Cluster, user: &User, info: &RequestInfo) -> Result<()> {
    let RequestInfo {
        verb,
        group,
        resource,
        subresource,
        namespace,
        name,
        path,
        ..
    } = info;
    let path = resource.is_empty().then_some(path.as_str());
    require(
        cluster,
        user,
        &Access {
            verb,
            group,
            resource,
            subresource,
            namespace,
            name,
            path,
        },
    )
}

/// Checks the further right that a PUT or an apply needs when it creates its object.
pub(crate) fn authorize_create(cluster: &Cluster, cx: &Context<'_>) -> Result<()> {
    let group = &cx.resource.group;
    let resource = &cx.resource.plural;
    let access = Access {
        verb: "create",
        group,
        resource,
        namespace: cx.namespace,
        name: cx.name,
        ..Access::default()
    };
    require(cluster, cx.user, &access)
}

fn require(cluster: &Cluster, user: &User, access: &Access<'_>) -> Result<()> {
    if rbac::is_master(user) {
        return Ok(());
    }
    let Err(reason) = rbac::decide(&cluster.state().store, user, access) else {
        return Ok(());
    };
    let Access {
        verb,
        group,
        resource,
        subresource,
        namespace,
        name,
        path,
    } = *access;
    let what = match path {
        Some(path) => format!("path {}", quote(path)),
        None => {
            let slash = if subresource.is_empty() { "" } else { "/" };
            let scope = match namespace {
                "" => "at the cluster scope".into(),
                namespace => format!("in the namespace {}", quote(namespace)),
            };
            format!(
                "resource {} in API group {} {scope}",
                quote(&[resource, slash, subresource].concat()),
                quote(group)
            )
        }
    };
    let colon = if reason.is_empty() { "" } else { ": " };
    let why = escape_html(&format!("User {} cannot {verb} {what}", quote(user.name())));
    Err(Status::forbidden(
        Qualified::new(group, resource),
        name,
        format!("{why}{colon}{reason}"),
    ))
}

/// Go's `%q` of a slice.
fn go_list(items: &[impl AsRef<str>]) -> String {
    format!(
        "[{}]",
        items
            .iter()
            .map(|item| quote(item.as_ref()))
            .collect::<Vec<_>>()
            .join(" ")
    )
}
