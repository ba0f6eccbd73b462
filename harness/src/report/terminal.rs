//! What the terminal shows of a scenario: one line, and for a failure its explanation.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use anstyle::{AnsiColor, Style};

use super::{
    Case, Results, counted, coverage::SuiteCoverage, duration, one_line, shell_word, snippet,
};
use crate::model::outcome::{
    Actor, Entry, EntryKind, Exploration, Failure, FailureKind, Finding, Outcome, Verdict,
};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const PLAIN: Style = Style::new();

/// How many of the latest writes and log lines are shown.
const LATEST: usize = 15;
/// How many rows a list of the coverage has, unless all are asked for.
const FEW_ROWS: usize = 5;
/// How many counts share a row.
const COUNTS_IN_A_ROW: usize = 4;
const LONGEST_OBJECT: usize = 40;
const LONGEST_DIFF: usize = 200;

/// A case's line: its verdict and its name.
pub fn line(case: &Case) -> String {
    let (style, word) = match case.verdict() {
        Verdict::Passed => (GREEN.bold(), "PASS"),
        Verdict::Failed(_) | Verdict::Refused(_) => (RED.bold(), "FAIL"),
        Verdict::Skipped(_) => (YELLOW.bold(), "SKIP"),
    };
    let remark = match (case.verdict(), case.exploration()) {
        (Verdict::Skipped(reason), _) => one_line(reason),
        (_, Some(exploration)) => {
            format!("explored {}, {}", exploration.plans, duration(case.took))
        }
        (_, None) => duration(case.took),
    };
    format!(
        "{style}{word}{style:#} {} {DIM}({remark}){DIM:#}",
        one_line(&case.name())
    )
}

/// A line that warns of something that fails nothing.
fn warning(text: &str) -> String {
    let style = YELLOW.bold();
    format!("{style}warning{style:#}: {}", one_line(text))
}

/// The explanation of a case's failures and inconclusive plans. It is empty if there are none.
pub fn details(case: &Case) -> String {
    explain(case, Text::default())
}

/// The [`details`] for a page that has the name, the object, the timeline and the logs already.
pub(super) fn brief(case: &Case) -> String {
    explain(
        case,
        Text {
            is_brief: true,
            ..Text::default()
        },
    )
}

fn explain(case: &Case, mut text: Text) -> String {
    if let Some(failure) = case.baseline().verdict.failure() {
        text.heading(case);
        text.failure(case, failure);
        text.context(case.baseline());
        text.repeat(case, &shell_word(&case.name()));
    }
    for finding in case
        .exploration()
        .iter()
        .flat_map(|exploration| &exploration.findings)
    {
        text.heading(case);
        text.finding(case, finding);
    }
    if let Some(exploration) = case.exploration() {
        text.inconclusive(case, exploration);
    }
    text.buffer
}

/// The notes and warnings of a suite. A note that many scenarios share is shown once.
pub fn notes(results: &Results) -> String {
    let mut text = Text::default();
    let mut notes: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
    for case in &results.cases {
        let distinct: BTreeSet<&str> = case.baseline().notes.iter().map(String::as_str).collect();
        distinct
            .into_iter()
            .for_each(|note| notes.entry(note).or_default().push(case));
    }
    for (note, cases) in notes {
        let whose = if let [case] = cases[..] {
            case.name()
        } else {
            counted(cases.len(), "scenario")
        };
        text.line(format_args!(
            "{BOLD}note{BOLD:#}: {}",
            one_line(&format!("{whose}: {note}"))
        ));
    }
    for orphan in &results.orphans {
        text.line(format_args!(
            "{}",
            warning(&format!(
                "no scenario owns the snapshot {}",
                orphan.display()
            ))
        ));
    }
    if text.buffer.is_empty() {
        text.buffer
    } else {
        format!("\n{}", text.buffer)
    }
}

/// What the runs reached and what they did not. Unless `in_full`, long lists are cut short.
pub fn coverage(results: &Results, in_full: bool) -> String {
    let mut text = Text::default();
    for table in SuiteCoverage::of(results).tables() {
        let (separator, width) = if table.counts {
            (" ", COUNTS_IN_A_ROW)
        } else {
            (": ", 1)
        };
        let cells = table
            .rows
            .iter()
            .map(|(subject, remark)| format!("{subject}{separator}{remark}"));
        let cells: Vec<_> = cells.collect();
        let shown = if in_full {
            cells.len()
        } else {
            cells.len().min(FEW_ROWS * width)
        };
        let more = (shown < cells.len()).then(|| {
            (
                DIM,
                format!("… {} more; `--coverage` lists all", cells.len() - shown),
            )
        });
        let rows = cells[..shown]
            .chunks(width)
            .map(|row| (PLAIN, row.join(", ")));
        text.section(table.title, rows.chain(more));
    }
    text.buffer
}

/// The lines that end a run. The last is the tally.
pub fn summary(results: &Results, explored: bool) -> String {
    let mut text = Text::default();
    let explorations = || results.cases.iter().filter_map(Case::exploration);
    let coverage = || explorations().flat_map(|exploration| &exploration.coverage);
    for depth in 1..=coverage()
        .map(|coverage| coverage.depth)
        .max()
        .unwrap_or_default()
    {
        let at_depth = coverage().filter(|coverage| coverage.depth == depth);
        let (run, equivalent, left) = at_depth.fold((0, 0, 0), |sum, one| {
            (sum.0 + one.run, sum.1 + one.equivalent, sum.2 + one.left)
        });
        if depth > 1 || left > 0 {
            text.line(format_args!(
                "depth {depth}: {run} run, {equivalent} equivalent to one that ran, {left} left at the budget"
            ));
        }
    }
    if explored {
        let plans: usize = explorations().map(|exploration| exploration.plans).sum();
        let inconclusive: usize = explorations()
            .map(|exploration| exploration.inconclusive.len())
            .sum();
        if inconclusive > 0 {
            text.line(format_args!(
                "{inconclusive} inconclusive ({:.1}%)",
                100.0 * inconclusive as f64 / plans.max(1) as f64
            ));
        }
        let unreached: usize = explorations().map(Exploration::unreached).sum();
        if unreached > 0 {
            text.line(format_args!("{unreached} of those never came to a fault"));
        }
        let shared: usize = coverage().map(|depth| depth.shared).sum();
        if shared > 0 {
            text.line(format_args!(
                "{shared} judged by the run of another crash that leaves the same state"
            ));
        }
        if let Some(settings) = results.shard {
            let elsewhere: usize = coverage().map(|depth| depth.elsewhere).sum();
            text.line(format_args!(
                "shard {}: {elsewhere} more belong to other shards",
                settings.shard
            ));
        }
        text.line(format_args!("{plans} plans"));
    }
    let style = if results.exit_code() == 0 { GREEN } else { RED }.bold();
    text.line(format_args!("{style}{}{style:#}", results.tally()));
    text.buffer
}

#[derive(Default)]
struct Text {
    buffer: String,
    is_brief: bool,
}

impl Text {
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        let _ = writeln!(self.buffer, "{line}");
    }

    /// Writes a title over quoted lines. The bar before each keeps a CI system from reading it as a
    /// command.
    fn section(&mut self, title: &str, lines: impl IntoIterator<Item = (Style, String)>) {
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() {
            self.line(format_args!("\n  {BOLD}{}{BOLD:#}", one_line(title)));
        }
        for (style, line) in lines {
            self.line(format_args!(
                "  {DIM}|{DIM:#} {style}{}{style:#}",
                one_line(&line)
            ));
        }
    }

    fn heading(&mut self, case: &Case) {
        if self.is_brief {
            return self.buffer.push('\n');
        }
        self.line(format_args!(
            "\n{BOLD}---- {} ----{BOLD:#}",
            one_line(&case.name())
        ));
        self.line(format_args!(
            "{DIM}# {}{DIM:#}\n",
            one_line(&case.scenario.description.replace('\n', " "))
        ));
    }

    fn failure(&mut self, case: &Case, failure: &Failure) {
        self.buffer += &snippet::failure(failure, &case.scenario);
        let object = super::subject(failure);
        let fields = failure.mismatches.iter().flat_map(|mismatch| {
            let expected = format!("  expected: {}", mismatch.expected);
            let actual = format!("  actual:   {}", mismatch.actual);
            [
                (PLAIN, mismatch.path.clone()),
                (GREEN, expected),
                (RED, actual),
            ]
        });
        self.section(
            &if failure.object.is_some() {
                format!("differences in {object}")
            } else {
                "differences".into()
            },
            fields,
        );
        if !self.is_brief {
            self.object(&object, failure);
        }
        let diff = failure
            .diff
            .iter()
            .flat_map(|diff| diff.lines())
            .map(|line| (diff_style(line), line.into()));
        self.section("diff (- expected, + actual)", first(diff, LONGEST_DIFF));
    }

    /// Writes the object of a failure. Of a long one, it writes only the top-level fields that
    /// differ, or else the status.
    fn object(&mut self, title: &str, failure: &Failure) {
        let Some(actual) = &failure.actual else {
            return;
        };
        let mut title = title.to_owned();
        let mut text = super::yaml(actual);
        if let Some(fields) = actual
            .as_object()
            .filter(|_| text.lines().count() > LONGEST_OBJECT)
        {
            let is_named = |key: &str| {
                failure
                    .mismatches
                    .iter()
                    .any(|mismatch| mismatch.path.contains(key))
            };
            let mut part = fields.clone();
            part.retain(|key, _| {
                is_named(key)
                    || (failure.mismatches.is_empty() && (key == "metadata" || key == "status"))
            });
            if !part.is_empty() {
                title += " (in part)";
                text = super::yaml(&part.into());
            }
        }
        self.section(
            &title,
            first(
                text.lines().map(|line| (PLAIN, line.into())),
                LONGEST_OBJECT,
            ),
        );
    }

    fn context(&mut self, outcome: &Outcome) {
        if self.is_brief {
            return;
        }
        let entries: Vec<_> = outcome.timeline.iter().map(entry).collect();
        self.section("last writes", latest(entries));
        self.section(
            "events",
            latest(
                outcome
                    .events
                    .iter()
                    .map(|event| (PLAIN, event.clone()))
                    .collect(),
            ),
        );
        self.logs(outcome);
    }

    fn logs(&mut self, outcome: &Outcome) {
        let lines = outcome.logs.iter().flat_map(|(at, text)| {
            text.lines()
                .map(|line| (PLAIN, format!("{:>7} {line}", duration(*at))))
        });
        let mut lines: Vec<_> = lines.collect();
        // The log gets twice the lines of other sections, so that a traceback fits.
        self.section(
            "operator log",
            lines.split_off(lines.len().saturating_sub(2 * LATEST)),
        );
    }

    fn finding(&mut self, case: &Case, finding: &Finding) {
        if let Some(failure) = finding.outcome.verdict.failure() {
            self.failure(case, failure);
        }
        let title = match finding.plans {
            0 | 1 => "how it came about".into(),
            plans => {
                format!("how it came about (the shortest of {plans} failing runs with this cause)")
            }
        };
        self.section(
            &title,
            finding.story.iter().map(|line| (PLAIN, line.clone())),
        );
        if !self.is_brief {
            self.logs(&finding.outcome);
        }
        if !finding.steps.is_empty() {
            self.line(format_args!("\n  {BOLD}keep it as steps{BOLD:#}"));
        }
        // These lines have no margin, so that they can be pasted.
        for line in &finding.steps {
            self.line(format_args!("  {}", one_line(line)));
        }
        match &finding.replay {
            Ok(file) if case.command.is_some() => self.repeat(
                case,
                &format!("--replay {}", shell_word(&file.to_string_lossy())),
            ),
            Ok(file) => self.line(format_args!(
                "\n  {BOLD}saved as{BOLD:#} {}",
                one_line(&file.to_string_lossy())
            )),
            Err(error) => self.line(format_args!(
                "\n{}",
                warning(&format!("the plan was not saved: {error}"))
            )),
        }
    }

    fn inconclusive(&mut self, case: &Case, exploration: &Exploration) {
        let lines = exploration
            .inconclusive
            .iter()
            .map(|(plan, missed)| match missed.kind {
                FailureKind::Unreached => (PLAIN, format!("{plan}: not reached")),
                _ => (PLAIN, format!("{plan}: misses line {}", missed.at.line())),
            });
        let helps = exploration
            .inconclusive
            .iter()
            .filter_map(|(_, why)| why.help.as_ref());
        let helps = helps
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|help| (YELLOW, format!("help: {help}")));
        let title = format!(
            "{}: {}",
            case.name(),
            counted(exploration.inconclusive.len(), "inconclusive plan")
        );
        self.section(&title, first(lines, LATEST).into_iter().chain(helps));
    }

    fn repeat(&mut self, case: &Case, argument: &str) {
        if let Some(command) = &case.command {
            self.line(format_args!(
                "\n  {BOLD}repeat with{BOLD:#} {}",
                super::lines(&format!("{command} {argument}"))
            ));
        }
    }
}

fn entry(entry: &Entry) -> (Style, String) {
    let style = match (entry.kind, entry.actor) {
        (EntryKind::Fault | EntryKind::Planned, _) => YELLOW,
        (EntryKind::Step, _) => BOLD,
        (_, Actor::Cluster) => DIM,
        _ => PLAIN,
    };
    let who = super::step_label(entry).unwrap_or_else(|| super::actor(entry.actor).into());
    (
        style,
        format!(
            "{:>7} {who:<8} {}",
            duration(entry.at),
            super::entry_text(entry)
        ),
    )
}

fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => DIM,
        _ => PLAIN,
    }
}

fn first(lines: impl Iterator<Item = (Style, String)>, limit: usize) -> Vec<(Style, String)> {
    let mut lines: Vec<_> = lines.collect();
    if lines.len() > limit + 1 {
        let more = lines.split_off(limit).len();
        lines.push((DIM, format!("… {more} more")));
    }
    lines
}

fn latest(mut lines: Vec<(Style, String)>) -> Vec<(Style, String)> {
    if lines.len() > LATEST + 1 {
        let earlier = lines.len() - LATEST;
        lines.splice(..earlier, [(DIM, format!("… {earlier} earlier"))]);
    }
    lines
}
