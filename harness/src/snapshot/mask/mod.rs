//! Replaces what the cluster, a clock or a declared mask produced by labels that keep identity.
//!
//! Each random piece of text is a token. Tokens are numbered by what the documents say about them,
//! never by their own text or by their age, and lists that an operator may have sorted by that text
//! are sorted again afterwards.

mod numbering;

use std::{
    borrow::Cow,
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    ops::Range,
};

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Clocks, Document, Drawn, State, drawn::Origin};
use crate::{
    model::{
        json::text,
        secrets::{self, MASK, Secrets},
        shapes::{self, Shape},
    },
    scenario::Mask,
};

/// In marked text, a token's index stands between two of these.
const MARK: char = '\u{E000}';

/// What masked text is for, which decides about the times, UUIDs and hashes that an operator makes
/// up.
pub(crate) enum Purpose {
    /// A snapshot, which shows those values, except for times that follow one of these clocks.
    Snapshot(Clocks),
    /// A comparison of runs, which masks those values, since they may differ and mean the same.
    Comparison,
}

struct Token {
    label: String,
    number: Option<usize>,
    /// For the uid of an object in the snapshot, that object's marked title.
    owner: Option<String>,
}

pub(crate) struct Masker<'m> {
    purpose: Purpose,
    masks: Vec<&'m Mask>,
    drawn: &'m Drawn,
    secrets: &'m Secrets,
    tokens: Vec<Token>,
    /// The indices into `tokens`, by the token's text.
    index: BTreeMap<String, usize>,
    /// The last number given, by label.
    numbers: BTreeMap<String, usize>,
}

impl<'m> Masker<'m> {
    pub fn new(
        purpose: Purpose,
        masks: Vec<&'m Mask>,
        drawn: &'m Drawn,
        secrets: &'m Secrets,
    ) -> Self {
        Self {
            purpose,
            masks,
            drawn,
            secrets,
            tokens: Vec::new(),
            index: BTreeMap::new(),
            numbers: BTreeMap::new(),
        }
    }

    /// Masks the documents of one snapshot.
    pub fn label(&mut self, mut documents: Vec<Document>) -> State {
        for document in &mut documents {
            document.title = self.mark("", &document.title);
            if !document.uid.is_empty() {
                let uid = self.token("uid", &document.uid);
                self.tokens[uid].owner = Some(document.title.clone());
            }
        }
        let mut mentions = BTreeMap::<usize, BTreeSet<usize>>::new();
        for (index, document) in documents.iter_mut().enumerate() {
            self.mark_value("", &mut document.body);
            let mut mention = |text: &str| {
                for token in tokens_in(text) {
                    let owned = self
                        .tokens
                        .get(token)
                        .and_then(|token| token.owner.as_deref());
                    let tokens: Vec<_> =
                        owned.map_or_else(|| vec![token], |title| tokens_in(title).collect());
                    for token in tokens {
                        mentions.entry(token).or_default().insert(index);
                    }
                }
            };
            mention(&document.title);
            each_string(&document.body, &mut mention);
        }
        mentions.retain(|&token, _| {
            self.tokens
                .get(token)
                .is_some_and(|token| token.owner.is_none())
        });
        self.number(&documents, mentions);
        let mut masked: Vec<_> = documents
            .iter()
            .map(|document| self.render_document(document, None))
            .collect();
        masked.sort_by(|a, b| {
            a.0.cmp(&b.0)
                .then_with(|| a.1.to_string().cmp(&b.1.to_string()))
        });
        State(masked)
    }

    /// Masks the value of the field `key`, or with an empty key a line of text. Tokens that no
    /// document mentions are numbered as they come.
    pub fn line(&mut self, key: &str, text: &str) -> String {
        let marked = self.mark(key, text);
        for token in tokens_in(&marked) {
            if self
                .tokens
                .get(token)
                .is_some_and(|token| token.number.is_none() && token.owner.is_none())
            {
                self.give_number(token);
            }
        }
        self.render(&marked, None)
    }

    /// Masks a line of text without numbers. Use it on a masker that has given none.
    pub fn blank(&mut self, text: &str) -> String {
        let marked = self.mark("", text);
        self.render(&marked, None)
    }

    fn token(&mut self, label: &str, text: &str) -> usize {
        *self.index.entry(text.to_owned()).or_insert_with(|| {
            self.tokens.push(Token {
                label: label.to_owned(),
                number: None,
                owner: None,
            });
            self.tokens.len() - 1
        })
    }

    fn mark_value(&mut self, key: &str, value: &mut Value) {
        let variable = secrets::variable_name(value);
        match value {
            Value::String(text) => *text = self.mark(key, text),
            Value::Number(number) if self.secrets.is_copied_number(key, number) => {
                *value = MASK.into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mark_value(key, item)),
            Value::Object(map) => {
                if let (Some(name), Some(Value::String(text))) = (variable, map.get_mut("value")) {
                    *text = self.scrub(&name, text).into_owned();
                }
                map.iter_mut()
                    .for_each(|(key, field)| self.mark_value(key, field));
                self.mark_keys(map);
            }
            _ => {}
        }
    }

    /// Marks the keys of a map. Keys that then read alike, such as two times, are told apart by a
    /// count.
    fn mark_keys(&mut self, map: &mut Map<String, Value>) {
        let mut changed = BTreeMap::new();
        for key in map.keys() {
            let marked = if key.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                self.secrets.scrub_key(key)
            } else {
                self.mark("", key).into()
            };
            if marked != **key {
                changed.insert(key.clone(), marked.into_owned());
            }
        }
        if changed.is_empty() {
            return;
        }
        let mut counts = BTreeMap::<&str, usize>::new();
        let mut fields: Vec<_> = std::mem::take(map).into_iter().collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        for (key, field) in fields {
            let key = changed.get(&key).map_or(key, |marked| {
                let count = counts
                    .entry(marked)
                    .and_modify(|count| *count += 1)
                    .or_insert(1);
                if *count == 1 {
                    marked.clone()
                } else {
                    format!("{marked} ({count})")
                }
            });
            map.insert(key, field);
        }
    }

    /// Masks secrets. A credential that the scenario writes out gets a digest, so that a change to
    /// it shows.
    fn scrub<'t>(&self, key: &str, text: &'t str) -> Cow<'t, str> {
        secrets::replace(text, self.secrets.find(key, text), |range| {
            let hidden = &text[range];
            if !self.drawn.supplied.has_part(hidden)
                || !self.secrets.find_values(key, hidden).is_empty()
            {
                return MASK.to_owned();
            }
            let digest = Sha256::digest(hidden);
            format!(
                "<credential {:02x}{:02x}{:02x}>",
                digest[0], digest[1], digest[2]
            )
        })
    }

    /// Replaces each token in the value of the field `key` by its mark, and times and secrets by
    /// their masks.
    fn mark(&mut self, key: &str, text: &str) -> String {
        let mut text = self.scrub(key, text);
        if text.contains(MARK) {
            text = text.replace(MARK, "\\u{E000}").into();
        }
        let mut marked = String::with_capacity(text.len());
        let mut done = 0;
        for (range, label) in self.spans(key, &text) {
            marked.push_str(&text[done..range.start]);
            done = range.end;
            let _ = match label {
                "time" | "node" => write!(marked, "<{label}>"),
                _ => write!(marked, "{MARK}{}{MARK}", self.token(label, &text[range])),
            };
        }
        marked + &text[done..]
    }

    /// What to mask, in order. Where two overlap, the built-in mask wins.
    fn spans(&self, key: &str, text: &str) -> Vec<(Range<usize>, &'m str)> {
        let mut by_start = BTreeMap::<usize, (Range<usize>, &'m str)>::new();
        let mut add = |range: Range<usize>, label| {
            let before = by_start.range(..range.end).next_back();
            if !range.is_empty() && before.is_none_or(|(_, (taken, _))| taken.end <= range.start) {
                by_start.insert(range.start, (range, label));
            }
        };
        let is_comparison = matches!(self.purpose, Purpose::Comparison);
        let is_supplied = LazyCell::new(|| self.drawn.supplied.has_field(key, text));
        for (range, shape) in shapes::find(text) {
            let part = &text[range.clone()];
            match shape {
                Shape::Time if self.is_clock_time(key, part, *is_supplied) => add(range, "time"),
                Shape::Node if !*is_supplied => add(range, "node"),
                Shape::Uuid if self.drawn.is_uid(part) => add(range, "uid"),
                // The uid of an object that the run does not follow, such as a real cluster's Node,
                // is not known.
                Shape::Uuid
                    if (is_comparison || key == "uid") && !self.drawn.supplied.has_part(part) =>
                {
                    add(range, "uid")
                }
                _ => {}
            }
        }
        for (range, literal) in self.drawn.find_in(text) {
            if (is_comparison || literal.origin == Origin::Cluster) && !*is_supplied {
                add(range, literal.label);
            }
        }
        for mask in self.masks.iter().filter(|mask| mask.pattern.is_match(text)) {
            for captures in mask.pattern.captures_iter(text) {
                let group = captures.iter().skip(1).flatten().next().or(captures.get(0));
                add(
                    group.map(|found| found.range()).unwrap_or_default(),
                    &mask.label,
                );
            }
        }
        by_start.into_values().collect()
    }

    /// Whether a time is to be masked. `is_supplied` says that the scenario gives a field `key` the
    /// text that holds it.
    fn is_clock_time(&self, key: &str, time: &str, is_supplied: bool) -> bool {
        // A `given` object is deleted anew, whatever its `deletionTimestamp` says.
        if key == "deletionTimestamp" {
            return true;
        }
        let Some(time) = shapes::seconds(time) else {
            return false;
        };
        match &self.purpose {
            // A fault may well renew a `lastTransitionTime` that the run without faults leaves as
            // it was given.
            Purpose::Comparison => !is_supplied || key.starts_with("last"),
            Purpose::Snapshot(_) if is_supplied => false,
            Purpose::Snapshot(clocks) if self.drawn.supplied.has_time(time) => {
                clocks.have_read(time)
            }
            Purpose::Snapshot(clocks) => clocks.explain(time),
        }
    }

    fn render_document(&self, document: &Document, focus: Option<usize>) -> (String, Value) {
        (
            self.render(&document.title, focus),
            self.render_value("", &document.body, focus),
        )
    }

    fn render_value(&self, key: &str, value: &Value, focus: Option<usize>) -> Value {
        match value {
            Value::String(text) if text.contains(MARK) && text.contains(',') => text
                .split_inclusive(char::is_whitespace)
                .map(|word| self.render_word(word, focus))
                .collect::<String>()
                .into(),
            Value::String(text) => self.render(text, focus).into(),
            Value::Array(items) => {
                let mut rendered: Vec<_> = items
                    .iter()
                    .map(|item| self.render_value("", item, focus))
                    .collect();
                if !matches!(key, "args" | "command")
                    && items.len() > 1
                    && follows_random_order(items)
                {
                    rendered.sort_by_cached_key(|item| {
                        (text(&item["name"]).to_owned(), item.to_string())
                    });
                }
                rendered.into()
            }
            Value::Object(map) => {
                let mut fields: Vec<_> = map
                    .iter()
                    .map(|(key, field)| {
                        (
                            self.render(key, focus),
                            self.render_value(key, field, focus),
                        )
                    })
                    .collect();
                // Keys whose tokens have no numbers yet read the same, and must not replace one
                // another.
                if focus.is_some() && map.keys().any(|key| key.contains(MARK)) {
                    fields.sort_by_cached_key(|(key, field)| (key.clone(), field.to_string()));
                    return fields
                        .into_iter()
                        .map(|(key, field)| Value::from(vec![key.into(), field]))
                        .collect();
                }
                fields.into_iter().collect()
            }
            other => other.clone(),
        }
    }

    /// Renders a word such as `--peers=a,b,c`, with its items sorted if any holds a token.
    fn render_word(&self, word: &str, focus: Option<usize>) -> String {
        let is_wrapping = |c: char| c.is_whitespace() || "\"',;()[]".contains(c);
        let flag = if word.starts_with('-') {
            word.find('=').map_or(0, |at| at + 1)
        } else {
            0
        };
        let start = word.len() - word[flag..].trim_start_matches(is_wrapping).len();
        let end = start + word[start..].trim_end_matches(is_wrapping).len();
        let mut items: Vec<_> = word[start..end]
            .split(',')
            .map(|item| self.render(item, focus))
            .collect();
        if word.contains(MARK) && !word[start..end].contains(['"', '{']) {
            items.sort();
        }
        format!(
            "{}{}{}",
            self.render(&word[..start], focus),
            items.join(","),
            &word[end..]
        )
    }

    fn render(&self, marked: &str, focus: Option<usize>) -> String {
        let mut out = String::with_capacity(marked.len());
        for (at, piece) in marked.split(MARK).enumerate() {
            let index = piece.parse().ok().filter(|_| at % 2 == 1);
            let _ = match index.and_then(|index: usize| self.tokens.get(index)) {
                None => write!(out, "{piece}"),
                Some(_) if index == focus => write!(out, "<!>"),
                Some(Token {
                    owner: Some(title), ..
                }) => write!(out, "<uid of {}>", self.render(title, focus)),
                Some(Token {
                    label,
                    number: Some(number),
                    ..
                }) => write!(out, "<{label}-{number}>"),
                Some(Token { label, .. }) => write!(out, "<{label}>"),
            };
        }
        out
    }
}

fn tokens_in(marked: &str) -> impl Iterator<Item = usize> {
    marked
        .split(MARK)
        .skip(1)
        .step_by(2)
        .filter_map(|index| index.parse().ok())
}

/// Whether a list holds random names, so that its order may follow from their text.
fn follows_random_order(items: &[Value]) -> bool {
    let holds_token = |item: &Value| {
        let mut found = false;
        each_string(item, &mut |text| found |= text.contains(MARK));
        found
    };
    items.iter().any(|item| {
        item.as_str()
            .or(item["name"].as_str())
            .is_some_and(|name| name.contains(MARK))
    }) || items.iter().all(holds_token)
}

fn each_string(value: &Value, visit: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, visit)),
        Value::Object(map) => map.iter().for_each(|(key, field)| {
            visit(key);
            each_string(field, visit);
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masked(objects: &[Value]) -> String {
        let mut drawn = Drawn::default();
        objects.iter().for_each(|object| drawn.learn(object));
        let documents = objects
            .iter()
            .map(|object| Document::of_object("", object, "", &drawn))
            .collect();
        Masker::new(Purpose::Comparison, Vec::new(), &drawn, &Secrets::default())
            .label(documents)
            .to_yaml()
    }

    /// Three members with random names, of which the last is not ready, and their sorted list.
    fn cluster(mut names: [&str; 3], uid: &str) -> String {
        let member = |name: &&str| json!({"kind": "Member", "metadata": {"name": name, "generateName": "m-", "uid": format!("{}{uid}", name.len())}});
        let mut objects: Vec<_> = names.iter().map(member).collect();
        let unready = names[2];
        names.sort_unstable();
        let spec = json!({"all": names, "flag": format!("--peers={}", names.join(",")), "unready": unready, "token": uid});
        objects
            .push(json!({"apiVersion": "a.b/v1", "kind": "Set", "metadata": {"name": "s", "uid": uid}, "spec": spec}));
        masked(&objects)
    }

    #[test]
    fn labels_do_not_depend_on_the_random_text() {
        let one = cluster(
            ["m-bbbbb", "m-ccccc", "m-ddddd"],
            "11111111-1111-1111-1111-111111111111",
        );
        let other = cluster(
            ["m-zzzzz", "m-xxxxx", "m-bcbcb"],
            "22222222-2222-2222-2222-222222222222",
        );
        assert_eq!(one, other);
        assert!(
            one.contains("--peers=m-<name-1>,m-<name-2>,m-<name-3>")
                && one.contains("token: <uid of set/s>"),
            "{one}"
        );
    }

    #[test]
    fn many_labels_do_not_depend_on_the_random_text_either() {
        let snapshot = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut pods = BTreeMap::new();
            while pods.len() < 500 {
                let suffix: String = (0..5)
                    .map(|_| {
                        random
                            .choice("bcdfghjklm".chars().collect::<Vec<_>>())
                            .unwrap()
                    })
                    .collect();
                pods.insert(
                    format!("p-{suffix}"),
                    format!("10.0.{}.{}", pods.len(), random.u8(..)),
                );
            }
            let pod = |(name, ip): (&String, &String)| json!({"kind": "Pod", "metadata": {"name": name, "generateName": "p-", "uid": name}, "status": {"podIP": ip}});
            let mut objects: Vec<_> = pods.iter().map(pod).collect();
            let members: Vec<_> = pods
                .iter()
                .map(|(name, ip)| json!({"name": name, "ip": ip}))
                .collect();
            objects.push(json!({"apiVersion": "a.b/v1", "kind": "Set", "metadata": {"name": "s"}, "spec": members}));
            masked(&objects)
        };
        let one = snapshot(1);
        assert!(
            one.contains("<ip-500>") && one.contains("<name-500>"),
            "{one}"
        );
        assert_eq!(one, snapshot(2));
    }

    #[test]
    fn times_are_masked_inside_text() {
        let drawn = Drawn::default();
        let secrets = Secrets::default();
        let line =
            "at 2026-01-08 00:00:00 +0000 UTC, backup-2026-01-01_000000 of 2026-01-01T00:00:00.5Z";
        assert_eq!(
            Masker::new(Purpose::Comparison, Vec::new(), &drawn, &secrets).line("", line),
            "at <time>, backup-<time> of <time>"
        );
    }
}
