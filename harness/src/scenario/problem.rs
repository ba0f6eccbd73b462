//! What is wrong with a file, and where.

use crate::model::Location;

/// The result of reading one part of a scenario.
pub(crate) type Parsed<T> = Result<T, Problem>;

/// One reason to refuse a scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub at: Location,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(at: &Location, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            at: at.clone(),
            help: None,
        }
    }

    /// Adds advice, unless the problem has some already.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.get_or_insert_with(|| help.into());
        self
    }

    /// The problem with a name that is not `known`. It suggests the nearest name, or lists them if
    /// they are few.
    pub(crate) fn unknown<'a>(
        at: &Location,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        const LISTED: usize = 32;
        let known: Vec<_> = known.into_iter().collect();
        let problem = Self::new(at, format!("unknown {what} `{name}`"));
        match nearest(name, known.iter().copied()) {
            Some(nearest) => problem.help(format!("did you mean `{nearest}`?")),
            None if (1..=LISTED).contains(&known.len()) => {
                problem.help(format!("expected {}", alternatives(&known)))
            }
            None => problem,
        }
    }

    /// The problem for serde's refusal of `what`. An unknown name gets its own place and a
    /// suggestion.
    pub(crate) fn unreadable(at: &Location, what: &str, error: &str) -> Self {
        let mut quoted = error.split('`').skip(1).step_by(2);
        match quoted
            .next()
            .filter(|_| error.starts_with("unknown field") || error.starts_with("unknown variant"))
        {
            Some(name) => Self {
                message: format!("unknown `{name}` in {what}"),
                ..Self::unknown(&at.narrow(name), "name", name, quoted)
            },
            None => Self::new(at, format!("{what} cannot be read: {error}")),
        }
    }
}

/// Joins words as "`a`, `b` or `c`".
pub(crate) fn alternatives(words: &[&str]) -> String {
    match words {
        [] => String::new(),
        [only] => format!("`{only}`"),
        [first @ .., last] => format!("`{}` or `{last}`", first.join("`, `")),
    }
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(128).collect();
    let limit = (word.chars().count() + 1) / 3;
    let distances = candidates
        .into_iter()
        .map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    distances
        .filter(|(distance, _)| *distance <= limit)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, known)| known)
}

/// All the reasons to refuse a scenario.
#[derive(Clone, Debug, Default)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    /// The most problems that are kept, since more would bury the first.
    const LIMIT: usize = 20;

    pub(crate) fn push(&mut self, problem: Problem) {
        if self.0.len() < Self::LIMIT && !self.0.contains(&problem) {
            self.0.push(problem);
        }
    }

    /// Notes a failure and goes on, so that one pass finds as much as it can.
    pub(crate) fn keep<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|problem| self.push(problem)).ok()
    }

    /// Returns the problems so far as an error, if there are any.
    pub(crate) fn check(&mut self) -> Result<(), Self> {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(std::mem::take(self))
        }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}
