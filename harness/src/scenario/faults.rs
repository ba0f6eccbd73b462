//! Reads `fault` steps.

use std::time::Duration;

use super::{
    Action, Parsed, Problem, Requests, Scenario, Step, context::Context, item::Item, template,
};
use crate::model::Fault;

impl Context {
    pub fn fault(&self, word: Item<'_>, step: Item<'_>) -> Parsed<Action> {
        let kind = word.word("fault", Fault::WORDS)?;
        if !word.is_pending() {
            refuse_keys_of_others(kind, step)?;
        }
        let when = self.when(step)?;
        check_when(kind, &when, step)?;
        if kind == Fault::Rewind {
            let back = step.optional("back", Item::count)?.unwrap_or(1);
            return Ok(Action::Rewind { when, back });
        }
        let lasting = step.optional("for", |item| lasting(kind, item, step))?;
        let times = step.optional("times", Item::times)?;
        let target = || self.target(step.need("target")?, step);
        Ok(Action::Fault {
            kind,
            when,
            times: times.unwrap_or(if lasting.is_some() { usize::MAX } else { 1 }),
            lasting,
            from_start: step.optional("fromStart", |item| from_start(item, step))? == Some(true),
            target: (kind == Fault::Recreate)
                .then(target)
                .transpose()?
                .map(Box::new),
        })
    }
}

/// Refuses a stall of an operator that has no second replica to take over.
pub(super) fn check_stalls(scenario: &Scenario) -> Parsed<()> {
    let is_stall = |step: &&Step| {
        matches!(
            step.action,
            Action::Fault {
                kind: Fault::Stall,
                ..
            }
        )
    };
    match scenario.steps.iter().find(is_stall) {
        Some(step) if scenario.replicas == 1 => Err(Problem::new(
            &step.at,
            "no replica could take over from a stalled one",
        )
        .help("add `replicas: 2`")),
        _ => Ok(()),
    }
}

fn refuse_keys_of_others(kind: Fault, step: Item<'_>) -> Parsed<()> {
    if kind != Fault::Recreate {
        step.refuse(&["target", "selector"], "it goes with `fault: recreate`")?;
    }
    match kind {
        Fault::Rewind => step.refuse(&["times", "for", "fromStart"], "a rewind happens at once"),
        _ if kind.is_at_an_event() => step.refuse(
            &["times", "for", "back"],
            "this fault meets one event; `freeze` and `thaw` make a watch lag for longer",
        ),
        _ => step.refuse(&["back"], "`back` goes with `fault: rewind`"),
    }
}

/// Refuses a `when` that names nothing which the fault can meet.
fn check_when(kind: Fault, when: &Requests, step: Item<'_>) -> Parsed<()> {
    let item = step.get("when").unwrap_or(step);
    if kind.is_of_a_watch() {
        if when.resource.is_none() {
            return Err(item
                .problem("which watch?")
                .help("name its kind, as in `when: {resource: pods}`"));
        }
        let help = "this `when` names events, by `resource`, `name`, `namespace`, `cel` and `skip`";
        item.refuse(&["verb", "subresource", "body"], help)?;
    }
    match kind {
        Fault::Rewind => item.refuse(
            &["name", "skip"],
            "a rewind is of a whole watch; `back` says how far",
        ),
        Fault::ConcurrentWrite if when.service.is_some() => Err(item
            .problem("no request can match this")
            .help("a concurrent write is to a Kubernetes object")),
        _ => Ok(()),
    }
}

fn lasting(kind: Fault, item: Item<'_>, step: Item<'_>) -> Parsed<Duration> {
    step.refuse(
        &["times"],
        "with `for`, every matching request meets the fault",
    )?;
    if kind.is_crash() {
        return Err(item.problem("a crash cannot last").help(
            "the operator restarts at once; for an outage, use `stop`, `advance` and `start`",
        ));
    } else if kind == Fault::Stall {
        return Err(item
            .problem("a stall lasts until another replica leads")
            .help("for a request that only comes late, use `hold` and `release`"));
    } else if kind == Fault::Recreate {
        return Err(item
            .problem("a `recreate` cannot last")
            .help("each new object would bring the next request; use `times`"));
    }
    match item.duration()? {
        duration if duration.is_zero() && !item.is_pending() => {
            Err(item.problem("with `for: 0` this never happens"))
        }
        duration => Ok(duration),
    }
}

fn from_start(item: Item<'_>, step: Item<'_>) -> Parsed<bool> {
    if step.json().to_string().contains(template::PENDING) {
        return Err(item.problem("before the operator starts, `${CEL}` has no value"));
    }
    let value = item.json().as_bool();
    value.ok_or_else(|| item.expected("`true` or `false`"))
}
