//! The conditions about what the operator has sent and printed since the last step that changed
//! something.

use super::{Inspector, Player, conditions::Unmet, rules::may_fit, script::Sent};
use crate::{
    engine::Flow,
    model::{
        Located, election,
        outcome::{Failure, FailureKind},
    },
    operator::logs::holds_all,
    scenario::{Condition, Count, Requests},
};

/// How many requests a failure lists.
const LISTED: usize = 10;

impl Player<'_> {
    /// Makes these conditions count from now on.
    pub(super) fn forget_traffic(&self) {
        self.script.sent.borrow_mut().clear();
        if self.script.reads_logs {
            self.engine.lives.logs.open_window();
        }
    }
}

impl Inspector<'_> {
    fn is_such(&self, when: &Requests, cluster: Option<usize>, sent: &Sent) -> Flow<bool> {
        let (request, old) = sent;
        let here = cluster.is_none_or(|cluster| cluster == request.cluster);
        let wanted = when.resource.is_some() || !election::is_request(request);
        Ok(here && wanted && self.admits(when, request, || Ok(old.clone()))?)
    }

    fn count_sent(&self, when: &Requests, cluster: Option<usize>) -> Flow<usize> {
        let mut count: usize = 0;
        for sent in self.script.sent().iter() {
            count += usize::from(self.is_such(when, cluster, sent)?);
        }
        Ok(count.saturating_sub(when.skip))
    }

    fn count_logged(&self, parts: &[String]) -> usize {
        let logs = &self.engine.lives.logs;
        logs.count_in_window(parts, &self.engine.wake_up)
    }

    /// Whether a count that can only rise is already too high.
    pub(super) fn has_too_many(&self, condition: &Condition, cluster: Option<usize>) -> Flow<bool> {
        Ok(match condition {
            Condition::Requests {
                when,
                count: Some(count),
            } => count.is_exceeded_by(self.count_sent(when, cluster)?),
            Condition::Logs {
                parts,
                count: Some(count),
            } => count.is_exceeded_by(self.count_logged(parts)),
            _ => false,
        })
    }

    pub(super) fn look_at_requests(
        &self,
        when: &Requests,
        count: Option<&Located<Count>>,
        cluster: Option<usize>,
    ) -> Flow<Unmet> {
        let sent = self.count_sent(when, cluster)?;
        let wanted = count.map_or(Count::SOME, |count| count.value);
        if wanted.admits(sent) {
            return Ok(None);
        }
        let failure = Failure::new(
            FailureKind::Expectation,
            count.map_or(&when.at, |count| &count.at),
            format!("the operator sent {sent} such requests, not {wanted},"),
        );
        Ok(Some(
            self.with_requests(failure, std::slice::from_ref(when)),
        ))
    }

    pub(super) fn look_at_order(&self, rules: &[Requests], cluster: Option<usize>) -> Flow<Unmet> {
        let all = self.script.sent();
        let mut rest = all.iter();
        let mut last = None;
        for rule in rules {
            let mut found = 0;
            while found <= rule.skip {
                let Some(sent) = rest.next() else {
                    let message =
                        match last.filter(|_| all.iter().any(|(one, _)| may_fit(rule, one))) {
                            Some(last) => format!(
                                "the operator sent `{}`, and no such request followed it",
                                self.words(last)
                            ),
                            None => "the operator sent no such request".to_owned(),
                        };
                    let failure = Failure::new(FailureKind::Expectation, &rule.at, message);
                    return Ok(Some(self.with_requests(failure, rules)));
                };
                if self.is_such(rule, cluster, sent)? {
                    found += 1;
                    last = Some(sent);
                }
            }
        }
        Ok(None)
    }

    fn words(&self, (request, _): &Sent) -> String {
        request.words(&self.engine.scenario.namespace)
    }

    /// Adds to a failure the first requests that look like one of `rules`.
    fn with_requests(&self, mut failure: Box<Failure>, rules: &[Requests]) -> Box<Failure> {
        let all = self.script.sent();
        let fitting = all
            .iter()
            .filter(|(request, _)| rules.iter().any(|rule| may_fit(rule, request)));
        let words: Vec<_> = fitting.take(LISTED).map(|sent| self.words(sent)).collect();
        failure.actual = (!words.is_empty()).then(|| words.into());
        failure
    }

    pub(super) fn look_at_logs(
        &self,
        parts: &Located<Vec<String>>,
        count: Option<&Located<Count>>,
    ) -> Unmet {
        let logged = self.count_logged(parts);
        let wanted = count.map_or(Count::SOME, |count| count.value);
        if wanted.admits(logged) {
            return None;
        }
        let failure = Failure::new(
            FailureKind::Expectation,
            count.map_or(&parts.at, |count| &count.at),
            format!("the operator printed {logged} such lines, not {wanted},"),
        );
        let lines = self.engine.lives.logs.lines();
        let ever = lines.iter().filter(|(_, line)| holds_all(line, parts));
        Some(if logged < wanted.min && ever.count() > logged {
            failure.with_help("lines from before the last step that changed something do not count")
        } else {
            failure
        })
    }
}
