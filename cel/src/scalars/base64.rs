//! Base64, as leniently as Go reads it.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

/// Go's `base64.StdEncoding`, which ignores stray bits at the end.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical),
);

/// Decodes base64 as Go does: line breaks are skipped, and the error names the first byte that is
/// wrong.
pub fn decode_base64(text: &str) -> Result<Vec<u8>, String> {
    let significant = || {
        text.bytes()
            .enumerate()
            .filter(|(_, byte)| !matches!(byte, b'\r' | b'\n'))
    };
    BASE64
        .decode(text)
        .or_else(|_| BASE64.decode(significant().map(|(_, byte)| byte).collect::<Vec<_>>()))
        .map_err(|_| {
            let mut rest = significant().peekable();
            let in_alphabet = |(_, byte): &(usize, u8)| {
                byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
            };
            let begun = std::iter::from_fn(|| rest.next_if(in_alphabet)).count() % 4;
            let offset = match (rest.next(), begun) {
                (None, _) => text.len() - begun,
                (Some((_, b'=')), 2) => match rest.next() {
                    Some((_, b'=')) => rest.next().map_or(text.len(), |(offset, _)| offset),
                    Some((offset, _)) => offset - 1,
                    None => text.len(),
                },
                (Some((_, b'=')), 3) => rest.next().map_or(text.len(), |(offset, _)| offset),
                (Some((offset, _)), _) => offset,
            };
            format!("illegal base64 data at input byte {offset}")
        })
}
