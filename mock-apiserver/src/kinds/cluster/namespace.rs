//! Namespaces.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/namespace/strategy.go`.

use serde_json::Value;

use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, SentStatus};
use crate::kinds::{admission, metadata};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::Result;
use crate::strategy::Context;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(in crate::kinds) static NAMESPACE: Kind = Kind {
    default: |namespace| {
        label_with_name(namespace);
        namespace.fill_zero("status.phase", "Active");
    },
    status: SentStatus::Ignored,
    prepare,
    name: names::dns_label,
    validate: |namespace| {
        for finalizer in namespace.list("spec.finalizers") {
            check_finalizer(namespace.named("spec.finalizers", finalizer));
        }
    },
    validate_status: check_phase,
    validate_subresource: &[("finalize", |namespace, _| {
        namespace.each("spec.finalizers").for_each(check_finalizer)
    })],
    review: admission::security::review_namespace,
    returns_deleted_object: true,
    selectable: &[("status.phase", "status.phase", "")],
    ..Kind::PLAIN
};

fn label_with_name(namespace: &mut Value) {
    if let Some(name) = namespace["metadata"].get("name").cloned() {
        namespace.put_key("metadata.labels", NAME_LABEL, name);
    }
}

fn prepare(cx: &Context<'_>, namespace: &mut Value, old: Option<&Value>) -> Result<()> {
    label_with_name(namespace);
    match old {
        None => {
            namespace.put("status.phase", "Active");
            if !namespace.strs("spec.finalizers").contains(&"kubernetes") {
                namespace.push("spec.finalizers", "kubernetes");
            }
        }
        Some(old) if cx.subresource.is_empty() => namespace.copy_from(old, "spec"),
        Some(_) => {}
    }
    Ok(())
}

fn check_finalizer(finalizer: Field) {
    finalizer.syntax(names::qualified_name);
    metadata::finalizer_domain(finalizer);
}

fn check_phase(namespace: Field, _: &Value) {
    let phase = namespace.named("status.Phase", namespace.at("status.phase"));
    match (namespace.has("metadata.deletionTimestamp"), phase.text()) {
        (false, "Active") | (true, "Terminating") => {}
        (false, _) => phase.invalid("may only be 'Active' if `deletionTimestamp` is empty"),
        (true, _) => phase.invalid("may only be 'Terminating' if `deletionTimestamp` is not empty"),
    }
}
