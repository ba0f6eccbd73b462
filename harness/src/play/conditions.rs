//! Whether the condition of an `expect` or an `absent` holds at this moment, and if not, why.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Inspector,
    cel::{Env, Source},
};
use crate::{
    engine::Flow,
    model::{
        Located,
        json::{self, meta, show},
        memo,
        outcome::{Failure, FailureKind, Mismatch},
        secrets::MASK,
    },
    scenario::{
        Condition, Count, Matcher, Target,
        matching::{matches, misses},
    },
};

/// Why a condition does not hold, or `None` if it does.
pub(super) type Unmet = Option<Box<Failure>>;

impl Inspector<'_> {
    /// Whether a condition holds now.
    pub fn holds(&self, condition: &Condition, cluster: Option<usize>) -> Flow<bool> {
        Ok(self.look(condition, cluster, &mut Vec::new())?.is_none())
    }

    pub(super) fn look(
        &self,
        condition: &Condition,
        cluster: Option<usize>,
        sources: &mut Vec<Source>,
    ) -> Flow<Unmet> {
        let index = cluster.unwrap_or(0);
        match condition {
            Condition::Objects {
                target,
                count,
                matcher,
            } => {
                sources.push(Source::Objects(index, target.kind.clone()));
                self.look_at_objects(target, count.as_ref(), matcher, index, sources)
            }
            Condition::Absent(target) => {
                sources.push(Source::Objects(index, target.kind.clone()));
                Ok(self
                    .engine
                    .select(target, index)?
                    .into_iter()
                    .next()
                    .map(|object| {
                        let title = json::title(&object, &self.engine.scenario.namespace);
                        let mut failure = self
                            .engine
                            .failure(FailureKind::Expectation, format!("{title} exists"));
                        failure.object = Some(title);
                        failure.actual = Some(Value::clone(&object));
                        failure
                    }))
            }
            Condition::Requests { when, count } => {
                sources.push(Source::Requests);
                self.look_at_requests(when, count.as_ref(), cluster)
            }
            Condition::Order(rules) => {
                sources.push(Source::Requests);
                self.look_at_order(rules, cluster)
            }
            Condition::Logs { parts, count } => Ok(self.look_at_logs(parts, count.as_ref())),
            Condition::Service { name, matcher } => {
                sources.push(Source::Service(name.clone()));
                let state = self
                    .engine
                    .services
                    .state(name)
                    .map_err(|why| self.engine.failure(FailureKind::Step, why))?;
                Ok(self.compare(
                    matcher,
                    &Arc::new(state),
                    || format!("the state of `{name}`"),
                    0,
                    sources,
                ))
            }
        }
    }

    fn look_at_objects(
        &self,
        target: &Target,
        count: Option<&Located<Count>>,
        matcher: &Matcher,
        cluster: usize,
        sources: &mut Vec<Source>,
    ) -> Flow<Unmet> {
        let objects = self.engine.select(target, cluster)?;
        let title = |object: &Arc<Value>| json::title(object, &self.engine.scenario.namespace);
        let compare = |object| self.compare(matcher, object, || title(object), cluster, sources);
        let mut unmet: Vec<_> = objects.iter().filter_map(compare).collect();
        // An expression that fails on an object says nothing about it, so no count can rest on it.
        if let Some(broken) = unmet
            .iter()
            .position(|failure| failure.kind == FailureKind::Cel)
        {
            return Ok(Some(unmet.swap_remove(broken)));
        }
        let matching = objects.len() - unmet.len();
        let nearest = unmet
            .into_iter()
            .min_by_key(|failure| failure.mismatches.len());
        Ok(match count {
            None if objects.is_empty() => Some(self.nothing_there(target, cluster)),
            None => nearest,
            Some(count) if count.admits(matching) => None,
            Some(count) => {
                let message = match objects.len() {
                    all if all == matching => {
                        format!("the number of {target} is {all}, not {},", count.value)
                    }
                    all => format!("{matching} of {all} {target} match, not {},", count.value),
                };
                let mut failure = Failure::new(FailureKind::Expectation, &count.at, message);
                failure.actual = (!objects.is_empty()).then(|| objects.iter().map(title).collect());
                if let Some(nearest) = nearest.filter(|_| matching < count.min) {
                    *failure = Failure {
                        message: failure.message,
                        at: failure.at,
                        nearest: true,
                        ..*nearest
                    };
                }
                Some(failure)
            }
        })
    }

    /// The failure for a target that selects nothing, with the object of its kind whose name comes
    /// nearest.
    pub(super) fn nothing_there(&self, target: &Target, cluster: usize) -> Box<Failure> {
        let message = match target.name {
            Some(_) => format!("{target} does not exist"),
            None => format!("there are no {target}"),
        };
        let mut failure = Failure::new(FailureKind::Expectation, &target.at, message);
        let distance = |object: &&Arc<Value>| {
            let name = strsim::levenshtein(
                meta(object, "name"),
                target.name.as_deref().unwrap_or_default(),
            );
            (
                name,
                meta(object, "namespace") != self.engine.namespace_of(target),
            )
        };
        let kin = self.engine.clusters[cluster]
            .objects()
            .filter(|object| object["kind"] == target.kind.kind);
        if let Some(object) = kin.min_by_key(distance) {
            failure.object = Some(json::title(object, &self.engine.scenario.namespace));
            failure.nearest = true;
            failure.actual = Some(Value::clone(object));
        }
        failure
    }

    /// Checks `to` and then `cel`. CEL that cannot be evaluated only leaves the condition unmet,
    /// since a field may be set later.
    pub(super) fn compare(
        &self,
        matcher: &Matcher,
        actual: &Arc<Value>,
        title: impl Fn() -> String,
        cluster: usize,
        sources: &mut Vec<Source>,
    ) -> Unmet {
        let mut failure = self.engine.failure(FailureKind::Expectation, "");
        if let Some(pattern) = matcher
            .to
            .as_ref()
            .filter(|pattern| !matches(&pattern.value, actual, &matcher.shape))
        {
            for miss in misses(&pattern.value, actual, &matcher.shape) {
                let secret = actual["kind"] == "Secret" && miss.path.starts_with("data");
                let show = |value: &Value| {
                    if secret && !value.is_null() {
                        MASK.to_owned()
                    } else {
                        show(value)
                    }
                };
                let expected = show(miss.expected);
                let actual = show(miss.actual);
                let at = pattern.locate(&miss.pointer);
                failure.mismatches.push(Mismatch {
                    path: miss.path,
                    expected,
                    actual,
                    at: Some(at.clone()),
                });
            }
        } else if !matcher.cel.is_empty() {
            let env = Env::new(*self, cluster).with("self", memo::for_cel(actual));
            for cel in &matcher.cel {
                match env.test(cel) {
                    Ok(true) => continue,
                    Ok(false) => failure.mismatches.push(env.explain(cel)),
                    Err(unusable) => failure = unusable,
                }
                break;
            }
            sources.extend(env.sources.take());
        }
        if failure.kind != FailureKind::Cel {
            failure.mismatches.first()?;
            failure.message = format!("{} does not match", title());
        }
        failure.object = Some(title());
        failure.actual = Some(Value::clone(actual));
        Some(failure)
    }
}
