//! `expect` and `absent`.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Flow, Run,
    cel::{Env, Source},
    matching::{matches, misses},
    rules::may_fit,
};
use crate::{
    election,
    json::{self, meta, show, text},
    memo,
    outcome::{Failure, FailureKind, Mismatch},
    scenario::{Condition, Expect, Located, Matcher, Requests, Target, is_pattern},
    secrets::MASK,
};

/// Why a condition does not hold, or `None` if it does.
pub(super) type Unmet = Option<Box<Failure>>;

/// Looks at one condition again and again, and skips the work while nothing that it read has changed.
struct Observer<'e> {
    condition: &'e Condition,
    site: Option<usize>,
    read: Option<(Vec<Source>, u128)>,
    unmet: Unmet,
}

impl Observer<'_> {
    fn holds(&mut self, run: &Run<'_>) -> Flow<bool> {
        if self.read.as_ref().is_none_or(|(sources, seen)| run.version_of(sources) != *seen) {
            let mut sources = Vec::new();
            self.unmet = run.look(self.condition, self.site, &mut sources)?;
            let version = run.version_of(&sources);
            self.read = Some((sources, version));
        }
        Ok(self.unmet.is_none())
    }

    fn failure(self, when: &str) -> Flow {
        self.unmet.map_or(Ok(()), |mut failure| {
            if failure.kind != FailureKind::Cel {
                failure.message = format!("{} {when}", failure.message);
            }
            Err(failure.into())
        })
    }
}

impl Run<'_> {
    pub(super) fn expect(&mut self, expect: &Expect, site: Option<usize>) -> Flow {
        let mut observer = Observer { condition: &expect.condition, site, read: None, unmet: None };
        let mut decided = |run: &mut Self| Ok(observer.holds(run)? || run.has_sent_too_many(&expect.condition, site)?);
        if !self.is_judged(&expect.condition) {
            self.wait_for(expect.within.min(self.driver.wait_limit().unwrap_or(expect.within)), &mut decided)?;
            return self.pass_time(expect.lasting.unwrap_or_default());
        }
        let (mut within, began) = (self.stretched(expect.within), self.now);
        let limit = self.driver.wait_limit().filter(|&limit| limit < within);
        let mut is_decided = self.wait_for(limit.unwrap_or(within), &mut decided)?;
        // A plan's fault may have fired only during the wait.
        let recovery = self.stretched(expect.within).saturating_sub(within);
        if !self.is_judged(&expect.condition) {
            return self.pass_time(expect.lasting.unwrap_or_default());
        }
        if !is_decided && !recovery.is_zero() {
            within = within.saturating_add(recovery);
            is_decided = self.wait_for(recovery, &mut decided)?;
        }
        if let Some(limit) = limit.filter(|_| !is_decided && !self.is_disturbed()) {
            let help =
                format!("on real time a wait ends after {limit:?}, before its `within`; `--wait-limit` raises that");
            observer.unmet = observer.unmet.map(|unmet| unmet.with_help(help));
        }
        if observer.unmet.is_some() {
            return observer.failure(&format!("after {:?}", within.min(self.now - began)));
        }
        let (Some(lasting), since) = (expect.lasting, self.now) else { return Ok(()) };
        if !self.pass_time_unless(lasting, &mut |run| Ok(!observer.holds(run)?))? {
            return Ok(());
        }
        if !self.is_judged(&expect.condition) {
            return self.pass_time(lasting.saturating_sub(self.now - since));
        }
        let broken = observer.failure(&format!("{:?} into a `for` of {lasting:?}", self.now - since));
        self.excuse_if_late(broken)
    }

    /// Whether a condition holds now.
    pub fn holds(&self, condition: &Condition, site: Option<usize>) -> Flow<bool> {
        Ok(self.look(condition, site, &mut Vec::new())?.is_none())
    }

    fn look(&self, condition: &Condition, site: Option<usize>, sources: &mut Vec<Source>) -> Flow<Unmet> {
        let index = site.unwrap_or(0);
        match condition {
            Condition::Objects { target, count, matcher } => {
                sources.push(Source::Objects(index, target.kind.clone()));
                self.look_at_objects(target, count.as_ref(), matcher, index, sources)
            }
            Condition::Absent(target) => {
                sources.push(Source::Objects(index, target.kind.clone()));
                Ok(self.select(target, index)?.into_iter().next().map(|object| {
                    let title = json::title(&object, &self.scenario.namespace);
                    let mut failure = self.failure(FailureKind::Expectation, format!("{title} exists"));
                    (failure.object, failure.actual) = (Some(title), Some(Value::clone(&object)));
                    failure
                }))
            }
            Condition::Requests { when, count } => {
                sources.push(Source::Requests);
                self.look_at_requests(when, count.as_ref(), site)
            }
            Condition::Service { name, matcher } => {
                sources.push(Source::Service(name.clone()));
                let state = self.services.state(name).map_err(|why| self.failure(FailureKind::Step, why))?;
                Ok(self.compare(matcher, &Arc::new(state), || format!("the state of `{name}`"), 0, sources))
            }
        }
    }

    /// The objects that a target names.
    pub fn select(&self, target: &Target, site: usize) -> Flow<Vec<Arc<Value>>> {
        let (site, namespace) = (&self.sites[site], self.namespace_of(target));
        let found = match &target.name {
            Some(name) if target.is_one() => site.get(&target.kind, namespace, name).map(Vec::from_iter),
            _ => {
                site.list(&target.kind, if is_pattern(namespace) { "" } else { namespace }, target.selector.as_deref())
            }
        };
        let unreadable = |why| Failure::new(FailureKind::Step, &target.at, format!("{target} cannot be read: {why}"));
        let mut found = found.map_err(|status| unreadable(status.message))?;
        if target.name.iter().chain(&target.namespace).any(|name| is_pattern(name)) {
            let home = &self.scenario.namespace;
            found.retain(|object| target.names(meta(object, "namespace"), meta(object, "name"), home));
        }
        // Events about cluster-scoped objects are kept in `default`, whatever the scenario's namespace.
        let is_open = target.name.is_none() && target.namespace.is_none();
        if target.kind.plural == "events" && is_open && namespace != "default" {
            let events = site.list(&target.kind, "default", target.selector.as_deref());
            let events = events.map_err(|status| unreadable(status.message))?;
            let kinds = &self.scenario.kinds;
            let is_cluster_wide = |event: &Arc<Value>| {
                let about = event.get("involvedObject").or(event.get("regarding"));
                // The kind decides if it is known, because on a real cluster the namespace is filled in.
                let is_namespaced = |about: &Value| match kinds.find(text(&about["apiVersion"]), text(&about["kind"])) {
                    Some(kind) => kind.namespaced,
                    None => !text(&about["namespace"]).is_empty(),
                };
                about.is_some_and(|about| !is_namespaced(about))
            };
            found.extend(events.into_iter().filter(is_cluster_wide));
        }
        Ok(found)
    }

    pub fn namespace_of<'t>(&'t self, target: &'t Target) -> &'t str {
        if target.kind.namespaced { target.namespace.as_ref().unwrap_or(&self.scenario.namespace) } else { "" }
    }

    fn look_at_objects(
        &self,
        target: &Target,
        count: Option<&Located<usize>>,
        matcher: &Matcher,
        site: usize,
        sources: &mut Vec<Source>,
    ) -> Flow<Unmet> {
        let objects = self.select(target, site)?;
        let title = |object: &Arc<Value>| json::title(object, &self.scenario.namespace);
        let compare = |object| self.compare(matcher, object, || title(object), site, sources);
        let mut unmet: Vec<_> = objects.iter().filter_map(compare).collect();
        // An expression that fails on an object says nothing about it, so no count can rest on it.
        if let Some(broken) = unmet.iter().position(|failure| failure.kind == FailureKind::Cel) {
            return Ok(Some(unmet.swap_remove(broken)));
        }
        let matching = objects.len() - unmet.len();
        let nearest = unmet.into_iter().min_by_key(|failure| failure.mismatches.len());
        Ok(match count {
            None if objects.is_empty() => Some(self.nothing_there(target, site)),
            None => nearest,
            Some(count) if count.value == matching => None,
            Some(count) => {
                let message = match objects.len() {
                    all if all == matching => format!("the number of {target} is {all}, not {},", count.value),
                    all => format!("{matching} of {all} {target} match, not {},", count.value),
                };
                let mut failure = Failure::new(FailureKind::Expectation, &count.at, message);
                failure.actual = (!objects.is_empty()).then(|| objects.iter().map(title).collect());
                if let Some(nearest) = nearest.filter(|_| matching < count.value) {
                    *failure = Failure { message: failure.message, at: failure.at, nearest: true, ..*nearest };
                }
                Some(failure)
            }
        })
    }

    /// The failure for a target that selects nothing, with the object of its kind whose name comes nearest.
    pub(super) fn nothing_there(&self, target: &Target, site: usize) -> Box<Failure> {
        let message = match target.name {
            Some(_) => format!("{target} does not exist"),
            None => format!("there are no {target}"),
        };
        let mut failure = Failure::new(FailureKind::Expectation, &target.at, message);
        let distance = |object: &&Arc<Value>| {
            let name = strsim::levenshtein(meta(object, "name"), target.name.as_deref().unwrap_or_default());
            (name, meta(object, "namespace") != self.namespace_of(target))
        };
        let kin = self.sites[site].objects().filter(|object| object["kind"] == target.kind.kind);
        if let Some(object) = kin.min_by_key(distance) {
            failure.object = Some(json::title(object, &self.scenario.namespace));
            (failure.nearest, failure.actual) = (true, Some(Value::clone(object)));
        }
        failure
    }

    /// Checks `to` and then `cel`. CEL that cannot be evaluated may be about a field that is still to come.
    pub(super) fn compare(
        &self,
        matcher: &Matcher,
        actual: &Arc<Value>,
        title: impl Fn() -> String,
        site: usize,
        sources: &mut Vec<Source>,
    ) -> Unmet {
        let mut failure = self.failure(FailureKind::Expectation, "");
        if let Some(pattern) = matcher.to.as_ref().filter(|pattern| !matches(&pattern.value, actual, &matcher.shape)) {
            for miss in misses(&pattern.value, actual, &matcher.shape) {
                let secret = actual["kind"] == "Secret" && miss.path.starts_with("data");
                let show = |value: &Value| if secret && !value.is_null() { MASK.to_owned() } else { show(value) };
                let (expected, actual, at) = (show(miss.expected), show(miss.actual), pattern.locate(&miss.pointer));
                failure.mismatches.push(Mismatch { path: miss.path, expected, actual, at: Some(at.clone()) });
            }
        } else if !matcher.cel.is_empty() {
            let env = Env::new(self, site).with("self", memo::for_cel(actual));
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
        (failure.object, failure.actual) = (Some(title()), Some(Value::clone(actual)));
        Some(failure)
    }

    fn count_sent(&self, when: &Requests, site: Option<usize>) -> Flow<usize> {
        let mut count: usize = 0;
        for (request, old) in self.traffic.sent.iter().flatten() {
            let here = site.is_none_or(|site| site == request.cluster);
            let wanted = when.resource.is_some() || !election::is_request(request);
            count += usize::from(here && wanted && self.admits(when, request, || Ok(old.clone()))?);
        }
        Ok(count.saturating_sub(when.skip))
    }

    fn has_sent_too_many(&self, condition: &Condition, site: Option<usize>) -> Flow<bool> {
        let Condition::Requests { when, count: Some(count) } = condition else { return Ok(false) };
        Ok(self.count_sent(when, site)? > count.value)
    }

    fn look_at_requests(&self, when: &Requests, count: Option<&Located<usize>>, site: Option<usize>) -> Flow<Unmet> {
        let sent = self.count_sent(when, site)?;
        if count.map_or(sent > 0, |count| count.value == sent) {
            return Ok(None);
        }
        let wanted = count.map_or_else(|| "at least 1".to_owned(), |count| count.value.to_string());
        let message = format!("the operator sent {sent} such requests, not {wanted},");
        let mut failure = Failure::new(FailureKind::Expectation, count.map_or(&when.at, |count| &count.at), message);
        let fitting = self.traffic.sent.iter().flatten().filter(|(request, _)| may_fit(when, request));
        let words: Vec<_> = fitting.take(10).map(|(request, _)| request.words(&self.scenario.namespace)).collect();
        failure.actual = (!words.is_empty()).then(|| words.into());
        Ok(Some(failure))
    }
}
