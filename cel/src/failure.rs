//! The errors of parsing, checking and evaluation.

use crate::value::Val;

/// The offset of an error that has no place.
pub(super) const NOWHERE: usize = usize::MAX;

/// Why a text is not an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The cause.
    pub message: String,
    /// Where the error is, in bytes from the start of the text. It lies past the end if the error
    /// is about the whole.
    pub offset: usize,
}

impl SyntaxError {
    /// The error as cel-go shows it, with its line and a mark under the place.
    pub(super) fn located(&self, source: &str) -> String {
        if self.offset == NOWHERE {
            return format!("ERROR: <input>:-1:0: {self}");
        }
        let before = &source[..source.floor_char_boundary(self.offset)];
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let number = before.matches('\n').count() + 1;
        let column = before[start..].chars().count();
        let shown = column + usize::from(!source.is_empty());
        let place = format!("ERROR: <input>:{number}:{shown}: {self}");
        match source[start..].lines().next() {
            Some(line) => format!(
                "{place}\n | {}\n | {}^",
                line.replace('\t', " "),
                ".".repeat(column)
            ),
            None => place,
        }
    }
}

/// Why an evaluation gave no value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// A map or an object lacks this key.
    #[error("no such key: {0}")]
    MissingKey(String),
    /// An ordinary error, such as a division by zero.
    #[error("{0}")]
    Error(String),
    /// No function takes these types. Holds the call as it was made.
    #[error("no such overload: {0}")]
    NoOverload(String),
    /// The cost limit was passed. `||` and `&&` absorb any failure but this one.
    #[error("operation cancelled: actual cost limit exceeded")]
    TooCostly,
}

pub(super) type Outcome<T = Val> = Result<T, Failure>;

pub(super) fn fail<T>(message: impl ToString) -> Outcome<T> {
    Err(Failure::Error(message.to_string()))
}

pub(super) fn no_overload(name: &str, arguments: &[Val]) -> Failure {
    let types: Vec<&str> = arguments.iter().map(Val::type_name).collect();
    Failure::NoOverload(match types[..] {
        [left, right] if name.ends_with('_') || name == "@in" => {
            format!("{left} {} {right}", name.trim_matches(['_', '@']))
        }
        _ => format!("{name}({})", types.join(", ")),
    })
}
