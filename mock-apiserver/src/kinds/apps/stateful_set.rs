//! StatefulSets.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/apps/statefulset/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/apps/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::WORKLOAD;
use crate::kinds::field::Field;
use crate::kinds::kind::Kind;
use crate::kinds::storage::claim;
use crate::kinds::{internal_types, pod};
use crate::meta::json::{Json, same};
use crate::meta::names;

const RETENTION: [&str; 2] = [
    "persistentVolumeClaimRetentionPolicy.whenDeleted",
    "persistentVolumeClaimRetentionPolicy.whenScaled",
];

pub(in crate::kinds) static STATEFUL_SET: Kind = Kind {
    default,
    prepare: |_, set, _| {
        pod::defaults::drop_gated(set.slot("spec.template.spec"));
        set.remove("spec.updateStrategy.rollingUpdate.maxUnavailable");
        Ok(())
    },
    name: names::dns_label,
    validate: |set| spec(set.child("spec"), true),
    validate_update: update,
    validate_status: status,
    warn,
    ..WORKLOAD
};

fn default(set: &mut Value) {
    super::default_template(set);
    let spec = set.slot("spec");
    spec.fill_zero("podManagementPolicy", "OrderedReady");
    if spec.str("updateStrategy.type").is_empty() {
        spec.put("updateStrategy.type", "RollingUpdate");
        spec.fill("updateStrategy.rollingUpdate", json!({}));
    }
    if spec.str("updateStrategy.type") == "RollingUpdate" {
        spec.edit("updateStrategy.rollingUpdate", |rolling| {
            rolling.fill("partition", 0)
        });
    }
    RETENTION
        .iter()
        .for_each(|path| spec.fill_zero(path, "Retain"));
    spec.fill("replicas", 1);
    spec.fill("revisionHistoryLimit", 10);
    for template in spec.list_mut("volumeClaimTemplates") {
        claim::default(template);
        template.put("apiVersion", "v1");
        template.put("kind", "PersistentVolumeClaim");
    }
}

fn spec(spec: Field, is_new: bool) {
    if !matches!(spec.str("podManagementPolicy"), "OrderedReady" | "Parallel") {
        spec.child("podManagementPolicy")
            .invalid("must be 'OrderedReady' or 'Parallel'");
    }
    strategy(spec.child("updateStrategy"));
    RETENTION
        .iter()
        .for_each(|path| spec.child(path).one_of(&["Retain", "Delete"]));
    if is_new {
        spec.each("volumeClaimTemplates")
            .for_each(|template| claim::check_spec(template.child("spec")));
    }
    ["replicas", "minReadySeconds", "ordinals.start"]
        .iter()
        .for_each(|path| spec.child(path).non_negative());
    if is_new {
        spec.child("serviceName").optional_syntax(names::dns_label);
    }
    if super::selector(spec, "statefulset") {
        super::template_matches(spec, &spec["selector"]);
        pod::spec::template(spec.named("template", &with_claims(&spec)));
        // The real server checks these a second time.
        pod::spec::template_metadata(spec.child("template"));
    }
    super::runs_forever(spec, "StatefulSet");
}

/// The pod template with the volumes that the controller will give it.
fn with_claims(spec: &Value) -> Value {
    let claimed = |name: &str| {
        !spec
            .find("volumeClaimTemplates", "metadata.name", name)
            .is_null()
    };
    let names: BTreeSet<_> = spec
        .list("volumeClaimTemplates")
        .iter()
        .map(|claim| claim.str("metadata.name"))
        .collect();
    let claims = names
        .into_iter()
        .map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    let others = spec
        .list("template.spec.volumes")
        .iter()
        .filter(|volume| !claimed(volume.str("name")))
        .cloned();
    let mut template = spec["template"].clone();
    template.put("spec.volumes", claims.chain(others).collect::<Value>());
    template.remove("spec.hostname");
    template.remove("spec.subdomain");
    template
}

fn strategy(strategy: Field) {
    match (strategy.str("type"), strategy.opt("rollingUpdate")) {
        ("OnDelete", Some(rolling)) => {
            rolling.invalid_text(
                internal_types::dump("RollingUpdateStatefulSet", &rolling),
                "only allowed for updateStrategy 'RollingUpdate'",
            );
        }
        ("OnDelete" | "RollingUpdate", _) => {
            strategy.child("rollingUpdate.partition").non_negative()
        }
        _ => strategy.invalid_text(
            internal_types::dump("StatefulSetStrategy", &strategy),
            "must be 'RollingUpdate' or 'OnDelete'",
        ),
    }
}

fn update(set: Field, old: &Value) {
    let new = set.child("spec");
    spec(new, false);
    let fixed = [
        "selector",
        "volumeClaimTemplates",
        "serviceName",
        "podManagementPolicy",
    ];
    if fixed
        .iter()
        .any(|name| !same(&new[name], &old["spec"][name]))
    {
        new.forbidden(
            "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', \
             'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        );
    }
}

fn status(set: Field, old: &Value) {
    let names = "replicas readyReplicas currentReplicas updatedReplicas availableReplicas observedGeneration collisionCount";
    let order = [
        ("readyReplicas", "replicas", "status.replicas"),
        ("currentReplicas", "replicas", "status.replicas"),
        ("updatedReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "readyReplicas", "status.readyReplicas"),
    ];
    super::counters(set, names, &order);
    super::collisions_only_grow(set, old);
}

fn warn(set: Field, old: Option<&Value>) {
    super::warn_of_template(set, old);
    set.each("spec.volumeClaimTemplates")
        .for_each(|template| claim::warn_of_spec(template.holding(&template["spec"])));
    if set.int("spec.revisionHistoryLimit") < 0 {
        set.child("spec.revisionHistoryLimit")
            .warn("a negative value retains all historical revisions; a value >= 0 is recommended");
    }
}
