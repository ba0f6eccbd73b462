//! What one reconcile of a cluster does: a status, and at most one change of membership.

pub(super) mod names;
pub(super) mod report;
#[cfg(test)]
mod tests;
pub(super) mod validate;

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;

use super::children::{Children, Peer, Start, is_outdated, running_version};
use super::resource::{Cluster, Phase, RESTORED_BY, Spec, Status};
use crate::kit::owner::is_deleting;
use crate::kit::pods;
use crate::outside::etcd::Member;

/// A valid cluster and what belongs to it.
pub(super) struct Observed<'a> {
    pub cluster: &'a Cluster,
    pub spec: &'a Spec,
    /// The pods that the cluster's uid owns, those being deleted included.
    pub pods: Vec<Arc<Pod>>,
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
    pub missing_services: Vec<String>,
    /// etcd's answer, if [`Observed::whom_to_ask`] named anyone.
    pub members: Option<Result<Vec<Member>, String>>,
    pub now: Timestamp,
    /// Random text that makes a new member's name differ from every earlier one.
    pub entropy: String,
}

/// A status and the actions to perform. The status is written first, so that it is never behind the
/// actions.
#[derive(Debug, PartialEq)]
pub(super) struct Decision {
    pub status: Status,
    pub actions: Vec<Action>,
    /// The version that the members run, which new ones get if the spec names none.
    pub version: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    CreateService(String),
    /// Announce a member to etcd, through these members.
    Add {
        peer: Peer,
        via: Vec<String>,
    },
    /// Create a member's claim and pod.
    Launch {
        name: String,
        start: Start,
    },
    Remove {
        id: u64,
        name: String,
        dead: bool,
        via: Vec<String>,
    },
    DeletePod(Arc<Pod>),
    /// Delete a pod that has not joined, to be made again, unless it has changed since it was read.
    WithdrawPod(Arc<Pod>),
    DeleteClaim(Arc<PersistentVolumeClaim>),
}

/// Whether nothing but the cluster's status is written.
pub(super) fn is_abandoned(cluster: &Cluster) -> bool {
    is_deleting(cluster) || cluster.status.phase == Some(Phase::Failed)
}

/// Whether the status names a member that has no pod among `pods`.
pub(super) fn lacks_a_reported_pod(cluster: &Cluster, pods: &[Arc<Pod>]) -> bool {
    let mut reported = cluster
        .status
        .members
        .iter()
        .flat_map(|it| it.ready.iter().chain(&it.unready));
    reported.any(|name| pods.iter().all(|pod| pod.name_any() != *name))
}

/// Whether what was found by its labels is too little to act on. A pod that has lost its labels
/// must not be taken for gone, and a member that leaves takes its claim along, labelled or not.
pub(super) fn needs_the_unlabelled(observed: &Observed<'_>) -> bool {
    // The status and the Services are written before the first pod.
    let is_new = observed.cluster.status.phase.is_none() && !observed.missing_services.is_empty();
    (observed.pods.is_empty() && !is_new)
        || lacks_a_reported_pod(observed.cluster, &observed.pods)
        || observed
            .members
            .iter()
            .flatten()
            .flatten()
            .any(|member| observed.pod(member.host_label()).is_none())
        || decide(observed)
            .actions
            .iter()
            .any(|action| matches!(action, Action::Remove { .. }))
}

pub(super) fn decide(observed: &Observed<'_>) -> Decision {
    let mut actions: Vec<_> = observed
        .missing_services
        .iter()
        .cloned()
        .map(Action::CreateService)
        .collect();
    if !observed.spec.is_paused() {
        actions.extend(observed.tend());
    }
    Decision {
        status: report::status(observed),
        actions,
        version: observed.running_version().map(String::from),
    }
}

impl Observed<'_> {
    /// The running pods, if the decision depends on etcd's member list; otherwise none.
    ///
    /// A pending pod is waited for, unless the spec has been edited so that it would be made
    /// otherwise or not at all.
    pub(super) fn whom_to_ask(&self) -> Vec<String> {
        let is_surplus =
            self.live_pods().filter(|pod| !pods::has_ended(pod)).count() > self.spec.size();
        let is_waiting = self.has_pending_pod()
            && !is_surplus
            && !self.live_pods().any(|pod| self.awaits_an_earlier_spec(pod));
        if self.spec.is_paused() || is_waiting {
            return Vec::new();
        }
        self.live_pods()
            .filter(|pod| pods::is_running(pod))
            .map(ResourceExt::name_any)
            .collect()
    }

    /// The version that the members run, if that is known.
    fn running_version(&self) -> Option<&str> {
        running_version(self.cluster, self.live_pods())
    }

    /// The cluster's phase. A cluster is `Creating` until it has had a pod. From then on it may
    /// hold data, and never starts afresh, unless that pod is a [false start](Self::false_start) or
    /// was deleted before it ran.
    fn phase(&self) -> Phase {
        let has_begun = match self.cluster.status.phase {
            Some(Phase::Running) => {
                self.live_pods().next().is_some()
                    || !report::awaits_only(&self.cluster.status, &self.first_name())
            }
            Some(Phase::Creating) => self.live_pods().next().is_some(),
            _ => !self.pods.is_empty(),
        };
        let is_restored = self.cluster.annotations().contains_key(RESTORED_BY);
        if is_restored || (has_begun && self.false_start().is_none()) {
            Phase::Running
        } else {
            Phase::Creating
        }
    }

    /// The first member's pod, if it does not run, etcd has never answered, and the spec has been
    /// edited since.
    fn false_start(&self) -> Option<&Arc<Pod>> {
        let [pod] = &self.pods[..] else { return None };
        let is_false = pod.name_any() == self.first_name()
            && !self.spec.is_paused()
            && !is_deleting(pod.as_ref())
            && !report::has_answered(&self.cluster.status)
            && (pods::phase(pod) == "Pending" || pods::has_ended(pod))
            && is_outdated(self.cluster, pod.as_ref());
        is_false.then_some(pod)
    }

    fn first_name(&self) -> String {
        names::first(
            &self.cluster.name_any(),
            &self.cluster.uid().unwrap_or_default(),
        )
    }

    fn pod(&self, name: &str) -> Option<&Arc<Pod>> {
        self.pods.iter().find(|pod| pod.name_any() == name)
    }

    fn live_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods
            .iter()
            .map(Arc::as_ref)
            .filter(|pod| !is_deleting(*pod))
    }

    /// Whether a pod neither runs nor has ended. One in phase `Unknown` may still run, so it is
    /// waited for too.
    fn has_pending_pod(&self) -> bool {
        self.live_pods()
            .any(|pod| !pods::is_running(pod) && !pods::has_ended(pod))
    }

    fn awaits_an_earlier_spec(&self, pod: &Pod) -> bool {
        pods::phase(pod) == "Pending" && is_outdated(self.cluster, pod)
    }

    fn runs(&self, member: &Member) -> bool {
        self.live_pods()
            .any(|pod| pod.name_any() == member.host_label() && pods::is_running(pod))
    }

    fn is_ready(&self, member: &Member) -> bool {
        self.live_pods()
            .any(|pod| pod.name_any() == member.host_label() && pods::is_ready(pod))
    }

    /// Whether the member was added and is yet to start. One that is not named like ours can be
    /// given no pod, and counts as dead.
    fn is_joining(&self, member: &Member) -> bool {
        !member.has_started()
            && member
                .host_label()
                .starts_with(&format!("{}-", self.cluster.name_any()))
    }

    fn tend(&self) -> Vec<Action> {
        if self.phase() == Phase::Creating {
            let launch = || {
                self.pods.is_empty().then(|| Action::Launch {
                    name: self.first_name(),
                    start: Start::Empty,
                })
            };
            return self
                .false_start()
                .cloned()
                .map(Action::WithdrawPod)
                .or_else(launch)
                .into_iter()
                .collect();
        }
        let Some(Ok(members)) = &self.members else {
            return Vec::new();
        };
        let mut members: Vec<_> = members.iter().collect();
        members.sort_by_key(|member| member.host_label());
        let mut actions = self.sweep(&members);
        actions.extend(self.change(&members));
        actions
    }

    /// Deletions of the pods and claims that have no member, while a ready majority holds the data.
    fn sweep(&self, members: &[&Member]) -> Vec<Action> {
        if !is_majority(members, |member| self.is_ready(member)) {
            return Vec::new();
        }
        self.deletions(|name| members.iter().all(|member| member.host_label() != name))
    }

    fn change(&self, members: &[&Member]) -> Vec<Action> {
        let is_surplus = members.len() > self.spec.size();
        // `members` is sorted, and of equals `max_by_key` gives the last.
        let weakest = members
            .iter()
            .max_by_key(|it| (!it.has_started(), !self.runs(it), !self.is_ready(it)));
        if let Some(leaver) = weakest.filter(|member| is_surplus && self.can_spare(member, members))
        {
            return self.remove(leaver, members, false);
        }
        // A joining member counts towards quorum, so starting it comes before judging that.
        if let Some(new) = members.iter().find(|member| self.is_joining(member)) {
            return self.start(new.host_label(), members).into_iter().collect();
        }
        match members.iter().find(|member| !self.runs(member)) {
            _ if self.has_pending_pod() => Vec::new(),
            Some(dead) if self.can_spare(dead, members) => self.remove(dead, members, true),
            None if members.len() < self.spec.size() => self.add(members),
            _ => Vec::new(),
        }
    }

    /// Whether etcd can agree to remove `leaver`, and a ready majority of the rest holds the data
    /// once its disk is gone.
    fn can_spare(&self, leaver: &Member, members: &[&Member]) -> bool {
        let rest: Vec<_> = members
            .iter()
            .copied()
            .filter(|member| member.id != leaver.id)
            .collect();
        is_majority(members, |member| self.runs(member))
            && is_majority(&rest, |member| self.is_ready(member))
    }

    fn start(&self, name: &str, members: &[&Member]) -> Option<Action> {
        match self.pod(name) {
            None => Some(Action::Launch {
                name: name.into(),
                start: Start::Join(peers(members)),
            }),
            Some(pod) if is_deleting(pod.as_ref()) => None,
            Some(pod) if pods::has_ended(pod) => Some(Action::DeletePod(pod.clone())),
            Some(pod) => self
                .awaits_an_earlier_spec(pod)
                .then(|| Action::WithdrawPod(pod.clone())),
        }
    }

    fn add(&self, members: &[&Member]) -> Vec<Action> {
        let Self {
            cluster,
            spec,
            entropy,
            ..
        } = self;
        let name = names::next(
            &cluster.name_any(),
            members.iter().map(|member| member.host_label()),
            entropy,
        );
        let peer = Children::new(cluster, spec, None).peer(&name);
        let start = Start::Join(peers(members).into_iter().chain([peer.clone()]).collect());
        vec![
            Action::Add {
                peer,
                via: self.running(members),
            },
            Action::Launch { name, start },
        ]
    }

    fn remove(&self, member: &Member, members: &[&Member], dead: bool) -> Vec<Action> {
        let name = member.host_label();
        let via = self
            .running(members)
            .into_iter()
            .filter(|other| other != name)
            .collect();
        let removal = Action::Remove {
            id: member.id,
            name: name.into(),
            dead,
            via,
        };
        [removal]
            .into_iter()
            .chain(self.deletions(|other| other == name))
            .collect()
    }

    fn running(&self, members: &[&Member]) -> Vec<String> {
        members
            .iter()
            .filter(|member| self.runs(member))
            .map(|member| member.host_label().to_owned())
            .collect()
    }

    /// Deletions of the pods and claims with a matching name, unless they are going already.
    fn deletions(&self, matches: impl Fn(&str) -> bool) -> Vec<Action> {
        let pods = self
            .pods
            .iter()
            .filter(|pod| !is_deleting(pod.as_ref()) && matches(&pod.name_any()));
        let claims = self
            .claims
            .iter()
            .filter(|claim| !is_deleting(claim.as_ref()) && matches(&claim.name_any()));
        pods.cloned()
            .map(Action::DeletePod)
            .chain(claims.cloned().map(Action::DeleteClaim))
            .collect()
    }
}

fn is_majority(members: &[&Member], counts: impl Fn(&Member) -> bool) -> bool {
    members.iter().filter(|member| counts(member)).count() > members.len() / 2
}

fn peers(members: &[&Member]) -> Vec<Peer> {
    let urls = members.iter().flat_map(|member| {
        member
            .peer_urls
            .iter()
            .map(move |url| (member.host_label(), url))
    });
    urls.map(|(name, url)| Peer {
        name: name.into(),
        url: url.clone(),
    })
    .collect()
}
