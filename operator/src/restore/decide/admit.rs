//! The checks before a restore touches anything.

use std::time::Duration;

use kube::ResourceExt;
use serde::Deserialize;
use tokio::time::Instant;

use crate::etcd_cluster::{self, Cluster, given};
use crate::kit::{Key, Result, owner};
use crate::restore::resource::{ProvenBackup, Restore, Spec};
use crate::store::Source;

/// Why a restore cannot begin, as its `reason` will say.
#[derive(Debug, PartialEq)]
pub(in crate::restore) enum Refusal {
    Final(String),
    /// The cause may clear by itself.
    Temporary(String),
}

/// Where a backup is.
pub(in crate::restore) struct Location {
    pub source: Source,
    pub path: String,
    pub secret: Option<String>,
}

/// Checks all that the restore says by itself.
pub(in crate::restore) fn location(restore: &Restore) -> Result<Location, String> {
    let invalid = |why: &String| format!("invalid restore source: {why}");
    let spec = restore.spec.as_ref().map_err(invalid)?;
    let name = restore.name_any();
    let cluster = spec
        .etcd_cluster
        .as_ref()
        .and_then(|cluster| given(&cluster.name))
        .unwrap_or_default();
    if name != cluster {
        return Err(format!(
            "failed to handle restore CR: EtcdRestore CR name({name}) must be the same as EtcdCluster name({cluster})"
        ));
    }
    let location = locate(spec).map_err(|why| invalid(&why))?;
    // A restore that has begun without a secret reads a public object, and must be able to finish.
    if location.secret.is_none() && restore.status.phase.is_none() {
        let why = "workload identity and the node's own account are not supported";
        return Err(invalid(&format!("{}: {why}", missing("gcs.gcpSecret"))));
    }
    Ok(location)
}

/// Where the backup was when it was proven, whatever the spec says now.
pub(in crate::restore) fn proven_location(proven: &ProvenBackup) -> Result<Location, String> {
    let source = Spec::deserialize(&proven.source).map_err(|error| error.to_string());
    source
        .and_then(|source| locate(&source))
        .map_err(|why| format!("invalid status.backup.source: {why}"))
}

fn locate(spec: &Spec) -> Result<Location, String> {
    let optional = |text: &Option<String>| given(text).map(String::from);
    let required = |text, field: &str| optional(text).ok_or_else(|| missing(field));
    let (source, path, secret) = match given(&spec.backup_storage_type).unwrap_or_default() {
        "S3" => {
            let s3 = spec.s3.as_ref().ok_or_else(|| missing("s3"))?;
            let path = object_path(&s3.path, "s3")?;
            let force_path_style = s3.force_path_style == Some(true);
            let source = Source::S3 {
                path: path.clone(),
                endpoint: optional(&s3.endpoint),
                force_path_style,
            };
            (
                source,
                path,
                Some(required(&s3.aws_secret, "s3.awsSecret")?),
            )
        }
        "ABS" => {
            let abs = spec.abs.as_ref().ok_or_else(|| missing("abs"))?;
            let path = object_path(&abs.path, "abs")?;
            (
                Source::Abs { path: path.clone() },
                path,
                Some(required(&abs.abs_secret, "abs.absSecret")?),
            )
        }
        "GCS" => {
            let gcs = spec.gcs.as_ref().ok_or_else(|| missing("gcs"))?;
            let path = object_path(&gcs.path, "gcs")?;
            (
                Source::Gcs { path: path.clone() },
                path,
                optional(&gcs.gcp_secret),
            )
        }
        "OSS" => {
            let oss = spec.oss.as_ref().ok_or_else(|| missing("oss"))?;
            let path = object_path(&oss.path, "oss")?;
            let source = Source::Oss {
                path: path.clone(),
                endpoint: optional(&oss.endpoint),
            };
            (
                source,
                path,
                Some(required(&oss.oss_secret, "oss.ossSecret")?),
            )
        }
        other => {
            return Err(format!(
                "spec.backupStorageType must be S3, ABS, GCS or OSS, not {other:?}"
            ));
        }
    };
    Ok(Location {
        source,
        path,
        secret,
    })
}

fn missing(field: &str) -> String {
    format!("spec.{field} is required")
}

fn object_path(path: &Option<String>, block: &str) -> Result<String, String> {
    let path = given(path).ok_or_else(|| missing(&format!("{block}.path")))?;
    match path.split_once('/') {
        Some((bucket, key)) if !bucket.is_empty() && !key.is_empty() => Ok(path.to_owned()),
        _ => Err(format!(
            "spec.{block}.path must be <bucket>/<key>, not {path:?}"
        )),
    }
}

/// The paths of the fields that are accepted but not acted on.
pub(in crate::restore) fn ignored(spec: &Spec) -> Vec<String> {
    let chosen = given(&spec.backup_storage_type)
        .unwrap_or_default()
        .to_lowercase();
    let blocks = [
        ("s3", spec.s3.is_some()),
        ("abs", spec.abs.is_some()),
        ("gcs", spec.gcs.is_some()),
        ("oss", spec.oss.is_some()),
    ];
    let unused = blocks
        .into_iter()
        .filter(|&(block, present)| present && block != chosen);
    unused
        .map(|(block, _)| format!("spec.{block}"))
        .chain(spec.other.paths("spec"))
        .collect()
}

/// Judges the answer to a read of the cluster. Its health is of no interest: a restore is how a
/// dead one comes back.
pub(in crate::restore) fn cluster(
    key: &Key,
    read: Result<Option<Cluster>>,
) -> Result<Cluster, Refusal> {
    let why = match read {
        Ok(Some(cluster)) if owner::is_deleting(&cluster) => "it is being deleted".to_owned(),
        Ok(Some(cluster)) => return validate(&cluster).map(|()| cluster).map_err(Refusal::Final),
        Ok(None) => "not found".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Refusal::Temporary(format!(
        "prepare seed failed: failed to get reference EtcdCluster({key}): {why}"
    )))
}

pub(super) fn validate(cluster: &Cluster) -> Result<(), String> {
    etcd_cluster::valid(cluster)
        .map(drop)
        .map_err(|why| format!("prepare seed failed: invalid cluster spec: {why}"))
}

/// One restore's failed checks so far. Reconciles that watches bring early use up no retry.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::restore) struct Retries {
    /// What was checked; a change to it is worth an early look.
    pub subject: String,
    pub failures: u32,
    pub due: Instant,
}

impl Retries {
    /// How long there is no point in checking again.
    pub(in crate::restore) fn rest(&self, subject: &str, now: Instant) -> Option<Duration> {
        (self.subject == subject && now < self.due).then(|| self.due - now)
    }

    /// The record after one more failed check, or `None` if that was the last of `limit` retries.
    pub(in crate::restore) fn after(
        last: Option<Self>,
        subject: String,
        limit: u32,
        now: Instant,
    ) -> Option<Self> {
        match last {
            Some(last) if now < last.due => Some(Self { subject, ..last }),
            last => {
                let failures = last.map_or(0, |last| last.failures);
                let due = now + super::policy().backoff(failures);
                (failures < limit).then_some(Self {
                    subject,
                    failures: failures + 1,
                    due,
                })
            }
        }
    }
}
