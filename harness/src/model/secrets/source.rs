//! Finds the values of Secrets in a scenario or manifest file, so that an error can quote its
//! lines.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::json;
use understudy_yaml::{self as yaml, Content, Node};

use super::{Secrets, merged, needle::names_a_secret};
use crate::model::Location;

/// The fields of a Secret that hold no values. Any other may be a misspelt `stringData`.
const OPEN_FIELDS: &[&str] = &["apiVersion", "immutable", "kind", "metadata", "type"];

/// The text of a file, with the places in it that must not be shown.
pub(crate) struct Source<'t> {
    text: &'t str,
    values: Vec<Range<usize>>,
    /// The values of Secrets that hold a `${…}`.
    templates: Vec<String>,
    /// What the file has under `include`.
    includes: String,
    /// The secret values of the file, and those that were known before.
    pub secrets: Secrets,
}

impl<'t> Source<'t> {
    pub fn read(file: &'t Location, secrets: Secrets) -> Self {
        let mut source = Self {
            text: file.file_text(),
            values: Vec::new(),
            templates: Vec::new(),
            includes: String::new(),
            secrets,
        };
        match yaml::parse(source.text) {
            Ok(documents) => documents.iter().for_each(|document| {
                let include = document.get("include");
                source
                    .includes
                    .extend(include.map(|node| node.to_json().to_string()));
                source.visit(document);
                source.hide_cases(document, file.included());
            }),
            Err(_) => source.scan(),
        }
        source
    }

    /// Where the values and their copies stand, in order. No range holds a line end or indentation.
    pub fn hidden(&self) -> Vec<Range<usize>> {
        let copies = self.secrets.find("", self.text);
        let mut pieces = Vec::new();
        for range in merged([copies, self.values.clone()].concat()) {
            let mut start = range.start;
            for line in self
                .text
                .get(range)
                .unwrap_or_default()
                .split_inclusive('\n')
            {
                pieces.push(
                    start + line.len() - line.trim_start().len()..start + line.trim_end().len(),
                );
                start += line.len();
            }
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces
    }

    fn visit(&mut self, node: &Node) {
        let kind = node.get("kind").and_then(Node::as_str).unwrap_or_default();
        let is_secret = kind.eq_ignore_ascii_case("secret") || node.get("stringData").is_some();
        if is_secret {
            self.hide_secret(node);
        }
        if kind == "Config" {
            node.get("users")
                .into_iter()
                .for_each(|users| self.hide("", "name", users));
        }
        if node
            .entries()
            .iter()
            .any(|entry| is_about_secrets(&entry.value))
        {
            ["with", "to"]
                .iter()
                .filter_map(|key| node.get(key))
                .for_each(|body| self.hide_secret(body));
        }
        node.items()
            .iter()
            .chain(node.entries().iter().map(|entry| &entry.value))
            .for_each(|child| self.visit(child));
    }

    fn hide_secret(&mut self, secret: &Node) {
        for entry in secret
            .entries()
            .iter()
            .filter(|entry| !OPEN_FIELDS.contains(&entry.key.as_str()))
        {
            // A reference such as `{kind: Secret, name: a}` has only scalars.
            if entry.key.to_ascii_lowercase().ends_with("data") || !entry.value.entries().is_empty()
            {
                self.hide(&entry.key, &entry.key, &entry.value);
            }
        }
        let annotations = secret
            .get("metadata")
            .and_then(|metadata| metadata.get("annotations"));
        let copy =
            annotations.and_then(|all| all.get("kubectl.kubernetes.io/last-applied-configuration"));
        self.values.extend(copy.map(|copy| copy.span.clone()));
    }

    /// Hides, in every case, the variables that a Secret reads, here or in an included file. Where
    /// some case may include other files than those at hand, only the variables that name the files show.
    fn hide_cases(&mut self, document: &Node, included: Option<&[Location]>) {
        let Some(cases) = document.get("cases") else {
            return;
        };
        let (mut templates, mut includes) = (self.templates.clone(), self.includes.clone());
        for file in included.unwrap_or_default() {
            let source = Source::read(file, Secrets::default());
            templates.extend(source.templates);
            includes += &source.includes;
        }
        let lacks_files = !includes.is_empty() && (included.is_none() || includes.contains("${"));
        for variable in cases.entries().iter().flat_map(|case| case.value.entries()) {
            let is_read = |text: &String| {
                let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
                text.contains("${case}") || words.any(|word| word == variable.key)
            };
            let mut about_the_case = templates.iter().filter(|text| text.contains("case"));
            if about_the_case.any(is_read) || (lacks_files && !is_read(&includes)) {
                self.hide("stringData", &variable.key, &variable.value);
            }
        }
    }

    /// Hides the scalars in `node`, which stands under `key` within the Secret's `field`.
    fn hide(&mut self, field: &str, key: &str, node: &Node) {
        let template = node.as_str().filter(|text| text.contains("${"));
        self.templates.extend(template.map(String::from));
        match &node.content {
            Content::Null | Content::Bool(_) => {}
            Content::String(text)
                if text.is_empty() || (text.starts_with("${") && text.ends_with('}')) => {}
            Content::List(items) => items.iter().for_each(|item| self.hide(field, key, item)),
            Content::Map(entries) => entries
                .iter()
                .for_each(|entry| self.hide(field, &entry.key, &entry.value)),
            Content::String(_) | Content::Number(_) => {
                self.values.push(node.span.clone());
                let field = if field == "data" {
                    "data"
                } else {
                    "stringData"
                };
                self.secrets
                    .learn(&json!({ field: { key: node.to_json() } }));
            }
        }
    }

    /// Finds the values in a file that does not parse: what follows a key that may lead to secrets,
    /// to the end of its line, and the values on the lines that are indented under it.
    fn scan(&mut self) {
        static KEY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"([A-Za-z0-9_.-]+)["']?\s*:(?:\s|$|["{])"#).expect("the pattern is valid")
        });
        let mentions_secrets = self.text.to_ascii_lowercase().contains("secret");
        let is_field = |key: &str| {
            key.eq_ignore_ascii_case("stringData") || (key == "data" && mentions_secrets)
        };
        // The column of the key that the current line may be under, and whether that key holds keys
        // of its own.
        let mut block: Option<(usize, bool)> = None;
        let mut start = 0;
        for line in self.text.split_inclusive('\n') {
            let indent = line.len() - line.trim_start().len();
            let is_blank_or_tabbed = line.trim().is_empty() || line[..indent].contains('\t');
            block = block.filter(|&(column, _)| indent > column || is_blank_or_tabbed);
            let mut keys = KEY
                .captures_iter(line)
                .filter_map(|captures| Some((captures.get(1)?, captures.get(0)?)));
            let from = match block {
                Some((_, true)) => Some(
                    keys.next()
                        .filter(|(key, _)| key.start() == indent)
                        .map_or(0, |(_, all)| all.end()),
                ),
                Some((_, false)) => Some(0),
                None => keys
                    .find(|(key, _)| {
                        is_field(key.as_str()) || names_a_secret(key.as_str().as_bytes())
                    })
                    .map(|(key, all)| {
                        let content = line.len() - line.trim_start_matches([' ', '\t', '-']).len();
                        block = Some((content, is_field(key.as_str())));
                        all.end()
                    }),
            };
            self.values
                .extend(from.map(|from| start + from..start + line.len()));
            start += line.len();
        }
    }
}

/// Whether a step's target, such as `secret/a` or `{kind: Secret, name: a}`, names Secrets.
fn is_about_secrets(target: &Node) -> bool {
    let words = target
        .as_str()
        .or_else(|| target.get("kind")?.as_str())
        .unwrap_or_default();
    let kind = words.rsplit('/').nth(1).unwrap_or(words);
    kind.eq_ignore_ascii_case("secret") || kind.eq_ignore_ascii_case("secrets")
}
