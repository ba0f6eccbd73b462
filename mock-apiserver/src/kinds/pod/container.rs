//! Validation of containers.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::defaults::PROBES;
use super::{downward, security, volume};
use crate::kinds::field::Field;
use crate::kinds::{net, resources};
use crate::meta::json::Json;
use crate::meta::names;

/// What containers are checked against.
pub(super) struct Pod<'a> {
    pub spec: &'a Value,
    /// The volumes that are valid, by name.
    pub volumes: Vec<&'a Value>,
}

impl Pod<'_> {
    fn volume(&self, name: &str) -> Option<&Value> {
        self.volumes
            .iter()
            .copied()
            .find(|volume| volume.str("name") == name)
    }
}

pub(super) fn all(spec: Field, pod: &Pod) {
    let mut names = BTreeSet::new();
    spec.child("containers").require();
    for container in spec.each("containers") {
        common(container, pod);
        container.child("name").unique(&mut names);
        probes_and_hooks(container, pod);
    }
    host_port_conflicts(spec.each("containers"));
    for container in spec.each("initContainers") {
        init(container, pod, &mut names);
    }
    let targets = names.clone();
    for container in spec.each("ephemeralContainers") {
        ephemeral(container, pod, &mut names, &targets);
    }
}

fn init(container: Field, pod: &Pod, names: &mut BTreeSet<String>) {
    common(container, pod);

    container.if_filled("name", |name| name.unique(names));
    host_port_conflicts([container].into_iter());
    if container.str("restartPolicy") == "Always" {
        return probes_and_hooks(container, pod);
    }
    for name in ["lifecycle"].into_iter().chain(PROBES) {
        container.forbid(
            name,
            "may not be set for init containers without restartPolicy=Always",
        );
    }
    for policy in container
        .each("resizePolicy")
        .filter(|policy| policy.str("restartPolicy") == "RestartContainer")
    {
        let detail = "must not be set to 'RestartContainer' for non-sidecar initContainers";
        policy.child("restartPolicy").invalid(detail);
    }
}

fn ephemeral(
    container: Field,
    pod: &Pod,
    names: &mut BTreeSet<String>,
    targets: &BTreeSet<String>,
) {
    common(container, pod);
    unpadded_image(container);
    container.child("name").unique(names);
    if let Some(target) = container
        .filled("targetContainerName")
        .filter(|target| !targets.contains(target.text()))
    {
        target.not_found();
    }
    let lists = ["ports", "resources", "resizePolicy"]
        .into_iter()
        .map(|name| container.child(name))
        .filter(|field| !field.is_zero() || field.as_sent() != *field.value);
    let actions = PROBES
        .into_iter()
        .chain(["lifecycle"])
        .filter_map(|name| container.opt(name));
    for field in lists.chain(actions) {
        field.forbidden("cannot be set for an Ephemeral Container");
    }
    for mount in container.each("volumeMounts") {
        mount.forbid("subPath", "cannot be set for an Ephemeral Container");
        mount.forbid("subPathExpr", "cannot be set for an Ephemeral Container");
    }
}

pub(super) fn unpadded_image(container: Field) {
    if container.str("image").trim() != container.str("image") {
        container
            .child("image")
            .invalid("must not have leading or trailing whitespace");
    }
}

fn common(container: Field, pod: &Pod) {
    container.child("name").required_syntax(names::dns_label);
    container.child("image").require();
    container
        .child("terminationMessagePolicy")
        .one_of(&["File", "FallbackToLogsOnError"]);
    ports(container);
    container.each("env").for_each(variable);
    container
        .each("envFrom")
        .for_each(|source| variable_source(container, source));
    mounts(container, pod);
    devices(container, pod);
    container
        .child("imagePullPolicy")
        .one_of(&["Always", "IfNotPresent", "Never"]);
    resources::requirements(
        container.child("resources"),
        pod.spec.list("resourceClaims"),
        resources::container_name,
    );
    resize_policy(container, pod);
    if let Some(context) = container.opt("securityContext") {
        security::container(context, pod.spec["hostUsers"] != false);
    }
}

fn ports(container: Field) {
    let mut names = BTreeSet::new();
    for port in container.each("ports") {
        if let Some(name) = port.filled("name") {
            name.syntax(names::port_name);
            if names::port_name(name.text()).is_empty() {
                name.unique(&mut names);
            }
        }
        if port.child("containerPort").check_present() {
            net::port(port.child("containerPort"));
        }
        port.if_filled("hostPort", net::port);
        port.child("protocol").one_of(&net::PROTOCOLS);
    }
}

fn host_port_conflicts<'a>(containers: impl Iterator<Item = Field<'a>>) {
    let mut taken = BTreeSet::new();
    for container in containers {
        for port in container
            .each("ports")
            .filter(|port| port.int("hostPort") != 0)
        {
            let address = format!(
                "{}/{}/{}",
                port.str("protocol"),
                port.str("hostIP"),
                port.int("hostPort")
            );
            port.named("hostPort", &address.into()).unique(&mut taken);
        }
    }
}

fn variable(variable: Field) {
    variable.child("name").required_syntax(names::env_name);
    let Some(source) = variable.opt("valueFrom") else {
        return;
    };
    source.if_set("fieldRef", |reference| {
        downward::field(reference, downward::ENV_FIELDS)
    });
    source.if_set("resourceFieldRef", |reference| {
        downward::resource(reference, false)
    });
    for reference in ["configMapKeyRef", "secretKeyRef"]
        .into_iter()
        .filter_map(|name| source.opt(name))
    {
        reference.child("name").syntax(names::dns_subdomain);
        reference.child("key").required_syntax(names::config_key);
    }
    let detail = match source.map("").len() {
        0 => {
            "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"
        }
        _ if variable.has("value") => "may not be specified when `value` is not empty",
        1 => return,
        _ => "may not have more than one field specified at a time",
    };
    source.invalid_as("", detail);
}

fn variable_source(container: Field, source: Field) {
    source.child("prefix").optional_syntax(names::env_name);
    let references = ["configMapRef", "secretRef"]
        .into_iter()
        .filter_map(|name| source.opt(name));
    for reference in references.clone() {
        reference
            .child("name")
            .required_syntax(|name| names::as_prefix(name, names::dns_subdomain));
    }
    match references.count() {
        0 => container
            .child("envFrom")
            .invalid_as("", "must specify one of: `configMapRef` or `secretRef`"),
        1 => {}
        _ => container
            .child("envFrom")
            .invalid_as("", "may not have more than one field specified at a time"),
    }
}

fn mounts(container: Field, pod: &Pod) {
    let mut paths = BTreeSet::new();
    let list = container.child("volumeMounts");
    for mount in container.each("volumeMounts") {
        let name = mount.child("name");
        let path = mount.child("mountPath");
        name.require();
        if pod.volume(name.text()).is_none() {
            name.not_found();
        }
        path.require();
        if !paths.insert(mount.value.str("mountPath")) {
            path.invalid("must be unique");
        }
        if !container
            .find("volumeDevices", "name", name.text())
            .is_null()
        {
            name.invalid("must not already exist in volumeDevices");
        }
        if !container
            .find("volumeDevices", "devicePath", path.text())
            .is_null()
        {
            path.invalid("must not already exist as a path in volumeDevices");
        }
        volume::descending_path(list.named("subPath", &mount["subPath"]));
        if mount.has("subPathExpr") && mount.has("subPath") {
            mount
                .child("subPathExpr")
                .invalid("subPathExpr and subPath are mutually exclusive");
        }
        volume::descending_path(list.named("subPathExpr", &mount["subPathExpr"]));
        let propagation = list.named("mountPropagation", &mount["mountPropagation"]);
        propagation.optional_one_of(&["Bidirectional", "HostToContainer", "None"]);
        if propagation.text() == "Bidirectional" && !container.flag("securityContext.privileged") {
            propagation.forbidden(
                "Bidirectional mount propagation is available only to privileged containers",
            );
        }
        let recursive = list.named("recursiveReadOnly", &mount["recursiveReadOnly"]);
        recursive.optional_one_of(&["Disabled", "Enabled", "IfPossible"]);
        if matches!(recursive.text(), "Enabled" | "IfPossible") {
            if !mount.flag("readOnly") {
                recursive.forbidden("may only be specified when readOnly is true");
            }
            if !propagation.is_null() && propagation.text() != "None" {
                recursive.forbidden(
                    "may only be specified when mountPropagation is None or not specified",
                );
            }
        }
    }
}

fn devices(container: Field, pod: &Pod) {
    let mut names = BTreeSet::new();
    let mut paths = BTreeSet::new();
    for device in container.each("volumeDevices") {
        let name = device.child("name");
        let path = device.child("devicePath");
        name.require();
        if !name.is_zero() && !names.insert(device.value.str("name")) {
            name.invalid("must be unique");
        }
        match pod.volume(name.text()) {
            None => name.not_found(),
            Some(volume) if volume.has("persistentVolumeClaim") || volume.has("ephemeral") => {}
            Some(_) => {
                name.invalid("can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
            }
        }
        path.require();
        if !paths.insert(device.value.str("devicePath")) {
            path.invalid("must be unique");
        }
        if path.text().split('/').any(|part| part == "..") {
            path.invalid("can not contain backsteps ('..')");
        }
        if !container
            .find("volumeMounts", "name", name.text())
            .is_null()
        {
            name.invalid("must not already exist in volumeMounts");
        }
        if !container
            .find("volumeMounts", "mountPath", path.text())
            .is_null()
        {
            path.invalid("must not already exist as a path in volumeMounts");
        }
    }
}

fn resize_policy(container: Field, pod: &Pod) {
    let mut seen = BTreeSet::new();
    for policy in container.each("resizePolicy") {
        policy.holding(&policy["resourceName"]).unique(&mut seen);
        container
            .named("resizePolicy", &policy["resourceName"])
            .required_one_of(&["cpu", "memory"]);
        let restart = container.named("resizePolicy", &policy["restartPolicy"]);
        restart.required_one_of(&["NotRequired", "RestartContainer"]);
        if pod.spec.str("restartPolicy") == "Never" && restart.text() != "NotRequired" {
            restart.invalid("must be 'NotRequired' when `restartPolicy` is 'Never'");
        }
    }
}

fn probes_and_hooks(container: Field, pod: &Pod) {
    for hook in ["lifecycle.postStart", "lifecycle.preStop"]
        .into_iter()
        .filter_map(|path| container.opt(path))
    {
        handler(hook, pod);
    }
    for name in PROBES {
        let Some(probe) = container.opt(name) else {
            continue;
        };
        handler(probe, pod);
        for name in [
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
        ] {
            probe.child(name).non_negative();
        }
        if let Some(grace) = probe.opt("terminationGracePeriodSeconds") {
            grace.at_least(1, "must be greater than 0");
            if name == "readinessProbe" {
                grace.invalid("must not be set for readinessProbes");
            }
        }
        if name != "readinessProbe" && probe.int("successThreshold") != 1 {
            probe.child("successThreshold").invalid("must be 1");
        }
    }
}

fn handler(handler: Field, pod: &Pod) {
    let kinds = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"];
    let mut given = kinds
        .into_iter()
        .filter_map(|name| Some((name, handler.opt(name)?)));
    let Some((name, action)) = given.next() else {
        return handler.required("must specify a handler type");
    };
    match name {
        "exec" => action.child("command").require(),
        "httpGet" => {
            net::port_or_name(action.child("port"));
            action.child("scheme").one_of(&["HTTP", "HTTPS"]);
            for header in action.list("httpHeaders") {
                action
                    .child("httpHeaders")
                    .syntax_of(header.str("name"), names::header_name);
            }
        }
        "sleep" => {
            let seconds = action.int("seconds");
            let grace = pod.spec.int("terminationGracePeriodSeconds");
            if !(0..=grace).contains(&seconds) {
                let detail = format_args!(
                    "must be non-negative and less than terminationGracePeriodSeconds ({grace})"
                );
                action.invalid_as(seconds, detail);
            }
        }
        _ => net::port_or_name(action.child("port")),
    }
    given.for_each(|(_, other)| other.forbidden("may not specify more than 1 handler type"));
}
