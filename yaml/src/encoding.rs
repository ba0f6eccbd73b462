//! Turning bytes into text. Like kubectl, this goes by the byte order mark and otherwise takes
//! UTF-8.

use encoding_rs::UTF_8;

use crate::error::line_of;

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark, to text whose lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    // Unmarked UTF-16 has a NUL beside every ASCII character, and may be malformed as UTF-8 too.
    if let Some(offset) = text.find('\0') {
        let line = line_of(&text, offset);
        let hint = if encoding == UTF_8 {
            ", as UTF-16 without a byte order mark does"
        } else {
            ""
        };
        return Err(format!(
            "line {line} has a NUL character{hint}; save the file as UTF-8"
        ));
    }
    if is_malformed {
        let line = line_of(
            &text,
            text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default(),
        );
        return Err(format!(
            "line {line} is not {} text; save the file as UTF-8",
            encoding.name()
        ));
    }
    // A tool that adds a mark to a marked file leaves two.
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
}
