//! Restores of real data. The test plays the kubelet: it runs the commands of the pod that the
//! operator made.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::support::{Cluster, Etcd, Operator, Process, S3, eventually, output};

const RESTORE: &str = "etcdrestore/example";

#[test]
#[ignore = "needs a control plane, etcd and SeaweedFS; ci/backends runs it"]
fn the_restored_etcd_holds_the_keys_of_the_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let (cluster, _s3, operator) = begin("restore-keys", &Etcd::snapshot(folder.path()));
    let seed = Seed::of(&cluster, &operator);
    let fetch_with =
        |name, value: &str| output(seed.command("fetch-backup").env(name, value), "").unwrap_err();
    assert!(fetch_with("BACKUP_LOGIN", "seed:wrong").contains("answered 403"));
    let other =
        rcgen::generate_simple_self_signed(["example.restore-keys.restore.invalid".to_owned()])
            .unwrap();
    assert!(fetch_with("BACKUP_CERTIFICATE", &other.cert.pem()).contains("curl: (60)"));
    let plain = format!("http://{}/v1/backup/example", operator.backup_address);
    assert!(
        output(
            Command::new("curl").args(["-sS", "--noproxy", "*", &plain]),
            ""
        )
        .is_err()
    );
    seed.run("fetch-backup").unwrap();
    seed.run("restore-datadir").unwrap();

    let _etcd = Process::start(&mut seed.command("etcd"), tempfile::tempdir().unwrap());
    assert_eq!(
        seed.member.ctl(&["get", "--prefix", "/fruit/"]),
        Etcd::SNAPSHOT_KEYS
    );
    assert!(seed.member.ctl(&["member", "list"]).contains(seed.name()));

    seed.report(
        &cluster,
        json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
    );
    cluster.wait_for(RESTORE, "/status/succeeded", true);
    assert!(
        seed.run("fetch-backup")
            .unwrap_err()
            .contains("answered 404: the restore is not seeding")
    );
    let login = seed.value(&seed.pod["spec"]["initContainers"][1]["env"][0]);
    assert!(
        [S3::SECRET_KEY, &login]
            .iter()
            .all(|secret| !operator.process.log().contains(secret))
    );
}

#[test]
#[ignore = "needs a control plane, etcd and SeaweedFS; ci/backends runs it"]
fn a_damaged_snapshot_deletes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let backup = Etcd::snapshot(folder.path());
    let whole = fs::read(&backup).unwrap();
    let mut changed = whole.clone();
    changed[whole.len() / 2] ^= 1;
    let packed = |program: &str, flags: &[&str]| {
        Command::new(program)
            .args(flags)
            .arg(&backup)
            .output()
            .unwrap()
            .stdout
    };
    let damaged = [
        (Vec::new(), "it is empty"),
        (whole[..whole.len() - 100].to_vec(), "it is cut short"),
        (
            whole[..whole.len() - 32].to_vec(),
            "it lacks a snapshot's closing hash",
        ),
        (changed, "it is damaged"),
        (packed("gzip", &["-c"]), "it is a gzip archive"),
        (packed("tar", &["-cf", "-"]), "it is a tar archive"),
    ];
    let (cluster, s3, _operator) = prepare("restore-damaged");
    let before = cluster.get("etcdcluster/example");

    for (bytes, cause) in damaged {
        fs::write(&backup, bytes).unwrap();
        let mut unpack = Etcd::program("etcdctl");
        unpack
            .args(["snapshot", "restore"])
            .arg(&backup)
            .current_dir(tempfile::tempdir_in(&folder).unwrap().keep());
        assert!(
            output(&mut unpack, "").is_err(),
            "etcd itself refuses a backup of which {cause}"
        );

        s3.upload("backups/etcd.db", &backup);
        cluster.apply(&s3.restore("example", "backups/etcd.db"));
        cluster.wait_for(RESTORE, "/status/succeeded", false);
        let reason = cluster.get(RESTORE)["status"]["reason"].to_string();
        assert!(reason.contains(cause), "{reason}");
        assert_eq!(cluster.get("etcdcluster/example"), before);
        cluster.kubectl(&["delete", RESTORE]);
    }
}

#[test]
#[ignore = "needs a control plane, SeaweedFS and 2 GiB of disk; ci/backends runs it"]
fn a_gibibyte_streams_through_in_little_memory_and_a_broken_stream_fails_the_pod() {
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("large");
    let file = File::create(&backup).unwrap();
    let small = fs::read(Etcd::snapshot(folder.path())).unwrap();
    file.write_all_at(&small[..small.len() - 32], 0).unwrap();
    for mebibyte in 1..=1024u64 {
        file.write_all_at(&mebibyte.to_be_bytes(), (mebibyte << 20) - 8)
            .unwrap();
    }
    let mut hash = Sha256::new();
    let mut mebibyte = vec![0; 1 << 20];
    let mut reader = File::open(&backup).unwrap();
    while reader.read_exact(&mut mebibyte).is_ok() {
        hash.update(&mebibyte);
    }
    file.write_all_at(&hash.finalize(), 1 << 30).unwrap();
    let (cluster, s3, operator) = begin("restore-large", &backup);
    let seed = Seed::of(&cluster, &operator);
    let fetched = seed.volume.path().join("latest.backup");
    seed.run("fetch-backup").unwrap();
    output(Command::new("cmp").args([&backup, &fetched]), "").unwrap();

    let status =
        fs::read_to_string(format!("/proc/{}/status", operator.process.child.id())).unwrap();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    let peak = peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024;
    println!("the operator's peak memory: {peak} MiB");
    assert!(peak < 100, "{peak} MiB");

    // curl cannot finish while nothing reads the pipe, so the store dies in mid-stream.
    fs::remove_file(&fetched).unwrap();
    output(Command::new("mkfifo").arg(&fetched), "").unwrap();
    let mut fetch = Process::start(
        &mut seed.command("fetch-backup"),
        tempfile::tempdir().unwrap(),
    );
    let mut pipe = File::open(&fetched).unwrap();
    drop(s3);
    assert!(std::io::copy(&mut pipe, &mut std::io::sink()).unwrap() < 1 << 30);
    assert!(!fetch.child.wait().unwrap().success());
}

/// Starts the servers, and applies a cluster and the store's secret.
fn prepare(namespace: &str) -> (Cluster, S3, Operator) {
    let cluster = Cluster::new(namespace);
    let s3 = S3::start();
    s3.curl("backups", &["-X", "PUT"]).unwrap();
    let operator = Operator::start(&cluster, &["--controllers=restore"]);
    cluster.apply(&json!({
        "apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdCluster",
        "metadata": {"name": "example"}, "spec": {"size": 1, "version": Etcd::version()},
    }));
    cluster.apply(&S3::aws_secret());
    (cluster, s3, operator)
}

/// As [`prepare`], and applies a restore from `backup`.
fn begin(namespace: &str, backup: &Path) -> (Cluster, S3, Operator) {
    let (cluster, s3, operator) = prepare(namespace);
    s3.upload("backups/etcd.db", backup);
    cluster.apply(&s3.restore("example", "backups/etcd.db"));
    (cluster, s3, operator)
}

/// A seed pod, with a folder for its volume and loopback ports for its addresses.
struct Seed {
    pod: Value,
    secret: Value,
    volume: TempDir,
    member: Etcd,
    backup_address: String,
}

impl Seed {
    fn of(cluster: &Cluster, operator: &Operator) -> Self {
        eventually("the seed pod is pending", || {
            cluster.get("pods")["items"][0]["status"]["phase"] == "Pending"
        });
        let pod = cluster.get("pods")["items"][0].take();
        Self {
            secret: cluster.get(&format!(
                "secret/{}",
                pod["metadata"]["name"].as_str().unwrap()
            )),
            pod,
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
        let containers = [
            items(&self.pod["spec"]["initContainers"]),
            items(&self.pod["spec"]["containers"]),
        ]
        .concat();
        let container = containers
            .iter()
            .find(|container| container["name"] == name)
            .unwrap();
        let words: Vec<_> = items(&container["command"])
            .iter()
            .map(|word| self.local(word.as_str().unwrap()))
            .collect();
        let mut command = match words[0].trim_start_matches("/usr/local/bin/") {
            program if program.starts_with("etcd") => Etcd::program(program),
            program => Command::new(program),
        };
        command.args(&words[1..]).env("no_proxy", "*");
        for variable in items(&container["env"]) {
            command.env(variable["name"].as_str().unwrap(), self.value(&variable));
        }
        command
    }

    fn value(&self, variable: &Value) -> String {
        let Some(key) = variable["valueFrom"]["secretKeyRef"]["key"].as_str() else {
            return variable["value"].as_str().unwrap().into();
        };
        assert_eq!(
            variable["valueFrom"]["secretKeyRef"]["name"],
            self.secret["metadata"]["name"]
        );
        String::from_utf8(
            BASE64_STANDARD
                .decode(self.secret["data"][key].as_str().unwrap())
                .unwrap(),
        )
        .unwrap()
    }

    fn local(&self, word: &str) -> String {
        let address = format!(
            "{}.example.{}.svc",
            self.name(),
            self.pod["metadata"]["namespace"].as_str().unwrap()
        );
        let word = word
            .replace("/var/etcd", self.volume.path().to_str().unwrap())
            .replace(
                "etcd-restore-operator.understudy-system.svc:19999",
                &self.backup_address,
            )
            .replace(&address, "0.0.0.0")
            .replace("http://0.0.0.0:2379", &self.member.client_url)
            .replace("http://0.0.0.0:2380", &self.member.peer_url);
        assert!(
            !word.contains(".svc") && !word.contains("0.0.0.0"),
            "{word} would leave loopback"
        );
        word
    }
}
