//! The `count` of a step: a number or a range.

use std::fmt;

use super::{Parsed, item::Item};
use crate::model::Located;

pub(super) const RANGE_KEYS: &[&str] = &["min", "max"];

/// How many there must be. Both ends count as inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    pub min: usize,
    pub max: Option<usize>,
}

impl Count {
    /// What a check without `count` asks for.
    pub const SOME: Self = Self { min: 1, max: None };

    pub fn admits(self, number: usize) -> bool {
        number >= self.min && !self.is_exceeded_by(number)
    }

    pub fn is_exceeded_by(self, number: usize) -> bool {
        self.max.is_some_and(|max| number > max)
    }

    /// The `count` of a step, if it has one.
    pub(super) fn of_step(step: Item<'_>) -> Parsed<Option<Located<Self>>> {
        step.optional("count", |item| Ok(item.located(Self::read(item)?)))
    }

    fn read(item: Item<'_>) -> Parsed<Self> {
        if !item.is_map() {
            let expected = |_| item.expected("a whole number, 0 or more, or `{min, max}`");
            let number = item.count().map_err(expected)?;
            return Ok(Self {
                min: number,
                max: Some(number),
            });
        }
        item.with_keys(RANGE_KEYS)?;
        let count = Self {
            min: item.optional("min", Item::count)?.unwrap_or(0),
            max: item.optional("max", Item::count)?,
        };
        if count.min == 0 && count.max.is_none() {
            Err(item
                .problem("this check cannot fail")
                .help("give a `max`, or a `min` of 1 or more"))
        } else if count.is_exceeded_by(count.min)
            && !item.entries()?.any(|(_, end)| end.is_pending())
        {
            Err(item.problem("`min` is greater than `max`"))
        } else {
            Ok(count)
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (min, None) => write!(f, "at least {min}"),
            (min, Some(max)) if min == max => write!(f, "{min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}
