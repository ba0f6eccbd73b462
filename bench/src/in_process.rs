//! The fake alone, with no socket.

use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use bytes::Bytes;
use http::Request;
use http_body::Body as _;
use serde_json::{Value, json};
use understudy_apiserver::{ApiServer, Body, Controllers, Method};
use understudy_yaml as yaml;

use crate::support::Result;
use crate::support::load::MAPS;
use crate::{percentile, pod, resident_bytes};

/// The median seconds of `work`, which is given the number of its run.
fn median(runs: usize, mut work: impl FnMut(usize) -> Result) -> Result<f64> {
    let mut times = Vec::new();
    for run in 0..runs {
        let began = Instant::now();
        work(run)?;
        times.push(began.elapsed());
    }
    Ok(percentile(times, 50))
}

fn get(server: &ApiServer, path: &str) -> Result<Body> {
    let response = server.handle(Request::get(path).body(Bytes::new())?);
    if response.status().is_success() {
        Ok(response.into_body())
    } else {
        Err(format!("GET {path}: {response:?}").into())
    }
}

/// Each run copies the definitions, builds a cluster with all controllers, lists each custom
/// resource, and drops it.
pub fn fresh(crds: &Path) -> Result<Value> {
    let crds = yaml::read_objects(crds)?;
    let text = |crd: &Value, pointer| {
        crd.pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    let path = |crd| {
        ["/spec/group", "/spec/versions/0/name", "/spec/names/plural"]
            .map(|part| text(crd, part))
            .join("/")
    };
    let paths: Vec<String> = crds
        .iter()
        .map(|crd| format!("/apis/{}", path(crd)))
        .collect();
    let start = |seed: usize| {
        let server = crds
            .iter()
            .fold(ApiServer::builder(), |builder, crd| {
                builder.crd(crd.clone())
            })
            .seed(seed as u64)
            .build()?;
        paths
            .iter()
            .try_for_each(|path| get(&server, path).map(drop))
    };
    Ok(
        json!({"definitions": crds.len(), "first": median(1, start)?, "median": median(1001, start)?}),
    )
}

pub fn objects(count: usize) -> Result<Value> {
    let server = ApiServer::builder()
        .controllers(Controllers::ControlPlane)
        .build()?;
    let create = |path: &str, body: Value| server.send(Method::POST, path, Some(&body));
    let ours = "/api/v1/namespaces/default/pods";
    for number in 0..100 {
        create(ours, pod(&format!("web-{number}")))?;
    }
    let (began, before) = (Instant::now(), resident_bytes(std::process::id())?);
    for number in 0..count {
        let namespace = format!("pods-{}", number / 1000);
        if number % 1000 == 0 {
            create(
                "/api/v1/namespaces",
                json!({"metadata": {"name": namespace}}),
            )?;
        }
        create(
            &format!("/api/v1/namespaces/{namespace}/pods"),
            pod(&format!("web-{number}")),
        )?;
    }
    let (seconds, bytes) = (
        began.elapsed().as_secs_f64(),
        resident_bytes(std::process::id())? - before,
    );
    let one = format!("{ours}/web-50");
    let patch = |run: usize| {
        server.send(
            Method::PATCH,
            &one,
            Some(&json!({"metadata": {"annotations": {"run": run.to_string()}}})),
        )?;
        Ok(())
    };
    Ok(json!({
        "seconds": seconds,
        "bytes": bytes,
        "get": median(100_001, |_| get(&server, &one).map(drop))?,
        "list": median(10_001, |_| get(&server, ours).map(drop))?,
        "write": median(2001, patch)?,
    }))
}

/// Opens the watches, shows each of them 100 writes, and closes them.
pub fn watchers(count: usize) -> Result<Value> {
    let server = ApiServer::builder()
        .controllers(Controllers::None)
        .build()?;
    server.send(
        Method::POST,
        MAPS,
        Some(&json!({"metadata": {"name": "a"}})),
    )?;
    let path = format!("{MAPS}?watch=true&resourceVersion={}", server.revision());
    let (began, before) = (Instant::now(), resident_bytes(std::process::id())?);
    let mut watches = (0..count)
        .map(|_| get(&server, &path))
        .collect::<Result<Vec<_>>>()?;
    for write in 0..100 {
        server.send(
            Method::PATCH,
            &format!("{MAPS}/a"),
            Some(&json!({"data": {"write": write.to_string()}})),
        )?;
        for watch in &mut watches {
            if !matches!(
                Pin::new(watch).poll_frame(&mut Context::from_waker(Waker::noop())),
                Poll::Ready(Some(_))
            ) {
                return Err("a watcher missed a write".into());
            }
        }
    }
    let bytes = resident_bytes(std::process::id())? - before;
    drop(watches);
    Ok(json!({"seconds": began.elapsed().as_secs_f64(), "bytes": bytes}))
}
