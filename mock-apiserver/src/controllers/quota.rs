//! Fills in a ResourceQuota's status, and lowers what it has used.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/resourcequota/resource_quota_controller.go`.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::json;

use super::context::{Context, Result};
use super::namespace_defaults::publish_root_ca;
use super::object::{DEFINITION, NAMESPACE, Object, POD, QUOTA};
use super::queue::Worker;
use crate::kinds::usage;
use crate::meta::json::Json;
use crate::meta::quantity::Quantity;
use crate::meta::status::Qualified;
use crate::schema;

/// How long a wrong count may stand, such as the charge for a write that then failed.
pub(super) const RESYNC: SignedDuration = SignedDuration::from_mins(5);

pub(super) fn sync(cx: &mut Context, quota: &Arc<Object>) -> Result {
    if cx.setup.leaves_alone(&QUOTA, &quota.meta.name) {
        return Ok(());
    }
    let hard = quota.spec().map("hard");
    let mut by_resource = BTreeMap::<_, Vec<_>>::new();
    for name in hard.keys() {
        if let Some(resource) = usage::counted_by(name).filter(|it| is_served(cx, *it)) {
            by_resource.entry(resource).or_default().push(name);
        }
    }
    let mut used = quota.status().map("used").clone();
    used.retain(|name, _| hard.contains_key(name));
    for (resource, names) in by_resource {
        let usages = usages(cx, quota, resource)?;
        for name in names {
            let total: Quantity = usages.iter().filter_map(|it| it.get(name)).cloned().sum();
            if used.get(name).is_none_or(|old| old.quantity("") != total) {
                used.insert(name.clone(), total.to_string().into());
            }
        }
    }
    // A count may have been charged to this very quota meanwhile.
    let quota = cx.latest(quota)?;
    let mut value = quota.to_value();
    let status = json!({"hard": hard, "used": used});
    if ["hard", "used"]
        .iter()
        .all(|it| value["status"].map(it) == status.map(it))
    {
        return Ok(());
    }
    value["status"] = status;
    cx.write(http::Method::PUT, &(quota.path() + "/status"), &value)
}

/// Whether a resource's objects are stored in namespaces.
fn is_served(cx: &Context, resource: Qualified<'_>) -> bool {
    let is_built_in = schema::resources().iter().any(|it| {
        Qualified::new(it.group, it.plural) == resource
            && it.namespaced
            && it.verbs.contains(&"list")
    });
    let definition = || cx.cache.get(&DEFINITION, "", &resource.to_string());
    is_built_in || definition().is_some_and(|it| it.spec()["scope"] == "Namespaced")
}

/// What each object of a resource uses, of those in the quota's scopes.
fn usages(
    cx: &mut Context,
    quota: &Object,
    resource: Qualified<'_>,
) -> Result<Vec<usage::Amounts>> {
    let namespace = &quota.meta.namespace;
    // The root CA counts, so it can no longer be put off.
    if resource == Qualified::new("", "configmaps")
        && let Some(namespace) = cx.cache.get(&NAMESPACE, "", namespace)
    {
        publish_root_ca(cx, &namespace)?;
    }
    let mut usages = Vec::new();
    for object in cx.cache.list_resource(resource, namespace) {
        let value = object.to_value();
        if !usage::is_in_scope(quota.body(), resource, &value) {
            continue;
        }
        usages.push(usage::of(resource, &value, cx.now));
        if object.is(&POD) && usage::is_running(&value, cx.now) && object.terminating() {
            cx.queue.add_at(Worker::Quota, &quota.key, cx.after(RESYNC));
        }
    }
    Ok(usages)
}
