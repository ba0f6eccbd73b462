//! The flows' manual pages and their scenarios name the same behaviours.

use std::{collections::BTreeSet, error::Error, fs};

use understudy_harness::internal::{report, suite};

/// Each table row of `docs/flows/FLOW.md` that starts with an id has a scenario in `scenarios/FLOW`
/// with that tag, and no such tag is left out of the docs.
#[test]
fn documented_ids_and_scenario_tags_agree() -> Result<(), Box<dyn Error>> {
    let loader = understudy::harness().loader();
    let mut documented = BTreeSet::new();
    let mut tagged = BTreeSet::new();
    for page in fs::read_dir("docs/flows")? {
        let page = page?.path();
        let flow = page
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let text = fs::read_to_string(&page)?;
        let cells = text
            .lines()
            .filter_map(|line| line.strip_prefix('|')?.split('|').next());
        documented.extend(
            cells
                .map(str::trim)
                .filter(|cell| report::is_id(cell))
                .map(|id| format!("{flow} {id}")),
        );
    }
    for file in suite::discover(&["scenarios".into()]).unwrap() {
        // A file for all flows has a case for each, named after it.
        let place = file.iter().nth(1).unwrap_or_default().to_string_lossy();
        let flow = place.rsplit('#').next().unwrap_or_default();
        tagged.extend(
            loader
                .load(&file)?
                .tags
                .iter()
                .filter(|tag| report::is_id(tag))
                .map(|id| format!("{flow} {id}")),
        );
    }
    assert!(!documented.is_empty(), "no id was found in docs/flows");
    let untested: Vec<_> = documented.difference(&tagged).collect();
    let undocumented: Vec<_> = tagged.difference(&documented).collect();
    assert!(
        untested.is_empty(),
        "documented, but no scenario has the tag: {untested:?}"
    );
    assert!(
        undocumented.is_empty(),
        "a scenario has the tag, but docs/flows has no row: {undocumented:?}"
    );
    Ok(())
}
