//! Content negotiation.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/negotiation/negotiate.go`.

use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};

use super::Call;
use crate::meta::status::{Result, Status};

pub(crate) const JSON: &str = "application/json";
pub(crate) const YAML: &str = "application/yaml";
pub(crate) const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
pub(crate) const PROTOBUF_STREAM: &str = "application/vnd.kubernetes.protobuf;stream=watch";

/// How an answer is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    #[default]
    Json,
    PrettyJson,
    Yaml,
    Protobuf,
}

/// What an answer shows of its objects. The text is the `apiVersion` asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Whole,
    Table(&'static str),
    Metadata(&'static str),
    MetadataList(&'static str),
}

/// One entry of an `Accept` header.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clause<'a> {
    pub media_type: &'a str,
    parameters: &'a str,
}

impl<'a> Clause<'a> {
    pub fn parameter(&self, name: &str) -> &'a str {
        let mut pairs = self
            .parameters
            .split(';')
            .filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(key, _)| key.trim() == name)
            .map_or("", |(_, value)| value.trim())
    }

    fn quality(&self) -> f32 {
        match self.parameter("q") {
            "" => 1.0,
            text => text.parse().unwrap_or(0.0),
        }
    }

    fn syntax(&self) -> Option<Syntax> {
        match self.media_type {
            _ if !matches!(self.parameter("stream"), "" | "watch") => None,
            JSON | "application/*" | "*/*" | "*" if self.parameter("pretty") == "1" => {
                Some(Syntax::PrettyJson)
            }
            JSON | "application/*" | "*/*" | "*" => Some(Syntax::Json),
            YAML => Some(Syntax::Yaml),
            PROTOBUF => Some(Syntax::Protobuf),
            _ => None,
        }
    }

    fn view(&self) -> Option<View> {
        let version = match (
            self.parameter("as"),
            self.parameter("g"),
            self.parameter("v"),
        ) {
            ("", "", "") => return Some(View::Whole),
            (_, "meta.k8s.io", "v1") => "meta.k8s.io/v1",
            (_, "meta.k8s.io", "v1beta1") => "meta.k8s.io/v1beta1",
            _ => return None,
        };
        match self.parameter("as") {
            "Table" => Some(View::Table(version)),
            "PartialObjectMetadata" => Some(View::Metadata(version)),
            "PartialObjectMetadataList" => Some(View::MetadataList(version)),
            _ => None,
        }
    }
}

/// The clauses of the `Accept` header, the most wanted first.
pub(crate) fn accepted<'a>(call: &'a Call<'_>) -> Vec<Clause<'a>> {
    let header = Some(call.header(ACCEPT))
        .filter(|header| !header.is_empty())
        .unwrap_or(JSON);
    let split = header
        .split(',')
        .map(|clause| clause.split_once(';').unwrap_or((clause, "")));
    let mut clauses: Vec<_> = split
        .map(|(media, parameters)| Clause {
            media_type: media.trim(),
            parameters,
        })
        .collect();
    let wildcards = |clause: &Clause<'_>| clause.media_type.matches('*').count();
    clauses.sort_by(|a, b| {
        b.quality()
            .total_cmp(&a.quality())
            .then(wildcards(a).cmp(&wildcards(b)))
    });
    clauses
}

/// Chooses the form of the answer. Tables and whole custom resources have none in protobuf.
pub(crate) fn negotiate(call: &Call<'_>, custom: bool) -> Result<(Syntax, View)> {
    let clauses = accepted(call);
    // Built-in paths sit behind a router that first looks for a type that it knows.
    if !custom
        && !clauses
            .iter()
            .any(|clause| matches!(clause.media_type, JSON | YAML | PROTOBUF | "*/*"))
    {
        let streams = format!(", {JSON};stream=watch, {PROTOBUF_STREAM}");
        let streams = if matches!(call.info.verb.as_str(), "list" | "watch") {
            &streams
        } else {
            ""
        };
        let message = format!(
            "406: Not Acceptable\n\nAvailable representations: {JSON}, {YAML}, {PROTOBUF}{streams}"
        );
        return Err(Status {
            details: Some(Box::default()),
            ..not_acceptable(message)
        });
    }
    let is_offered = |syntax, view| match view {
        View::Whole => !custom || syntax != Syntax::Protobuf,
        _ if call.info.resource.is_empty() => false,
        View::Table(_) => syntax != Syntax::Protobuf,
        _ => true,
    };
    choose(call, &clauses, is_offered).ok_or_else(|| {
        not_acceptable(format!(
            "only the following media types are accepted: {JSON}, {YAML}, {PROTOBUF}"
        ))
    })
}

/// How a refusal is written. It needs a clause that asks for no view.
pub(crate) fn of_failure(call: &Call<'_>) -> Syntax {
    let chosen = choose(call, &accepted(call), |_, view| view == View::Whole);
    chosen.map_or(Syntax::PrettyJson, |(syntax, _)| syntax)
}

fn choose(
    call: &Call<'_>,
    clauses: &[Clause<'_>],
    is_offered: impl Fn(Syntax, View) -> bool,
) -> Option<(Syntax, View)> {
    let mut forms = (clauses.iter()).filter_map(|clause| clause.syntax().zip(clause.view()));
    match forms.find(|&(syntax, view)| is_offered(syntax, view))? {
        (Syntax::Json, view) if wants_pretty(call) => Some((Syntax::PrettyJson, view)),
        form => Some(form),
    }
}

pub(crate) fn not_acceptable(message: impl std::fmt::Display) -> Status {
    Status::new(406, "NotAcceptable", message)
}

fn wants_pretty(call: &Call<'_>) -> bool {
    match call.query.text("pretty") {
        "" => ["curl", "Wget", "Mozilla"]
            .iter()
            .any(|agent| call.header(USER_AGENT).starts_with(agent)),
        value => matches!(value, "1" | "t" | "T" | "true" | "True" | "TRUE"),
    }
}

/// The `Content-Type` without its parameters.
pub(crate) fn content_type<'a>(call: &'a Call<'_>) -> &'a str {
    call.header(CONTENT_TYPE)
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
}

pub(crate) fn unsupported(accepted: &[&str]) -> Status {
    let message = "the body of the request was in an unknown format - accepted media types include";
    Status::new(
        415,
        "UnsupportedMediaType",
        format!("{message}: {}", accepted.join(", ")),
    )
}
