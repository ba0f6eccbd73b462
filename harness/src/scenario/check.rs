//! Checks that look at a scenario as a whole: names in CEL, steps that belong together, and checks that cannot fail.

use std::collections::{BTreeMap, BTreeSet};

use understudy_apiserver::cel::Program;

use super::{
    Action, Cel, Condition, Kubelet, Location, Matcher, Parsed, Problem, Problems, Requests, Scenario, Step,
    context::Context, template::PENDING,
};

/// What the runner adds to CEL's own functions.
const FUNCTIONS: [&str; 4] = ["objects", "service", "now", "kubeconfig"];
const ABOUT_A_REQUEST: &[&str] = &["request", "old"];

pub(super) fn scenario(scenario: &Scenario, context: &Context, problems: &mut Problems) {
    let mut checker = Checker { scenario, context, remembered: BTreeSet::new(), open: BTreeSet::new() };
    for step in &scenario.steps {
        problems.keep(checker.expressions(step));
        problems.keep(checker.order(step));
    }
    for cel in &scenario.always {
        problems.keep(checker.condition(cel, &[]));
    }
    for requests in &scenario.never {
        problems.keep(checker.requests(requests).and_then(|()| checker.can_match(requests)));
    }
    for (name, state) in &scenario.services {
        let started = context.stand_in(name, &state.at).and_then(|known| {
            let unusable = |error: String| Problem::unreadable(&state.at, &format!("the state of `{name}`"), &error);
            (known.start)(state).map_err(|error| unusable(error).help("`understudy stand-ins` describes its state"))
        });
        problems.keep(started);
    }
    if !has_expectation(scenario) {
        let problem = Problem::new(&scenario.at, "the scenario has no expectation, so it cannot fail");
        problems.push(problem.help("add an `expect` or `absent` step"));
    }
}

fn has_expectation(scenario: &Scenario) -> bool {
    scenario.steps.iter().any(|step| matches!(step.action, Action::Expect(_) | Action::Call(_)))
        || !scenario.always.is_empty()
        || !scenario.never.is_empty()
        || scenario.mocks.values().flatten().any(|mock| mock.calls.is_some())
}

struct Checker<'a> {
    scenario: &'a Scenario,
    context: &'a Context,
    remembered: BTreeSet<&'a str>,
    /// Holds, freezes and snapshots so far, each under its step's key.
    open: BTreeSet<(&'static str, &'a str)>,
}

impl<'a> Checker<'a> {
    fn expressions(&self, step: &Step) -> Parsed<()> {
        for cel in step.template.iter().flat_map(|template| &template.expressions) {
            self.compile(cel, &[]).map_err(|mut problem| {
                let advice = problem.help.take().map_or(String::new(), |help| help + "\n");
                problem.help(advice + "`${…}` in a step is CEL; write `$${` for a literal `${`")
            })?;
        }
        let matcher = |matcher: &Matcher| matcher.cel.iter().try_for_each(|cel| self.condition(cel, &["self"]));
        match &step.action {
            Action::Expect(expect) => match &expect.condition {
                Condition::Objects { matcher: to, .. } | Condition::Service { matcher: to, .. } => matcher(to),
                Condition::Requests { when, .. } => self.requests(when),
                Condition::Absent(_) => Ok(()),
            },
            Action::Call(call) => matcher(&call.matcher),
            Action::Fault { when, .. } | Action::Hold { when, .. } => self.requests(when),
            _ => Ok(()),
        }
    }

    fn order(&mut self, step: &'a Step) -> Parsed<()> {
        let refuse = |message: String| Err(Problem::new(&step.at, message));
        match &step.action {
            Action::Remember { name, .. } => drop(self.remembered.insert(name)),
            Action::Hold { name, .. } if !self.open.insert(("hold", name)) => {
                return refuse(format!("`{name}` is still held"));
            }
            Action::Release { name } if !self.open.remove(&("hold", name)) => {
                let held = self.open.iter().filter(|(key, _)| *key == "hold").map(|(_, name)| *name);
                return Err(Problem::unknown(&step.at, "hold", name, held).help("a `hold` of that name comes first"));
            }
            Action::Freeze(kind) => drop(self.open.insert(("freeze", &kind.plural))),
            Action::Thaw(kind) if !self.open.contains(&("freeze", &kind.plural)) => {
                return refuse(format!("no step before this one freezes {}", kind.plural));
            }
            Action::Snapshot { name } if !self.open.insert(("snapshot", name)) && !name.contains(PENDING) => {
                return refuse(format!("there is already a snapshot named `{name}`"));
            }
            Action::Pod { .. } if self.scenario.kubelet == Kubelet::Real => {
                return refuse("with `kubelet: real`, a step cannot move a pod".into());
            }
            _ => {}
        }
        Ok(())
    }

    fn requests(&self, requests: &Requests) -> Parsed<()> {
        requests.cel.iter().try_for_each(|cel| self.compile(cel, ABOUT_A_REQUEST).map(drop))
    }

    /// An expression that must be true.
    fn condition(&self, cel: &Cel, variables: &[&str]) -> Parsed<()> {
        if self.constant(cel, variables)? == Some(true) {
            return Err(Problem::new(&cel.at, "this check cannot fail").help("it is true whatever the cluster holds"));
        }
        Ok(())
    }

    fn can_match(&self, never: &Requests) -> Parsed<()> {
        match &never.cel {
            Some(cel) if self.constant(cel, ABOUT_A_REQUEST)? == Some(false) => {
                Err(Problem::new(&cel.at, "this check cannot fail").help("it is false for every request"))
            }
            _ => Ok(()),
        }
    }

    /// What has a value with no name defined has that value in every world.
    fn constant(&self, cel: &Cel, variables: &[&str]) -> Parsed<Option<bool>> {
        Ok(self.compile(cel, variables)?.and_then(|program| program.eval(&BTreeMap::new()).ok()?.as_bool()))
    }

    /// `None` for an expression that is whole only when its step runs.
    fn compile(&self, cel: &Cel, variables: &[&str]) -> Parsed<Option<Program>> {
        if cel.contains(PENDING) {
            return Ok(None);
        }
        let program = Program::compile(cel).map_err(|error| {
            let whole = cel.at.narrow(cel.trim_end());
            let start = whole.range().start + error.offset.min(cel.trim_end().len().saturating_sub(1));
            let at = if whole.text() == cel.trim_end() { whole.with_range(start..start + 1) } else { whole };
            Problem::new(&at, format!("invalid CEL: {}", error.message))
        })?;
        let known: Vec<_> = variables.iter().chain(&self.remembered).copied().collect();
        if let Some(name) = program.variables().into_iter().find(|name| !known.contains(&name.as_str())) {
            let problem = Problem::unknown(&cel.at.narrow(&name), "name in CEL:", &name, known);
            return Err(problem.help("`remember` with `as` makes a name for the steps after it"));
        }
        if let Some(name) = program.undefined_functions().into_iter().find(|name| !FUNCTIONS.contains(&name.as_str())) {
            let common =
                ["size", "has", "all", "exists", "filter", "map", "contains", "startsWith", "endsWith", "matches"];
            return Err(Problem::unknown(
                &cel.at.narrow(&name),
                "function in CEL:",
                &name,
                FUNCTIONS.into_iter().chain(common),
            ));
        }
        self.arguments(&program, &cel.at)?;
        Ok(Some(program))
    }

    /// Looks up the literal arguments of the runner's functions.
    fn arguments(&self, program: &Program, at: &Location) -> Parsed<()> {
        for name in program.literal_arguments("objects") {
            self.context.kind(&name, at)?;
        }
        for name in program.literal_arguments("service") {
            self.context.stand_in(&name, &at.narrow(&name))?;
        }
        for name in program.literal_arguments("kubeconfig") {
            self.context.cluster(&name, &at.narrow(&name))?;
        }
        Ok(())
    }
}
