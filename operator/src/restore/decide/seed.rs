//! The phase `Seeding`: one pod at a time tries to start the new cluster from the backup.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{Observed, Step, is_paused};
use crate::etcd_cluster::{
    Cluster, awaits_another_curl_image, first_member_name, given, is_outdated,
};
use crate::kit::owner::{is_deleting, is_owned_by};
use crate::kit::{Event, Next, pods};
use crate::restore::resource::{Phase, Restore};

const ATTEMPTS: u32 = 3;
/// A seed pod has a second longer for this much of the backup.
const BYTES_PER_SECOND: u64 = 1 << 20;
/// The reasons for which a sound container waits.
const STARTING: [&str; 2] = ["PodInitializing", "ContainerCreating"];

pub(in crate::restore) fn attempt(restore: &Restore) -> u32 {
    restore.status.seed_attempt.unwrap_or(1).min(ATTEMPTS + 1)
}

/// The name of an attempt's pod, and of its Secret.
pub(in crate::restore) fn name(restore: &Restore, attempt: u32) -> String {
    first_member_name(
        &restore.name_any(),
        &format!("{}/{attempt}", restore.uid().unwrap_or_default()),
    )
}

impl Observed {
    pub(super) fn seed(&self, cluster: &Cluster) -> Step<'_> {
        let uid = cluster.uid().unwrap_or_default();
        let attempt = attempt(&self.restore);
        let earlier: Vec<_> = (1..attempt)
            .map(|attempt| name(&self.restore, attempt))
            .collect();
        if let Some(step) =
            self.clear(|pod| is_owned_by(pod, &uid) && earlier.contains(&pod.name_any()))
        {
            return step;
        }
        match self.seed_pod() {
            None if self.restore.status.backup.is_none() => Step::Prove,
            None => Step::CreateSeed(name(&self.restore, attempt)),
            Some(pod) if is_owned_by(pod, &uid) => self.follow(cluster, pod),
            Some(pod) => self.fail(format!(
                "seed member failed: the pod {} belongs to someone else",
                pod.name_any()
            )),
        }
    }

    pub(super) fn seed_pod(&self) -> Option<&Pod> {
        let name = name(&self.restore, attempt(&self.restore));
        self.pods.iter().find(|pod| pod.name_any() == name)
    }

    /// The warning for a seed pod that cannot be scheduled or started.
    pub(in crate::restore) fn seed_warning(&self) -> Option<Event> {
        let pod = self
            .seed_pod()
            .filter(|pod| pods::phase(pod) == "Pending")?;
        Some(Event::warning(
            "SeedPending",
            format!("{}: {}", pod.name_any(), obstacle(pod)?),
        ))
    }

    fn follow<'a>(&'a self, cluster: &Cluster, pod: &'a Pod) -> Step<'a> {
        let attempt = attempt(&self.restore);
        let next_attempt = || self.advance(|status| status.seed_attempt = Some(attempt + 1));
        // A pod that was made before the backup was proven has no credentials, so it is never the
        // last to be tried.
        let backup = self.restore.status.backup.as_ref();
        let limit = self.seed_time_limit
            + Duration::from_secs(backup.map_or(0, |it| it.size / BYTES_PER_SECOND));
        let deadline = pods::aged(pod, limit);
        if !is_deleting(pod) {
            let retry_at = pods::aged(pod, self.seed_retry_delay);
            if pods::is_ready(pod) {
                return self.advance(|status| status.phase = Some(Phase::Seeded));
            } else if pods::has_ended(pod) && attempt >= ATTEMPTS && backup.is_some() {
                return self.fail(format!("seed member failed: {}", termination_message(pod)));
            } else if pods::has_ended(pod) {
                return if self.now < retry_at {
                    Step::Wait(Next::at(retry_at, self.now))
                } else {
                    next_attempt()
                };
            } else if awaits_another_curl_image(pod, &self.curl_image)
                || (is_outdated(cluster, pod) && (is_paused(cluster) || !pods::is_running(pod)))
            {
                return Step::Delete {
                    pods: vec![pod],
                    services: Vec::new(),
                };
            }
        }
        if self.now < deadline {
            Step::Wait(Next::at(deadline, self.now))
        } else if backup.is_none() {
            next_attempt()
        } else {
            let minutes = limit.as_secs().div_ceil(60);
            self.fail(format!(
                "seed member failed: the pod was not ready within {minutes} min: {}",
                why_not_ready(pod)
            ))
        }
    }
}

/// Why the scheduler or the kubelet says that a pod does not start.
fn obstacle(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    let tell = |reason: &str, message| {
        given(message).map_or(reason.to_owned(), |text| format!("{reason}: {text}"))
    };
    let mut containers = status
        .init_container_statuses
        .iter()
        .chain(&status.container_statuses)
        .flatten();
    let waiting = containers.find_map(|container| {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        let reason = given(&waiting.reason).filter(|reason| !STARTING.contains(reason))?;
        Some(format!(
            "{}: {}",
            container.name,
            tell(reason, &waiting.message)
        ))
    });
    let unscheduled = status
        .conditions
        .iter()
        .flatten()
        .find(|it| it.type_ == "PodScheduled" && it.status == "False");
    waiting.or_else(|| {
        unscheduled.map(|it| tell(given(&it.reason).unwrap_or("Unschedulable"), &it.message))
    })
}

/// Where a pod that has neither ended nor turned ready stands.
fn why_not_ready(pod: &Pod) -> String {
    let mut init = pod
        .status
        .iter()
        .flat_map(|status| status.init_container_statuses.iter().flatten());
    let running = init.find(|container| {
        container
            .state
            .as_ref()
            .is_some_and(|state| state.running.is_some())
    });
    obstacle(pod).unwrap_or_else(|| match running {
        _ if is_deleting(pod) => "it is being deleted".to_owned(),
        Some(container) => format!("{} is still running", container.name),
        None => format!("it is {}", pods::phase(pod)),
    })
}

/// What the container that failed left as its termination message, or else what the pod's status
/// says.
pub(super) fn termination_message(pod: &Pod) -> String {
    let status = pod.status.clone().unwrap_or_default();
    let containers = status
        .init_container_statuses
        .into_iter()
        .chain(status.container_statuses)
        .flatten();
    let mut ends =
        containers.filter_map(|container| Some((container.name, container.state?.terminated?)));
    match ends.find(|(_, end)| end.exit_code != 0) {
        Some((name, end)) => match given(&end.message).or(given(&status.message)) {
            Some(message) => format!("{name}: {}", message.trim()),
            None => format!("{name}: exit code {}", end.exit_code),
        },
        None => status
            .message
            .unwrap_or_else(|| format!("the pod ended in phase {}", pods::phase(pod))),
    }
}
