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
    cluster.wait_for(
        OBJECT,
        "/status/lastError/codes/0",
        "ERR_INFRA_UNAUTHORIZED",
    );

    cluster.patch(
        "secret/seed",
        &json!({"stringData": {"secretAccessKey": S3::SECRET_KEY}}),
    );
    cluster.wait_for(OBJECT, "/status/lastOperation/state", "Succeeded");
    assert!(
        s3.curl("real-bucket?tagging=", &[])
            .unwrap()
            .contains("bucket/real-bucket/1")
    );

    let upload = ["-X", "PUT", "--data-binary", "snapshot"];
    s3.curl("real-bucket/backup-[1-1100]", &upload).unwrap();
    s3.curl("real-bucket/odd%20%2B%26%3C%C3%A9", &upload)
        .unwrap();
    assert!(
        s3.curl("real-bucket?list-type=2&max-keys=1000", &[])
            .unwrap()
            .contains("<IsTruncated>true")
    );

    cluster.kubectl(&["delete", OBJECT, "--wait=false"]);
    eventually("the object is gone", || cluster.get(OBJECT).is_null());
    assert!(
        s3.curl("real-bucket?tagging=", &[])
            .unwrap_err()
            .contains("NoSuchBucket")
    );
    assert!(cluster.get("namespace/backup--real-bucket").is_null());

    let told = operator.process.log() + &cluster.get("events").to_string();
    assert!(told.contains("SignatureDoesNotMatch"));
    for secret in [S3::KEY_ID, S3::SECRET_KEY, "a-wrong-key"] {
        assert!(!told.contains(secret), "{secret} is in a log or an event");
    }
}

/// Makes a Seed with the cluster's name whose account is `s3`'s, and an object for each of
/// `buckets`.
fn apply_objects(cluster: &Cluster, s3: &S3, buckets: &[&str]) {
    cluster.apply(&json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "seed"},
        "stringData": {"accessKeyID": S3::KEY_ID, "secretAccessKey": S3::SECRET_KEY, "endpoint": s3.endpoint},
    }));
    cluster.apply(&json!({
        "apiVersion": "garden.sapcloud.io/v1beta1", "kind": "Seed", "metadata": {"name": cluster.namespace},
        "spec": {"cloud": {"region": "eu-west-1"}, "secretRef": {"name": "seed", "namespace": cluster.namespace}},
    }));
    for name in buckets {
        cluster.apply(&json!({
            "apiVersion": "garden.sapcloud.io/v1beta1", "kind": "BackupInfrastructure", "metadata": {"name": name},
            "spec": {"seed": cluster.namespace, "shootUID": "1"},
        }));
    }
}

/// SeaweedFS answers some seconds before it can store anything.
fn put(s3: &S3, path: &str, body: &str) {
    let arguments = [
        "-X",
        "PUT",
        "-H",
        "content-type: application/xml",
        "--data-binary",
        body,
    ];
    eventually("it is stored", || s3.curl(path, &arguments).is_ok());
}

#[test]
#[ignore = "needs a control plane and SeaweedFS; ci/backends runs it"]
fn a_versioned_bucket_is_removed_with_its_versions_markers_and_uploads() {
    let cluster = Cluster::new("versioned");
    let s3 = S3::start();
    let _operator = Operator::start(&cluster, &["--controllers=deletion"]);
    let object = "backupinfrastructure/versioned";
    apply_objects(&cluster, &s3, &["versioned"]);
    cluster.wait_for(object, "/status/lastOperation/state", "Succeeded");

    put(&s3, "versioned/from-before", "snapshot");
    put(
        &s3,
        "versioned?versioning=",
        "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>",
    );
    for body in ["older", "newer"] {
        put(&s3, "versioned/backup-[1-350]", body);
        put(&s3, "versioned/odd%20%2B%26%3C%C3%A9", body);
    }
    s3.curl("versioned/backup-[1-320]", &["-X", "DELETE"])
        .unwrap();
    s3.curl("versioned/unfinished%20%2B?uploads=", &["-X", "POST"])
        .unwrap();
    let versions = s3.curl("versioned?max-keys=1000&versions=", &[]).unwrap();
    assert!(versions.contains("<DeleteMarker>") && versions.contains("<IsTruncated>true"));
    assert!(
        s3.curl("versioned?uploads=", &[])
            .unwrap()
            .contains("<UploadId>")
    );
    assert!(
        s3.curl("versioned", &["-X", "DELETE"])
            .unwrap_err()
            .contains("BucketNotEmpty")
    );

    cluster.kubectl(&["delete", object, "--wait=false"]);
    eventually("the object is gone", || cluster.get(object).is_null());
    assert!(
        s3.curl("versioned?tagging=", &[])
            .unwrap_err()
            .contains("NoSuchBucket")
    );
    let events = cluster.get("events").to_string();
    assert!(
        !events.contains("DeleteError"),
        "the first run failed: {events}"
    );
}

#[test]
#[ignore = "needs a control plane and SeaweedFS; ci/backends runs it"]
fn a_strangers_buckets_outlive_objects_of_their_names() {
    let cluster = Cluster::new("strangers");
    let s3 = S3::start();
    let _operator = Operator::start(&cluster, &["--controllers=deletion"]);
    let buckets = ["named", "untagged"];
    for name in buckets {
        s3.curl(name, &["-X", "PUT"]).unwrap();
    }
    put(
        &s3,
        "named?tagging=",
        "<Tagging><TagSet><Tag><Key>Name</Key><Value>named</Value></Tag></TagSet></Tagging>",
    );
    put(&s3, "named/invoices.csv", "precious");

    apply_objects(&cluster, &s3, &buckets);
    for name in buckets {
        let object = format!("backupinfrastructure/{name}");
        let refusal = format!("Failed to create bucket {name}: it has no owner mark.");
        cluster.wait_for(&object, "/status/lastError/description", refusal);
        cluster.kubectl(&["delete", &object, "--wait=false"]);
        eventually("the object is gone", || cluster.get(&object).is_null());
    }
    assert_eq!(s3.curl("named/invoices.csv", &[]).unwrap(), "precious");
    assert!(s3.curl("untagged?list-type=2", &[]).is_ok());
}
