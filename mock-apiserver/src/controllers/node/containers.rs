//! The status of one container, with the ids that a runtime would give it.
//!
//! Follows `k8s.io/kubernetes/pkg/kubelet/kubelet_pods.go`,
//! `k8s.io/kubernetes/pkg/kubelet/kuberuntime/kuberuntime_manager.go` and
//! `k8s.io/kubernetes/pkg/kubelet/images/image_manager.go`.

use std::fmt::Write;

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::controllers::conditions::stamp;
use crate::meta::json::Json;

const CRASH_LOOP: &str = "CrashLoopBackOff";

#[derive(Clone, Copy)]
pub(super) enum State {
    /// The container waits for an init container.
    Initializing,
    PullFailed,
    Running {
        ready: bool,
    },
    CrashLooping,
    Exited(i32),
}

/// A container of a pod.
pub(super) struct Container<'a> {
    pub pod: &'a Value,
    pub spec: &'a Value,
    /// Whether it is an init container that is to end before the next one starts.
    pub runs_once: bool,
}

impl Container<'_> {
    fn name(&self) -> &str {
        self.spec.str("name")
    }

    /// The status that the pod has for the container, or null.
    pub fn reported(&self) -> &Value {
        let status = &self.pod["status"];
        match status.find("containerStatuses", "name", self.name()) {
            Value::Null => status.find("initContainerStatuses", "name", self.name()),
            found => found,
        }
    }

    /// The id of the container's run after so many restarts.
    fn id(&self, restarts: i64) -> String {
        let run = format!(
            "{}/{}/{restarts}",
            self.pod.str("metadata.uid"),
            self.name()
        );
        format!("containerd://{}", digest(&run))
    }

    /// The pod as the kubelet's messages name it.
    fn pod_title(&self) -> String {
        let [name, namespace, uid] =
            ["name", "namespace", "uid"].map(|field| self.pod["metadata"].str(field));
        format!("{name}_{namespace}({uid})")
    }

    /// The container's status in a state. `message` is its termination message, or why its image
    /// cannot be pulled.
    pub fn status(&self, state: State, message: Option<&str>, now: Timestamp) -> Value {
        let before = self.reported();
        let was_backing_off = before.str("state.waiting.reason") == CRASH_LOOP;
        // The first restart comes at once, so a back-off follows the second exit.
        let restarts_now = match state {
            State::CrashLooping => true,
            State::Running { .. } | State::Exited(_) => was_backing_off,
            State::Initializing | State::PullFailed => false,
        };
        let restarts = before.int("restartCount") + i64::from(restarts_now);
        let time = |paths: &[&str]| {
            let known = paths.iter().find_map(|path| before.time(path));
            stamp(known.filter(|_| !restarts_now).unwrap_or(now))
        };
        let started = time(&["state.running.startedAt", "state.terminated.startedAt"]);
        let ended = |code: i32| {
            json!({"terminated": {
                "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" }, "message": message,
                "startedAt": started, "finishedAt": time(&["state.terminated.finishedAt"]),
                "containerID": self.id(restarts),
            }})
        };
        let image = self.spec.str("image");
        let mut status = json!({
            "name": self.name(), "image": image, "imageID": "", "restartCount": restarts,
            "ready": false, "started": false, "lastState": before["lastState"],
        });
        status["state"] = match state {
            State::Initializing => json!({"waiting": {"reason": "PodInitializing"}}),
            State::PullFailed => {
                let cause = self.pull_error(message);
                let message = format!("Back-off pulling image {image:?}: ErrImagePull: {cause}");
                json!({"waiting": {"reason": "ImagePullBackOff", "message": message}})
            }
            State::Running { ready } => {
                status["ready"] = ready.into();
                status["started"] = true.into();
                json!({"running": {"startedAt": started}})
            }
            State::CrashLooping => {
                status["lastState"] = ended(1);
                let message = format!(
                    "back-off {} restarting failed container={} pod={}",
                    go_duration(back_off_seconds(restarts)),
                    self.name(),
                    self.pod_title()
                );
                json!({"waiting": {"reason": CRASH_LOOP, "message": message}})
            }
            State::Exited(code) => {
                status["ready"] = (self.runs_once && code == 0).into();
                ended(code)
            }
        };
        if !matches!(state, State::Initializing | State::PullFailed) {
            self.set_ids(&mut status);
        }
        status
    }

    /// Gives a status the ids of its image and of its run.
    pub fn set_ids(&self, status: &mut Value) {
        status["imageID"] = image_id(status.str("image")).into();
        status["containerID"] = self.id(status.int("restartCount")).into();
    }

    fn pull_error(&self, message: Option<&str>) -> String {
        let image = self.spec.str("image");
        let not_found = || format!("failed to pull and unpack image {image:?}: not found");
        message.map_or_else(not_found, str::to_owned)
    }

    /// The reason and message of the warning that a kubelet records for a state.
    pub fn warning(&self, state: State, message: Option<&str>) -> Option<(&'static str, String)> {
        match state {
            State::CrashLooping => {
                let (name, pod) = (self.name(), self.pod_title());
                let message = format!("Back-off restarting failed container {name} in pod {pod}");
                Some(("BackOff", message))
            }
            State::PullFailed => {
                let (image, cause) = (self.spec.str("image"), self.pull_error(message));
                Some(("Failed", format!("Failed to pull image {image:?}: {cause}")))
            }
            _ => None,
        }
    }

    /// When the container last crashed and how many seconds it then waits, if the stand-in has put it
    /// in a crash loop. A loop that somebody else wrote has other ids, and stays as it is.
    pub fn back_off(&self) -> Option<(Timestamp, i64)> {
        let status = self.reported();
        let restarts = status.int("restartCount");
        let is_ours = status.str("state.waiting.reason") == CRASH_LOOP
            && status["containerID"] == self.id(restarts);
        let crashed = status.time("lastState.terminated.finishedAt")?;
        is_ours.then(|| (crashed, back_off_seconds(restarts)))
    }
}

fn back_off_seconds(restarts: i64) -> i64 {
    (10 << (restarts - 1).clamp(0, 5)).min(300)
}

fn go_duration(seconds: i64) -> String {
    match seconds / 60 {
        0 => format!("{seconds}s"),
        minutes => format!("{minutes}m{}s", seconds % 60),
    }
}

fn digest(text: &str) -> String {
    Sha256::digest(text)
        .iter()
        .fold(String::with_capacity(64), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
}

/// The image's full repository with its digest, which is made up unless the reference has one.
fn image_id(image: &str) -> String {
    let (tagged, pinned) = image.split_once('@').unwrap_or((image, ""));
    let (repository, tag) = match tagged.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, tag),
        _ => (tagged, "latest"),
    };
    let registry = match repository.split_once('/') {
        None => "docker.io/library/",
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => "",
        Some(_) => "docker.io/",
    };
    let repository = format!("{registry}{repository}");
    match pinned {
        "" => format!(
            "{repository}@sha256:{}",
            digest(&format!("{repository}:{tag}"))
        ),
        pinned => format!("{repository}@{pinned}"),
    }
}

#[cfg(test)]
mod tests {
    use super::image_id;

    #[test]
    fn an_image_id_names_the_full_repository_and_follows_the_tag() {
        assert_eq!(
            image_id("nginx"),
            image_id("docker.io/library/nginx:latest")
        );
        assert_ne!(image_id("nginx:1"), image_id("nginx:2"));
        assert!(image_id("a/b:1").starts_with("docker.io/a/b@sha256:"));
        assert_eq!(image_id("host:5000/b:1@sha256:ab"), "host:5000/b@sha256:ab");
    }
}
