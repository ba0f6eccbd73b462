//! The PodSecurity plugin: the standards that a namespace's labels ask of its pods.
//!
//! Follows `k8s.io/pod-security-admission/admission/admission.go`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde_json::Value;

use super::forbid;
use super::standards::{self, Level};
use crate::kinds::field;
use crate::meta::json::Json;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::strategy::Context;

const PREFIX: &str = "pod-security.kubernetes.io/";
const LEVELS: [Level; 3] = [Level::Privileged, Level::Baseline, Level::Restricted];

/// A level and a version, as in `restricted:latest`.
struct Policy {
    level: Level,
    /// The minor version, which is `None` for the latest.
    version: Option<u64>,
}

fn parse_level(text: &str) -> Option<Level> {
    LEVELS.into_iter().find(|level| level.name() == text)
}

fn parse_minor(text: &str) -> Option<u64> {
    let minor: u64 = text.strip_prefix("v1.")?.parse().ok()?;
    (text == format!("v1.{minor}")).then_some(minor)
}

impl Policy {
    /// The policy that a namespace's labels set for a mode. The audit mode has no effect that a
    /// client can see.
    fn new<'a>(mode: &str, label: &impl Fn(&str) -> Option<&'a str>) -> Self {
        let mut level = label(&format!("{PREFIX}{mode}"));
        let mut version = label(&format!("{PREFIX}{mode}-version"));
        if mode == "warn" && level.is_none() {
            level = label(&format!("{PREFIX}enforce"));
            version = version.or(label(&format!("{PREFIX}enforce-version")));
        }
        Self {
            level: level.and_then(parse_level).unwrap_or(Level::Privileged),
            version: version.and_then(parse_minor),
        }
    }

    /// The enforced policy and the one to warn of, if the namespace asks for any.
    fn of_namespace(cx: &Context<'_>) -> Option<[Self; 2]> {
        let namespace = cx.get(Qualified::new("", "namespaces"), "", cx.namespace)?;
        namespace
            .labels
            .iter()
            .find(|(key, _)| key.starts_with(PREFIX))?;
        Some(["enforce", "warn"].map(|mode| Self::new(mode, &|key| namespace.label(key))))
    }

    fn enforced_by(namespace: &Value) -> Self {
        Self::new("enforce", &|key| {
            namespace.at("metadata.labels")[key].as_str()
        })
    }

    fn faults(&self, pod: &Value) -> Vec<String> {
        standards::faults(pod, self.level, self.version.unwrap_or(u64::MAX))
    }

    fn warn(&self, cx: &Context<'_>, pod: &Value) {
        if let Some(breach) = self.breach(pod) {
            cx.warn(format!("would violate {breach}"));
        }
    }

    fn breach(&self, pod: &Value) -> Option<String> {
        let faults = self.faults(pod);
        (!faults.is_empty()).then(|| format!("PodSecurity \"{self}\": {}", faults.join(", ")))
    }
}

impl Display for Policy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(minor) => write!(out, "{}:v1.{minor}", self.level.name()),
            None => write!(out, "{}:latest", self.level.name()),
        }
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
    let is_version = |text: &str| text == "latest" || parse_minor(text).is_some();
    let errors = field::errors(namespace, |namespace| {
        for mode in ["enforce", "audit", "warn"] {
            let level = format!("{PREFIX}{mode}");
            let version = format!("{PREFIX}{mode}-version");
            let level = namespace.key("metadata.labels", &level);
            let version = namespace.key("metadata.labels", &version);
            if !level.is_null() && parse_level(level.text()).is_none() {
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
    if policy.level <= before.level && policy.version == before.version {
        return;
    }
    let name = namespace.str("metadata.name");
    let mut offenders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for pod in cx.list(Qualified::new("", "pods"), name) {
        let faults = policy.faults(&pod.value());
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
        cx.warn(format!(
            "existing pods in namespace {} violate the new PodSecurity enforce level \"{policy}\"",
            quote(name)
        ));
    }
    let describe = |(reasons, pods): (String, Vec<String>)| {
        let others = match pods.len() - 1 {
            0 => String::new(),
            1 => " (and 1 other pod)".to_owned(),
            count => format!(" (and {count} other pods)"),
        };
        format!("{}{others}: {reasons}", pods[0])
    };
    let lines: BTreeSet<String> = offenders.into_iter().map(describe).collect();
    lines.into_iter().for_each(|line| cx.warn(line));
}
