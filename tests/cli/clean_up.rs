//! A real cluster whose API server fails. The fake stands for the cluster, behind a port that
//! refuses on cue.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use http::{Method, Request, Response};
use http_body_util::{Either, Empty};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rstest::rstest;
use rustix::process::Signal;
use serde_json::json;
use tokio::{net::TcpListener, runtime::Runtime};
use tower::ServiceExt;
use understudy_apiserver::{ApiServer, Controllers};

use crate::{
    folder::Folder,
    given_cluster::{CATS, GREEDY, cat_crd},
    signals::{Running, eventually},
};

struct Cluster {
    server: ApiServer,
    /// Has the cluster's kubeconfig as `config`, and a scenario.
    folder: Folder,
    _serving: Runtime,
}

impl Cluster {
    /// A cluster that answers 503 to the requests that `refuses` picks.
    fn start(refuses: impl Fn(&Request<Incoming>) -> bool + Send + Sync + 'static) -> Self {
        Self::refusing_with(503, refuses)
    }

    fn refusing_with(
        code: u16,
        refuses: impl Fn(&Request<Incoming>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let server = ApiServer::builder()
            .controllers(Controllers::ControlPlane)
            .build()
            .unwrap();
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let config = json!({
            "current-context": "a",
            "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "users": [{"name": "a", "user": {}}],
        });
        let refuses = Arc::new(refuses);
        let behind = server.clone();
        let service = service_fn(move |request| {
            let answer = (!refuses(&request)).then(|| behind.clone().oneshot(request));
            async move {
                Ok::<_, Infallible>(match answer {
                    Some(answer) => answer.await?.map(Either::Left),
                    None => Response::builder()
                        .status(code)
                        .body(Either::Right(Empty::new()))
                        .unwrap(),
                })
            }
        });
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()),
                );
            }
        });
        let folder = Folder::new()
            .with("config", config.to_string())
            .with("cat-crd.json", cat_crd().to_string());
        Self {
            server,
            folder: folder.with("scenarios/a.yaml", GREEDY),
            _serving: runtime,
        }
    }

    /// A cluster that is down from the first delete on, and a flag that tells when it is.
    fn down_from_the_first_delete(code: u16) -> (Self, Arc<AtomicBool>) {
        let is_down = Arc::new(AtomicBool::new(false));
        let flag = is_down.clone();
        let refuses = move |request: &Request<Incoming>| {
            flag.fetch_or(request.method() == Method::DELETE, SeqCst);
            flag.load(SeqCst)
        };
        (Self::refusing_with(code, refuses), is_down)
    }
}

const LEFT: [&str; 4] = [
    "customresourcedefinitions.apiextensions.k8s.io/cats.example.com",
    "leases.coordination.k8s.io/understudy -n kube-system",
    "namespaces/us",
    "storageclasses.storage.k8s.io/fast",
];

#[test]
fn clean_up_tries_again() {
    let deletes = AtomicUsize::new(0);
    let cluster = Cluster::start(move |request| {
        request.method() == Method::DELETE && deletes.fetch_add(1, SeqCst) < 5
    });
    let before = cluster.server.everything().len();
    cluster.folder.run("--cluster config").exits(0);
    assert_eq!(cluster.server.everything().len(), before);
}

#[rstest]
#[case::the_server_is_down(503)]
#[case::a_proxy_has_lost_its_route(404)]
fn what_clean_up_cannot_remove_is_named_and_fails_the_command(#[case] code: u16) {
    let (cluster, _) = Cluster::down_from_the_first_delete(code);
    let ran = cluster
        .folder
        .run("--cluster config --json report.json")
        .exits(2)
        .says("PASS")
        .says(&code.to_string());
    for text in [ran.text, cluster.folder.read("report.json")] {
        assert!(LEFT.iter().all(|thing| text.contains(thing)), "{text}");
    }
}

#[test]
fn a_second_interrupt_ends_clean_up_with_the_list() {
    let (cluster, is_down) = Cluster::down_from_the_first_delete(503);
    let running = Running::start(
        &cluster.folder,
        &["run", "--operator", "none", "--cluster", "config"],
    );
    eventually(|| is_down.load(SeqCst));
    running.signal(Signal::INT);
    running.until("interrupted");
    running.signal(Signal::INT);
    let text = running.until(LEFT[3]);
    assert!(LEFT.iter().all(|thing| text.contains(thing)), "{text}");
    // The suite's own objects were not even tried yet, so no cause is given for them.
    assert!(text.contains(&format!("{}\n", LEFT[0])), "{text}");
}

#[test]
fn a_list_that_fails_is_not_taken_for_an_empty_one() {
    let cluster = Cluster::start(|request| request.uri() == "/apis/example.com/v1/cats");
    let send = |path, object| {
        cluster
            .server
            .send(Method::POST, path, Some(&object))
            .unwrap()
    };
    send(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        cat_crd(),
    );
    send(
        CATS,
        json!({"apiVersion": "example.com/v1", "kind": "Cat", "metadata": {"name": "felix"}}),
    );
    cluster
        .folder
        .run("--cluster config")
        .exits(2)
        .says("cats.example.com cannot be listed");
}

/// A cluster that refuses the first watches of pods, with a scenario that wrongly expects there to
/// be none.
fn without_a_watch_of_pods(refusals: usize) -> Cluster {
    let watches = AtomicUsize::new(0);
    let cluster = Cluster::start(move |request| {
        request.uri().to_string().starts_with("/api/v1/pods?watch")
            && watches.fetch_add(1, SeqCst) < refusals
    });
    cluster.folder.write("scenarios/a.yaml", NO_PODS);
    cluster
}

const NO_PODS: &str = "\
description: A Job has no pods.
given:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: a}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
steps:
  - {expect: pods, count: 0, within: 1s}
";

#[test]
fn a_watch_that_stays_down_is_not_taken_for_a_quiet_one() {
    without_a_watch_of_pods(usize::MAX)
        .folder
        .run("--cluster config")
        .exits(1)
        .says("its watch of pods failed");
}

#[test]
fn a_run_waits_for_a_watch_that_comes_back() {
    without_a_watch_of_pods(50)
        .folder
        .run("--cluster config")
        .exits(1)
        .says("the number of pods is 1, not 0");
}
