//! One of several parts into which a command's work is divided.

use std::{fmt, str::FromStr};

/// The Kth of N parts: of the scenarios for `run`, and of the plans for `explore`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(crate) number: usize,
    pub(crate) total: usize,
}

impl Shard {
    /// Whether the work with this digest is this shard's.
    pub(crate) fn owns(self, digest: u64) -> bool {
        digest % self.total as u64 + 1 == self.number as u64
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(k, n)| Some((k.parse().ok()?, n.parse().ok()?)));
        let numbers = numbers.filter(|(number, total)| (1..=*total).contains(number));
        numbers
            .map(|(number, total)| Self { number, total })
            .ok_or("expected K/N, with K from 1 to N, as in 2/4")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.total)
    }
}
