//! Which requests a `when` or a `never` admits.
//!
//! A `deletecollection` is admitted as itself, or as the `delete` of any object that it removes.

use std::sync::{Arc, OnceLock};

use http::Method;
use serde_json::Value;
use understudy_cel::{Program, Val};

use super::{Flow, Run, cel::Env, path_of};
use crate::{
    gate::Summary,
    json::{items, meta},
    memo,
    outcome::FailureKind,
    scenario::Requests,
};

/// Whether a rule can admit a request, as far as that can be told without its CEL and the stored objects.
pub(super) fn may_fit(rule: &Requests, request: &Summary) -> bool {
    request.fits(rule) || (is_sweeping(request) && request.fits(&for_a_collection(rule)))
}

fn is_sweeping(request: &Summary) -> bool {
    request.service.is_none() && request.verb == "deletecollection"
}

/// The rule without its name, and with `deletecollection` for `delete`.
fn for_a_collection(rule: &Requests) -> Requests {
    let verbs = rule.verbs.iter().map(|verb| if verb == "delete" { "deletecollection".into() } else { verb.clone() });
    Requests { verbs: verbs.collect(), name: None, ..rule.clone() }
}

impl Run<'_> {
    /// Whether a request is one of those that a rule describes, its `skip` aside.
    ///
    /// `touched` gives what [`touched_by`](Self::touched_by) found when the request was sent.
    pub(super) fn admits(
        &self,
        rule: &Requests,
        request: &Summary,
        touched: impl FnOnce() -> Flow<Vec<Arc<Value>>>,
    ) -> Flow<bool> {
        if !may_fit(rule, request) {
            return Ok(false);
        }
        if !is_sweeping(request) {
            return Ok(rule.cel.is_none() || self.holds_for(rule, request, touched()?.first())?);
        }
        if rule.name.is_none() && rule.cel.is_none() {
            return Ok(true);
        }
        for object in touched()? {
            let name = meta(&object, "name").to_owned();
            let named = Summary { name, for_cel: OnceLock::new(), ..request.clone() };
            let single = Summary { verb: "delete".into(), ..named.clone() };
            for view in [single, named] {
                if view.fits(rule) && self.holds_for(rule, &view, Some(&object))? {
                    return Ok(true);
                }
            }
        }
        // A collection has no `old`, so CEL about that has had its say with the objects.
        let is_about_old = |cel: &str| Program::compile(cel).is_ok_and(|cel| cel.variables().contains(&"old".into()));
        Ok(request.fits(rule)
            && !rule.cel.iter().any(|cel| is_about_old(cel))
            && self.holds_for(rule, request, None)?)
    }

    fn holds_for(&self, rule: &Requests, request: &Summary, old: Option<&Arc<Value>>) -> Flow<bool> {
        let Some(cel) = &rule.cel else { return Ok(true) };
        let env = Env::new(self, 0).with("request", request.for_cel());
        env.with("old", old.map_or(Val::Null, memo::for_cel)).test(cel).map_err(|mut failure| {
            failure.object = Some(request.words(&self.scenario.namespace));
            failure.into()
        })
    }

    /// The stored objects that a request is for: the one that it names, or those that a `deletecollection` selects.
    pub(super) fn touched_by(&self, request: &Summary) -> Flow<Vec<Arc<Value>>> {
        let Some(kind) = self.kind_of(request).filter(|_| is_sweeping(request)) else {
            return Ok(Vec::from_iter(self.stored_for(request)));
        };
        let selectors =
            ["labelSelector", "fieldSelector"].into_iter().filter_map(|key| Some((key, request.parameter(key)?)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(selectors).finish();
        let site = &self.sites[request.cluster];
        match site.send(Method::GET, &format!("{}?{query}", path_of(kind, &request.namespace, "")), None) {
            Ok(list) => {
                let stored = |item| site.stored(kind, meta(item, "namespace"), meta(item, "name")).cloned();
                Ok(items(&list["items"]).iter().filter_map(stored).collect())
            }
            // The cluster refuses the deletion for the same reason.
            Err(status) if matches!(status.code, 400 | 404 | 405) => Ok(Vec::new()),
            Err(status) => {
                let message = format!("{} cannot be read: {}", kind.plural, status.message);
                Err(self.failure(FailureKind::Setup, message).into())
            }
        }
    }
}
