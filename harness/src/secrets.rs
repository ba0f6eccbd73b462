//! Keeps the values of Secrets, and credentials, out of everything that the harness writes.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::LazyLock,
};

use base64::prelude::*;
use regex::Regex;
use serde_json::Value;

use crate::json::text;

pub(crate) const MASK: &str = "<secret>";

/// Shorter values occur in innocent text, so they are masked only where they stand in a Secret.
const DISTINCTIVE: usize = 8;

/// Keys whose values are names that other objects repeat in the open.
const PUBLIC_KEYS: &[&str] =
    &["cloud", "database", "dbname", "endpoint", "host", "name", "namespace", "port", "region", "user", "username"];

/// A signed URL's parameters, an `Authorization` header, and a service account's token. The group is what stays.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let parameter = r"(?:x-(?:amz|goog)-(?:signature|credential|security-token)|[?&](?:sig|signature|access_token))=";
    let header = r#"(?:authorization|x-amz-security-token)\\?"?: ?\\?"?"#;
    let pattern = format!(
        r#"(?i-u:({parameter}))[^&\s"'<\\]+|(?i-u:({header}))[^"\n<\\]+|eyJ[0-9A-Za-z_-]+\.eyJ[0-9A-Za-z_.-]+"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// The values of every Secret that a run has seen, plain and in base64.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    all: BTreeSet<String>,
    /// By their first bytes, so that scrubbing costs no more for many Secrets than for one.
    distinctive: BTreeMap<u64, Vec<String>>,
}

impl Secrets {
    pub fn learn(&mut self, secret: &Value) {
        for (key, value) in secret["data"].as_object().into_iter().flatten() {
            let plain = BASE64_STANDARD.decode(text(value)).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            self.add(key, plain.as_deref().unwrap_or_default(), text(value));
        }
        for (key, value) in secret["stringData"].as_object().into_iter().flatten() {
            self.add(key, text(value), &BASE64_STANDARD.encode(text(value)));
        }
    }

    fn add(&mut self, key: &str, plain: &str, encoded: &str) {
        let plain = plain.trim();
        let public = PUBLIC_KEYS.contains(&key) || (1..DISTINCTIVE).contains(&plain.len());
        for value in [plain, encoded] {
            let is_new = !value.is_empty() && self.all.insert(value.to_owned());
            if let Some(start) = start_of(value.as_bytes()).filter(|_| is_new && !public) {
                self.distinctive.entry(start).or_default().push(value.to_owned());
            }
        }
    }

    /// Masks credentials, and the values of Secrets that were copied into other text.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.len() < DISTINCTIVE {
            return text.into();
        }
        let mut text = CREDENTIAL.replace_all(text, "${1}${2}<secret>");
        for range in self.find_in(text.as_bytes()).into_iter().rev() {
            text.to_mut().replace_range(range, MASK);
        }
        text
    }

    /// Where the distinctive values stand, in order. Those that overlap count as one.
    fn find_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        for at in (0..text.len()).take_while(|_| !self.distinctive.is_empty()) {
            let candidates = start_of(&text[at..]).and_then(|start| self.distinctive.get(&start));
            for value in candidates.into_iter().flatten().filter(|value| text[at..].starts_with(value.as_bytes())) {
                match found.last_mut().filter(|last| last.end > at) {
                    Some(last) => last.end = last.end.max(at + value.len()),
                    None => found.push(at..at + value.len()),
                }
            }
        }
        found
    }

    /// Masks every string that is a Secret's value, however short.
    pub fn hide_equal(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.all.contains(text) => *text = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_equal(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.hide_equal(item)),
            _ => {}
        }
    }

    /// Masks the values of the Secrets within `value`, and their copies elsewhere in it.
    pub fn redact(&self, value: &mut Value) {
        if value["kind"] == "Secret" {
            blank(value);
        } else if value["kind"] == "SecretList" {
            value.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(blank);
        }
        match value {
            Value::String(text) => {
                if let Cow::Owned(scrubbed) = self.scrub(text) {
                    *text = scrubbed;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(map) => map.iter_mut().for_each(|(key, field)| match field {
                Value::String(text) if key.eq_ignore_ascii_case("authorization") => *text = MASK.into(),
                _ => self.redact(field),
            }),
            _ => {}
        }
    }
}

/// `None` for text that is too short to be distinctive.
fn start_of(text: &[u8]) -> Option<u64> {
    text.first_chunk::<DISTINCTIVE>().copied().map(u64::from_le_bytes)
}

/// Masks the values in a Secret, or in a patch of one.
pub(crate) fn blank(secret: &mut Value) {
    if let Value::Array(operations) = secret {
        operations.iter_mut().filter_map(|operation| operation.get_mut("value")).for_each(|value| *value = MASK.into());
        return;
    }
    for field in ["data", "stringData"] {
        let values = secret.get_mut(field).and_then(Value::as_object_mut).into_iter().flat_map(|map| map.values_mut());
        values.filter(|value| !value.is_null()).for_each(|value| *value = MASK.into());
    }
    if let Some(copy) = secret.pointer_mut("/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration") {
        *copy = MASK.into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_copied_password_is_masked_and_a_user_name_is_not() {
        let mut secrets = Secrets::default();
        secrets.learn(&json!({"stringData": {"username": "postgres", "password": "correct horse", "pin": "12"}}));
        assert_eq!(secrets.scrub("postgres:correct horse@db:12"), "postgres:<secret>@db:12");
        assert_eq!(secrets.scrub("Y29ycmVjdCBob3JzZQ=="), MASK);
    }

    #[test]
    fn nothing_is_left_of_values_that_overlap() {
        let mut secrets = Secrets::default();
        secrets.learn(&json!({"stringData": {"a": "première", "b": "première fois", "c": "fois de suite"}}));
        assert_eq!(secrets.scrub("é première fois de suite, premièrepremière"), "é <secret>, <secret><secret>");
    }

    #[test]
    fn credentials_that_no_secret_holds_are_masked() {
        for (text, masked) in [
            (
                "/b?X-Amz-Credential=id%2F1&X-Amz-Signature=ab12 x",
                "/b?X-Amz-Credential=<secret>&X-Amz-Signature=<secret> x",
            ),
            ("/c?sv=1&sig=a%2Bb", "/c?sv=1&sig=<secret>"),
            (r#"{"authorization": "Bearer a.b", "x": 1}"#, r#"{"authorization": "<secret>", "x": 1}"#),
            ("Authorization: AWS4-HMAC-SHA256 Credential=a, Signature=b", "Authorization: <secret>"),
            ("token eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln", "token <secret>"),
            ("rbac.authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1"),
        ] {
            assert_eq!(Secrets::default().scrub(text), masked);
        }
    }

    #[test]
    fn lists_and_json_patches_are_masked() {
        let mut list = json!({"kind": "SecretList", "items": [{"data": {"a": "eA=="}}]});
        Secrets::default().redact(&mut list);
        assert_eq!(list["items"][0]["data"]["a"], MASK);
        let mut patch = json!([{"op": "add", "path": "/data/a", "value": "eA=="}]);
        blank(&mut patch);
        assert_eq!(patch[0]["value"], MASK);
    }
}
