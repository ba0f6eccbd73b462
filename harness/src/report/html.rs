//! One page that needs no network, and no script except to filter.

use std::fmt::{self, Write};

use super::{conformance, counted, duration, printable};
use crate::{
    outcome::{Actor, Entry, EntryKind, Failure, Outcome, Verdict},
    suite::{Case, Results},
};

const LANES: [&str; 4] = ["Scenario", "Operator", "Services", "Cluster"];
/// A hot loop has thousands of entries, of which the first and the last tell the story.
const LONGEST_TIMELINE: usize = 600;

/// Text that is shown as it is, between tags or in a quoted attribute.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            _ => f.write_char(c),
        })
    }
}

/// The terminal's text, with a class for each of its styles.
struct Styled<'a>(&'a str);

impl fmt::Display for Styled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut classes = Vec::new();
        for (index, piece) in self.0.trim_matches('\n').split("\x1b[").enumerate() {
            let (code, text) = piece.split_once('m').filter(|_| index > 0).unwrap_or(("0", piece));
            match code {
                "0" => classes.clear(),
                "1" => classes.push("bold"),
                "2" => classes.push("faint"),
                "31" | "91" => classes.push("red"),
                "32" | "92" => classes.push("green"),
                "33" | "93" => classes.push("amber"),
                _ => classes.push("blue"),
            }
            if classes.is_empty() || text.is_empty() {
                write!(f, "{}", Text(text))?;
            } else {
                write!(f, "<span class=\"{}\">{}</span>", classes.join(" "), Text(text))?;
            }
        }
        Ok(())
    }
}

/// The results as a page.
pub fn html(results: &Results) -> String {
    let mut page = String::new();
    write_page(&mut page, results).expect("a string takes any text");
    page
}

fn write_page(page: &mut String, results: &Results) -> fmt::Result {
    let tally = results.tally();
    writeln!(page, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>")?;
    writeln!(page, "<meta name=viewport content=\"width=device-width, initial-scale=1\">")?;
    writeln!(page, "<title>Understudy: {tally}</title>\n<style>\n{}</style>", include_str!("report.css"))?;
    writeln!(page, "<header><h1>Understudy</h1><nav>")?;
    for (word, count) in [("failed", tally.failed), ("skipped", tally.skipped), ("passed", tally.passed)] {
        let state = if count == 0 { " disabled" } else { "" };
        writeln!(page, "<button class={word} value={word} aria-pressed=false{state}><b>{count}</b> {word}</button>")?;
    }
    writeln!(page, "</nav><input type=search placeholder=\"Filter by name, tag or description\" aria-label=Filter>")?;
    writeln!(page, "<span class=dim>seed {} · {}</span></header><main>", results.seed, duration(results.took))?;
    for problem in &results.problems {
        writeln!(page, "<pre class=failure>{}</pre>", Styled(&super::problem(problem)))?;
    }
    for orphan in &results.orphans {
        writeln!(page, "<p class=note>No scenario owns the snapshot {}</p>", Text(&orphan.to_string_lossy()))?;
    }
    write_conformance(page, &results.cases)?;
    let mut cases: Vec<_> = results.cases.iter().collect();
    cases.sort_by_key(|case| case.failure().is_none());
    writeln!(page, "<h2>Scenarios</h2>")?;
    cases.iter().enumerate().try_for_each(|(index, case)| write_case(page, case, index == 0))?;
    writeln!(page, "<p id=none class=dim hidden>No scenario matches.</p></main>")?;
    writeln!(page, "<script>\n{}</script>\n</html>", include_str!("report.js"))
}

fn write_conformance(page: &mut String, cases: &[Case]) -> fmt::Result {
    let rows = conformance::rows(cases);
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(page, "<h2>Conformance</h2><table class=conformance>")?;
    for flow in rows.chunk_by(|a, b| a.flow == b.flow) {
        let passed = flow.iter().filter(|row| row.status() == "passed").count();
        write!(page, "<tr><th>{}<td class=dim>{passed}/{}<td>", Text(&flow[0].flow), flow.len())?;
        for row in flow {
            let (id, status, count) = (Text(row.id), row.status(), counted(row.cases.len(), "scenario"));
            writeln!(
                page,
                "<button class=\"id {status}\" value=\"{id}\" title=\"{status}, {count}\" aria-pressed=false>{id}</button>"
            )?;
        }
    }
    writeln!(page, "</table>")
}

fn write_case(page: &mut String, case: &Case, is_first: bool) -> fmt::Result {
    let status = if case.failure().is_some() { "failed" } else { case.verdict().word() };
    let open = if is_first && case.failure().is_some() { " open" } else { "" };
    write!(
        page,
        "<details class=case data-status={status}{open}><summary><span class=\"badge {status}\">{status}</span>"
    )?;
    write!(page, "<span class=about><span class=name>{}</span> ", Text(&case.name()))?;
    case.scenario.tags.iter().try_for_each(|tag| write!(page, "<span class=tag>{}</span> ", Text(tag)))?;
    write!(page, "<span class=description>{}</span></span>", Text(&case.scenario.description))?;
    let plans = case.exploration().map_or(String::new(), |exploration| counted(exploration.plans, "plan") + " · ");
    writeln!(page, "<span class=dim>{plans}{}</span></summary><div class=body>", duration(case.took))?;
    if let Verdict::Skipped(reason) = case.verdict() {
        writeln!(page, "<p class=note>Skipped: {}</p>", Text(reason))?;
    }
    case.baseline().notes.iter().try_for_each(|note| writeln!(page, "<p class=note>{}</p>", Text(note)))?;
    let explanation = super::terminal::brief(case);
    if !explanation.is_empty() {
        writeln!(
            page,
            "<pre class={}>{}</pre>",
            if case.failure().is_some() { "failure" } else { "note" },
            Styled(&explanation)
        )?;
    }
    let findings = case.exploration().map_or(&[][..], |exploration| &exploration.findings);
    for (index, finding) in findings.iter().enumerate() {
        write_run(page, &format!("Timeline of finding {}", index + 1), &finding.outcome)?;
    }
    if findings.is_empty() {
        write_run(page, "Timeline", case.baseline())?;
    }
    writeln!(page, "</div></details>")
}

fn write_run(page: &mut String, title: &str, outcome: &Outcome) -> fmt::Result {
    if let Some(failure @ Failure { actual: Some(actual), .. }) = outcome.verdict.failure() {
        write_folded(page, &format!("In full: {}", super::subject(failure)), &super::yaml(actual))?;
    }
    if !outcome.timeline.is_empty() {
        writeln!(page, "<h3>{title}</h3>")?;
        write_timeline(page, outcome)?;
    }
    let logs: Vec<_> = outcome.logs.iter().map(|(at, line)| format!("{:>7} {line}", duration(*at))).collect();
    for (title, lines) in [("Events", &outcome.events), ("Operator log", &logs)] {
        if !lines.is_empty() {
            write_folded(page, &format!("{title} ({})", lines.len()), &lines.join("\n"))?;
        }
    }
    Ok(())
}

fn write_folded(page: &mut String, title: &str, text: &str) -> fmt::Result {
    writeln!(page, "<details class=more><summary>{}</summary><pre>{}</pre></details>", Text(title), Text(text))
}

fn write_timeline(page: &mut String, outcome: &Outcome) -> fmt::Result {
    write!(page, "<div class=timeline><div class=\"row head\"><span>Time</span>")?;
    LANES.iter().try_for_each(|lane| write!(page, "<span>{lane}</span>"))?;
    writeln!(page, "</div>")?;
    let failure = outcome.verdict.failure();
    let left_out = LONGEST_TIMELINE / 2..outcome.timeline.len().saturating_sub(LONGEST_TIMELINE / 2);
    let mut shown_time = None;
    for (index, entry) in outcome.timeline.iter().enumerate() {
        if !left_out.contains(&index) {
            let is_failing = entry.kind == EntryKind::Step && failure.is_some_and(|failure| failure.step == entry.step);
            write_entry(page, entry, is_failing, shown_time.replace(entry.at) != Some(entry.at))?;
        } else if index == left_out.start {
            writeln!(
                page,
                "<div class=\"row gap\"><span></span><span class=what>{} left out</span></div>",
                left_out.len()
            )?;
        }
    }
    if let Some(failure) = failure {
        let (time, message) = (duration(outcome.elapsed), Text(&failure.message));
        writeln!(page, "<div class=\"row step failing\"><time>{time}</time><span class=what>✗ {message}</span></div>")?;
    }
    writeln!(page, "</div>")
}

fn write_entry(page: &mut String, entry: &Entry, is_failing: bool, shows_time: bool) -> fmt::Result {
    let lane = match (entry.kind, entry.actor) {
        (EntryKind::Call, _) => "services",
        (EntryKind::Fault | EntryKind::Life, _) => super::actor(Actor::Operator),
        (_, actor) => super::actor(actor),
    };
    let class = match entry.kind {
        EntryKind::Step if is_failing => "step failing",
        EntryKind::Step => "step",
        EntryKind::Fault => "fault",
        EntryKind::Life => "life",
        EntryKind::Write | EntryKind::Call => "write",
    };
    let time = if shows_time { duration(entry.at) } else { String::new() };
    let label = super::step_label(entry).map_or(String::new(), |label| format!("<span class=faint>{label}</span> "));
    let cells = format!("<time>{time}</time><span class=what>{label}{}</span>", Text(&entry.text));
    let diff = entry.diff();
    if diff.is_empty() {
        return writeln!(page, "<div class=\"row {lane} {class}\">{cells}</div>");
    }
    write!(page, "<details><summary class=\"row {lane} {class}\">{cells}</summary><pre class=diff>")?;
    let lines: Vec<_> = diff.lines().collect();
    for run in lines.chunk_by(|a, b| a.bytes().next() == b.bytes().next()) {
        let tag = match run[0].bytes().next() {
            Some(b'+') => "ins",
            Some(b'-') => "del",
            Some(b'@') => "i",
            _ => "span",
        };
        write!(page, "<{tag}>{}</{tag}>", Text(&run.join("\n")))?;
    }
    writeln!(page, "</pre></details>")
}
