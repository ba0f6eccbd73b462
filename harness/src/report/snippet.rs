//! A message over the underlined lines that it is about, as rustc prints it.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{hints, is_unprintable, lines, one_line};
use crate::{
    model::{
        Location,
        outcome::Failure,
        secrets::{self, MASK, Secrets, Source},
    },
    scenario::{Problem, Scenario},
    snapshot::supplied::Supplied,
};

/// Renders the reason why a file is refused.
pub fn problem(problem: &Problem) -> String {
    let Problem { message, at, help } = without_secrets(problem);
    render(
        &message,
        &[(&at, AnnotationKind::Primary, None)],
        None,
        help.as_deref(),
        Secrets::default(),
    )
}

/// The problem, with the values of its file's Secrets masked where its words quote them.
pub(super) fn without_secrets(problem: &Problem) -> Problem {
    let secrets = Source::read(&problem.at, Secrets::default()).secrets;
    let scrub = |text: &String| secrets.scrub(text).into_owned();
    Problem {
        message: scrub(&problem.message),
        at: problem.at.clone(),
        help: problem.help.as_ref().map(scrub),
    }
}

/// Renders a failure, with each field that differs marked where the scenario names it.
pub(super) fn failure(failure: &Failure, scenario: &Scenario) -> String {
    let help = hints::hint(failure).or_else(|| failure.help.clone());
    if failure.at == scenario.at {
        // No line is to blame.
        return render(
            &failure.message,
            &[],
            None,
            help.as_deref(),
            Secrets::default(),
        );
    }
    let in_file = |at: &&Location| at.path() == failure.at.path();
    let fields = failure.mismatches.iter().filter_map(|mismatch| {
        let at = mismatch.at.as_ref().filter(in_file)?;
        Some((
            at,
            AnnotationKind::Primary,
            Some(format!("found {}", abridged(&mismatch.actual))),
        ))
    });
    let mut marks: Vec<_> = fields.take(6).collect();
    if !marks
        .iter()
        .any(|(at, ..)| failure.at.range().contains(&at.range().start))
    {
        marks.insert(0, (&failure.at, AnnotationKind::Primary, None));
    }
    let step = failure
        .step
        .and_then(|index| Some((index + 1, scenario.steps.get(index)?)));
    if let Some((_, step)) = step.filter(|(_, step)| in_file(&&step.at) && step.at != failure.at) {
        marks.push((&step.at, AnnotationKind::Visible, None));
    }
    let note = step.map(|(number, step)| {
        let description = step
            .description
            .as_ref()
            .map_or(String::new(), |text| format!(" ({})", text.trim()));
        format!(
            "step {number} of {}, {}{description}",
            scenario.steps.len(),
            step.title
        )
    });
    let secrets = Supplied::of(scenario).secrets;
    let note = note.map(|note| secrets.scrub(&note).into_owned());
    render(
        &failure.message,
        &marks,
        note.as_deref(),
        help.as_deref(),
        secrets,
    )
}

fn abridged(value: &str) -> String {
    let end = value.floor_char_boundary(60);
    one_line(&value[..end]) + if end < value.len() { "…" } else { "" }
}

type Mark<'a> = (&'a Location, AnnotationKind, Option<String>);

/// Renders a message over marked lines. All marks are in one file, whose Secrets' values and
/// `secrets` are masked.
fn render(
    message: &str,
    marks: &[Mark<'_>],
    note: Option<&str>,
    help: Option<&str>,
    secrets: Secrets,
) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(lines(message.trim_end())));
    if let Some((first, ..)) = marks.first().filter(|(at, ..)| !at.file_text().is_empty()) {
        let hidden = Source::read(first, secrets).hidden();
        let annotations = marks.iter().map(|(at, kind, label)| {
            kind.span(shifted(first_line(at), &hidden))
                .label(label.clone())
        });
        let text =
            without_unprintables(&secrets::replace(first.file_text(), hidden.clone(), |_| {
                MASK.into()
            }))
            .into_owned();
        let path = one_line(&first.path().to_string_lossy());
        group = group.element(Snippet::source(text).path(path).annotations(annotations));
    } else if let Some((at, ..)) = marks
        .first()
        .filter(|(at, ..)| !message.contains(&*at.path().to_string_lossy()))
    {
        let place = match at.line() {
            1 => at.path().display().to_string(),
            _ => at.to_string(),
        };
        group = group.element(Level::NOTE.message(format!("in {}", one_line(&place))));
    }
    group = group.elements(note.map(|note| Level::NOTE.message(one_line(note))));
    group = group.elements(help.map(|help| Level::HELP.message(lines(help))));
    Renderer::styled().render(&[group]) + "\n"
}

/// The range of a location's first line, since a long value is underlined only there.
fn first_line(at: &Location) -> Range<usize> {
    let start = at.range().start;
    start..start + at.text().lines().next().map_or(0, str::len)
}

/// Where `range` is once each of `hidden` is replaced by the mask. It covers every mask that it
/// touches.
fn shifted(range: Range<usize>, hidden: &[Range<usize>]) -> Range<usize> {
    let shift = |offset: usize| {
        let before = hidden.iter().take_while(|piece| piece.end <= offset);
        before.fold(offset, |offset, piece| offset + MASK.len() - piece.len())
    };
    let around = |offset: usize| {
        hidden
            .iter()
            .find(|piece| piece.start < offset && offset < piece.end)
    };
    let start = around(range.start).map_or(range.start, |piece| piece.start);
    let end = around(range.end).map_or(range.end, |piece| piece.end);
    shift(start)..shift(end)
}

/// The text with unprintable characters replaced, byte for byte, so that ranges stay true.
fn without_unprintables(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_unprintable(c) {
                "?".repeat(c.len_utf8())
            } else {
                c.into()
            }
        })
        .collect()
}
