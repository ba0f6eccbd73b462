//! Query parameters, converted as Kubernetes converts them.
//!
//! Follows `k8s.io/apimachinery/pkg/runtime/conversion.go`.

use std::borrow::Cow;
use std::num::IntErrorKind;

use crate::meta::status::{Result, Status, quote};

pub(crate) struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    pub fn of(uri: &'a http::Uri) -> Self {
        // Go drops a pair that holds a semicolon.
        let pairs = uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.contains(';'));
        Self(
            pairs
                .flat_map(|pair| form_urlencoded::parse(pair.as_bytes()))
                .collect(),
        )
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.as_ref())
    }

    pub fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn text(&self, name: &'static str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// A boolean parameter. Anything but `0` and `false` is true.
    pub fn flag(&self, name: &'static str) -> Option<bool> {
        self.get(name)
            .map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn integer(&self, name: &'static str) -> Result<Option<i64>> {
        let parse = |text: &str| {
            text.parse()
                .map_err(|error| Status::bad_request(number_error("Int", text, &error)))
        };
        self.get(name).map(parse).transpose()
    }
}

/// The text of Go's `strconv.ParseInt` or `ParseUint`.
pub(crate) fn number_error(sort: &str, text: &str, error: &std::num::ParseIntError) -> String {
    let overflows = matches!(
        error.kind(),
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow
    );
    let why = if overflows {
        "value out of range"
    } else {
        "invalid syntax"
    };
    format!("strconv.Parse{sort}: parsing {}: {why}", quote(text))
}
