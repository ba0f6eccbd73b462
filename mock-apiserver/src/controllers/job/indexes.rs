//! Sets of completion indexes, written as `1,3-5`.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/job/indexed_job_utils.go`.

use std::collections::BTreeSet;

/// The most completions that a Job can have while it names single indexes.
const MOST: i64 = 1_000_000;

pub(super) fn parse(text: &str) -> BTreeSet<i64> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<i64>().ok()?..=last.parse::<i64>().ok()?.min(MOST))
    };
    text.split(',').filter_map(range).flatten().collect()
}

pub(super) fn print(indexes: &BTreeSet<i64>) -> String {
    let indexes: Vec<i64> = indexes.iter().copied().collect();
    let runs = indexes
        .chunk_by(|left, right| left + 1 == *right)
        .map(|run| match run {
            [first, _, .., last] => format!("{first}-{last}"),
            _ => run.iter().map(i64::to_string).collect::<Vec<_>>().join(","),
        });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_of_three_are_abbreviated() {
        assert_eq!(print(&parse("0-1,3,5,6,7,x")), "0,1,3,5-7");
    }
}
