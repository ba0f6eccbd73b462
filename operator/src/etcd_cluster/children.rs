//! The services, claims and member pods of a valid cluster.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::resource::{Cluster, PodPolicy, Spec, given};
use crate::kit::{Key, Kube, Result, owner};
use crate::outside::etcd;

pub(super) const CLIENT_PORT: i32 = 2379;
const PEER_PORT: i32 = 2380;
pub(super) const VERSION_ANNOTATION: &str = "etcd.version";
/// Selects the children of every cluster.
pub(crate) const SELECTOR: &str = "app=etcd,etcd_cluster";

const VOLUME_DIR: &str = "/var/etcd";
const DATA_DIR: &str = "/var/etcd/data";
const BACKUP_FILE: &str = "/var/etcd/latest.backup";
const PEER_TLS: &str = "/etc/etcdtls/member/peer-tls";
const SERVER_TLS: &str = "/etc/etcdtls/member/server-tls";
const OPERATOR_TLS: &str = "/etc/etcdtls/operator/etcd-tls";

// Values reach these scripts as arguments, never as script text.
const CHECK_DNS: &str = r#"tries=0
until nslookup "$1"; do
  tries=`expr $tries + 1`
  if [ "$2" -gt 0 ] && [ $tries -ge "$2" ]; then echo "$1 did not resolve in $2 seconds" >&2; exit 1; fi
  sleep 1
done"#;
const FETCH_BACKUP: &str = r#"code=`curl --silent --show-error --write-out '%{http_code}' --output "$2" "$1"`
if [ "$code" != 200 ]; then echo "the backup endpoint answered $code: `head -c 1024 "$2"`" >&2; exit 1; fi"#;

/// Where a member's data comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Start {
    /// It is the first member, and has none.
    Empty,
    /// It joins these members, which include itself.
    Join(Vec<Peer>),
    /// It is the first member, and downloads a snapshot.
    Backup { url: String, token: String, curl_image: String },
}

/// A member as its peers know it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Peer {
    pub name: String,
    pub url: String,
}

/// Builds a cluster's children. Defaults are applied here and never written back.
pub(crate) struct Children<'a> {
    cluster: &'a Cluster,
    key: Key,
    spec: &'a Spec,
    policy: PodPolicy,
}

impl<'a> Children<'a> {
    pub(crate) fn new(cluster: &'a Cluster, spec: &'a Spec) -> Self {
        Self { cluster, key: Key::of(cluster), spec, policy: spec.pod.clone().unwrap_or_default() }
    }

    /// Creates a member's claim, if it has one, and then its pod. Tells whether this call made the pod.
    pub(crate) async fn launch(&self, kube: &Kube, name: &str, start: &Start) -> Result<bool> {
        let uid = self.cluster.uid().unwrap_or_default();
        if let Some(claim) = self.claim(name) {
            let (claim, _) = kube.create_or_get::<PersistentVolumeClaim>(&claim).await?;
            owner::require(&claim, &uid)?;
        }
        let (pod, created) = kube.create_or_get::<Pod>(&self.pod(name, start)).await?;
        owner::require(&pod, &uid).map(|()| created)
    }

    /// Creates one of the two services. One that holds the name already is left alone, whoever owns it.
    pub(super) async fn create_service(&self, kube: &Kube, name: &str) -> Result<()> {
        kube.create_or_get::<Service>(&self.service(name)).await.map(drop)
    }

    /// How to reach etcd through these members.
    pub(super) fn etcd(&self, members: &[String]) -> etcd::Cluster {
        etcd::Cluster {
            namespace: self.key.namespace.clone(),
            name: Some(self.key.name.clone()),
            endpoints: members.iter().map(|name| self.client_url(&self.address(name))).collect(),
            credentials: self.spec.operator_secret().map(|name| etcd::Credentials::OperatorSecret(name.into())),
        }
    }

    pub(super) fn peer(&self, name: &str) -> Peer {
        Peer { name: name.into(), url: self.peer_url(&self.address(name)) }
    }

    fn address(&self, member: &str) -> String {
        let domain = given(&self.policy.cluster_domain).unwrap_or_default();
        format!("{member}.{}.{}.svc{domain}", self.key.name, self.key.namespace)
    }

    fn peer_url(&self, host: &str) -> String {
        url(self.spec.peer_secret(), host, PEER_PORT)
    }

    fn client_url(&self, host: &str) -> String {
        url(self.spec.operator_secret(), host, CLIENT_PORT)
    }

    fn labels(&self) -> BTreeMap<String, String> {
        [("app".into(), "etcd".into()), ("etcd_cluster".into(), self.key.name.clone())].into()
    }

    fn metadata(&self, name: &str, labels: &BTreeMap<String, String>) -> Value {
        let owners = [owner::reference(self.cluster)];
        json!({"name": name, "namespace": self.key.namespace, "labels": labels, "ownerReferences": owners})
    }

    fn service(&self, name: &str) -> Value {
        let port = |name, port| json!({"name": name, "port": port, "targetPort": port});
        let mut spec = json!({"selector": self.labels(), "ports": [port("client", CLIENT_PORT)]});
        if name == self.key.name {
            spec["ports"] = json!([port("client", CLIENT_PORT), port("peer", PEER_PORT)]);
            spec["clusterIP"] = "None".into();
            // A member must find its own address before it can turn ready.
            spec["publishNotReadyAddresses"] = true.into();
        }
        json!({"metadata": self.metadata(name, &self.labels()), "spec": spec})
    }

    fn claim(&self, member: &str) -> Option<Value> {
        let spec = self.policy.persistent_volume_claim_spec.as_ref()?;
        Some(json!({"metadata": self.metadata(member, &self.labels()), "spec": spec}))
    }

    fn pod(&self, name: &str, start: &Start) -> Value {
        let mut labels = self.policy.labels.clone().unwrap_or_default();
        labels.extend(self.labels());
        labels.insert("etcd_node".into(), name.into());
        let mut metadata = self.metadata(name, &labels);
        metadata["annotations"] = json!(self.policy.annotations);
        metadata["annotations"][VERSION_ANNOTATION] = self.spec.version().into();

        let mut init_containers = vec![self.check_dns(name)];
        if let Start::Backup { url, token, curl_image } = start {
            init_containers.extend([self.fetch_backup(url, curl_image), self.restore_datadir(name, token)]);
        }
        let spec = json!({
            "hostname": name,
            "subdomain": self.key.name,
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "initContainers": init_containers,
            "containers": [self.etcd_container(name, start)],
            "volumes": self.volumes(name),
            "nodeSelector": self.policy.node_selector,
            "affinity": self.affinity(),
            "tolerations": self.policy.tolerations,
            "securityContext": self.policy.security_context,
        });
        json!({"metadata": metadata, "spec": without_nulls(spec)})
    }

    fn affinity(&self) -> Value {
        if self.policy.affinity.is_some() || self.policy.anti_affinity != Some(true) {
            return json!(self.policy.affinity);
        }
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{
            "labelSelector": {"matchLabels": {"etcd_cluster": self.key.name}},
            "topologyKey": "kubernetes.io/hostname",
        }]}})
    }

    /// The volume name, secret and mount path of each TLS secret in use.
    fn secrets(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let all = [
            ("member-peer-tls", self.spec.peer_secret(), PEER_TLS),
            ("member-server-tls", self.spec.server_secret(), SERVER_TLS),
            ("etcd-client-tls", self.spec.operator_secret(), OPERATOR_TLS),
        ];
        all.into_iter().filter_map(|(volume, secret, path)| Some((volume, secret?, path)))
    }

    fn volumes(&self, member: &str) -> Vec<Value> {
        let data = match self.policy.persistent_volume_claim_spec {
            Some(_) => json!({"name": "etcd-data", "persistentVolumeClaim": {"claimName": member}}),
            None => json!({"name": "etcd-data", "emptyDir": {}}),
        };
        let secrets = self.secrets().map(|(name, secret, _)| json!({"name": name, "secret": {"secretName": secret}}));
        [data].into_iter().chain(secrets).collect()
    }

    fn container(&self, name: &str, image: &str, command: Value) -> Value {
        without_nulls(json!({
            "name": name,
            "image": image,
            "command": command,
            "resources": self.policy.resources,
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }))
    }

    fn check_dns(&self, member: &str) -> Value {
        let tries = self.policy.dns_timeout_in_second.unwrap_or(0).to_string();
        let image = given(&self.policy.busybox_image).unwrap_or("busybox:1.28.0-glibc");
        self.container("check-dns", image, json!(["/bin/sh", "-c", CHECK_DNS, "sh", self.address(member), tries]))
    }

    fn fetch_backup(&self, url: &str, image: &str) -> Value {
        let command = json!(["/bin/sh", "-ec", FETCH_BACKUP, "sh", url, BACKUP_FILE]);
        let mut container = self.container("fetch-backup", image, command);
        container["volumeMounts"] = json!([data_mount()]);
        if self.policy.security_context.is_none() && self.policy.persistent_volume_claim_spec.is_some() {
            // A new volume belongs to root, as whom etcd's image runs and curl's does not.
            container["securityContext"] = json!({"runAsUser": 0});
        }
        container
    }

    /// No shell is used here or in the probes: newer etcd images have none.
    fn restore_datadir(&self, member: &str, token: &str) -> Value {
        let url = self.peer(member).url;
        let command = json!([
            snapshot_tool(self.spec.version()),
            "snapshot",
            "restore",
            BACKUP_FILE,
            format!("--name={member}"),
            format!("--data-dir={DATA_DIR}"),
            format!("--initial-advertise-peer-urls={url}"),
            format!("--initial-cluster={member}={url}"),
            format!("--initial-cluster-token={token}"),
        ]);
        let mut container = self.container("restore-datadir", &self.spec.image(), command);
        container["env"] = json!([api_version_3()]);
        container["volumeMounts"] = json!([data_mount()]);
        container
    }

    fn etcd_container(&self, member: &str, start: &Start) -> Value {
        let own_env = self.policy.etcd_env.iter().flatten().map(|variable| json!(variable));
        let secret_mounts = self.secrets().map(|(name, _, path)| json!({"name": name, "mountPath": path}));
        let mut container = self.container("etcd", &self.spec.image(), json!(self.etcd_command(member, start)));
        container["env"] = [api_version_3()].into_iter().chain(own_env).collect();
        container["volumeMounts"] = [data_mount()].into_iter().chain(secret_mounts).collect();
        container["ports"] =
            json!([{"name": "server", "containerPort": PEER_PORT}, {"name": "client", "containerPort": CLIENT_PORT}]);
        container["readinessProbe"] = self.probe(1, 5, 5);
        container["livenessProbe"] = self.probe(10, 10, 60);
        container
    }

    fn etcd_command(&self, member: &str, start: &Start) -> Vec<String> {
        let own = [self.peer(member)];
        let (peers, token) = match start {
            Start::Empty => (&own[..], self.cluster.uid()),
            Start::Backup { token, .. } => (&own[..], Some(token.clone())),
            Start::Join(peers) => (&peers[..], None),
        };
        // etcd refuses to join under any other URL than the one that was announced.
        let own_url = &peers.iter().find(|peer| peer.name == member).unwrap_or(&own[0]).url;
        let peers: Vec<_> = peers.iter().map(|peer| format!("{}={}", peer.name, peer.url)).collect();
        let mut command = vec![
            "/usr/local/bin/etcd".to_owned(),
            format!("--data-dir={DATA_DIR}"),
            format!("--name={member}"),
            format!("--initial-advertise-peer-urls={own_url}"),
            format!("--listen-peer-urls={}", self.peer_url("0.0.0.0")),
            format!("--listen-client-urls={}", self.client_url("0.0.0.0")),
            format!("--advertise-client-urls={}", self.client_url(&self.address(member))),
            format!("--initial-cluster={}", peers.join(",")),
            format!("--initial-cluster-state={}", if token.is_some() { "new" } else { "existing" }),
        ];
        command.extend(token.map(|token| format!("--initial-cluster-token={token}")));
        if self.spec.peer_secret().is_some() {
            command.extend(tls_flags("peer-", &format!("{PEER_TLS}/peer")));
        }
        if self.spec.server_secret().is_some() {
            command.extend(tls_flags("", &format!("{SERVER_TLS}/server")));
        }
        command
    }

    fn probe(&self, delay: u32, timeout: u32, period: u32) -> Value {
        let mut command = ["etcdctl", "endpoint", "status"].map(String::from).to_vec();
        if self.spec.operator_secret().is_some() {
            command.extend([
                format!("--endpoints={}", self.client_url("localhost")),
                format!("--cert={OPERATOR_TLS}/etcd-client.crt"),
                format!("--key={OPERATOR_TLS}/etcd-client.key"),
                format!("--cacert={OPERATOR_TLS}/etcd-client-ca.crt"),
            ]);
        }
        json!({
            "exec": {"command": command},
            "initialDelaySeconds": delay,
            "timeoutSeconds": timeout,
            "periodSeconds": period,
            "failureThreshold": 3,
        })
    }
}

/// The names of a cluster's client service and of its headless one.
pub(super) fn service_names(cluster: &str) -> [String; 2] {
    [format!("{cluster}-client"), cluster.to_owned()]
}

fn url(secret: Option<&str>, host: &str, port: i32) -> String {
    format!("{}://{host}:{port}", if secret.is_some() { "https" } else { "http" })
}

fn tls_flags(prefix: &str, stem: &str) -> [String; 4] {
    [
        format!("--{prefix}client-cert-auth=true"),
        format!("--{prefix}trusted-ca-file={stem}-ca.crt"),
        format!("--{prefix}cert-file={stem}.crt"),
        format!("--{prefix}key-file={stem}.key"),
    ]
}

fn data_mount() -> Value {
    json!({"name": "etcd-data", "mountPath": VOLUME_DIR})
}

/// Before 3.4, `etcdctl` speaks the old API unless told otherwise.
fn api_version_3() -> Value {
    json!({"name": "ETCDCTL_API", "value": "3"})
}

/// etcd 3.6 moved `snapshot restore` to another program.
fn snapshot_tool(version: &str) -> &'static str {
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    if numbers[..] >= [3, 6][..] { "etcdutl" } else { "etcdctl" }
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_snapshot_tool_follows_the_version() {
        let tools = ["3.2.13", "3.5.21", "3.6.0-rc.1", "3.10.0", "latest"].map(snapshot_tool);
        assert_eq!(tools, ["etcdctl", "etcdctl", "etcdutl", "etcdutl", "etcdctl"]);
    }
}
