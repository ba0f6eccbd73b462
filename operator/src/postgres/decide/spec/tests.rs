use serde_json::{Value, json};

use super::super::testing::{desired, manifest};
use super::*;

fn fault(patch: Value) -> String {
    Desired::of(&manifest(patch)).err().unwrap_or_default()
}

#[test]
fn a_name_is_the_team_and_more_in_58_characters() {
    let of = |name: &str| fault(json!({"metadata": {"name": name}}));
    assert_eq!(of(&format!("acid-{}", "x".repeat(53))), "");
    assert!(of(&format!("acid-{}", "x".repeat(54))).contains("no longer than 58"));
    assert!(of("acid-a.b").contains("DNS-1035"));
    for name in ["acid", "acidic-db", "other-db"] {
        assert!(of(name).contains("<teamId>-<something>"), "{name}");
    }
}

#[test]
fn a_fault_names_its_field() {
    let long = "x".repeat(64);
    for (spec, field) in [
        (json!({"teamId": ""}), "teamId"),
        (json!({"numberOfInstances": "two"}), "numberOfInstances"),
        (json!({"numberOfInstances": -1}), "numberOfInstances"),
        (
            json!({"postgresql": {"version": "latest"}}),
            "postgresql.version",
        ),
        (json!({"volume": {"size": "big"}}), "volume.size"),
        (
            json!({"resources": {"limits": {"cpu": "all"}}}),
            "resources.limits.cpu",
        ),
        (
            json!({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}),
            "resources.requests.cpu",
        ),
        (
            json!({"allowedSourceRanges": ["10.0.0.0/32", "::/128", "10.0.0.0/33"]}),
            "allowedSourceRanges[2]",
        ),
        (
            json!({"maintenanceWindows": ["soon"]}),
            "maintenanceWindows[0]",
        ),
        (json!({"standby": {}}), "standby"),
        (json!({"clone": {"cluster": "acid-other"}}), "clone"),
        (json!({"enableLogicalBackup": true}), "enableLogicalBackup"),
        (
            json!({"envFrom": [{"secretRef": {"name": "wal"}}]}),
            "envFrom",
        ),
        (json!({"streams": [{}]}), "streams"),
        (json!({"volume": {"subPath": "db"}}), "volume.subPath"),
        (
            json!({"volume": {"selector": {"matchLabels": {"a": "b"}}}}),
            "volume.selector",
        ),
        (
            json!({"additionalVolumes": [{"volumeSource": {"emptyDir": {}}}, {}]}),
            "additionalVolumes[1]",
        ),
        (json!({"env": [{"value": "x"}]}), "env[0].name"),
        (
            json!({"env": [{"name": "KUBERNETES_USE_CONFIGMAPS", "value": "true"}]}),
            "env[0]",
        ),
        (json!({"tolerations": "all"}), "tolerations"),
        (json!({"users": {"aBc": []}}), "users.aBc"),
        (json!({"users": {"_a": []}}), "users._a"),
        (json!({"users": {"a-.b": []}}), "users.a-.b"),
        (json!({"users": {&long: []}}), &format!("users.{long}")),
        (json!({"users": {"a": ["root"]}}), "users.a"),
        (json!({"users": {"a": ["login", "NOLOGIN"]}}), "users.a"),
        (json!({"users": {"a-b": [], "a_b": []}}), "users.a_b"),
        (json!({"databases": {"1st": "a"}}), "databases.1st"),
        (json!({"databases": {"a-b": "a"}}), "databases.a-b"),
        (
            json!({"databases": {&long: "a"}}),
            &format!("databases.{long}"),
        ),
    ] {
        let fault = fault(json!({"spec": spec}));
        assert!(
            fault.starts_with(&format!("spec.{field}:")),
            "{field}: {fault}"
        );
    }
}

#[test]
fn the_longest_and_oddest_valid_names_pass() {
    let long = "x".repeat(63);
    let spec = json!({"numberOfInstances": 0, "users": {&long: [], "1a_b-c.d": []}, "databases": {&long: "a", "_Shop9": "a"}});
    assert_eq!(fault(json!({"spec": spec})), "");
}

#[test]
fn an_unsupported_field_that_asks_for_nothing_passes() {
    let spec = json!({"clone": {"cluster": ""}, "enableLogicalBackup": false, "streams": [], "volume": {"subPath": ""}});
    assert_eq!(fault(json!({"spec": spec})), "");
}

#[test]
fn windows_are_times_of_one_day() {
    for window in [
        "01:00-06:00",
        "Sat:00:00-23:59",
        " 1:5-1:5 ",
        "00:59-01:00",
        "01:59-02:00",
    ] {
        assert_eq!(check_window(window), Ok(()), "{window}");
    }
    for window in [
        "",
        "01:00",
        "Sa:01:00-02:00",
        "01:00-24:00",
        "01:60-02:00",
        "+1:00-02:00",
        "001:00-02:00",
    ] {
        assert_eq!(
            check_window(window),
            Err("is not [Ddd:]HH:MM-HH:MM"),
            "{window}"
        );
    }
    for window in ["02:00-01:59", "01:30-01:29"] {
        assert_eq!(check_window(window), Err("ends before it starts"));
    }
}

#[test]
fn users_log_in_unless_told_otherwise_and_reserved_ones_are_skipped() {
    let users = json!({"app": ["CreateDB", "createdb"], "group": ["nologin"], "admin": ["?"], "cron_admin": [], "standby": []});
    let desired = desired(json!({"users": users}));
    assert_eq!(
        desired.users["app"],
        [(Flag::CreateDb, true), (Flag::Login, true)].into()
    );
    assert_eq!(desired.users["group"], [(Flag::Login, false)].into());
    assert_eq!(
        desired.secret_holders().collect::<Vec<_>>(),
        ["postgres", "standby", "app", "group"]
    );
}

#[test]
fn default_resources_give_way_to_given_ones() {
    let of = |resources| json!(desired(json!({"resources": resources})).resources);
    let defaults = json!({"requests": {"cpu": "100m", "memory": "100Mi"}, "limits": {"cpu": "1", "memory": "500Mi"}});
    assert_eq!(of(json!({})), defaults);
    let expected = json!({"requests": {"cpu": "50m", "memory": "1Gi"}, "limits": {"cpu": "50m", "memory": "1Gi"}});
    assert_eq!(
        of(json!({"requests": {"memory": "1Gi"}, "limits": {"cpu": "50m"}})),
        expected
    );
}
