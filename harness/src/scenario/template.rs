//! `${CEL}` in the strings of a step or a reaction.

use std::sync::Arc;

use serde_json::Value;
use understudy_yaml::{Content, Entry, Node};

use super::{Cel, Parsed, Problem, context::Context, item::Item};
use crate::model::{Located, Location};

/// What a `${CEL}` is replaced by while a step is checked, before its value is known.
pub(super) const PENDING: char = '\u{e000}';

type Evaluate<'a> = dyn FnMut(Cel) -> Parsed<Value> + 'a;

/// A part of a file that has a `${CEL}`, and so is read again each time that it is used.
#[derive(Clone, Debug)]
pub(super) struct Template {
    node: Node,
    file: Location,
    pub expressions: Vec<Cel>,
    context: Arc<Context>,
}

impl Template {
    /// Reads an item with placeholders for its `${CEL}`. If it has any, also returns its template.
    pub fn read<T>(
        context: &Arc<Context>,
        item: Item<'_>,
        read: impl FnOnce(Item<'_>) -> Parsed<T>,
    ) -> Parsed<(T, Option<Self>)> {
        if !occurs(item.node) {
            return Ok((read(item)?, None));
        }
        let mut node = item.node.clone();
        let mut expressions = Vec::new();
        fill(&mut node, item.file, &mut |cel| {
            expressions.push(cel);
            Ok(PENDING.to_string().into())
        })?;
        let template = Self {
            node: item.node.clone(),
            file: item.file.clone(),
            expressions,
            context: context.clone(),
        };
        Ok((read(item.child(&node))?, Some(template)))
    }

    /// Gives a key of the item another value.
    pub fn set(&mut self, key: &str, value: &Value) {
        let span = &self.node.span;
        if let Content::Map(entries) = &mut self.node.content {
            entries.retain(|entry| entry.key != key);
            entries.push(Entry {
                key: key.into(),
                key_span: span.clone(),
                value: Node::from_json(value, span),
            });
        }
    }

    /// Reads the item with every `${CEL}` replaced by what `evaluate` makes of it.
    pub fn resolve<T>(
        &self,
        evaluate: &mut dyn FnMut(&str) -> Result<Value, String>,
        read: impl FnOnce(&Context, Item<'_>) -> Parsed<T>,
    ) -> Result<T, Located<String>> {
        let mut node = self.node.clone();
        let mut evaluate =
            |cel: Cel| evaluate(&cel).map_err(|message| Problem::new(&cel.at, message));
        let file = &self.file;
        fill(&mut node, file, &mut evaluate)
            .and_then(|()| read(&self.context, Item { node: &node, file }))
            .map_err(|problem| Located {
                value: problem.message,
                at: problem.at,
            })
    }
}

/// Whether any string or key has a `${`.
pub(super) fn occurs(node: &Node) -> bool {
    node.as_str().is_some_and(|text| text.contains("${"))
        || node.items().iter().any(occurs)
        || node
            .entries()
            .iter()
            .any(|entry| entry.key.contains("${") || occurs(&entry.value))
}

/// Replaces each `${CEL}`. A string that is nothing but one takes the value with its type.
fn fill(node: &mut Node, file: &Location, evaluate: &mut Evaluate<'_>) -> Parsed<()> {
    match &mut node.content {
        Content::String(text) if text.contains("${") => {
            let value = fill_text(text, &file.with_range(node.span.clone()), evaluate)?;
            *node = Node::from_json(&value, &node.span);
        }
        Content::List(items) => items
            .iter_mut()
            .try_for_each(|item| fill(item, file, evaluate))?,
        Content::Map(entries) => {
            for entry in entries {
                entry.key = to_text(fill_text(
                    &entry.key,
                    &file.with_range(entry.key_span.clone()),
                    evaluate,
                )?);
                fill(&mut entry.value, file, evaluate)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill_text(text: &str, at: &Location, evaluate: &mut Evaluate<'_>) -> Parsed<Value> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        filled.push_str(before);
        if before.ends_with('$') {
            filled.push('{');
            rest = after;
            continue;
        }
        let end = closing_brace(after).ok_or_else(|| {
            Problem::new(at, "`${` is not closed").help("write `$${` for a literal `${`")
        })?;
        let source = &after[..end];
        let value = evaluate(Cel {
            value: source.into(),
            at: at.narrow(&format!("${{{source}}}")),
        })?;
        if source.len() + "${}".len() == text.len() {
            return Ok(value);
        }
        filled.push_str(&to_text(value));
        rest = &after[end + 1..];
    }
    Ok(Value::String(filled + rest))
}

pub(super) fn to_text(value: Value) -> String {
    if let Value::String(text) = value {
        text
    } else {
        value.to_string()
    }
}

/// The offset of the `}` that ends an expression, past those of its maps and strings.
pub(super) fn closing_brace(source: &str) -> Option<usize> {
    let mut depth = 0;
    let mut quote = None;
    let mut characters = source.char_indices();
    while let Some((offset, character)) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '{') => depth += 1,
            (None, '}') if depth == 0 => return Some(offset),
            (None, '}') => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn expressions_are_found_and_typed() {
        let filled =
            |text| fill_text(text, &Location::file("a"), &mut |cel| Ok(cel.len().into())).ok();
        assert_eq!(filled("${abc}"), Some(json!(3)));
        assert_eq!(filled("a${b}c${de}"), Some(json!("a1c2")));
        assert_eq!(filled("${{'}': 1}}!"), Some(json!("8!")));
        assert_eq!(filled("$${HOME} $x"), Some(json!("${HOME} $x")));
        assert_eq!(filled("${open"), None);
    }
}
