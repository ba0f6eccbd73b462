//! Many clients at once. The tests run these small, and the benchmark at full size.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::Result;
use super::client::Endpoint;

pub const MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// The resourceVersion of each object, by name.
type Cache = BTreeMap<String, u64>;

/// Has `clients` add `total` to one counter by compare-and-swap. Returns its value, and how many
/// writes conflicted.
pub async fn count(endpoint: &Endpoint, clients: u64, total: u64) -> Result<(u64, u64)> {
    let path = &format!("{MAPS}/counter");
    let value = |counter: &Value| {
        counter["data"]["value"]
            .as_str()
            .unwrap_or_default()
            .parse::<u64>()
    };
    let mut connection = endpoint.connect().await?;
    connection
        .ok(
            "POST",
            MAPS,
            r#"{"metadata": {"name": "counter"}, "data": {"value": "0"}}"#,
        )
        .await?;
    let client = async |seed| -> Result<u64> {
        let mut connection = endpoint.connect().await?;
        let mut random = Rng::with_seed(seed);
        let mut added = 0;
        let mut conflicts = 0;
        while added < total / clients {
            let mut counter = connection.json("GET", path, "").await?;
            counter["data"]["value"] = (value(&counter)? + 1).to_string().into();
            match connection.send("PUT", path, &counter.to_string()).await?.0 {
                200 => added += 1,
                409 => {
                    conflicts += 1;
                    tokio::time::sleep(Duration::from_millis(random.u64(..10))).await;
                }
                code => return Err(format!("PUT {path}: {code}").into()),
            }
        }
        Ok(conflicts)
    };
    let conflicts = try_join_all((0..clients).map(client))
        .await?
        .into_iter()
        .sum();
    Ok((value(&connection.json("GET", path, "").await?)?, conflicts))
}

/// How the watchers of [`resume`] fared.
#[derive(Debug, Default)]
pub struct Resumed {
    pub events: u64,
    pub resumptions: u64,
    /// Watches that were answered with 410, after which their watcher listed again.
    pub expirations: u64,
}

/// Creates, changes and deletes ConfigMaps while `watchers` disconnect and resume at random. Fails
/// unless each sees every event once and in order, and ends with the cache that a list gives.
///
/// Nothing else may write to the server: then consecutive events have consecutive versions.
pub async fn resume(endpoint: &Endpoint, watchers: u64, writes: u64) -> Result<Resumed> {
    let (_, start) = list(endpoint).await?;
    let progress = Arc::new(AtomicU64::new(start));
    let watching =
        try_join_all((0..watchers).map(|seed| follow(endpoint, seed, start + writes, &progress)));
    let ((), followers) = tokio::try_join!(churn(endpoint, writes, &progress), watching)?;
    let (listed, _) = list(endpoint).await?;
    let mut all = Resumed::default();
    for (cache, resumed) in followers {
        if cache != listed {
            return Err(
                format!("a watcher ended with {cache:?}, and a list gives {listed:?}").into(),
            );
        }
        all.events += resumed.events;
        all.resumptions += resumed.resumptions;
        all.expirations += resumed.expirations;
    }
    Ok(all)
}

async fn churn(endpoint: &Endpoint, writes: u64, progress: &AtomicU64) -> Result {
    let mut connection = endpoint.connect().await?;
    let mut random = Rng::with_seed(0);
    let mut exists = [false; 50];
    for write in 0..writes {
        let index = random.usize(..exists.len());
        let body =
            json!({"metadata": {"name": format!("churn-{index}")}, "data": {"write": write.to_string()}}).to_string();
        let path = format!("{MAPS}/churn-{index}");
        let (method, path, body) = match (exists[index], random.u8(..4)) {
            (false, _) => ("POST", MAPS, body.as_str()),
            (true, 0) => ("DELETE", path.as_str(), ""),
            (true, _) => ("PATCH", path.as_str(), body.as_str()),
        };
        connection.ok(method, path, body).await?;
        exists[index] = method != "DELETE";
        progress.fetch_add(1, Ordering::Relaxed);
    }
    Ok(())
}

async fn follow(
    endpoint: &Endpoint,
    seed: u64,
    end: u64,
    progress: &AtomicU64,
) -> Result<(Cache, Resumed)> {
    let mut random = Rng::with_seed(seed);
    let mut resumed = Resumed::default();
    let (mut cache, mut seen) = list(endpoint).await?;
    while seen < end {
        // Now and then it stays away for up to a quarter of the run, which at full size outlasts
        // the history.
        let away_until = if random.u8(..50) == 0 {
            end.min(seen + random.u64(..end / 4))
        } else {
            0
        };
        while progress.load(Ordering::Relaxed) < away_until {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let mut watch = endpoint
            .watch(&format!("{MAPS}?watch=true&resourceVersion={seen}"))
            .await?;
        resumed.resumptions += 1;
        for _ in 0..random.u64(1..100).min(end - seen) {
            let Some(event) = watch.next().await? else {
                break;
            };
            let event: Value = str::from_utf8(event)?.parse()?;
            if event["type"] == "ERROR" && event["object"]["code"] == 410 {
                resumed.expirations += 1;
                (cache, seen) = list(endpoint).await?;
                break;
            }
            let (name, version) = identity(&event["object"])?;
            let known = if event["type"] == "DELETED" {
                cache.remove(&name)
            } else {
                cache.insert(name, version)
            };
            if version != seen + 1 || known.is_some() == (event["type"] == "ADDED") {
                return Err(format!(
                    "after version {seen}, with the object at {known:?}, came {event}"
                )
                .into());
            }
            seen = version;
            resumed.events += 1;
        }
    }
    Ok((cache, resumed))
}

async fn list(endpoint: &Endpoint) -> Result<(Cache, u64)> {
    let list = endpoint.connect().await?.json("GET", MAPS, "").await?;
    let cache = list["items"]
        .as_array()
        .into_iter()
        .flatten()
        .map(identity)
        .collect::<Result<_>>()?;
    Ok((cache, identity(&list)?.1))
}

fn identity(object: &Value) -> Result<(String, u64)> {
    let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default();
    Ok((text("name").into(), text("resourceVersion").parse()?))
}

/// Opens what a server must put up with, for as long as the result is kept: a watch that nobody
/// reads, and requests that stop in the headers and in the body.
pub async fn stall(endpoint: &Endpoint) -> Result<impl Sized + use<>> {
    let watch = endpoint.watch(&format!("{MAPS}?watch=true")).await?;
    let mut connections = Vec::new();
    for rest in [
        "Content-Le",
        "Content-Length: 1000000\r\n\r\n{\"metadata\":",
    ]
    .repeat(4)
    {
        let mut connection = endpoint.connect().await?;
        connection
            .write(format!("POST {MAPS} HTTP/1.1\r\nHost: localhost\r\n{rest}").as_bytes())
            .await?;
        connections.push(connection);
    }
    Ok((watch, connections))
}
