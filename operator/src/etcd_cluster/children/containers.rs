//! What runs in a member's pod.

use kube::ResourceExt;
use serde_json::{Value, json};

use super::{
    CERTIFICATE_KEY, CLIENT_PORT, Children, Download, LOGIN_KEY, PEER_PORT, Start, without_nulls,
};
use crate::etcd_cluster::given;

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
// The login goes to curl through a pipe, since anyone on the node can read a program's arguments.
const FETCH_BACKUP: &str = r#"printf '%s' "$BACKUP_CERTIFICATE" >"$2.crt"
code=`printf 'user = %s\n' "$BACKUP_LOGIN" | curl --silent --show-error --config - --cacert "$2.crt" \
  --noproxy '*' --connect-to "::$3" --write-out '%{http_code}' --output "$2" "$1"` || broke=yes
if [ "$code" = 000 ]; then echo "the backup endpoint gave no answer" >&2; exit 1; fi
if [ "$code" != 200 ]; then echo "the backup endpoint answered $code: `head -c 1024 "$2"`" >&2; exit 1; fi
if [ "$broke" ]; then echo "the download broke off, or the backup has changed since it was checked" >&2; exit 1; fi"#;

impl Children<'_> {
    /// The volume name, secret and mount path of each TLS secret in use.
    pub(super) fn secrets(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let all = [
            ("member-peer-tls", self.spec.peer_secret(), PEER_TLS),
            ("member-server-tls", self.spec.server_secret(), SERVER_TLS),
            ("etcd-client-tls", self.spec.operator_secret(), OPERATOR_TLS),
        ];
        all.into_iter()
            .filter_map(|(volume, secret, path)| Some((volume, secret?, path)))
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

    pub(super) fn check_dns(&self, member: &str) -> Value {
        let tries = self.policy.dns_timeout_in_second.unwrap_or(0).to_string();
        let image = given(&self.policy.busybox_image).unwrap_or("busybox:1.28.0-glibc");
        self.container(
            "check-dns",
            image,
            json!([
                "/bin/sh",
                "-c",
                CHECK_DNS,
                "sh",
                self.address(member),
                tries
            ]),
        )
    }

    pub(super) fn fetch_backup(&self, download: &Download) -> Value {
        let command = json!([
            "/bin/sh",
            "-ec",
            FETCH_BACKUP,
            "sh",
            download.url,
            BACKUP_FILE,
            download.address
        ]);
        let mut container = self.container("fetch-backup", &download.curl_image, command);
        let variable = |name: &str, key: &str| json!({"name": name, "valueFrom": {"secretKeyRef": {"name": download.secret, "key": key}}});
        container["env"] = json!([
            variable("BACKUP_LOGIN", LOGIN_KEY),
            variable("BACKUP_CERTIFICATE", CERTIFICATE_KEY)
        ]);
        container["volumeMounts"] = json!([data_mount()]);
        if self.policy.security_context.is_none()
            && self.policy.persistent_volume_claim_spec.is_some()
        {
            // A new volume belongs to root, as whom etcd's image runs and curl's does not.
            container["securityContext"] = json!({"runAsUser": 0});
        }
        container
    }

    /// The container that restores the data folder. No shell is used in it or in the probes: newer
    /// etcd images have none.
    pub(super) fn restore_datadir(&self, member: &str, token: &str) -> Value {
        let url = self.peer(member).url;
        let command = json!([
            snapshot_tool(self.version),
            "snapshot",
            "restore",
            BACKUP_FILE,
            format!("--name={member}"),
            format!("--data-dir={DATA_DIR}"),
            format!("--initial-advertise-peer-urls={url}"),
            format!("--initial-cluster={member}={url}"),
            format!("--initial-cluster-token={token}"),
        ]);
        let mut container =
            self.container("restore-datadir", &self.spec.image(self.version), command);
        container["env"] = json!([api_version_3()]);
        container["volumeMounts"] = json!([data_mount()]);
        container
    }

    pub(super) fn etcd_container(&self, member: &str, start: &Start) -> Value {
        let own_env = self
            .policy
            .etcd_env
            .iter()
            .flatten()
            .map(|variable| json!(variable));
        let secret_mounts = self
            .secrets()
            .map(|(name, _, path)| json!({"name": name, "mountPath": path}));
        let mut container = self.container(
            "etcd",
            &self.spec.image(self.version),
            json!(self.etcd_command(member, start)),
        );
        container["env"] = [api_version_3()].into_iter().chain(own_env).collect();
        container["volumeMounts"] = [data_mount()].into_iter().chain(secret_mounts).collect();
        container["ports"] = json!([{"name": "server", "containerPort": PEER_PORT}, {"name": "client", "containerPort": CLIENT_PORT}]);
        container["readinessProbe"] = self.probe(1, 5, 5);
        container["livenessProbe"] = self.probe(10, 10, 60);
        container
    }

    fn etcd_command(&self, member: &str, start: &Start) -> Vec<String> {
        let own = [self.peer(member)];
        let (peers, token) = match start {
            Start::Empty => (&own[..], self.cluster.uid()),
            Start::Backup(download) => (&own[..], Some(download.cluster_token.clone())),
            Start::Join(peers) => (&peers[..], None),
        };
        // etcd refuses to join under any other URL than the one that was announced.
        let own_url = &peers
            .iter()
            .find(|peer| peer.name == member)
            .unwrap_or(&own[0])
            .url;
        let peers: Vec<_> = peers
            .iter()
            .map(|peer| format!("{}={}", peer.name, peer.url))
            .collect();
        let mut command = vec![
            "/usr/local/bin/etcd".to_owned(),
            format!("--data-dir={DATA_DIR}"),
            format!("--name={member}"),
            format!("--initial-advertise-peer-urls={own_url}"),
            format!("--listen-peer-urls={}", self.peer_url("0.0.0.0")),
            format!("--listen-client-urls={}", self.client_url("0.0.0.0")),
            format!(
                "--advertise-client-urls={}",
                self.client_url(&self.address(member))
            ),
            format!("--initial-cluster={}", peers.join(",")),
            format!(
                "--initial-cluster-state={}",
                if token.is_some() { "new" } else { "existing" }
            ),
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

/// The variable that selects API version 3. Before 3.4, `etcdctl` speaks the old API unless told
/// otherwise.
fn api_version_3() -> Value {
    json!({"name": "ETCDCTL_API", "value": "3"})
}

/// The program that restores a snapshot. etcd 3.6 moved `snapshot restore` to another program.
fn snapshot_tool(version: &str) -> &'static str {
    let numbers: Vec<u32> = version
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect();
    if numbers[..] >= [3, 6][..] {
        "etcdutl"
    } else {
        "etcdctl"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_snapshot_tool_follows_the_version() {
        let tools = ["3.2.13", "3.5.21", "3.6.0-rc.1", "3.10.0", "latest"].map(snapshot_tool);
        assert_eq!(
            tools,
            ["etcdctl", "etcdctl", "etcdutl", "etcdutl", "etcdctl"]
        );
    }
}
