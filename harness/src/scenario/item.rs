//! Typed access to a YAML tree, where every failure knows its place.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use serde_json::Value;
use understudy_yaml::{Content, Entry, Node};

use super::{Parsed, Problem, parse_duration, template::PENDING};
use crate::model::{Located, Location};

/// Whether CEL can use a text as a name.
pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A node of a file.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub node: &'a Node,
    /// Any place in the same file.
    pub file: &'a Location,
}

impl<'a> Item<'a> {
    pub fn at(self) -> Location {
        self.file.with_range(self.node.span.clone())
    }

    pub fn key_at(self, entry: &Entry) -> Location {
        self.file.with_range(entry.key_span.clone())
    }

    pub fn child(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    pub fn json(self) -> Value {
        self.node.to_json()
    }

    pub fn located<T>(self, value: T) -> Located<T> {
        Located {
            value,
            at: self.at(),
        }
    }

    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem::new(&self.at(), message)
    }

    pub fn expected(self, what: &str) -> Problem {
        let found = match &self.node.content {
            Content::Null => "nothing".into(),
            Content::List(_) => "a list".into(),
            Content::Map(_) => "a map".into(),
            Content::String(text) if text.len() > 60 => "a long text".into(),
            _ => format!("`{}`", self.json()),
        };
        self.problem(format!("expected {what}, found {found}"))
    }

    pub fn is_null(self) -> bool {
        matches!(self.node.content, Content::Null)
    }

    pub fn is_map(self) -> bool {
        matches!(self.node.content, Content::Map(_))
    }

    pub fn is_list(self) -> bool {
        matches!(self.node.content, Content::List(_))
    }

    /// Whether the value depends on a `${CEL}`, so that it can be judged only when its step runs.
    pub fn is_pending(self) -> bool {
        self.node
            .as_str()
            .is_some_and(|text| text.contains(PENDING))
    }

    /// The value under a key. A key with nothing after it counts as left out.
    pub fn get(self, key: &str) -> Option<Self> {
        self.node
            .get(key)
            .map(|node| self.child(node))
            .filter(|item| !item.is_null())
    }

    pub fn need(self, key: &str) -> Parsed<Self> {
        self.get(key)
            .ok_or_else(|| self.problem(format!("`{key}` is missing")))
    }

    /// Reads the value under a key, if there is one.
    pub fn optional<T>(self, key: &str, read: impl FnOnce(Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The items of a list. Anything else is a list of itself.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let nodes = if self.is_list() {
            self.node.items()
        } else {
            std::slice::from_ref(self.node)
        };
        nodes.iter().map(move |node| self.child(node))
    }

    /// The [`items`](Self::items) under a key.
    pub fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// The entries of a map.
    pub fn entries(self) -> Parsed<impl Iterator<Item = (&'a Entry, Self)>> {
        if !self.is_map() {
            return Err(self.expected("a map"));
        }
        Ok(self
            .node
            .entries()
            .iter()
            .map(move |entry| (entry, self.child(&entry.value))))
    }

    /// Refuses anything but a map whose keys are all `known`.
    pub fn with_keys(self, known: &[&str]) -> Parsed<Self> {
        match self
            .entries()?
            .find(|(entry, _)| !known.contains(&entry.key.as_str()))
        {
            Some((entry, _)) => Err(Problem::unknown(
                &self.key_at(entry),
                "key",
                &entry.key,
                known.iter().copied(),
            )),
            None => Ok(self),
        }
    }

    /// Refuses any of `keys` in a map. `help` says where they belong.
    pub fn refuse(self, keys: &[&str], help: &str) -> Parsed<()> {
        match keys.iter().find_map(|key| self.node.entry(key)) {
            Some(entry) => Err(Problem::new(
                &self.key_at(entry),
                format!("`{}` has no meaning here", entry.key),
            )
            .help(help)),
            None => Ok(()),
        }
    }

    /// Refuses a key that is left empty, which would silently weaken its map.
    pub fn with_values(self) -> Parsed<Self> {
        match self.entries()?.find(|(_, value)| value.is_null()) {
            Some((entry, _)) => Err(Problem::new(
                &self.key_at(entry),
                format!("`{}` has no value", entry.key),
            )
            .help(
                "check the indentation below it, and put a value that starts with `!` or `#` in quotes",
            )),
            None => Ok(self),
        }
    }

    /// Text to look for within another. The empty text is refused, since it is always there.
    pub fn part(self) -> Parsed<String> {
        let text = self.text()?;
        if text.is_empty() {
            return Err(self.problem("every text holds the empty one"));
        }
        Ok(text)
    }

    /// A scalar as it was written, so that `as: n` and `tags: [1.10]` mean what they say.
    pub fn text(self) -> Parsed<String> {
        match &self.node.content {
            Content::String(text) => Ok(text.clone()),
            Content::Bool(_) | Content::Number(_) => {
                let at = self.at();
                Ok(if at.text().contains("${") {
                    self.json().to_string()
                } else {
                    at.text().into()
                })
            }
            _ => Err(self.expected("text")),
        }
    }

    /// Text that is safe in a file name and in the name of an environment variable.
    pub fn name(self) -> Parsed<String> {
        let text = self.text()?;
        let allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | ' ' | PENDING);
        if text.trim().is_empty() || text.len() > 100 || !text.chars().all(allowed) {
            return Err(self.expected("a name of letters, digits, `-`, `_` and `.`"));
        }
        Ok(text)
    }

    pub fn texts(self) -> Parsed<BTreeMap<String, String>> {
        self.entries()?
            .map(|(entry, value)| Ok((entry.key.clone(), value.text()?)))
            .collect()
    }

    /// A map as JSON.
    pub fn object(self) -> Parsed<Value> {
        if self.is_map() || self.is_pending() {
            Ok(self.json())
        } else {
            Err(self.expected("a map"))
        }
    }

    pub fn count<T: TryFrom<u64>>(self) -> Parsed<T> {
        let count = if self.is_pending() {
            Some(1)
        } else {
            self.json().as_u64()
        };
        count
            .and_then(|count| count.try_into().ok())
            .ok_or_else(|| self.expected("a whole number, 0 or more"))
    }

    /// The `times` of a fault or a mock.
    pub fn times<T: TryFrom<u64>>(self) -> Parsed<T> {
        if self.json() == 0 {
            Err(self.problem("with `times: 0` this never happens"))
        } else {
            self.count()
        }
    }

    pub fn duration(self) -> Parsed<Duration> {
        if self.is_pending() {
            return Ok(Duration::ZERO);
        }
        let text = self
            .text()
            .map_err(|_| self.expected("a duration such as `30s`"))?;
        parse_duration(&text).map_err(|message| self.problem(message))
    }

    /// One of some fixed words.
    pub fn word<T: Copy>(self, what: &str, words: &[(&str, T)]) -> Parsed<T> {
        let text = self.text()?;
        let found = words
            .iter()
            .find(|(word, _)| *word == text || self.is_pending());
        found.map(|(_, value)| *value).ok_or_else(|| {
            Problem::unknown(&self.at(), what, &text, words.iter().map(|(word, _)| *word))
        })
    }

    /// A path, taken from the folder of the file that names it. Either kind of slash divides it.
    pub fn path(self) -> Parsed<PathBuf> {
        let text = self
            .text()
            .ok()
            .filter(|text| !text.is_empty())
            .ok_or_else(|| self.expected("a path"))?;
        let mut path = self
            .file
            .path()
            .parent()
            .unwrap_or(Path::new(""))
            .to_owned();
        for component in Path::new(&text.replace('\\', "/")).components() {
            let is_plain_folder = || path.file_name().is_some() && !path.is_symlink();
            match component {
                Component::CurDir => {}
                Component::ParentDir if is_plain_folder() => drop(path.pop()),
                _ => path.push(component),
            }
        }
        Ok(if path.as_os_str().is_empty() {
            ".".into()
        } else {
            path
        })
    }
}
