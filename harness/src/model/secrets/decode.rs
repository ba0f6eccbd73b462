//! Undoes the escapings and encodings that a copy of a value may have gone through, and keeps track
//! of where each decoded byte came from.

use std::ops::Range;

/// One way to read a text.
pub(super) struct Decoding {
    /// Decodes a text, or gives `None` if the text holds nothing in this encoding.
    pub decode: fn(&[u8]) -> Option<Decoded>,
    /// Whether the decoding turns runs of digits into arbitrary bytes, and leaves out the text
    /// between them.
    pub is_binary: bool,
}

impl Decoding {
    /// How much of the nesting limit this decoding uses. A binary one gives mostly noise, and so
    /// costs more.
    pub fn cost(&self) -> usize {
        if self.is_binary { 2 } else { 1 }
    }
}

pub(super) const ALL: &[Decoding] = &[
    Decoding {
        decode: |text| unescape(text, b"\\", backslash),
        is_binary: false,
    },
    Decoding {
        decode: |text| unescape(text, b"%", percent),
        is_binary: false,
    },
    Decoding {
        decode: form,
        is_binary: false,
    },
    Decoding {
        decode: |text| unescape(text, b"&", entity),
        is_binary: false,
    },
    Decoding {
        decode: |text| unescape(text, b"'\"$", doubled),
        is_binary: false,
    },
    Decoding {
        decode: base64,
        is_binary: true,
    },
    Decoding {
        decode: hex,
        is_binary: true,
    },
    Decoding {
        decode: decimal,
        is_binary: true,
    },
];

#[derive(Default)]
pub(super) struct Decoded {
    pub bytes: Vec<u8>,
    /// For each byte, the part of the text that it was decoded from.
    sources: Vec<Range<usize>>,
}

impl Decoded {
    /// The part of the text that a non-empty range of the bytes was decoded from.
    pub fn source(&self, range: Range<usize>) -> Range<usize> {
        let first = &self.sources[range.start];
        let last = &self.sources[range.end - 1];
        first.start.min(last.start)..first.end.max(last.end)
    }

    fn push(&mut self, byte: u8, source: Range<usize>) {
        self.bytes.push(byte);
        self.sources.push(source);
    }

    /// Adds a zero byte after a decoded run, so that no match spans two runs.
    fn end_run(&mut self) {
        if let Some(last) = self.sources.last().cloned() {
            self.push(0, last);
        }
    }

    fn unless_empty(self) -> Option<Self> {
        (!self.bytes.is_empty()).then_some(self)
    }
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// What the escape at the start of a text stands for, and its length.
type Escape = Option<(Unit, usize)>;

fn unescape(text: &[u8], starts: &[u8], read: fn(&[u8]) -> Escape) -> Option<Decoded> {
    let escape_at = |at: usize| {
        starts
            .contains(&text[at])
            .then(|| read(&text[at..]))
            .flatten()
    };
    (0..text.len()).find_map(escape_at)?;
    let mut decoded = Decoded::default();
    let mut at = 0;
    while at < text.len() {
        let (unit, length) = escape_at(at).unwrap_or((Unit::Byte(text[at]), 1));
        match unit {
            Unit::Byte(byte) => decoded.push(byte, at..at + length),
            Unit::Char(c) => c
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| decoded.push(byte, at..at + length)),
        }
        at += length;
    }
    Some(decoded)
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    let first = char::from(*digits.first()?).to_digit(radix)?;
    digits[1..].iter().try_fold(first, |sum, &digit| {
        sum.checked_mul(radix)?
            .checked_add(char::from(digit).to_digit(radix)?)
    })
}

/// The escapes of JSON, YAML, Go, Python, Rust and the shell.
fn backslash(text: &[u8]) -> Escape {
    let hex = |digits: Range<usize>| number(text.get(digits)?, 16);
    let character = |code: u32, length| Some((Unit::Char(char::from_u32(code)?), length));
    let byte = match *text.get(1)? {
        b'u' if text.get(2) == Some(&b'{') => {
            let end = text.iter().take(10).position(|&byte| byte == b'}')?;
            return character(hex(3..end)?, end + 1);
        }
        b'u' => {
            let first = hex(2..6)?;
            let Some(second) = hex(8..12).filter(|_| (0xd800..0xdc00).contains(&first)) else {
                return character(first, 6);
            };
            return Some((
                Unit::Char(
                    char::decode_utf16([first as u16, second as u16])
                        .next()?
                        .ok()?,
                ),
                12,
            ));
        }
        b'U' => return character(hex(2..10)?, 10),
        b'x' => {
            // Go and byte strings write a character's UTF-8 bytes, where YAML and Python write its
            // Latin-1 code.
            let code = hex(2..4)?;
            let is_continued =
                text.get(4..6) == Some(b"\\x") && hex(6..8).is_some_and(|next| next & 0xc0 == 0x80);
            return if code >= 0xc0 && !is_continued {
                character(code, 4)
            } else {
                Some((Unit::Byte(code as u8), 4))
            };
        }
        b'0'..=b'3' => match text.get(1..4).and_then(|digits| number(digits, 8)) {
            Some(code) => return Some((Unit::Byte(code as u8), 4)),
            None => (text[1] == b'0').then_some(0)?,
        },
        b'a' => 7,
        b'b' => 8,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 11,
        b'f' => 12,
        b'r' => b'\r',
        b'e' => 27,
        other if other.is_ascii_punctuation() || other == b' ' => other,
        _ => return None,
    };
    Some((Unit::Byte(byte), 2))
}

fn percent(text: &[u8]) -> Escape {
    Some((Unit::Byte(number(text.get(1..3)?, 16)? as u8), 3))
}

/// A query string, in which `+` is a space.
fn form(text: &[u8]) -> Option<Decoded> {
    let read = |text: &[u8]| {
        if text[0] == b'+' {
            Some((Unit::Byte(b' '), 1))
        } else {
            percent(text)
        }
    };
    text.contains(&b'+')
        .then(|| unescape(text, b"%+", read))
        .flatten()
}

/// The character references of HTML and XML.
fn entity(text: &[u8]) -> Escape {
    let end = text.iter().take(10).position(|&byte| byte == b';')?;
    let c = match &text[1..end] {
        b"amp" => '&',
        b"apos" => '\'',
        b"gt" => '>',
        b"lt" => '<',
        b"quot" => '"',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some((Unit::Char(c), end + 1))
}

/// A quote within quotes in the shell, YAML, SQL and CSV, and a dollar sign in a container's
/// command.
fn doubled(text: &[u8]) -> Escape {
    let spellings: [&[u8]; 5] = [br"'\''", br#"'"'"'"#, b"''", b"\"\"", b"$$"];
    spellings
        .iter()
        .find(|spelling| text.starts_with(spelling))
        .map(|spelling| (Unit::Byte(text[0]), spelling.len()))
}

/// The longest stretches of bytes that `belongs` admits, each with its offset.
fn runs(text: &[u8], belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    text.split(move |&byte| !belongs(byte)).map(move |run| {
        let start = next;
        next += run.len() + 1;
        (start, run)
    })
}

fn sextet(digit: u8) -> Option<u32> {
    Some(u32::from(match digit {
        b'A'..=b'Z' => digit - b'A',
        b'a'..=b'z' => digit - b'a' + 26,
        b'0'..=b'9' => digit - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    }))
}

/// Base64 in either alphabet, also wrapped. Text may run into its start, so it is read from each of
/// four offsets.
fn base64(text: &[u8]) -> Option<Decoded> {
    let mut decoded = Decoded::default();
    for (start, run) in runs(text, |byte| {
        sextet(byte).is_some() || b"\r\n".contains(&byte)
    }) {
        let end = start + run.len();
        let padding = text[end..]
            .iter()
            .take(2)
            .take_while(|&&byte| byte == b'=')
            .count();
        // Encoded text has capitals, which spares decoding most names.
        if run.len() + padding < 4 || !run[1..].iter().any(u8::is_ascii_uppercase) {
            continue;
        }
        let digits: Vec<_> = (start..end)
            .filter_map(|at| Some((at, sextet(text[at])?)))
            .collect();
        for offset in 0..digits.len().min(4) {
            for group in digits[offset..].chunks(4) {
                let bits = group.iter().fold(0, |bits, (_, sextet)| bits << 6 | sextet)
                    << (6 * (4 - group.len()));
                let after = group[group.len() - 1].0 + 1;
                let source = group[0].0..if after == end { end + padding } else { after };
                bits.to_be_bytes()[1..group.len()]
                    .iter()
                    .for_each(|&byte| decoded.push(byte, source.clone()));
            }
            decoded.end_run();
        }
    }
    decoded.unless_empty()
}

fn hex(text: &[u8]) -> Option<Decoded> {
    let mut decoded = Decoded::default();
    for (start, run) in
        runs(text, |byte| byte.is_ascii_hexdigit()).filter(|(_, run)| run.len() >= 8)
    {
        for offset in [0, 1] {
            for at in (start + offset..start + run.len() - 1).step_by(2) {
                decoded.push(number(&text[at..at + 2], 16)? as u8, at..at + 2);
            }
            decoded.end_run();
        }
    }
    decoded.unless_empty()
}

/// Bytes as Rust and Go print them: `[104, 105]`, `[104 105]` and `{0x68, 0x69}`.
fn decimal(text: &[u8]) -> Option<Decoded> {
    let mut decoded = Decoded::default();
    let lists = runs(text, |byte| {
        byte.is_ascii_hexdigit() || b"x, ".contains(&byte)
    });
    for (start, list) in
        lists.filter(|(start, list)| list.len() >= 5 && matches!(text[..*start], [.., b'[' | b'{']))
    {
        for (at, digits) in runs(list, |byte| !b", ".contains(&byte)) {
            let value = digits
                .strip_prefix(b"0x")
                .map_or_else(|| number(digits, 10), |digits| number(digits, 16));
            if let Some(byte) = value.and_then(|value| u8::try_from(value).ok()) {
                decoded.push(byte, start + at..start + at + digits.len());
            }
        }
        decoded.end_run();
    }
    decoded.unless_empty()
}
