//! Type checking and cost estimation, which decide whether a cluster stores an expression.
//!
//! Follows `github.com/google/cel-go/checker/checker.go` and
//! `github.com/google/cel-go/checker/cost.go`.

use std::collections::BTreeMap;

use super::ast::{Access, Entry, Expr, Form, Kind, Macro};
use super::types::{Bindings, Type, UNBOUNDED};
use super::{Program, SyntaxError, Val, estimate, library, operators, signatures};
use crate::scalars::{pattern, time};

const LIST_COST: u64 = 10;
const MAP_COST: u64 = 30;
const MAX_ERRORS: usize = 100;

/// An expression's type, and the most that it can cost.
pub struct Checked {
    /// The type of the result.
    pub of: Type,
    /// The greatest cost, in cel-go's units.
    pub cost: u64,
}

/// What an expression that a cluster stores may use, beside Kubernetes' libraries.
#[derive(Clone, Default)]
pub struct Environment<'a> {
    /// The variables and their types.
    pub variables: Vec<(&'a str, Type)>,
    /// Whether there is `cel.bind`, as in device selectors.
    pub bind: bool,
}

impl Environment<'_> {
    /// Parses and checks an expression. The error is Kubernetes' text about it.
    pub fn compile(&self, source: &str) -> Result<Checked, String> {
        let checked = Program::compile(source)
            .map_err(|error| vec![error])
            .and_then(|program| program.with_tree(|tree| self.check(tree)));
        checked.map_err(|errors| {
            let errors: Vec<String> = errors.iter().map(|error| error.located(source)).collect();
            format!("compilation failed: {}", errors.join("\n"))
        })
    }

    fn check(&self, expr: &Expr) -> Result<Checked, Vec<SyntaxError>> {
        let mut checker = Checker {
            variables: self.variables.clone(),
            bind: self.bind,
            errors: Vec::new(),
            literal_errors: Vec::new(),
            cost: 0,
            formatting: false,
            part_types: BTreeMap::new(),
        };
        let of = checker.expr(expr);
        let mut errors = if checker.errors.is_empty() {
            checker.literal_errors
        } else {
            checker.errors
        };
        errors.sort_by_key(|error| error.offset);
        errors.truncate(MAX_ERRORS);
        if errors.is_empty() {
            Ok(Checked {
                of,
                cost: checker.cost,
            })
        } else {
            Err(errors)
        }
    }
}

struct Checker<'a> {
    variables: Vec<(&'a str, Type)>,
    bind: bool,
    errors: Vec<SyntaxError>,
    /// The faults of literals, which cel-go looks for only in an expression whose types are right.
    literal_errors: Vec<SyntaxError>,
    cost: u64,
    /// Whether the checker is inside the arguments of `format`, which alone may be a list of
    /// several types.
    formatting: bool,
    /// The names of the types of the values that are formatted, by offset.
    part_types: BTreeMap<usize, &'static str>,
}

fn optional(of: Type) -> Type {
    Type::of("optional", vec![of])
}

impl<'a> Checker<'a> {
    /// Records an error, and returns a type that causes no further ones.
    fn fail(&mut self, offset: usize, message: String) -> Type {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(SyntaxError { message, offset });
        }
        Type::named("dyn")
    }

    fn refuse_literal(&mut self, offset: usize, message: String) {
        self.literal_errors.push(SyntaxError { message, offset });
    }

    fn spend(&mut self, cost: u64) {
        self.cost = self.cost.saturating_add(cost);
    }

    /// Checks `expr`, and returns its cost instead of adding it.
    fn check_separately(&mut self, expr: &'a Expr) -> Checked {
        let outer = std::mem::take(&mut self.cost);
        let of = self.expr(expr);
        Checked {
            of,
            cost: std::mem::replace(&mut self.cost, outer),
        }
    }

    /// The type of a part of a computed value, with the size that cel-go gives it. cel-go finds
    /// sizes by the path from a variable. A part of a computed value has a path of one step, which
    /// it takes for the first variable itself.
    fn part(&self, of: Type) -> Type {
        match self.variables.first() {
            Some((_, first)) if of.size == UNBOUNDED => of.within(first.size),
            _ => of,
        }
    }

    fn expect(&mut self, wanted: &Type, found: &Type, offset: usize) -> Type {
        wanted.join(found).unwrap_or_else(|| {
            self.fail(
                offset,
                format!("expected type '{wanted}' but found '{found}'"),
            )
        })
    }

    fn condition(&mut self, expr: &'a Expr) {
        let found = self.expr(expr);
        self.expect(&Type::named("bool"), &found, expr.offset);
    }

    fn expr(&mut self, expr: &'a Expr) -> Type {
        match &expr.kind {
            Kind::Literal(Val::Null) => Type::named("null").within(1),
            Kind::Literal(value) => Type::named(value.plain_type_name()).within(value.length()),
            Kind::Ident(name) => self.variable(name, expr.offset),
            Kind::Select {
                operand,
                field,
                access,
            } => self.select(operand, field, *access, expr.offset),
            Kind::Call {
                name,
                member,
                arguments,
            } => self.call(name, *member, arguments, expr.offset),
            Kind::Logic { terms, .. } => {
                terms.iter().for_each(|term| self.condition(term));
                Type::named("bool")
            }
            Kind::Conditional(parts) => {
                let test = self.expr(&parts[0]);
                let then = self.check_separately(&parts[1]);
                let otherwise = self.check_separately(&parts[2]);
                self.spend(then.cost.max(otherwise.cost));
                self.resolve("_?_:_", false, &[test, then.of, otherwise.of], expr.offset)
            }
            Kind::List(entries) => Type::of("list", vec![self.entries(entries, LIST_COST).1])
                .within(entries.len() as u64),
            Kind::Map(entries) => Type::of(
                "map",
                <[Type; 2]>::from(self.entries(entries, MAP_COST)).into(),
            )
            .within(entries.len() as u64),
            Kind::Macro(call) if call.form == Form::Bind && !self.bind => {
                self.absent_macro("cel.bind", call, expr.offset)
            }
            Kind::Macro(call) if call.form == Form::SortBy => {
                self.absent_macro("sortBy", call, expr.offset)
            }
            Kind::Macro(call) => self.expand(call),
        }
    }

    fn variable(&mut self, name: &str, offset: usize) -> Type {
        self.spend(1);
        match self
            .variables
            .iter()
            .rev()
            .find(|(bound, _)| *bound == name)
        {
            Some((_, of)) => of.clone(),
            None if Val::type_named(name).is_some() => Type::named("type").within(1),
            None => self.undeclared(name, offset),
        }
    }

    fn undeclared(&mut self, name: &str, offset: usize) -> Type {
        self.fail(
            offset,
            format!("undeclared reference to '{name}' (in container '')"),
        )
    }

    /// Reports a call of a function that rules lack. Where `a.b()` is no function, it is read as a
    /// member of the variable `a`. `offset` is that of the parenthesis.
    fn absent_function(&mut self, name: &str, offset: usize) -> Type {
        let Some((namespace, function)) = name.split_once('.') else {
            return self.undeclared(name, offset);
        };
        self.undeclared(namespace, offset.saturating_sub(name.len()));
        self.undeclared(function, offset)
    }

    /// Reports a macro that rules lack. It is read as a call, so it binds nothing.
    fn absent_macro(&mut self, name: &str, call: &'a Macro, offset: usize) -> Type {
        for variable in &call.variables {
            self.variable(variable, offset + 1);
        }
        self.expr(&call.range);
        self.expr(&call.body);
        self.absent_function(name, offset)
    }

    fn select(&mut self, operand: &'a Expr, field: &str, access: Access, offset: usize) -> Type {
        let operand = self.expr(operand);
        let holder = if operand.is("optional") {
            operand.parameter(0)
        } else {
            operand.clone()
        };
        self.spend(u64::from(
            access == Access::Optional || (access == Access::Plain && !operand.is("dyn")),
        ));
        let found = match (&holder.fields, holder.name) {
            (Some(fields), _) => match fields.get(&operators::unescape(field)) {
                Some(of) if holder.size == UNBOUNDED => self.part(of.unbounded()),
                Some(of) => of.clone(),
                None => return self.fail(offset, format!("undefined field '{field}'")),
            },
            // Kubernetes knows the size of a device's attribute, and of no other map's field.
            (_, "map") if holder.parameter(1).label.is_some() => holder.parameter(1),
            (_, "map" | "dyn" | "any") => holder.parameter(1).unbounded(),
            _ => {
                return self.fail(
                    offset,
                    format!("type '{holder}' does not support field selection"),
                );
            }
        };
        match access {
            Access::Test => Type::named("bool"),
            Access::Plain if !operand.is("optional") => found,
            _ => optional(found),
        }
    }

    fn call(&mut self, name: &str, member: bool, arguments: &'a [Expr], offset: usize) -> Type {
        let outer = self.formatting;
        self.formatting |= name == "format";
        let types: Vec<Type> = arguments
            .iter()
            .map(|argument| self.expr(argument))
            .collect();
        self.formatting = outer;
        if let Some(Expr {
            kind: Kind::Literal(Val::String(text)),
            offset,
            ..
        }) = arguments.last()
        {
            let malformed = match name {
                "matches" => pattern::compile(text).is_err(),
                "duration" => time::duration(text).is_none(),
                "timestamp" => time::timestamp(text).is_err(),
                _ => false,
            };
            if malformed {
                self.refuse_literal(*offset, format!("invalid {name} argument"));
            }
        }
        if name == "format" {
            self.template(arguments, offset);
        }
        let result = self.resolve(name, member, &types, offset);
        let (cost, result) = estimate::call(name, &types, result);
        self.spend(cost);
        if name == "_[_]" {
            self.part(result)
        } else {
            result
        }
    }

    /// Checks a literal template of `format` against a literal list of values.
    fn template(&mut self, arguments: &'a [Expr], offset: usize) {
        let [template, list] = arguments else { return };
        let (Kind::Literal(Val::String(template)), Kind::List(entries)) =
            (&template.kind, &list.kind)
        else {
            return;
        };
        let mut place = offset;
        let mut used = 0;
        let checked = library::format::fill(template, entries.len(), |verb, precision, index| {
            let value = &entries[index].value;
            used += 1;
            let sample = match self.part_types.get(&value.offset).copied() {
                Some("string") if matches!(verb, 'f' | 'e') => return Ok(String::new()),
                Some("string") => Val::from(""),
                Some("int") => Val::Int(0),
                Some("uint") => Val::Uint(0),
                Some("double") => Val::Double(0.0),
                Some("bool") => Val::Bool(false),
                _ if "sdfeboxX".contains(verb) => return Ok(String::new()),
                _ => Val::Null,
            };
            library::format::format_one(verb, precision, &sample).inspect_err(|_| {
                if "sdfeboxX".contains(verb) {
                    place = value.offset;
                }
            })
        });
        if let Err(why) = checked {
            self.refuse_literal(place, why.to_string());
        } else if used < entries.len() {
            let given = entries.len();
            let why = format!(
                "too many arguments supplied to string.format (expected {used}, got {given})"
            );
            self.refuse_literal(offset, why);
        }
    }

    /// The result of the overloads that take these types; `dyn` if they disagree.
    fn resolve(&mut self, name: &str, member: bool, types: &[Type], offset: usize) -> Type {
        let mut overloads = signatures::overloads(name)
            .iter()
            .filter(|overload| overload.in_rules)
            .peekable();
        if overloads.peek().is_none() {
            return self.absent_function(name, offset);
        }
        let results = overloads
            .filter(|overload| overload.member == member && overload.arguments.len() == types.len())
            .filter_map(|overload| {
                let mut bindings = Bindings::new();
                let fits = types
                    .iter()
                    .zip(&overload.arguments)
                    .all(|(of, shape)| of.fits(shape, &mut bindings));
                fits.then(|| Type::from_shape(&overload.result, &bindings))
            });
        results
            .reduce(|one, other| one.join(&other).unwrap_or_else(|| Type::named("dyn")))
            .unwrap_or_else(|| {
                let names: Vec<String> = types.iter().map(Type::to_string).collect();
                let receiver = if member {
                    format!("{}.", names[0])
                } else {
                    String::new()
                };
                let given = names[usize::from(member)..].join(", ");
                self.fail(
                    offset,
                    format!(
                        "found no matching overload for '{name}' applied to '{receiver}({given})'"
                    ),
                )
            })
    }

    /// The type of a literal's keys, and of its values.
    fn entries(&mut self, entries: &'a [Entry], cost: u64) -> (Type, Type) {
        self.spend(cost);
        let mut keys = Vec::new();
        let mut values = Vec::new();
        for entry in entries {
            if let Some(key) = &entry.key {
                keys.push((self.expr(key), key.offset));
            }
            let of = self.expr(&entry.value);
            let of = if entry.optional { of.parameter(0) } else { of };
            if self.formatting {
                self.part_types.insert(entry.value.offset, of.name);
            }
            values.push((of, entry.value.offset));
        }
        (self.common_type(&keys), self.common_type(&values))
    }

    /// The type that covers the parts of a literal, which must all be of the first one's type.
    fn common_type(&mut self, parts: &[(Type, usize)]) -> Type {
        if let Some((first, _)) = parts.first().filter(|_| !self.formatting)
            && let Some((found, offset)) = parts.iter().find(|(of, _)| !first.equals(of))
        {
            self.refuse_literal(
                *offset,
                format!("expected type '{first}' but found '{found}'"),
            );
        }
        parts.iter().fold(Type::named("any"), |all, (of, _)| {
            all.join(of).unwrap_or_else(|| Type::named("dyn"))
        })
    }

    /// Checks a macro. Its costs are those of the fold that cel-go rewrites it as.
    fn expand(&mut self, call: &'a Macro) -> Type {
        let range = self.expr(&call.range);
        let (rounds, bound) = match (call.form, range.name, call.variables.len()) {
            (Form::Bind, ..) => (1, vec![range.clone()]),
            (Form::OptMap | Form::OptFlatMap, ..) => (1, vec![range.parameter(0)]),
            (_, "list", 2) => (range.size, vec![Type::named("int"), range.parameter(0)]),
            (_, "list" | "map" | "dyn", _) if range.label.is_none() => {
                (range.size, vec![range.parameter(0), range.parameter(1)])
            }
            _ => {
                let why = "cannot be range of a comprehension (must be list, map, or dynamic)";
                (
                    0,
                    vec![
                        self.fail(
                            call.range.offset,
                            format!("expression of type '{range}' {why}")
                        );
                        2
                    ],
                )
            }
        };
        let bound: Vec<Type> = bound.into_iter().map(|of| self.part(of)).collect();
        let outer = self.variables.len();
        self.variables.extend(
            call.variables
                .iter()
                .map(String::as_str)
                .zip(bound.iter().cloned()),
        );
        let filter = call
            .filter
            .as_ref()
            .map_or(0, |filter| self.check_separately(filter).cost);
        let body = self.check_separately(&call.body);
        self.variables.truncate(outer);

        if matches!(
            call.form,
            Form::All | Form::Exists | Form::ExistsOne | Form::Filter
        ) {
            self.expect(&Type::named("bool"), &body.of, call.body.offset);
        }
        let list = |item: Type| Type::of("list", vec![item]).within(rounds);
        let (once, each, result) = match call.form {
            Form::All => (1, 3, Type::named("bool")),
            Form::Exists => (1, 4, Type::named("bool")),
            Form::ExistsOne => (2, 2, Type::named("bool")),
            Form::Filter => (LIST_COST + 1, LIST_COST + 3, list(bound[0].clone())),
            Form::Map => (LIST_COST + 1, LIST_COST + 2, list(body.of)),
            Form::TransformMap => (
                MAP_COST + 1,
                3,
                Type::of("map", vec![bound[0].clone(), body.of]).within(rounds),
            ),
            Form::TransformMapEntry => (MAP_COST + 1, 2, body.of.within(rounds)),
            Form::OptMap => (4, 0, optional(body.of)),
            Form::OptFlatMap => (3, 0, body.of),
            Form::Bind | Form::SortBy => (0, 0, body.of),
        };
        self.spend(
            rounds
                .saturating_mul(body.cost.saturating_add(filter).saturating_add(each))
                .saturating_add(once),
        );
        result
    }
}
