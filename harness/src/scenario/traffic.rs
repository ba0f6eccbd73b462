//! Reads the parts of a scenario that are about requests: `when`, `never`, `mocks` and `call`.

use understudy_apiserver::internal::schema;

use super::{
    Call, Content, Mock, Parsed, Problem, Reply, Requests,
    context::{self, Context},
    endpoints::{VERBS, unless_any},
    item::Item,
    shape::Shape,
    template::PENDING,
};
use crate::model::Location;

pub(super) const REQUEST_KEYS: &[&str] = &[
    "verb",
    "resource",
    "name",
    "namespace",
    "subresource",
    "service",
    "method",
    "path",
    "headers",
    "body",
    "cel",
    "skip",
];
pub(super) const MOCK_KEYS: &[&str] = &["when", "reply", "times", "calls"];
pub(super) const MOCK_WHEN_KEYS: &[&str] = &["method", "path", "query", "headers", "body"];
pub(super) const REPLY_KEYS: &[&str] = &["status", "headers", "body", "delay"];
pub(super) const ANSWER_KEYS: &[&str] = &["status", "headers", "body", "broken"];

const METHODS: [&str; 7] = ["get", "head", "post", "put", "patch", "delete", "options"];

impl Requests {
    /// Every Kubernetes request.
    fn any(at: Location) -> Self {
        Self {
            verbs: Vec::new(),
            resource: None,
            name: None,
            namespace: None,
            subresource: None,
            service: None,
            method: None,
            path: None,
            content: Content::default(),
            cel: None,
            skip: 0,
            at,
        }
    }
}

impl Context {
    /// The `when` of a step.
    pub fn when(&self, step: Item<'_>) -> Parsed<Requests> {
        Ok(step
            .optional("when", |when| self.requests(when))?
            .unwrap_or_else(|| Requests::any(step.at())))
    }

    pub fn requests(&self, item: Item<'_>) -> Parsed<Requests> {
        item.with_keys(REQUEST_KEYS)?;
        let mut requests = Requests {
            name: unless_any(item.optional("name", Item::text)?),
            namespace: unless_any(item.optional("namespace", Item::text)?),
            subresource: item.optional("subresource", |item| subresource(&item.text()?, item))?,
            service: item.optional("service", |item| self.service(item))?,
            method: item.optional("method", method)?,
            path: item.optional("path", url_path)?,
            cel: item.optional("cel", context::cel)?,
            skip: item.optional("skip", Item::count)?.unwrap_or(0),
            ..Requests::any(item.at())
        };
        item.optional("resource", |resource| {
            self.resource(resource, &mut requests)
        })?;
        let misplaced = match requests.service {
            Some(_) if requests.resource.is_some() => item.get("resource"),
            Some(_) => item.get("subresource"),
            None => item.get("method").or(item.get("path")),
        };
        if let Some(misplaced) = misplaced {
            return Err(misplaced.problem("no request can match this").help(
                "`method` and `path` go with `service`; `resource` and `subresource` are for Kubernetes requests",
            ));
        }
        let verbs = item
            .list("verb")
            .filter(|verb| verb.node.as_str() != Some("*"));
        requests.verbs = verbs
            .map(|verb| self.verb(verb, requests.service.as_deref()))
            .collect::<Parsed<_>>()?;
        if item
            .list("verb")
            .any(|verb| verb.node.as_str() == Some("*"))
        {
            requests.verbs.clear();
        }
        if let Some(path) = item
            .get("path")
            .filter(|path| path.node.as_str().is_some_and(|path| path.contains('?')))
        {
            return Err(path
                .problem("no request can match this")
                .help("a path has no query; `cel` sees `request.query`"));
        }
        self.check_rule(&requests, item)?;
        requests.content = self.content(&requests, item)?;
        Ok(requests)
    }

    /// The `headers` and `body` of a rule, which some request that it admits must be able to have.
    fn content(&self, rule: &Requests, item: Item<'_>) -> Parsed<Content> {
        if let Some(service) = rule.service.as_ref().filter(|name| !self.speaks_http(name)) {
            item.refuse(
                &["headers"],
                &format!("`{service}` is not called over HTTP"),
            )?;
        }
        let mut shape = Shape::Any;
        if let Some(body) = item
            .get("body")
            .filter(|body| body.is_map() || body.is_list())
        {
            shape = Shape::of_request(rule, &self.kinds, &[])
                .under("body")
                .clone();
            self.check_pattern(body, &shape, "body", true)?;
        }
        Content::read(item, shape)
    }

    /// A kind, RBAC's `kind/subresource`, or the name of a service.
    fn resource(&self, item: Item<'_>, requests: &mut Requests) -> Parsed<()> {
        let text = item.text()?;
        let (name, part) = text
            .split_once('/')
            .map_or((text.as_str(), None), |(name, part)| (name, Some(part)));
        match self.kind(name, &item.at()) {
            Ok(kind) => requests.resource = Some(kind),
            Err(_) if name == "*" => {}
            Err(problem) => requests.service = Some(self.service(item).map_err(|_| problem)?),
        }
        if let Some(part) = part {
            if requests
                .subresource
                .as_ref()
                .is_some_and(|other| other != part)
            {
                return Err(item
                    .problem("no request can match this")
                    .help("`subresource` names another one"));
            }
            requests.subresource = Some(subresource(part, item)?);
        }
        Ok(())
    }

    /// Whether calls to a service can be HTTP requests.
    pub fn speaks_http(&self, service: &str) -> bool {
        self.mocks.contains(service)
            || self
                .stand_ins
                .get(service)
                .is_none_or(|known| known.description.speaks_http)
    }

    /// The verbs that calls to a service can have; none if they are not known.
    pub fn calls(&self, service: &str) -> Vec<&str> {
        let described = self
            .stand_ins
            .get(service)
            .map(|known| &known.description.calls);
        if described.is_some_and(Vec::is_empty) || service.contains(PENDING) {
            return Vec::new();
        }
        let methods = METHODS.into_iter().filter(|_| self.speaks_http(service));
        described
            .into_iter()
            .flatten()
            .map(|(verb, _)| verb.as_str())
            .chain(methods)
            .collect()
    }

    pub fn call(&self, endpoint: Item<'_>, step: Item<'_>) -> Parsed<Call> {
        step.get("to")
            .filter(|to| !to.is_pending())
            .map(|to| to.with_keys(ANSWER_KEYS))
            .transpose()?;
        Ok(Call {
            endpoint: endpoint.text()?,
            method: step
                .optional("method", method)?
                .unwrap_or_else(|| "GET".into()),
            path: step
                .optional("path", url_path)?
                .unwrap_or_else(|| "/".into()),
            headers: step.optional("headers", headers)?.unwrap_or_default(),
            body: step.get("body").map(Item::json),
            matcher: self.matcher(step, Shape::of_answer())?,
        })
    }

    fn verb(&self, item: Item<'_>, service: Option<&str>) -> Parsed<String> {
        let mut known = service.map_or_else(|| VERBS.into(), |service| self.calls(service));
        let is_open = item.is_pending() || known.is_empty();
        known.push("write");
        let verb = item.text()?;
        if is_open || known.contains(&verb.as_str()) {
            Ok(verb)
        } else {
            Err(Problem::unknown(&item.at(), "verb", &verb, known))
        }
    }
}

fn subresource(name: &str, item: Item<'_>) -> Parsed<String> {
    let known = || {
        schema::resources()
            .iter()
            .flat_map(|facts| facts.subresources.iter().map(|part| part.name))
    };
    if name.is_empty() || item.is_pending() || known().any(|known| known == name) {
        return Ok(name.into());
    }
    Err(Problem::unknown(&item.at(), "subresource", name, known())
        .help("the usual ones are `status` and `scale`"))
}

fn method(item: Item<'_>) -> Parsed<String> {
    let text = item.text()?;
    if item.is_pending() || METHODS.contains(&text.to_lowercase().as_str()) {
        return Ok(text.to_uppercase());
    }
    Err(Problem::unknown(&item.at(), "method", &text, METHODS))
}

fn url_path(item: Item<'_>) -> Parsed<String> {
    let path = item.text()?;
    if path.starts_with('/') || item.is_pending() {
        Ok(path)
    } else {
        Err(item.expected("a path that starts with `/`"))
    }
}

pub(super) fn headers(item: Item<'_>) -> Parsed<std::collections::BTreeMap<String, String>> {
    for (entry, value) in item.entries()? {
        let is_valid = value.is_pending() || http::HeaderValue::try_from(value.text()?).is_ok();
        if http::HeaderName::try_from(&entry.key).is_err() || !is_valid {
            return Err(Problem::new(
                &item.key_at(entry),
                "this is not a valid HTTP header",
            ));
        }
    }
    item.texts()
}

/// The rules of one mock.
pub(super) fn mocks(item: Item<'_>) -> Parsed<Vec<Mock>> {
    item.items()
        .filter(|rule| !rule.is_null())
        .map(mock)
        .collect()
}

fn mock(item: Item<'_>) -> Parsed<Mock> {
    let when = item
        .with_keys(MOCK_KEYS)?
        .optional("when", |when| when.with_keys(MOCK_WHEN_KEYS))?;
    let content = when.map(|when| Content::read(when, Shape::Any));
    let when = |key| when.and_then(|when| when.get(key));
    let mut query = when("query")
        .map(Item::texts)
        .transpose()?
        .unwrap_or_default();
    let mut path = when("path").map(url_path).transpose()?;
    if let Some((bare, parameters)) = path
        .clone()
        .as_deref()
        .and_then(|path| path.split_once('?'))
    {
        query.extend(form_urlencoded::parse(parameters.as_bytes()).into_owned());
        path = Some(bare.into());
    }
    Ok(Mock {
        method: when("method").map(method).transpose()?,
        path,
        query,
        content: content.transpose()?.unwrap_or_default(),
        reply: reply(item.optional("reply", |reply| reply.with_keys(REPLY_KEYS))?)?,
        times: item.optional("times", Item::times)?,
        calls: item.optional("calls", |calls| Ok(calls.located(calls.count()?)))?,
        at: item.at(),
    })
}

fn reply(item: Option<Item<'_>>) -> Parsed<Reply> {
    let get = |key| item.and_then(|item| item.get(key));
    let status = |item: Item<'_>| {
        let status = item
            .count()
            .ok()
            .filter(|status| (200..600).contains(status) || item.is_pending());
        status.ok_or_else(|| item.expected("an HTTP status from 200 to 599"))
    };
    Ok(Reply {
        status: get("status").map(status).transpose()?.unwrap_or(200),
        headers: get("headers").map(headers).transpose()?.unwrap_or_default(),
        body: get("body").map(Item::json),
        delay: get("delay").map(Item::duration).transpose()?,
    })
}
