//! Makes a `BackupInfrastructure`'s bucket and namespace, and removes them after a grace period.
//! `docs/flows/deletion.md` states the behaviour.

mod bucket;
mod decide;
mod provision;
mod resource;
mod run;
mod seed;
mod teardown;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::decide::{Plan, status::Moment};
pub(crate) use self::resource::{BackupInfrastructure, Seed};
use self::run::{Change, Halt, Run};
use crate::kit::{Cache, Context, Custom, Key, Next, Policy, Result, Watches};

type Infrastructure = Custom<BackupInfrastructure>;

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "deletion");
    let policy = Policy {
        first_retry: decide::RETRY,
        longest_retry: decide::RETRY,
        workers: context.settings.concurrent_syncs,
        ..Policy::default()
    };
    let controller = Arc::new(Controller { cache: watches.items(), context, pauses: Mutex::default() });
    watches.run(policy, move |pass| controller.clone().pass(pass.key)).await;
}

struct Controller {
    context: Context,
    cache: Cache<Infrastructure>,
    /// The resourceVersion at which a run stopped, and when to go on. The echo of our own write would otherwise
    /// cut the wait short. Losing this costs one early try.
    pauses: Mutex<BTreeMap<Key, (Option<String>, Instant)>>,
}

impl Controller {
    async fn pass(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(cached) = self.cache.get(&key) else { return Ok(Next::Idle) };
        if let Plan::Rest(next) = self.plan(&cached) {
            return Ok(next);
        }
        let Some(object) = self.context.kube.get::<Infrastructure>(&key).await? else { return Ok(Next::Idle) };
        if let Some(left) = self.pause_left(&object) {
            return Ok(Next::After(left));
        }
        let mut run = Run::new(&self.context, object);
        match self.carry_out(&mut run).await {
            Ok(next) => Ok(next),
            Err(Halt::Abandoned) => Ok(Next::Idle),
            Err(Halt::Wait(wait)) => Ok(self.pause(&run.object, wait)),
            Err(Halt::Failed(failure)) => {
                run.fail(failure).await.inspect_err(|_| _ = self.pause(&run.object, decide::RETRY))
            }
            Err(Halt::Unrecorded(error)) => {
                self.pause(&run.object, decide::RETRY);
                Err(error)
            }
        }
    }

    fn plan(&self, object: &Infrastructure) -> Plan {
        decide::plan(object, &self.context.settings, self.context.now())
    }

    async fn carry_out(&self, run: &mut Run<'_>) -> Result<Next, Halt> {
        loop {
            match self.plan(&run.object) {
                Plan::Rest(next) => return Ok(next),
                Plan::Bind(binding) => run.write(Change::Bind(binding)).await?,
                Plan::Schedule(deadline) => run.report(Moment::Scheduled(deadline)).await?,
                Plan::Provision => {
                    provision::run(run).await?;
                    // The echo of the closing write brings the pass that sets the exact timer.
                    return Ok(Next::After(self.context.settings.sync_period));
                }
                Plan::TearDown => teardown::run(run).await?,
                Plan::Release => {
                    run.write(Change::Release).await?;
                    return Ok(Next::Idle);
                }
            }
        }
    }

    fn pause(&self, object: &Infrastructure, wait: Duration) -> Next {
        let mut pauses = self.pauses.lock();
        let now = Instant::now();
        pauses.retain(|_, (_, until)| now < *until);
        pauses.insert(Key::of(object), (object.resource_version(), now + wait));
        Next::After(wait)
    }

    fn pause_left(&self, object: &Infrastructure) -> Option<Duration> {
        let (version, until) = self.pauses.lock().get(&Key::of(object))?.clone();
        Some(until - Instant::now()).filter(|left| version == object.resource_version() && !left.is_zero())
    }
}
