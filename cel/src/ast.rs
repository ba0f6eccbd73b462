//! Parsed expressions. Macros keep their own form rather than becoming folds.
#![allow(missing_docs, reason = "the parts are named as in CEL's grammar")]

use super::Val;

pub struct Expr {
    pub kind: Kind,
    /// Where errors point, in bytes.
    pub offset: usize,
    /// The depth of the tree below this expression.
    pub height: usize,
    /// That depth as cel-go counts and bounds it: in selections, member calls and operators other
    /// than the logical and unary ones.
    pub(super) chain: usize,
}

pub enum Kind {
    Literal(Val),
    Ident(String),
    Select {
        operand: Box<Expr>,
        field: String,
        access: Access,
    },
    /// A function, or an operator under CEL's name for it (`_+_`). A member's receiver is the first
    /// argument.
    Call {
        name: String,
        member: bool,
        arguments: Vec<Expr>,
    },
    /// `a && b && c` when `decisive` is false, and `a || b || c` when it is true.
    Logic {
        decisive: bool,
        terms: Vec<Expr>,
    },
    /// The condition and both branches.
    Conditional(Box<[Expr; 3]>),
    List(Vec<Entry>),
    Map(Vec<Entry>),
    Macro(Box<Macro>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A plain selection, `a.b`.
    Plain,
    /// An optional selection, `a.?b`.
    Optional,
    /// A test of presence, `has(a.b)`.
    Test,
}

/// An item of a list or map literal.
pub struct Entry {
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether the item is marked `?`: its value is then an optional, and is left out if empty.
    pub optional: bool,
}

pub struct Macro {
    pub form: Form,
    pub range: Expr,
    /// The names that the macro binds: one for items or keys; or two, for the index or key and the
    /// value.
    pub variables: Vec<String>,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
    Bind,
}

impl Kind {
    pub fn children(&self) -> Vec<&Expr> {
        match self {
            Kind::Literal(_) | Kind::Ident(_) => Vec::new(),
            Kind::Select { operand, .. } => vec![operand],
            Kind::Call {
                arguments: terms, ..
            }
            | Kind::Logic { terms, .. } => terms.iter().collect(),
            Kind::Conditional(parts) => parts.iter().collect(),
            Kind::List(entries) | Kind::Map(entries) => entries
                .iter()
                .flat_map(|entry| entry.key.iter().chain([&entry.value]))
                .collect(),
            Kind::Macro(call) => [&call.range]
                .into_iter()
                .chain(&call.filter)
                .chain([&call.body])
                .collect(),
        }
    }
}

impl Expr {
    /// Visits every expression, with the names that macros bind there.
    pub(super) fn walk<'a>(
        &'a self,
        bound: &mut Vec<&'a str>,
        visit: &mut dyn FnMut(&Expr, &[&str]),
    ) {
        visit(self, bound);
        let outer = bound.len();
        for child in self.kind.children() {
            child.walk(bound, visit);
            if let (Kind::Macro(call), true) = (&self.kind, bound.len() == outer) {
                bound.extend(call.variables.iter().map(String::as_str));
            }
        }
        bound.truncate(outer);
    }
}
