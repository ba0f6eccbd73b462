//! The PodSecurity plugin: the standards that a namespace's labels ask of its pods.
//!
//! Follows `k8s.io/pod-security-admission/admission/admission.go`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{forbid, standards};
use crate::kinds::field;
use crate::meta::json::Json;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::strategy::Context;

const PREFIX: &str = "pod-security.kubernetes.io/";
const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

/// A level and a version, as in `restricted:latest`.
struct Policy {
    level: usize,
    version: String,
}

impl Policy {
    /// The enforced policy and the one to warn of, if the namespace asks for any.
    fn of_namespace(cx: &Context<'_>) -> Option<[Self; 2]> {
        let namespace = cx.get(Qualified::new("", "namespaces"), "", cx.namespace)?;
        namespace
            .labels
            .iter()
            .find(|(key, _)| key.starts_with(PREFIX))?;
        let read = |mode: &str| {
            let level = namespace.label(&format!("{PREFIX}{mode}"))?;
            let version = namespace
                .label(&format!("{PREFIX}{mode}-version"))
                .unwrap_or("latest");
            Some(Self {
                level: LEVELS.iter().position(|known| *known == level)?,
                version: version.into(),
            })
        };
        let open = || Self {
            level: 0,
            version: String::new(),
        };
        Some([
            read("enforce").unwrap_or_else(open),
            read("warn")
                .or_else(|| read("enforce"))
                .unwrap_or_else(open),
        ])
    }

    fn enforced_by(namespace: &Value) -> Self {
        let labels = namespace.at("metadata.labels");
        let level = labels[format!("{PREFIX}enforce")].as_str();
        let version = labels[format!("{PREFIX}enforce-version")]
            .as_str()
            .unwrap_or("latest");
        Self {
            level: LEVELS
                .iter()
                .position(|known| level == Some(*known))
                .unwrap_or(0),
            version: version.into(),
        }
    }

    fn warn(&self, cx: &Context<'_>, pod: &Value) {
        if let Some(breach) = self.breach(pod) {
            cx.warn(format!("would violate {breach}"));
        }
    }

    fn breach(&self, pod: &Value) -> Option<String> {
        let faults = if self.level == 0 {
            Vec::new()
        } else {
            standards::faults(pod, self.level == 2)
        };
        (!faults.is_empty()).then(|| {
            format!(
                "PodSecurity \"{}:{}\": {}",
                LEVELS[self.level],
                self.version,
                faults.join(", ")
            )
        })
    }
}

pub(super) fn review_pod(cx: &Context<'_>, pod: &Value, old: Option<&Value>) -> Result<()> {
    if !cx.runs(Plugin::PodSecurity) {
        return Ok(());
    }
    let images = |pod: &Value| {
        standards::containers(&pod["spec"])
            .map(|one| one["image"].clone())
            .collect::<Vec<_>>()
    };
    if cx.subresource == "status" || old.is_some_and(|old| images(old) == images(pod)) {
        return Ok(());
    }
    let Some([enforced, warned]) = Policy::of_namespace(cx) else {
        return Ok(());
    };
    if let Some(breach) = enforced.breach(pod) {
        return Err(forbid(cx, pod, format_args!("violates {breach}")));
    }
    warned.warn(cx, pod);
    Ok(())
}

/// Reviews a pod template. The pods that it would make are warned of, never refused.
pub(in crate::kinds) fn review_template(
    cx: &Context<'_>,
    object: &Value,
    _: Option<&Value>,
) -> Result<()> {
    if !cx.runs(Plugin::PodSecurity) {
        return Ok(());
    }
    let template = [
        "spec.template",
        "spec.jobTemplate.spec.template",
        "template",
    ]
    .into_iter()
    .find(|path| object.has(path));
    if let Some((path, [_, warned])) = template
        .filter(|_| cx.subresource.is_empty())
        .zip(Policy::of_namespace(cx))
    {
        warned.warn(cx, object.at(path));
    }
    Ok(())
}

pub(in crate::kinds) fn review_namespace(
    cx: &Context<'_>,
    namespace: &Value,
    old: Option<&Value>,
) -> Result<()> {
    if !cx.subresource.is_empty() || !cx.runs(Plugin::PodSecurity) {
        return Ok(());
    }
    let is_version = |text: &str| {
        text == "latest"
            || text
                .strip_prefix("v1.")
                .is_some_and(|minor| minor.parse::<u32>().is_ok())
    };
    let errors = field::errors(namespace, |namespace| {
        for mode in ["enforce", "audit", "warn"] {
            let level = format!("{PREFIX}{mode}");
            let version = format!("{PREFIX}{mode}-version");
            let level = namespace.key("metadata.labels", &level);
            let version = namespace.key("metadata.labels", &version);
            if !level.is_null() && !LEVELS.contains(&level.text()) {
                level.invalid("must be one of privileged, baseline, restricted");
            }
            if !version.is_null() && !is_version(version.text()) {
                version.invalid("must be \"latest\" or \"v1.x\"");
            }
        }
    });
    if !errors.is_empty() {
        return Err(Status::invalid(
            Qualified::new("", "Namespace"),
            namespace.str("metadata.name"),
            &errors,
        ));
    }
    if let Some(old) = old {
        warn_of_existing_pods(cx, namespace, old);
    }
    Ok(())
}

/// Names the pods that a stricter policy would have refused, one for each set of reasons.
fn warn_of_existing_pods(cx: &Context<'_>, namespace: &Value, old: &Value) {
    let policy = Policy::enforced_by(namespace);
    let before = Policy::enforced_by(old);
    if policy.level == 0 || (policy.level <= before.level && policy.version == before.version) {
        return;
    }
    let name = namespace.str("metadata.name");
    let mut offenders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for pod in cx.list(Qualified::new("", "pods"), name) {
        let faults = standards::faults(&pod.value(), policy.level == 2);
        let reasons: Vec<&str> = faults
            .iter()
            .filter_map(|fault| fault.split(" (").next())
            .collect();
        if !reasons.is_empty() {
            offenders
                .entry(reasons.join(", "))
                .or_default()
                .push(pod.name.to_string());
        }
    }
    if !offenders.is_empty() {
        let name = quote(name);
        let level = LEVELS[policy.level];
        let version = &policy.version;
        cx.warn(format!(
            "existing pods in namespace {name} violate the new PodSecurity enforce level \"{level}:{version}\""
        ));
    }
    for (reasons, pods) in offenders {
        let others = match pods.len() - 1 {
            0 => String::new(),
            1 => " (and 1 other pod)".to_owned(),
            count => format!(" (and {count} other pods)"),
        };
        cx.warn(format!("{}{others}: {reasons}", pods[0]));
    }
}
