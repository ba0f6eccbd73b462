//! Scylla's process, started through the image's entrypoint. The flags are those of
//! `dist/docker/commandlineparser.py`.

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::Options;
use super::decide::Launch;

pub(super) fn start(options: &Options, launch: &Launch) -> Result<Child> {
    let place = options.config_dir.join("cassandra-rackdc.properties");
    std::fs::write(
        &place,
        format!(
            "dc={}\nrack={}\nprefer_local=false\n",
            options.datacenter, options.rack
        ),
    )
    .with_context(|| format!("cannot write {}", place.display()))?;

    let mut arguments = vec![
        format!("--cluster-name={}", options.cluster),
        "--endpoint-snitch=GossipingPropertyFileSnitch".into(),
        "--listen-address=0.0.0.0".into(),
        format!("--broadcast-address={}", launch.address),
        format!("--broadcast-rpc-address={}", launch.address),
        format!("--seeds={}", launch.seeds.join(",")),
    ];
    arguments.extend(
        launch
            .replaces
            .iter()
            .map(|old| format!("--replace-address-first-boot={old}")),
    );
    arguments.extend(options.arguments.iter().cloned());
    tracing::info!(?arguments, "starting Scylla");
    let started = Command::new(&options.entrypoint)
        .args(arguments)
        .kill_on_drop(true)
        .spawn();
    started.with_context(|| format!("cannot run {}", options.entrypoint.display()))
}

/// Stops Scylla, and waits with no limit of its own: the kubelet ends the container when its grace
/// period is over.
pub(super) async fn stop(mut scylla: Child) -> Result<()> {
    if let Some(pid) = scylla.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        kill_process(pid, Signal::TERM)?;
    }
    let status = scylla.wait().await?;
    tracing::info!(%status, "Scylla has stopped");
    Ok(())
}
