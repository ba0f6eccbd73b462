//! A unified diff whose cost grows with the length of the texts, not with its square.
//!
//! Myers' algorithm only ever sees a window of lines. In long texts, the lines that occur once on
//! each side are matched first, as in a patience diff, and the windows slide over what lies between
//! them.

use std::{collections::HashMap, fmt::Write, ops::Range};

use similar::{Algorithm, DiffOp, udiff::UnifiedHunkHeader};

/// How many lines of each side Myers' algorithm compares at a time.
const WINDOW: usize = 200;

const CONTEXT: usize = 3;

/// A unified diff, without a file header.
pub(crate) fn diff(old: &str, new: &str) -> String {
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let mut out = String::new();
    for hunk in similar::group_diff_ops(operations(&old, &new), CONTEXT) {
        let _ = writeln!(out, "{}", UnifiedHunkHeader::new(&hunk));
        for change in hunk
            .iter()
            .flat_map(|operation| operation.iter_changes(&old, &new))
        {
            let ending = if change.value().ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            let _ = write!(out, "{}{}{ending}", change.tag(), change.value());
        }
    }
    out
}

fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let anchors = if old.len().max(new.len()) > WINDOW {
        anchors(old, new)
    } else {
        Vec::new()
    };
    let mut script = Script::default();
    for (old_index, new_index) in anchors {
        script.compare(&old[..old_index], &new[..new_index]);
        script.keep(old_index..old_index + 1, new_index);
    }
    script.compare(old, new);
    script.change_up_to(old.len(), new.len());
    script.operations
}

/// The operations so far, and how many lines of each side they cover.
#[derive(Default)]
struct Script {
    operations: Vec<DiffOp>,
    old: usize,
    new: usize,
}

impl Script {
    /// Matches the lines that are not yet covered, window by window.
    fn compare(&mut self, old: &[&str], new: &[&str]) {
        let mut old_start = self.old;
        let mut new_start = self.new;
        while old_start < old.len() && new_start < new.len() {
            let old_end = old.len().min(old_start + WINDOW);
            let new_end = new.len().min(new_start + WINDOW);
            let window = similar::capture_diff_slices(
                Algorithm::Myers,
                &old[old_start..old_end],
                &new[new_start..new_end],
            );
            for operation in window {
                if let DiffOp::Equal {
                    old_index,
                    new_index,
                    len,
                } = operation
                {
                    self.keep(
                        old_start + old_index..old_start + old_index + len,
                        new_start + new_index,
                    );
                }
            }
            // What follows the last match may match in the next window, as long as each window gets
            // well ahead.
            let got_ahead = self.old + self.new >= old_start + new_start + WINDOW;
            old_start = if got_ahead { self.old } else { old_end };
            new_start = if got_ahead { self.new } else { new_end };
        }
    }

    fn keep(&mut self, lines: Range<usize>, new_index: usize) {
        self.change_up_to(lines.start, new_index);
        match self.operations.last_mut() {
            Some(DiffOp::Equal { len, .. }) => *len += lines.len(),
            _ => self.operations.push(DiffOp::Equal {
                old_index: lines.start,
                new_index,
                len: lines.len(),
            }),
        }
        self.old = lines.end;
        self.new = new_index + lines.len();
    }

    fn change_up_to(&mut self, old: usize, new: usize) {
        if old > self.old || new > self.new {
            let old_len = old - self.old;
            let new_len = new - self.new;
            self.operations.push(DiffOp::Replace {
                old_index: self.old,
                old_len,
                new_index: self.new,
                new_len,
            });
        }
    }
}

/// The most lines that occur once on each side and in the same order, as pairs of indices.
fn anchors(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let in_old = single_lines(old);
    let in_new = single_lines(new);
    let pairs: Vec<_> = old
        .iter()
        .filter_map(|line| in_old[line].zip(*in_new.get(line)?))
        .collect();
    // The longest increasing subsequence: `tails[n]` is the pair that ends the best chain of n + 1.
    let mut tails: Vec<usize> = Vec::new();
    let mut previous = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let length = tails.partition_point(|&tail| pairs[tail].1 < pair.1);
        previous.push(length.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(length) {
            Some(tail) => *tail = index,
            None => tails.push(index),
        }
    }
    let chain = std::iter::successors(tails.last().copied(), |&index| previous[index]);
    let mut anchors: Vec<_> = chain.map(|index| pairs[index]).collect();
    anchors.reverse();
    anchors
}

/// Each line, with its index if it occurs once.
fn single_lines<'t>(lines: &[&'t str]) -> HashMap<&'t str, Option<usize>> {
    let mut indices = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        indices
            .entry(*line)
            .and_modify(|known| *known = None)
            .or_insert(Some(index));
    }
    indices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_diff_reads_as_that_of_myers() {
        for (old, new) in [
            ("a\nb\nc\n", "a\nx\nc\nd"),
            ("", "a\n"),
            ("a\n", ""),
            ("a\n", "a\n"),
            ("", ""),
        ] {
            assert_eq!(
                diff(old, new),
                similar::TextDiff::from_lines(old, new)
                    .unified_diff()
                    .to_string()
            );
        }
    }

    #[test]
    fn few_changes_in_a_long_text_give_a_short_diff() {
        for distinct in [3, 100_000] {
            let old: Vec<_> = (0..5000)
                .map(|index| format!("{}\n", index % distinct))
                .collect();
            let mut new = old.clone();
            new[4000] = "changed\n".into();
            new.insert(10, "added\n".into());
            let diff = diff(&old.concat(), &new.concat());
            assert!(
                diff.lines().count() < 40 && diff.contains("+added") && diff.contains("+changed"),
                "{diff}"
            );
        }
    }

    #[test]
    fn the_operations_turn_the_old_text_into_the_new() {
        let mut random = fastrand::Rng::with_seed(1);
        let words: Vec<_> = (0..2000).map(|word| word.to_string()).collect();
        for distinct in [2, 30, 2000] {
            let [old, new] = [700, 900].map(|length| {
                (0..length)
                    .map(|_| &*words[random.usize(..distinct)])
                    .collect::<Vec<_>>()
            });
            let changes: Vec<_> = operations(&old, &new)
                .iter()
                .flat_map(|one| one.iter_changes(&old, &new))
                .collect();
            let side = |without| {
                changes
                    .iter()
                    .filter(|one| one.tag() != without)
                    .map(|one| one.value())
                    .collect::<Vec<_>>()
            };
            assert_eq!(side(similar::ChangeTag::Insert), old);
            assert_eq!(side(similar::ChangeTag::Delete), new);
        }
    }
}
