//! Whose an object is. Ownership goes by uid, never by name or labels alone.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};

use super::workload::Labels;
use super::{Error, Key, Object, Result};

/// The reference that makes `owner` an object's controller.
pub(crate) fn reference(owner: &impl Object) -> OwnerReference {
    // `blockOwnerDeletion` is left unset: setting it needs a right to the owner's finalizers on
    // some clusters.
    owner.controller_owner_ref(&()).unwrap_or_default()
}

/// The metadata of an object that `controller` is about to make.
pub(crate) fn child_metadata(key: &Key, labels: Labels, controller: &OwnerReference) -> ObjectMeta {
    ObjectMeta {
        namespace: Some(key.namespace.clone()),
        name: Some(key.name.clone()),
        labels: Some(labels),
        owner_references: Some(vec![controller.clone()]),
        ..Default::default()
    }
}

pub(crate) fn controller(object: &impl Resource) -> Option<&OwnerReference> {
    object
        .owner_references()
        .iter()
        .find(|owner| owner.controller == Some(true))
}

pub(crate) fn is_controlled_by(object: &impl Resource, uid: &str) -> bool {
    controller(object).is_some_and(|owner| owner.uid == uid)
}

/// Whether something other than `parent` controls the object.
pub(crate) fn belongs_elsewhere(object: &impl Resource, parent: &impl Resource) -> bool {
    controller(object).is_some_and(|owner| Some(&owner.uid) != parent.meta().uid.as_ref())
}

/// Whether any owner, the controller or another, has this uid.
pub(crate) fn is_owned_by(object: &impl Resource, uid: &str) -> bool {
    object
        .owner_references()
        .iter()
        .any(|owner| owner.uid == uid)
}

/// Fails unless `uid` owns the object.
pub(crate) fn require<K: Object>(object: &K, uid: &str) -> Result<()> {
    let foreign = || {
        Error::new(format!(
            "{} {} belongs to someone else",
            K::kind(&()),
            Key::of(object)
        ))
    };
    is_owned_by(object, uid).then_some(()).ok_or_else(foreign)
}

pub(crate) fn is_deleting(object: &impl Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

/// For [`Watches::related`](super::Watches::related): the `O` that controls the object, by name.
pub(crate) fn by_controller<O: Object, K: Resource>(object: &K) -> Vec<Key> {
    let owner = controller(object).filter(|owner| owner.kind == O::kind(&()));
    owner
        .map(|owner| Key::of(object).sibling(&owner.name))
        .into_iter()
        .collect()
}

/// For [`Watches::related`](super::Watches::related): the work item that this label of the object
/// names.
pub(crate) fn by_label<K: Resource>(label: &'static str) -> impl Fn(&K) -> Vec<Key> {
    move |object| {
        object
            .labels()
            .get(label)
            .map(|name| Key::of(object).sibling(name))
            .into_iter()
            .collect()
    }
}
