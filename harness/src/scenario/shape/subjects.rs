//! The shapes of what a scenario looks at beside objects: requests, answers and the state of
//! stand-ins.

use std::sync::Arc;

use serde_json::{Value, json};
use understudy_apiserver::internal::schema::Schema;

use super::{Keys, Object, Others, Scalar, Shape, Side, Type};
use crate::{
    model::stand_in::Registration,
    scenario::{Kind, Kinds, NameRule, Requests, endpoints::VERBS},
};

impl Shape {
    fn of_fields<const N: usize>(fields: [(&str, Self); N]) -> Self {
        let fields = fields
            .into_iter()
            .map(|(name, shape)| (name.to_owned(), shape))
            .collect();
        Self::Object(
            Object {
                fields,
                others: Others::None,
            }
            .into(),
        )
    }

    pub(super) fn of_words<'w>(words: impl IntoIterator<Item = &'w str>) -> Self {
        Self::Scalar(Scalar {
            of: Type::Text,
            allowed: words.into_iter().map(Value::from).collect(),
            pattern: None,
            omits_zero: false,
        })
    }

    /// A map with these fields, of any value, and no others.
    pub(in crate::scenario) fn of_names<'n>(names: impl IntoIterator<Item = &'n String>) -> Self {
        let fields = names.into_iter().map(|name| (name.clone(), Self::Any));
        Self::Object(
            Object {
                fields: fields.collect(),
                others: Others::None,
            }
            .into(),
        )
    }

    /// What a `call` step sees.
    pub(in crate::scenario) fn of_answer() -> Self {
        Self::of_fields([
            ("status", Type::Integer.into()),
            (
                "headers",
                Self::Map(Keys::Headers, Arc::new(Type::Text.into())),
            ),
            ("body", Self::Any),
            ("broken", Type::Bool.into()),
            ("error", Type::Text.into()),
        ])
    }

    /// CEL's `request` in a rule. `calls` are the verbs of its service; none means any.
    pub(in crate::scenario) fn of_request(rule: &Requests, kinds: &Kinds, calls: &[&str]) -> Self {
        let text = || Self::from(Type::Text);
        let is_call = rule.service.is_some();
        let name = rule
            .resource
            .as_ref()
            .map_or(NameRule::PathSegment, NameRule::of);
        let methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        Self::of_fields([
            (
                "body",
                rule.resource
                    .as_ref()
                    .map_or(Self::Any, |kind| Self::of_body(rule, kind, kinds)),
            ),
            ("group", Type::Group.into()),
            ("headers", Self::Map(Keys::Headers, text().into())),
            (
                "method",
                if is_call {
                    text()
                } else {
                    Self::of_words(methods)
                },
            ),
            (
                "name",
                if is_call {
                    text()
                } else {
                    Type::Name(name).into()
                },
            ),
            ("namespace", Type::Namespace.into()),
            ("path", text()),
            ("query", Self::Map(Keys::Any, text().into())),
            ("resource", Type::Resource.into()),
            ("service", text()),
            ("subresource", Self::of_words(kinds.subresources())),
            (
                "verb",
                Self::of_words(if is_call { calls } else { &VERBS }.iter().copied()),
            ),
        ])
    }

    /// The bodies of the requests for a kind that a rule admits.
    fn of_body(rule: &Requests, kind: &Kind, kinds: &Kinds) -> Self {
        let built_in = |api_version, kind| {
            let outline = Schema::builtin(api_version, kind).and_then(|schema| schema.outline());
            outline.map_or(Self::Any, |outline| Self::of_schema(&outline, Side::Sent))
        };
        let endpoints = kinds
            .endpoints(Some(kind))
            .into_iter()
            .filter(|endpoint| endpoint.is_named_by(rule));
        let mut bodies = Vec::new();
        let mut has_object = false;
        for endpoint in endpoints {
            let admits = |verb| endpoint.verbs.contains(&verb) && rule.has_verb(verb);
            let is_exec_by_websocket = endpoint.subresource == "exec" && admits("get");
            if is_exec_by_websocket || ["create", "update", "patch"].into_iter().any(admits) {
                match endpoint.subresource {
                    "scale" => bodies.push(built_in("autoscaling/v1", "Scale")),
                    "eviction" => bodies.push(built_in("policy/v1", "Eviction")),
                    "binding" => bodies.push(built_in("v1", "Binding")),
                    "token" => bodies.push(built_in("authentication.k8s.io/v1", "TokenRequest")),
                    "exec" => bodies.push(Self::of_fields([
                        ("command", Self::list(Type::Text.into())),
                        ("container", Type::Text.into()),
                    ])),
                    "proxy" if rule.subresource.is_some() => return Self::Any,
                    _ => has_object = true,
                }
            }
        }
        bodies.splice(
            ..0,
            has_object.then(|| kinds.shape_in_any_version(kind, Side::Sent)),
        );
        if rule.has_verb("patch") {
            let op = Self::of_words(["add", "remove", "replace", "move", "copy", "test"]);
            let operation = [
                ("op", op),
                ("path", Type::Text.into()),
                ("from", Type::Text.into()),
                ("value", Self::Any),
            ];
            bodies.push(Self::list(Self::of_fields(operation)));
        }
        if rule.has_verb("delete") || rule.has_verb("deletecollection") {
            bodies.push(built_in("v1", "DeleteOptions"));
        }
        if bodies.is_empty() {
            Self::of_fields([])
        } else {
            Self::one_of(bodies)
        }
    }

    /// The state of a stand-in: its schema, with the keys that it describes and those that it
    /// starts with.
    pub(in crate::scenario) fn of_stand_in(stand_in: &Registration, given: Option<&Value>) -> Self {
        let description = &stand_in.description;
        let mut shape = Self::of_schema(&description.schema, Side::Stored);
        for (path, _) in &description.state {
            shape.describe(&path.split('.').collect::<Vec<_>>());
        }
        for start in [Some(&json!({})), given].into_iter().flatten() {
            if let Ok(started) = (stand_in.start)(start) {
                shape.allow(&started.get().state());
            }
        }
        shape
    }

    /// Adds a path of a description, in which a word in capitals stands for any key.
    fn describe(&mut self, path: &[&str]) {
        let [key, rest @ ..] = path else { return };
        if matches!(self, Self::Any) {
            *self = if key.chars().any(char::is_lowercase) {
                Self::Object(
                    Object {
                        fields: [].into(),
                        others: Others::Undescribed,
                    }
                    .into(),
                )
            } else {
                Self::Map(Keys::Any, Self::Any.into())
            };
        }
        match self {
            Self::Map(_, values) => Arc::make_mut(values).describe(rest),
            Self::Object(object) => Arc::make_mut(object)
                .fields
                .entry((*key).to_owned())
                .or_default()
                .describe(rest),
            _ => {}
        }
    }

    /// Adds the fields that a state is seen to have.
    fn allow(&mut self, state: &Value) {
        for (key, value) in state.as_object().into_iter().flatten() {
            match self {
                Self::Map(_, values) => Arc::make_mut(values).allow(value),
                Self::Object(object) => Arc::make_mut(object)
                    .fields
                    .entry(key.clone())
                    .or_default()
                    .allow(value),
                _ => {}
            }
        }
    }
}
