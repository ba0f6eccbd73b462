//! One measurement at a time, printed as JSON. `ci/bench` starts the servers, calls this and
//! compares.

mod in_process;
mod over_http;
#[path = "../../mock-apiserver/tests/support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use serde_json::{Value, json};
use support::client::Endpoint;
use support::{Result, load};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Those that use HTTP find their server through `KUBECONFIG`.
#[derive(Parser)]
enum Measurement {
    /// Requests a second over 16 connections.
    Rates,
    /// Stores this many pods, a thousand in each namespace.
    Pods { count: usize },
    /// Seconds to list the first thousand of those pods.
    List,
    /// Seconds until 100 watchers have all seen a write.
    FanOut,
    /// 32 clients increment one counter 100,000 times.
    Counter,
    /// Watchers disconnect and resume during 100,000 writes.
    Resume,
    /// The resident memory of a process after each tenth of a million writes.
    Steady { pid: u32 },
    /// Seconds to make a cluster in process, with these CRDs.
    Fresh { crds: PathBuf },
    /// What it costs to store this many objects in process, and then to use a few others.
    Objects { count: usize },
    /// What it costs to show writes to this many watchers in process.
    Watchers { count: usize },
}

fn main() -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    println!("{}", runtime.block_on(measure(Measurement::parse()))?);
    Ok(())
}

async fn measure(measurement: Measurement) -> Result<Value> {
    let endpoint = || Endpoint::new(&std::fs::read_to_string(std::env::var("KUBECONFIG")?)?);
    match measurement {
        Measurement::Rates => over_http::rates(&endpoint()?).await,
        Measurement::Pods { count } => over_http::pods(&endpoint()?, count).await,
        Measurement::List => over_http::list(&endpoint()?).await,
        Measurement::FanOut => over_http::fan_out(&endpoint()?).await,
        Measurement::Counter => {
            let (value, conflicts) = load::count(&endpoint()?, 32, 100_000).await?;
            Ok(json!({"value": value, "conflicts": conflicts}))
        }
        Measurement::Resume => {
            let resumed = load::resume(&endpoint()?, 8, 100_000).await?;
            Ok(
                json!({"events": resumed.events, "resumptions": resumed.resumptions, "expirations": resumed.expirations}),
            )
        }
        Measurement::Steady { pid } => over_http::steady(&endpoint()?, pid).await,
        Measurement::Fresh { crds } => in_process::fresh(&crds),
        Measurement::Objects { count } => in_process::objects(count),
        Measurement::Watchers { count } => in_process::watchers(count),
    }
}

/// A pod of the size that a small Deployment makes.
fn pod(name: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {"app": "web", "tier": "front"}},
        "spec": {"containers": [{
            "name": "web",
            "image": "example.com/web:1.2.3",
            "ports": [{"name": "http", "containerPort": 8080}],
            "env": [{"name": "MODE", "value": "production"}, {"name": "NAME", "value": name}],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        }]},
    })
}

/// In seconds.
fn percentile(mut times: Vec<Duration>, percent: usize) -> f64 {
    times.sort();
    times[times.len() * percent / 100].as_secs_f64()
}

fn resident_bytes(pid: u32) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .ok_or("the process has no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}
