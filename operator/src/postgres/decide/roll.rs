//! The next step towards pods that are up to date, run with the right parameters and have their
//! master in a place where it can stay.
//!
//! A pod that serves is disturbed only while the cluster is ready, and the master only after a
//! switchover.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Endpoints, Pod};
use kube::ResourceExt;

use super::dcs::ManagedConfig;
use super::member::{self, Member, is_master, serves};
use super::pods::{Pods, Readiness, node_name};
use super::spec::Desired;
use crate::kit::{owner, pods, workload};

/// How long an outdated pod that runs is given to get its role.
const START_UP: Duration = Duration::from_secs(30);
/// Spilo's `maximum_lag_on_failover`. A manifest can ask for less.
const LARGEST_LAG: u64 = 32 << 20;

#[derive(Debug, PartialEq)]
pub(in crate::postgres) enum Step<'a> {
    Done,
    /// Report this fault at once.
    Fail(String),
    /// Wait for pods, for the reason given.
    Wait(String),
    /// Wait for the StatefulSet controller or for the next reconcile's write to the StatefulSet.
    AwaitStatefulSet,
    /// Delete an outdated pod.
    Replace(&'a Pod),
    /// Delete a master that must leave its node and of which Patroni has no record, so that no
    /// switchover can be asked.
    Evict(&'a Pod),
    /// Have Patroni hand over from this master to [`Roll::successor`].
    Switch(&'a Pod),
    /// Have Patroni restart Postgres in this pod.
    Restart(&'a Pod),
}

/// What the next step follows from.
pub(in crate::postgres) struct Roll<'a> {
    pub desired: &'a Desired,
    pub pods: &'a Pods<'a>,
    /// The pods' nodes that are cordoned.
    pub cordoned: BTreeSet<&'a str>,
    pub managed_config: ManagedConfig,
    pub now: Timestamp,
    /// Whether the time limit of the present wait has passed.
    pub is_overdue: bool,
    /// Whether an earlier reconcile has found a switchover or a restart due.
    pub has_asked: bool,
}

impl<'a> Roll<'a> {
    pub(in crate::postgres) fn next(&self) -> Step<'a> {
        let pods = self.pods;
        let readiness = pods.readiness();
        if let Readiness::SeveralMasters(fault) = readiness {
            return Step::Fail(fault);
        }
        let has_records = pods.kept().any(|pod| Member::of(pod).is_some());
        let leaving = pods.master().filter(|master| self.must_leave(master));
        // A pod would come back from the old template, and have to go again.
        let replace = |pod| {
            if workload::is_stale(pods.set) {
                Step::AwaitStatefulSet
            } else {
                Step::Replace(pod)
            }
        };

        if let Some(pod) = self.broken() {
            return replace(pod);
        }
        if let Some(master) = leaving.filter(|_| has_records) {
            return Step::Switch(master);
        }
        if let Readiness::NotReady(why) = readiness {
            return Step::Wait(why);
        }
        if workload::replicas(pods.set) != self.desired.instances {
            return Step::AwaitStatefulSet;
        }
        let has_surplus = pods.pods.len() > pods.kept().count();
        match pods
            .kept()
            .filter(|pod| pods.is_outdated(pod))
            .min_by_key(|pod| is_master(pod))
        {
            Some(_) if has_surplus => Step::Wait("a surplus pod has not gone".into()),
            Some(pod) if is_master(pod) && has_records && self.desired.instances > 1 => {
                Step::Switch(pod)
            }
            Some(pod) => replace(pod),
            None => leaving
                .map(Step::Evict)
                .or_else(|| self.pending().map(Step::Restart))
                .unwrap_or(Step::Done),
        }
    }

    /// An outdated pod that does not serve. The template may be what it lacks, so it does not wait
    /// for a ready cluster.
    fn broken(&self) -> Option<&'a Pod> {
        let idle = self.pods.kept().filter(|pod| !serves(pod));
        let is_electing = self.pods.master().is_none() && self.pods.kept().any(serves);
        let is_template_in_doubt = idle
            .clone()
            .any(|pod| !self.pods.is_outdated(pod) || owner::is_deleting(pod));
        let has_had_its_time = |pod: &Pod| {
            self.is_overdue
                || !is_electing && !is_template_in_doubt && pods::aged(pod, START_UP) <= self.now
        };
        let outdated = idle.filter(|pod| self.pods.is_outdated(pod) && !owner::is_deleting(*pod));
        let broken = outdated.filter(|pod| !pods::is_ready(pod) || has_had_its_time(pod));
        broken.min_by_key(|pod| member::role(pod) == Some("master"))
    }

    fn is_cordoned(&self, pod: &Pod) -> bool {
        node_name(pod).is_some_and(|node| self.cordoned.contains(node))
    }

    /// The replicas that outlast a scale-down.
    fn replicas(&self) -> impl Iterator<Item = &'a Pod> {
        let remaining = self
            .pods
            .pods
            .range(..self.desired.instances)
            .map(|(_, pod)| *pod);
        remaining.filter(|pod| serves(pod) && !is_master(pod))
    }

    fn is_surplus(&self, pod: &Pod) -> bool {
        workload::ordinal(&pod.name_any(), &self.pods.set.name_any())
            >= Some(self.desired.instances)
    }

    /// Whether the master must leave its node. A master on a cordoned node stays while every
    /// replica is on one too. A drain moves those first.
    fn must_leave(&self, master: &Pod) -> bool {
        self.is_surplus(master)
            || self.is_cordoned(master) && self.replicas().any(|pod| !self.is_cordoned(pod))
    }

    /// The replica to take over from `master`, or why each cannot. `sync` is Patroni's
    /// `<name>-sync`.
    pub(in crate::postgres) fn successor(
        &self,
        master: &Pod,
        sync: Option<&Endpoints>,
    ) -> Result<&'a Pod, String> {
        let patroni = self.desired.spec.patroni.as_ref();
        let largest_lag = patroni
            .and_then(|it| it.maximum_lag_on_failover)
            .unwrap_or(LARGEST_LAG)
            .min(LARGEST_LAG);
        let noted = |key: &str| {
            sync.and_then(|sync| sync.annotations().get(key))
                .filter(|text| !text.is_empty())
        };
        let is_synchronous = noted("leader").is_some()
            || patroni.is_some_and(|it| it.synchronous_mode == Some(true));
        let standbys: Vec<_> = noted("sync_standby")
            .iter()
            .flat_map(|names| names.split(','))
            .map(str::trim)
            .collect();
        let leaves_its_node = self.must_leave(master) && !self.is_surplus(master);

        let leader = Member::of(master).unwrap_or_default();
        let lag = |pod: &Pod| match Member::of(pod).unwrap_or_default().lag(&leader)? {
            _ if leaves_its_node && self.is_cordoned(pod) => Err("is on a cordoned node"),
            _ if is_synchronous && !standbys.contains(&&*pod.name_any()) => {
                Err("is not a synchronous standby")
            }
            lag if lag > largest_lag => Err("has not caught up"),
            lag => Ok(lag),
        };
        let fit = self
            .replicas()
            .filter_map(|pod| Some((pod, lag(pod).ok()?)));
        let best =
            fit.min_by_key(|(pod, lag)| (self.is_cordoned(pod), self.pods.is_outdated(pod), *lag));
        best.map(|(pod, _)| pod).ok_or_else(|| {
            let whys = self
                .replicas()
                .filter_map(|pod| Some(format!(", as {} {}", pod.name_any(), lag(pod).err()?)));
            format!(
                "no replica can take over from {}{}",
                master.name_any(),
                whys.collect::<String>()
            )
        })
    }

    /// The next pod whose Postgres must restart for a parameter: replicas first, but the master for
    /// a lowered limit.
    fn pending(&self) -> Option<&'a Pod> {
        let members = self
            .pods
            .kept()
            .filter_map(|pod| Some((pod, Member::of(pod)?)));
        let pending = members.filter(|(_, member)| member.needs_restart(&self.managed_config));
        // Someone else may have lowered a limit, which an older Patroni does not tell.
        let is_in_vain = self.has_asked && self.is_overdue;
        let order = |(pod, member): &(&Pod, Member)| match is_master(pod) {
            false if !member.waits_for_master(&self.managed_config) && !is_in_vain => 0,
            true => 1,
            false => 2,
        };
        pending.min_by_key(order).map(|(pod, _)| pod)
    }
}

#[cfg(test)]
mod tests;
