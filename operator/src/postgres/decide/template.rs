//! The pod template, and its hash.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{
    Affinity, Container, ContainerPort, EmptyDirVolumeSource, EnvVar, EnvVarSource,
    ObjectFieldSelector, PodSecurityContext, PodSpec, PodTemplateSpec, SecretKeySelector,
    SecretVolumeSource, Volume, VolumeMount,
};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::dcs;
use super::image::{Software, VERSION_VARIABLE};
use super::spec::Desired;
use crate::kit::quantity::thousandths;
use crate::kit::{sha256, workload};
use crate::postgres::resource::{
    ACCOUNT, CLUSTER_NAME, CONTAINER, DATA, GRACE_SECONDS, PORT, ROLE, STANDBY, SUPERUSER,
    TEMPLATE_HASH, secret_name,
};

/// The annotation that lists, as JSON, the optional parts that came from the manifest and go when
/// they leave it.
pub(super) const OPTIONAL_PARTS: &str = "understudy.dev/optional-parts";
pub(super) const SHARED_MEMORY: &str = "dshm";
/// The group of the user `postgres` in Spilo.
const POSTGRES_GROUP: i64 = 103;

pub(super) fn build(desired: &Desired, software: &Software) -> PodTemplateSpec {
    let port = |port: i32| ContainerPort {
        container_port: port,
        protocol: Some("TCP".into()),
        ..Default::default()
    };
    let certificates = Certificates::of(desired);
    let mut variables = own_variables(desired, &software.version, &configuration(desired));
    variables.extend(given_variables(desired).0);
    let mounts = [
        mount(DATA, "/home/postgres/pgdata"),
        mount(SHARED_MEMORY, "/dev/shm"),
    ];
    let container = Container {
        name: CONTAINER.into(),
        image: Some(software.image.clone()),
        ports: Some([PORT.into(), 8008, 8080].map(port).into()),
        env: Some(variables),
        resources: Some(desired.resources.clone()),
        volume_mounts: Some(mounts.into_iter().chain(certificates.mounts).collect()),
        ..Default::default()
    };
    // A container's own /dev/shm has 64 MiB, which parallel queries outgrow.
    let memory = EmptyDirVolumeSource {
        medium: Some("Memory".into()),
        size_limit: None,
    };
    let memory = Volume {
        name: SHARED_MEMORY.into(),
        empty_dir: Some(memory),
        ..Default::default()
    };
    let affinity = desired
        .spec
        .node_affinity
        .clone()
        .filter(|affinity| *affinity != Default::default());
    let pod = PodSpec {
        service_account_name: Some(ACCOUNT.into()),
        termination_grace_period_seconds: Some(GRACE_SECONDS.into()),
        containers: vec![container],
        volumes: Some([memory].into_iter().chain(certificates.volumes).collect()),
        security_context: certificates.group.map(|id| PodSecurityContext {
            fs_group: Some(id),
            ..Default::default()
        }),
        tolerations: desired
            .spec
            .tolerations
            .clone()
            .filter(|tolerations| !tolerations.is_empty()),
        affinity: affinity.map(|affinity| Affinity {
            node_affinity: Some(affinity),
            ..Default::default()
        }),
        ..Default::default()
    };
    let optional = optional_parts(desired, &pod);
    let mut annotations =
        workload::labels([(TEMPLATE_HASH, &fingerprint(desired, software, &optional))]);
    if !optional.is_empty() {
        annotations.insert(
            OPTIONAL_PARTS.into(),
            json!(optional.keys().collect::<Vec<_>>()).to_string(),
        );
    }
    let metadata = ObjectMeta {
        labels: Some(desired.labels(None)),
        annotations: Some(annotations),
        ..Default::default()
    };
    PodTemplateSpec {
        metadata: Some(metadata),
        spec: Some(pod),
    }
}

/// The parts of the pod that only some manifests ask for, by name.
fn optional_parts(desired: &Desired, pod: &PodSpec) -> BTreeMap<String, Value> {
    let certificates = Certificates::of(desired);
    // A variable can refer to earlier ones, so its place counts.
    let variables = certificates
        .variables
        .into_iter()
        .chain(given_variables(desired).0)
        .enumerate();
    let variables = variables
        .map(|(place, variable)| (format!("env/{}", variable.name), json!([place, variable])));
    let volumes = certificates
        .volumes
        .iter()
        .map(|volume| (format!("volume/{}", volume.name), json!(volume)));
    let others = [
        ("fsGroup", json!(certificates.group)),
        ("nodeAffinity", json!(pod.affinity)),
        ("tolerations", json!(pod.tolerations)),
    ];
    let others = others
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.into(), value));
    variables.chain(volumes).chain(others).collect()
}

/// The template's hash. It covers what a manifest can change and a running pod would not take up,
/// with quantities by value, so that respelling one restarts nothing. A release that hashes the
/// same manifest differently restarts every cluster's pods.
fn fingerprint(
    desired: &Desired,
    software: &Software,
    optional: &BTreeMap<String, Value>,
) -> String {
    let patroni = desired.spec.patroni.clone().unwrap_or_default();
    let timing = given([
        ("loop_wait", json!(patroni.loop_wait)),
        (
            "maximum_lag_on_failover",
            json!(patroni.maximum_lag_on_failover),
        ),
        ("retry_timeout", json!(patroni.retry_timeout)),
        ("ttl", json!(patroni.ttl)),
    ]);
    let as_written = configuration_with(desired, timing, desired.spec.parameters().collect());
    let variables = own_variables(desired, &software.version, &as_written);
    let variables: Vec<_> = variables
        .iter()
        .map(|variable| (&variable.name, &variable.value))
        .collect();
    let amounts = [&desired.resources.requests, &desired.resources.limits]
        .into_iter()
        .flatten()
        .map(|amounts| {
            amounts
                .iter()
                .map(|(name, amount)| format!("{name}={}", thousandths(amount).unwrap_or(0)))
                .collect::<Vec<_>>()
        });
    let mut parts = vec![
        json!(software.image),
        json!(amounts.collect::<Vec<_>>()),
        json!(variables),
    ];
    parts.extend(optional.values().cloned());
    sha256(json!(parts).to_string())[..16].into()
}

/// The fields about the pods that have no effect.
pub(super) fn ignored(desired: &Desired) -> Vec<String> {
    let mut ignored: Vec<_> = given_variables(desired)
        .1
        .iter()
        .map(|it| format!("spec.env.{}", it.name))
        .collect();
    if desired.spec.spilo_fs_group.is_some() && Certificates::of(desired).group.is_none() {
        ignored.push("spec.spiloFSGroup".into());
    }
    ignored
}

/// The manifest's variables that count, and those whose name is taken already.
fn given_variables(desired: &Desired) -> (Vec<EnvVar>, Vec<EnvVar>) {
    let mut taken: BTreeSet<_> = own_variables(desired, "", &Value::Null)
        .into_iter()
        .map(|own| own.name)
        .collect();
    desired
        .spec
        .env
        .iter()
        .flatten()
        .cloned()
        .partition(|variable| taken.insert(variable.name.clone()))
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: name.into(),
        mount_path: path.into(),
        ..Default::default()
    }
}

/// What `spec.tls` adds to the pod.
#[derive(Default)]
struct Certificates {
    variables: Vec<EnvVar>,
    volumes: Vec<Volume>,
    mounts: Vec<VolumeMount>,
    /// The group that may read the files. They belong to root, and Postgres takes such a key only
    /// if no one but its group can read it too.
    group: Option<i64>,
}

impl Certificates {
    fn of(desired: &Desired) -> Self {
        let tls = desired.spec.tls.clone().unwrap_or_default();
        let named = |name: Option<String>| name.filter(|name| !name.is_empty());
        let mut parts = Self::default();
        let Some(secret) = named(tls.secret_name) else {
            return parts;
        };
        parts.group = desired.spec.spilo_fs_group.or(Some(POSTGRES_GROUP));
        parts.mount("tls", secret);
        parts.point(
            "SSL_CERTIFICATE_FILE",
            "tls",
            &named(tls.certificate_file).unwrap_or("tls.crt".into()),
        );
        parts.point(
            "SSL_PRIVATE_KEY_FILE",
            "tls",
            &named(tls.private_key_file).unwrap_or("tls.key".into()),
        );
        match (named(tls.ca_file), named(tls.ca_secret_name)) {
            (Some(file), Some(secret)) => {
                parts.mount("tlsca", secret);
                parts.point("SSL_CA_FILE", "tlsca", &file);
            }
            (Some(file), None) => parts.point("SSL_CA_FILE", "tls", &file),
            (None, _) => {}
        }
        parts
    }

    fn mount(&mut self, volume: &str, secret: String) {
        let source = SecretVolumeSource {
            secret_name: Some(secret),
            default_mode: Some(0o640),
            ..Default::default()
        };
        self.volumes.push(Volume {
            name: volume.into(),
            secret: Some(source),
            ..Default::default()
        });
        self.mounts.push(mount(volume, &format!("/{volume}")));
    }

    fn point(&mut self, variable: &str, volume: &str, file: &str) {
        let path = if file.starts_with('/') {
            file.into()
        } else {
            format!("/{volume}/{file}")
        };
        self.variables.push(text(variable, &path));
    }
}

fn own_variables(desired: &Desired, version: &str, configuration: &Value) -> Vec<EnvVar> {
    let name = &desired.key.name;
    let from = |name: &str, source| EnvVar {
        name: name.into(),
        value: None,
        value_from: Some(source),
    };
    let field = |path: &str| EnvVarSource {
        field_ref: Some(ObjectFieldSelector {
            api_version: Some("v1".into()),
            field_path: path.into(),
        }),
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
    let mut variables = vec![
        text("SCOPE", name),
        text("PGROOT", "/home/postgres/pgdata/pgroot"),
        text(VERSION_VARIABLE, version),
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
        text("SPILO_CONFIGURATION", &configuration.to_string()),
    ];
    variables.extend(Certificates::of(desired).variables);
    variables
}

fn text(name: &str, value: &str) -> EnvVar {
    EnvVar {
        name: name.into(),
        value: Some(literal(value)),
        value_from: None,
    }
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

/// What Spilo lays over its own configuration of Patroni.
fn configuration(desired: &Desired) -> Value {
    let local = desired
        .spec
        .parameters()
        .filter(|(name, _)| !dcs::is_dcs_parameter(name));
    configuration_with(desired, dcs::bootstrap(&desired.spec), local.collect())
}

fn configuration_with(
    desired: &Desired,
    dcs: Value,
    parameters: BTreeMap<&String, &String>,
) -> Value {
    let patroni = desired.spec.patroni.clone().unwrap_or_default();
    let mut initdb = workload::labels([("auth-host", "md5"), ("auth-local", "trust")]);
    initdb.extend(patroni.initdb.unwrap_or_default());
    let initdb = initdb.into_iter().map(|(option, value)| {
        if value == "true" {
            json!(option)
        } else {
            json!({option: value})
        }
    });
    let server = given([
        ("parameters", json!(parameters)),
        ("pg_hba", json!(patroni.pg_hba)),
    ]);
    json!({"bootstrap": {"dcs": dcs, "initdb": initdb.collect::<Vec<_>>()}, "postgresql": server})
}

/// An object of the fields that the manifest gives. The rest are left out, so that Spilo's own
/// defaults hold.
fn given<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_given = |value: &Value| ![json!(null), json!([]), json!({})].contains(value);
    json!(
        fields
            .into_iter()
            .filter(|(_, value)| is_given(value))
            .collect::<BTreeMap<_, _>>()
    )
}
