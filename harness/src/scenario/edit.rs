//! Changes to a scenario that is loaded already, to try steps before a report suggests them.

use std::time::Duration;

use understudy_yaml as yaml;

use super::{Action, Parsed, Problem, Requests, Scenario, Step, item::Item};
use crate::model::Location;

impl Scenario {
    /// Reads a step as if it stood in the scenario's file.
    pub(crate) fn read_step(&self, text: &str) -> Parsed<Step> {
        read(text, |item| self.context.step(item))
    }

    /// Reads a `when` or an item of `never`.
    pub(crate) fn read_rule(&self, text: &str) -> Parsed<Requests> {
        read(text, |item| self.context.requests(item))
    }
}

impl Step {
    /// Replaces the `within` of an expectation.
    pub(crate) fn set_within(&mut self, within: Duration) {
        if let Action::Expect(expect) = &mut self.action {
            expect.within = within;
        }
        if let Some(template) = &mut self.template {
            template.set("within", &format!("{}ms", within.as_millis()).into());
        }
    }
}

fn read<T>(text: &str, read: impl FnOnce(Item<'_>) -> Parsed<T>) -> Parsed<T> {
    let file = &Location::start_of("a suggested step", text.into());
    let nodes = yaml::parse(text).map_err(|error| Problem::new(file, error.message))?;
    let node = nodes
        .first()
        .ok_or_else(|| Problem::new(file, "it is empty"))?;
    read(Item { node, file })
}
