//! Unified diffs as the real server makes them: around the longest common run of lines, and so on
//! to either side of it. That is not always the shortest diff.
//!
//! Follows `k8s.io/apimachinery/pkg/util/diff/diff.go` and
//! `github.com/pmezard/go-difflib/difflib/difflib.go`.

use std::collections::HashMap;
use std::ops::Range;

use similar::algorithms::{Capture, DiffHook};
use similar::udiff::UnifiedHunkHeader;

const CONTEXT: usize = 3;
/// From this length on, no run is built on lines that make up more than a hundredth of the text.
const LONG: usize = 200;

/// A diff without file names.
pub(super) fn unified(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let mut changes = Capture::new();
    let mut done = Run::default();
    for run in common_runs(&old, &new) {
        let [from, to] = [done.old + done.length, done.new + done.length];
        if from < run.old {
            _ = changes.delete(from, run.old - from, to);
        }
        if to < run.new {
            _ = changes.insert(run.old, to, run.new - to);
        }
        if run.length > 0 {
            _ = changes.equal(run.old, run.new, run.length);
        }
        done = run;
    }
    let mut text = String::new();
    for hunk in similar::group_diff_ops(changes.into_ops(), CONTEXT) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for line in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            text += &format!("{}{}\n", line.tag(), line.value());
        }
    }
    text
}

/// Lines that both texts have, by where they start in each.
#[derive(Clone, Copy, Default)]
struct Run {
    old: usize,
    new: usize,
    length: usize,
}

/// The runs in order, and an empty one at the end of both texts.
fn common_runs(old: &[&str], new: &[&str]) -> Vec<Run> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, line) in new.iter().enumerate() {
        places.entry(line).or_default().push(index);
    }
    places.retain(|_, found| new.len() < LONG || found.len() <= new.len() / 100 + 1);
    let mut runs = Vec::new();
    let mut unmatched = vec![(0..old.len(), 0..new.len())];
    while let Some((left, right)) = unmatched.pop() {
        let mut run = longest(old, &places, &left, &right);
        let is_common =
            |a: usize, b: usize| left.contains(&a) && right.contains(&b) && old[a] == new[b];
        while is_common(run.old.wrapping_sub(1), run.new.wrapping_sub(1)) {
            run.old -= 1;
            run.new -= 1;
            run.length += 1;
        }
        while is_common(run.old + run.length, run.new + run.length) {
            run.length += 1;
        }
        if run.length > 0 {
            unmatched.push((left.start..run.old, right.start..run.new));
            unmatched.push((
                run.old + run.length..left.end,
                run.new + run.length..right.end,
            ));
            runs.push(run);
        }
    }
    runs.sort_by_key(|run| run.old);
    runs.dedup_by(|next, run| {
        let adjoins = run.old + run.length == next.old && run.new + run.length == next.new;
        run.length += if adjoins { next.length } else { 0 };
        adjoins
    });
    runs.push(Run {
        old: old.len(),
        new: new.len(),
        length: 0,
    });
    runs
}

/// The first of the longest runs within two ranges. `places` has the indexes of the new lines.
fn longest(
    old: &[&str],
    places: &HashMap<&str, Vec<usize>>,
    left: &Range<usize>,
    right: &Range<usize>,
) -> Run {
    let mut best = Run {
        old: left.start,
        new: right.start,
        length: 0,
    };
    // The length of each run that reaches the previous old line, by the new line after its end.
    let mut open: HashMap<usize, usize> = HashMap::new();
    for index in left.clone() {
        let found = places.get(old[index]).into_iter().flatten();
        let grow = |&place: &usize| {
            let length = open.get(&place).unwrap_or(&0) + 1;
            if length > best.length {
                best = Run {
                    old: index + 1 - length,
                    new: place + 1 - length,
                    length,
                };
            }
            (place + 1, length)
        };
        open = found
            .filter(|place| right.contains(place))
            .map(grow)
            .collect();
    }
    best
}
