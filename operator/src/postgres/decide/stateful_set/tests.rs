use super::super::children::correction;
use super::super::testing::{desired, object, patched};
use super::*;

fn built(spec: Value) -> StatefulSet {
    let desired = desired(spec);
    build(&desired, &desired.version, &desired.size)
}

#[test]
fn the_configuration_has_sorted_keys_and_only_what_is_given() {
    let bare = r#"{"bootstrap":{"dcs":{},"initdb":[{"auth-host":"md5"},{"auth-local":"trust"}]},"postgresql":{}}"#;
    assert_eq!(spilo_configuration(&desired(json!({"patroni": {"pg_hba": []}}))), bare);

    let patroni = json!({"ttl": 30, "loop_wait": 10, "pg_hba": ["x"], "initdb": {"data-checksums": "true", "auth-host": "trust"}});
    let full = concat!(
        r#"{"bootstrap":{"dcs":{"loop_wait":10,"ttl":30},"initdb":[{"auth-host":"trust"},{"auth-local":"trust"},"#,
        r#""data-checksums"]},"postgresql":{"parameters":{"a":"1"},"pg_hba":["x"]}}"#,
    );
    assert_eq!(
        spilo_configuration(&desired(json!({"patroni": patroni, "postgresql": {"parameters": {"a": "1"}}}))),
        full
    );
}

#[test]
fn a_parameter_cannot_read_the_pods_passwords() {
    let desired = desired(json!({"postgresql": {"parameters": {"a": "$(PGPASSWORD_STANDBY) $$(b) $libdir"}}}));
    let value = environment(&desired, "14").pop().unwrap().value.unwrap();
    assert!(value.contains("$$(PGPASSWORD_STANDBY) $$$$(b) $libdir"), "{value}");
}

#[test]
fn the_hash_changes_with_what_a_pod_would_notice() {
    let hash = |spec| template_hash(&built(spec)).unwrap().clone();
    let unnoticed = json!({"numberOfInstances": 5, "dockerImage": "", "volume": {"size": "9Gi"}, "resources": {"limits": {"cpu": "1000m"}}});
    assert_eq!(hash(unnoticed), hash(json!({})));
    for spec in
        [json!({"dockerImage": "x"}), json!({"resources": {"limits": {"cpu": 2}}}), json!({"patroni": {"ttl": 9}})]
    {
        assert_ne!(hash(spec), hash(json!({})));
    }
}

#[test]
fn a_correction_restores_our_fields_and_keeps_other_peoples() {
    let wanted = built(json!({}));
    let theirs = json!({"name": CONTAINER, "env": [{"name": "THEIRS"}, {"name": VERSION, "value": "9"}], "ports": [{"containerPort": 1}], "volumeMounts": [{"name": "theirs", "mountPath": "/x"}]});
    let template = json!({"metadata": {"annotations": {"note": "x", TEMPLATE_HASH: null}}, "spec": {"containers": [{"name": "sidecar"}, theirs]}});
    let edited: StatefulSet = patched(&wanted, json!({"spec": {"replicas": 9, "template": template}}));
    assert_eq!(version(&edited), Some("9"));

    let mended: StatefulSet = patched(&edited, correction(&edited, &wanted).unwrap());
    assert_eq!(correction(&mended, &wanted), None);
    assert_eq!((workload::replicas(&mended), version(&mended)), (2, Some("14")));
    assert_eq!(template_hash(&mended), template_hash(&wanted));
    let containers = mended.spec.unwrap().template.spec.unwrap().containers;
    let Container { env, ports, volume_mounts, resources, .. } = containers[1].clone();
    assert_eq!((env.unwrap().len(), ports.unwrap().len(), volume_mounts.unwrap().len()), (15, 4, 2));
    assert_eq!((&containers[0], resources), (&object(json!({"name": "sidecar"})), Some(desired(json!({})).resources)));
}

#[test]
fn only_fields_that_cannot_change_force_a_new_stateful_set() {
    let forces = |spec| must_be_recreated(&built(json!({})), &built(spec));
    assert!(!forces(json!({"dockerImage": "x", "volume": {"size": "2048Mi", "storageClass": ""}})));
    assert!(forces(json!({"volume": {"size": "3Gi"}})) && forces(json!({"volume": {"storageClass": "fast"}})));
    assert!(must_be_recreated(&patched(&built(json!({})), json!({"spec": {"serviceName": "x"}})), &built(json!({}))));
}

#[test]
fn pods_run_spilo_on_their_own_disk_and_are_restarted_only_by_us() {
    let mut set = built(json!({"volume": {"storageClass": "fast"}})).spec.unwrap();
    set.template.spec.as_mut().unwrap().containers[0].env.take().unwrap();
    let container = json!({
        "name": "postgres",
        "image": IMAGE,
        "ports": ([5432, 8008, 8080].map(|port| json!({"containerPort": port, "protocol": "TCP"}))),
        "resources": desired(json!({})).resources,
        "volumeMounts": [{"name": "pgdata", "mountPath": "/home/postgres/pgdata"}],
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
                // A release that changes this restarts every cluster's pods.
                "annotations": {TEMPLATE_HASH: "e7a58ea662ee826f"},
            },
            "spec": {"serviceAccountName": "postgres-pod", "containers": [container]},
        },
    });
    assert_eq!(set, object(expected));
}

#[test]
fn passwords_reach_the_pod_by_reference() {
    let variables = environment(&desired(json!({})), "14");
    let source = |name: &str| json!(variables.iter().find(|variable| variable.name == name).unwrap().value_from);
    let secret = "standby.acid-db.credentials.postgresql.acid.zalan.do";
    assert_eq!(source("PGPASSWORD_STANDBY"), json!({"secretKeyRef": {"name": secret, "key": "password"}}));
    assert_eq!(source("POD_IP"), json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}}));
}
