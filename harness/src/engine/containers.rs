//! Answers `exec` and `log` from the scenario's `containers`, in the kubelet's place.
//!
//! The cluster still judges the request, but is never asked in a way that makes it dial a Node.
//!
//! Follows `k8s.io/kubernetes/pkg/kubelet/kubelet_pods.go`.

use std::sync::Arc;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, channel::oneshot, future::ready, stream};
use http::{HeaderValue, Request, Response, StatusCode, header};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use serde_json::Value;
use understudy_apiserver::{Status, internal::json::Json};

use super::{Engine, Flow, watches::replace_parameters};
use crate::{
    cluster::Caller,
    model::{
        Body, BoxError, Change, RequestSummary,
        body::{full, of_status},
        json::meta,
        outcome::FailureKind,
    },
    scenario::Kubelet,
};

const STATUS_LISTS: [&str; 3] = [
    "status.containerStatuses",
    "status.initContainerStatuses",
    "status.ephemeralContainerStatuses",
];

/// A log that is being followed. Its stream ends when this is dropped.
pub(super) struct Follower {
    uid: String,
    container: String,
    _open: oneshot::Sender<()>,
}

impl Follower {
    /// Whether the container still runs after a change.
    pub fn outlasts(&self, change: &Change) -> bool {
        let runs =
            |pod: &Value| Container::of(pod, &self.container).is_some_and(|it| it.is_running());
        meta(change.object(), "uid") != self.uid || change.new.as_deref().is_some_and(runs)
    }
}

/// A container of a pod that is on a Node.
struct Container<'p> {
    pod: &'p Value,
    name: &'p str,
}

impl<'p> Container<'p> {
    /// The container that a request names, or the only one. `None` where the API server answers by
    /// itself.
    fn of(pod: &'p Value, wanted: &str) -> Option<Self> {
        let lists = [
            "spec.containers",
            "spec.initContainers",
            "spec.ephemeralContainers",
        ];
        let mut all = lists.iter().flat_map(|list| pod.list(list));
        let spec = match pod.list("spec.containers") {
            [only] if wanted.is_empty() => only,
            _ => all.find(|spec| spec["name"] == wanted)?,
        };
        pod.has("spec.nodeName").then(|| Self {
            pod,
            name: spec.str("name"),
        })
    }

    /// The container's status. It is null where a scenario has given the pod only a phase.
    fn status(&self) -> &'p Value {
        let mut all = STATUS_LISTS.iter().flat_map(|list| self.pod.list(list));
        all.find(|status| status["name"] == self.name)
            .unwrap_or(&Value::Null)
    }

    fn is_running(&self) -> bool {
        match self.status().map("state") {
            state if state.is_empty() => self.pod.str("status.phase") == "Running",
            state => state.contains_key("running"),
        }
    }

    /// Why the kubelet has no log for the container, if it has none.
    fn lack_of_log(&self, previous: bool) -> Option<String> {
        let status = self.status();
        let subject = format!(
            "container {:?} in pod {:?}",
            self.name,
            meta(self.pod, "name")
        );
        let ran_before = status.has("lastState.terminated");
        if previous {
            return (!ran_before).then(|| format!("previous terminated {subject} not found"));
        }
        let reason = match status.str("state.waiting.reason") {
            _ if ran_before => return None,
            "" if status.is_null() && self.pod.str("status.phase") == "Pending" => {
                "ContainerCreating"
            }
            "" => return None,
            "ErrImagePull" => "image can't be pulled",
            "ImagePullBackOff" => "trying and failing to pull image",
            reason => reason,
        };
        Some(format!("{subject} is waiting to start: {reason}"))
    }
}

impl Engine<'_> {
    /// The answer to an `exec` or a `log`. That to an `exec` which runs has an
    /// [`ExecResult`](crate::model::ExecResult) among its extensions.
    pub(super) fn ask_container(
        &mut self,
        summary: &RequestSummary,
        mut request: Request<Bytes>,
    ) -> Flow<Response<Body>> {
        let pod: Arc<Value> = self.stored_for(summary).unwrap_or_default();
        let wanted = summary.parameter("container").unwrap_or_default();
        let Some(container) = Container::of(&pod, &wanted) else {
            return Ok(self.pass_on(summary, request)?.map(full));
        };
        let scenario = self.scenario;
        let rules = scenario.containers.iter();
        let mut rules = rules.filter(|rule| rule.covers(&pod, container.name));
        let command = summary.body.strs("command");
        let rule = if summary.is_exec() {
            rules.find(|rule| rule.exec.is_some() && rule.runs(&command))
        } else {
            rules.find(|rule| rule.log.is_some())
        };
        if rule.is_none() && scenario.kubelet == Kubelet::Real && !summary.is_exec() {
            return Ok(self.pass_on(summary, request)?.map(full));
        }
        // No container has this name, so a request that is allowed gets 400 and goes no further.
        replace_parameters(&mut request, &["container"], "container=-");
        let verdict = self.pass_on(summary, request)?;
        if verdict.status() != StatusCode::BAD_REQUEST {
            return Ok(verdict.map(full));
        }
        let refusal = if summary.is_exec() {
            let missing = format!("container not found ({:?})", container.name);
            (!container.is_running()).then(|| Status::new(500, "InternalError", missing))
        } else {
            container
                .lack_of_log(summary.flag("previous"))
                .map(Status::bad_request)
        };
        match (refusal, rule) {
            (Some(refusal), _) => Ok(of_status(&refusal).map(full)),
            (None, Some(rule)) if summary.is_exec() => {
                let mut response = Response::new(full(""));
                response
                    .extensions_mut()
                    .insert(rule.exec.clone().unwrap_or_default());
                Ok(response)
            }
            (None, Some(rule)) => {
                Ok(self.log(summary, &container, rule.log.as_deref().unwrap_or_default()))
            }
            (None, None) => {
                let (pod, name) = (&summary.name, container.name);
                let (asked, keys) = if summary.is_exec() {
                    (
                        format!("exec of `{}` in", command.join(" ")),
                        "command: …, stdout: …",
                    )
                } else {
                    ("request for the log of".to_owned(), "log: …")
                };
                let message =
                    format!("nothing answers the operator's {asked} container {name} of pod/{pod}");
                let help = format!(
                    "add a rule for it: `containers: [{{pod: {pod}, container: {name}, {keys}}}]`"
                );
                Err(self
                    .failure(FailureKind::Mock, message)
                    .with_help(help)
                    .into())
            }
        }
    }

    fn pass_on(
        &mut self,
        summary: &RequestSummary,
        request: Request<Bytes>,
    ) -> Flow<Response<Bytes>> {
        let answer = self.ask_cluster(summary.cluster, Caller::Operator, request)?;
        Ok(answer.map_err(|why| {
            self.failure(
                FailureKind::Setup,
                format!("the cluster did not answer: {why}"),
            )
        })?)
    }

    fn log(
        &mut self,
        summary: &RequestSummary,
        container: &Container<'_>,
        text: &str,
    ) -> Response<Body> {
        let number = |name| summary.parameter(name)?.parse::<usize>().ok();
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let skipped = lines
            .len()
            .saturating_sub(number("tailLines").unwrap_or(usize::MAX));
        let stamp = match container.pod.time("status.startTime") {
            _ if !summary.flag("timestamps") => String::new(),
            time => format!("{:.9} ", time.unwrap_or_else(|| self.start_time())),
        };
        let shown = lines[skipped..]
            .iter()
            .flat_map(|line| [stamp.as_str(), line]);
        let mut bytes = Bytes::from(shown.collect::<String>());
        let limit = number("limitBytes").unwrap_or(usize::MAX);
        bytes.truncate(limit);
        let follows = summary.flag("follow") && !summary.flag("previous") && bytes.len() < limit;
        let body = if follows && container.is_running() {
            let (open, closed) = oneshot::channel();
            self.followers.push(Follower {
                uid: meta(container.pod, "uid").to_owned(),
                container: container.name.to_owned(),
                _open: open,
            });
            let start = stream::once(ready(Ok::<_, BoxError>(Frame::data(bytes))));
            let end = closed.into_stream().filter_map(|_| ready(None));
            StreamBody::new(start.chain(end)).boxed_unsync()
        } else {
            full(bytes)
        };
        let mut response = Response::new(body);
        let plain = HeaderValue::from_static("text/plain");
        response.headers_mut().insert(header::CONTENT_TYPE, plain);
        response
    }
}
