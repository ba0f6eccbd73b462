//! The fields of `objects(…)` that an expression can depend on. A change to any other field cannot
//! alter its value.

use std::collections::BTreeSet;

use serde_json::Value;
use understudy_cel as cel;
use understudy_cel::Program;
use understudy_cel::ast::{Access, Expr, Form, Kind as Syntax, Macro};

use crate::{engine::is_implicit, model::Change, scenario::Kind};

/// Paths from the root of an object, of whichever kind. Everything below a path counts as read.
pub(super) struct Fields(BTreeSet<Vec<String>>);

/// Where the value of a subexpression comes from.
#[derive(Clone)]
enum Origin {
    /// A list of whole objects.
    Objects,
    /// What an object has at a path, perhaps as an optional.
    Field(Vec<String>),
    /// A value whose sources are noted as read already.
    Other,
}

impl Fields {
    pub fn read_by(program: &Program) -> Self {
        let mut reader = Reader {
            paths: BTreeSet::new(),
            bound: Vec::new(),
        };
        program.with_tree(|tree| reader.consume(tree));
        Self(reader.paths)
    }

    /// Whether a change shows in these fields of `objects(kind)`.
    pub fn differ(&self, change: &Change, kind: &Kind) -> bool {
        let listed = |object: &&Value| !is_implicit(object);
        match (
            change.old.as_deref().filter(listed),
            change.new.as_deref().filter(listed),
        ) {
            (None, None) => false,
            // In another version, the fields have other paths.
            (Some(old), Some(new)) if new["apiVersion"] == kind.api_version() => {
                self.0.iter().any(|path| differ_at(path, old, new))
            }
            _ => true,
        }
    }
}

/// Whether the values at a path differ, or their parents do: in CEL a missing parent is an error,
/// and a missing leaf is not.
fn differ_at(path: &[String], old: &Value, new: &Value) -> bool {
    let ([key, rest @ ..], Value::Object(_), Value::Object(_)) = (path, old, new) else {
        return old != new;
    };
    match (old.get(key), new.get(key)) {
        (Some(old), Some(new)) => differ_at(rest, old, new),
        (old, new) => old.is_some() != new.is_some(),
    }
}

struct Reader<'e> {
    paths: BTreeSet<Vec<String>>,
    bound: Vec<(&'e str, Origin)>,
}

impl<'e> Reader<'e> {
    /// Notes all of a value as read.
    fn note(&mut self, origin: Origin) -> Origin {
        match origin {
            Origin::Objects => drop(self.paths.insert(Vec::new())),
            Origin::Field(path) => drop(self.paths.insert(path)),
            Origin::Other => {}
        }
        Origin::Other
    }

    fn consume(&mut self, expr: &'e Expr) {
        let origin = self.follow(expr);
        self.note(origin);
    }

    fn follow(&mut self, expr: &'e Expr) -> Origin {
        match &expr.kind {
            Syntax::Ident(name) => self
                .bound
                .iter()
                .rev()
                .find(|(bound, _)| bound == name)
                .map_or(Origin::Other, |(_, of)| of.clone()),
            Syntax::Select {
                operand,
                field,
                access,
            } => {
                let holder = self.follow(operand);
                let found = if cel::unescape(field) == *field {
                    self.descend(holder, field)
                } else {
                    self.note(holder)
                };
                if *access == Access::Test {
                    self.note(found)
                } else {
                    found
                }
            }
            Syntax::Call {
                name, arguments, ..
            } => self.call(name, arguments),
            Syntax::Macro(call) => self.expand(call),
            other => {
                other
                    .children()
                    .into_iter()
                    .for_each(|child| self.consume(child));
                Origin::Other
            }
        }
    }

    fn descend(&mut self, holder: Origin, key: &str) -> Origin {
        match holder {
            Origin::Field(mut path) => {
                path.push(key.to_owned());
                Origin::Field(path)
            }
            other => self.note(other),
        }
    }

    fn call(&mut self, name: &str, arguments: &'e [Expr]) -> Origin {
        let origins: Vec<_> = arguments
            .iter()
            .map(|argument| self.follow(argument))
            .collect();
        let key = arguments.last().and_then(|last| {
            if let Syntax::Literal(key) = &last.kind {
                key.as_str()
            } else {
                None
            }
        });
        match (name, &origins[..], key) {
            ("size", [Origin::Objects], _) => Origin::Other,
            ("_+_", [Origin::Objects, Origin::Objects], _) => Origin::Objects,
            ("_[_]" | "_[?_]", [Origin::Objects, Origin::Other], _) => Origin::Field(Vec::new()),
            ("_[_]" | "_[?_]", [holder, _], Some(key)) => self.descend(holder.clone(), key),
            _ => {
                origins
                    .into_iter()
                    .for_each(|origin| drop(self.note(origin)));
                if name == "objects" {
                    Origin::Objects
                } else {
                    Origin::Other
                }
            }
        }
    }

    fn expand(&mut self, call: &'e Macro) -> Origin {
        let range = self.follow(&call.range);
        let is_objects = matches!(range, Origin::Objects);
        let item = match call.form {
            Form::Bind => range,
            _ if is_objects => Origin::Field(Vec::new()),
            _ => self.note(range),
        };
        let outer = self.bound.len();
        self.bound.extend(
            call.variables
                .iter()
                .map(|name| (name.as_str(), Origin::Other)),
        );
        if let Some((_, last)) = self.bound[outer..].last_mut() {
            *last = item;
        }
        call.filter
            .iter()
            .chain([&call.body])
            .for_each(|part| self.consume(part));
        self.bound.truncate(outer);
        if is_objects && matches!(call.form, Form::Filter | Form::SortBy) {
            Origin::Objects
        } else {
            Origin::Other
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case("size(objects('pods')) < 3", &[])]
    #[case("objects('pods').all(p, p.?status.?phase.orValue('') != 'Failed')", &["status.phase"])]
    #[case("objects('pods').filter(p, has(p.spec.nodeName))[0].metadata.labels['a'] == 'b'", &["metadata.labels.a", "spec.nodeName"])]
    #[case("(objects('a') + objects('b')).all(o, o.spec.items.all(i, i.x))", &["spec.items"])]
    #[case("objects('pods').all(i, p, p.spec[p.kind] == i)", &["kind", "spec"])]
    #[case("objects('pods') == before", &[""])]
    #[case("objects('pods').map(p, p).all(p, p.spec.paused)", &[""])]
    #[case("cel.bind(all, objects('pods'), all.all(p, [p][0].spec.paused))", &[""])]
    fn an_expression_reads_the_fields_that_reach_its_result(
        #[case] source: &str,
        #[case] expected: &[&str],
    ) {
        let Fields(paths) = Fields::read_by(&Program::compile(source).unwrap());
        assert_eq!(
            paths.iter().map(|path| path.join(".")).collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn only_a_change_on_the_way_to_a_field_or_below_it_counts() {
        let path = ["status".to_owned(), "phase".to_owned()];
        assert!(!differ_at(
            &path,
            &json!({"status": {"phase": "A"}}),
            &json!({"status": {"phase": "A", "b": 1}})
        ));
        assert!(differ_at(
            &path,
            &json!({"status": {"phase": "A"}}),
            &json!({"status": {"phase": "B"}})
        ));
        assert!(differ_at(&path, &json!({"status": {}}), &json!({})));
    }
}
