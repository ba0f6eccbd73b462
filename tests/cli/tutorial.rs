//! Follows docs/tutorial.md: writes each YAML block that starts with a file's name, runs each `$`
//! line, and looks for the lines that the page shows.

use std::path::Path;

use regex::Regex;

use crate::folder::{BINARY, Folder, Ran};

#[test]
fn the_tutorial_shows_what_happens() {
    let (folder, mut commands) = (Folder::new(), 0);
    for block in include_str!("../../docs/tutorial.md")
        .split("```")
        .skip(1)
        .step_by(2)
    {
        if let Some(file) = block
            .strip_prefix("yaml\n")
            .filter(|file| file.starts_with("# "))
        {
            folder.write(&file.lines().next().unwrap()["# ".len()..], file);
        }
        for exchange in block
            .strip_prefix("console")
            .into_iter()
            .flat_map(|session| session.split("\n$ ").skip(1))
        {
            let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
            follow(&folder, command, shown);
            commands += 1;
        }
    }
    assert!(commands > 5, "only {commands} commands were found");
}

fn follow(folder: &Folder, command: &str, shown: &str) {
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let script = format!("exec 2>&1; {command}");
    let ran = Ran::from(
        folder
            .command("sh")
            .args(["-c", &script])
            .env("PATH", path)
            .output()
            .unwrap(),
    );
    assert_eq!(
        ran.code != Some(0),
        shown.contains("error: "),
        "{command}:\n{}",
        ran.text
    );

    // Real times vary, and the number of plans changes with the operator.
    let varying = Regex::new(r"\((explored \d+, )?[\d.]+m?s\)|^\d+ plans").unwrap();
    let steady = |line: &str| varying.replace_all(line.trim_end(), "").into_owned();
    let mut printed = ran.text.lines().map(steady);
    for line in shown
        .lines()
        .filter(|line| !matches!(line.trim(), "" | "…"))
        .map(steady)
    {
        assert!(
            printed.any(|printed| printed == line),
            "{command} does not print {line:?}:\n{}",
            ran.text
        );
    }
}
