//! The settings that Patroni takes from its store (the DCS) alone, which is an annotation of
//! `<name>-config`.
//!
//! The rules follow Patroni's `config.py`, and `CMDLINE_OPTIONS` in its `postgresql/config.py`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Endpoints;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::postgres::resource::Spec;

/// The annotation in which Patroni keeps its configuration.
pub(super) const CONFIG: &str = "config";
/// The annotation that holds our [`ManagedConfig`].
const MANAGED_CONFIG: &str = "understudy.dev/managed-config";
const PARAMETERS: [&str; 2] = ["postgresql", "parameters"];

/// What Patroni accepts for a parameter. It replaces any other value with its default.
#[derive(Clone, Copy)]
enum Accepts {
    Nothing,
    Anything,
    OneOf(&'static [&'static str]),
    AtLeast(i64),
    /// The least value and the default of a limit that a replica cannot have lower than its master.
    Limit(i64, i64),
}

const DCS_PARAMETERS: [(&str, Accepts); 15] = [
    ("cluster_name", Accepts::Nothing),
    ("hot_standby", Accepts::OneOf(&["on", "true", "yes", "1"])),
    ("listen_addresses", Accepts::Nothing),
    ("max_connections", Accepts::Limit(25, 100)),
    ("max_locks_per_transaction", Accepts::Limit(32, 64)),
    ("max_prepared_transactions", Accepts::Limit(0, 0)),
    ("max_replication_slots", Accepts::AtLeast(4)),
    ("max_wal_senders", Accepts::Limit(3, 10)),
    ("max_worker_processes", Accepts::Limit(2, 8)),
    ("port", Accepts::Nothing),
    ("track_commit_timestamp", Accepts::Anything),
    ("wal_keep_segments", Accepts::AtLeast(1)),
    ("wal_keep_size", Accepts::AtLeast(16)),
    (
        "wal_level",
        Accepts::OneOf(&["hot_standby", "replica", "logical"]),
    ),
    ("wal_log_hints", Accepts::Anything),
];

fn accepts(parameter: &str) -> Option<Accepts> {
    DCS_PARAMETERS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(parameter))
        .map(|(_, accepts)| *accepts)
}

/// Whether Patroni ignores this parameter in a pod's own configuration.
pub(super) fn is_dcs_parameter(name: &str) -> bool {
    accepts(name).is_some()
}

/// Whether a replica cannot run with less of this parameter than its master has.
pub(super) fn is_limit(name: &str) -> bool {
    matches!(accepts(name), Some(Accepts::Limit(..)))
}

/// The parameters whose values Patroni refuses.
pub(super) fn refused_parameters(spec: &Spec) -> impl Iterator<Item = &String> {
    let refused = spec
        .parameters()
        .filter(|(name, value)| match accepts(name) {
            None | Some(Accepts::Anything) => false,
            Some(Accepts::Nothing) => true,
            Some(Accepts::OneOf(values)) => {
                !values.iter().any(|one| one.eq_ignore_ascii_case(value))
            }
            Some(Accepts::AtLeast(least) | Accepts::Limit(least, _)) => {
                value.parse().is_ok_and(|it: i64| it < least)
            }
        });
    refused.map(|(name, _)| name)
}

/// The keys that lead to a setting.
type Path = Vec<String>;

fn path(parents: &[&str], key: &str) -> Path {
    parents
        .iter()
        .chain([&key])
        .map(|key| key.to_string())
        .collect()
}

fn settings(spec: &Spec) -> BTreeMap<Path, Value> {
    let patroni = spec.patroni.clone().unwrap_or_default();
    let above_zero = |number: Option<u32>| json!(number.filter(|number| *number > 0));
    let own = [
        ("failsafe_mode", json!(patroni.failsafe_mode)),
        ("loop_wait", above_zero(patroni.loop_wait)),
        (
            "maximum_lag_on_failover",
            json!(patroni.maximum_lag_on_failover),
        ),
        ("retry_timeout", above_zero(patroni.retry_timeout)),
        ("synchronous_mode", json!(patroni.synchronous_mode)),
        (
            "synchronous_mode_strict",
            json!(patroni.synchronous_mode_strict),
        ),
        (
            "synchronous_node_count",
            above_zero(patroni.synchronous_node_count),
        ),
        ("ttl", above_zero(patroni.ttl)),
    ];
    let own = own.into_iter().map(|(key, value)| (path(&[], key), value));
    let slots = patroni
        .slots
        .iter()
        .flatten()
        .map(|(name, slot)| (path(&["slots"], name), json!(slot)));
    let parameters = spec.parameters().filter(|(name, _)| is_dcs_parameter(name));
    let parameters =
        parameters.map(|(name, value)| (path(&PARAMETERS, &name.to_lowercase()), json!(value)));
    own.chain(slots)
        .chain(parameters)
        .filter(|(_, value)| !value.is_null())
        .collect()
}

/// Puts `value` at `path`, or with `None` removes what is there.
fn set(config: &mut Value, path: &[String], value: Option<&Value>) {
    let Some((key, rest)) = path.split_first() else {
        return;
    };
    if value.is_some() && !config.is_object() {
        *config = json!({});
    }
    let Some(fields) = config.as_object_mut() else {
        return;
    };
    match (rest, value) {
        ([], Some(value)) => _ = fields.insert(key.clone(), value.clone()),
        ([], None) => _ = fields.remove(key),
        (_, Some(_)) => set(fields.entry(key).or_insert(Value::Null), rest, value),
        (_, None) => fields
            .get_mut(key)
            .into_iter()
            .for_each(|inner| set(inner, rest, None)),
    }
}

/// `bootstrap.dcs`, which Patroni copies to its store once, when it makes the database.
pub(super) fn bootstrap(spec: &Spec) -> Value {
    let mut config = json!({});
    settings(spec)
        .iter()
        .for_each(|(path, value)| set(&mut config, path, Some(value)));
    config
}

/// What we have done to Patroni's configuration, stored beside it and in the same write.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(in crate::postgres) struct ManagedConfig {
    /// The settings that came from the manifest, which go when they leave it.
    paths: Vec<Path>,
    /// Whether we have ever changed a parameter, and so may be the cause of a pending restart.
    pub changed: bool,
    /// Whether the last change of a limit lowered one.
    pub lowered: bool,
}

impl ManagedConfig {
    pub(in crate::postgres) fn of(store: &Endpoints) -> Self {
        store
            .annotations()
            .get(MANAGED_CONFIG)
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default()
    }
}

/// The patch that gives the store the manifest's settings and leaves all others. There is none
/// before Patroni has written a configuration: it would take ours for the whole, and never add
/// Spilo's.
pub(in crate::postgres) fn correction(spec: &Spec, store: &Endpoints) -> Option<Value> {
    let before: Value = serde_json::from_str(store.annotations().get(CONFIG)?)
        .ok()
        .filter(Value::is_object)?;
    let recorded = ManagedConfig::of(store);
    let wanted = settings(spec);
    let mut after = before.clone();
    recorded
        .paths
        .iter()
        .filter(|path| !wanted.contains_key(*path))
        .for_each(|path| set(&mut after, path, None));
    wanted
        .iter()
        .for_each(|(path, value)| set(&mut after, path, Some(value)));

    let [old, new] = [&before, &after].map(|config| &config[PARAMETERS[0]][PARAMETERS[1]]);
    let [old_limits, new_limits] = [old, new].map(limits);
    let managed_config = ManagedConfig {
        paths: wanted.into_keys().collect(),
        changed: recorded.changed || old != new,
        lowered: match old_limits == new_limits {
            true => recorded.lowered,
            false => old_limits
                .iter()
                .zip(&new_limits)
                .any(|(old, new)| new < old),
        },
    };
    let annotations =
        json!({CONFIG: after.to_string(), MANAGED_CONFIG: json!(managed_config).to_string()});
    (after != before || managed_config != recorded)
        .then(|| json!({"metadata": {"annotations": annotations}}))
}

fn limits(parameters: &Value) -> Vec<i64> {
    let limits = DCS_PARAMETERS.iter().filter_map(|(name, accepts)| {
        let Accepts::Limit(least, default) = *accepts else {
            return None;
        };
        let value = parameters[name]
            .as_i64()
            .or_else(|| parameters[name].as_str()?.parse().ok());
        Some(value.filter(|value| *value >= least).unwrap_or(default))
    });
    limits.collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::{desired, object, patched};
    use super::*;

    fn store(config: Value) -> Endpoints {
        object(json!({"metadata": {"annotations": {CONFIG: config.to_string()}}}))
    }

    fn corrected(store: &Endpoints, spec: Value) -> Endpoints {
        let spec = desired(spec).spec;
        let store = patched(store, correction(&spec, store).unwrap());
        assert_eq!(correction(&spec, &store), None);
        store
    }

    fn config(store: &Endpoints) -> Value {
        serde_json::from_str(&store.annotations()[CONFIG]).unwrap()
    }

    fn parameters(parameters: Value) -> Value {
        json!({"postgresql": {"parameters": parameters}})
    }

    #[test]
    fn our_settings_come_and_go_and_other_peoples_stay() {
        let theirs = json!({"ttl": 30, "slots": {"theirs": {}}, "postgresql": {"parameters": {"archive_mode": "on"}}});
        let spec = json!({
            "patroni": {"ttl": 0, "synchronous_mode": true, "slots": {"ours": {"type": "physical"}}},
            "postgresql": {"parameters": {"WAL_level": "logical", "work_mem": "8MB"}},
        });
        let with_ours = corrected(&store(theirs.clone()), spec);
        let ours = json!({"synchronous_mode": true, "slots": {"ours": {"type": "physical"}}});
        let ours: Value = patched(&ours, parameters(json!({"wal_level": "logical"})));
        assert_eq!(config(&with_ours), patched::<Value>(&theirs, ours));
        assert_eq!(config(&corrected(&with_ours, json!({}))), theirs);
    }

    #[test]
    fn nothing_is_written_before_patroni_has_or_without_a_setting() {
        assert_eq!(
            correction(
                &desired(json!({"patroni": {"ttl": 40}})).spec,
                &Endpoints::default()
            ),
            None
        );
        assert_eq!(
            correction(&desired(json!({})).spec, &store(json!({"ttl": 40}))),
            None
        );
    }

    #[test]
    fn the_managed_config_tells_a_lowered_limit_from_a_raised_one() {
        let before = store(parameters(json!({"max_connections": 200})));
        let after = |given| ManagedConfig::of(&corrected(&before, parameters(given)));
        assert!(
            after(json!({"max_connections": "150"})).lowered
                && after(json!({"max_wal_senders": "5"})).lowered
        );
        let raised = after(json!({"max_connections": "300"}));
        assert!(raised.changed && !raised.lowered);
        assert!(!ManagedConfig::of(&corrected(&before, json!({"patroni": {"ttl": 40}}))).changed);
    }

    #[test]
    fn values_that_patroni_would_replace_are_named() {
        let given = json!({
            "max_connections": "24", "max_wal_senders": "3", "port": "1", "wal_level": "minimal",
            "hot_standby": "ON", "wal_keep_size": "1GB", "work_mem": "1",
        });
        let spec = desired(parameters(given)).spec;
        assert_eq!(
            refused_parameters(&spec).collect::<Vec<_>>(),
            ["max_connections", "port", "wal_level"]
        );
    }
}
