//! The syntax of names, label keys and the like. Each check returns the real server's complaints;
//! none means valid.
//!
//! Follows `k8s.io/apimachinery/pkg/util/validation/validation.go`.

/// A check of a text's syntax, which returns the complaints.
pub type Syntax = fn(&str) -> Vec<String>;

const DNS_LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const DNS_SUBDOMAIN: &str = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
const NAME_PART: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";

fn mismatch(rule: &str, pattern: &str, examples: &[&str]) -> String {
    let examples: Vec<_> = examples
        .iter()
        .map(|example| format!("'{example}', "))
        .collect();
    format!(
        "{rule} (e.g. {}regex used for validation is '{pattern}')",
        examples.join(" or ")
    )
}

fn longer_than(limit: usize, text: &str) -> Vec<String> {
    if text.len() > limit {
        vec![format!("must be no more than {limit} characters")]
    } else {
        Vec::new()
    }
}

fn is_lower_alphanumeric(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

/// Whether a text has an `edge` byte at both ends, and only those or `inner` ones between them.
fn is_bounded(text: &str, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_label(text: &str) -> bool {
    is_bounded(text, is_lower_alphanumeric, b"-")
}

fn is_subdomain(text: &str) -> bool {
    text.split('.').all(is_label)
}

fn is_name_part(text: &str) -> bool {
    is_bounded(text, u8::is_ascii_alphanumeric, b"-_.")
}

/// Checks an RFC 1123 label.
pub fn dns_label(text: &str) -> Vec<String> {
    let mut faults = longer_than(63, text);
    if !is_subdomain(text) {
        let rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
                    and must start and end with an alphanumeric character";
        faults.push(mismatch(rule, DNS_LABEL, &["my-name", "123-abc"]));
    } else if text.contains('.') {
        faults.push("must not contain dots".into());
    }
    faults
}

/// Checks an RFC 1123 subdomain, which most objects' names must be.
pub fn dns_subdomain(text: &str) -> Vec<String> {
    let mut faults = longer_than(253, text);
    if !is_subdomain(text) {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', \
                    and must start and end with an alphanumeric character";
        faults.push(mismatch(rule, DNS_SUBDOMAIN, &["example.com"]));
    }
    faults
}

/// Checks an RFC 1035 label: like [`dns_label`], but it starts with a letter.
pub fn dns_1035_label(text: &str) -> Vec<String> {
    let mut faults = longer_than(63, text);
    if !is_label(text) || text.starts_with(|c: char| c.is_ascii_digit()) {
        let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
                    start with an alphabetic character, and end with an alphanumeric character";
        faults.push(mismatch(
            rule,
            "[a-z]([-a-z0-9]*[a-z0-9])?",
            &["my-name", "abc-123"],
        ));
    }
    faults
}

/// Checks a wildcard, which is `*.` and a subdomain.
pub fn wildcard_subdomain(text: &str) -> Vec<String> {
    let mut faults = longer_than(253, text);
    if !text.strip_prefix("*.").is_some_and(is_subdomain) {
        let rule = "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must \
                    consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character";
        faults.push(mismatch(
            rule,
            &format!(r"\*\.{DNS_SUBDOMAIN}"),
            &["*.example.com"],
        ));
    }
    faults
}

/// Checks a name with an optional `domain/` prefix, as in label keys and finalizers.
pub fn qualified_name(text: &str) -> Vec<String> {
    let explanation = || {
        let rule = "must consist of alphanumeric characters, '-', '_' or '.', \
                    and must start and end with an alphanumeric character";
        mismatch(rule, NAME_PART, &["MyName", "my.name", "123-abc"])
    };
    let (mut faults, name): (Vec<String>, _) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix =
                "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {} {prefix}", explanation())];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".into()], name),
        Some((prefix, name)) => (
            dns_subdomain(prefix)
                .iter()
                .map(|fault| format!("prefix part {fault}"))
                .collect(),
            name,
        ),
    };
    if name.is_empty() {
        faults.push("name part must be non-empty".into());
    }
    faults.extend(
        longer_than(63, name)
            .iter()
            .map(|fault| format!("name part {fault}")),
    );
    if !is_name_part(name) {
        faults.push(format!("name part {}", explanation()));
    }
    faults
}

/// Checks the value of a label.
pub fn label_value(text: &str) -> Vec<String> {
    let mut faults = longer_than(63, text);
    if !text.is_empty() && !is_name_part(text) {
        let rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', \
                    and must start and end with an alphanumeric character";
        faults.push(mismatch(
            rule,
            &format!("({NAME_PART})?"),
            &["MyValue", "my_value", "12345"],
        ));
    }
    faults
}

/// Checks that a text can stand between two slashes of a URL, which is all that RBAC asks of names.
pub fn path_segment(text: &str) -> Vec<String> {
    if matches!(text, "." | "..") {
        return vec![format!("may not be '{text}'")];
    }
    ['/', '%']
        .iter()
        .filter(|c| text.contains(**c))
        .map(|c| format!("may not contain '{c}'"))
        .collect()
}

/// Checks a key of a ConfigMap or Secret.
pub fn config_key(text: &str) -> Vec<String> {
    let mut faults = longer_than(253, text);
    if text.is_empty()
        || !text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
    {
        let rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
        faults.push(mismatch(
            rule,
            "[-._a-zA-Z0-9]+",
            &["key.name", "KEY_NAME", "key-name"],
        ));
    }
    if matches!(text, "." | "..") {
        faults.push(format!("must not be '{text}'"));
    } else if text.starts_with("..") {
        faults.push("must not start with '..'".into());
    }
    faults
}

/// Checks the name of a container's port (an IANA service name).
pub fn port_name(text: &str) -> Vec<String> {
    let mut faults = longer_than(15, text);
    let rules = [
        (
            text.is_empty()
                || !text
                    .bytes()
                    .all(|byte| is_lower_alphanumeric(&byte) || byte == b'-'),
            "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
        ),
        (
            !text.bytes().any(|byte| byte.is_ascii_lowercase()),
            "must contain at least one letter (a-z)",
        ),
        (text.contains("--"), "must not contain consecutive hyphens"),
        (
            text.starts_with('-') || text.ends_with('-'),
            "must not begin or end with a hyphen",
        ),
    ];
    faults.extend(
        rules
            .iter()
            .filter(|(broken, _)| *broken)
            .map(|(_, rule)| rule.to_string()),
    );
    faults
}

/// Checks the name of an environment variable.
pub fn env_name(text: &str) -> Vec<String> {
    if !text.is_empty()
        && text
            .bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
    {
        return Vec::new();
    }
    vec!["a valid environment variable name must consist only of printable ASCII characters other than '='".into()]
}

/// Checks the name of an HTTP header.
pub fn header_name(text: &str) -> Vec<String> {
    if !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        return Vec::new();
    }
    let rule = "a valid HTTP header must consist of alphanumeric characters or '-'";
    vec![mismatch(rule, "[-A-Za-z0-9]+", &["X-Header-Name"])]
}

/// Checks a percentage, which is digits and a percent sign.
pub fn percent(text: &str) -> Vec<String> {
    if text
        .strip_suffix('%')
        .is_some_and(|digits| is_bounded(digits, u8::is_ascii_digit, b""))
    {
        return Vec::new();
    }
    let rule = "a valid percent string must be a numeric string followed by an ending '%'";
    vec![mismatch(rule, "[0-9]+%", &["1%", "93%"])]
}

/// Checks the `reason` of a condition.
pub fn condition_reason(text: &str) -> Vec<String> {
    let word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if is_bounded(text, word, b",:") && text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Vec::new();
    }
    let rule = "a condition reason must start with alphabetic character, optionally followed by a string of \
                alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
    let examples = [
        "my_name",
        "MY_NAME",
        "MyName",
        "ReasonA,ReasonB",
        "ReasonA:ReasonB",
    ];
    vec![mismatch(
        rule,
        "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
        &examples,
    )]
}

/// Checks a subdomain whose labels may start with an underscore, as in a DNS search path.
pub fn subdomain_with_underscores(text: &str) -> Vec<String> {
    let mut faults = longer_than(253, text);
    let label = |part: &str| {
        is_bounded(
            part.strip_prefix('_').unwrap_or(part),
            is_lower_alphanumeric,
            b"-_",
        )
    };
    if !text.split('.').all(label) {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', \
                    and must start and end with an alphanumeric character";
        let label = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
        faults.push(mismatch(
            rule,
            &format!(r"{label}(\.{label})*"),
            &["example.com"],
        ));
    }
    faults
}

/// Checks the start of a name by `syntax`. It may end in a dash, and may be `.` or `..` where a
/// path segment may not.
pub fn as_prefix(prefix: &str, syntax: Syntax) -> Vec<String> {
    let mut faults = match prefix.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => syntax(&format!(
            "{}a",
            &stem[..stem.floor_char_boundary(stem.len() - 1)]
        )),
        _ => syntax(prefix),
    };
    faults.retain(|fault| !fault.starts_with("may not be '"));
    faults
}

/// Checks an identifier of the C language.
pub fn c_identifier(text: &str) -> Vec<String> {
    let word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if is_bounded(text, word, b"") && !text.starts_with(|c: char| c.is_ascii_digit()) {
        return Vec::new();
    }
    let rule = "a valid C identifier must start with alphabetic character or '_', followed by a string of \
                alphanumeric characters or '_'";
    vec![mismatch(
        rule,
        "[A-Za-z_][A-Za-z0-9_]*",
        &["my_name", "MY_NAME", "MyName"],
    )]
}

/// Checks a domain name of at least two labels.
pub fn fully_qualified(text: &str) -> Vec<String> {
    let text = text.strip_suffix('.').unwrap_or(text);
    let faults = dns_subdomain(text);
    if !faults.is_empty() {
        faults
    } else if text.contains('.') {
        text.split('.').flat_map(dns_label).collect()
    } else {
        vec!["should be a domain with at least two segments separated by dots".into()]
    }
}
