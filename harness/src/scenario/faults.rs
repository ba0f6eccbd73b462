//! Reads `fault` steps.

use super::{Action, Parsed, context::Context, item::Item};
use crate::model::Fault;

impl Context {
    pub fn fault(&self, word: Item<'_>, step: Item<'_>) -> Parsed<Action> {
        let kind = word.word("fault", Fault::WORDS)?;
        let lasting = step.optional("for", |item| {
            step.refuse(&["times"], "with `for`, every matching request meets the fault")?;
            if kind.is_crash() {
                return Err(item.problem("a crash cannot last").help(
                    "the operator restarts at once; for an outage, use `stop`, `advance` and `start`",
                ));
            }
            match item.duration()? {
                duration if duration.is_zero() && !item.is_pending() => {
                    Err(item.problem("with `for: 0` this never happens"))
                }
                duration => Ok(duration),
            }
        })?;
        let times = step.optional("times", Item::times)?;
        Ok(Action::Fault {
            kind,
            when: self.when(step)?,
            times: times.unwrap_or(if lasting.is_some() { usize::MAX } else { 1 }),
            lasting,
        })
    }
}
