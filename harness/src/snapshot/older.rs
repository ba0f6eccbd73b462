//! Reads the snapshots that earlier releases stored.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::{NOT_READY_TAINT, supplied::Supplied};

/// The objects part without the lines that snapshots no longer have.
pub(super) fn upgraded(objects: &str, supplied: &Supplied) -> String {
    let objects = without_terminating_readiness(objects);
    if supplied.has_field("key", NOT_READY_TAINT) {
        objects
    } else {
        without_stale_taints(&objects)
    }
}

/// A snapshot without the template hashes in those names of pods that are long enough to cut them
/// short. Such a piece is not masked, and earlier releases had other hashes.
pub(super) fn without_cut_hashes(snapshot: &str) -> Cow<'_, str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("([a-z0-9.-]{47,}-)(?:<hash-[0-9]+>-|[4-9bcdf]{1,10})(<name-)")
            .expect("the pattern is valid")
    });
    NAME.replace_all(snapshot, "$1$2")
}

fn without_terminating_readiness(objects: &str) -> String {
    let (mut is_pod, mut is_terminating) = (false, false);
    let mut kept = String::new();
    for line in objects.split_inclusive('\n') {
        if !line.starts_with([' ', '\n']) {
            is_pod = line
                .rsplit('/')
                .nth(1)
                .map(|kind| kind.trim_start_matches('"'))
                == Some("pod");
            is_terminating = false;
        }
        is_terminating |= line.starts_with("    deletionTimestamp: ");
        if !(is_pod && is_terminating && line.starts_with("    ready: ")) {
            kept.push_str(line);
        }
    }
    kept
}

/// The objects part without the taint that every given Node used to keep.
fn without_stale_taints(objects: &str) -> String {
    let taint = format!("      - {{effect: NoSchedule, key: {NOT_READY_TAINT}}}");
    let mut lines: Vec<String> = Vec::new();
    let mut rest = objects.lines().peekable();
    while let Some(line) = rest.next() {
        if line != taint {
            lines.push(line.to_owned());
            continue;
        }
        let indent = |line: &str| line.len() - line.trim_start().len();
        let next = rest.peek().map_or(0, |next| indent(next));
        // The keys that held nothing else go with it.
        for key in ["    taints:", "  spec:"] {
            lines.pop_if(|last| *last == key && next <= indent(key));
        }
        if let Some(title) = lines
            .last_mut()
            .filter(|last| indent(last) == 0 && next == 0)
        {
            title.push_str(" {}");
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_name_loses_its_hash() {
        let pod = |length: usize, hash: &str| format!("pod/{}-{hash}<name-1>:", "a".repeat(length));
        assert_eq!(without_cut_hashes(&pod(53, "7f9c")), pod(53, ""));
        assert_eq!(without_cut_hashes(&pod(47, "<hash-1>-")), pod(47, ""));
        assert_eq!(
            without_cut_hashes(&pod(46, "<hash-1>-")),
            pod(46, "<hash-1>-")
        );
    }

    #[test]
    fn only_a_terminating_pod_loses_its_readiness() {
        let deleted = "  metadata:\n    deletionTimestamp: <time>\n";
        let text = |first: &str| {
            let ready = "  status:\n    ready: true\n";
            format!(
                "x/pod/a:\n{deleted}  status:\n{first}\npod/b:\n{ready}\nwidget/c:\n{deleted}{ready}"
            )
        };
        assert_eq!(
            without_terminating_readiness(&text("    ready: true\n")),
            text("")
        );
    }

    #[test]
    fn only_the_taint_and_the_keys_that_it_leaves_empty_go() {
        let taints =
            "    taints:\n      - {effect: NoSchedule, key: node.kubernetes.io/not-ready}\n";
        let other = "      - {effect: NoExecute, key: a}\n";
        for (old, new) in [
            (
                format!("node/a:\n  spec:\n{taints}\npod/a: {{}}\n"),
                "node/a: {}\n\npod/a: {}\n".to_owned(),
            ),
            (
                format!("node/a:\n  spec:\n{taints}  status: 1\n"),
                "node/a:\n  status: 1\n".into(),
            ),
            (
                format!("node/a:\n  spec:\n{taints}    b: 1\n"),
                "node/a:\n  spec:\n    b: 1\n".into(),
            ),
            (
                format!("node/a:\n  spec:\n{taints}{other}"),
                format!("node/a:\n  spec:\n    taints:\n{other}"),
            ),
        ] {
            assert_eq!(without_stale_taints(&old), new);
        }
    }
}
