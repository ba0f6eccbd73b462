//! Evaluation, counting cost in cel-go's units.
//!
//! Follows `github.com/google/cel-go/interpreter/interpretable.go` and
//! `github.com/google/cel-go/interpreter/runtimecost.go`.

use std::collections::BTreeMap;

use super::ast::{Access, Entry, Expr, Form, Kind, Macro};
use super::failure::{Failure, Outcome, fail, no_overload};
use super::operators::sorted;
use super::{Val, library, operators};

const LIST_COST: u64 = 10;
const MAP_COST: u64 = 30;
/// The largest weight of any value. Sharing lets a short expression build a value that no one could
/// visit.
const MAX_WEIGHT: u64 = 20_000_000;

/// The variables and functions that a caller adds to the language.
pub trait Scope {
    /// The value of a variable.
    fn variable(&self, name: &str) -> Option<Val>;

    /// The result of a function that is called without a receiver, or `None` if there is none of
    /// that name.
    fn call(&self, _name: &str, _arguments: &[Val]) -> Option<Result<Val, String>> {
        None
    }

    /// The result of a function whose receiver is the first argument, or `None` if the scope has
    /// none for it.
    fn call_member(&self, _name: &str, _arguments: &[Val]) -> Option<Result<Val, String>> {
        None
    }
}

impl Scope for BTreeMap<String, Val> {
    fn variable(&self, name: &str) -> Option<Val> {
        self.get(name).cloned()
    }
}

pub(super) fn run(expr: &Expr, scope: &dyn Scope, limit: u64) -> (Outcome, u64) {
    let mut evaluator = Evaluator {
        scope,
        bound: Vec::new(),
        cost: 0,
        limit,
    };
    (evaluator.eval(expr), evaluator.cost)
}

struct Evaluator<'a> {
    scope: &'a dyn Scope,
    bound: Vec<(&'a str, Val)>,
    cost: u64,
    limit: u64,
}

/// Folds `&&` or `||`: a decisive term wins over an error in any other.
struct LogicalFold {
    decisive: bool,
    error: Option<Failure>,
}

impl LogicalFold {
    /// Adds a term, and returns whether it decides the result.
    fn add(&mut self, term: Outcome) -> Outcome<bool> {
        match term.and_then(|value| truth(&value)) {
            Ok(flag) => return Ok(flag == self.decisive),
            Err(Failure::TooCostly) => return Err(Failure::TooCostly),
            Err(error) => self.error.get_or_insert(error),
        };
        Ok(false)
    }

    fn undecided(self) -> Outcome {
        self.error.map_or(Ok(Val::Bool(!self.decisive)), Err)
    }
}

fn truth(value: &Val) -> Outcome<bool> {
    value
        .as_bool()
        .ok_or_else(|| Failure::NoOverload(format!("expected bool, found {}", value.type_name())))
}

impl<'a> Evaluator<'a> {
    fn spend(&mut self, cost: u64) -> Outcome<()> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > self.limit {
            Err(Failure::TooCostly)
        } else {
            Ok(())
        }
    }

    fn eval(&mut self, expr: &'a Expr) -> Outcome {
        let value = match &expr.kind {
            Kind::Literal(value) => Ok(value.clone()),
            Kind::Ident(name) => self.variable(name),
            Kind::Select {
                operand,
                field,
                access,
            } => self.select(operand, field, *access),
            Kind::Call {
                name,
                member,
                arguments,
            } => self.call(name, *member, arguments),
            Kind::Logic { decisive, terms } => self.logic(*decisive, terms),
            Kind::Conditional(parts) => {
                let branch = if truth(&self.eval(&parts[0])?)? { 1 } else { 2 };
                self.eval(&parts[branch])
            }
            Kind::List(entries) => self
                .entries(LIST_COST, entries)
                .map(|all| Val::list(all.into_iter().map(|(_, item)| item))),
            Kind::Map(entries) => self.entries(MAP_COST, entries).and_then(operators::map),
            Kind::Macro(call) => self.expand(call),
        }?;
        if let Val::Opaque(_) = value
            && let Some(why) = value.unreadable()
        {
            return fail(why);
        }
        if value.weight() > MAX_WEIGHT {
            Err(Failure::TooCostly)
        } else {
            Ok(value)
        }
    }

    fn variable(&mut self, name: &str) -> Outcome {
        self.spend(1)?;
        let bound = self
            .bound
            .iter()
            .rev()
            .find(|(bound, _)| *bound == name)
            .map(|(_, value)| value.clone());
        let value = bound
            .or_else(|| self.scope.variable(name))
            .or_else(|| Val::type_named(name));
        value.map_or_else(|| fail(format!("undeclared reference to '{name}'")), Ok)
    }

    fn select(&mut self, operand: &'a Expr, field: &str, access: Access) -> Outcome {
        let operand = self.eval(operand)?;
        self.spend(u64::from(access != Access::Test))?;
        operators::select(&operand, field, access)
    }

    fn call(&mut self, name: &str, member: bool, arguments: &'a [Expr]) -> Outcome {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(self.eval(argument)?);
            // The alternative to an optional is evaluated only when it is needed.
            match (name, &values[..]) {
                ("or", [present @ Val::Optional(Some(_))]) => return Ok(present.clone()),
                ("orValue", [Val::Optional(Some(value))]) => return Ok(Val::clone(value)),
                _ => {}
            }
        }
        self.spend(library::cost(name, &values))?;
        if let Some(result) = operators::apply(name, &values) {
            return result;
        }
        match if member {
            self.scope.call_member(name, &values)
        } else {
            self.scope.call(name, &values)
        } {
            Some(result) => result.map_err(Failure::Error),
            None => library::call(name, member, &values),
        }
    }

    fn logic(&mut self, decisive: bool, terms: &'a [Expr]) -> Outcome {
        let mut fold = LogicalFold {
            decisive,
            error: None,
        };
        for term in terms {
            if fold.add(self.eval(term))? {
                return Ok(Val::Bool(decisive));
            }
        }
        fold.undecided()
    }

    fn entries(&mut self, cost: u64, entries: &'a [Entry]) -> Outcome<Vec<(Val, Val)>> {
        self.spend(cost + entries.len() as u64 / 50)?;
        let mut values = Vec::with_capacity(entries.len());
        for entry in entries {
            let key = entry
                .key
                .as_ref()
                .map_or(Ok(Val::Null), |key| self.eval(key))?;
            match (self.eval(&entry.value)?, entry.optional) {
                (value, false) => values.push((key, value)),
                (Val::Optional(value), true) => {
                    values.extend(value.map(|value| (key, Val::clone(&value))))
                }
                (other, true) => return Err(no_overload("?", &[other])),
            }
        }
        Ok(values)
    }

    /// The body's value with the macro's variables bound, or `None` where its filter says no.
    fn step(&mut self, call: &'a Macro, values: &[Val]) -> Outcome<Option<Val>> {
        let outer = self.bound.len();
        self.bound.extend(
            call.variables
                .iter()
                .map(String::as_str)
                .zip(values.iter().cloned()),
        );
        let wanted = call
            .filter
            .as_ref()
            .map_or(Ok(true), |filter| truth(&self.eval(filter)?));
        let result = wanted.and_then(|wanted| wanted.then(|| self.eval(&call.body)).transpose());
        self.bound.truncate(outer);
        result
    }

    fn once(&mut self, call: &'a Macro, values: &[Val]) -> Outcome {
        self.step(call, values)
            .map(|value| value.unwrap_or(Val::Null))
    }

    fn expand(&mut self, call: &'a Macro) -> Outcome {
        let range = self.eval(&call.range)?;
        let pair = call.variables.len() == 2;
        let rounds: Box<dyn Iterator<Item = [Val; 2]> + '_> = match (call.form, &range) {
            (Form::Bind, _) => return self.once(call, &[range]),
            (Form::OptMap | Form::OptFlatMap, Val::Optional(None)) => return Ok(range),
            (Form::OptMap, Val::Optional(Some(value))) => {
                return self.step(call, &[Val::clone(value)]).map(Val::optional);
            }
            (Form::OptFlatMap, Val::Optional(Some(value))) => {
                return self.once(call, &[Val::clone(value)]);
            }
            (Form::OptMap | Form::OptFlatMap, _) => return Err(no_overload("optMap", &[range])),
            (_, Val::List(list)) if pair => Box::new(
                (0..)
                    .zip(&list.items)
                    .map(|(index, item)| [Val::Int(index), item.clone()]),
            ),
            (_, Val::List(list)) => {
                Box::new(list.items.iter().map(|item| [item.clone(), Val::Null]))
            }
            (_, Val::Map(map)) => Box::new(
                map.entries
                    .iter()
                    .map(|(key, value)| [key.clone(), value.clone()]),
            ),
            _ => {
                return Err(Failure::NoOverload(format!(
                    "cannot iterate over {}",
                    range.type_name()
                )));
            }
        };
        if matches!(call.form, Form::All | Form::Exists) {
            self.quantify(call, rounds)
        } else {
            self.gather(call, rounds)
        }
    }

    fn quantify(&mut self, call: &'a Macro, rounds: impl Iterator<Item = [Val; 2]>) -> Outcome {
        let decisive = call.form == Form::Exists;
        let mut fold = LogicalFold {
            decisive,
            error: None,
        };
        for values in rounds {
            self.spend(3 + u64::from(decisive))?;
            if fold.add(self.once(call, &values))? {
                return Ok(Val::Bool(decisive));
            }
        }
        fold.undecided()
    }

    fn gather(&mut self, call: &'a Macro, rounds: impl Iterator<Item = [Val; 2]>) -> Outcome {
        let tests = matches!(call.form, Form::Filter | Form::ExistsOne);
        let mut results = Vec::new();
        for values in rounds {
            self.spend(1)?;
            if let Some(result) = self.step(call, &values)?
                && (!tests || truth(&result)?)
            {
                self.spend(if call.form == Form::ExistsOne {
                    1
                } else {
                    LIST_COST + 1
                })?;
                let [first, _] = values;
                results.push((first, result));
            }
        }
        match call.form {
            Form::ExistsOne => Ok(Val::Bool(results.len() == 1)),
            Form::Map => Ok(Val::list(results.into_iter().map(|(_, result)| result))),
            Form::TransformMap => operators::map(results),
            Form::TransformMapEntry => {
                let entries = results.into_iter().map(|(_, result)| match result {
                    Val::Map(map) => Ok(map.entries.clone()),
                    other => Err(no_overload("transformMapEntry", &[other])),
                });
                operators::map(entries.collect::<Outcome<Vec<_>>>()?.concat())
            }
            Form::SortBy => sorted(results),
            _ => Ok(Val::list(results.into_iter().map(|(item, _)| item))),
        }
    }
}
