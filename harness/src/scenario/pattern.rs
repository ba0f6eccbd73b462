//! Reads the `to` and `cel` of a step, and refuses a `to` that its subject's shape rules out.

use std::collections::BTreeMap;

use understudy_yaml::{Content, Node};

use super::{
    Count, Matcher, Parsed, Pattern, Problem,
    context::{self, Context},
    item::Item,
    shape::{Comparison, Misfit, Shape},
    template::PENDING,
};
use crate::model::{
    Location,
    json::{join, text},
};

impl Context {
    /// The `to` and `cel` of a step that looks at values of this shape.
    pub fn matcher(&self, step: Item<'_>, shape: Shape) -> Parsed<Matcher> {
        let wants_none = Count::of_step(step)?.is_some_and(|count| count.admits(0));
        let pattern = |item: Item<'_>| {
            let value = item.object()?;
            self.check_pattern(item, &shape, "", wants_none)?;
            let mut fields = BTreeMap::new();
            locate_fields(item, item.node, "", &mut fields);
            Ok(Pattern {
                value,
                at: item.at(),
                fields,
            })
        };
        let to = step.optional("to", pattern)?;
        Ok(Matcher {
            to,
            cel: step.list("cel").map(context::cel).collect::<Parsed<_>>()?,
            shape,
        })
    }

    /// Refuses a pattern that `shape` rules out. With `wants_none`, the step passes if nothing
    /// matches the pattern.
    pub fn check_pattern(
        &self,
        item: Item<'_>,
        shape: &Shape,
        path: &str,
        wants_none: bool,
    ) -> Parsed<()> {
        let can_be_a_map =
            |shape: &Shape| matches!(shape, Shape::Any | Shape::Map(..) | Shape::Object(_));
        let wrong =
            |written: &str| item.problem(format!("`{path}` is {}, not {written}", shape.noun()));
        match &item.node.content {
            _ if item.is_null() || item.is_pending() => Ok(()),
            Content::Map(_) if !shape.variants().iter().any(can_be_a_map) => Err(match shape {
                Shape::List(_) => {
                    wrong("a map").help("write each item after a `-`, or inside `[ ]`")
                }
                _ => wrong("a map"),
            }),
            Content::Map(entries) => entries
                .iter()
                .filter(|entry| !entry.key.contains(PENDING))
                .try_for_each(|entry| {
                    let doubted = (wants_none || asks_for_nothing(&entry.value))
                        && !self.written.contains(&entry.key);
                    let field = shape.field(&entry.key, doubted);
                    let field =
                        field.map_err(|misfit| problem(&item.key_at(entry), path, misfit))?;
                    self.check_pattern(
                        item.child(&entry.value),
                        &field,
                        &join(path, &entry.key),
                        wants_none,
                    )
                }),
            Content::List(_) => {
                let items = shape.items().map_err(|_| wrong("a list"))?;
                let mut listed = item.items().enumerate();
                listed.try_for_each(|(at, one)| {
                    self.check_pattern(one, &items, &format!("{path}[{at}]"), wants_none)
                })
            }
            _ => {
                let value = item.json();
                let fits = shape
                    .admits(&value, Comparison::Matching)
                    .and_then(|()| self.check_literal(shape, text(&value)));
                fits.map_err(|misfit| problem(&item.at(), path, misfit))
            }
        }
    }
}

/// Whether a pattern matches a field that is not there.
fn asks_for_nothing(pattern: &Node) -> bool {
    match &pattern.content {
        Content::Null => true,
        Content::List(items) => items.is_empty(),
        Content::Map(entries) => {
            !entries.is_empty() && entries.iter().all(|entry| asks_for_nothing(&entry.value))
        }
        _ => false,
    }
}

fn problem(at: &Location, path: &str, Misfit { cause, help }: Misfit) -> Problem {
    let message = if path.is_empty() {
        cause
    } else {
        format!("in `{path}`: {cause}")
    };
    Problem {
        message,
        at: at.clone(),
        help,
    }
}

fn locate_fields(
    file: Item<'_>,
    node: &Node,
    pointer: &str,
    fields: &mut BTreeMap<String, Location>,
) {
    let indexed = node
        .items()
        .iter()
        .enumerate()
        .map(|(index, item)| (index.to_string(), &item.span, item));
    let keyed = node.entries().iter().map(|entry| {
        (
            entry.key.replace('~', "~0").replace('/', "~1"),
            &entry.key_span,
            &entry.value,
        )
    });
    for (token, key, child) in indexed.chain(keyed) {
        let pointer = format!("{pointer}/{token}");
        locate_fields(file, child, &pointer, fields);
        let is_leaf = !matches!(child.content, Content::Map(_) | Content::List(_));
        let end = if is_leaf {
            key.end.max(child.span.end)
        } else {
            key.end
        };
        fields.insert(pointer, file.file.with_range(key.start..end));
    }
}
