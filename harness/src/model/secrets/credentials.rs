//! Credentials that no Secret holds, known by their form.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// How the value of an `Authorization` header starts.
const SCHEMES: &[&str] = &[
    "apikey",
    "aws",
    "basic",
    "bearer",
    "digest",
    "negotiate",
    "oss",
    "sharedkey",
    "token",
];

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let parameter = r"(?:x-(?:amz|goog)-(?:signature|credential|security-token)|[?&](?:sig|signature|access_token))=";
    let header = r#"(?:authorization|x-amz-security-token)\\?["']?: ?\[?\\?["']?"#;
    let token = r"eyJ[0-9A-Za-z_-]+\.eyJ[0-9A-Za-z_.-]+";
    let pattern =
        format!(r#"(?i-u:{parameter})([^&\s"'<\\]+)|(?i-u:{header})([^"'\n<\\]+)|({token})"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Where a signed URL's parameters, the value of an `Authorization` header and a service account's
/// token stand.
pub(crate) fn credentials(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut from = 0;
    while text.len() >= 8
        && let Some(captures) = CREDENTIAL
            .is_match_at(text, from)
            .then(|| CREDENTIAL.captures_at(text, from))
            .flatten()
    {
        let parameter = captures
            .get(1)
            .filter(|value| !is_word_or_variable(value.as_str()));
        let header = captures
            .get(2)
            .filter(|value| is_authorization(value.as_str()));
        found.extend(
            parameter
                .or(header)
                .or(captures.get(3))
                .map(|value| value.range()),
        );
        from = captures.get_match().end();
        if let Some(prose) = captures.get(2).filter(|_| header.is_none()) {
            // A sentence after "authorization:" may still quote a token.
            found.extend(words_with_credentials(prose.as_str(), prose.start()));
        }
    }
    found
}

fn words_with_credentials(prose: &str, mut offset: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for word in prose.split_inclusive(' ') {
        let values = CREDENTIAL
            .captures_iter(word)
            .filter_map(|captures| captures.get(1).or(captures.get(3)));
        found.extend(values.map(|value| offset + value.start()..offset + value.end()));
        offset += word.len();
    }
    found
}

/// Whether what follows `authorization:` is a credential, and not a setting such as `enabled`.
pub(super) fn is_authorization(value: &str) -> bool {
    let is_token = |word: &str| {
        word.len() >= 20
            || (word.len() >= 8
                && word.contains(char::is_numeric)
                && word.contains(char::is_alphabetic))
    };
    let mut words = value.split_whitespace();
    let first = words.next().unwrap_or_default();
    match words.next() {
        Some(second) if is_variable(second) => false,
        Some(_)
            if SCHEMES
                .iter()
                .any(|scheme| scheme.eq_ignore_ascii_case(first)) =>
        {
            true
        }
        second => !is_variable(first) && (is_token(first) || second.is_some_and(is_token)),
    }
}

fn is_word_or_variable(value: &str) -> bool {
    value.len() <= 3
        || (value.len() <= 12 && value.bytes().all(|byte| byte.is_ascii_lowercase()))
        || is_variable(value)
}

/// Whether a word is a placeholder such as `$(TOKEN)` or `{{ .token }}`.
fn is_variable(word: &str) -> bool {
    word.starts_with(['$', '{'])
}
