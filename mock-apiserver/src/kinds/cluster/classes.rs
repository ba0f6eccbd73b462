//! The classes of priority and runtime. Their effect on pods is in `admission`.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/scheduling/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/apis/node/validation/validation.go`.

use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, MetadataRules, Revalidation};
use crate::kinds::pod::scheduling;
use crate::kinds::{admission, internal_types, metadata, resources};
use crate::meta::json::Json;
use crate::meta::names;

const SYSTEM_PRIORITIES: [(&str, i64); 2] = [
    ("system-node-critical", 2_000_001_000),
    ("system-cluster-critical", 2_000_000_000),
];

pub(in crate::kinds) static PRIORITY_CLASS: Kind = Kind {
    default: |class| class.fill("preemptionPolicy", "PreemptLowerPriority"),
    prepare: |_, class, old| {
        if old.is_none() {
            class.put("metadata.generation", 1);
        }
        Ok(())
    },
    validate: priority_class,
    revalidation: Revalidation::Never,
    validate_update: |class, old| {
        if class["value"] != old["value"] {
            class
                .child("value")
                .forbidden("may not be changed in an update.");
        }
        class.immutable("preemptionPolicy", old);
    },
    review: admission::review_priority_class,
    ..Kind::PLAIN
};

fn priority_class(class: Field) {
    let name = class.str("metadata.name");
    if name.starts_with("system-") {
        let why = match SYSTEM_PRIORITIES.iter().find(|(known, _)| *known == name) {
            None => Some(format!("{name} is not a known system priority class")),
            Some((_, value)) if class["value"] != *value => {
                Some(format!("value of {name} PriorityClass must be {value}"))
            }
            Some(_) => class
                .flag("globalDefault")
                .then(|| format!("globalDefault of {name} PriorityClass must be false")),
        };
        if let Some(why) = why {
            let reserved =
                "priority class names with 'system-' prefix are reserved for system use only";
            class
                .child("metadata.name")
                .forbidden(format_args!("{reserved}. error: {why}"));
        }
    } else if class.int("value") > 1_000_000_000 {
        class
            .child("value")
            .forbidden("maximum allowed value of a user defined priority is 1000000000");
    }
    class
        .child("preemptionPolicy")
        .required_one_of(&["PreemptLowerPriority", "Never"]);
}

pub(in crate::kinds) static RUNTIME_CLASS: Kind = Kind {
    metadata: MetadataRules::Common,
    validate: |class| {
        class.child("handler").syntax(names::dns_label);
        class.if_set("overhead", |overhead| {
            resources::overhead(overhead.holding(&overhead["podFixed"]))
        });
        metadata::labels(class.child("scheduling.nodeSelector"));
        let scheduling = class.child("scheduling");
        let all = class.list("scheduling.tolerations");
        scheduling::tolerations(
            scheduling.named("tolerations.tolerations", &scheduling["tolerations"]),
        );
        for (index, toleration) in scheduling.each("tolerations").enumerate() {
            let repeats = |other: &serde_json::Value| {
                ["key", "operator", "value", "effect"]
                    .iter()
                    .all(|it| other[it] == toleration[it])
            };
            if all[..index].iter().any(repeats) {
                toleration.duplicate_text(internal_types::dump("Toleration", &toleration));
            }
        }
    },
    validate_update: |class, old| class.immutable_text("handler", old),
    creates_on_update: true,
    unconditional_update: false,
    ..Kind::PLAIN
};
