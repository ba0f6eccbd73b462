//! Image references.
//!
//! Follows `github.com/distribution/reference/normalize.go` and
//! `github.com/distribution/reference/regexp.go`.

const LONGEST_PATH: usize = 255;
/// Each algorithm of a digest, with the number of its digits.
const ALGORITHMS: [(&str, usize); 3] = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)];

/// Whether a well-formed reference has the tag `latest`, or neither a tag nor a digest.
pub(super) fn is_latest(image: &str) -> bool {
    let (named, digest) = image.split_once('@').unzip();
    let named = named.unwrap_or(image);
    let tagged = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.unzip();
    tag.map_or(digest.is_none(), |tag| tag == "latest")
        && !is_hex(image, 64)
        && digest.is_none_or(is_digest)
        && is_name(name.unwrap_or(named))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length
        && text
            .bytes()
            .all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(text: &str) -> bool {
    let fits = |(name, length): (&str, usize)| {
        text.strip_prefix(name)
            .is_some_and(|hex| is_hex(hex, length))
    };
    ALGORITHMS.into_iter().any(fits)
}

fn is_name(name: &str) -> bool {
    let is_path = |path: &str, implied: &str| {
        path.len() + implied.len() <= LONGEST_PATH && path.split('/').all(is_component)
    };
    let has_host = |first: &str| {
        first == "localhost" || first.contains(|c: char| c == '.' || c == ':' || c.is_uppercase())
    };
    match name.split_once('/') {
        Some((first, rest)) if has_host(first) && is_host(first) => is_path(rest, ""),
        Some(_) => is_path(name, ""),
        None => is_path(name, "library/"),
    }
}

fn is_host(text: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|it| it.is_ascii_digit());
    let with_port = text.rsplit_once(':').filter(|(_, port)| is_port(port));
    let host = with_port.map_or(text, |(host, _)| host);
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.chars().all(|c| is_plain(c) || c == '-')
    };
    match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => {
            !address.is_empty() && address.chars().all(|c| c.is_ascii_hexdigit() || c == ':')
        }
        None => host.split('.').all(is_label),
    }
}

fn is_component(part: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator =
        |gap: &str| matches!(gap, "." | "_" | "__") || gap.bytes().all(|it| it == b'-');
    part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_separator)
}
