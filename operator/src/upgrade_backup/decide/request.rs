//! What the ClusterVersion asks of the backup.

use kube::ResourceExt;

use super::{RECENT_BACKUP, says};
use crate::etcd_cluster::given;
use crate::kit::{Custom, conditions, sha256};
use crate::upgrade_backup::resource::{ClusterVersion, Release, Update};

/// The first release of OpenShift that neither holds an update for a backup nor takes one itself.
/// See <https://github.com/openshift/cluster-version-operator/pull/968>.
const FIRST_WITHOUT_BACKUP: (u32, u32) = (4, 15);

/// The upgrade that the ClusterVersion describes.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::upgrade_backup) struct Request {
    /// Whether the upgrade needs a backup now.
    pub is_required: bool,
    /// Whether the upgrade goes ahead without waiting for its backup.
    pub is_unheld: bool,
    /// Whether the cluster's release has a backup controller of its own, which uses our pod's name
    /// and our condition.
    pub has_own_controller: bool,
    pub from: String,
    /// Tells this upgrade's backup from any other's.
    pub key: String,
}

impl Request {
    pub(in crate::upgrade_backup) fn of(version: &Custom<ClusterVersion>) -> Result<Self, String> {
        let update = version.spec.as_ref()?.desired_update.as_ref();
        let target = update
            .and_then(|update| given(&update.image).or(given(&update.version)))
            .unwrap_or("unknown");
        let completed = version
            .status
            .history
            .iter()
            .flatten()
            .find(|it| it.state.as_deref() == Some("Completed"));
        let from = completed
            .and_then(|update| given(&update.version))
            .unwrap_or("unknown");
        let accepted = conditions::find(
            version.status.conditions.as_deref().unwrap_or_default(),
            "ReleaseAccepted",
        );
        let is_held = accepted
            .is_some_and(|accepted| accepted.status == "False" && says(accepted, RECENT_BACKUP));
        let has_own_controller =
            minor_release(from).is_none_or(|release| release < FIRST_WITHOUT_BACKUP);
        let is_asked = update
            .zip(completed)
            .is_some_and(|(wanted, running)| differs(wanted, running));
        let is_unheld = is_asked && !is_held && !has_own_controller;
        Ok(Self {
            is_required: is_held || is_unheld,
            is_unheld,
            has_own_controller,
            from: from.to_owned(),
            key: sha256(format!(
                "{}/{from}/{target}",
                version.uid().unwrap_or_default()
            ))[..12]
                .to_owned(),
        })
    }

    /// How an approval of this request ends.
    pub(super) fn tag(&self) -> String {
        format!("{TAG_START}{})", self.key)
    }
}

/// How the end of every approval of ours starts.
pub(super) const TAG_START: &str = "(request ";

/// The major and minor number of a version such as `4.15.0-rc.1`.
fn minor_release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split(['.', '-']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// Whether `wanted` is another release than `running`. `spec.desiredUpdate` stays set after an
/// update, so its presence alone asks for nothing.
fn differs(wanted: &Release, running: &Update) -> bool {
    match (
        given(&wanted.image),
        given(&running.image),
        given(&wanted.version),
    ) {
        (Some(wanted), Some(running), _) => wanted != running,
        (_, _, Some(version)) => Some(version) != given(&running.version),
        (image, _, None) => image.is_some(),
    }
}
