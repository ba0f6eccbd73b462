//! The admission plugin OwnerReferencesPermissionEnforcement.
//!
//! Follows `k8s.io/kubernetes/plugin/pkg/admission/gc/gc_admission.go`.

use serde_json::Value;

use super::{Access, rbac};
use crate::cluster::Cluster;
use crate::meta::json::{Json, meta};
use crate::meta::settings::Plugin;
use crate::meta::status::{Result, Status, quote};
use crate::meta::version::split_api_version;
use crate::strategy::Context;

const OWNERS: &str = "metadata.ownerReferences";

/// Refuses owner references through which the writer could delete, or hold up the deletion of, what
/// it has no right to.
pub(crate) fn check_owners(
    cluster: &Cluster,
    cx: &Context<'_>,
    object: &Value,
    old: Option<&Value>,
) -> Result<()> {
    if !cx.runs(Plugin::OwnerReferencesPermissionEnforcement)
        || (&*cx.resource.plural, cx.subresource) == ("pods", "status")
    {
        return Ok(());
    }
    let before = old.map_or(&[][..], |old| old.list(OWNERS));
    if object.list(OWNERS) == before {
        return Ok(());
    }
    let name = meta(object, "name");
    let forbidden = |why: String| Status::forbidden(cx.resource.qualified(), name, why);
    let require = |access: Access<'_>, what: &str| {
        rbac::decide(&cluster.state().store, cx.user, &access)
            .map(drop)
            .map_err(|reason| forbidden(format!("{what}: {reason}, <nil>")))
    };
    if old.is_some() {
        let access = Access {
            verb: "delete",
            group: &cx.resource.group,
            resource: &cx.resource.plural,
            subresource: cx.subresource,
            namespace: cx.namespace,
            name,
            path: None,
        };
        require(
            access,
            "cannot set an ownerRef on a resource you can't delete",
        )?;
    }
    let finalize = Access {
        verb: "update",
        group: "*",
        resource: "*",
        subresource: "finalizers",
        namespace: cx.namespace,
        name: "*",
        path: None,
    };
    // Whoever may set any finalizer may name an owner of an unknown kind.
    if require(finalize, "").is_ok() {
        return Ok(());
    }
    let blocks = |owner: &&Value| owner.flag("blockOwnerDeletion");
    let is_new = |owner: &&Value| {
        !before
            .iter()
            .filter(blocks)
            .any(|known| known["uid"] == owner["uid"])
    };
    for owner in object.list(OWNERS).iter().filter(blocks).filter(is_new) {
        let (api_version, kind) = (owner.str("apiVersion"), owner.str("kind"));
        let resource = cluster.resource_of(api_version, kind).ok_or_else(|| {
            forbidden(format!(
                "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion \
                 {api_version} Kind {kind}: no matches for kind {} in version {}",
                quote(kind),
                quote(api_version)
            ))
        })?;
        let access = Access {
            group: split_api_version(api_version).0,
            resource: &resource.plural,
            namespace: if resource.namespaced {
                cx.namespace
            } else {
                ""
            },
            name: owner.str("name"),
            ..finalize
        };
        require(
            access,
            "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on",
        )?;
    }
    Ok(())
}
