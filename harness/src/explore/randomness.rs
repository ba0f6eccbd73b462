//! Tells the user that the operator does not do the same in two runs with one seed.

use crate::{
    model::{
        json,
        outcome::{Failure, FailureKind},
    },
    scenario::Scenario,
};

const ADVICE: &str = "take the time from `world.clock()` and random numbers from `world.random()`, \
    iterate no `HashMap` or `HashSet`, and make `tokio::select!` `biased`";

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
    json::differences("", &one, &other, &mut |path, _, _| {
        fields.push(path.to_owned())
    });
    let request = ["verb", "resource", "name"]
        .map(|key| json::text(&one[key]))
        .join(" ");
    Some(format!(
        "the operator brings its own randomness: two runs with one seed differ at request {} (`{}`), in `{}`; {ADVICE}",
        position + 1,
        request.trim(),
        fields.first()?,
    ))
}
