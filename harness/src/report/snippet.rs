//! A message over the underlined lines that it is about, as rustc prints it.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{hints, is_unprintable, lines, one_line};
use crate::{
    outcome::Failure,
    scenario::{Location, Problem, Scenario},
};

/// Why a file is refused.
pub fn problem(problem: &Problem) -> String {
    render(&problem.message, &[(&problem.at, AnnotationKind::Primary, None)], None, problem.help.as_deref())
}

/// Why a run failed, with each field that differs marked where the scenario names it.
pub(super) fn failure(failure: &Failure, scenario: &Scenario) -> String {
    let help = hints::hint(failure).or_else(|| failure.help.clone());
    if failure.at == scenario.at {
        // No line is to blame.
        return render(&failure.message, &[], None, help.as_deref());
    }
    let in_file = |at: &&Location| at.path() == failure.at.path();
    let fields = failure.mismatches.iter().filter_map(|mismatch| {
        let at = mismatch.at.as_ref().filter(in_file)?;
        Some((at, AnnotationKind::Primary, Some(format!("found {}", abridged(&mismatch.actual)))))
    });
    let mut marks: Vec<_> = fields.take(6).collect();
    if !marks.iter().any(|(at, ..)| failure.at.range().contains(&at.range().start)) {
        marks.insert(0, (&failure.at, AnnotationKind::Primary, None));
    }
    let step = failure.step.and_then(|index| Some((index + 1, scenario.steps.get(index)?)));
    if let Some((_, step)) = step.filter(|(_, step)| in_file(&&step.at) && step.at != failure.at) {
        marks.push((&step.at, AnnotationKind::Visible, None));
    }
    let note = step.map(|(number, step)| {
        let description = step.description.as_ref().map_or(String::new(), |text| format!(" ({})", text.trim()));
        format!("step {number} of {}, {}{description}", scenario.steps.len(), step.title)
    });
    render(&failure.message, &marks, note.as_deref(), help.as_deref())
}

fn abridged(value: &str) -> String {
    let end = value.floor_char_boundary(60);
    one_line(&value[..end]) + if end < value.len() { "…" } else { "" }
}

type Mark<'a> = (&'a Location, AnnotationKind, Option<String>);

/// All marks are in one file.
fn render(message: &str, marks: &[Mark<'_>], note: Option<&str>, help: Option<&str>) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(lines(message.trim_end())));
    if let Some((first, ..)) = marks.first().filter(|(at, ..)| !at.file_text().is_empty()) {
        let annotations = marks.iter().map(|(at, kind, label)| kind.span(first_line(at)).label(label.clone()));
        let path = one_line(&first.path().to_string_lossy());
        group = group.element(Snippet::source(defused(first.file_text())).path(path).annotations(annotations));
    } else if let Some((at, ..)) = marks.first().filter(|(at, ..)| !message.contains(&*at.path().to_string_lossy())) {
        group = group.element(Level::NOTE.message(format!("in {}", one_line(&at.path().to_string_lossy()))));
    }
    group = group.elements(note.map(|note| Level::NOTE.message(one_line(note))));
    group = group.elements(help.map(|help| Level::HELP.message(lines(help))));
    Renderer::styled().render(&[group]) + "\n"
}

/// A long value is underlined only on its first line.
fn first_line(at: &Location) -> std::ops::Range<usize> {
    let start = at.range().start;
    start..start + at.text().lines().next().map_or(0, str::len)
}

/// The text with unprintable characters replaced, byte for byte, so that ranges stay true.
fn defused(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars().map(|c| if is_unprintable(c) { "?".repeat(c.len_utf8()) } else { c.into() }).collect()
}
