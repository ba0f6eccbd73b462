//! The HTML report: one page that needs no network, and no script except to filter.
//!
//! The templates escape all text. Text of a scenario or an operator also passes through
//! [`printable`].

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Case, Results, conformance, counted, coverage::SuiteCoverage, duration, printable};
use crate::model::outcome::{Actor, Entry, EntryKind, Failure, Outcome, Verdict};

const LANES: [&str; 4] = ["Scenario", "Operator", "Services", "Cluster"];

/// The most entries that a timeline shows. Of a hot loop's thousands, the first and the last are
/// enough.
const LONGEST_TIMELINE: usize = 600;

/// The results as a page.
pub fn html(results: &Results) -> String {
    let mut cases: Vec<_> = results.cases.iter().collect();
    cases.sort_by_key(|case| case.failure().is_none());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "Understudy: " (results.tally()) }
            style { (PreEscaped(include_str!("report.css"))) }
            (header(results))
            main {
                @for problem in &results.problems {
                    pre.failure { (styled(&super::problem(problem))) }
                }
                @for orphan in &results.orphans {
                    p.note { "No scenario owns the snapshot " (printable(&orphan.to_string_lossy())) }
                }
                (conformance_table(&results.cases))
                (coverage(results))
                h2 { "Scenarios" }
                @for (index, one) in cases.iter().enumerate() {
                    (case(one, index == 0))
                }
                p #none .dim hidden { "No scenario matches." }
            }
            script { (PreEscaped(include_str!("report.js"))) }
        }
    };
    page.into_string() + "\n"
}

fn header(results: &Results) -> Markup {
    let tally = results.tally();
    let counts = [
        ("failed", tally.failed),
        ("skipped", tally.skipped),
        ("passed", tally.passed),
    ];
    html! {
        header {
            h1 { "Understudy" }
            nav {
                @for (word, count) in counts {
                    button class=(word) value=(word) aria-pressed="false" disabled[count == 0] {
                        b { (count) } " " (word)
                    }
                    " "
                }
            }
            input type="search" placeholder="Filter by name, tag or description" aria-label="Filter";
            span.dim { "seed " (results.seed) " · " (duration(results.took)) }
        }
    }
}

fn conformance_table(cases: &[Case]) -> Markup {
    let rows = conformance::rows(cases);
    html! {
        @if !rows.is_empty() {
            h2 { "Conformance" }
            table.conformance {
                @for flow in rows.chunk_by(|a, b| a.flow == b.flow) {
                    tr {
                        th { (printable(&flow[0].flow)) }
                        td.dim { (flow.iter().filter(|row| row.status() == "passed").count()) "/" (flow.len()) }
                        td {
                            @for row in flow {
                                @let title = format!("{}, {}", row.status(), counted(row.cases.len(), "scenario"));
                                button class={ "id " (row.status()) } value=(row.id) title=(title) aria-pressed="false" {
                                    (row.id)
                                }
                                " "
                            }
                        }
                    }
                }
            }
        }
    }
}

fn coverage(results: &Results) -> Markup {
    let tables = SuiteCoverage::of(results).tables();
    html! {
        @if !tables.is_empty() {
            h2 { "Coverage" }
        }
        @for table in tables {
            details.more.coverage {
                summary { (table.title) " (" (table.rows.len()) ")" }
                table {
                    @for (subject, remark) in &table.rows {
                        tr { th { (printable(subject)) } td { (printable(remark)) } }
                    }
                }
            }
        }
    }
}

fn case(case: &Case, is_first: bool) -> Markup {
    let has_failed = case.failure().is_some();
    let status = if has_failed {
        "failed"
    } else {
        case.verdict().word()
    };
    let explanation = super::terminal::brief(case);
    let findings = case
        .exploration()
        .map_or(&[][..], |exploration| &exploration.findings);
    html! {
        details.case data-status=(status) open[is_first && has_failed] {
            summary {
                span class={ "badge " (status) } { (status) }
                span.about {
                    span.name { (printable(&case.name())) } " "
                    @for tag in &case.scenario.tags {
                        span.tag { (printable(tag)) } " "
                    }
                    span.description { (printable(&case.scenario.description)) }
                }
                span.dim {
                    @if let Some(exploration) = case.exploration() {
                        (counted(exploration.plans, "plan")) " · "
                    }
                    (duration(case.took))
                }
            }
            div.body {
                @if let Verdict::Skipped(reason) = case.verdict() {
                    p.note { "Skipped: " (printable(reason)) }
                }
                @for note in &case.baseline().notes {
                    p.note { (printable(note)) }
                }
                @if !explanation.is_empty() {
                    pre class=(if has_failed { "failure" } else { "note" }) { (styled(&explanation)) }
                }
                @for (index, finding) in findings.iter().enumerate() {
                    (run(&format!("Timeline of finding {}", index + 1), &finding.outcome))
                }
                @if findings.is_empty() {
                    (run("Timeline", case.baseline()))
                }
            }
        }
    }
}

fn run(title: &str, outcome: &Outcome) -> Markup {
    let logs: Vec<_> = outcome
        .logs
        .iter()
        .map(|(at, line)| format!("{:>7} {line}", duration(*at)))
        .collect();
    html! {
        @if let Some(failure @ Failure { actual: Some(actual), .. }) = outcome.verdict.failure() {
            (folded(&format!("In full: {}", super::subject(failure)), &super::yaml(actual)))
        }
        @if !outcome.timeline.is_empty() {
            h3 { (title) }
            (timeline(outcome))
        }
        @for (title, lines) in [("Events", &outcome.events), ("Operator log", &logs)] {
            @if !lines.is_empty() {
                (folded(&format!("{title} ({})", lines.len()), &lines.join("\n")))
            }
        }
    }
}

fn folded(title: &str, text: &str) -> Markup {
    html! {
        details.more {
            summary { (printable(title)) }
            pre { (printable(text)) }
        }
    }
}

fn timeline(outcome: &Outcome) -> Markup {
    let failure = outcome.verdict.failure();
    let is_failing = |one: &Entry| {
        one.kind == EntryKind::Step && failure.is_some_and(|failure| failure.step == one.step)
    };
    let left_out =
        LONGEST_TIMELINE / 2..outcome.timeline.len().saturating_sub(LONGEST_TIMELINE / 2);
    let mut shown_time = None;
    html! {
        div.timeline {
            div.row.head {
                span { "Time" }
                @for lane in LANES {
                    span { (lane) }
                }
            }
            @for (index, one) in outcome.timeline.iter().enumerate() {
                @if !left_out.contains(&index) {
                    (entry(one, is_failing(one), shown_time.replace(one.at) != Some(one.at)))
                } @else if index == left_out.start {
                    div.row.gap { span {} span.what { (left_out.len()) " left out" } }
                }
            }
            @if let Some(failure) = failure {
                div.row.step.failing {
                    time { (duration(outcome.elapsed)) }
                    span.what { "✗ " (printable(&failure.message)) }
                }
            }
        }
    }
}

fn entry(entry: &Entry, is_failing: bool, shows_time: bool) -> Markup {
    let lane = match (entry.kind, entry.actor) {
        (EntryKind::Call, _) => "services",
        (EntryKind::Fault | EntryKind::Planned | EntryKind::Life, _) => {
            super::actor(Actor::Operator)
        }
        (_, actor) => super::actor(actor),
    };
    let kind = match entry.kind {
        EntryKind::Step if is_failing => "step failing",
        EntryKind::Step => "step",
        EntryKind::Fault | EntryKind::Planned => "fault",
        EntryKind::Life => "life",
        EntryKind::Write | EntryKind::Call => "write",
    };
    let class = format!("row {lane} {kind}");
    let cells = html! {
        time { @if shows_time { (duration(entry.at)) } }
        span.what {
            @if let Some(label) = super::step_label(entry) {
                span.faint { (label) } " "
            }
            (printable(&super::entry_text(entry)))
        }
    };
    let changed = entry.diff();
    html! {
        @if changed.is_empty() {
            div class=(class) { (cells) }
        } @else {
            details {
                summary class=(class) { (cells) }
                (diff(&changed))
            }
        }
    }
}

fn diff(unified: &str) -> Markup {
    let lines: Vec<_> = unified.lines().collect();
    html! {
        pre.diff {
            @for run in lines.chunk_by(|a, b| a.bytes().next() == b.bytes().next()) {
                @let text = printable(&run.join("\n")).into_owned();
                @match run[0].bytes().next() {
                    Some(b'+') => ins { (text) },
                    Some(b'-') => del { (text) },
                    Some(b'@') => i { (text) },
                    _ => span { (text) },
                }
            }
        }
    }
}

/// The terminal's text, with a class for each of its styles.
fn styled(text: &str) -> Markup {
    let mut classes = Vec::new();
    let mut pieces = Vec::new();
    for (index, piece) in text.trim_matches('\n').split("\x1b[").enumerate() {
        let (code, text) = piece
            .split_once('m')
            .filter(|_| index > 0)
            .unwrap_or(("0", piece));
        match code {
            "0" => classes.clear(),
            "1" => classes.push("bold"),
            "2" => classes.push("faint"),
            "31" | "91" => classes.push("red"),
            "32" | "92" => classes.push("green"),
            "33" | "93" => classes.push("amber"),
            _ => classes.push("blue"),
        }
        pieces.push((classes.join(" "), printable(text)));
    }
    html! {
        @for (class, text) in pieces {
            @if class.is_empty() || text.is_empty() {
                (text)
            } @else {
                span class=(class) { (text) }
            }
        }
    }
}
