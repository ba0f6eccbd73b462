//! Works out what a run left untouched, from the requests and the objects that it saw.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::BuildHasher,
    sync::Arc,
};

use http::header::CONTENT_TYPE;
use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::{Inspector, Script};
use crate::{
    model::{
        Change, Location, RequestSummary,
        json::{self, items, meta, text},
        reach::{IdleCheck, Permission, Reach},
    },
    scenario::{Kind, Mock, Requests, Target, path_matches},
};

/// What has occurred in a run.
#[derive(Default)]
pub(super) struct Occurred {
    /// The operator's first request for each service, verb, path and name, by a hash of those.
    requests: BTreeMap<u64, Arc<RequestSummary>>,
    /// Every version of every object.
    objects: Vec<Arc<Value>>,
    /// The targets of the `absent` steps that have run.
    pub absent: Vec<Target>,
    /// What another run of the scenario reached, which this one need not work out again.
    pub known: Option<Arc<Reach>>,
}

impl Occurred {
    pub fn note_request(&mut self, request: &Arc<RequestSummary>) {
        let key = (
            &request.service,
            &request.verb,
            &request.path,
            &request.name,
        );
        self.requests
            .entry(FxBuildHasher.hash_one(key))
            .or_insert_with(|| request.clone());
    }

    pub fn note_change(&mut self, change: &Change) {
        self.objects
            .extend(change.new.as_ref().or(change.old.as_ref()).cloned());
    }

    fn sent_to<'s>(&'s self, service: Option<&'s str>) -> impl Iterator<Item = &'s RequestSummary> {
        let requests = self.requests.values().map(|request| &**request);
        requests.filter(move |request| request.service.as_deref() == service)
    }

    fn of_kind<'s>(&'s self, kind: &'s Kind) -> impl Iterator<Item = &'s Value> {
        let objects = self.objects.iter().map(|object| &**object);
        objects.filter(|object| object["kind"] == kind.kind)
    }

    /// The permissions of `role` that no request needed, or `None` if that adds nothing to `known`.
    fn unused(&self, role: &[Value]) -> Option<BTreeSet<Permission>> {
        let sent: Vec<_> = self.sent_to(None).collect();
        let is_used = |permission: &Permission| {
            let resource = &permission.resource;
            let parts = resource.split_once('/').unwrap_or((resource, ""));
            sent.iter().any(|request| uses(request, permission, parts))
        };
        let known = self.known.as_ref().and_then(|known| known.unused.as_ref());
        if known.is_some_and(|unused| !unused.iter().any(is_used)) {
            return None;
        }
        let mut unused = permissions(role);
        unused.retain(|permission| !is_used(permission));
        Some(unused)
    }

    /// Whether anything occurred that a `never` names, whatever its verb and its conditions. If not,
    /// returns the names that did occur.
    fn unlike_never(&self, never: &Requests) -> Option<Vec<String>> {
        let is_for_it = |request: &&RequestSummary| {
            never
                .resource
                .as_ref()
                .is_none_or(|kind| kind.plural == request.resource)
        };
        let requests = self.sent_to(never.service.as_deref()).filter(is_for_it);
        let objects = never.resource.iter().flat_map(|kind| self.of_kind(kind));
        let places: Vec<_> = requests
            .map(|request| [&*request.namespace, &*request.name, &*request.path])
            .chain(objects.map(|object| [meta(object, "namespace"), meta(object, "name"), ""]))
            .collect();
        let wanted = [&never.namespace, &never.name, &never.path];
        let fits = |place: &[&str; 3]| {
            let mut parts = wanted.iter().zip(place);
            parts.all(|(wanted, part)| {
                wanted
                    .as_deref()
                    .is_none_or(|wanted| path_matches(wanted, part))
            })
        };
        let shown = if never.path.is_some() {
            2
        } else {
            usize::from(never.name.is_some())
        };
        (!places.iter().any(fits))
            .then(|| places.iter().map(|place| place[shown].to_owned()).collect())
    }

    /// For a rule that never answered, the requests that its service did get. A rule with `calls: 0`
    /// is not meant to answer, so a request for its path will do.
    fn unlike_rule(&self, service: &str, rule: &Mock) -> Option<Vec<String>> {
        let has_its_path = |request: &RequestSummary| {
            rule.path
                .as_deref()
                .is_none_or(|path| path_matches(path, &request.path))
        };
        let forbids = rule.calls.as_ref().is_some_and(|calls| calls.value == 0);
        let words = |request: &RequestSummary| format!("{} {}", request.method, request.path);
        let sent = || self.sent_to(Some(service));
        (!(forbids && sent().any(has_its_path))).then(|| sent().map(words).collect())
    }
}

fn permissions(role: &[Value]) -> BTreeSet<Permission> {
    let mut all = BTreeSet::new();
    for rule in role.iter().flat_map(|role| items(&role["rules"])) {
        let listed = |key: &str| items(&rule[key]).iter().map(text);
        for group in listed("apiGroups") {
            for resource in listed("resources") {
                all.extend(listed("verbs").map(|verb| Permission {
                    group: group.into(),
                    resource: resource.into(),
                    names: listed("resourceNames").map(str::to_owned).collect(),
                    verb: verb.into(),
                }));
            }
        }
    }
    all
}

/// Whether a request uses a permission, whose resource is given as its plural and its subresource.
fn uses(
    request: &RequestSummary,
    permission: &Permission,
    (plural, subresource): (&str, &str),
) -> bool {
    let Permission {
        group,
        resource,
        names,
        verb,
    } = permission;
    (plural == request.resource || (plural == "*" && !request.resource.is_empty()))
        && (resource == "*" || subresource == request.subresource)
        && (group == "*" || *group == request.group)
        && (names.is_empty() || names.iter().any(|name| is_for(request, name)))
        && (verb == "*" || needs(request, verb))
}

/// Whether RBAC takes a request to be for the object of this name.
fn is_for(request: &RequestSummary, name: &str) -> bool {
    let selector = request.parameter("fieldSelector").unwrap_or_default();
    let mut terms = selector
        .split(',')
        .filter_map(|term| term.strip_prefix("metadata.name="));
    request.name == name || terms.any(|selected| selected.trim_start_matches('=') == name)
}

/// Whether a request may need the permission for `verb`. An apply creates what does not exist, and a
/// client that streams its list falls back to a plain one on a server that cannot.
fn needs(request: &RequestSummary, verb: &str) -> bool {
    match (request.verb.as_str(), verb) {
        ("patch", "create") => (request.headers.get(CONTENT_TYPE))
            .is_some_and(|media| media.as_bytes().starts_with(b"application/apply-patch")),
        ("watch", "list") => request.parameter("sendInitialEvents").is_some(),
        (sent, granted) => sent == granted,
    }
}

impl Script {
    /// Leaves out of this run's reach what another run of the scenario has reached already.
    pub fn build_on(&self, known: Arc<Reach>) {
        self.occurred.borrow_mut().known = Some(known);
    }
}

impl Inspector<'_> {
    /// What the run has left untouched so far.
    pub(super) fn reach(&self) -> Reach {
        let Self { engine, script } = self;
        let occurred = script.occurred.borrow();
        let home = &engine.scenario.namespace;
        let mut reach = Reach::default();
        reach.unused = occurred.unused(&engine.job.wiring.role);
        // A check that reads its case is another one in each.
        let case_of = |at: &Location| match &engine.scenario.case {
            Some(case) if at.text().contains("${case") => case.name.as_str(),
            _ => "",
        };
        let is_open =
            |at: &Location| !(occurred.known.iter()).any(|known| known.has_met(at, case_of(at)));
        let mut note = |at: &Location, check: &str, name: &str, others: Option<Vec<String>>| {
            let scrub = |text: &str| engine.history.secrets.scrub(text).into_owned();
            let idle = others.map(|others| {
                let others: BTreeSet<_> = others.iter().filter(|other| !other.is_empty()).collect();
                let nearest = others
                    .into_iter()
                    .min_by_key(|other| strsim::levenshtein(other, name));
                IdleCheck {
                    at: at.clone(),
                    check: scrub(format!("{check} {name}").trim_end()),
                    nearest: nearest.map(|nearest| scrub(nearest)),
                }
            });
            reach.note_check(at, case_of(at), idle);
        };
        for never in engine.scenario.never.iter().filter(|it| is_open(&it.at)) {
            let resource = never.resource.as_ref().map(|kind| kind.plural.as_str());
            let subject = resource.or(never.service.as_deref()).unwrap_or_default();
            let name = never
                .path
                .as_ref()
                .or(never.name.as_ref())
                .or(never.namespace.as_ref());
            let check = format!("never: {subject}");
            note(
                &never.at,
                &check,
                name.map_or("", String::as_str),
                occurred.unlike_never(never),
            );
        }
        for target in occurred.absent.iter().filter(|it| is_open(&it.at)) {
            let kin = || occurred.of_kind(&target.kind);
            let has_met = kin().any(|object| target.selects(object, home));
            let others =
                (!has_met).then(|| kin().map(|object| json::title(object, home)).collect());
            note(&target.at, "absent:", &target.to_string(), others);
        }
        for (service, rule, has_answered) in
            engine.services.rules().filter(|(_, it, _)| is_open(&it.at))
        {
            let parts = [&rule.method, &rule.path].into_iter().flatten();
            let name = parts.map(String::as_str).collect::<Vec<_>>().join(" ");
            let others = if has_answered {
                None
            } else {
                occurred.unlike_rule(service, rule)
            };
            note(&rule.at, &format!("mock {service}:"), &name, others);
        }
        reach
    }
}
