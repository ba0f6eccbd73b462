use k8s_openapi::api::core::v1::EnvVar;
use serde_json::Value;

use super::super::children::correction;
use super::super::image::{DEFAULT_IMAGE, VERSION_VARIABLE};
use super::super::testing::{desired, object, patched, software};
use super::*;

const OLD_IMAGE: &str = "registry.opensource.zalan.do/acid/spilo-14:2.1-p6";

fn built(spec: Value) -> StatefulSet {
    let desired = desired(spec);
    build(&desired, &software(&desired), &desired.size)
}

fn pod(set: &StatefulSet) -> PodSpec {
    set.spec.clone().unwrap().template.spec.unwrap()
}

fn variable(set: &StatefulSet, name: &str) -> Option<EnvVar> {
    pod(set)
        .containers
        .pop()?
        .env?
        .into_iter()
        .find(|variable| variable.name == name)
}

fn value(set: &StatefulSet, name: &str) -> String {
    variable(set, name).unwrap().value.unwrap()
}

fn corrected(set: &StatefulSet, wanted: &StatefulSet) -> StatefulSet {
    let mended = patched(set, correction(set, wanted).unwrap());
    assert_eq!(correction(&mended, wanted), None);
    mended
}

fn with_every_option() -> Value {
    let term = json!({"matchExpressions": [{"key": "disk", "operator": "Exists"}]});
    json!({
        "env": [{"name": "WAL_S3_BUCKET", "value": "wal"}],
        "tls": {"secretName": "server", "caFile": "ca.crt", "caSecretName": "authority"},
        "tolerations": [{"key": "databases", "operator": "Exists"}],
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}},
    })
}

#[test]
fn the_configuration_has_only_what_is_given_and_each_parameter_where_patroni_looks() {
    let bare = r#"{"bootstrap":{"dcs":{},"initdb":[{"auth-host":"md5"},{"auth-local":"trust"}]},"postgresql":{}}"#;
    assert_eq!(
        value(
            &built(json!({"patroni": {"pg_hba": []}})),
            "SPILO_CONFIGURATION"
        ),
        bare
    );

    let patroni = json!({"ttl": 30, "pg_hba": ["x"], "initdb": {"data-checksums": "true", "auth-host": "trust"}});
    let set = built(
        json!({"patroni": patroni, "postgresql": {"parameters": {"a": "1", "wal_level": "logical"}}}),
    );
    let full = concat!(
        r#"{"bootstrap":{"dcs":{"postgresql":{"parameters":{"wal_level":"logical"}},"ttl":30},"#,
        r#""initdb":[{"auth-host":"trust"},{"auth-local":"trust"},"data-checksums"]},"#,
        r#""postgresql":{"parameters":{"a":"1"},"pg_hba":["x"]}}"#,
    );
    assert_eq!(value(&set, "SPILO_CONFIGURATION"), full);
}

#[test]
fn a_parameter_cannot_read_the_pods_passwords() {
    let set =
        built(json!({"postgresql": {"parameters": {"a": "$(PGPASSWORD_STANDBY) $$(b) $libdir"}}}));
    let value = value(&set, "SPILO_CONFIGURATION");
    assert!(
        value.contains("$$(PGPASSWORD_STANDBY) $$$$(b) $libdir"),
        "{value}"
    );
}

#[test]
fn optional_parts_come_and_go_and_other_peoples_stay() {
    let plain = built(json!({}));
    let theirs =
        json!({"affinity": {"podAntiAffinity": {}}, "securityContext": {"runAsUser": 101}});
    let before: StatefulSet = patched(&plain, json!({"spec": {"template": {"spec": theirs}}}));
    let full = corrected(&before, &built(with_every_option()));
    assert_eq!(
        [
            value(&full, "SSL_PRIVATE_KEY_FILE"),
            value(&full, "SSL_CA_FILE")
        ],
        ["/tls/tls.key", "/tlsca/ca.crt"]
    );
    assert_eq!(
        json!(pod(&full).security_context),
        json!({"runAsUser": 101, "fsGroup": 103})
    );
    assert_eq!(corrected(&full, &plain), before);
}

#[test]
fn the_fixtures_come_only_with_another_change() {
    let wanted = built(json!({}));
    let earlier = without_defaults(wanted.clone());
    assert!(lacks_defaults(&earlier) && !lacks_defaults(&wanted));
    assert_eq!(correction(&earlier, &wanted), None);
    let larger = built(json!({"numberOfInstances": 3}));
    assert_eq!(corrected(&earlier, &larger), larger);
}

#[test]
fn a_manifest_cannot_replace_our_variables() {
    let spec = json!({"env": [{"name": "SCOPE", "value": "other"}]});
    assert_eq!(built(spec.clone()), built(json!({})));
    assert_eq!(desired(spec).ignored(), ["spec.env.SCOPE"]);
}

#[test]
fn the_hash_changes_with_what_a_pod_would_notice() {
    let hash = |spec| template_hash(&built(spec)).unwrap().clone();
    let unnoticed = json!({"numberOfInstances": 5, "dockerImage": "", "volume": {"size": "9Gi"}, "resources": {"limits": {"cpu": "1000m"}}});
    assert_eq!(hash(unnoticed), hash(json!({})));
    assert_eq!(
        hash(json!({"patroni": {"synchronous_mode": true}, "tls": {"secretName": ""}})),
        hash(json!({}))
    );
    for (field, given) in with_every_option().as_object().unwrap() {
        assert_ne!(hash(json!({field: given})), hash(json!({})), "{field}");
    }
    // A release that changes this restarts every cluster's pods.
    assert_eq!(hash(json!({"dockerImage": OLD_IMAGE})), "e7a58ea662ee826f");
    for spec in [
        json!({"dockerImage": "x"}),
        json!({"resources": {"limits": {"cpu": 2}}}),
        json!({"patroni": {"ttl": 9}}),
    ] {
        assert_ne!(hash(spec), hash(json!({})));
    }
}

#[test]
fn a_correction_restores_our_fields_and_keeps_other_peoples() {
    let wanted = built(json!({}));
    let theirs = json!({"name": CONTAINER, "env": [{"name": "THEIRS"}, {"name": VERSION_VARIABLE, "value": "9"}], "ports": [{"containerPort": 1}], "volumeMounts": [{"name": "theirs", "mountPath": "/x"}]});
    let template = json!({"metadata": {"annotations": {"note": "x", TEMPLATE_HASH: null}}, "spec": {"containers": [{"name": "sidecar"}, theirs]}});
    let edited: StatefulSet = patched(
        &wanted,
        json!({"spec": {"replicas": 9, "template": template}}),
    );

    let mended: StatefulSet = corrected(&edited, &wanted);
    assert_eq!(
        (
            workload::replicas(&mended),
            value(&mended, VERSION_VARIABLE)
        ),
        (2, "14".into())
    );
    assert_eq!(template_hash(&mended), template_hash(&wanted));
    let containers = mended.spec.unwrap().template.spec.unwrap().containers;
    let Container {
        env,
        ports,
        volume_mounts,
        resources,
        ..
    } = containers[1].clone();
    assert_eq!(
        (
            env.unwrap().len(),
            ports.unwrap().len(),
            volume_mounts.unwrap().len()
        ),
        (15, 4, 3)
    );
    assert_eq!(
        (&containers[0], resources),
        (
            &object(json!({"name": "sidecar"})),
            Some(desired(json!({})).resources)
        )
    );
}

#[test]
fn only_fields_that_cannot_change_force_a_new_stateful_set() {
    let forces = |spec| must_be_recreated(&built(json!({})), &built(spec));
    assert!(!forces(
        json!({"dockerImage": "x", "volume": {"size": "2048Mi", "storageClass": ""}})
    ));
    assert!(
        forces(json!({"volume": {"size": "3Gi"}}))
            && forces(json!({"volume": {"storageClass": "fast"}}))
    );
    assert!(must_be_recreated(
        &patched(&built(json!({})), json!({"spec": {"serviceName": "x"}})),
        &built(json!({}))
    ));
}

#[test]
fn pods_run_spilo_on_their_own_disk_and_are_restarted_only_by_us() {
    let built = built(json!({"volume": {"storageClass": "fast"}}));
    let mut set = built.spec.clone().unwrap();
    set.template.spec.as_mut().unwrap().containers[0]
        .env
        .take()
        .unwrap();
    let container = json!({
        "name": "postgres",
        "image": DEFAULT_IMAGE,
        "ports": ([5432, 8008, 8080].map(|port| json!({"containerPort": port, "protocol": "TCP"}))),
        "resources": desired(json!({})).resources,
        "volumeMounts": [{"name": "pgdata", "mountPath": "/home/postgres/pgdata"}, {"name": "dshm", "mountPath": "/dev/shm"}],
    });
    let disk = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "resources": {"requests": {"storage": "2Gi"}}});
    let expected = json!({
        "replicas": 2,
        "serviceName": "acid-db",
        "selector": {"matchLabels": {"application": "spilo", "cluster-name": "acid-db"}},
        "updateStrategy": {"type": "OnDelete"},
        "volumeClaimTemplates": [{"metadata": {"name": "pgdata"}, "spec": disk}],
        "template": {
            "metadata": {
                "labels": {"application": "spilo", "cluster-name": "acid-db", "team": "ACID"},
                "annotations": {TEMPLATE_HASH: template_hash(&built)},
            },
            "spec": {
                "serviceAccountName": "postgres-pod",
                "terminationGracePeriodSeconds": 300,
                "containers": [container],
                "volumes": [{"name": "dshm", "emptyDir": {"medium": "Memory"}}],
            },
        },
    });
    assert_eq!(set, object(expected));
}

#[test]
fn passwords_reach_the_pod_by_reference() {
    let source = |name: &str| json!(variable(&built(json!({})), name).unwrap().value_from);
    let secret = "standby.acid-db.credentials.postgresql.acid.zalan.do";
    assert_eq!(
        source("PGPASSWORD_STANDBY"),
        json!({"secretKeyRef": {"name": secret, "key": "password"}})
    );
    assert_eq!(
        source("POD_IP"),
        json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}})
    );
}
