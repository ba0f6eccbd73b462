//! The deletion flow on a real S3 server.

use serde_json::json;

use crate::support::{Cluster, Operator, S3, eventually};

const OBJECT: &str = "backupinfrastructure/real-bucket";

#[test]
#[ignore = "needs a control plane and SeaweedFS; ci/backends runs it"]
fn a_bucket_is_made_filled_past_a_page_and_removed() {
    let (cluster, s3) = (Cluster::new("bucket"), S3::start());
    let operator = Operator::start(&cluster, &["--controllers=deletion"]);
    cluster.apply(&json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "seed"},
        "stringData": {"accessKeyID": S3::KEY_ID, "secretAccessKey": "a-wrong-key", "endpoint": s3.endpoint},
    }));
    cluster.apply(&json!({
        "apiVersion": "garden.sapcloud.io/v1beta1", "kind": "Seed", "metadata": {"name": "local"},
        "spec": {"cloud": {"region": "eu-west-1"}, "secretRef": {"name": "seed", "namespace": "bucket"}},
    }));
    cluster.apply(&json!({
        "apiVersion": "garden.sapcloud.io/v1beta1", "kind": "BackupInfrastructure", "metadata": {"name": "real-bucket"},
        "spec": {"seed": "local", "shootUID": "1"},
    }));
    cluster.wait_for(OBJECT, "/status/lastError/codes/0", "ERR_INFRA_UNAUTHORIZED");

    cluster.patch("secret/seed", &json!({"stringData": {"secretAccessKey": S3::SECRET_KEY}}));
    cluster.wait_for(OBJECT, "/status/lastOperation/state", "Succeeded");
    assert!(s3.curl("real-bucket?tagging=", &[]).unwrap().contains("bucket/real-bucket/1"));

    let upload = ["-X", "PUT", "--data-binary", "snapshot"];
    s3.curl("real-bucket/backup-[1-1100]", &upload).unwrap();
    s3.curl("real-bucket/odd%20%2B%26%3C%C3%A9", &upload).unwrap();
    assert!(s3.curl("real-bucket?list-type=2&max-keys=1000", &[]).unwrap().contains("<IsTruncated>true"));

    cluster.kubectl(&["delete", OBJECT, "--wait=false"]);
    eventually("the object is gone", || cluster.get(OBJECT).is_null());
    assert!(s3.curl("real-bucket?tagging=", &[]).unwrap_err().contains("NoSuchBucket"));
    assert!(cluster.get("namespace/backup--real-bucket").is_null());

    let told = operator.process.log() + &cluster.get("events").to_string();
    assert!(told.contains("SignatureDoesNotMatch"));
    for secret in [S3::KEY_ID, S3::SECRET_KEY, "a-wrong-key"] {
        assert!(!told.contains(secret), "{secret} is in a log or an event");
    }
}
