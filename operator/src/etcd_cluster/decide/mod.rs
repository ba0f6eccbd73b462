//! What one pass over a cluster does: a status, and at most one change of membership.

pub(super) mod names;
#[cfg(test)]
mod tests;
pub(super) mod validate;

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;

use super::children::{CLIENT_PORT, Children, Peer, Start, VERSION_ANNOTATION, service_names};
use super::resource::{Cluster, Members, Phase, RESTORED_BY, Spec, Status};
use crate::kit::conditions::{self, Condition};
use crate::kit::owner::is_deleting;
use crate::kit::{pods, stamp};
use crate::outside::etcd::Member;

/// A valid cluster and what belongs to it.
pub(super) struct Observed<'a> {
    pub cluster: &'a Cluster,
    pub spec: &'a Spec,
    /// The pods that its uid owns, those being deleted included.
    pub pods: Vec<Arc<Pod>>,
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
    pub missing_services: Vec<String>,
    /// etcd's answer, if [`Observed::whom_to_ask`] named anyone and there was one.
    pub members: Option<Vec<Member>>,
    pub now: Timestamp,
    /// Makes a new member's name differ from every earlier one.
    pub entropy: String,
}

/// The status is written first, so that it is never behind the actions.
#[derive(Debug, PartialEq)]
pub(super) struct Decision {
    pub status: Status,
    pub actions: Vec<Action>,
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
    DeleteClaim(Arc<PersistentVolumeClaim>),
}

/// Whether the cluster is left entirely alone.
pub(super) fn is_abandoned(cluster: &Cluster) -> bool {
    is_deleting(cluster) || cluster.status.phase == Some(Phase::Failed)
}

/// Whether what was found by its labels is too little to act on. A pod that has lost its labels must not be taken for
/// gone, and a member that leaves takes its claim along, labelled or not.
pub(super) fn needs_the_unlabelled(observed: &Observed<'_>) -> bool {
    let reported = observed.cluster.status.members.iter().flat_map(|it| it.ready.iter().chain(&it.unready));
    let mut members = reported.map(String::as_str).chain(observed.members.iter().flatten().map(Member::host_label));
    // The status and the Services are written before the first pod.
    let is_new = observed.cluster.status.phase.is_none() && !observed.missing_services.is_empty();
    (observed.pods.is_empty() && !is_new)
        || members.any(|name| observed.pods.iter().all(|pod| pod.name_any() != name))
        || decide(observed).actions.iter().any(|action| matches!(action, Action::Remove { .. }))
}

pub(super) fn decide(observed: &Observed<'_>) -> Decision {
    let [client_service, _] = service_names(&observed.cluster.name_any());
    let status = Status {
        phase: Some(observed.phase()),
        reason: None,
        control_paused: observed.spec.is_paused().then_some(true),
        service_name: Some(client_service),
        client_port: Some(CLIENT_PORT),
        ..observed.cluster.status.clone()
    };
    let actions = observed.missing_services.iter().cloned().map(Action::CreateService).collect();
    let mut plan = Plan { observed, decision: Decision { status, actions } };
    if !observed.spec.is_paused() {
        plan.tend();
    }
    plan.decision
}

impl Observed<'_> {
    /// The running pods, if the decision depends on etcd's member list; otherwise none.
    pub(super) fn whom_to_ask(&self) -> Vec<String> {
        if self.spec.is_paused() || self.has_pending_pod() {
            return Vec::new();
        }
        self.live_pods().filter(|pod| pods::is_running(pod)).map(ResourceExt::name_any).collect()
    }

    /// A cluster is `Creating` until it has had a pod. From then on it may hold data, and never starts afresh.
    fn phase(&self) -> Phase {
        let is_restored = self.cluster.annotations().contains_key(RESTORED_BY);
        let has_begun = self.cluster.status.phase == Some(Phase::Running) || !self.pods.is_empty();
        if is_restored || has_begun { Phase::Running } else { Phase::Creating }
    }

    fn live_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().map(Arc::as_ref).filter(|pod| !is_deleting(*pod))
    }

    fn live_pod(&self, name: &str) -> Option<&Pod> {
        self.live_pods().find(|pod| pod.name_any() == name)
    }

    /// A pod in phase `Unknown` may still run, so it is waited for too.
    fn has_pending_pod(&self) -> bool {
        self.live_pods().any(|pod| !pods::is_running(pod) && !pods::has_ended(pod))
    }

    fn runs(&self, name: &str) -> bool {
        self.live_pod(name).is_some_and(pods::is_running)
    }

    /// Deletions of the pods and claims with a matching name, unless they are going already.
    fn deletions(&self, matches: impl Fn(&str) -> bool) -> Vec<Action> {
        let pods = self.pods.iter().filter(|pod| !is_deleting(pod.as_ref()) && matches(&pod.name_any()));
        let claims = self.claims.iter().filter(|claim| !is_deleting(claim.as_ref()) && matches(&claim.name_any()));
        pods.cloned().map(Action::DeletePod).chain(claims.cloned().map(Action::DeleteClaim)).collect()
    }
}

struct Plan<'a> {
    observed: &'a Observed<'a>,
    decision: Decision,
}

impl Plan<'_> {
    fn tend(&mut self) {
        let observed = self.observed;
        if observed.phase() == Phase::Creating {
            let name = names::first(&observed.cluster.name_any(), &observed.cluster.uid().unwrap_or_default());
            self.decision.actions.push(Action::Launch { name, start: Start::Empty });
        } else if let Some(members) = &observed.members {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|member| member.host_label());
            self.report_members(members.iter().map(|member| member.host_label().to_owned()));
            self.decision.status.size = Some(members.len());
            let actions = self.repair(&members).unwrap_or_else(|| self.scale(&members));
            self.decision.actions.extend(actions);
        } else if observed.whom_to_ask().is_empty() {
            self.report_members(observed.live_pods().map(ResourceExt::name_any));
            if observed.has_pending_pod() {
                self.decision.status.size = Some(observed.live_pods().count());
            } else {
                self.report_quorum_lost();
            }
        }
    }

    /// What must happen before the size may change; `None` if every member runs and nothing else does.
    fn repair(&mut self, members: &[&Member]) -> Option<Vec<Action>> {
        let observed = self.observed;
        // An unstarted member counts towards quorum, so starting it comes before judging that. One that is not
        // named like ours can be given no pod, and counts as dead.
        let prefix = format!("{}-", observed.cluster.name_any());
        if let Some(new) = members.iter().find(|m| !m.has_started() && m.host_label().starts_with(&prefix)) {
            return Some(self.start(new.host_label(), members).into_iter().collect());
        }
        if self.running(members).len() <= members.len() / 2 {
            self.report_quorum_lost();
            return Some(Vec::new());
        }
        if conditions::find(&self.decision.status.conditions, "Available").is_some() {
            self.report_available();
        }
        let strays = observed.deletions(|name| members.iter().all(|member| member.host_label() != name));
        if !strays.is_empty() {
            return Some(strays);
        }
        let dead = members.iter().find(|member| !observed.runs(member.host_label()))?;
        Some(self.remove(dead, members))
    }

    fn start(&self, name: &str, members: &[&Member]) -> Option<Action> {
        match self.observed.pods.iter().find(|pod| pod.name_any() == name) {
            None => Some(Action::Launch { name: name.into(), start: Start::Join(peers(members)) }),
            Some(pod) if pods::has_ended(pod) && !is_deleting(pod.as_ref()) => Some(Action::DeletePod(pod.clone())),
            Some(_) => None,
        }
    }

    fn scale(&mut self, members: &[&Member]) -> Vec<Action> {
        let desired = usize::try_from(self.observed.spec.size.unwrap_or(1)).unwrap_or(1);
        let sizes = format!("Current cluster size: {}, desired cluster size: {desired}", members.len());
        if members.len() < desired {
            self.report("Scaling", "True", "Scaling up", &sizes);
            return self.add(members);
        }
        if let Some(last) = members[desired..].last() {
            self.report("Scaling", "True", "Scaling down", &sizes);
            return self.remove(last, members);
        }
        conditions::remove(&mut self.decision.status.conditions, "Scaling");
        self.report_available();
        let oldest = members.first().and_then(|member| self.observed.live_pod(member.host_label()));
        let version = oldest.and_then(|pod| pod.annotations().get(VERSION_ANNOTATION));
        self.decision.status.current_version = Some(version.map_or(self.observed.spec.version(), |v| v).into());
        Vec::new()
    }

    fn add(&self, members: &[&Member]) -> Vec<Action> {
        let Observed { cluster, spec, entropy, .. } = self.observed;
        let name = names::next(&cluster.name_any(), members.iter().map(|member| member.host_label()), entropy);
        let peer = Children::new(cluster, spec).peer(&name);
        let start = Start::Join(peers(members).into_iter().chain([peer.clone()]).collect());
        vec![Action::Add { peer, via: self.running(members) }, Action::Launch { name, start }]
    }

    fn remove(&self, member: &Member, members: &[&Member]) -> Vec<Action> {
        let name = member.host_label();
        let via = self.running(members).into_iter().filter(|other| other != name).collect();
        let removal = Action::Remove { id: member.id, name: name.into(), dead: !self.observed.runs(name), via };
        [removal].into_iter().chain(self.observed.deletions(|other| other == name)).collect()
    }

    fn running(&self, members: &[&Member]) -> Vec<String> {
        let names = members.iter().map(|member| member.host_label());
        names.filter(|name| self.observed.runs(name)).map(String::from).collect()
    }

    fn report_members(&mut self, names: impl Iterator<Item = String>) {
        let (ready, unready) = names.partition(|name| self.observed.live_pod(name).is_some_and(pods::is_ready));
        self.decision.status.members = Some(Members { ready, unready });
    }

    fn report_available(&mut self) {
        self.report("Available", "True", "Cluster available", "");
    }

    fn report_quorum_lost(&mut self) {
        self.report("Available", "False", "Quorum lost", "Too few members run. Restore the cluster from a backup.");
    }

    fn report(&mut self, kind: &str, status: &str, reason: &str, message: &str) {
        let now = self.observed.now;
        let wanted = Condition { last_update_time: Some(stamp(now)), ..Condition::new(kind, status, reason, message) };
        conditions::set(&mut self.decision.status.conditions, wanted, now);
    }
}

fn peers(members: &[&Member]) -> Vec<Peer> {
    let urls = members.iter().flat_map(|member| member.peer_urls.iter().map(move |url| (member.host_label(), url)));
    urls.map(|(name, url)| Peer { name: name.into(), url: url.clone() }).collect()
}
