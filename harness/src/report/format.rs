//! Tells a report from any other file, which a flag must not overwrite.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read},
};

use serde::de::IgnoredAny;

use super::conformance;

/// A kind of file that a run writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Junit,
    Json,
    Html,
    Conformance,
    Trace,
}

impl Format {
    /// Whether a file is of this kind, as this or an earlier release wrote it.
    pub fn recognizes(self, file: impl Read) -> bool {
        let mut reader = BufReader::new(file);
        let start = String::from_utf8_lossy(reader.fill_buf().unwrap_or_default()).into_owned();
        let has_keys = |reader, keys: &[&str]| {
            let mut values = serde_json::Deserializer::from_reader(reader)
                .into_iter::<BTreeMap<String, IgnoredAny>>();
            values
                .next()
                .and_then(Result::ok)
                .is_some_and(|map| keys.iter().all(|key| map.contains_key(*key)))
        };
        match self {
            Self::Junit => {
                start.starts_with("<?xml") && start.contains("<testsuites name=\"understudy\"")
            }
            Self::Json => has_keys(reader, &["version", "scenarios", "orphanSnapshots"]),
            Self::Html => {
                start.to_ascii_lowercase().starts_with("<!doctype html>")
                    && start.contains("<title>Understudy: ")
            }
            Self::Conformance => start.starts_with(conformance::HEADER),
            Self::Trace => has_keys(reader, &["actor", "scenario", "verb"]),
        }
    }
}
