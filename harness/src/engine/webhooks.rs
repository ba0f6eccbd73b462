//! Keeps the operator served while a cluster waits for its webhook, and waits for a starting
//! operator to serve its webhooks.

use std::{
    panic::resume_unwind,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Method, Request, Response};

use super::{Engine, Flow};
use crate::{
    cluster::{
        Caller,
        webhooks::{self, CLOCK_STEP, Call, PROMPT_ANSWER},
    },
    install::{SKIP_HELP, Webhook},
    model::{
        json::{items, text},
        outcome::{Actor, EntryKind, FailureKind, Verdict},
    },
    operator::driver::Program,
};

/// How long an operator that is otherwise up may take to serve its webhooks, on virtual time.
const LONGEST_START: Duration = Duration::from_mins(2);
const START_CHECK_PERIOD: Duration = Duration::from_millis(250);
/// After this much real time, a handler is taken to wait for a request that was sent before its
/// call.
const STALLED: Duration = Duration::from_secs(1);
const STACK: usize = 8 << 20;

impl Engine<'_> {
    /// Sends a request to a cluster, and serves the operator while that calls its webhooks.
    pub(super) fn ask_cluster(
        &mut self,
        cluster: usize,
        caller: Caller,
        request: Request<Bytes>,
    ) -> Flow<Result<Response<Bytes>, String>> {
        let may_call = self.may_call_the_operator(cluster) && request.method() != Method::GET;
        let server = may_call.then(|| self.clusters[cluster].backend().server_for(caller));
        let Some(server) = server.flatten() else {
            return Ok(self.clusters[cluster].backend().send(caller, request));
        };
        self.beside(move || {
            let response = server.handle(request);
            Ok(response.map(|body| body.bytes().cloned().unwrap_or_default()))
        })
    }

    /// Runs a cluster's controllers, and serves the operator while they call its webhooks.
    pub(super) fn step_controllers(&mut self, cluster: usize) -> Flow {
        let may_call = self.may_call_the_operator(cluster);
        let lent = may_call.then(|| self.clusters[cluster].backend().lend_controllers());
        let Some((mut crew, now)) = lent.flatten() else {
            self.clusters[cluster].backend().run_controllers();
            return Ok(());
        };
        let (controllers, api) = &mut crew;
        let ran = self.beside(|| _ = controllers.run(api, now));
        self.clusters[cluster].backend().return_controllers(crew);
        ran
    }

    fn may_call_the_operator(&self, cluster: usize) -> bool {
        cluster == 0
            && self.webhooks.is_configured()
            && matches!(self.job.wiring.program, Program::Command(_))
    }

    /// Does `work` on another thread. Only one of the two runs at a time, but for the wait for a
    /// webhook's answer.
    fn beside<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> Flow<T> {
        let (sender, calls) = mpsc::channel();
        let life = self.lives.sender;
        let result = thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK);
            let worker = worker
                .spawn_scoped(scope, || webhooks::reporting_calls(sender, work))
                .map_err(|error| {
                    self.failure(
                        FailureKind::Setup,
                        format!("cannot start a thread: {error}"),
                    )
                })?;
            let served = (calls.into_iter()).try_for_each(|call| self.serve_during(&call));
            if served.is_err() {
                // The call then fails at once.
                self.kill_operator();
            }
            let result = worker.join().unwrap_or_else(|panic| resume_unwind(panic));
            served.map(|()| result)
        });
        self.lives.sender = life;
        self.note_webhook_calls();
        result
    }

    /// Waits for a webhook's answer. Other requests keep their turn unless the handler sends one.
    fn serve_during(&mut self, call: &Call) -> Flow {
        let began = Instant::now();
        self.admit_arrivals();
        let mut is_needed = false;
        let mut pause = PROMPT_ANSWER;
        while !call.is_answered() {
            let is_woken = self.wake_up.wait(pause);
            if call.is_answered() {
                break;
            }
            self.driver.run_until_idle();
            is_needed |= self.admit_arrivals() || began.elapsed() >= STALLED;
            if is_needed && !call.is_answered() && self.work()? {
                self.wake_up.signal();
            } else if !(is_woken || (began.elapsed() >= STALLED && self.release_deferred())) {
                pause = CLOCK_STEP;
                self.webhooks.ports.let_time_pass(pause);
            }
        }
        Ok(())
    }

    pub(super) fn note_webhook_calls(&mut self) {
        for call in self.webhooks.take_calls() {
            self.note(Actor::Cluster, EntryKind::Call, call.line);
            if call.fault.is_none() {
                self.webhook_faults.insert(call.webhook, None);
            } else if self.lives.is_running() && self.lives.serves_webhooks {
                self.webhook_faults
                    .entry(call.webhook)
                    .or_insert(call.fault);
            }
        }
    }

    /// Refuses a run in which a webhook of the manifests was called and never answered. Under
    /// `failurePolicy: Ignore` nothing else would show that.
    pub fn check_webhooks(&self) -> Flow {
        let installed = self.job.wiring.installation.iter();
        let configurations = installed.flat_map(|installed| &installed.configurations);
        let hooks = configurations.flat_map(|one| items(&one["webhooks"]));
        for name in hooks.map(|hook| text(&hook["name"])) {
            if let Some(Some(why)) = self.webhook_faults.get(name) {
                return Err(self.unserved(format!("{name}: each call failed: {why}")));
            }
        }
        Ok(())
    }

    /// `why` begins with the webhook's name.
    fn unserved(&self, why: String) -> Verdict {
        let failure = self.failure(
            FailureKind::Setup,
            format!("nobody serves the webhook {why}"),
        );
        Verdict::Refused(failure.with_help(format!("{SKIP_HELP} with its name")))
    }

    /// Lets a little time pass if the operator does not serve its webhooks yet. Returns whether it
    /// had to.
    pub(super) fn await_webhooks(&mut self) -> Flow<bool> {
        let (Some(installation), true) = (&self.job.wiring.installation, self.lives.is_running())
        else {
            return Ok(false);
        };
        let mut webhooks = installation.webhooks.iter();
        let unserved = (!self.lives.serves_webhooks)
            .then(|| webhooks.find_map(|hook| Some((hook, self.why_unserved(hook)?))));
        let Some((hook, why)) = unserved.flatten() else {
            self.lives.serves_webhooks = true;
            return Ok(false);
        };
        let limit = (self.timing.wait_limit).map_or(LONGEST_START, |limit| limit / 3);
        let since = *self.lives.awaited_since.get_or_insert(self.now);
        if self.now < since + limit && matches!(self.job.wiring.program, Program::Command(_)) {
            self.sleep(self.now + START_CHECK_PERIOD);
            return Ok(true);
        }
        let why = format!("{}: {why}", hook.name);
        Err(if self.lives.are_the_first() {
            self.unserved(why)
        } else {
            let message = format!("after a restart, nobody serves the webhook {why}");
            self.failure(FailureKind::Died, message).into()
        })
    }

    fn why_unserved(&self, hook: &Webhook) -> Option<String> {
        if !matches!(self.job.wiring.program, Program::Command(_)) {
            return Some("only a command, given with `--operator`, can".into());
        } else if !self.webhooks.ports.is_open(hook.port) {
            return Some(format!(
                "the operator does not listen on port {}",
                hook.port
            ));
        }
        let owner = self.clusters[0].send(Method::GET, &hook.owner, None).ok()?;
        hook.lacks_authority(&owner).then(|| {
            "it has no `caBundle`, from the manifests, from a Certificate or from the operator"
                .into()
        })
    }

    /// Whether a write of this resource needs the operator to be up.
    pub fn has_webhook_for(&self, group: &str, plural: &str) -> bool {
        let installation = self.job.wiring.installation.iter();
        let mut webhooks = installation.flat_map(|installation| &installation.webhooks);
        webhooks.any(|hook| hook.covers(group, plural))
    }

    /// Whether the operator has a conversion webhook that it does not serve at present.
    pub fn lacks_conversion(&self) -> bool {
        let installation = self.job.wiring.installation.iter();
        let mut webhooks = installation.flat_map(|installation| &installation.webhooks);
        !(self.lives.is_running() && self.lives.serves_webhooks) && webhooks.any(Webhook::converts)
    }

    /// Starts a life that only serves webhooks. Once it is up, it can read but not write, and the
    /// cluster's controllers wait.
    pub fn start_admitting(&mut self) -> Flow {
        if !self.queue.only_admits {
            self.start_operator()?;
            self.settle()?;
            self.queue.only_admits = true;
        }
        Ok(())
    }

    /// Lets an admitting operator's caches see what has been written.
    pub fn inform_admitter(&mut self) -> Flow {
        while self.queue.only_admits {
            self.driver.run_until_idle();
            if !self.work()? {
                break;
            }
        }
        Ok(())
    }

    pub fn stop_admitting(&mut self) {
        if std::mem::take(&mut self.queue.only_admits) {
            self.kill_operator();
            self.lives.admitting = self.lives.count;
            let words = "the operator stops, having admitted the `given` objects";
            self.note(Actor::Operator, EntryKind::Life, words);
        }
    }
}
