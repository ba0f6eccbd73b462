//! SeaweedFS's S3 server, which checks signatures.

use std::process::Command;

use serde_json::{Value, json};

use super::{Process, eventually, free_ports, output};

pub struct S3 {
    _process: Process,
    pub endpoint: String,
}

impl S3 {
    pub const KEY_ID: &str = "test-key-id";
    pub const SECRET_KEY: &str = "test-secret-key";

    pub fn start() -> Self {
        let (folder, ports) = (tempfile::tempdir().unwrap(), free_ports::<8>());
        let identity = json!({
            "name": "test",
            "credentials": [{"accessKey": Self::KEY_ID, "secretKey": Self::SECRET_KEY}],
            "actions": ["Admin", "Read", "Write", "List", "Tagging"],
        });
        std::fs::write(
            folder.path().join("s3.json"),
            json!({"identities": [identity]}).to_string(),
        )
        .unwrap();
        let mut command = Command::new("weed");
        command.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.peers=none",
        ]);
        command.args([
            "-master.telemetry=false",
            "-volume.max=100",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
        ]);
        command.args([
            "-s3.allowDeleteBucketNotEmpty=false",
            "-s3.localSocket=s3.sock",
            "-filer.localSocket=filer.sock",
        ]);
        for (part, pair) in ["s3", "master", "volume", "filer"]
            .into_iter()
            .zip(ports.chunks(2))
        {
            command.args([
                format!("-{part}.port={}", pair[0]),
                format!("-{part}.port.grpc={}", pair[1]),
            ]);
        }
        let s3 = Self {
            _process: Process::start(&mut command, folder),
            endpoint: format!("http://127.0.0.1:{}", ports[0]),
        };
        eventually("SeaweedFS answers", || s3.curl("", &[]).is_ok());
        s3
    }

    /// A signed request for `path`, as in `curl("bucket/key", &["-T", file])`. An error holds S3's
    /// answer.
    pub fn curl(&self, path: &str, arguments: &[&str]) -> Result<String, String> {
        let mut curl = Command::new("curl");
        curl.args([
            "-sS",
            "--fail-with-body",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
        ]);
        curl.args([
            "-u",
            &format!("{}:{}", Self::KEY_ID, Self::SECRET_KEY),
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
        ]);
        output(
            curl.args(arguments)
                .arg(format!("{}/{path}", self.endpoint)),
            "",
        )
    }

    /// Stores `file` at `path`. SeaweedFS answers some seconds before it can store anything.
    pub fn upload(&self, path: &str, file: &std::path::Path) {
        eventually("the file is stored", || {
            self.curl(path, &["-T", file.to_str().unwrap()]).is_ok()
        });
    }

    /// The Secret `aws`, as an `EtcdRestore` wants it.
    pub fn aws_secret() -> Value {
        let credentials = format!(
            "[default]\naws_access_key_id = {}\naws_secret_access_key = {}\n",
            Self::KEY_ID,
            Self::SECRET_KEY
        );
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "aws"}, "stringData": {"credentials": credentials}})
    }

    /// An `EtcdRestore` of the cluster `name` from `path` on this server.
    pub fn restore(&self, name: &str, path: &str) -> Value {
        json!({
            "apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdRestore", "metadata": {"name": name},
            "spec": {
                "etcdCluster": {"name": name},
                "backupStorageType": "S3",
                "s3": {"path": path, "awsSecret": "aws", "endpoint": self.endpoint, "forcePathStyle": true},
            },
        })
    }
}
