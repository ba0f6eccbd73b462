//! Replaces random text by labels that keep identity.
//!
//! Each random piece of text is a token. Tokens are numbered by what the documents say about them, never by their
//! own text or by their age, and lists that an operator may have sorted by that text are sorted again afterwards.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    ops::Range,
    sync::LazyLock,
};

use regex::Regex;
use serde_json::Value;

use super::{Document, State};
use crate::{
    json::{items, meta, text},
    scenario::Mask,
    secrets::Secrets,
};

/// In marked text, a token's index stands between two of these.
const MARK: char = '\u{E000}';

/// With more tokens than this, those that cannot be told apart are numbered in one go.
const MANY: usize = 40;

static FIXED: LazyLock<Regex> = LazyLock::new(|| {
    let uid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let time = "[0-9]{4}-[0-9]{2}-[0-9]{2}[T _][0-9]{2}:?[0-9]{2}:?[0-9]{2}(?:[.][0-9]+)?";
    let zone = "(?:Z|[+-][0-9]{2}:[0-9]{2}| [+-][0-9]{4} [A-Z]+)?";
    let node = understudy_apiserver::internal::controllers::NODE_PREFIX;
    Regex::new(&format!("{uid}|{time}{zone}|{node}[a-z0-9-]+")).expect("the pattern is valid")
});

/// The text that the cluster drew at random during a run, by its last word.
#[derive(Clone, Default)]
pub(crate) struct Drawn(BTreeMap<String, Vec<Literal>>);

#[derive(Clone)]
struct Literal {
    text: String,
    label: &'static str,
    /// Where its random part starts.
    random_from: usize,
}

impl Drawn {
    pub fn learn(&mut self, object: &Value) {
        let (kind, name) = (text(&object["kind"]), meta(object, "name"));
        let prefix = meta(object, "generateName");
        let stem = name.len().saturating_sub(5);
        if !prefix.is_empty()
            && kind != "Event"
            && name.get(..stem).is_some_and(|stem| stem == prefix || (stem.len() > 50 && prefix.starts_with(stem)))
        {
            self.add(name, "name", stem);
        }
        let labels = &object["metadata"]["labels"];
        self.add(text(&labels["pod-template-hash"]), "hash", 0);
        let revision = if kind == "ControllerRevision" { name } else { text(&labels["controller-revision-hash"]) };
        self.add(revision, "hash", revision.rfind('-').map_or(0, |dash| dash + 1));
        let addresses = match kind {
            "Service" => vec![&object["spec"]["clusterIP"]],
            "Pod" => vec![&object["status"]["podIP"], &object["status"]["hostIP"]],
            _ => Vec::new(),
        };
        addresses.into_iter().for_each(|address| self.add(text(address), "ip", 0));
        let tokens = items(&object["spec"]["volumes"]).iter().map(|volume| text(&volume["name"]));
        tokens.filter(|name| name.starts_with("kube-api-access-")).for_each(|name| self.add(name, "name", 16));
    }

    fn add(&mut self, literal: &str, label: &'static str, random_from: usize) {
        let Some(last) = words(literal).last().filter(|_| literal.len() >= random_from + 5) else { return };
        let known = self.0.entry(literal[last].to_owned()).or_default();
        if known.iter().all(|known| known.text != literal) {
            known.push(Literal { text: literal.to_owned(), label, random_from });
        }
    }

    /// The random parts of the literals that stand in `text` as whole words, each with its label.
    fn find_in(&self, text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
        words(text).filter_map(move |word| {
            self.0.get(&text[word.clone()])?.iter().find_map(|literal| {
                let before = text[..word.end].strip_suffix(&literal.text)?;
                let is_whole = !before.ends_with(|c: char| c.is_ascii_alphanumeric());
                is_whole.then(|| (before.len() + literal.random_from..word.end, literal.label))
            })
        })
    }
}

/// Where the runs of letters and digits are.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).filter_map(move |word| {
        let range = start..start + word.len();
        start = range.end + 1;
        (!word.is_empty()).then_some(range)
    })
}

struct Token {
    label: String,
    number: Option<usize>,
    /// For the uid of an object in the snapshot, that object's marked title.
    owner: Option<String>,
}

pub(crate) struct Masker<'m> {
    masks: Vec<&'m Mask>,
    drawn: &'m Drawn,
    secrets: &'m Secrets,
    tokens: Vec<Token>,
    /// Indices of `tokens`, by their text.
    index: BTreeMap<String, usize>,
    /// The last number given, by label.
    numbers: BTreeMap<String, usize>,
}

impl<'m> Masker<'m> {
    pub fn new(masks: Vec<&'m Mask>, drawn: &'m Drawn, secrets: &'m Secrets) -> Self {
        Self { masks, drawn, secrets, tokens: Vec::new(), index: BTreeMap::new(), numbers: BTreeMap::new() }
    }

    /// Masks the documents of one snapshot.
    pub fn label(&mut self, mut documents: Vec<Document>) -> State {
        for document in &mut documents {
            document.title = self.mark(&document.title);
            if !document.uid.is_empty() {
                let uid = self.token("uid", &document.uid);
                self.tokens[uid].owner = Some(document.title.clone());
            }
        }
        let mut mentions = BTreeMap::<usize, BTreeSet<usize>>::new();
        for (index, document) in documents.iter_mut().enumerate() {
            self.mark_value(&mut document.body);
            let mut mention = |text: &str| {
                for token in tokens_in(text) {
                    let owned = self.tokens.get(token).and_then(|token| token.owner.as_deref());
                    let tokens: Vec<_> = owned.map_or_else(|| vec![token], |title| tokens_in(title).collect());
                    for token in tokens {
                        mentions.entry(token).or_default().insert(index);
                    }
                }
            };
            mention(&document.title);
            each_string(&document.body, &mut mention);
        }
        mentions.retain(|&token, _| self.tokens.get(token).is_some_and(|token| token.owner.is_none()));
        self.number(&documents, mentions);
        let mut masked: Vec<_> = documents.iter().map(|document| self.render_document(document, None)).collect();
        masked.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.to_string().cmp(&b.1.to_string())));
        State(masked)
    }

    /// Masks a line of text. Tokens that no document mentions are numbered as they come.
    pub fn line(&mut self, text: &str) -> String {
        let marked = self.mark(text);
        for token in tokens_in(&marked) {
            if self.tokens.get(token).is_some_and(|token| token.number.is_none() && token.owner.is_none()) {
                self.give_number(token);
            }
        }
        self.render(&marked, None)
    }

    /// Masks a line of text without numbers. Use it on a masker that has given none.
    pub fn blank(&mut self, text: &str) -> String {
        let marked = self.mark(text);
        self.render(&marked, None)
    }

    /// Numbers the tokens, each of which comes with the documents that mention it. A token's rank is how those
    /// documents read with it singled out. Equal ranks are settled one at a time, since each number given may tell
    /// the others apart.
    fn number(&mut self, documents: &[Document], mut mentions: BTreeMap<usize, BTreeSet<usize>>) {
        while !mentions.is_empty() {
            let mut rivals = BTreeMap::<&str, usize>::new();
            mentions.keys().for_each(|&token| *rivals.entry(&self.tokens[token].label).or_default() += 1);
            let rank = |(&token, mentioned): (&usize, &BTreeSet<usize>)| {
                let reading = |&index: &usize| {
                    let (title, mut body) = self.render_document(&documents[index], Some(token));
                    body.sort_all_objects();
                    (!tokens_in(&documents[index].title).any(|named| named == token), title, body.to_string())
                };
                let alone = rivals[self.tokens[token].label.as_str()] == 1;
                let mut readings: Vec<_> = mentioned.iter().filter(|_| !alone).map(reading).collect();
                readings.sort();
                (readings, token)
            };
            let mut ranked: Vec<_> = mentions.iter().map(rank).collect();
            ranked.sort();
            let tie = ranked.windows(2).position(|pair| pair[0].0 == pair[1].0 && !pair[0].0.is_empty());
            let count = tie.filter(|_| ranked.len() <= MANY).map_or(ranked.len(), |first| first + 1);
            for (_, token) in &ranked[..count] {
                self.give_number(*token);
                mentions.remove(token);
            }
        }
    }

    fn give_number(&mut self, token: usize) {
        let number = self.numbers.entry(self.tokens[token].label.clone()).or_default();
        *number += 1;
        self.tokens[token].number = Some(*number);
    }

    fn token(&mut self, label: &str, text: &str) -> usize {
        *self.index.entry(text.to_owned()).or_insert_with(|| {
            self.tokens.push(Token { label: label.to_owned(), number: None, owner: None });
            self.tokens.len() - 1
        })
    }

    fn mark_value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mark(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mark_value(item)),
            Value::Object(map) => {
                map.values_mut().for_each(|field| self.mark_value(field));
                let may_be_random = |key: &String| !key.bytes().all(|byte| byte.is_ascii_alphabetic());
                for key in map.keys().filter(|key| may_be_random(key)).cloned().collect::<Vec<_>>() {
                    let marked = self.mark(&key);
                    if marked != key
                        && let Some(field) = map.remove(&key)
                    {
                        map.insert(marked, field);
                    }
                }
            }
            _ => {}
        }
    }

    /// Replaces each token by its mark, and times and secrets by their masks.
    fn mark(&mut self, text: &str) -> String {
        let mut text = self.secrets.scrub(text);
        if text.contains(MARK) {
            text = text.replace(MARK, "\\u{E000}").into();
        }
        let (mut marked, mut done) = (String::with_capacity(text.len()), 0);
        for (range, label) in self.spans(&text) {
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
    fn spans(&self, text: &str) -> Vec<(Range<usize>, &'m str)> {
        let mut spans: Vec<(Range<usize>, &'m str)> = Vec::new();
        let mut add = |range: Range<usize>, label| {
            if !range.is_empty() && spans.iter().all(|(taken, _)| taken.end <= range.start || range.end <= taken.start)
            {
                spans.push((range, label));
            }
        };
        for found in FIXED.find_iter(text) {
            let label = match found.as_str().as_bytes() {
                [b'u', ..] => "node",
                [_, _, _, _, b'-', ..] => "time",
                _ => "uid",
            };
            add(found.range(), label);
        }
        if !self.drawn.0.is_empty() {
            self.drawn.find_in(text).for_each(|(range, label)| add(range, label));
        }
        for mask in self.masks.iter().filter(|mask| mask.pattern.is_match(text)) {
            for captures in mask.pattern.captures_iter(text) {
                let group = captures.iter().skip(1).flatten().next().or(captures.get(0));
                add(group.map(|found| found.range()).unwrap_or_default(), &mask.label);
            }
        }
        spans.sort_by_key(|(range, _)| range.start);
        spans
    }

    fn render_document(&self, document: &Document, focus: Option<usize>) -> (String, Value) {
        (self.render(&document.title, focus), self.render_value("", &document.body, focus))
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
                let mut rendered: Vec<_> = items.iter().map(|item| self.render_value("", item, focus)).collect();
                if !matches!(key, "args" | "command") && items.len() > 1 && follows_random_order(items) {
                    rendered.sort_by_cached_key(|item| (text(&item["name"]).to_owned(), item.to_string()));
                }
                rendered.into()
            }
            Value::Object(map) => {
                let mut fields: Vec<_> = map
                    .iter()
                    .map(|(key, field)| (self.render(key, focus), self.render_value(key, field, focus)))
                    .collect();
                // Keys whose tokens have no numbers yet read the same, and must not replace one another.
                if focus.is_some() && map.keys().any(|key| key.contains(MARK)) {
                    fields.sort_by_cached_key(|(key, field)| (key.clone(), field.to_string()));
                    return fields.into_iter().map(|(key, field)| Value::from(vec![key.into(), field])).collect();
                }
                fields.into_iter().collect()
            }
            other => other.clone(),
        }
    }

    /// Renders a word such as `--peers=a,b,c`, with its items sorted if any holds a token.
    fn render_word(&self, word: &str, focus: Option<usize>) -> String {
        let is_wrapping = |c: char| c.is_whitespace() || "\"',;()[]".contains(c);
        let flag = if word.starts_with('-') { word.find('=').map_or(0, |at| at + 1) } else { 0 };
        let start = word.len() - word[flag..].trim_start_matches(is_wrapping).len();
        let end = start + word[start..].trim_end_matches(is_wrapping).len();
        let mut items: Vec<_> = word[start..end].split(',').map(|item| self.render(item, focus)).collect();
        if word.contains(MARK) && !word[start..end].contains(['"', '{']) {
            items.sort();
        }
        format!("{}{}{}", self.render(&word[..start], focus), items.join(","), &word[end..])
    }

    fn render(&self, marked: &str, focus: Option<usize>) -> String {
        let mut out = String::with_capacity(marked.len());
        for (at, piece) in marked.split(MARK).enumerate() {
            let index = piece.parse().ok().filter(|_| at % 2 == 1);
            let _ = match index.and_then(|index: usize| self.tokens.get(index)) {
                None => write!(out, "{piece}"),
                Some(_) if index == focus => write!(out, "<!>"),
                Some(Token { owner: Some(title), .. }) => write!(out, "<uid of {}>", self.render(title, focus)),
                Some(Token { label, number: Some(number), .. }) => write!(out, "<{label}-{number}>"),
                Some(Token { label, .. }) => write!(out, "<{label}>"),
            };
        }
        out
    }
}

fn tokens_in(marked: &str) -> impl Iterator<Item = usize> {
    marked.split(MARK).skip(1).step_by(2).filter_map(|index| index.parse().ok())
}

/// Whether a list holds random names, so that its order may follow from their text.
fn follows_random_order(items: &[Value]) -> bool {
    let holds_token = |item: &Value| {
        let mut found = false;
        each_string(item, &mut |text| found |= text.contains(MARK));
        found
    };
    items.iter().any(|item| item.as_str().or(item["name"].as_str()).is_some_and(|name| name.contains(MARK)))
        || items.iter().all(holds_token)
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

    /// Three members with random names, of which the last is not ready, and their sorted list.
    fn cluster(mut names: [&str; 3], uid: &str) -> String {
        let member = |name: &&str| json!({"kind": "Member", "metadata": {"name": name, "generateName": "m-", "uid": format!("{}{uid}", name.len())}});
        let mut objects: Vec<_> = names.iter().map(member).collect();
        let unready = names[2];
        names.sort_unstable();
        let spec =
            json!({"all": names, "flag": format!("--peers={}", names.join(",")), "unready": unready, "token": uid});
        objects
            .push(json!({"apiVersion": "a.b/v1", "kind": "Set", "metadata": {"name": "s", "uid": uid}, "spec": spec}));
        let mut drawn = Drawn::default();
        objects.iter().for_each(|object| drawn.learn(object));
        let documents = objects.iter().map(|object| Document::of_object("", object, "")).collect();
        Masker::new(Vec::new(), &drawn, &Secrets::default()).label(documents).to_yaml()
    }

    #[test]
    fn labels_do_not_depend_on_the_random_text() {
        let one = cluster(["m-aaaaa", "m-bbbbb", "m-ccccc"], "11111111-1111-1111-1111-111111111111");
        let other = cluster(["m-zzzzz", "m-xxxxx", "m-bcbcb"], "22222222-2222-2222-2222-222222222222");
        assert_eq!(one, other);
        assert!(
            one.contains("--peers=m-<name-1>,m-<name-2>,m-<name-3>") && one.contains("token: <uid of set/s>"),
            "{one}"
        );
    }

    #[test]
    fn times_are_masked_inside_text() {
        let (drawn, secrets) = Default::default();
        let line = "at 2026-01-08 00:00:00 +0000 UTC, backup-2026-01-01_000000 of 2026-01-01T00:00:00.5Z";
        assert_eq!(Masker::new(Vec::new(), &drawn, &secrets).line(line), "at <time>, backup-<time> of <time>");
    }
}
