//! Which requests a `when` or a `never` admits.
//!
//! A `deletecollection` is admitted as itself, or as the `delete` of any object that it removes.

use std::sync::Arc;

use serde_json::Value;
use understudy_cel::{Program, Val};

use super::{Inspector, cel::Env};
use crate::{
    engine::Flow,
    model::{RequestSummary, election, json::meta, memo},
    scenario::{Action, Condition, Payload, Requests, Scenario, name_matches, path_matches},
};

/// Whether a rule can admit a request, as far as that can be told without its CEL and the stored
/// objects.
pub(crate) fn may_fit(rule: &Requests, request: &RequestSummary) -> bool {
    fits(rule, request) || (request.is_deletecollection() && fits(&for_a_collection(rule), request))
}

/// Whether the present step or a later one may count a request.
pub(super) fn is_counted(
    scenario: &Scenario,
    step: Option<usize>,
    request: &RequestSummary,
) -> bool {
    let counts = |action: &Action| match action {
        Action::Expect(expect) => matches!(
            &expect.condition,
            Condition::Requests { when, count: Some(_) } if may_fit(when, request)
        ),
        _ => false,
    };
    // A step that changes something starts the count again.
    let mut steps = step.into_iter().flat_map(|step| &scenario.steps[step..]);
    let present = steps.next();
    let later = steps.take_while(|step| !step.action.changes_something());
    !election::is_request(request)
        && present
            .into_iter()
            .chain(later)
            .any(|step| counts(&step.action))
}

/// Whether the parts of `when` other than its `cel` admit a request.
fn fits(when: &Requests, request: &RequestSummary) -> bool {
    let same = |wanted: &Option<String>, actual: &str| {
        wanted.as_deref().is_none_or(|wanted| wanted == actual)
    };
    let alike = |wanted: &Option<String>, actual: &str| {
        wanted
            .as_deref()
            .is_none_or(|wanted| name_matches(wanted, actual))
    };
    when.service.as_deref() == request.service.as_deref()
        && (when.verbs.is_empty() || when.verbs.iter().any(|verb| request.has_verb(verb)))
        && when.resource.as_ref().is_none_or(|kind| {
            kind.plural == request.resource && (kind.group == request.group || request.is_event())
        })
        && (alike(&when.name, &request.name)
            || generated_name_pattern(request).is_some_and(|name| alike(&when.name, &name)))
        && alike(&when.namespace, &request.namespace)
        && same(&when.subresource, &request.subresource)
        && same(&when.method, &request.method)
        && (when.path.as_deref()).is_none_or(|wanted| path_matches(wanted, &request.path))
        && when.content.admits(&Payload {
            method: &request.method,
            headers: &request.headers,
            bytes: &request.bytes,
            body: &request.body,
        })
}

/// For a create with `generateName`, the name with `?` for the part that the server draws.
fn generated_name_pattern(request: &RequestSummary) -> Option<String> {
    let is_drawn = request.service.is_none() && request.verb == "create" && request.name.is_empty();
    is_drawn.then(|| format!("{}?????", meta(&request.body, "generateName")))
}

/// The rule without its name, and with `deletecollection` for `delete`.
fn for_a_collection(rule: &Requests) -> Requests {
    let verbs = rule.verbs.iter().map(|verb| {
        if verb == "delete" {
            "deletecollection".into()
        } else {
            verb.clone()
        }
    });
    Requests {
        verbs: verbs.collect(),
        name: None,
        ..rule.clone()
    }
}

impl Inspector<'_> {
    /// Whether a request is one of those that a rule describes, its `skip` aside.
    ///
    /// `touched` gives what [`touched_by`](crate::engine::Engine::touched_by) found when the
    /// request was sent.
    pub(super) fn admits(
        &self,
        rule: &Requests,
        request: &RequestSummary,
        touched: impl FnOnce() -> Flow<Vec<Arc<Value>>>,
    ) -> Flow<bool> {
        if !may_fit(rule, request) {
            return Ok(false);
        }
        if !request.is_deletecollection() {
            return Ok(rule.cel.is_none() || self.holds_for(rule, request, touched()?.first())?);
        }
        if rule.name.is_none() && rule.cel.is_none() {
            return Ok(true);
        }
        for object in touched()? {
            let name = meta(&object, "name").to_owned();
            let named = RequestSummary {
                name,
                ..request.clone()
            };
            let single = RequestSummary {
                verb: "delete".into(),
                ..named.clone()
            };
            for view in [single, named] {
                if fits(rule, &view) && self.holds_for(rule, &view, Some(&object))? {
                    return Ok(true);
                }
            }
        }
        // A collection has no `old`, so CEL that uses `old` is evaluated only for the single
        // objects above.
        let is_about_old = |cel: &str| {
            Program::compile(cel).is_ok_and(|cel| cel.variables().contains(&"old".into()))
        };
        Ok(fits(rule, request)
            && !rule.cel.iter().any(|cel| is_about_old(cel))
            && self.holds_for(rule, request, None)?)
    }

    fn holds_for(
        &self,
        rule: &Requests,
        request: &RequestSummary,
        old: Option<&Arc<Value>>,
    ) -> Flow<bool> {
        let Some(cel) = &rule.cel else {
            return Ok(true);
        };
        let env = Env::new(*self, 0).with("request", request.for_cel());
        env.with("old", old.map_or(Val::Null, memo::for_cel))
            .test(cel)
            .map_err(|mut failure| {
                failure.object = Some(request.words(&self.engine.scenario.namespace));
                failure.into()
            })
    }
}
