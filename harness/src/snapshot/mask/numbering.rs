//! Gives tokens their numbers, in an order that does not depend on their text.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Document, Masker, tokens_in};

/// With more tokens than this, those that cannot be told apart are numbered in one go.
const MANY: usize = 40;

/// How many bytes of documents may be rendered to rank more than [`MANY`] tokens one by one.
const AFFORDABLE: usize = 2 << 20;

/// A focus that singles out no token, and keeps apart the keys that read alike.
const NOBODY: Option<usize> = Some(usize::MAX);

/// For each token, the indices of the documents that mention it.
type Mentions = BTreeMap<usize, BTreeSet<usize>>;

/// A digest of the path from a document's root to a place in it.
type Context = [u8; 32];

impl Masker<'_> {
    pub(super) fn number(&mut self, documents: &[Document], mentions: Mentions) {
        let cost = || {
            let size = |document| self.render_document(document, NOBODY).1.to_string().len();
            let sizes: Vec<_> = documents.iter().map(size).collect();
            mentions
                .values()
                .flatten()
                .map(|&index| sizes[index])
                .sum::<usize>()
        };
        if mentions.len() <= MANY || cost() <= AFFORDABLE {
            return self.number_by_readings(documents, mentions);
        }
        let in_titles: BTreeSet<_> = documents
            .iter()
            .flat_map(|document| tokens_in(&document.title))
            .collect();
        let (named, others): (Vec<_>, Vec<_>) =
            mentions.keys().partition(|token| in_titles.contains(token));
        // The numbers of the names tell the others apart.
        self.number_by_contexts(documents, named);
        self.number_by_contexts(documents, others);
    }

    /// Ranks each token by the places that it stands in, all of which one pass over the documents
    /// finds.
    fn number_by_contexts(&mut self, documents: &[Document], mut tokens: Vec<usize>) {
        let mut places = BTreeMap::<usize, Vec<(usize, Context)>>::new();
        let titles: Vec<_> = documents
            .iter()
            .map(|document| self.render(&document.title, NOBODY))
            .collect();
        let mut sorted_titles: Vec<_> = titles.iter().collect();
        sorted_titles.sort();
        for (document, title) in documents.iter().zip(&titles) {
            let rank = sorted_titles.partition_point(|other| *other < title);
            let mut note = |token, context| places.entry(token).or_default().push((rank, context));
            let whole = self.within_item(Context::default(), &document.body);
            tokens_in(&document.title).for_each(|token| note(token, whole));
            self.each_context(Context::default(), &document.body, &mut note);
        }
        places
            .values_mut()
            .for_each(|places| places.sort_unstable());
        tokens.sort_by_key(|token| places.get(token));
        tokens.into_iter().for_each(|token| self.give_number(token));
    }

    fn each_context(&self, context: Context, value: &Value, note: &mut dyn FnMut(usize, Context)) {
        match value {
            Value::String(text) => tokens_in(text).for_each(|token| note(token, context)),
            Value::Array(items) => {
                items.iter().for_each(|item| {
                    self.each_context(self.within_item(context, item), item, note)
                });
            }
            Value::Object(map) => {
                for (key, field) in map {
                    let context = within(context, &self.render(key, NOBODY));
                    if tokens_in(key).next().is_some() {
                        let entry = self.within_item(context, field);
                        tokens_in(key).for_each(|token| note(token, entry));
                    }
                    self.each_context(context, field, note);
                }
            }
            _ => {}
        }
    }

    /// The context of a list item. It follows from the item's content, since its position may
    /// follow from random text.
    fn within_item(&self, context: Context, item: &Value) -> Context {
        let mut rendered = self.render_value("", item, NOBODY);
        rendered.sort_all_objects();
        within(context, &rendered.to_string())
    }

    /// Ranks each token by how the documents that mention it read with it singled out. Equal ranks
    /// are settled one at a time, since each number given may tell the others apart.
    fn number_by_readings(&mut self, documents: &[Document], mut mentions: Mentions) {
        while !mentions.is_empty() {
            let mut rivals = BTreeMap::<&str, usize>::new();
            mentions
                .keys()
                .for_each(|&token| *rivals.entry(&self.tokens[token].label).or_default() += 1);
            let rank = |(&token, mentioned): (&usize, &BTreeSet<usize>)| {
                let reading = |&index: &usize| {
                    let (title, mut body) = self.render_document(&documents[index], Some(token));
                    body.sort_all_objects();
                    (
                        !tokens_in(&documents[index].title).any(|named| named == token),
                        title,
                        body.to_string(),
                    )
                };
                let alone = rivals[self.tokens[token].label.as_str()] == 1;
                let mut readings: Vec<_> =
                    mentioned.iter().filter(|_| !alone).map(reading).collect();
                readings.sort();
                (readings, token)
            };
            let mut ranked: Vec<_> = mentions.iter().map(rank).collect();
            ranked.sort();
            let tie = ranked
                .windows(2)
                .position(|pair| pair[0].0 == pair[1].0 && !pair[0].0.is_empty());
            let count = tie
                .filter(|_| ranked.len() <= MANY)
                .map_or(ranked.len(), |first| first + 1);
            for (_, token) in &ranked[..count] {
                self.give_number(*token);
                mentions.remove(token);
            }
        }
    }

    pub(super) fn give_number(&mut self, token: usize) {
        let number = self
            .numbers
            .entry(self.tokens[token].label.clone())
            .or_default();
        *number += 1;
        self.tokens[token].number = Some(*number);
    }
}

fn within(context: Context, step: &str) -> Context {
    Sha256::new()
        .chain_update(context)
        .chain_update(step)
        .finalize()
        .into()
}
