//! Semantic versions, with the error texts of the parser that Kubernetes uses.
//!
//! Follows `github.com/blang/semver/v4/semver.go`.

use std::fmt;

use super::go::quote;

/// A version without its build metadata, ordered by precedence.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The major, minor and patch numbers.
    pub numbers: [u64; 3],
    stage: Stage,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PreRelease(Vec<Identifier>),
    Release,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    /// Parses a strict version such as `1.2.3-rc.1+build`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let [major, minor, rest] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err(if text.is_empty() {
                "Version string empty"
            } else {
                "No Major.Minor.Patch elements found"
            }
            .into());
        };
        let (rest, build) = split_off(rest, '+');
        let (patch, pre_release) = split_off(rest, '-');
        let numbers = [
            component("Major", major)?,
            component("Minor", minor)?,
            component("Patch", patch)?,
        ];
        let stage = match pre_release {
            Some(text) => {
                Stage::PreRelease(text.split('.').map(identifier).collect::<Result<_, _>>()?)
            }
            None => Stage::Release,
        };
        build
            .into_iter()
            .flat_map(|text| text.split('.'))
            .try_for_each(|word| check_word("Build meta data", word))?;
        Ok(Self { numbers, stage })
    }

    /// Parses a version that may have a leading `v`, leading zeros, or no minor and patch numbers.
    pub fn parse_normalized(text: &str) -> Result<Self, String> {
        let without_zeros = |part: &str| match part.trim_start_matches('0') {
            _ if part.len() <= 1 => part.to_owned(),
            rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
            rest => format!("0{rest}"),
        };
        let mut parts: Vec<String> = text
            .strip_prefix('v')
            .unwrap_or(text)
            .splitn(3, '.')
            .map(without_zeros)
            .collect();
        if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
            return Err("short version cannot contain PreRelease/Build meta data".into());
        }
        parts.resize(3, "0".into());
        Self::parse(&parts.join("."))
    }
}

fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark)
        .map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_numeric(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn component(name: &str, text: &str) -> Result<u64, String> {
    if !is_numeric(text) {
        return Err(format!(
            "Invalid character(s) found in {} number {}",
            name.to_lowercase(),
            quote(text)
        ));
    }
    number(&format!("{name} number"), text)
}

fn number(subject: &str, digits: &str) -> Result<u64, String> {
    if digits.len() > 1 && digits.starts_with('0') {
        return Err(format!(
            "{subject} must not contain leading zeroes {}",
            quote(digits)
        ));
    }
    let why = if digits.is_empty() {
        "invalid syntax"
    } else {
        "value out of range"
    };
    digits
        .parse()
        .map_err(|_| format!("strconv.ParseUint: parsing {}: {why}", quote(digits)))
}

fn identifier(text: &str) -> Result<Identifier, String> {
    check_word("Prerelease", text)?;
    if is_numeric(text) {
        number("Numeric PreRelease version", text).map(Identifier::Number)
    } else {
        Ok(Identifier::Word(text.into()))
    }
}

fn check_word(subject: &str, text: &str) -> Result<(), String> {
    if text.is_empty() {
        return Err(format!("{subject} is empty"));
    }
    if !text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    {
        return Err(format!(
            "Invalid character(s) found in {} {}",
            subject.to_lowercase(),
            quote(text)
        ));
    }
    Ok(())
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let Stage::PreRelease(identifiers) = &self.stage else {
            return Ok(());
        };
        for (index, identifier) in identifiers.iter().enumerate() {
            let mark = if index == 0 { '-' } else { '.' };
            match identifier {
                Identifier::Number(number) => write!(f, "{mark}{number}")?,
                Identifier::Word(word) => write!(f, "{mark}{word}")?,
            }
        }
        Ok(())
    }
}
