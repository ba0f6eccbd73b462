//! The names that objects can have, and patterns of names.

use super::{Kind, Parsed, Problem, template::PENDING};
use crate::model::Location;

/// Whether a name stands for many.
pub(crate) fn is_pattern(name: &str) -> bool {
    name.contains('*')
}

/// Whether `name` is `pattern`, in which each `*` stands for any text, the empty one too.
pub(crate) fn name_matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name
        .strip_prefix(first)
        .and_then(|name| name.strip_suffix(last));
    let after = |text, part| str::split_once(text, part).map(|(_, after)| after);
    between.is_some_and(|between| middle.split('*').try_fold(between, after).is_some())
}

/// Whether the path of a URL is `pattern`, as it was sent or with its escapes undone.
pub(crate) fn path_matches(pattern: &str, path: &str) -> bool {
    let decoded = || percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    name_matches(pattern, path) || name_matches(pattern, &decoded())
}

/// What the API server demands of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NameRule {
    Label,
    Subdomain,
    PathSegment,
}

impl NameRule {
    pub fn of(kind: &Kind) -> Self {
        match (kind.group.as_str(), kind.plural.as_str()) {
            ("", "namespaces" | "services") | ("apps", "statefulsets") => Self::Label,
            (
                "rbac.authorization.k8s.io"
                | "certificates.k8s.io"
                | "apiregistration.k8s.io"
                | "policy",
                _,
            )
            | ("" | "events.k8s.io", "events")
            | ("networking.k8s.io", "ipaddresses")
            | ("storage.k8s.io", "csidrivers")
            | ("coordination.k8s.io", "leasecandidates") => Self::PathSegment,
            _ if kind.plural.contains(PENDING) => Self::PathSegment,
            _ => Self::Subdomain,
        }
    }

    pub fn admits(self, name: &str) -> bool {
        let is_label = |label: &str| {
            let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            !label.is_empty() && label.chars().all(is_inner) && label.trim_matches('-') == label
        };
        match self {
            Self::Label => name.len() <= 63 && is_label(name),
            Self::Subdomain => name.len() <= 253 && name.split('.').all(is_label),
            Self::PathSegment => !matches!(name, "" | "." | "..") && !name.contains(['/', '%']),
        }
    }

    /// Whether some name fits a pattern. A `${CEL}` may turn out to be anything.
    pub fn admits_pattern(self, pattern: &str) -> bool {
        ["a", ""]
            .iter()
            .any(|filler| self.admits(&pattern.replace(['*', PENDING], filler)))
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Label => "up to 63 lower-case letters, digits and inner `-`",
            Self::Subdomain => "up to 253 lower-case letters, digits, and inner `-` and `.`",
            Self::PathSegment => "any text without `/` and `%`",
        }
    }

    /// Refuses a name or a pattern that no `what` can have.
    pub(super) fn check(self, pattern: &str, what: &str, at: &Location) -> Parsed<()> {
        if self.admits_pattern(pattern) {
            return Ok(());
        }
        let shown = pattern.replace(PENDING, "${…}");
        let problem = Problem::new(
            &at.narrow(pattern),
            format!("no {what} can have the name `{shown}`"),
        );
        Err(problem.help(match pattern.rsplit_once('/') {
            Some((_, name)) => format!("write the name alone: `{name}`"),
            None => format!(
                "such a name is {}; `*` stands for any text",
                self.explanation()
            ),
        }))
    }
}

/// Refuses a namespace and a name that no object of the kind can have.
pub(super) fn check(
    kind: &Kind,
    namespace: Option<&str>,
    name: Option<&str>,
    at: &Location,
) -> Parsed<()> {
    namespace.map_or(Ok(()), |namespace| {
        NameRule::Label.check(namespace, "namespace", at)
    })?;
    let what = if kind.kind.contains(PENDING) {
        "object"
    } else {
        &kind.kind
    };
    name.map_or(Ok(()), |name| NameRule::of(kind).check(name, what, at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name) in [
            ("*", ""),
            ("web-*", "web-"),
            ("*-0", "a-0-0"),
            ("a*b*c", "abbc"),
            ("a**", "a"),
        ] {
            assert!(name_matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [
            ("web", "web-0"),
            ("a*a", "a"),
            ("*b*a*", "ab"),
            ("web-*", "a-web-0"),
            ("a.*", "ab"),
        ] {
            assert!(!name_matches(pattern, name), "{pattern} {name}");
        }
    }
}
