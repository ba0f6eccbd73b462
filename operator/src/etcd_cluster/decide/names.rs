//! Members' names: the cluster's, a two-character serial number, and eight characters of a hash.
//!
//! The serial number makes names sort by age, so that scaling down removes the newest member.

use crate::kit::sha256;

const DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";

/// The name of a first member. The same `source` gives the same name, so a repeated create cannot
/// make a second.
pub(crate) fn first(cluster: &str, source: &str) -> String {
    name(cluster, 0, source)
}

/// A name that sorts after those of `members`.
pub(super) fn next<'a>(
    cluster: &str,
    members: impl Iterator<Item = &'a str>,
    entropy: &str,
) -> String {
    let serial = |member: &str| {
        usize::from_str_radix(
            member.strip_prefix(cluster)?.get(1..3)?,
            DIGITS.len() as u32,
        )
        .ok()
    };
    name(
        cluster,
        members.filter_map(serial).max().map_or(0, |last| last + 1),
        entropy,
    )
}

fn name(cluster: &str, serial: usize, source: &str) -> String {
    let digit = |value: usize| char::from(DIGITS[value % DIGITS.len()]);
    format!(
        "{cluster}-{}{}{}",
        digit(serial / DIGITS.len()),
        digit(serial),
        &sha256(source)[..8]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_name_depends_only_on_its_source() {
        assert_eq!(first("db", "abc"), "db-00ba7816bf");
        assert_ne!(first("db", "abd"), first("db", "abc"));
    }

    #[test]
    fn the_next_name_follows_the_highest() {
        let after = |members: &[&'static str]| next("db", members.iter().copied(), "abc");
        assert_eq!(after(&["db-02aaaaaaaa", "db-00zzzzzzzz"]), "db-03ba7816bf");
        assert_eq!(after(&["db-0zaaaaaaaa"]), "db-10ba7816bf");
        assert_eq!(after(&["db-zzaaaaaaaa"]), "db-00ba7816bf");
        assert_eq!(after(&["db-é", "other", "db"]), "db-00ba7816bf");
    }
}
