//! What a person can choose about the operator.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::outside::sql::SslMode;

/// One of the operator's controllers.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ControllerName {
    /// Replaces an etcd cluster with one that starts from a backup.
    Restore,
    /// Grows and repairs etcd clusters.
    EtcdCluster,
    /// Backs up etcd before an OpenShift upgrade.
    UpgradeBackup,
    /// Builds Scylla racks, and prunes and replaces their members.
    MemberReplacement,
    /// Makes backup buckets, and removes them after a grace period.
    Deletion,
    /// Creates, updates, repairs and deletes Postgres clusters.
    ClusterLifecycle,
}

impl ControllerName {
    const ALL: [Self; 6] = [
        Self::Restore,
        Self::EtcdCluster,
        Self::UpgradeBackup,
        Self::MemberReplacement,
        Self::Deletion,
        Self::ClusterLifecycle,
    ];
}

/// The operator's settings. They are read from JSON or YAML with camel-case keys;
/// `docs/operator.md` lists them.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    /// The controllers to run.
    pub controllers: BTreeSet<ControllerName>,
    /// The namespaces whose custom resources are served; all when empty.
    #[serde(alias = "watchedNamespace", deserialize_with = "names")]
    pub namespaces: BTreeSet<String>,

    // Restore, etcd clusters and upgrade backup.
    pub(crate) backup_endpoint: BackupAddress,
    pub(crate) curl_image: String,
    pub(crate) restore_retries: u32,
    #[serde(deserialize_with = "period")]
    pub(crate) seed_retry_delay: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) seed_time_limit: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) etcd_sync_period: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) upgrade_sync_period: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) backup_pod_retry_delay: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) backup_pod_time_limit: Duration,
    pub(crate) etcd_image: Option<String>,
    pub(crate) operator_image: Option<String>,

    /// The image that Scylla's pods copy the sidecar from; that of this release unless given.
    pub sidecar_image: Option<String>,

    // Member replacement and Postgres.
    #[serde(alias = "resync", deserialize_with = "period")]
    pub(crate) postgres_resync: Duration,
    #[serde(alias = "workers")]
    pub(crate) postgres_workers: u16,
    #[serde(deserialize_with = "period")]
    pub(crate) postgres_ready_check: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) postgres_ready_timeout: Duration,
    #[serde(alias = "hostedZone")]
    pub(crate) postgres_hosted_zone: String,
    #[serde(alias = "databaseAccess")]
    pub(crate) postgres_database_access: bool,
    #[serde(deserialize_with = "address")]
    pub(crate) postgres_address: Option<(String, u16)>,
    pub(crate) postgres_ssl_mode: SslMode,
    #[serde(deserialize_with = "period")]
    pub(crate) postgres_sql_timeout: Duration,
    #[serde(deserialize_with = "period")]
    pub(crate) postgres_sql_retry: Duration,

    // Deletion.
    #[serde(deserialize_with = "period")]
    pub(crate) sync_period: Duration,
    pub(crate) deletion_grace_period_days: i32,
    pub(crate) concurrent_syncs: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            controllers: ControllerName::ALL.into(),
            namespaces: BTreeSet::new(),

            // Restore, etcd clusters and upgrade backup.
            backup_endpoint: BackupAddress {
                host: "etcd-restore-operator.understudy-system.svc".into(),
                port: 19999,
            },
            curl_image: "curlimages/curl:8.11.1".into(),
            restore_retries: 15,
            seed_retry_delay: Duration::from_secs(30),
            seed_time_limit: Duration::from_mins(15),
            etcd_sync_period: Duration::from_secs(8),
            upgrade_sync_period: Duration::from_secs(60),
            backup_pod_retry_delay: Duration::from_secs(30),
            backup_pod_time_limit: Duration::from_mins(15),
            etcd_image: None,
            operator_image: None,

            sidecar_image: None,

            // Member replacement and Postgres.
            postgres_resync: Duration::from_mins(5),
            postgres_workers: 4,
            postgres_ready_check: Duration::from_secs(3),
            postgres_ready_timeout: Duration::from_mins(10),
            postgres_hosted_zone: "db.example.com".into(),
            postgres_database_access: true,
            postgres_address: None,
            postgres_ssl_mode: SslMode::Require,
            postgres_sql_timeout: Duration::from_secs(15),
            postgres_sql_retry: Duration::from_secs(15),

            // Deletion.
            sync_period: Duration::from_hours(24),
            deletion_grace_period_days: 0,
            concurrent_syncs: 20,
        }
    }
}

/// Where seed pods reach the operator. It is written as a URL, of which the host and the port
/// count.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct BackupAddress {
    host: String,
    pub port: u16,
}

impl TryFrom<String> for BackupAddress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = url::Url::parse(&text).ok().filter(|url| url.path() == "/");
        let address = url.and_then(|url| {
            Some(Self {
                host: url.host_str()?.into(),
                port: url.port_or_known_default()?,
            })
        });
        address.ok_or_else(|| format!("{text:?} is not https://HOST:PORT"))
    }
}

impl std::fmt::Display for BackupAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Reads a time such as `30s`, `1h30m` or `2d`. Zero would make a controller spin, and timers
/// overflow past some years.
fn period<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    text.parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .filter(|period| period.is_positive() && *period <= SignedDuration::from_hours(365 * 24))
        .map(SignedDuration::unsigned_abs)
        .ok_or_else(|| {
            D::Error::custom(format!(
                "{text:?} is not a period of up to a year, such as 30s, 5m or 2d"
            ))
        })
}

/// Reads a list of names, or one name. An empty one stands for none.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<String>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(name) => Ok(std::iter::once(name)
            .filter(|name| !name.is_empty())
            .collect()),
        list => serde_json::from_value(list).map_err(D::Error::custom),
    }
}

/// Reads `HOST:PORT`, with an IPv6 address in brackets.
fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<(String, u16)>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let (host, port) = text.rsplit_once(':').unwrap_or_default();
    match (host.trim_matches(['[', ']']), port.parse()) {
        ("", _) | (_, Err(_)) => Err(D::Error::custom(format!("{text:?} is not HOST:PORT"))),
        (host, Ok(port)) => Ok(Some((host.into(), port))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn periods_are_read_as_people_write_them() {
        for (text, seconds) in [("30s", 30), ("1h30m", 5400), ("2d", 172_800)] {
            let settings: Settings = serde_json::from_value(json!({"syncPeriod": text})).unwrap();
            assert_eq!(settings.sync_period.as_secs(), seconds);
        }
    }

    #[test]
    fn postgres_settings_have_short_names() {
        let short = json!({
            "watchedNamespace": "a", "resync": "1m", "workers": 2, "hostedZone": "z", "databaseAccess": false,
        });
        let settings: Settings = serde_json::from_value(short).unwrap();
        assert_eq!(settings.namespaces, BTreeSet::from(["a".to_owned()]));
        assert_eq!(
            (
                settings.postgres_resync.as_secs(),
                settings.postgres_workers
            ),
            (60, 2)
        );
        assert_eq!(
            (
                settings.postgres_hosted_zone.as_str(),
                settings.postgres_database_access
            ),
            ("z", false)
        );
    }

    #[test]
    fn an_address_needs_a_host_and_a_port() {
        let read = |text| {
            serde_json::from_value::<Settings>(json!({"postgresAddress": text}))
                .ok()?
                .postgres_address
        };
        assert_eq!(
            ["db:1", "[::1]:2"].map(read),
            [Some(("db".into(), 1)), Some(("::1".into(), 2))]
        );
        assert_eq!(["db", ":1", "db:x"].map(read), [None, None, None]);
    }

    #[test]
    fn the_backup_endpoint_is_a_host_and_a_port() {
        let read = |text: &str| {
            BackupAddress::try_from(text.to_owned())
                .ok()
                .map(|address| address.to_string())
        };
        assert_eq!(
            ["http://op:1/", "https://[::1]"].map(read),
            [Some("op:1".into()), Some("[::1]:443".into())]
        );
        assert_eq!(
            ["op:1", "https://op/prefix", ""].map(read),
            [None, None, None]
        );
    }

    #[test]
    fn an_unusable_period_is_refused() {
        for text in ["0s", "-5m", "soon", "400d"] {
            let error =
                serde_json::from_value::<Settings>(json!({"syncPeriod": text})).unwrap_err();
            assert!(error.to_string().contains("is not a period"), "{error}");
        }
    }
}
