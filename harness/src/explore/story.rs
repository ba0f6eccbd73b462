//! The story of a finding: the lines of a report that say how a failing plan came about.

use super::plan::{self, Injection};
use crate::model::outcome::{Actor, EntryKind, Outcome};

/// How many lines a story has before its middle is left out.
const LONGEST_STORY: usize = 16;

/// The faults, and what the operator and the scenario did from the first of them on.
pub(super) fn story(faults: &[Injection], outcome: &Outcome) -> Vec<String> {
    let entries = outcome
        .timeline
        .iter()
        .skip_while(|entry| entry.kind != EntryKind::Planned);
    let told = entries.filter_map(|entry| match (entry.actor, entry.kind) {
        (_, EntryKind::Planned) => Some(entry.text.clone()),
        (Actor::Operator, _) => Some(format!("  {}", entry.text)),
        (_, EntryKind::Step) => Some(format!("  step {}: {}", entry.step? + 1, entry.text)),
        _ => None,
    });
    let fold = |same: &[String]| {
        if let [line] = same {
            line.clone()
        } else {
            format!("{} ({} times)", same[0], same.len())
        }
    };
    let mut lines: Vec<_> = told
        .collect::<Vec<_>>()
        .chunk_by(String::eq)
        .map(fold)
        .collect();
    if lines.len() > LONGEST_STORY {
        let middle = LONGEST_STORY / 2..lines.len() - LONGEST_STORY / 2;
        let later_faults = lines[middle.clone()]
            .iter()
            .filter(|line| !line.starts_with(' '))
            .cloned();
        let gap: Vec<_> = [format!("  ... {} lines left out", middle.len())]
            .into_iter()
            .chain(later_faults)
            .collect();
        lines.splice(middle, gap);
    }
    if lines.is_empty() {
        vec![plan::words(faults)]
    } else {
        lines
    }
}
