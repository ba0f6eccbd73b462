//! Results for people and for CI systems.
//!
//! The terminal's text carries ANSI styles, which the caller strips or keeps. No text from a
//! scenario, an object or an operator reaches any report without passing through [`printable`].
#![allow(missing_docs, reason = "only the `internal` module exports these")]

mod conformance;
mod coverage;
mod format;
mod github;
mod hints;
mod html;
mod json;
mod junit;
mod merge;
mod results;
mod snippet;
mod terminal;

use std::{borrow::Cow, fmt, time::Duration};

pub use conformance::{conformance, is_id};
pub use format::Format;
pub use github::annotations;
pub use html::html;
pub use json::json;
pub use junit::junit;
pub use merge::merge;
pub use results::{Case, CaseResult, Results, ShardSettings, Tally};
pub use snippet::problem;
pub use terminal::{coverage, details, line, notes, summary};

use crate::model::outcome::{Actor, Entry, EntryKind, Failure, FailureKind};
use crate::scenario::Problems;

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|one| writeln!(f, "{}", plain(&problem(one))))
    }
}

impl std::error::Error for Problems {}

/// Text without its styles.
pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// Text in which control characters, other than line ends and tabs, are written out as `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_unprintable(c) {
                c.escape_unicode().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

fn is_unprintable(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || reorders || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// [`printable`] text on one line, cut short if it is long.
fn one_line(text: &str) -> String {
    const LONGEST: usize = 400;
    let text = text.trim_end();
    let end = text.floor_char_boundary(LONGEST);
    printable(&text[..end]).replace('\n', "\\n") + if end < text.len() { "…" } else { "" }
}

/// [`printable`] text in which no later line starts with `::`, as a command to GitHub Actions does.
fn lines(text: &str) -> String {
    let mut joined = String::new();
    for (index, line) in printable(text).split('\n').enumerate() {
        if index > 0 {
            joined.push_str(if line.trim_start().starts_with("::") {
                "\\n"
            } else {
                "\n"
            });
        }
        joined.push_str(line);
    }
    joined
}

/// A word that a POSIX shell reads as `text`.
pub fn shell_word(text: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || "-_./:=,@+".contains(c);
    if !text.is_empty() && text.chars().all(is_safe) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// Formats a duration as `40ms`, `1.5s`, `2m03s` or `1h00m`.
fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{}s", (duration.as_millis() / 10) as f64 / 100.0),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

fn actor(actor: Actor) -> &'static str {
    match actor {
        Actor::Scenario => "scenario",
        Actor::Operator => "operator",
        Actor::Cluster => "cluster",
    }
}

/// What a failure's `actual` is.
fn subject(failure: &Failure) -> String {
    match &failure.object {
        Some(object) if failure.nearest => format!("{object}, the nearest"),
        Some(object) => object.clone(),
        None if failure.kind == FailureKind::Never => "the request's body".into(),
        None => "what was found".into(),
    }
}

/// `step 3`, for the entry with which that step began.
fn step_label(entry: &Entry) -> Option<String> {
    entry
        .step
        .filter(|_| entry.kind == EntryKind::Step)
        .map(|index| format!("step {}", index + 1))
}

/// An entry's line in a timeline.
fn entry_text(entry: &Entry) -> Cow<'_, str> {
    if entry.kind == EntryKind::Planned {
        format!("plan: {}", entry.text).into()
    } else {
        (&entry.text).into()
    }
}

fn yaml(value: &serde_json::Value) -> String {
    serde_saphyr::to_string(value).unwrap_or_else(|_| value.to_string())
}

/// A count with its noun, such as `1 plan` or `2 plans`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_a_terminal_or_a_shell() {
        assert_eq!(
            one_line("é\x1b[2J\r\n\u{9b}\u{202e}x"),
            r"é\u{1b}[2J\u{d}\n\u{9b}\u{202e}x"
        );
        assert_eq!(lines("a\nb\n ::error::c"), "a\nb\\n ::error::c");
        assert_eq!(shell_word("it's $HOME"), r"'it'\''s $HOME'");
    }
}
