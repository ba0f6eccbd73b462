//! `merge`.

use std::path::PathBuf;

use understudy_harness::internal::{outcome::Verdict, report, scenario::Problem};

use super::{args::Reports, console, files::ReportFiles, refusal};

pub fn main(shards: &[PathBuf], flags: &Reports) -> Result<u8, Problem> {
    if flags.trace.is_some() {
        return Err(refusal("a shard's report holds no trace").help("give `--trace` to `explore`"));
    }
    let is_a_shard = |path: &&PathBuf| {
        let whole = path.canonicalize().ok();
        whole.is_some()
            && shards
                .iter()
                .any(|shard| shard.canonicalize().ok() == whole)
    };
    if let Some(path) = flags.paths().find(is_a_shard) {
        let message = format!(
            "{} is to be merged, and would be overwritten",
            path.display()
        );
        return Err(refusal(message));
    }
    let files = ReportFiles::create(flags)?;
    let results = report::merge(shards);
    for case in &results.cases {
        if !(flags.quiet && matches!(case.verdict(), Verdict::Passed)) {
            console::out(&(report::line(case) + "\n"));
        }
    }
    let written = files.write(&results);
    console::print(&results, flags, true);
    written.map(|()| results.exit_code())
}
