//! Decoding a request's body, with the real server's texts for what cannot be decoded.
//!
//! Follows `k8s.io/apimachinery/pkg/runtime/serializer/json/json.go`.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use serde_json::Value;
use understudy_yaml as yaml;

use super::Call;
use super::media::{self, JSON, PROTOBUF, YAML};
use super::options::FieldValidation;
use crate::endpoints::pipeline::Operation;
use crate::meta::status::{Result, Status, quote};
use crate::meta::version::{api_version, split_api_version};
use crate::schema::{Document, Schema};

const OPTIONS_SCHEME: &str = "pkg/apis/meta/internalversion/scheme/register.go:27";
const SCHEME: &str = "pkg/api/legacyscheme/scheme.go:30";

/// The kind that a path takes as its body.
struct Expected<'a> {
    api_version: Cow<'a, str>,
    kind: &'a str,
    schema: Schema,
}

/// The object in the body, decoded as the kind that the path takes.
pub(crate) fn object(call: &Call<'_>, operation: &Operation<'_>) -> Result<Value> {
    let expected = Expected::of(operation);
    let (mut document, mut faults) =
        parse(call, &expected.schema)?.map_err(|why| expected.unrecognized(&why, call.body))?;
    let (given_version, given_kind) = expected.identify(&document.value, call.body)?;
    let cannot_handle = |why: &dyn Display| {
        let version = quote(split_api_version(&given_version).1);
        Status::bad_request(format!(
            "{given_kind} in version {version} cannot be handled as a {}: {why}",
            expected.kind
        ))
    };
    if !expected.schema.is_custom() {
        expected
            .check_builtin(&given_version, &given_kind)
            .map_err(|why| cannot_handle(&why))?;
    }
    if document.value.is_null() {
        document.value = Value::Object(Default::default());
    }
    let mut decoded = expected
        .schema
        .decode(document)
        .map_err(|why| cannot_handle(&why))?;
    match operation.options.validation {
        FieldValidation::Strict if !(faults.is_empty() && decoded.strict.is_empty()) => {
            let repeated = (!faults.is_empty())
                .then(|| format!("yaml: unmarshal errors:\n  {}", faults.join("\n  ")));
            let faults: Vec<String> = repeated.into_iter().chain(decoded.strict).collect();
            return Err(cannot_handle(&format_args!(
                "strict decoding error: {}",
                faults.join(", ")
            )));
        }
        FieldValidation::Warn => {
            faults.append(&mut decoded.strict);
            call.warnings.borrow_mut().extend(faults);
        }
        _ => {}
    }
    if !expected.accepts(&given_version) {
        return Err(Status::bad_request(format!(
            "the API version in the data ({given_version}) does not match the expected API version ({})",
            expected.api_version
        )));
    }
    operation.cx.emptied.replace(decoded.emptied);
    decoded.object["apiVersion"] = expected.api_version.into();
    decoded.object["kind"] = given_kind.into();
    Ok(decoded.object)
}

/// Whether a patch has left a built-in object the kind that the path takes.
pub(crate) fn check_patched(operation: &Operation<'_>, object: &Value) -> Result<(), String> {
    let expected = Expected::of(operation);
    let (api_version, kind) = expected
        .identify(object, b"")
        .map_err(|status| status.message)?;
    expected.check_builtin(&api_version, &kind)
}

/// The `DeleteOptions` in the body. As on the real server, one that cannot be read is no 400.
pub(crate) fn delete_options(call: &Call<'_>) -> Result<Value> {
    let schema = Schema::builtin("v1", "DeleteOptions").ok_or_else(|| Status::generic(404))?;
    let (document, _) = parse(call, &schema)?.map_err(Status::untyped)?;
    match document.value["kind"].as_str().unwrap_or_default() {
        _ if document.value.is_null() => Ok(Value::Null),
        "" | "DeleteOptions" => Ok(schema.decode(document).map_err(Status::untyped)?.object),
        kind => Err(Status::untyped(format!(
            r#"no kind {} is registered for version {} in scheme "{OPTIONS_SCHEME}""#,
            quote(kind),
            quote(
                document.value["apiVersion"]
                    .as_str()
                    .unwrap_or("meta.k8s.io/v1")
            )
        ))),
    }
}

/// Parses the body. The outer error is about the media type, the inner one Go's text about the
/// content. A YAML document comes with the texts about its repeated keys.
fn parse(call: &Call<'_>, schema: &Schema) -> Result<Result<(Document, Vec<String>), String>> {
    let unreadable = |why| format!("couldn't get version/kind; json parse error: {why}");
    let parsed = match media::content_type(call).to_ascii_lowercase().as_str() {
        "" | JSON => Document::parse(call.body)
            .map(|document| (document, Vec::new()))
            .map_err(unreadable),
        YAML => yaml::parse_body(call.body)
            .map(|body| (body.value.into(), body.duplicates))
            .map_err(|why| format!("yaml: {why}")),
        PROTOBUF if !schema.is_custom() => schema
            .decode_protobuf(call.body)
            .map(|document| (document, Vec::new())),
        _ if schema.is_custom() => return Err(media::unsupported(&[JSON, YAML])),
        _ => return Err(media::unsupported(&[JSON, YAML, PROTOBUF])),
    };
    Ok(parsed.and_then(|parsed| {
        parsed
            .0
            .check_type_meta()
            .map(|()| parsed)
            .map_err(unreadable)
    }))
}

fn is_unserved(api_version: &str, kind: &str) -> bool {
    let mut lines = include_str!("unserved.txt")
        .lines()
        .map(|line| line.split(' '));
    lines.any(|mut words| words.next() == Some(api_version) && words.any(|word| word == kind))
}

impl<'a> Expected<'a> {
    fn of(operation: &Operation<'a>) -> Self {
        let resource = operation.cx.resource;
        match resource
            .subresource(operation.cx.subresource)
            .and_then(|subresource| subresource.body)
        {
            Some((group, version, kind)) => {
                let api_version = api_version(group, version);
                let schema = Schema::builtin(&api_version, kind).unwrap_or_else(Schema::open);
                Self {
                    api_version: api_version.into(),
                    kind,
                    schema,
                }
            }
            None => {
                let api_version = Cow::Borrowed(&*operation.target.api_version);
                Self {
                    api_version,
                    kind: &resource.kind,
                    schema: resource.schema.clone(),
                }
            }
        }
    }

    /// The body's `apiVersion` and `kind`, which for a built-in kind default to the path's.
    fn identify(&self, value: &Value, body: &[u8]) -> Result<(String, String)> {
        let text = |key: &str| value[key].as_str().unwrap_or_default();
        let (group, version) = split_api_version(text("apiVersion"));
        if version.contains('/') {
            return Err(self.unrecognized(
                &format!("unexpected GroupVersion string: {}", text("apiVersion")),
                body,
            ));
        }
        if self.schema.is_custom() {
            if text("kind").is_empty() {
                return Err(self.unrecognized(
                    &format!(
                        "Object 'Kind' is missing in '{}'",
                        String::from_utf8_lossy(body)
                    ),
                    body,
                ));
            }
            return Ok((text("apiVersion").into(), text("kind").into()));
        }
        let defaulted = version.is_empty()
            && (group.is_empty() || group == split_api_version(&self.api_version).0);
        let api_version = if defaulted {
            self.api_version.to_string()
        } else {
            api_version(group, version)
        };
        Ok((
            api_version,
            if text("kind").is_empty() {
                self.kind
            } else {
                text("kind")
            }
            .into(),
        ))
    }

    fn accepts(&self, api_version: &str) -> bool {
        api_version == self.api_version
            || (self.kind == "Eviction" && api_version == "policy/v1beta1")
    }

    /// Checks that a body is of the expected built-in kind. Another version of it passes here, and
    /// is refused once it is decoded.
    fn check_builtin(&self, api_version: &str, kind: &str) -> Result<(), String> {
        if kind == self.kind && self.accepts(api_version) {
            return Ok(());
        }
        if Schema::builtin(api_version, kind).is_none() && !is_unserved(api_version, kind) {
            return Err(format!(
                "no kind {} is registered for version {} in scheme \"{SCHEME}\"",
                quote(kind),
                quote(api_version)
            ));
        }
        let package = match split_api_version(&self.api_version).0.split('.').next() {
            None | Some("" | "events") => "core",
            Some(package) => package,
        };
        if kind == self.kind {
            return Ok(());
        }
        Err(format!(
            "converting ({}.{kind}) to ({package}.{}): unknown conversion",
            split_api_version(api_version).1,
            self.kind
        ))
    }

    fn unrecognized(&self, why: &str, body: &[u8]) -> Status {
        const SHOWN: usize = 30;
        let start = &body[..body.len().min(SHOWN)];
        let mut summary = match body.first() {
            None => "<empty>".into(),
            Some(b'{') => String::from_utf8_lossy(start).into_owned(),
            Some(_) => start.iter().fold(String::new(), |mut hex, byte| {
                _ = write!(hex, "{byte:02x}");
                hex
            }),
        };
        if body.len() > SHOWN {
            summary.push_str(" ...");
        }
        Status::bad_request(format!(
            "the object provided is unrecognized (must be of type {}): {why} ({summary})",
            self.kind
        ))
    }
}
