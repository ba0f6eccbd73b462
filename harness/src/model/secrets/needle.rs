//! The byte strings (needles) by which a Secret's value is searched for, and where a match counts
//! as a copy of it.

use std::{collections::BTreeSet, ops::Range, sync::LazyLock};

use base64::prelude::*;
use regex::Regex;
use serde_json::Value;

/// A value of this many bytes does not occur by chance.
pub(super) const LONG: usize = 8;

/// How far before a match its key is looked for.
const LOOK_BACK: usize = 64;

/// Keys whose values are names that other objects repeat in the open.
const PUBLIC_KEYS: &[&str] = &[
    "cloud",
    "database",
    "dbname",
    "endpoint",
    "host",
    "name",
    "namespace",
    "port",
    "region",
    "user",
    "username",
];

/// How the keys of passwords and the like end, without case and punctuation.
const SECRET_KEYS: &[&str] = &[
    "accesskey",
    "apikey",
    "credential",
    "credentials",
    "keydata",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pin",
    "privatekey",
    "pw",
    "pwd",
    "secret",
    "secretkey",
    "token",
];

/// Values that set an option, and are never a secret.
const SWITCHES: &[&str] = &[
    "disabled", "enabled", "false", "no", "none", "null", "off", "on", "true", "yes",
];

/// Words that objects and reports are full of.
const COMMON_WORDS: &[&str] = &[
    "active", "always", "apply", "bound", "create", "data", "debug", "default", "delete", "error",
    "event", "expect", "failed", "http", "https", "info", "name", "never", "normal", "patch",
    "pending", "ready", "running", "secret", "service", "start", "status", "unknown", "update",
    "value", "warn", "warning",
];

/// Where a match is masked, from the most places to the fewest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Anywhere,
    /// Only between characters that are not letters or digits.
    Word,
    /// Only as a word that is not part of a name, a path or a date.
    LoneWord,
    /// Only where a password would stand, as in `password=1` or `://user:1@`.
    PasswordPosition,
}

#[derive(Clone)]
pub(super) struct Needle {
    pub bytes: Vec<u8>,
    pub reach: Reach,
    /// The key under which the Secret holds the value.
    key: String,
}

/// A text that is searched.
pub(super) struct Place<'p> {
    /// The field that the text is the value of, if that is known.
    pub key: &'p str,
    pub text: &'p [u8],
    /// Whether the text was decoded from base64 or the like. A zero byte then ends each decoded
    /// run.
    pub is_binary: bool,
}

/// The needles for one value: itself, its base64, its lines, and the passwords within it.
pub(super) fn of_value(key: &str, value: &[u8], open_words: &BTreeSet<String>) -> Vec<Needle> {
    static IN_URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^/@:\s]*:([^/@\s]+)@").expect("the pattern is valid"));
    let mut needles = Needles {
        open_words,
        found: Vec::new(),
    };
    needles.add(key, value.trim_ascii());
    if needles
        .found
        .first()
        .is_some_and(|whole| whole.reach == Reach::Anywhere)
    {
        needles.add(key, BASE64_STANDARD.encode(value).as_bytes());
    }
    let text = str::from_utf8(value).unwrap_or_default().trim();
    for url in IN_URL.captures_iter(text) {
        needles.add(
            "password",
            &percent_encoding::percent_decode_str(&url[1]).collect::<Vec<_>>(),
        );
    }
    if PUBLIC_KEYS.contains(&key) {
        return needles.found;
    }
    if let Some(document) = text
        .starts_with('{')
        .then(|| text.parse::<Value>().ok())
        .flatten()
    {
        needles.add_fields("", &document);
    }
    if text.contains('\n') {
        text.lines().for_each(|line| needles.add_line(line.trim()));
    } else {
        text.split([' ', ';', '&'])
            .filter_map(setting)
            .for_each(|(key, value)| needles.add_setting(key, value));
        needles.add_login(text);
    }
    needles.found
}

struct Needles<'w> {
    open_words: &'w BTreeSet<String>,
    found: Vec<Needle>,
}

impl Needles<'_> {
    fn add(&mut self, key: &str, value: &[u8]) {
        let text = str::from_utf8(value).unwrap_or_default();
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if value.is_empty() || PUBLIC_KEYS.contains(&key) || is_among(SWITCHES) {
            return;
        }
        let reach = if value.len() >= LONG {
            Reach::Anywhere
        } else if ends_with_any(key.as_bytes(), PUBLIC_KEYS) {
            return;
        } else if looks_random(value) {
            Reach::Anywhere
        } else if is_no_word(key, value) {
            if value.len() > 4 {
                Reach::Anywhere
            } else {
                Reach::Word
            }
        } else if value.len() < 4 || is_among(COMMON_WORDS) || self.open_words.contains(text) {
            Reach::PasswordPosition
        } else if names_a_secret(key.as_bytes()) && !value.iter().all(u8::is_ascii_hexdigit) {
            Reach::Word
        } else {
            Reach::LoneWord
        };
        self.found.push(Needle {
            bytes: value.to_vec(),
            reach,
            key: key.to_owned(),
        });
    }

    /// Adds a line of a file, unless files of its format have such a line whatever they hold.
    fn add_line(&mut self, line: &str) {
        let is_structure = line.starts_with("-----")
            || line.ends_with([':', '{', '['])
            || (line.starts_with('[') && line.ends_with(']'))
            || !line.contains(char::is_alphanumeric);
        let is_telling = |text: &str| text.len() >= LONG || looks_random(text.as_bytes());
        let counts = match setting(line) {
            Some((key, value)) => {
                self.add_setting(key, value);
                !ends_with_any(key.as_bytes(), PUBLIC_KEYS)
                    && !ends_with_any(key.as_bytes(), &["apiversion", "kind", "type"])
                    && !names_a_secret(key.as_bytes())
                    && is_telling(value)
            }
            // Shorter lines are keywords, such as `else` in a script.
            None => {
                self.add_login(line);
                line.len() > 4 || is_no_word("", line.as_bytes())
            }
        };
        if counts && !is_structure {
            self.add("", line.as_bytes());
        }
    }

    /// Adds the password that ends a line such as `user:password`, or one of a `.pgpass` file.
    fn add_login(&mut self, line: &str) {
        if let Some((_, password)) = line.rsplit_once(':').filter(|_| !line.contains("://")) {
            self.add_setting("", password);
        }
    }

    fn add_setting(&mut self, key: &str, value: &str) {
        // A registry's login, as Docker keeps it.
        let login = (key == "auth")
            .then(|| String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok())
            .flatten();
        if let Some((_, password)) = login.as_deref().and_then(|login| login.split_once(':')) {
            self.add_setting("password", password);
        }
        if is_token(key, value)
            || names_a_secret(key.as_bytes())
            || (key == "auth" && value.len() >= LONG)
        {
            let whole = self.found.len();
            self.add(key, value.as_bytes());
            // A placeholder such as `token: example` must not garble the names that hold that word.
            if let Some(word) = self
                .found
                .get_mut(whole)
                .filter(|_| value.bytes().all(|byte| byte.is_ascii_lowercase()))
            {
                word.reach = word.reach.max(Reach::LoneWord);
            }
            value
                .lines()
                .filter(|line| line.len() < value.len())
                .for_each(|line| self.add_line(line.trim()));
        }
    }

    fn add_fields(&mut self, key: &str, value: &Value) {
        match value {
            Value::String(text) => self.add_setting(key, text.trim()),
            Value::Array(items) => items.iter().for_each(|item| self.add_fields(key, item)),
            Value::Object(map) => map
                .iter()
                .for_each(|(key, field)| self.add_fields(key, field)),
            _ => {}
        }
    }
}

/// The key and the value of a line such as `key = value` or `"key": "value",`.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(['=', ':'])?;
    let key = key
        .trim_start_matches(['-', ' '])
        .trim_start_matches("export ")
        .trim()
        .trim_matches(['"', '\'']);
    let value = rest
        .trim()
        .trim_end_matches([',', ';'])
        .trim_matches(['"', '\'']);
    let is_name = key
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_yaml_or_ini =
        line[..line.len() - rest.len()].ends_with('=') || rest.starts_with([' ', '"']);
    (is_name && is_yaml_or_ini && !value.trim_matches(['=', '|', '>', '-']).is_empty())
        .then_some((key, value))
}

/// Whether a short value is unlike a word, a number, a version and a quantity.
fn looks_random(value: &[u8]) -> bool {
    value.len() >= 6
        && value.iter().any(u8::is_ascii_digit)
        && value
            .iter()
            .filter(|byte| byte.is_ascii_alphabetic())
            .count()
            >= 3
}

/// Whether a value that is too short to [look random](looks_random) is still no word, name, number
/// or quantity.
fn is_no_word(key: &str, value: &[u8]) -> bool {
    let letters = value
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .count();
    let has_capital = value.iter().any(u8::is_ascii_uppercase);
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let has_sign = value.iter().any(|byte| b"!#$%&*?@^~".contains(byte));
    // `1Gi`, `UTF8` and `HS256` have their digits at one end.
    let has_inner_digit = value
        .windows(2)
        .skip(1)
        .any(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic())
        && value[0].is_ascii_alphabetic();
    let is_mixed = has_digit && (has_inner_digit || letters >= 4 || names_a_secret(key.as_bytes()));
    value.len() >= 3 && letters >= 2 && (has_sign || (has_capital && is_mixed))
}

/// Whether a part of a value looks like a key that was drawn at random, and unlike a host, a path
/// or a version.
fn is_token(key: &str, value: &str) -> bool {
    let consists_of = |signs: &[u8]| {
        value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || signs.contains(&byte))
    };
    // Under another key, such a value is more often a constant, as `SCRAM-SHA-256` is.
    let may_be_a_key = key.is_empty() || ends_with_any(key.as_bytes(), &["key", "salt", "seed"]);
    let has_capital = value.contains(|c: char| c.is_ascii_uppercase());
    looks_random(value.as_bytes())
        && ((value.len() >= 12 && consists_of(b"+="))
            || (may_be_a_key
                && has_capital
                && !value.starts_with('/')
                && consists_of(b"+=/-_!#$%*@^")))
}

pub(super) fn is_short_word(text: &str) -> bool {
    text.len() < LONG && !looks_random(text.as_bytes())
}

/// Whether a key, or the text that ends in one, is that of a password or the like.
pub(crate) fn names_a_secret(key: &[u8]) -> bool {
    ends_with_any(key, SECRET_KEYS)
}

fn ends_with_any(key: &[u8], endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let mut letters = key
            .iter()
            .rev()
            .filter(|byte| !b"-_".contains(byte))
            .map(u8::to_ascii_lowercase);
        ending
            .bytes()
            .rev()
            .all(|letter| letters.next() == Some(letter))
    })
}

impl Needle {
    /// Whether the match at `range` is a copy of the value, and not there by chance.
    pub fn is_meant(&self, place: &Place<'_>, range: Range<usize>) -> bool {
        let before = &place.text[range.start.saturating_sub(LOOK_BACK)..range.start];
        let after = &place.text[range.end..];
        // MySQL's clients take the password right after their flag.
        let follows_flag = matches!(before, [b'-', b'p'] | [.., b' ' | b'"', b'-', b'p']);
        if follows_flag && range.len() >= 3 && matches!(after, [] | [b' ' | b'"' | b'\n', ..]) {
            return true;
        }
        let is_word = ![before.last(), after.first()]
            .into_iter()
            .flatten()
            .any(u8::is_ascii_alphanumeric);
        let joins = |sign: &u8, next: &u8| b"-_./".contains(sign) && next.is_ascii_alphanumeric();
        let is_lone = is_word
            && !matches!(before, [.., next, sign] if joins(sign, next))
            && !matches!(after, [sign, next, ..] if joins(sign, next));
        match self.reach {
            Reach::Anywhere => true,
            Reach::Word => is_word,
            Reach::LoneWord => is_lone,
            Reach::PasswordPosition => is_lone && self.stands_as_a_password(place, before, after),
        }
    }

    fn stands_as_a_password(&self, place: &Place<'_>, before: &[u8], after: &[u8]) -> bool {
        let length = self.bytes.len();
        if before.ends_with(b":") && after.starts_with(b"@") {
            return length >= 3 || before.windows(3).any(|window| window == b"://");
        }
        if place.is_binary
            && after.first() == Some(&0)
            && matches!(before.last(), None | Some(0 | b':'))
        {
            return length >= 2 && names_a_secret(self.key.as_bytes());
        }
        let gap = before
            .iter()
            .rev()
            .take_while(|byte| b" \t\"'=:".contains(byte))
            .count();
        let (key, gap) = before.split_at(before.len() - gap);
        let is_whole_value = key.is_empty() && matches!(after, [] | b"\"" | b"\n");
        let is_flag = key
            .rsplit(|byte| *byte == b' ')
            .next()
            .is_some_and(|word| word.starts_with(b"-"));
        let is_assigned =
            gap.iter().any(|byte| b"=:'".contains(byte)) || (is_flag && !gap.is_empty());
        let key = if is_whole_value {
            place.key.as_bytes()
        } else {
            key
        };
        let is_own_key = length >= 2 && !self.key.is_empty() && key.ends_with(self.key.as_bytes());
        // A field that merely has the Secret's key, such as `mode`, may well have its value by
        // chance.
        (is_whole_value || is_assigned)
            && (names_a_secret(key) || (is_own_key && gap.starts_with(b"\":")))
    }
}
