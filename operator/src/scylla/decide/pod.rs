//! A member's pod.

use k8s_openapi::api::core::v1::{
    Affinity, Container, EmptyDirVolumeSource, EnvVar, EnvVarSource, HTTPGetAction,
};
use k8s_openapi::api::core::v1::{
    ObjectFieldSelector, PodSpec, Probe, ResourceRequirements, SecurityContext,
};
use k8s_openapi::api::core::v1::{Volume, VolumeMount};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Serialize;
use serde_json::json;

use super::spec::{Desired, Rack};
use crate::kit::{merge, quantity, workload};
use crate::scylla::resource::{CONTAINER, DATA, DATA_DIR, INSTALLER, PROBE_PORT};

const SIDECAR_DIR: &str = "/mnt/understudy";
/// The time that a member gets to flush its memtables.
const GRACE_SECONDS: i64 = 900;

pub(super) fn build(desired: &Desired, rack: &Rack) -> PodSpec {
    let placement = rack.pod.placement.clone().unwrap_or_default();
    let affinity = Affinity {
        node_affinity: placement.node_affinity,
        pod_affinity: placement.pod_affinity,
        pod_anti_affinity: placement.pod_anti_affinity,
    };
    let mounts = [mount(DATA, DATA_DIR)]
        .into_iter()
        .chain(rack.pod.volume_mounts.iter().flatten().cloned());
    let mut scylla = Container {
        name: CONTAINER.into(),
        image: Some(desired.image.clone()),
        resources: rack.pod.resources.clone(),
        volume_mounts: Some(mounts.collect()),
        ..Default::default()
    };
    let mut pod = PodSpec {
        service_account_name: Some(desired.account()),
        affinity: Some(affinity).filter(|affinity| *affinity != Affinity::default()),
        tolerations: placement.tolerations,
        volumes: rack.pod.volumes.clone(),
        ..Default::default()
    };
    if let Some(image) = &desired.sidecar {
        run_under_sidecar(&mut scylla, desired, rack);
        let empty_dir = Some(EmptyDirVolumeSource::default());
        pod.volumes.get_or_insert_default().push(Volume {
            name: INSTALLER.into(),
            empty_dir,
            ..Default::default()
        });
        pod.init_containers = Some(vec![installer(image)]);
        pod.termination_grace_period_seconds = Some(GRACE_SECONDS);
    }
    pod.containers = vec![scylla];
    pod
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: name.into(),
        mount_path: path.into(),
        ..Default::default()
    }
}

fn installer(image: &str) -> Container {
    // Equal requests and limits leave the pod the quality of service that the rack's own resources
    // give it.
    let amounts = [("cpu", "100m"), ("memory", "128Mi")]
        .map(|(name, amount)| (name.into(), Quantity(amount.into())));
    let amounts = Some(amounts.into());
    Container {
        name: INSTALLER.into(),
        image: Some(image.into()),
        args: Some(vec!["install-sidecar".into(), SIDECAR_DIR.into()]),
        resources: Some(ResourceRequirements {
            requests: amounts.clone(),
            limits: amounts,
            claims: None,
        }),
        volume_mounts: Some(vec![mount(INSTALLER, SIDECAR_DIR)]),
        ..Default::default()
    }
}

fn run_under_sidecar(scylla: &mut Container, desired: &Desired, rack: &Rack) {
    scylla.command = Some(vec![
        format!("{SIDECAR_DIR}/understudy-operator"),
        "sidecar".into(),
    ]);
    scylla.args = Some(arguments(desired, rack));
    let field_ref = Some(ObjectFieldSelector {
        api_version: None,
        field_path: "metadata.name".into(),
    });
    let value_from = Some(EnvVarSource {
        field_ref,
        ..Default::default()
    });
    scylla.env = Some(vec![EnvVar {
        name: "POD_NAME".into(),
        value: None,
        value_from,
    }]);
    scylla
        .volume_mounts
        .get_or_insert_default()
        .push(mount(INSTALLER, SIDECAR_DIR));
    scylla.readiness_probe = Some(probe("/readyz", 3));
    // Ten minutes cover the image's scripts, which measure the disk. Then the REST API answers even
    // while Scylla streams.
    scylla.liveness_probe = Some(probe("/healthz", 60));
    // Newer images name an unprivileged user, who could not write to a fresh volume.
    scylla.security_context = Some(SecurityContext {
        run_as_user: Some(0),
        ..Default::default()
    });
}

/// The sidecar's flags, and after `--` those that it hands to the image's entrypoint.
fn arguments(desired: &Desired, rack: &Rack) -> Vec<String> {
    let mut arguments = vec![
        format!("--cluster={}", desired.key.name),
        format!("--datacenter={}", desired.datacenter),
        format!("--rack={}", rack.name),
        format!("--probe-address=0.0.0.0:{PROBE_PORT}"),
        "--".into(),
        // The image's own default is developer mode.
        format!("--developer-mode={}", u8::from(desired.developer_mode)),
    ];
    // Scylla would otherwise start a shard for each core of the node.
    let cpu = rack
        .pod
        .resources
        .as_ref()
        .and_then(|resources| resources.limits.as_ref()?.get("cpu"));
    let cpu = cpu
        .and_then(quantity::thousandths)
        .filter(|thousandths| *thousandths > 0);
    arguments.extend(cpu.map(|thousandths| format!("--smp={}", thousandths.div_ceil(1000))));
    if let Some(port) = desired.alternator {
        arguments.push(format!("--alternator-port={port}"));
        arguments.push(format!(
            "--alternator-write-isolation={}",
            desired.write_isolation
        ));
    }
    arguments
}

fn probe(path: &str, failures: i32) -> Probe {
    let port = IntOrString::Int(PROBE_PORT);
    Probe {
        http_get: Some(HTTPGetAction {
            path: Some(path.into()),
            port,
            ..Default::default()
        }),
        timeout_seconds: Some(10),
        failure_threshold: Some(failures),
        ..Default::default()
    }
}

/// Gives `pod` the fields of `wanted`. Other people's containers and variables stay.
pub(super) fn correct(pod: &mut PodSpec, wanted: PodSpec) {
    pod.service_account_name = wanted.service_account_name;
    merge::replace_unless_alike(&mut pod.affinity, wanted.affinity);
    merge::replace_unless_alike(&mut pod.tolerations, wanted.tolerations);
    // The server fills in defaults inside volumes.
    if !merge::covers(&json!(pod.volumes), &json!(wanted.volumes)) {
        pod.volumes = wanted.volumes;
    }
    require(
        &mut pod.termination_grace_period_seconds,
        wanted.termination_grace_period_seconds,
    );
    for wanted in wanted.init_containers.into_iter().flatten() {
        correct_container(pod.init_containers.get_or_insert_default(), wanted);
    }
    for wanted in wanted.containers {
        correct_container(&mut pod.containers, wanted);
    }
}

fn correct_container(containers: &mut Vec<Container>, wanted: Container) {
    let container = workload::find_or_add(containers, &wanted, |container| {
        container.name == wanted.name
    });
    container.image = wanted.image;
    merge::replace_unless_alike(&mut container.volume_mounts, wanted.volume_mounts);
    if !quantity::same_resources(container.resources.as_ref(), wanted.resources.as_ref()) {
        container.resources = wanted.resources;
    }
    require(&mut container.command, wanted.command);
    require(&mut container.args, wanted.args);
    require(&mut container.readiness_probe, wanted.readiness_probe);
    require(&mut container.liveness_probe, wanted.liveness_probe);
    require(&mut container.security_context, wanted.security_context);
    for wanted in wanted.env.into_iter().flatten() {
        let variables = container.env.get_or_insert_default();
        let variable =
            workload::find_or_add(variables, &wanted, |variable| variable.name == wanted.name);
        if !merge::covers(&json!(variable), &json!(wanted)) {
            *variable = wanted;
        }
    }
}

/// Sets a field that we have a value for, unless it has that value with the server's defaults
/// added.
fn require<T: Serialize>(field: &mut Option<T>, wanted: Option<T>) {
    if wanted.is_some() && !merge::covers(&json!(field), &json!(wanted)) {
        *field = wanted;
    }
}
