//! Restores of real data. The test plays the kubelet: it runs the commands of the pod that the operator made.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Cluster, Etcd, Operator, Process, S3, eventually, output};

const RESTORE: &str = "etcdrestore/example";
const KEYS: &str = "/fruit/apple\nred\n/fruit/lime\ngreen\n";

#[test]
#[ignore = "needs a control plane, etcd and SeaweedFS; ci/backends runs it"]
fn the_restored_etcd_holds_the_keys_of_the_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let (cluster, _s3, operator) = begin("restore-keys", &snapshot(&folder));
    let seed = Seed::of(&cluster, &operator, 1);
    seed.run("fetch-backup").unwrap();
    seed.run("restore-datadir").unwrap();

    let _etcd = Process::start(&mut seed.command("etcd"), tempfile::tempdir().unwrap());
    assert_eq!(seed.member.ctl(&["get", "--prefix", "/fruit/"]), KEYS);
    assert!(seed.member.ctl(&["member", "list"]).contains(seed.name()));

    seed.report(&cluster, json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}));
    cluster.wait_for(RESTORE, "/status/succeeded", true);
    assert!(seed.run("fetch-backup").unwrap_err().contains("answered 404: the restore is not seeding"));
    assert!(!operator.process.log().contains(S3::SECRET_KEY));
}

#[test]
#[ignore = "needs a control plane, etcd and SeaweedFS; ci/backends runs it"]
fn a_truncated_backup_fails_the_restore() {
    let folder = tempfile::tempdir().unwrap();
    let backup = snapshot(&folder);
    let file = File::options().write(true).open(&backup).unwrap();
    file.set_len(file.metadata().unwrap().len() - 100).unwrap();
    let (cluster, _s3, operator) = begin("restore-truncated", &backup);

    for attempt in 1..=3 {
        let seed = Seed::of(&cluster, &operator, attempt);
        seed.run("fetch-backup").unwrap();
        let end = json!({"exitCode": 1, "message": seed.run("restore-datadir").unwrap_err()});
        let container = json!({
            "name": "restore-datadir", "image": "", "imageID": "", "ready": false, "restartCount": 0,
            "state": {"terminated": end},
        });
        seed.report(&cluster, json!({"phase": "Failed", "initContainerStatuses": [container]}));
    }
    cluster.wait_for(RESTORE, "/status/succeeded", false);
    let reason = cluster.get(RESTORE)["status"]["reason"].to_string();
    assert!(reason.contains("seed member failed: restore-datadir: ") && reason.contains("missing hash"), "{reason}");
    assert_eq!(cluster.get("etcdcluster/example")["spec"]["paused"], true);
}

#[test]
#[ignore = "needs a control plane, SeaweedFS and 2 GiB of disk; ci/backends runs it"]
fn a_gibibyte_streams_through_in_little_memory_and_a_broken_stream_fails_the_pod() {
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("large");
    let file = File::create(&backup).unwrap();
    for mebibyte in 1..=1024u64 {
        file.write_all_at(&mebibyte.to_be_bytes(), (mebibyte << 20) - 8).unwrap();
    }
    let (cluster, s3, operator) = begin("restore-large", &backup);
    let seed = Seed::of(&cluster, &operator, 1);
    let fetched = seed.volume.path().join("latest.backup");
    seed.run("fetch-backup").unwrap();
    output(Command::new("cmp").args([&backup, &fetched]), "").unwrap();

    let status = fs::read_to_string(format!("/proc/{}/status", operator.process.child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024;
    println!("the operator's peak memory: {peak} MiB");
    assert!(peak < 100, "{peak} MiB");

    // curl cannot finish while nothing reads the pipe, so the store dies in mid-stream.
    fs::remove_file(&fetched).unwrap();
    output(Command::new("mkfifo").arg(&fetched), "").unwrap();
    let mut fetch = Process::start(&mut seed.command("fetch-backup"), tempfile::tempdir().unwrap());
    let mut pipe = File::open(&fetched).unwrap();
    drop(s3);
    assert!(std::io::copy(&mut pipe, &mut std::io::sink()).unwrap() < 1 << 30);
    assert!(!fetch.child.wait().unwrap().success());
}

/// The snapshot of an etcd that holds [`KEYS`].
fn snapshot(folder: &TempDir) -> PathBuf {
    let (etcd, path) = (Etcd::new("source", "http"), folder.path().join("snapshot"));
    let _process = etcd.start(&[], &[]);
    etcd.ctl(&["put", "/fruit/apple", "red"]);
    etcd.ctl(&["put", "/fruit/lime", "green"]);
    etcd.ctl(&["snapshot", "save", path.to_str().unwrap()]);
    path
}

/// Uploads `backup`, and applies a cluster and its restore.
fn begin(namespace: &str, backup: &Path) -> (Cluster, S3, Operator) {
    let (cluster, s3) = (Cluster::new(namespace), S3::start());
    s3.curl("backups", &["-X", "PUT"]).unwrap();
    // SeaweedFS answers some seconds before it can store anything.
    eventually("the backup is stored", || s3.curl("backups/etcd.db", &["-T", backup.to_str().unwrap()]).is_ok());
    let operator = Operator::start(&cluster, &["--controllers=restore", "--set=seedRetryDelay=1s"]);
    cluster.apply(&json!({
        "apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdCluster",
        "metadata": {"name": "example"}, "spec": {"size": 1, "version": Etcd::version()},
    }));
    cluster.apply(&S3::aws_secret());
    cluster.apply(&s3.restore("example", "backups/etcd.db"));
    (cluster, s3, operator)
}

/// A seed pod, with a folder for its volume and loopback ports for its addresses.
struct Seed {
    pod: Value,
    volume: TempDir,
    member: Etcd,
    backup_address: String,
}

impl Seed {
    fn of(cluster: &Cluster, operator: &Operator, attempt: u32) -> Self {
        cluster.wait_for(RESTORE, "/status/seedAttempt", attempt);
        eventually("the seed pod is pending", || cluster.get("pods")["items"][0]["status"]["phase"] == "Pending");
        Self {
            pod: cluster.get("pods")["items"][0].take(),
            volume: tempfile::tempdir().unwrap(),
            member: Etcd::new("seed", "http"),
            backup_address: operator.backup_address.clone(),
        }
    }

    fn name(&self) -> &str {
        self.pod["metadata"]["name"].as_str().unwrap()
    }

    fn report(&self, cluster: &Cluster, status: Value) {
        cluster.patch(&format!("pod/{}", self.name()), &json!({"status": status}));
    }

    fn run(&self, container: &str) -> Result<String, String> {
        output(&mut self.command(container), "")
    }

    /// A container's command, with nothing changed but paths and addresses.
    fn command(&self, name: &str) -> Command {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let containers = [items(&self.pod["spec"]["initContainers"]), items(&self.pod["spec"]["containers"])].concat();
        let container = containers.iter().find(|container| container["name"] == name).unwrap();
        let words: Vec<_> =
            items(&container["command"]).iter().map(|word| self.local(word.as_str().unwrap())).collect();
        let mut command = match words[0].trim_start_matches("/usr/local/bin/") {
            program if program.starts_with("etcd") => Etcd::program(program),
            program => Command::new(program),
        };
        command.args(&words[1..]).env("no_proxy", "*");
        for variable in items(&container["env"]) {
            command.env(variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap());
        }
        command
    }

    fn local(&self, word: &str) -> String {
        let address = format!("{}.example.{}.svc", self.name(), self.pod["metadata"]["namespace"].as_str().unwrap());
        let word = word
            .replace("/var/etcd", self.volume.path().to_str().unwrap())
            .replace("etcd-restore-operator.understudy-system.svc:19999", &self.backup_address)
            .replace(&address, "0.0.0.0")
            .replace("http://0.0.0.0:2379", &self.member.client_url)
            .replace("http://0.0.0.0:2380", &self.member.peer_url);
        assert!(!word.contains(".svc") && !word.contains("0.0.0.0"), "{word} would leave loopback");
        word
    }
}
