//! Follows the shapes of values through CEL, and refuses what can never be found or be equal.
//!
//! CEL itself answers a misspelt field in `has()` with false, and `1 != "1"` with true. Where a
//! shape is not known, as behind `dyn()`, everything is allowed.

use understudy_cel as cel;
use understudy_cel::ast::{Access, Entry, Expr, Form, Kind, Macro};
use understudy_cel::{Program, Val};

use super::{
    Action, Cel, Condition, Matcher, Parsed, Problem, Requests,
    context::Context,
    shape::{Keys, Misfit, Shape, Side, Type},
    template::PENDING,
};
use crate::model::Located;

/// Judges the expressions of one scenario.
pub(super) struct Typing<'a> {
    context: &'a Context,
    /// The variables in scope, of which later ones hide earlier ones. A name that is not here can
    /// be anything.
    pub variables: Vec<(String, Shape)>,
    /// The texts that were compared with a namespace.
    pub namespaces: Vec<Located<String>>,
}

impl<'a> Typing<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            variables: Vec::new(),
            namespaces: Vec::new(),
        }
    }

    /// Judges the `cel` keys of a step.
    pub fn action(&mut self, action: &Action) -> Parsed<()> {
        match action {
            Action::Expect(expect) => match &expect.condition {
                Condition::Objects { matcher, .. } | Condition::Service { matcher, .. } => {
                    self.matcher(matcher)
                }
                other => other.rules().iter().try_for_each(|rule| self.rule(rule)),
            },
            Action::Call(call) => self.matcher(&call.matcher),
            Action::Fault { when, .. }
            | Action::Rewind { when, .. }
            | Action::Hold { when, .. } => self.rule(when),
            _ => Ok(()),
        }
    }

    fn matcher(&mut self, matcher: &Matcher) -> Parsed<()> {
        matcher
            .cel
            .iter()
            .try_for_each(|cel| self.condition(cel, &[("self", matcher.shape.clone())]))
    }

    pub fn rule(&mut self, rule: &Requests) -> Parsed<()> {
        let Some(cel) = &rule.cel else { return Ok(()) };
        let kinds = &self.context.kinds;
        let calls = rule
            .service
            .as_deref()
            .map(|service| self.context.calls(service))
            .unwrap_or_default();
        let old = rule.resource.as_ref().map_or(Shape::Any, |kind| {
            kinds.shape_in_any_version(kind, Side::Stored)
        });
        self.condition(
            cel,
            &[
                ("request", Shape::of_request(rule, kinds, &calls)),
                ("old", old),
            ],
        )
    }

    /// Judges an expression that must give true or false.
    pub fn condition(&mut self, cel: &Cel, locals: &[(&str, Shape)]) -> Parsed<()> {
        let shape = self.value(cel, locals)?;
        let is_boolean = shape.widened().can_equal(&Type::Bool.into());
        is_boolean.map_err(|_| {
            Problem::new(
                &cel.at,
                format!("this CEL gives {}, not true or false", shape.noun()),
            )
        })
    }

    /// Judges an expression. One that is not whole yet, or does not parse, is left to others.
    pub fn value(&mut self, cel: &Cel, locals: &[(&str, Shape)]) -> Parsed<Shape> {
        let Some(program) = Program::compile(cel)
            .ok()
            .filter(|_| !cel.contains(PENDING))
        else {
            return Ok(Shape::Any);
        };
        let mut variables = self.variables.clone();
        variables.extend(
            locals
                .iter()
                .map(|(name, shape)| ((*name).to_owned(), shape.clone())),
        );
        let mut walk = Walk {
            context: self.context,
            cel,
            variables,
            namespaces: &mut self.namespaces,
        };
        program.with_tree(|tree| walk.expr(tree))
    }
}

/// One pass over one expression.
struct Walk<'a> {
    context: &'a Context,
    cel: &'a Cel,
    variables: Vec<(String, Shape)>,
    namespaces: &'a mut Vec<Located<String>>,
}

impl Walk<'_> {
    /// The problem at the first place where `word` stands in the expression.
    fn problem(&self, word: &str, Misfit { cause, help }: Misfit) -> Problem {
        let at = if word.is_empty() {
            self.cel.at.clone()
        } else {
            self.cel.at.narrow(word)
        };
        Problem {
            message: format!("in this CEL: {cause}"),
            at,
            help,
        }
    }

    fn expr(&mut self, expr: &Expr) -> Parsed<Shape> {
        Ok(match &expr.kind {
            Kind::Literal(Val::Bytes(_)) => Type::Cel("bytes").into(),
            Kind::Literal(value) => Shape::Literal(value.to_json()),
            Kind::Ident(name) => {
                let found = self.variables.iter().rev().find(|(bound, _)| bound == name);
                found.map(|(_, shape)| shape.clone()).unwrap_or_default()
            }
            Kind::Select {
                operand,
                field,
                access,
            } => {
                let holder = self.expr(operand)?;
                let found = self.select(&holder, field, *access != Access::Plain);
                let found = found.or_else(|_| {
                    self.select(&holder, &cel::unescape(field), *access != Access::Plain)
                });
                let found = found.map_err(|misfit| self.problem(field, misfit))?;
                if *access == Access::Test {
                    Type::Bool.into()
                } else {
                    found
                }
            }
            Kind::Call {
                name, arguments, ..
            } => self.call(name, arguments)?,
            Kind::Logic { terms, .. } => {
                terms.iter().try_for_each(|term| self.test(term))?;
                Type::Bool.into()
            }
            Kind::Conditional(parts) => {
                self.test(&parts[0])?;
                Shape::one_of([self.expr(&parts[1])?, self.expr(&parts[2])?])
            }
            Kind::List(entries) => Shape::list(self.entries(entries)?),
            Kind::Map(entries) => Shape::Map(Keys::Any, self.entries(entries)?.into()),
            Kind::Macro(call) => self.expand(call)?,
        })
    }

    fn test(&mut self, expr: &Expr) -> Parsed<()> {
        let shape = self.expr(expr)?;
        shape.widened().can_equal(&Type::Bool.into()).map_err(|_| {
            let cause = format!("{} stands where true or false is needed", shape.noun());
            self.problem(word(expr), Misfit { cause, help: None })
        })
    }

    fn entries(&mut self, entries: &[Entry]) -> Parsed<Shape> {
        let mut values = Vec::new();
        for entry in entries {
            entry.key.as_ref().map(|key| self.expr(key)).transpose()?;
            let value = self.expr(&entry.value)?;
            values.push(if entry.optional {
                unwrapped(&value)
            } else {
                value
            });
        }
        Ok(Shape::one_of(values))
    }

    /// The shape of `holder.name`, or with `optional`, of `holder.?name`.
    fn select(&self, holder: &Shape, name: &str, optional: bool) -> Result<Shape, Misfit> {
        let doubted = !self.context.written.contains(name);
        step_into(holder, optional, |holder, optional| {
            holder.field(name, optional && doubted)
        })
    }

    fn index(&self, holder: &Shape, key: &Shape, optional: bool) -> Result<Shape, Misfit> {
        if let Shape::Literal(serde_json::Value::String(name)) = key {
            return self.select(holder, name, optional);
        }
        step_into(holder, optional, |holder, _| {
            holder.part(|variant| match variant {
                Shape::List(item) => key
                    .widened()
                    .can_equal(&Type::Integer.into())
                    .map(|()| Shape::clone(item)),
                Shape::Map(_, values) => Ok(Shape::clone(values)),
                Shape::Object(_) => Ok(Shape::Any),
                other => other.items(),
            })
        })
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Parsed<Shape> {
        let shapes = arguments
            .iter()
            .map(|argument| self.expr(argument))
            .collect::<Parsed<Vec<_>>>()?;
        let last = arguments.last().map_or("", word);
        let text = || Shape::from(Type::Text);
        let result = match (name, &shapes[..]) {
            ("_==_" | "_!=_", [a, b]) => self.compare(a, b).map(|()| Type::Bool.into()),
            ("_<_" | "_<=_" | "_>_" | "_>=_", [a, b]) => a
                .widened()
                .can_equal(&b.widened())
                .map(|()| Type::Bool.into()),
            ("@in", [item, holder]) => {
                return self
                    .membership(item, holder, arguments)
                    .map(|()| Type::Bool.into());
            }
            ("_[_]" | "_[?_]", [holder, key]) => self.index(holder, key, name == "_[?_]"),
            ("_+_", [a, b]) if a.items().is_ok() && b.items().is_ok() => {
                Ok(Shape::one_of([a.clone(), b.clone()]))
            }
            ("_+_", [Shape::Literal(literal), _] | [_, Shape::Literal(literal)])
                if literal.is_string() =>
            {
                Ok(text())
            }
            ("contains" | "startsWith" | "endsWith" | "matches", [receiver, _]) => {
                let cause = format!("`{name}` is for a string, not for {}", receiver.noun());
                let is_text = receiver.widened().can_equal(&text());
                is_text
                    .map(|()| Type::Bool.into())
                    .map_err(|_| Misfit { cause, help: None })
            }
            ("sets.contains" | "sets.equivalent" | "sets.intersects", [a, b]) => {
                a.can_equal(b).map(|()| Type::Bool.into())
            }
            ("orValue", [optional, other]) => {
                Ok(Shape::one_of([unwrapped(optional), other.clone()]))
            }
            ("or", [a, b]) => Ok(Shape::one_of([a.clone(), b.clone()])),
            ("value", [optional]) => Ok(unwrapped(optional)),
            ("optional.of" | "optional.ofNonZeroValue", [value]) => {
                Ok(Shape::optional(value.clone()))
            }
            ("first" | "last", [list]) => list.items().map(Shape::optional),
            ("sort" | "distinct" | "slice" | "reverse", [list, ..]) => Ok(list.widened()),
            ("flatten", [list]) => Ok(Shape::list(
                list.items()
                    .and_then(|inner| inner.items())
                    .unwrap_or_default(),
            )),
            ("split" | "findAll", _) => Ok(Shape::list(text())),
            ("objects", [Shape::Literal(kind), rest @ ..]) => {
                if let [Shape::Literal(serde_json::Value::String(cluster))] = rest {
                    self.context
                        .cluster(cluster, &self.cel.at.narrow(cluster))?;
                }
                let kind = self
                    .context
                    .stored_kind(kind.as_str().unwrap_or_default(), &self.cel.at)?;
                Ok(Shape::list(self.context.kinds.shape(&kind, Side::Stored)))
            }
            ("service", [Shape::Literal(service)]) => {
                Ok(self.context.state(service.as_str().unwrap_or_default()))
            }
            ("kubeconfig" | "mock", _) => Ok(text()),
            ("now", _) => Ok(Type::Cel("timestamp").into()),
            _ => Ok(result_of(name)),
        };
        result.map_err(|misfit| self.problem(last, misfit))
    }

    /// Checks that `a == b` can hold.
    fn compare(&mut self, a: &Shape, b: &Shape) -> Result<(), Misfit> {
        a.can_equal(b)?;
        for (field, other) in [(a, b), (b, a)] {
            let Shape::Literal(serde_json::Value::String(text)) = other else {
                continue;
            };
            match field.scalar().map(|scalar| scalar.of) {
                _ if text.is_empty() || field.variants().len() > 1 => {}
                Some(Type::Namespace) => self.namespaces.push(Located {
                    value: text.clone(),
                    at: self.cel.at.narrow(text),
                }),
                _ => self.context.check_literal(field, text)?,
            }
        }
        Ok(())
    }

    /// Checks that `item in holder` can hold. Each item of a list literal must be able to match.
    fn membership(&mut self, item: &Shape, holder: &Shape, arguments: &[Expr]) -> Parsed<()> {
        if let Kind::List(entries) = &arguments[1].kind {
            for entry in entries {
                let Kind::Literal(_) = entry.value.kind else {
                    continue;
                };
                let listed = self.expr(&entry.value)?;
                self.compare(item, &listed)
                    .map_err(|misfit| self.problem(word(&entry.value), misfit))?;
            }
        }
        let found = holder.part(|variant| match (variant, item) {
            (
                Shape::Map(..) | Shape::Object(_),
                Shape::Literal(serde_json::Value::String(name)),
            ) => variant.field(name, !self.context.written.contains(name)),
            (Shape::Map(Keys::Any, _), _) if matches!(arguments[1].kind, Kind::Map(_)) => {
                Ok(Shape::Any)
            }
            (Shape::Map(Keys::Qualified, _) | Shape::Object(_), _) => item
                .widened()
                .can_equal(&Type::Text.into())
                .map(|()| Shape::Any),
            (Shape::Map(..), _) => Ok(Shape::Any),
            _ => variant
                .items()
                .and_then(|items| items.can_equal(item).map(|()| items)),
        });
        found
            .map(drop)
            .map_err(|misfit| self.problem(word(&arguments[0]), misfit))
    }

    fn expand(&mut self, call: &Macro) -> Parsed<Shape> {
        let range = self.expr(&call.range)?;
        let bound = |position: usize| match call.form {
            Form::Bind => Ok(range.clone()),
            Form::OptMap | Form::OptFlatMap => Ok(unwrapped(&range)),
            _ => range.part(|variant| match (variant, position, call.variables.len()) {
                (Shape::List(_), 0, 2) => Ok(Type::Integer.into()),
                (Shape::Map(_, values), 1, _) => Ok(Shape::clone(values)),
                (Shape::Map(_, values), 0, _) if values.variants().is_empty() => {
                    Ok(Shape::one_of([]))
                }
                (Shape::Map(Keys::Qualified, _) | Shape::Object(_), 0, _) => Ok(Type::Text.into()),
                (Shape::Map(..) | Shape::Object(_), ..) => Ok(Shape::Any),
                _ => variant.items(),
            }),
        };
        let bound = (0..call.variables.len())
            .map(bound)
            .collect::<Result<Vec<_>, _>>();
        let bound = bound.map_err(|misfit| self.problem(word(&call.range), misfit))?;
        let outer = self.variables.len();
        self.variables
            .extend(call.variables.iter().cloned().zip(bound.iter().cloned()));
        call.filter
            .iter()
            .try_for_each(|filter| self.test(filter))?;
        let body = match call.form {
            Form::All | Form::Exists | Form::ExistsOne | Form::Filter => {
                self.test(&call.body).map(|()| Shape::Any)?
            }
            _ => self.expr(&call.body)?,
        };
        self.variables.truncate(outer);
        Ok(match call.form {
            Form::All | Form::Exists | Form::ExistsOne => Type::Bool.into(),
            Form::Filter | Form::SortBy => Shape::list(bound[0].clone()),
            Form::Map => Shape::list(body),
            Form::TransformMap => Shape::Map(Keys::Any, body.into()),
            Form::OptMap => Shape::optional(body),
            Form::TransformMapEntry | Form::OptFlatMap | Form::Bind => body,
        })
    }
}

/// Takes a part of `holder`. A part of an optional is optional too; `take` is told whether the
/// result will be.
fn step_into(
    holder: &Shape,
    optional: bool,
    take: impl Fn(&Shape, bool) -> Result<Shape, Misfit>,
) -> Result<Shape, Misfit> {
    let wrap = |part: Shape| {
        if part.variants().is_empty() {
            part
        } else {
            Shape::optional(part)
        }
    };
    holder.part(|variant| match variant {
        Shape::Optional(inner) => take(inner, true).map(wrap),
        _ if optional => take(variant, true).map(wrap),
        _ => take(variant, false),
    })
}

/// The value in an optional.
fn unwrapped(optional: &Shape) -> Shape {
    Shape::one_of(optional.variants().iter().map(|variant| match variant {
        Shape::Optional(inner) => Shape::clone(inner),
        _ => Shape::Any,
    }))
}

/// What one of CEL's own functions gives.
fn result_of(function: &str) -> Shape {
    match cel::result_type(function) {
        None => Shape::Any,
        Some("bool") => Type::Bool.into(),
        Some("int" | "uint") => Type::Integer.into(),
        Some("double") => Type::Number.into(),
        Some("string") => Type::Text.into(),
        Some("list") => Shape::list(Shape::Any),
        Some("map") => Shape::Map(Keys::Any, Shape::Any.into()),
        Some("optional") => Shape::optional(Shape::Any),
        Some(other) => Type::Cel(other).into(),
    }
}

/// A word of an expression by which to find it in the file, or the empty text.
fn word(expr: &Expr) -> &str {
    match &expr.kind {
        Kind::Literal(literal) => literal.as_str().unwrap_or_default(),
        Kind::Select { field, .. } => field,
        _ => "",
    }
}
