//! What an object of the stand-in holds, and the bytes that a reader gets for it.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const PAGE: usize = 1024;

/// An object's content, written as text or as `{base64: …}`.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "Value")]
pub(super) enum Content {
    /// A sound etcd snapshot that contains the text. An empty text is an empty object.
    Text(String),
    Exact(Bytes),
}

impl Content {
    pub(super) fn bytes(&self) -> Bytes {
        match self {
            Self::Text(text) if text.is_empty() => Bytes::new(),
            Self::Text(text) => snapshot(text).into(),
            Self::Exact(bytes) => bytes.clone(),
        }
    }
}

impl TryFrom<Value> for Content {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let encoded = value
            .as_object()
            .filter(|fields| fields.len() == 1)
            .and(value["base64"].as_str());
        match (value.as_str(), encoded) {
            (Some(text), _) => Ok(Self::Text(text.into())),
            (_, Some(encoded)) => {
                match BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>()) {
                    Ok(bytes) => Ok(Self::Exact(bytes.into())),
                    Err(error) => Err(format!("an object's base64 cannot be decoded: {error}")),
                }
            }
            _ => Err(format!(
                "an object is text or {{base64: TEXT}}, not {value}"
            )),
        }
    }
}

impl From<Content> for Value {
    fn from(content: Content) -> Self {
        match content {
            Content::Text(text) => text.into(),
            Content::Exact(bytes) => json!({"base64": BASE64_STANDARD.encode(bytes)}),
        }
    }
}

/// An empty bbolt database with `text` in further pages, and its SHA-256 after it, as
/// `etcdctl snapshot save` ends a file.
fn snapshot(text: &str) -> Vec<u8> {
    const META: u16 = 0x04;
    const FREE_LIST: u16 = 0x10;
    const LEAF: u16 = 0x02;
    let pages = 4 + text.len().div_ceil(PAGE);
    let mut file = Vec::new();
    for (id, kind) in (0u64..).zip([META, META, FREE_LIST, LEAF]) {
        let start = file.len();
        file.extend(id.to_ne_bytes());
        file.extend(kind.to_ne_bytes());
        file.resize(start + 16, 0);
        if kind == META {
            file.extend(meta(pages as u64, id));
        }
        file.resize(start + PAGE, 0);
    }
    file.extend(text.bytes());
    file.resize(pages * PAGE, 0);
    file.extend(Sha256::digest(&file));
    file
}

/// A bbolt meta page: the magic number, version, page size and flags; the root, its sequence, the
/// free list, the page count and the transaction; and the FNV-1a hash of those.
fn meta(pages: u64, transaction: u64) -> Vec<u8> {
    let mut meta = [0xED0C_DAED, 2, PAGE as u32, 0]
        .map(u32::to_ne_bytes)
        .concat();
    meta.extend([3, 0, 2, pages, transaction].map(u64::to_ne_bytes).concat());
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    meta.extend(meta.iter().fold(0xcbf2_9ce4_8422_2325, mix).to_ne_bytes());
    meta
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_bytes_are_served_as_they_are_and_other_forms_are_refused() {
        let read = |value: Value| Content::try_from(value).map(|content| content.bytes());
        assert_eq!(
            read(json!({"base64": "H4sI\nAA=="})).unwrap(),
            [0x1f, 0x8b, 8, 0][..]
        );
        assert_eq!(read(json!("")).unwrap(), "");
        assert!(
            read(json!({"base64": "?"}))
                .unwrap_err()
                .contains("cannot be decoded")
        );
        assert!(
            read(json!({"hex": "00"}))
                .unwrap_err()
                .starts_with("an object is text or")
        );
    }
}
