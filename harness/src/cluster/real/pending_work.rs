//! Returns whether the real kube-controller-manager still has work, by asking what the fake's would
//! do in its place.
//!
//! Waiting for that, and not for a fixed time, makes a run on a slow cluster take the course of one
//! on the fake.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::{Method, Request, Response, header::USER_AGENT};
use jiff::Timestamp;
use understudy_apiserver::Status;
use understudy_apiserver::internal::controllers::{
    Api, COLLECTOR_AGENT, Change, Controllers, Kubelet, Roles, UPKEEP_AGENT,
};

use super::{connection::Connection, view::View};

#[derive(Default)]
pub(super) struct Work {
    /// The writes that are due, each as its method and path.
    pub due: BTreeSet<String>,
    /// The writes among `due` that are the garbage collector's.
    pub collections: Vec<Request<Bytes>>,
    /// When the next write will be due, if none is now.
    pub next: Option<Timestamp>,
}

pub(super) fn outstanding(view: &View) -> Work {
    let mut api = WriteRecorder {
        connection: &view.tenant.created.connection,
        objects: view.everything(),
        work: Work::default(),
    };
    let mut controllers = Controllers::new(Roles {
        control_plane: true,
        kubelet: Kubelet::Off,
    });
    controllers.run(&mut api, Timestamp::now());
    Work {
        next: controllers.deadline().filter(|_| api.work.due.is_empty()),
        ..api.work
    }
}

/// An API for the fake's controllers that records their writes and refuses them.
struct WriteRecorder<'a> {
    connection: &'a Connection,
    objects: Vec<Change>,
    work: Work,
}

impl Api for WriteRecorder<'_> {
    fn send(&mut self, request: Request<Bytes>) -> Response<Bytes> {
        let refusal = || crate::model::body::of_status(&Status::generic(503));
        if request.method() == Method::GET {
            return self.connection.send(request).unwrap_or_else(|_| refusal());
        }
        // These controllers act on objects that a run does not see, so their writes cannot be foretold.
        if request
            .headers()
            .get(USER_AGENT)
            .is_some_and(|agent| agent == UPKEEP_AGENT)
        {
            return refusal();
        }
        // When a Job's next pod is due is known only to the controller that saw the last one fail.
        let for_a_job =
            String::from_utf8_lossy(request.body()).contains("batch.kubernetes.io/job-tracking");
        if !(request.method() == Method::POST
            && (for_a_job || request.uri().path().ends_with("/events")))
        {
            self.work
                .due
                .insert(format!("{} {}", request.method(), request.uri()));
        }
        if request
            .headers()
            .get(USER_AGENT)
            .is_some_and(|agent| agent == COLLECTOR_AGENT)
        {
            self.work.collections.push(request);
        }
        refusal()
    }

    fn changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.objects)
    }
}
