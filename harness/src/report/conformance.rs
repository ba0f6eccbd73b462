//! Results by flow and id: a flow is a folder of scenarios, an id a tag such as `R1` or `RH2`.

use std::collections::BTreeMap;

use super::{Case, Results, Tally, one_line};

pub(super) struct Row<'a> {
    pub flow: String,
    pub id: &'a str,
    pub cases: Vec<&'a Case>,
}

impl Row<'_> {
    /// The row's result. An id has passed only if all of its scenarios have.
    pub fn status(&self) -> &'static str {
        match Tally::of(self.cases.iter().copied()) {
            Tally { failed: 1.., .. } => "failed",
            Tally { skipped: 0, .. } => "passed",
            Tally { passed: 0, .. } => "skipped",
            _ => "partly skipped",
        }
    }
}

/// The rows of the table, sorted by flow, then by the id's letters and number.
pub(super) fn rows(cases: &[Case]) -> Vec<Row<'_>> {
    let mut rows = BTreeMap::new();
    for case in cases {
        for (id, order) in case
            .scenario
            .tags
            .iter()
            .filter_map(|tag| Some((tag, split_id(tag)?)))
        {
            let row = || Row {
                flow: case.flow(),
                id,
                cases: Vec::new(),
            };
            rows.entry((case.flow(), order, id))
                .or_insert_with(row)
                .cases
                .push(case);
        }
    }
    rows.into_values().collect()
}

/// Whether a tag is an id: capitals and a number.
pub fn is_id(tag: &str) -> bool {
    split_id(tag).is_some()
}

fn split_id(tag: &str) -> Option<(&str, u32)> {
    let (letters, rest) = tag.split_at(
        tag.find(|c: char| !c.is_ascii_uppercase())
            .filter(|end| *end > 0)?,
    );
    let digits = rest.strip_prefix('-').unwrap_or(rest);
    Some((
        letters,
        digits
            .strip_suffix(|c: char| c.is_ascii_lowercase())
            .unwrap_or(digits)
            .parse()
            .ok()?,
    ))
}

pub(super) const HEADER: &str = "| Flow | Id | Result | Scenarios |";

/// The table as Markdown.
pub fn conformance(results: &Results) -> String {
    let mut table = format!("{HEADER}\n|---|---|---|---|\n");
    for row in rows(&results.cases) {
        let names = row.cases.iter().map(|case| {
            let scenario = &case.scenario;
            let stem = scenario
                .path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            match &scenario.case {
                Some(case) => markdown(&format!("{stem}#{}", case.name)),
                None => markdown(&stem),
            }
        });
        table += &format!(
            "| {} | {} | {} | {} |\n",
            markdown(&row.flow),
            row.id,
            row.status(),
            names.collect::<Vec<_>>().join(", ")
        );
    }
    table
}

fn markdown(text: &str) -> String {
    let escape = |c: char| {
        (c.is_ascii_punctuation() && !matches!(c, '-' | '.'))
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    one_line(text).chars().flat_map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_capitals_and_a_number() {
        assert_eq!(
            ["R1", "RH12", "C3a", "SEC-4"].map(split_id),
            [("R", 1), ("RH", 12), ("C", 3), ("SEC", 4)].map(Some)
        );
        assert_eq!(["restore", "s3", "TLS", "12"].map(split_id), [None; 4]);
    }
}
