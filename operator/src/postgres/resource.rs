//! The `postgresql` resource, and the names of what belongs to one.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{EnvVar, NodeAffinity, Toleration};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kit::{Custom, Opaque, Unmodelled};

pub(super) type Manifest = Custom<Postgresql>;

pub(super) const FINALIZER: &str = "postgres-operator.acid.zalan.do";
pub(super) const CLUSTER_NAME: &str = "cluster-name";
/// Patroni sets it on pods, to `master` or `replica`.
pub(super) const ROLE: &str = "spilo-role";
pub(super) const TEMPLATE_HASH: &str = "understudy.dev/template-hash";
pub(super) const CONTAINER: &str = "postgres";
pub(super) const DATA: &str = "pgdata";
pub(super) const PORT: u16 = 5432;
pub(super) const SUPERUSER: &str = "postgres";
pub(super) const STANDBY: &str = "standby";
pub(super) const ACCOUNT: &str = "postgres-pod";
/// The time in which a pod's Postgres writes its last checkpoint and sends the last of its WAL.
pub(super) const GRACE_SECONDS: u32 = 300;
/// What Patroni adds to the cluster's name for the Endpoints that hold its state.
pub(super) const CONFIG_SUFFIX: &str = "-config";
pub(super) const FAILOVER_SUFFIX: &str = "-failover";
pub(super) const SYNC_SUFFIX: &str = "-sync";

/// A Postgres cluster.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "acid.zalan.do",
    version = "v1",
    kind = "postgresql",
    root = "Postgresql",
    plural = "postgresqls"
)]
#[kube(shortname = "pg", category = "all", namespaced, status = "Status")]
#[kube(
    doc = "A Postgres cluster that Patroni runs, with its Services, credentials, roles and databases."
)]
#[kube(printcolumn = r#"{"name": "Team", "type": "string", "jsonPath": ".spec.teamId"}"#)]
#[kube(
    printcolumn = r#"{"name": "Version", "type": "string", "jsonPath": ".spec.postgresql.version"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Pods", "type": "integer", "jsonPath": ".spec.numberOfInstances"}"#
)]
#[kube(printcolumn = r#"{"name": "Volume", "type": "string", "jsonPath": ".spec.volume.size"}"#)]
#[kube(
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Status", "type": "string", "jsonPath": ".status.PostgresClusterStatus"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.Message", "priority": 1}"#
)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spec {
    /// The team that owns the cluster. The name must start with it and a hyphen.
    pub team_id: Option<String>,
    /// How many pods to run.
    #[schemars(range(min = 0))]
    pub number_of_instances: Option<i32>,
    pub postgresql: Option<Server>,
    pub volume: Option<Volume>,
    /// The roles to make, each with a list of flags such as createdb or nologin.
    pub users: Option<BTreeMap<String, Option<Vec<String>>>>,
    /// The databases to make, each with its owner.
    pub databases: Option<BTreeMap<String, String>>,
    pub resources: Option<Resources>,
    /// A Spilo image.
    pub docker_image: Option<String>,
    pub patroni: Option<Patroni>,
    /// Variables for the container `postgres`, as in a pod. Those that the operator sets cannot be replaced.
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub env: Option<Vec<EnvVar>>,
    pub tls: Option<Tls>,
    /// The group that may read the files of tls; 103, which is that of Spilo's postgres, unless given.
    #[serde(rename = "spiloFSGroup")]
    pub spilo_fs_group: Option<i64>,
    /// The pods' tolerations.
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub tolerations: Option<Vec<Toleration>>,
    /// The pods' node affinity.
    #[schemars(with = "Option<Opaque>")]
    pub node_affinity: Option<NodeAffinity>,
    /// The CIDR ranges that may reach a load balancer; 127.0.0.1/32 if there are none.
    pub allowed_source_ranges: Option<Vec<String>>,
    /// Whether the master's Service is a load balancer.
    pub enable_master_load_balancer: Option<bool>,
    /// Whether the replicas' Service is a load balancer.
    pub enable_replica_load_balancer: Option<bool>,
    /// The older name of enableMasterLoadBalancer.
    pub use_load_balancer: Option<bool>,
    /// The older name of enableReplicaLoadBalancer.
    pub replica_load_balancer: Option<bool>,
    /// A list of times such as Sat:01:00-06:00. They are checked, and have no effect.
    pub maintenance_windows: Option<Vec<String>>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// The server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Server {
    /// The major version, as a string. It cannot change once the cluster exists.
    pub version: Option<String>,
    /// Settings of postgresql.conf, as strings.
    pub parameters: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// Each pod's disk.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Volume {
    /// A quantity, such as 10Gi. It can only grow.
    #[schemars(with = "Option<String>")]
    pub size: Option<Quantity>,
    /// The class of new claims; the cluster's default unless given.
    pub storage_class: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// What the container `postgres` may use.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Resources {
    /// cpu and memory; 100m and 100Mi unless given.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub requests: Option<BTreeMap<String, Quantity>>,
    /// cpu and memory; 1 and 500Mi unless given.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub limits: Option<BTreeMap<String, Quantity>>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// Patroni's configuration.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Patroni {
    /// Options of initdb, as strings; "true" for one that takes no value.
    pub initdb: Option<BTreeMap<String, String>>,
    /// The lines of pg_hba.conf.
    pub pg_hba: Option<Vec<String>>,
    /// How many seconds the leader's lock lasts.
    pub ttl: Option<u32>,
    /// How many seconds Patroni sleeps between rounds.
    pub loop_wait: Option<u32>,
    /// For how many seconds Patroni retries a call.
    pub retry_timeout: Option<u32>,
    /// By how many bytes a replica may lag and still be promoted.
    pub maximum_lag_on_failover: Option<u64>,
    /// Whether a commit waits for a replica, and only such a replica is promoted.
    pub synchronous_mode: Option<bool>,
    /// Whether commits stop while there is no replica to wait for.
    pub synchronous_mode_strict: Option<bool>,
    /// How many replicas a commit waits for.
    pub synchronous_node_count: Option<u32>,
    /// Whether the master stays while Kubernetes is unreachable and every member is not.
    pub failsafe_mode: Option<bool>,
    /// The replication slots that survive a failover, each with its type, and maybe a database and a plugin.
    pub slots: Option<BTreeMap<String, BTreeMap<String, String>>>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// The server's certificate. Without one, Spilo makes its own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tls {
    /// The Secret, which is mounted at /tls.
    pub secret_name: Option<String>,
    /// The certificate's file; tls.crt unless given.
    pub certificate_file: Option<String>,
    /// The key's file; tls.key unless given.
    pub private_key_file: Option<String>,
    /// The file of the authority that signs the certificates of clients.
    pub ca_file: Option<String>,
    /// Another Secret that holds caFile, which is mounted at /tlsca.
    pub ca_secret_name: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

impl Spec {
    pub(super) fn parameters(&self) -> impl Iterator<Item = (&String, &String)> {
        self.postgresql
            .iter()
            .flat_map(|server| server.parameters.iter().flatten())
    }

    /// The fields that are given, and that we have no use for whatever they hold.
    pub(super) fn ignored(&self) -> Vec<String> {
        let parts = [
            ("spec", Some(&self.other)),
            (
                "spec.patroni",
                self.patroni.as_ref().map(|part| &part.other),
            ),
            (
                "spec.postgresql",
                self.postgresql.as_ref().map(|part| &part.other),
            ),
            (
                "spec.resources",
                self.resources.as_ref().map(|part| &part.other),
            ),
            ("spec.tls", self.tls.as_ref().map(|part| &part.other)),
            ("spec.volume", self.volume.as_ref().map(|part| &part.other)),
        ];
        let unmodelled = parts
            .into_iter()
            .filter_map(|(path, other)| Some(other?.paths(path)))
            .flatten();
        unmodelled
            .chain(
                self.maintenance_windows
                    .as_ref()
                    .map(|_| "spec.maintenanceWindows".into()),
            )
            .collect()
    }
}

/// What the operator last saw. Every value is a string, as upstream's CRD demands.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Status {
    /// Creating, Running, Updating, CreateFailed, UpdateFailed, SyncFailed, Invalid or Deleting.
    pub postgres_cluster_status: Option<String>,
    /// The current fault.
    pub message: Option<String>,
    /// The last generation to reach Running.
    pub running_generation: Option<String>,
    /// The major version that the data is in.
    pub postgres_version: Option<String>,
    /// The image that runs while the manifest names none.
    pub default_image: Option<String>,
    /// "true" between the two events of a rolling update. Which pods are due is read from the pods.
    pub rolling_update: Option<String>,
    /// Since when a pod of a cluster that has run is missing.
    pub pod_missing_since: Option<String>,
    /// Since when a switchover or a restart of Postgres is due.
    pub waiting_for_patroni_since: Option<String>,
}

/// The Secret of `user`.
pub(super) fn secret_name(cluster: &str, user: &str) -> String {
    format!(
        "{}.{cluster}.credentials.postgresql.acid.zalan.do",
        user.replace('_', "-")
    )
}

/// The label selector of everything that belongs to the cluster.
pub(super) fn selector(cluster: &str) -> String {
    format!("application=spilo,{CLUSTER_NAME}={cluster}")
}
