//! Checks that look at a scenario as a whole: names in CEL, steps that belong together, and checks
//! that cannot fail.

use std::collections::BTreeSet;

use understudy_cel::Program;

use super::{
    Action, CASE, Cel, Condition, Expect, Kubelet, Matcher, NamedNamespace, Parsed, Problem,
    Problems, Reaction, Requests, Scenario, Step, Target, constant,
    context::Context,
    is_pattern,
    shape::{Shape, Side},
    template::PENDING,
    typing::Typing,
};
use crate::model::{Located, Location};

/// The functions that the harness adds to CEL's own.
const FUNCTIONS: [&str; 5] = ["objects", "service", "now", "kubeconfig", "mock"];
const ABOUT_A_REQUEST: &[&str] = &["request", "old"];

/// Checks a scenario, and returns the namespaces that must exist in the run for its checks to mean
/// anything.
pub(super) fn scenario(
    scenario: &Scenario,
    context: &Context,
    problems: &mut Problems,
) -> Vec<NamedNamespace> {
    let mut checker = Checker {
        scenario,
        context,
        remembered: scenario.case.iter().map(|_| CASE).collect(),
        open: BTreeSet::new(),
    };
    for reaction in &scenario.reactions {
        problems.keep(checker.reaction(reaction));
    }
    for step in &scenario.steps {
        problems.keep(checker.expressions(step));
        problems.keep(checker.order(step));
        problems.keep(checker.namespace(step));
    }
    for cel in &scenario.always {
        problems.keep(checker.condition(cel, &[]));
    }
    for requests in &scenario.never {
        problems.keep(checker.requests(requests));
    }
    for (name, state) in &scenario.services {
        let started = context.stand_in(name, &state.at).and_then(|known| {
            let unusable = |error: String| {
                Problem::unreadable(&state.at, &format!("the state of `{name}`"), &error)
            };
            (known.start)(state)
                .map_err(|error| unusable(error).help("`understudy stand-ins` describes its state"))
        });
        problems.keep(started);
    }
    if !has_expectation(scenario) {
        let problem = Problem::new(
            &scenario.at,
            "the scenario has no expectation, so it cannot fail",
        );
        problems.push(problem.help("add an `expect` or `absent` step"));
    }
    let compared = check_shapes(scenario, context, problems);
    named_namespaces(scenario, context, compared)
}

/// Judges all CEL by the shapes of what it reads. Returns the texts that it compares with a
/// namespace.
fn check_shapes(
    scenario: &Scenario,
    context: &Context,
    problems: &mut Problems,
) -> Vec<Located<String>> {
    if !problems.0.is_empty() {
        return Vec::new();
    }
    let mut typing = Typing::new(context);
    if let Some(case) = &scenario.case {
        let shape = Shape::of_names(&case.names);
        typing.variables.push((CASE.into(), shape));
    }
    for reaction in &scenario.reactions {
        let shape = context.kinds.shape(&reaction.target.kind, Side::Stored);
        let locals = [("self", shape)];
        for cel in &reaction.cel {
            problems.keep(typing.condition(cel, &locals));
        }
        for cel in reaction.template.iter().flat_map(|it| &it.expressions) {
            problems.keep(typing.value(cel, &locals));
        }
    }
    for step in &scenario.steps {
        for cel in step
            .template
            .iter()
            .flat_map(|template| &template.expressions)
        {
            problems.keep(typing.value(cel, &[]));
        }
        problems.keep(typing.action(&step.action));
        if let Action::Remember { target, name } = &step.action {
            let shape = context.kinds.shape(&target.kind, Side::Stored);
            let is_pending = target
                .name
                .iter()
                .chain(&target.namespace)
                .any(|name| name.contains(PENDING));
            let shape = match (target.is_one(), is_pending) {
                (true, true) => Shape::one_of([shape.clone(), Shape::list(shape)]),
                (true, false) => shape,
                (false, _) => Shape::list(shape),
            };
            typing.variables.push((name.clone(), shape));
        }
    }
    // An invariant sees each value that a name takes during the run.
    let remembered = std::mem::take(&mut typing.variables);
    for (name, _) in &remembered {
        let shapes = remembered
            .iter()
            .filter(|(other, _)| other == name)
            .map(|(_, shape)| shape.clone());
        typing.variables.push((name.clone(), Shape::one_of(shapes)));
    }
    for cel in &scenario.always {
        problems.keep(typing.condition(cel, &[]));
    }
    for rule in &scenario.never {
        problems.keep(typing.rule(rule));
    }
    typing.namespaces
}

/// The namespaces of the checks that hold when nothing is found.
fn named_namespaces(
    scenario: &Scenario,
    context: &Context,
    mut in_rules: Vec<Located<String>>,
) -> Vec<NamedNamespace> {
    let located = |name: &String, at: &Location| Located {
        value: name.clone(),
        at: at.narrow(name),
    };
    let of_target = |target: &Target, cluster: &Option<String>| {
        let name = located(target.namespace.as_ref()?, &target.at);
        Some(NamedNamespace {
            name,
            clusters: vec![cluster.clone()],
        })
    };
    let of_rule = |rule: &Requests| Some(located(rule.namespace.as_ref()?, &rule.at));
    let mut named: Vec<_> = scenario
        .explore
        .recreate
        .iter()
        .filter_map(|target| of_target(target, &None))
        .collect();
    in_rules.extend(scenario.never.iter().filter_map(of_rule));
    for step in &scenario.steps {
        match &step.action {
            Action::Remember { target, .. } => named.extend(of_target(target, &step.cluster)),
            Action::Expect(expect) => match &expect.condition {
                Condition::Objects { target, .. } | Condition::Absent(target) => {
                    named.extend(of_target(target, &step.cluster));
                }
                Condition::Requests {
                    when,
                    count: Some(count),
                } if count.admits(0) => in_rules.extend(of_rule(when)),
                _ => {}
            },
            _ => {}
        }
    }
    // An operator that is told of a namespace can send requests for it, though it does not exist.
    let in_rules = in_rules
        .into_iter()
        .filter(|name| !context.written.contains(&name.value));
    let clusters: Vec<_> = scenario
        .clusters
        .iter()
        .cloned()
        .map(Some)
        .chain([None])
        .collect();
    named.extend(in_rules.map(|name| NamedNamespace {
        name,
        clusters: clusters.clone(),
    }));
    named.retain(|named| !named.name.is_empty() && !named.name.contains(PENDING));
    named
}

fn has_expectation(scenario: &Scenario) -> bool {
    scenario.steps.iter().any(|step| {
        matches!(
            step.action,
            Action::Expect(_) | Action::Call(_) | Action::Refused { .. }
        )
    }) || !scenario.always.is_empty()
        || !scenario.never.is_empty()
        || scenario
            .mocks
            .values()
            .flatten()
            .any(|mock| mock.calls.is_some())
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
        for cel in step
            .template
            .iter()
            .flat_map(|template| &template.expressions)
        {
            self.compile(cel, &[]).map_err(|mut problem| {
                let advice = problem
                    .help
                    .take()
                    .map_or(String::new(), |help| help + "\n");
                problem.help(advice + "`${…}` in a step is CEL; write `$${` for a literal `${`")
            })?;
        }
        let matcher = |matcher: &Matcher| {
            matcher
                .cel
                .iter()
                .try_for_each(|cel| self.condition(cel, &["self"]))
        };
        match &step.action {
            Action::Expect(expect) => match &expect.condition {
                Condition::Objects {
                    matcher,
                    count: Some(count),
                    ..
                } if count.admits(0) => self.none_match(matcher),
                Condition::Objects { matcher: to, .. } | Condition::Service { matcher: to, .. } => {
                    matcher(to)
                }
                other => other
                    .rules()
                    .iter()
                    .try_for_each(|rule| self.requests(rule)),
            },
            Action::Call(call) => matcher(&call.matcher),
            Action::Fault { when, .. }
            | Action::Rewind { when, .. }
            | Action::Hold { when, .. } => self.requests(when),
            _ => Ok(()),
        }
    }

    fn reaction(&self, reaction: &Reaction) -> Parsed<()> {
        for cel in reaction.template.iter().flat_map(|it| &it.expressions) {
            self.compile(cel, &["self"])?;
        }
        for cel in &reaction.cel {
            let Some(program) = self.compile(cel, &["self"])? else {
                continue;
            };
            if constant::value(&program) == Some(false) {
                return Err(Problem::new(&cel.at, "this reaction can never act")
                    .help("its `cel` is false for every object"));
            } else if program.undefined_functions().contains(&"now".into()) {
                return Err(Problem::new(
                    &cel.at.narrow("now"),
                    "a reaction does not watch the clock",
                )
                .help("`after` makes it wait"));
            }
        }
        Ok(())
    }

    fn order(&mut self, step: &'a Step) -> Parsed<()> {
        let refuse = |message: String| Err(Problem::new(&step.at, message));
        match &step.action {
            Action::Remember { name, .. } if name == CASE && self.scenario.case.is_some() => {
                return refuse(format!(
                    "with `cases`, `{CASE}` already has a meaning in CEL"
                ));
            }
            Action::Remember { name, .. } => drop(self.remembered.insert(name)),
            Action::Hold { name, .. } if !self.open.insert(("hold", name)) => {
                return refuse(format!("`{name}` is still held"));
            }
            Action::Release { name } if !self.open.remove(&("hold", name)) => {
                let held = self
                    .open
                    .iter()
                    .filter(|(key, _)| *key == "hold")
                    .map(|(_, name)| *name);
                return Err(Problem::unknown(&step.at, "hold", name, held)
                    .help("a `hold` of that name comes first"));
            }
            Action::Freeze(kind) => drop(self.open.insert(("freeze", &kind.plural))),
            Action::Thaw(kind) if !self.open.contains(&("freeze", &kind.plural)) => {
                return refuse(format!("no step before this one freezes {}", kind.plural));
            }
            Action::Snapshot { name }
                if !self.open.insert(("snapshot", name)) && !name.contains(PENDING) =>
            {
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
        match &requests.cel {
            Some(cel) if self.constant(cel, ABOUT_A_REQUEST)? == Some(false) => {
                Err(Problem::new(&cel.at, "this check cannot fail")
                    .help("it is false for every request"))
            }
            _ => Ok(()),
        }
    }

    /// Checks an expression that must be true, and refuses one that always is.
    fn condition(&self, cel: &Cel, variables: &[&str]) -> Parsed<()> {
        if self.constant(cel, variables)? == Some(true) {
            return Err(Problem::new(&cel.at, "this check cannot fail")
                .help("it is true whatever the cluster holds"));
        }
        Ok(())
    }

    /// Refuses a `to` that names another namespace than its target, since the step sees only the
    /// target's.
    fn namespace(&self, step: &Step) -> Parsed<()> {
        let Action::Expect(Expect {
            condition: Condition::Objects {
                target, matcher, ..
            },
            ..
        }) = &step.action
        else {
            return Ok(());
        };
        let Some(to) = matcher
            .to
            .as_ref()
            .filter(|_| target.kind.plural != "events")
        else {
            return Ok(());
        };
        let selected = target
            .namespace
            .as_ref()
            .unwrap_or(&self.scenario.namespace);
        let is_fixed = |name: &str| !is_pattern(name) && !name.contains(PENDING);
        match to.value["metadata"]["namespace"].as_str() {
            Some(wanted)
                if wanted != selected
                    && is_fixed(wanted)
                    && is_fixed(selected)
                    && !target.kind.kind.contains(PENDING) =>
            {
                let message = format!("this step looks only in the namespace `{selected}`");
                Err(Problem::new(to.locate("/metadata/namespace"), message)
                    .help("name another in the step's `namespace` key"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a `cel` that is false for every object in a step whose `count` admits 0, which then
    /// could not fail.
    fn none_match(&self, matcher: &Matcher) -> Parsed<()> {
        matcher
            .cel
            .iter()
            .try_for_each(|cel| match self.constant(cel, &["self"])? {
                Some(false) => Err(Problem::new(&cel.at, "this check cannot fail")
                    .help("it is false for every object")),
                _ => Ok(()),
            })
    }

    fn constant(&self, cel: &Cel, variables: &[&str]) -> Parsed<Option<bool>> {
        Ok(self
            .compile(cel, variables)?
            .and_then(|program| constant::value(&program)))
    }

    /// Compiles an expression and checks its names. Returns `None` if it holds a `${CEL}`, whose
    /// value is not known yet.
    fn compile(&self, cel: &Cel, variables: &[&str]) -> Parsed<Option<Program>> {
        if cel.contains(PENDING) {
            return Ok(None);
        }
        let program = Program::compile(cel).map_err(|error| {
            let whole = cel.at.narrow(cel.trim_end());
            let start =
                whole.range().start + error.offset.min(cel.trim_end().len().saturating_sub(1));
            let at = if whole.text() == cel.trim_end() {
                whole.with_range(start..start + 1)
            } else {
                whole
            };
            Problem::new(&at, format!("invalid CEL: {}", error.message))
        })?;
        let known: Vec<_> = variables.iter().chain(&self.remembered).copied().collect();
        if let Some(name) = program
            .variables()
            .into_iter()
            .find(|name| !known.contains(&name.as_str()))
        {
            let problem = Problem::unknown(&cel.at.narrow(&name), "name in CEL:", &name, known);
            return Err(if name == CASE {
                Problem::new(&problem.at, "there is no `case`").help("the scenario has no `cases`")
            } else {
                problem.help("`remember` with `as` makes a name for the steps after it")
            });
        }
        if let Some(name) = program
            .undefined_functions()
            .into_iter()
            .find(|name| !FUNCTIONS.contains(&name.as_str()))
        {
            let common = [
                "size",
                "has",
                "all",
                "exists",
                "filter",
                "map",
                "contains",
                "startsWith",
                "endsWith",
                "matches",
            ];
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

    /// Checks that the literal arguments of the harness's functions name known things.
    fn arguments(&self, program: &Program, at: &Location) -> Parsed<()> {
        for name in program.literal_arguments("objects") {
            self.context.kind(&name, at)?;
        }
        for name in program.literal_arguments("service") {
            self.context.stand_in(&name, &at.narrow(&name))?;
        }
        for name in program.literal_arguments("mock") {
            let at = at.narrow(&name);
            self.context.service_named(&name, &at)?;
            if !self.context.speaks_http(&name) {
                return Err(Problem::new(
                    &at,
                    format!("`{name}` is not called over HTTP"),
                ));
            }
        }
        for name in program.literal_arguments("kubeconfig") {
            self.context.cluster(&name, &at.narrow(&name))?;
        }
        Ok(())
    }
}
