//! What can be asked of each resource, and whether a `when` or a `never` can match any of it.

use super::{
    Kind, NameRule, Parsed, Problem, Requests,
    context::Context,
    item::Item,
    names::{self, is_pattern},
    problem::alternatives,
    template::PENDING,
};

/// The verbs of Kubernetes requests.
pub(super) const VERBS: [&str; 8] = [
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
];

/// A resource, or one of its subresources.
pub(super) struct Endpoint {
    /// The subresource's name, or empty for the resource itself.
    pub subresource: &'static str,
    pub verbs: &'static [&'static str],
}

impl Endpoint {
    pub fn is_named_by(&self, rule: &Requests) -> bool {
        rule.subresource
            .as_ref()
            .is_none_or(|name| name == self.subresource || name.contains(PENDING))
    }
}

impl Requests {
    /// Whether the rule's `verb` admits Kubernetes requests with this verb.
    pub(super) fn has_verb(&self, verb: &str) -> bool {
        let writes = !matches!(verb, "get" | "list" | "watch");
        let admits =
            |own: &String| own == verb || (own == "write" && writes) || own.contains(PENDING);
        self.verbs.is_empty() || self.verbs.iter().any(admits)
    }
}

impl Context {
    /// Refuses a rule that no request can match. `item` is where it was written.
    pub fn check_rule(&self, rule: &Requests, item: Item<'_>) -> Parsed<()> {
        match &rule.service {
            Some(service) => self.check_call(rule, service, item),
            None if rule
                .resource
                .as_ref()
                .is_some_and(|kind| kind.plural.contains(PENDING)) =>
            {
                Ok(())
            }
            None => self
                .check_endpoint(rule, item)
                .and_then(|()| check_names(rule, item)),
        }
    }

    fn check_endpoint(&self, rule: &Requests, item: Item<'_>) -> Parsed<()> {
        let all = self.kinds.endpoints(rule.resource.as_ref());
        let plural = rule.resource.as_ref().map_or("*", |kind| &kind.plural);
        let subresource = rule.subresource.as_deref().unwrap_or_default();
        let named = || all.iter().filter(|endpoint| endpoint.is_named_by(rule));
        if named().next().is_none() {
            let known: Vec<_> = all
                .iter()
                .map(|endpoint| endpoint.subresource)
                .filter(|name| !name.is_empty())
                .collect();
            let help = if known.is_empty() {
                "they have none".into()
            } else {
                format!("expected {}", alternatives(&known))
            };
            let message = format!("{plural} have no subresource `{subresource}`");
            return Err(place(item, &["subresource", "resource"])
                .problem(message)
                .help(help));
        }
        let verbs = VERBS
            .into_iter()
            .filter(|verb| named().any(|endpoint| endpoint.verbs.contains(verb)));
        let verbs: Vec<_> = verbs.collect();
        let admitted: Vec<_> = verbs.iter().filter(|verb| rule.has_verb(verb)).collect();
        if admitted.is_empty() {
            let help = format!(
                "the verbs of `{plural}/{subresource}` are {}",
                verbs.join(", ")
            )
            .replace("/`", "`");
            return Err(unmatchable(place(item, &["verb"]), help));
        }
        if plural.ends_with("reviews") && rule.verbs == ["write"] {
            return Err(unmatchable(
                place(item, &["verb"]),
                "a review changes nothing; its verb is `create`",
            ));
        }
        let has_name = rule.name.as_ref().is_some_and(|name| !name.is_empty());
        if has_name
            && admitted
                .iter()
                .all(|verb| matches!(**verb, "list" | "watch"))
        {
            return Err(unmatchable(
                place(item, &["name"]),
                "a list or a watch is for a whole kind, and has no name",
            ));
        }
        Ok(())
    }

    fn check_call(&self, rule: &Requests, service: &str, item: Item<'_>) -> Parsed<()> {
        if rule
            .namespace
            .as_ref()
            .is_some_and(|namespace| !namespace.is_empty())
        {
            return Err(unmatchable(
                place(item, &["namespace"]),
                "a call to a service has no namespace",
            ));
        }
        if !self.speaks_http(service) && (rule.method.is_some() || rule.path.is_some()) {
            let help = format!("`{service}` is not called over HTTP; name its calls under `verb`");
            return Err(unmatchable(place(item, &["method", "path"]), help));
        }
        if self.stand_ins.contains_key(service) || service.contains(PENDING) {
            return Ok(());
        }
        if rule
            .name
            .as_ref()
            .is_some_and(|name| !name.starts_with(['/', '*', PENDING]))
        {
            return Err(unmatchable(
                place(item, &["name"]),
                "a call to a mock is named by its path, as in `/charges`",
            ));
        }
        let Some(method) = rule
            .method
            .as_deref()
            .filter(|method| !method.contains(PENDING))
        else {
            return Ok(());
        };
        let writes = !matches!(method, "GET" | "HEAD" | "OPTIONS");
        let fits = |verb: &String| verb.eq_ignore_ascii_case(method) || (verb == "write" && writes);
        if rule.verbs.is_empty()
            || rule
                .verbs
                .iter()
                .any(|verb| fits(verb) || verb.contains(PENDING))
        {
            return Ok(());
        }
        Err(unmatchable(
            place(item, &["method"]),
            "`verb` and `method` contradict each other",
        ))
    }
}

fn check_names(rule: &Requests, item: Item<'_>) -> Parsed<()> {
    if let Some(namespace) = rule
        .namespace
        .as_deref()
        .filter(|namespace| !namespace.is_empty())
    {
        let at = place(item, &["namespace"]);
        if let Some(Kind {
            kind,
            namespaced: false,
            ..
        }) = &rule.resource
        {
            return Err(unmatchable(at, format!("a {kind} is not in a namespace")));
        }
        NameRule::Label.check(namespace, "namespace", &at.at())?;
    }
    let at = place(item, &["name"]).at();
    match (
        rule.name.as_deref().filter(|name| !name.is_empty()),
        &rule.resource,
    ) {
        (Some(name), Some(kind)) => names::check(kind, None, Some(name), &at),
        (Some(name), None) => NameRule::PathSegment.check(name, "object", &at),
        (None, _) => Ok(()),
    }
}

/// The value of the first of `keys` that the rule has.
fn place<'a>(rule: Item<'a>, keys: &[&str]) -> Item<'a> {
    keys.iter().find_map(|key| rule.get(key)).unwrap_or(rule)
}

fn unmatchable(item: Item<'_>, help: impl Into<String>) -> Problem {
    item.problem("no request can match this").help(help)
}

/// A name or a namespace of a rule. `*` alone matches requests that have none too, as if it were
/// left out.
pub(super) fn unless_any(name: Option<String>) -> Option<String> {
    name.filter(|name| !(is_pattern(name) && name.trim_matches('*').is_empty()))
}
