//! The Common Expression Language, as Kubernetes has it, for CRD rules and for scenarios.
//!
//! The language is implemented here. The `cel` crate has no cost limit, no type checker and no fixed order of map
//! keys, and `kube-cel`'s validator fails on rules that the real server accepts (`self.my_field`, `self.namespace`,
//! `.?`). Only Kubernetes' function libraries, for strings, addresses and quantities, come from `kube-cel`.
//!
//! ```
//! use std::collections::BTreeMap;
//! use understudy_apiserver::cel::{Program, Val};
//!
//! let scope = BTreeMap::from([("self".to_owned(), Val::from(&serde_json::json!({"sizes": [1, 2]})))]);
//! let result = Program::compile("self.sizes.all(size, size > 0)").unwrap().eval(&scope).unwrap();
//! assert_eq!(result.as_bool(), Some(true));
//! ```

pub mod ast;
mod check;
mod estimate;
mod eval;
mod extensions;
mod lexer;
mod library;
mod operators;
mod parser;
mod signatures;
mod types;
mod url;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use ast::{Expr, Kind};
pub(crate) use eval::Failure;
pub use operators::unescape;
use parking_lot::Mutex;
pub use signatures::result_type;
pub(crate) use types::Type;
pub use value::Val;

/// What an expression outside a CRD may spend: twenty times the limit of a rule.
const DEFAULT_COST_LIMIT: u64 = 20_000_000;
const CACHED_PROGRAMS: usize = 4096;

/// A parsed expression. Clones share it.
#[derive(Clone)]
pub struct Program(Arc<(String, Expr)>);

/// Why a text is not an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The cause.
    pub message: String,
    /// In bytes from the start of the text.
    pub offset: usize,
}

/// The variables and functions that a caller adds to the language.
pub trait Scope {
    /// The value of a variable.
    fn variable(&self, name: &str) -> Option<Val>;

    /// The result of a function that is called without a receiver, or `None` if there is none of that name.
    fn call(&self, _name: &str, _arguments: &[Val]) -> Option<Result<Val, String>> {
        None
    }
}

impl Scope for BTreeMap<String, Val> {
    fn variable(&self, name: &str) -> Option<Val> {
        self.get(name).cloned()
    }
}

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

    /// The text that it was parsed from.
    pub fn source(&self) -> &str {
        &self.0.0
    }

    /// Its syntax tree.
    pub fn tree(&self) -> &Expr {
        &self.0.1
    }

    /// Evaluates it. Work is bounded, so a costly expression is an error.
    pub fn eval(&self, scope: &dyn Scope) -> Result<Val, String> {
        self.eval_within(scope, DEFAULT_COST_LIMIT).0.map_err(|failure| failure.to_string())
    }

    /// The result, and what it cost in CEL's units.
    pub(crate) fn eval_within(&self, scope: &dyn Scope, limit: u64) -> (Result<Val, Failure>, u64) {
        eval::run(&self.0.1, scope, limit)
    }

    /// Its type and greatest cost under the rules of a CRD, given the types of its variables.
    pub(crate) fn check(&self, variables: &[(&str, Type)]) -> Result<check::Checked, Vec<SyntaxError>> {
        check::check(&self.0.1, variables)
    }

    /// The names that it needs from its scope as variables, sorted.
    pub fn variables(&self) -> Vec<String> {
        self.collect(|expr, bound| match &expr.kind {
            Kind::Ident(name) if !bound.contains(&name.as_str()) && Val::type_named(name).is_none() => {
                Some(name.clone())
            }
            _ => None,
        })
    }

    /// The functions that it calls and the language does not have, sorted.
    pub fn undefined_functions(&self) -> Vec<String> {
        self.collect(|expr, _| match &expr.kind {
            Kind::Call { name, .. } if !signatures::is_defined(name) => Some(name.clone()),
            _ => None,
        })
    }

    /// The first argument of each call of `function`, where that is a string literal, sorted.
    pub fn literal_arguments(&self, function: &str) -> Vec<String> {
        self.collect(|expr, _| match &expr.kind {
            Kind::Call { name, member: false, arguments } if name == function => match &arguments.first()?.kind {
                Kind::Literal(literal) => literal.as_str().map(str::to_owned),
                _ => None,
            },
            _ => None,
        })
    }

    fn collect(&self, pick: impl Fn(&Expr, &[&str]) -> Option<String>) -> Vec<String> {
        let mut found = BTreeSet::new();
        self.0.1.walk(&mut Vec::new(), &mut |expr, bound| found.extend(pick(expr, bound)));
        found.into_iter().collect()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({:?})", self.source())
    }
}
