//! ReplicaSets and ReplicationControllers.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/apps/replicaset/strategy.go` and
//! `k8s.io/kubernetes/pkg/registry/core/replicationcontroller/strategy.go`.

use serde_json::{Value, json};

use super::WORKLOAD;
use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, Revalidation};
use crate::kinds::pod;
use crate::meta::json::Json;

pub(in crate::kinds) static REPLICA_SET: Kind = Kind {
    default: |set| {
        set.fill("spec.replicas", 1);
        super::default_template(set);
    },
    prepare: super::prepare_replicated,
    validate: spec,
    validate_update: |set, old| {
        spec(set);
        super::selector_is_immutable(set, old);
    },
    validate_status: status,
    warn,
    ..WORKLOAD
};

pub(in crate::kinds) static CONTROLLER: Kind = Kind {
    default: |controller| {
        let labels = controller.at("spec.template.metadata.labels").clone();
        controller.fill("spec.selector", labels.clone());
        controller.fill("metadata.labels", labels);
        controller.fill("spec.replicas", 1);
        controller.edit("spec.template.spec", pod::defaults::spec);
    },
    prepare: |_, controller, _| {
        controller.edit("spec.template.spec", pod::defaults::drop_gated);
        Ok(())
    },
    validate: controller_spec,
    revalidation: Revalidation::First,
    validate_update: |controller, _| controller_spec(controller),
    validate_status: status,
    warn,
    orphans_by_default: true,
    selectable: &[("status.replicas", "status.replicas", "0")],
    ..WORKLOAD
};

pub(super) fn warn(object: Field, old: Option<&Value>) {
    if old.is_none() {
        pod::warn_of_name(object, "Pod names and hostnames");
    }
    super::warn_of_template(object, old);
}

fn spec(set: Field) {
    let spec = set.child("spec");
    spec.child("replicas").non_negative();
    spec.child("minReadySeconds").non_negative();
    selected_template(spec);
}

pub(super) fn selected_template(spec: Field) {
    if super::selector(spec, "deployment") {
        super::template_matches(spec, &spec["selector"]);
        pod::spec::template(spec.child("template"));
        super::runs_forever(spec, "ReplicaSet");
    }
}

fn controller_spec(controller: Field) {
    let spec = controller.child("spec");
    spec.child("minReadySeconds").non_negative();
    spec.child("selector").require();
    spec.child("replicas").non_negative();
    if spec.child("template").check_present() {
        super::template_matches(spec, &json!({"matchLabels": spec["selector"]}));
        pod::spec::template(spec.child("template"));
        super::runs_forever(spec, "ReplicationController");
    }
}

fn status(set: Field, _: &Value) {
    let order = [
        ("fullyLabeledReplicas", "replicas", "status.replicas"),
        ("readyReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "readyReplicas", "readyReplicas"),
    ];
    super::counters(
        set,
        "replicas fullyLabeledReplicas readyReplicas availableReplicas observedGeneration",
        &order,
    );
}
