//! The operator under test. For each ConfigMap with the label `source`, it keeps a copy named
//! `NAME-copy`.
//!
//! Keys of the source make it do more: `get` a URL, `tally` a word, `needs` another ConfigMap
//! first, report every minute (`tick`), copy a Secret's value (`leak`), or go wrong (`do`).
//! With the setting `farewell` it handles SIGTERM, and leaves a ConfigMap after so many seconds.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api, Resource, ResourceExt,
    api::{ObjectMeta, Patch},
    runtime::{Controller, controller::Action, watcher::Config},
};
use serde_json::{Value, json};
use understudy_harness::{BoxError, Call, Description, Harness, StandIn, World};

pub fn harness() -> Harness {
    Harness::new(run).stand_in::<Tally>("tally")
}

/// A stand-in that keeps a set of words, and tells them over HTTP.
struct Tally(BTreeMap<String, bool>);

impl StandIn for Tally {
    fn describe() -> Description {
        Description::new("A set of words")
            .state("words", "each word, as a key")
            .call("add", "adds a word")
    }

    fn start(state: &Value) -> Result<Self, String> {
        let words = state.get("words").cloned().unwrap_or(json!({}));
        serde_json::from_value(words)
            .map(Self)
            .map_err(|error| error.to_string())
    }

    fn state(&self) -> Value {
        json!({"words": self.0})
    }

    fn respond(&mut self, _: &Request<Bytes>) -> Response<Bytes> {
        Response::new(self.0.keys().cloned().collect::<Vec<_>>().join(" ").into())
    }
}

async fn run(world: World) -> Result<(), &'static str> {
    if world.settings()["broken"] == true {
        return Err("the settings say so");
    }
    world.serve("echo", |request: Request<Bytes>| async move {
        let status = if request.uri().path() == "/" {
            200
        } else {
            404
        };
        Response::builder()
            .status(status)
            .body(Full::new(request.into_body()))
            .unwrap()
    });
    let configs = Api::<ConfigMap>::default_namespaced(world.client());
    let controller = Controller::new(configs.clone(), Config::default().labels("source"))
        .owns(configs.clone(), Config::default().labels("copy"))
        .run(
            reconcile,
            |_, _, _| Action::requeue(Duration::from_secs(5)),
            Arc::new(world.clone()),
        )
        .for_each(|_| async {});
    let Some(seconds) = world.settings()["farewell"].as_u64() else {
        controller.await;
        return Ok(());
    };
    tokio::select! {
        biased;
        () = world.terminated() => {}
        () = controller => {}
    }
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    let mut farewell = ConfigMap::default();
    farewell.metadata.name = Some("farewell".into());
    let _ = configs.create(&Default::default(), &farewell).await;
    Err("it was told to end")
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Error(BoxError);

async fn reconcile(source: Arc<ConfigMap>, world: Arc<World>) -> Result<Action, Error> {
    mirror(&source, &world)
        .await
        .map_err(Error)
        .inspect_err(|error| tracing::warn!("no copy: {error}"))?;
    let ticks = source
        .data
        .as_ref()
        .is_some_and(|data| data.contains_key("tick"));
    Ok(if ticks {
        Action::requeue(Duration::from_secs(60))
    } else {
        Action::await_change()
    })
}

async fn mirror(source: &ConfigMap, world: &World) -> Result<(), BoxError> {
    let configs = Api::<ConfigMap>::default_namespaced(world.client());
    let mut data = source.data.clone().unwrap_or_default();
    for (key, value) in data.clone() {
        let value = match key.as_str() {
            "get" => get(world, &value).await?,
            "tally" => add(world, value).await?,
            "needs" => configs.get(&value).await?.name_any(),
            "tick" => world.clock().now().to_string(),
            "leak" => leak(world, &value).await?,
            "sweep" => sweep(world, value).await?,
            "do" => misbehave(&configs, source, &value).await?,
            _ => value,
        };
        data.insert(key, value);
    }
    data.extend(
        world.settings()["stamp"]
            .as_str()
            .map(|stamp| ("stamp".into(), stamp.into())),
    );
    let metadata = ObjectMeta {
        name: Some(format!("{}-copy", source.name_any())),
        labels: Some([("copy".into(), "yes".into())].into()),
        owner_references: source.controller_owner_ref(&()).map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    let copy = ConfigMap {
        metadata,
        data: Some(data),
        ..ConfigMap::default()
    };
    match configs.get_opt(&copy.name_any()).await? {
        _ if source.metadata.deletion_timestamp.is_some() => {}
        None => drop(configs.create(&Default::default(), &copy).await?),
        Some(stored)
            if stored.data.clone().unwrap_or_default() == copy.data.clone().unwrap_or_default() => {
        }
        Some(stored) => {
            configs
                .replace(
                    &copy.name_any(),
                    &Default::default(),
                    &ConfigMap {
                        data: copy.data,
                        ..stored
                    },
                )
                .await?;
        }
    }
    Ok(())
}

/// Asks for a URL, or posts to it what follows it after a space.
async fn get(world: &World, url: &str) -> Result<String, BoxError> {
    let (url, body) = url.split_once(' ').unwrap_or((url, ""));
    let request = Request::builder()
        .method(if body.is_empty() { "GET" } else { "POST" })
        .uri(url)
        .header("authorization", "Bearer hunter2-hunter2")
        .body(Bytes::from(body.to_owned()))?;
    let (head, body) = world.http().send(request).await?.into_parts();
    if !head.status.is_success() {
        return Err(format!("{url} answers {}", head.status).into());
    }
    let header = head
        .headers
        .get("x-note")
        .map(|note| note.to_str().unwrap())
        .unwrap_or_default();
    Ok(format!(
        "{header}{}",
        String::from_utf8_lossy(&body.collect().await?.to_bytes())
    ))
}

async fn add(world: &World, word: String) -> Result<String, BoxError> {
    let (tally, added) = (world.service::<Tally>("tally"), word.clone());
    tally
        .call(Call::write("add").name(&word), move |tally| {
            Ok(tally.0.insert(added, true))
        })
        .await?;
    Ok(word)
}

/// Deletes the Secrets that a selector admits, in one request.
async fn sweep(world: &World, selector: String) -> Result<String, BoxError> {
    let secrets = Api::<Secret>::default_namespaced(world.client());
    secrets
        .delete_collection(
            &Default::default(),
            &kube::api::ListParams::default().labels(&selector),
        )
        .await?;
    Ok(selector)
}

async fn leak(world: &World, name: &str) -> Result<String, BoxError> {
    let secret = Api::<Secret>::default_namespaced(world.client())
        .get(name)
        .await?;
    let value = String::from_utf8(secret.data.unwrap_or_default()["password"].0.clone())?;
    tracing::info!("the password is {value}");
    Ok(value)
}

async fn misbehave(
    configs: &Api<ConfigMap>,
    source: &ConfigMap,
    how: &str,
) -> Result<String, BoxError> {
    match how {
        "panic" => panic!("as asked"),
        "panic-aside" => drop(tokio::spawn(async { panic!("in a task of its own") })),
        "loop" => {
            let patch = json!({"metadata": {"annotations": {"seen": source.resource_version()}}});
            configs
                .patch(
                    &source.name_any(),
                    &Default::default(),
                    &Patch::Merge(patch),
                )
                .await?;
        }
        "hurry"
            if configs
                .get(&format!("{}-copy", source.name_any()))
                .await?
                .data
                == source.data => {}
        "hurry" => {
            let end = tokio::time::Instant::now() + Duration::from_secs(1);
            while tokio::time::Instant::now() < end {
                configs.get(&source.name_any()).await?;
            }
        }
        "spin" => loop {
            tokio::task::yield_now().await;
        },
        "guess" => {
            static DRAWN: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
            let stored = configs
                .get_opt(&format!("{}-copy", source.name_any()))
                .await?
                .and_then(|copy| copy.data);
            let fresh = || {
                format!(
                    "guess{}",
                    DRAWN.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
                )
            };
            return Ok(stored
                .and_then(|mut data| data.remove("do"))
                .unwrap_or_else(fresh));
        }
        _ => return Err(format!("it cannot {how}").into()),
    }
    Ok(how.to_owned())
}
