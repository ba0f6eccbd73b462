//! What a scenario's CEL can see.

use std::cell::RefCell;

use serde_json::Value;
use understudy_cel::{Failure as CelFailure, Program, Scope, Val};

use super::Inspector;
use crate::{
    engine::Flow,
    model::{
        Located, Location,
        outcome::{Cause, Failure, FailureKind, Mismatch},
    },
    scenario::{Cel, Kind},
    system::access,
};

type Evaluate<'a> = dyn FnMut(&str) -> Result<Value, String> + 'a;

/// Something that an expression looked at.
#[derive(Clone, PartialEq)]
pub(super) enum Source {
    Objects(usize, Kind),
    Service(String),
    Requests,
    Clock,
}

/// The variables and functions of one evaluation.
pub(super) struct Env<'r> {
    inspector: Inspector<'r>,
    /// The cluster of `objects()` with one argument.
    cluster: usize,
    locals: Vec<(&'static str, Val)>,
    pub sources: RefCell<Vec<Source>>,
}

impl<'r> Env<'r> {
    pub fn new(inspector: Inspector<'r>, cluster: usize) -> Self {
        Self {
            inspector,
            cluster,
            locals: Vec::new(),
            sources: RefCell::default(),
        }
    }

    #[must_use]
    pub fn with(mut self, name: &'static str, value: Val) -> Self {
        self.locals.push((name, value));
        self
    }

    pub fn evaluate(&self, source: &str) -> Result<Val, CelFailure> {
        Program::compile(source)
            .map_err(|error| CelFailure::Error(error.message))?
            .eval(self)
    }

    /// Calls `resolve` with the function that gives the value of a `${CEL}`.
    pub fn fill<T>(
        &self,
        resolve: impl FnOnce(&mut Evaluate<'_>) -> Result<T, Located<String>>,
    ) -> Flow<T> {
        let mut failure = None;
        let resolved = resolve(&mut |source: &str| {
            self.evaluate(source)
                .map(|value| value.to_json())
                .map_err(|why| failure.insert(why).to_string())
        });
        resolved.map_err(|problem| {
            let why = failure.unwrap_or(CelFailure::Error(problem.value));
            unusable(&problem.at, &why).into()
        })
    }

    pub fn test(&self, cel: &Cel) -> Result<bool, Box<Failure>> {
        let value = self.evaluate(cel).map_err(|why| unusable(&cel.at, &why))?;
        value.as_bool().ok_or_else(|| {
            unusable(
                &cel.at,
                &CelFailure::Error(format!(
                    "it gives a {}, not true or false",
                    value.type_name()
                )),
            )
        })
    }

    /// Explains a false expression by its first false conjunct, and if that is a comparison, by the
    /// value of its left side.
    pub fn explain(&self, cel: &Cel) -> Mismatch {
        let simple = ["||", "?"]
            .iter()
            .all(|operator| split(cel, operator).len() == 1);
        let is_false = |part: &&str| {
            self.evaluate(part)
                .is_ok_and(|value| value.as_bool() == Some(false))
        };
        let culprit = split(cel, "&&")
            .into_iter()
            .find(is_false)
            .filter(|_| simple)
            .unwrap_or(cel.trim());
        let show = |source: &str| {
            let mut value = self.evaluate(source).ok()?.to_json();
            if source
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word == "data")
            {
                self.inspector.engine.history.secrets.hide_equal(&mut value);
            }
            self.inspector.engine.history.secrets.redact(&mut value);
            Some(value.to_string())
        };
        let comparison = ["==", "!=", "<=", ">=", "<", ">", " in "]
            .iter()
            .filter(|_| simple)
            .find_map(|operator| {
                let [left, right] = split(culprit, operator)[..] else {
                    return None;
                };
                let relation = if *operator == "==" {
                    String::new()
                } else {
                    format!("{} ", operator.trim())
                };
                Some((left, format!("{relation}{}", show(right)?), show(left)?))
            });
        let (path, expected, actual) =
            comparison.unwrap_or_else(|| (culprit, "true".into(), "false".into()));
        Mismatch {
            path: path.split_whitespace().collect::<Vec<_>>().join(" "),
            expected,
            actual,
            at: Some(cel.at.clone()),
        }
    }

    fn cluster_named(&self, name: &str) -> Result<usize, String> {
        Some(self.inspector.engine.cluster_index(Some(name)))
            .filter(|&index| index > 0)
            .ok_or(format!("`clusters` has no `{name}`"))
    }

    fn objects(&self, kind: &str, cluster: usize) -> Result<Val, String> {
        let kind = self
            .inspector
            .engine
            .scenario
            .kinds
            .resolve(kind)
            .ok_or_else(|| format!("`{kind}` is not a known kind"))?;
        self.reads(Source::Objects(cluster, kind.clone()));
        self.inspector.engine.clusters[cluster].for_cel(kind)
    }

    fn kubeconfig(&self, name: &str) -> Result<Val, String> {
        let server = &self.inspector.engine.lives.server_urls[self.cluster_named(name)? - 1];
        Ok(access::kubeconfig(name, server, "default", "understudy")
            .to_string()
            .into())
    }

    fn reads(&self, source: Source) {
        let mut sources = self.sources.borrow_mut();
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
}

impl Scope for Env<'_> {
    fn variable(&self, name: &str) -> Option<Val> {
        let local = self
            .locals
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value);
        local
            .cloned()
            .or_else(|| self.inspector.script.variables.borrow().get(name).cloned())
    }

    fn call(&self, name: &str, arguments: &[Val]) -> Option<Result<Val, String>> {
        if !matches!(name, "objects" | "service" | "kubeconfig" | "mock" | "now") {
            return None;
        }
        let strings: Option<Vec<&str>> = arguments.iter().map(Val::as_str).collect();
        Some(match (name, strings.as_deref()) {
            ("objects", Some([kind])) => self.objects(kind, self.cluster),
            ("objects", Some([kind, cluster])) => self
                .cluster_named(cluster)
                .and_then(|cluster| self.objects(kind, cluster)),
            ("service", Some([service])) => {
                self.reads(Source::Service((*service).to_owned()));
                self.inspector.engine.services.for_cel(service)
            }
            ("kubeconfig" | "mock", _) if self.inspector.engine.has_addresses_per_replica() => {
                Err(format!(
                    "each replica of a command has addresses of its own, so `{name}` has no single value"
                ))
            }
            ("kubeconfig", Some([cluster])) => self.kubeconfig(cluster),
            ("mock", Some([service])) => {
                let url = self.inspector.engine.lives.service_urls.get(*service);
                url.map(|url| url.clone().into())
                    .ok_or_else(|| format!("`mocks` has no `{service}`"))
            }
            ("now", Some([])) => {
                self.reads(Source::Clock);
                Ok(Val::from(self.inspector.engine.driver.wall().now()))
            }
            _ => Err(format!("wrong arguments for `{name}`")),
        })
    }
}

impl Inspector<'_> {
    /// A number that differs whenever what `sources` hold may differ.
    pub(super) fn version_of(&self, sources: &[Source]) -> u128 {
        let version = |source: &Source| match source {
            Source::Objects(cluster, kind) => self.engine.clusters[*cluster].version(kind).into(),
            Source::Service(name) => self.engine.services.version(name).into(),
            Source::Requests => self.script.sent().len() as u128,
            Source::Clock => self.engine.now.as_nanos(),
        };
        sources.iter().map(version).sum()
    }
}

/// The failure for CEL that gave no value.
pub(super) fn unusable(at: &Location, why: &CelFailure) -> Box<Failure> {
    let mut failure = Failure::new(
        FailureKind::Cel,
        at,
        format!("this CEL cannot be evaluated: {why}"),
    );
    if let CelFailure::MissingKey(key) = why {
        failure.cause = Cause::MissingKey(key.clone());
        failure.help = Some("guard a field that may be unset with `has(...)`".into());
    }
    failure
}

/// Splits CEL at an operator, wherever that stands outside brackets and strings.
fn split<'s>(source: &'s str, operator: &str) -> Vec<&'s str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut quote = None;
    let mut escaped = false;
    for (at, character) in source.char_indices() {
        match (quote, character) {
            (Some(_), _) if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = quote.filter(|_| character != open),
            (None, '"' | '\'') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ if depth == 0
                && at >= start
                && source[at..].starts_with(operator)
                && !source[..at].ends_with('.') =>
            {
                parts.push(source[start..at].trim());
                start = at + operator.len();
            }
            _ => {}
        }
    }
    parts.push(source[start..].trim());
    parts
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn operators_in_brackets_and_strings_do_not_split() {
        assert_eq!(
            split(r"a.all(x, x && y) && b == '&&\'&&'", "&&"),
            ["a.all(x, x && y)", r"b == '&&\'&&'"]
        );
        assert_eq!(split("a.?b.orValue(1) == 1", "?").len(), 1);
    }
}
