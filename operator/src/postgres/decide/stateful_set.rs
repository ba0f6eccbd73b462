//! The StatefulSet and its pod template.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EnvVar, EnvVarSource, ObjectFieldSelector, PodSpec, PodTemplateSpec, SecretKeySelector,
    VolumeMount,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::children::Child;
use super::spec::Desired;
use crate::kit::quantity::{self, thousandths};
use crate::kit::sha256;
use crate::kit::workload::{self, find_or_add};
use crate::postgres::resource::{
    CLUSTER_NAME, CONTAINER, DATA, PORT, ROLE, STANDBY, SUPERUSER, TEMPLATE_HASH, secret_name,
};

const IMAGE: &str = "registry.opensource.zalan.do/acid/spilo-14:2.1-p6";
const VERSION: &str = "PGVERSION";

/// `version` and `size` are given apart, as the manifest's cannot always be followed.
pub(in crate::postgres) fn build(desired: &Desired, version: &str, size: &Quantity) -> StatefulSet {
    let class = desired.spec.volume.as_ref().and_then(|volume| volume.storage_class.as_deref());
    let spec = StatefulSetSpec {
        replicas: Some(desired.instances),
        service_name: Some(desired.key.name.clone()),
        selector: LabelSelector { match_labels: Some(desired.selector(None)), match_expressions: None },
        update_strategy: Some(StatefulSetUpdateStrategy { type_: Some("OnDelete".into()), rolling_update: None }),
        template: template(desired, version),
        volume_claim_templates: Some(vec![workload::claim_template(
            DATA,
            size,
            class.filter(|class| !class.is_empty()),
        )]),
        ..Default::default()
    };
    StatefulSet { metadata: desired.metadata(&desired.key.name, None), spec: Some(spec), status: None }
}

/// A release that changes what is hashed here restarts every cluster's pods.
fn template(desired: &Desired, version: &str) -> PodTemplateSpec {
    let port = |port: i32| ContainerPort { container_port: port, protocol: Some("TCP".into()), ..Default::default() };
    let image = desired.spec.docker_image.as_deref().filter(|image| !image.is_empty()).unwrap_or(IMAGE);
    let data = VolumeMount { name: DATA.into(), mount_path: "/home/postgres/pgdata".into(), ..Default::default() };
    let container = Container {
        name: CONTAINER.into(),
        image: Some(image.into()),
        ports: Some([PORT.into(), 8008, 8080].map(port).into()),
        env: Some(environment(desired, version)),
        resources: Some(desired.resources.clone()),
        volume_mounts: Some(vec![data]),
        ..Default::default()
    };
    let hash = fingerprint(&container);
    PodTemplateSpec {
        metadata: Some(ObjectMeta {
            labels: Some(desired.labels(None)),
            annotations: Some(workload::labels([(TEMPLATE_HASH, &hash)])),
            ..Default::default()
        }),
        spec: Some(PodSpec {
            service_account_name: Some("postgres-pod".into()),
            containers: vec![container],
            ..Default::default()
        }),
    }
}

/// Covers what a manifest can change, with quantities by value, so that respelling one restarts nothing.
fn fingerprint(container: &Container) -> String {
    let amounts = container.resources.iter().flat_map(|resources| [&resources.requests, &resources.limits]).flatten();
    let amounts = amounts.map(|amounts| {
        amounts.iter().map(|(name, amount)| format!("{name}={}", thousandths(amount).unwrap_or(0))).collect::<Vec<_>>()
    });
    let variables = container.env.iter().flatten().map(|variable| (&variable.name, &variable.value));
    let parts = json!([container.image, amounts.collect::<Vec<_>>(), variables.collect::<Vec<_>>()]);
    sha256(parts.to_string())[..16].into()
}

fn environment(desired: &Desired, version: &str) -> Vec<EnvVar> {
    let name = &desired.key.name;
    let text = |name: &str, value: &str| EnvVar { name: name.into(), value: Some(literal(value)), value_from: None };
    let from = |name: &str, source| EnvVar { name: name.into(), value: None, value_from: Some(source) };
    let field = |path: &str| EnvVarSource {
        field_ref: Some(ObjectFieldSelector { api_version: Some("v1".into()), field_path: path.into() }),
        ..Default::default()
    };
    let password = |user| EnvVarSource {
        secret_key_ref: Some(SecretKeySelector {
            name: secret_name(name, user),
            key: "password".into(),
            optional: None,
        }),
        ..Default::default()
    };
    vec![
        text("SCOPE", name),
        text("PGROOT", "/home/postgres/pgdata/pgroot"),
        text(VERSION, version),
        from("POD_IP", field("status.podIP")),
        from("POD_NAMESPACE", field("metadata.namespace")),
        text("PGUSER_SUPERUSER", SUPERUSER),
        text("PGUSER_STANDBY", STANDBY),
        from("PGPASSWORD_SUPERUSER", password(SUPERUSER)),
        from("PGPASSWORD_STANDBY", password(STANDBY)),
        text("DCS_ENABLE_KUBERNETES_API", "true"),
        text("KUBERNETES_SCOPE_LABEL", CLUSTER_NAME),
        text("KUBERNETES_ROLE_LABEL", ROLE),
        text("KUBERNETES_LABELS", r#"{"application":"spilo"}"#),
        text("SPILO_CONFIGURATION", &spilo_configuration(desired)),
    ]
}

/// Keeps the kubelet from expanding `$(NAME)`, and from turning `$$` into `$`.
fn literal(text: &str) -> String {
    let mut escaped = String::new();
    for (index, character) in text.char_indices() {
        escaped.push(character);
        if character == '$' && text[index + 1..].starts_with(['$', '(']) {
            escaped.push('$');
        }
    }
    escaped
}

/// What the manifest does not give is left out, so that Spilo's own defaults hold.
fn spilo_configuration(desired: &Desired) -> String {
    fn given<const N: usize>(fields: [(&str, Value); N]) -> Value {
        let is_given = |value: &Value| ![json!(null), json!([]), json!({})].contains(value);
        json!(fields.into_iter().filter(|(_, value)| is_given(value)).collect::<BTreeMap<_, _>>())
    }
    let patroni = desired.spec.patroni.clone().unwrap_or_default();
    let mut initdb = workload::labels([("auth-host", "md5"), ("auth-local", "trust")]);
    initdb.extend(patroni.initdb.unwrap_or_default());
    let initdb =
        initdb.into_iter().map(|(option, value)| if value == "true" { json!(option) } else { json!({option: value}) });
    let dcs = given([
        ("loop_wait", json!(patroni.loop_wait)),
        ("maximum_lag_on_failover", json!(patroni.maximum_lag_on_failover)),
        ("retry_timeout", json!(patroni.retry_timeout)),
        ("ttl", json!(patroni.ttl)),
    ]);
    let parameters = desired.spec.postgresql.as_ref().and_then(|server| server.parameters.as_ref());
    let server = given([("parameters", json!(parameters)), ("pg_hba", json!(patroni.pg_hba))]);
    json!({"bootstrap": {"dcs": dcs, "initdb": initdb.collect::<Vec<_>>()}, "postgresql": server}).to_string()
}

/// Other people's containers, variables, mounts, labels and annotations stay.
impl Child for StatefulSet {
    fn correct(&mut self, wanted: &Self) {
        let (spec, wanted) = (self.spec.get_or_insert_default(), wanted.spec.clone().unwrap_or_default());
        (spec.replicas, spec.update_strategy) = (wanted.replicas, wanted.update_strategy);

        let (metadata, ours) =
            (spec.template.metadata.get_or_insert_default(), wanted.template.metadata.unwrap_or_default());
        metadata.labels.get_or_insert_default().extend(ours.labels.unwrap_or_default());
        metadata.annotations.get_or_insert_default().extend(ours.annotations.unwrap_or_default());

        let (pod, ours) = (spec.template.spec.get_or_insert_default(), wanted.template.spec.unwrap_or_default());
        pod.service_account_name = ours.service_account_name;
        for ours in ours.containers {
            correct_container(find_or_add(&mut pod.containers, &ours, |container| container.name == ours.name), &ours);
        }
    }
}

fn correct_container(container: &mut Container, ours: &Container) {
    container.image.clone_from(&ours.image);
    if !quantity::same_resources(container.resources.as_ref(), ours.resources.as_ref()) {
        container.resources.clone_from(&ours.resources);
    }
    for ours in ours.env.iter().flatten() {
        find_or_add(container.env.get_or_insert_default(), ours, |variable| variable.name == ours.name)
            .clone_from(ours);
    }
    for ours in ours.volume_mounts.iter().flatten() {
        let mount = find_or_add(container.volume_mounts.get_or_insert_default(), ours, |mount| mount.name == ours.name);
        mount.mount_path.clone_from(&ours.mount_path);
    }
    for ours in ours.ports.iter().flatten() {
        find_or_add(container.ports.get_or_insert_default(), ours, |port| port.container_port == ours.container_port);
    }
}

/// Whether a field that cannot change would have to.
pub(in crate::postgres) fn must_be_recreated(current: &StatefulSet, wanted: &StatefulSet) -> bool {
    let [current, wanted] = [current, wanted].map(|set| {
        let claim = workload::find_claim_template(set, DATA);
        let size = claim.and_then(workload::requested_size).map(thousandths);
        let identity = set.spec.as_ref().map(|spec| (&spec.selector, &spec.service_name));
        (size, claim.and_then(workload::storage_class), identity)
    });
    current != wanted
}

/// The hash that up-to-date pods carry.
pub(super) fn template_hash(set: &StatefulSet) -> Option<&String> {
    set.spec.as_ref()?.template.metadata.as_ref()?.annotations.as_ref()?.get(TEMPLATE_HASH)
}

/// The version that a StatefulSet runs, which counts for a cluster that we take over.
pub(in crate::postgres) fn version(set: &StatefulSet) -> Option<&str> {
    let containers = &set.spec.as_ref()?.template.spec.as_ref()?.containers;
    let variables = containers.iter().find(|container| container.name == CONTAINER)?.env.as_ref()?;
    variables.iter().find(|variable| variable.name == VERSION)?.value.as_deref()
}

#[cfg(test)]
mod tests;
