//! The work that both servers are given.

use std::cell::Cell;
use std::ops::Range;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use futures::stream::{FuturesUnordered, TryStreamExt};
use serde_json::{Value, json};

use crate::support::Result;
use crate::support::client::Endpoint;
use crate::support::load::{self, MAPS};
use crate::{percentile, pod, resident_bytes};

const CONNECTIONS: usize = 16;
/// How many ConfigMaps are read and patched.
const OBJECTS: usize = 1000;

/// Makes the method, path and body of the request with this number.
type Requests<'a> = &'a dyn Fn(usize) -> (&'static str, String, String);

/// Sends the numbered requests over all connections until they or the time run out. Returns how
/// many were sent.
async fn send_all(
    endpoint: &Endpoint,
    numbers: Range<usize>,
    time: Duration,
    requests: Requests<'_>,
) -> Result<usize> {
    let (next, began) = (Cell::new(numbers.start), Instant::now());
    let client = async |_| -> Result {
        let mut connection = endpoint.connect().await?;
        while next.get() < numbers.end && began.elapsed() < time {
            let (method, path, body) = requests(next.replace(next.get() + 1));
            connection.ok(method, &path, &body).await?;
        }
        Ok(())
    };
    try_join_all((0..CONNECTIONS).map(client)).await?;
    Ok(next.get() - numbers.start)
}

fn create(number: usize) -> (&'static str, String, String) {
    let metadata = format!(r#"{{"name":"map-{number}","labels":{{"app":"web"}}}}"#);
    (
        "POST",
        MAPS.into(),
        format!(r#"{{"metadata":{metadata},"data":{{"mode":"production","version":"none"}}}}"#),
    )
}

fn get(number: usize) -> (&'static str, String, String) {
    (
        "GET",
        format!("{MAPS}/map-{}", number % OBJECTS),
        String::new(),
    )
}

fn patch(number: usize) -> (&'static str, String, String) {
    (
        "PATCH",
        format!("{MAPS}/map-{}", number % OBJECTS),
        format!(r#"{{"data":{{"version":"{number}"}}}}"#),
    )
}

pub async fn rates(endpoint: &Endpoint) -> Result<Value> {
    send_all(endpoint, 0..OBJECTS, Duration::MAX, &create).await?;
    let rate = async |requests: Requests<'_>| -> Result<f64> {
        let began = Instant::now();
        let sent = send_all(
            endpoint,
            OBJECTS..usize::MAX,
            Duration::from_secs(4),
            requests,
        )
        .await?;
        Ok(sent as f64 / began.elapsed().as_secs_f64())
    };
    Ok(
        json!({"get": rate(&get).await?, "patch": rate(&patch).await?, "create": rate(&create).await?}),
    )
}

pub async fn pods(endpoint: &Endpoint, count: usize) -> Result<Value> {
    let namespace = |number| {
        (
            "POST",
            "/api/v1/namespaces".into(),
            json!({"metadata": {"name": format!("pods-{number}")}}).to_string(),
        )
    };
    send_all(endpoint, 0..count.div_ceil(1000), Duration::MAX, &namespace).await?;
    let pod = |number: usize| {
        (
            "POST",
            format!("/api/v1/namespaces/pods-{}/pods", number / 1000),
            pod(&format!("web-{number}")).to_string(),
        )
    };
    Ok(json!({"stored": send_all(endpoint, 0..count, Duration::MAX, &pod).await?}))
}

pub async fn list(endpoint: &Endpoint) -> Result<Value> {
    let (mut connection, path) = (endpoint.connect().await?, "/api/v1/namespaces/pods-0/pods");
    if connection.json("GET", path, "").await?["items"]
        .as_array()
        .map(Vec::len)
        != Some(1000)
    {
        return Err("the namespace does not hold 1,000 pods".into());
    }
    let mut times = Vec::new();
    for _ in 0..31 {
        let began = Instant::now();
        connection.ok("GET", path, "").await?;
        times.push(began.elapsed());
    }
    Ok(json!({"median": percentile(times, 50)}))
}

pub async fn fan_out(endpoint: &Endpoint) -> Result<Value> {
    let mut connection = endpoint.connect().await?;
    let created = connection.json("POST", MAPS, &create(0).2).await?;
    let version = created["metadata"]["resourceVersion"]
        .as_str()
        .unwrap_or_default();
    let path = format!("{MAPS}?watch=true&resourceVersion={version}");
    let mut watches = try_join_all((0..100).map(|_| endpoint.watch(&path))).await?;
    let mut times = Vec::new();
    for write in 0..1000 {
        let (method, path, body) = patch(write * OBJECTS);
        let events = watches.iter_mut().map(async |watch| -> Result {
            let modified = watch
                .next()
                .await?
                .is_some_and(|event| event.starts_with(br#"{"type":"MODIFIED""#));
            if modified {
                Ok(())
            } else {
                Err("a watcher missed a write".into())
            }
        });
        let all_seen = FuturesUnordered::from_iter(events).try_collect::<()>();
        let began = Instant::now();
        tokio::try_join!(connection.ok(method, &path, &body), all_seen)?;
        times.push(began.elapsed());
    }
    Ok(json!({"median": percentile(times.clone(), 50), "p99": percentile(times, 99)}))
}

pub async fn steady(endpoint: &Endpoint, pid: u32) -> Result<Value> {
    const TENTH: usize = 100_000;
    send_all(endpoint, 0..OBJECTS, Duration::MAX, &create).await?;
    let _stalled = load::stall(endpoint).await?;
    let mut resident = Vec::new();
    for tenth in 0..10 {
        send_all(
            endpoint,
            tenth * TENTH..(tenth + 1) * TENTH,
            Duration::MAX,
            &patch,
        )
        .await?;
        resident.push(resident_bytes(pid)?);
    }
    Ok(json!({"resident": resident}))
}
