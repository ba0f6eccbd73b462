//! Tells the user that the operator does not do the same in two runs with one seed.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    model::{
        json,
        outcome::{Failure, FailureKind},
    },
    scenario::Scenario,
};

const ADVICE: &str = "take the time from `world.clock()` and random numbers from `world.random()`, \
    iterate no `HashMap` or `HashSet`, and make `tokio::select!` `biased`; with \
    `Harness::command`, the system clock is virtual too and runs need not repeat";

pub(super) fn failure(scenario: &Scenario, difference: &str) -> Box<Failure> {
    let message = format!("the operator brings its own randomness: {difference}");
    Failure::new(FailureKind::Randomness, &scenario.at, message).with_help(ADVICE)
}

/// Says where two traces of one seed first differ, if they do.
pub(super) fn note(one: &str, other: &str) -> Option<String> {
    let (position, (one, other)) = one
        .lines()
        .zip(other.lines())
        .enumerate()
        .find(|(_, (one, other))| one != other)?;
    let [one, other] = [one, other].map(|line| json::parse(line.as_bytes()).unwrap_or_default());
    let mut fields = Vec::new();
    json::differences("", &one, &other, &mut |path, one, other| {
        fields.push((path.to_owned(), is_now(one) && is_now(other)))
    });
    let (field, is_the_clock) = fields.first()?;
    let cause = if *is_the_clock {
        "reads the system clock"
    } else {
        "brings its own randomness"
    };
    let request = ["verb", "resource", "name"]
        .map(|key| json::text(&one[key]))
        .join(" ");
    Some(format!(
        "the operator {cause}: two runs with one seed differ at request {} (`{}`), in `{field}`; {ADVICE}",
        position + 1,
        request.trim(),
    ))
}

/// Whether a value is a time that the system clock has shown within the hour.
fn is_now(value: &Value) -> bool {
    let time = json::text(value).parse::<Timestamp>();
    time.is_ok_and(|time| (0..3600).contains(&(Timestamp::now().as_second() - time.as_second())))
}
