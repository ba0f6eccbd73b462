//! The steps `expect` and `absent`: waiting for a condition, and then for it to last.

use std::time::Duration;

use super::{Inspector, Player, cel::Source, conditions::Unmet};
use crate::{
    engine::Flow,
    model::outcome::{Failure, FailureKind},
    scenario::{Condition, Expect},
};

/// Evaluates one condition repeatedly, and skips the work while nothing that it read has changed.
struct Observer<'e> {
    condition: &'e Condition,
    cluster: Option<usize>,
    read: Option<(Vec<Source>, u128)>,
    unmet: Unmet,
}

impl Observer<'_> {
    fn holds(&mut self, inspector: Inspector<'_>) -> Flow<bool> {
        if self
            .read
            .as_ref()
            .is_none_or(|(sources, seen)| inspector.version_of(sources) != *seen)
        {
            let mut sources = Vec::new();
            self.unmet = inspector.look(self.condition, self.cluster, &mut sources)?;
            let version = inspector.version_of(&sources);
            // Another thread may add to the operator's output at any time.
            let is_live = matches!(self.condition, Condition::Logs { .. });
            self.read = (!is_live).then_some((sources, version));
        }
        Ok(self.unmet.is_none())
    }

    /// Why the condition did not hold at the last look. `when` completes the message.
    fn take_failure(&mut self, when: &str) -> Option<Box<Failure>> {
        let mut failure = self.unmet.take()?;
        if failure.kind != FailureKind::Cel {
            failure.message = format!("{} {when}", failure.message);
        }
        Some(failure)
    }
}

impl Player<'_> {
    pub(super) fn expect(&mut self, expect: &Expect, cluster: Option<usize>) -> Flow {
        if let Condition::Absent(target) = &expect.condition {
            self.script
                .occurred
                .borrow_mut()
                .absent
                .push(target.clone());
        }
        let mut observer = Observer {
            condition: &expect.condition,
            cluster,
            read: None,
            unmet: None,
        };
        self.await_condition(expect, &mut observer)?;
        let lasting = expect.lasting.unwrap_or_default();
        if !self.pacing.judges(&expect.condition) {
            return self.engine.pass_time(lasting);
        } else if expect.lasting.is_none() {
            return Ok(());
        }
        let since = self.engine.now;
        let script = &*self.script;
        self.engine.pass_time_unless(lasting, &mut |engine| {
            Ok(!observer.holds(Inspector { engine, script })?)
        })?;
        let lasted = self.engine.now - since;
        match observer.take_failure(&format!("{lasted:?} into a `for` of {lasting:?}")) {
            None => Ok(()),
            Some(_) if !self.pacing.judges(&expect.condition) => {
                self.engine.pass_time(lasting.saturating_sub(lasted))
            }
            Some(failure) => self.pacing.on_broken_for(&self.engine, failure),
        }
    }

    /// Waits for as long as `within` and the pacing allow. Fails if the condition is judged and
    /// does not come to hold.
    fn await_condition(&mut self, expect: &Expect, observer: &mut Observer<'_>) -> Flow {
        let cluster = observer.cluster;
        let pacing = self.pacing.clone();
        let mut is_decided = |inspector: Inspector<'_>| {
            let has_too_many = || inspector.has_too_many(&expect.condition, cluster);
            let decided = observer
                .holds(inspector)
                .and_then(|holds| Ok(holds || has_too_many()?));
            // The CEL of a condition that is not judged may meet a request that it was not written
            // for.
            decided.or_else(|verdict| {
                if pacing.judges(&expect.condition) {
                    Err(verdict)
                } else {
                    Ok(true)
                }
            })
        };
        let began = self.engine.now;
        let granted = self.pacing.extra_time(&self.engine);
        let is_judged = self.pacing.judges(&expect.condition);
        let mut within = if is_judged {
            expect.within.saturating_add(granted)
        } else {
            expect.within
        };
        let limit = self
            .engine
            .timing
            .wait_limit
            .filter(|&limit| limit < within);
        let mut was_decided = self.wait_for(limit.unwrap_or(within), &mut is_decided)?;
        if !self.pacing.judges(&expect.condition) {
            return Ok(());
        }
        // A plan's fault may have fired only during the wait.
        let recovery = self.pacing.extra_time(&self.engine).saturating_sub(granted);
        if !was_decided && !recovery.is_zero() {
            within = within.saturating_add(recovery);
            was_decided = self.wait_for(recovery, &mut is_decided)?;
        }
        let waited = within.min(self.engine.now - began);
        let waited = waited - Duration::from_nanos((waited.subsec_nanos() % 1_000_000).into());
        let Some(failure) = observer.take_failure(&format!("after {waited:?}")) else {
            return Ok(());
        };
        Err(match limit.filter(|_| !was_decided && self.pacing.extra_time(&self.engine).is_zero()) {
            Some(limit) => failure.with_help(format!(
                "on real time a wait ends after {limit:?}, before its `within`; `--wait-limit` raises that"
            )),
            None => failure,
        }
        .into())
    }
}
