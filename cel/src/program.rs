//! A parsed expression, and what can be asked of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::ast::{Expr, Kind};
use crate::eval::{self, Scope};
use crate::failure::{Failure, SyntaxError};
use crate::value::Val;
use crate::{parser, signatures};

/// What an expression outside a CRD may spend: twenty times the limit of a rule.
const DEFAULT_COST_LIMIT: u64 = 20_000_000;
const CACHED_PROGRAMS: usize = 4096;

/// A parsed expression. Clones share it.
#[derive(Clone)]
pub struct Program(Arc<(String, Expr)>);

impl Program {
    /// Parses `source`, or finds it parsed already.
    pub fn compile(source: &str) -> Result<Program, SyntaxError> {
        static CACHE: Mutex<BTreeMap<String, Program>> = Mutex::new(BTreeMap::new());
        if let Some(program) = CACHE.lock().get(source) {
            return Ok(program.clone());
        }
        let program = Program(Arc::new((source.to_owned(), parser::parse(source)?)));
        let mut cache = CACHE.lock();
        if cache.len() == CACHED_PROGRAMS {
            cache.clear();
        }
        cache.insert(source.to_owned(), program.clone());
        Ok(program)
    }

    /// The text of the expression.
    pub fn source(&self) -> &str {
        &self.0.0
    }

    /// Shows `walk` the syntax tree, on a stack that has room for recursion through it.
    pub fn with_tree<'a, T>(&'a self, walk: impl FnOnce(&'a Expr) -> T) -> T {
        parser::with_stack_for(self.0.1.height, || walk(&self.0.1))
    }

    /// Evaluates the expression. Work is bounded, so a costly one is an error.
    pub fn eval(&self, scope: &dyn Scope) -> Result<Val, Failure> {
        self.eval_within(scope, DEFAULT_COST_LIMIT).0
    }

    /// Evaluates the expression within a cost limit. Returns the result, and what it cost in
    /// cel-go's units.
    pub fn eval_within(&self, scope: &dyn Scope, limit: u64) -> (Result<Val, Failure>, u64) {
        self.with_tree(|tree| eval::run(tree, scope, limit))
    }

    /// The names that the expression needs from its scope as variables, sorted.
    pub fn variables(&self) -> Vec<String> {
        self.collect(|expr, bound| match &expr.kind {
            Kind::Ident(name)
                if !bound.contains(&name.as_str()) && Val::type_named(name).is_none() =>
            {
                Some(name.clone())
            }
            _ => None,
        })
    }

    /// The functions that the expression calls and the language does not have, sorted.
    pub fn undefined_functions(&self) -> Vec<String> {
        self.collect(|expr, _| match &expr.kind {
            Kind::Call { name, .. } if !signatures::is_defined(name) => Some(name.clone()),
            _ => None,
        })
    }

    /// The first argument of each call of `function`, where that is a string literal, sorted.
    pub fn literal_arguments(&self, function: &str) -> Vec<String> {
        self.collect(|expr, _| match &expr.kind {
            Kind::Call {
                name,
                member: false,
                arguments,
            } if name == function => match &arguments.first()?.kind {
                Kind::Literal(literal) => literal.as_str().map(str::to_owned),
                _ => None,
            },
            _ => None,
        })
    }

    fn collect(&self, pick: impl Fn(&Expr, &[&str]) -> Option<String>) -> Vec<String> {
        let mut found = BTreeSet::new();
        let visit = &mut |expr: &Expr, bound: &[&str]| found.extend(pick(expr, bound));
        self.with_tree(|tree| tree.walk(&mut Vec::new(), visit));
        found.into_iter().collect()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({:?})", self.source())
    }
}
