//! Keeps the values of Secrets, and credentials, out of everything that the harness writes.
//!
//! A value is looked for in a text and in each decoding of that text ([`decode`]). How much of the
//! text around it has to suggest a secret depends on how likely the value is to occur by chance
//! ([`needle`]).

mod credentials;
mod decode;
mod needle;
mod source;

use std::{
    borrow::Cow,
    collections::BTreeSet,
    ops::Range,
    sync::{Arc, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::prelude::*;
use serde_json::Value;

use self::needle::{Needle, Place, Reach};
pub(crate) use self::{credentials::credentials, needle::names_a_secret, source::Source};
use super::json::{items, text};

pub(crate) const MASK: &str = "<secret>";

/// The total [`decode::Decoding::cost`] of the encodings that may lie on top of each other.
const NESTING: usize = 3;

/// The values of every Secret that a run has seen.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Each whole value, plain and in base64.
    values: BTreeSet<String>,
    known: BTreeSet<(Vec<u8>, Reach)>,
    /// The needles in batches. Each batch is more than twice as large as the next, so that a new
    /// value rebuilds little and a search has few to try.
    batches: Vec<Arc<Batch>>,
    /// The short words that the scenario writes outside Secrets.
    open_words: Arc<BTreeSet<String>>,
}

/// Needles that are searched for in one pass.
struct Batch {
    needles: Vec<Needle>,
    bytes: usize,
    automaton: OnceLock<AhoCorasick>,
}

impl Secrets {
    /// Notes the words of something that is no Secret. A short value that equals one is taken for
    /// that word.
    pub fn learn_open_words(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_alphanumeric()).chain([text]);
        let short = words.filter(|word| (1..needle::LONG).contains(&word.len()));
        Arc::make_mut(&mut self.open_words).extend(short.map(str::to_owned));
    }

    /// Learns the values of a Secret, or of a merge patch or JSON patch for one.
    pub fn learn(&mut self, secret: &Value) {
        for field in ["data", "stringData"] {
            for (key, value) in secret[field].as_object().into_iter().flatten() {
                self.learn_entry(field, key, value);
            }
        }
        for operation in items(secret) {
            let value = &operation["value"];
            match text(&operation["path"]).split('/').collect::<Vec<_>>()[..] {
                ["", field] => self.learn(&Value::from_iter([(field, value.clone())])),
                ["", field @ ("data" | "stringData"), key] => self.learn_entry(field, key, value),
                _ => {}
            }
        }
    }

    fn learn_entry(&mut self, field: &str, key: &str, value: &Value) {
        let written = match value {
            Value::String(text) => Cow::Borrowed(text.as_str()),
            Value::Number(number) => number.to_string().into(),
            // `{password:value}`, without a space, is a key that has no value.
            Value::Null if key.contains([':', '=']) => {
                key.split_once([':', '=']).unwrap_or_default().1.into()
            }
            _ => return,
        };
        let decoded = (field == "data")
            .then(|| BASE64_STANDARD.decode(&*written).ok())
            .flatten();
        let plain = decoded.as_deref().unwrap_or(written.as_bytes());
        if plain.is_empty() {
            return;
        }
        self.values.insert(BASE64_STANDARD.encode(plain));
        self.values.extend(
            str::from_utf8(plain)
                .into_iter()
                .flat_map(|text| [text, text.trim()])
                .map(str::to_owned),
        );
        let mut needles = needle::of_value(key, plain, &self.open_words);
        needles.retain(|needle| self.known.insert((needle.bytes.clone(), needle.reach)));
        self.add_batch(needles);
    }

    fn add_batch(&mut self, mut needles: Vec<Needle>) {
        let mut bytes: usize = needles.iter().map(|needle| needle.bytes.len()).sum();
        while let Some(smaller) = self.batches.pop_if(|last| last.bytes <= 2 * bytes) {
            bytes += smaller.bytes;
            needles.extend_from_slice(&smaller.needles);
        }
        if bytes > 0 {
            self.batches.push(Arc::new(Batch {
                needles,
                bytes,
                automaton: OnceLock::new(),
            }));
        }
    }

    /// Masks credentials, and the values of Secrets that were copied into other text.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.scrub_field("", text)
    }

    /// Masks credentials and the values of Secrets in the value of the field `key`.
    pub fn scrub_field<'a>(&self, key: &str, text: &'a str) -> Cow<'a, str> {
        replace(text, self.find(key, text), |_| MASK.into())
    }

    /// Masks credentials and the values of Secrets in a log, where a copy may be wrapped or cut
    /// across lines.
    pub fn scrub_lines(&self, lines: &[&str]) -> Vec<String> {
        let mut found: Vec<_> = lines.iter().map(|line| self.find("", line)).collect();
        for separator in ["", "\n"] {
            let mut starts = vec![0];
            lines.iter().for_each(|line| {
                starts.push(starts[starts.len() - 1] + line.len() + separator.len())
            });
            for copy in self.find_values("", &lines.join(separator)) {
                let first = starts.partition_point(|&start| start <= copy.start) - 1;
                let touched = first..starts.partition_point(|&start| start < copy.end);
                for index in touched.clone().filter(|_| touched.len() > 1) {
                    let part = copy.start.saturating_sub(starts[index])
                        ..lines[index].len().min(copy.end - starts[index]);
                    found[index].extend(Some(part).filter(|part| !part.is_empty()));
                }
            }
        }
        lines
            .iter()
            .zip(found)
            .map(|(line, found)| replace(line, merged(found), |_| MASK.into()).into())
            .collect()
    }

    /// Where credentials and the values of Secrets stand, in order and without overlaps.
    pub fn find(&self, key: &str, text: &str) -> Vec<Range<usize>> {
        let mut found = self.find_values(key, text);
        found.extend(credentials(text));
        merged(found)
    }

    /// Where the values of Secrets stand, in order and without overlaps.
    pub fn find_values(&self, key: &str, text: &str) -> Vec<Range<usize>> {
        if self.batches.is_empty() {
            return Vec::new();
        }
        let found = self
            .search(
                &Place {
                    key,
                    text: text.as_bytes(),
                    is_binary: false,
                },
                NESTING,
            )
            .into_iter();
        merged(
            found
                .map(|range| {
                    text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)
                })
                .collect(),
        )
    }

    fn search(&self, place: &Place<'_>, nesting: usize) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for batch in &self.batches {
            let hits = batch.automaton().find_overlapping_iter(place.text);
            let hits = hits
                .filter(|hit| batch.needles[hit.pattern().as_usize()].is_meant(place, hit.range()));
            found.extend(hits.map(|hit| hit.range()));
        }
        for decoding in decode::ALL
            .iter()
            .filter(|decoding| decoding.cost() <= nesting)
        {
            let Some(decoded) = (decoding.decode)(place.text) else {
                continue;
            };
            let inner = Place {
                key: place.key,
                text: &decoded.bytes,
                is_binary: decoding.is_binary,
            };
            found.extend(
                self.search(&inner, nesting - decoding.cost())
                    .into_iter()
                    .map(|at| decoded.source(at)),
            );
        }
        merged(found)
    }

    /// Masks every string that is a Secret's value, however short.
    pub fn hide_equal(&self, value: &mut Value) {
        match value {
            Value::String(text) if !text.is_empty() && self.values.contains(text) => {
                *text = MASK.into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_equal(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.hide_equal(item)),
            _ => {}
        }
    }

    /// Masks the values of the Secrets within `value`, and their copies elsewhere in it.
    pub fn redact(&self, value: &mut Value) {
        self.redact_field("", value);
    }

    fn redact_field(&self, key: &str, value: &mut Value) {
        if value["kind"] == "Secret" {
            blank(value);
        } else if value["kind"] == "SecretList" {
            value
                .get_mut("items")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .for_each(blank);
        }
        let name = variable_name(value);
        match value {
            Value::String(text)
                if key.eq_ignore_ascii_case("authorization")
                    && credentials::is_authorization(text) =>
            {
                *text = MASK.into();
            }
            Value::String(text) => {
                if let Cow::Owned(scrubbed) = self.scrub_field(key, text) {
                    *text = scrubbed;
                }
            }
            Value::Number(number) if self.is_copied_number(key, number) => *value = MASK.into(),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.redact_field(key, item)),
            Value::Object(map) => {
                for (key, mut field) in std::mem::take(map) {
                    self.redact_field(
                        name.as_deref().filter(|_| key == "value").unwrap_or(&key),
                        &mut field,
                    );
                    map.insert(self.scrub_key(&key).into_owned(), field);
                }
            }
            _ => {}
        }
    }

    /// Masks a map's key. A short key is the name of a field, even if a Secret holds the same word.
    pub fn scrub_key<'a>(&self, key: &'a str) -> Cow<'a, str> {
        if needle::is_short_word(key) {
            key.into()
        } else if key.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            // Most keys are such words, and trying to decode each would slow exploration down.
            replace(
                key,
                self.search(
                    &Place {
                        key: "",
                        text: key.as_bytes(),
                        is_binary: false,
                    },
                    0,
                ),
                |_| MASK.into(),
            )
        } else {
            self.scrub(key)
        }
    }

    /// Whether a number is a Secret's value. A short one is taken for that only in a field such as
    /// `pin`.
    pub fn is_copied_number(&self, key: &str, number: &serde_json::Number) -> bool {
        let is_long = number
            .as_u64()
            .is_some_and(|number| number.checked_ilog10() >= Some(needle::LONG as u32 - 1));
        !self.batches.is_empty()
            && (is_long || names_a_secret(key.as_bytes()))
            && !self.find_values(key, &number.to_string()).is_empty()
    }
}

impl Batch {
    fn automaton(&self) -> &AhoCorasick {
        self.automaton.get_or_init(|| {
            // This kind of automaton is the quickest to build, and most runs search little.
            let mut builder = AhoCorasick::builder();
            builder
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .prefilter(false)
                .dense_depth(1);
            builder
                .build(self.needles.iter().map(|needle| &needle.bytes))
                .expect("Secrets hold less than 2 GiB")
        })
    }
}

/// The `name` of a `{name, value}` pair such as an environment variable, which says what the value
/// is.
pub(crate) fn variable_name(pair: &Value) -> Option<String> {
    pair.get("value")
        .and(pair["name"].as_str())
        .map(str::to_owned)
}

/// The ranges in order, with those that overlap joined.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// Replaces each of the ordered `ranges` by what `mask` makes of it.
pub(crate) fn replace(
    text: &str,
    ranges: Vec<Range<usize>>,
    mut mask: impl FnMut(Range<usize>) -> String,
) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    let mut replaced = String::with_capacity(text.len());
    let mut done = 0;
    for range in ranges {
        replaced.push_str(&text[done..range.start]);
        done = range.end;
        replaced.push_str(&mask(range));
    }
    (replaced + &text[done..]).into()
}

/// Masks the values in a Secret, or in a patch of one. An empty value is no secret, and stays.
pub(crate) fn blank(secret: &mut Value) {
    let hide = |value: &mut Value| {
        if !value.is_null() && value != "" {
            *value = MASK.into();
        }
    };
    if let Value::Array(operations) = secret {
        return operations
            .iter_mut()
            .filter_map(|operation| operation.get_mut("value"))
            .for_each(hide);
    }
    for field in ["data", "stringData"] {
        match secret.get_mut(field) {
            Some(Value::Object(map)) => map.values_mut().for_each(hide),
            malformed => malformed.into_iter().for_each(hide),
        }
    }
    let copy = secret
        .pointer_mut("/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration");
    copy.into_iter().for_each(hide);
}

#[cfg(test)]
mod tests;
