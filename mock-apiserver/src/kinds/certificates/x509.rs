//! Certificates, requests and keys in the fields of objects, which hold their PEM in base64.
//!
//! Follows `crypto/tls/tls.go` and `crypto/x509/x509.go` of Go.

use std::sync::LazyLock;

use regex::Regex;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use serde_json::Value;
use x509_cert::Certificate;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::{self, AnyRef, Decode, Encode};
use x509_cert::request::CertReq;
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::meta::base64::decode_base64;
use crate::meta::json::Json;
use crate::meta::status::quote;

const ORGANIZATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const MALFORMED: &str = "x509: malformed certificate";

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, and no key is exchanged here"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

struct Block {
    label: String,
    has_headers: bool,
    der: Vec<u8>,
}

/// The PEM blocks of a field. Like Go, this passes over text that is no whole block.
fn blocks(field: &Value) -> Vec<Block> {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?mR)^-----BEGIN (.*)-----[ \t]*\r?\n((?:.*:.*\r?\n)*)([^-]*)^-----END (.*)-----",
        )
        .expect("the pattern is valid")
    });
    let bytes = decode_base64(field.str("")).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let whole = BLOCK
        .captures_iter(&text)
        .filter(|parts| parts[1] == parts[4]);
    whole
        .filter_map(|parts| {
            Some(Block {
                label: parts[1].into(),
                has_headers: !parts[2].is_empty(),
                der: decode_base64(&parts[3].split_whitespace().collect::<String>()).ok()?,
            })
        })
        .collect()
}

/// The organizations in the subject of a well-formed request whose signature holds.
pub(super) fn request_organizations(field: &Value) -> Result<Vec<String>, String> {
    let block = blocks(field).into_iter().next();
    let block = block
        .filter(|block| block.label == "CERTIFICATE REQUEST")
        .ok_or("PEM block type must be CERTIFICATE REQUEST")?;
    let malformed = |error: der::Error| format!("asn1: structure error: {error}");
    let request = CertReq::from_der(&block.der).map_err(malformed)?;
    if is_forged(&request, &block.der).map_err(malformed)? {
        return Err(match request.info.public_key.algorithm.oid {
            RSA => "crypto/rsa: verification error",
            ED25519 => "x509: Ed25519 verification failure",
            _ => "x509: ECDSA verification failure",
        }
        .into());
    }
    let attributes = request.info.subject.0.iter().flat_map(|part| part.0.iter());
    Ok(attributes
        .filter(|attribute| attribute.oid == ORGANIZATION)
        .map(|attribute| String::from_utf8_lossy(attribute.value.value()).into_owned())
        .collect())
}

/// Whether a request's signature is wrong. One that ring cannot verify, as of an RSA key below
/// 2048 bits, is taken on trust.
fn is_forged(request: &CertReq, der: &[u8]) -> der::Result<bool> {
    let contents = |id: &AlgorithmIdentifierOwned| -> der::Result<Vec<u8>> {
        Ok(AnyRef::from_der(&id.to_der()?)?.value().to_vec())
    };
    let key = &request.info.public_key;
    let wanted = (contents(&key.algorithm)?, contents(&request.algorithm)?);
    let signature = request.signature.raw_bytes();
    let algorithms = provider().signature_verification_algorithms.all;
    let algorithm = algorithms.iter().find(|known| {
        *known.public_key_alg_id() == *wanted.0 && *known.signature_alg_id() == *wanted.1
    });
    let is_short = key.algorithm.oid == RSA && signature.len() < 256;
    // The signed bytes are taken as they were sent, since encoding again may order them otherwise.
    let signed = Vec::<AnyRef>::from_der(der)?
        .first()
        .map(Encode::to_der)
        .transpose()?;
    Ok(algorithm.zip(signed).is_some_and(|(algorithm, signed)| {
        let key = key.subject_public_key.raw_bytes();
        !is_short && algorithm.verify_signature(key, &signed, signature).is_err()
    }))
}

/// Why a field that is not empty is no chain of certificates.
pub(super) fn chain_fault(field: &Value) -> Option<String> {
    let blocks = blocks(field);
    if blocks.is_empty() && !field.is_null() {
        return Some("must contain at least one CERTIFICATE PEM block".into());
    }
    blocks.iter().find_map(|block| match block {
        Block { label, .. } if label != "CERTIFICATE" => Some(format!(
            "only CERTIFICATE PEM blocks are allowed, found {}",
            quote(label)
        )),
        Block {
            has_headers: true, ..
        } => Some("no PEM block headers are permitted".into()),
        Block { der, .. } if der.is_empty() => {
            Some("found CERTIFICATE PEM block containing 0 certificates".into())
        }
        Block { der, .. } => Certificate::from_der(der).err().map(|_| MALFORMED.into()),
    })
}

/// Why Go's `X509KeyPair` would not load a certificate and its key.
pub(in crate::kinds) fn key_pair_fault(certificate: &Value, key: &Value) -> Option<String> {
    let is_certificate = |label: &str| label == "CERTIFICATE";
    let is_key = |label: &str| label == "PRIVATE KEY" || label.ends_with(" PRIVATE KEY");
    let leaf = match first(certificate, is_certificate) {
        Ok(leaf) => leaf,
        Err(skipped) => {
            return Some(match &skipped[..] {
                [] => "tls: failed to find any PEM data in certificate input".into(),
                [only] if only.ends_with("PRIVATE KEY") => {
                    "tls: failed to find certificate PEM data in certificate input, \
                but did find a private key; PEM inputs may have been switched"
                        .into()
                }
                _ => format!(
                    "tls: failed to find \"CERTIFICATE\" PEM block in certificate input after skipping PEM blocks of the \
                 following types: [{}]",
                    skipped.join(" ")
                ),
            });
        }
    };
    let key = match first(key, is_key) {
        Ok(key) => key,
        Err(skipped) => {
            return Some(match &skipped[..] {
                [] => "tls: failed to find any PEM data in key input".into(),
                [only] if is_certificate(only) => {
                    "tls: found a certificate rather than a key in the PEM for the private key"
                        .into()
                }
                _ => format!(
                    "tls: failed to find PEM block with type ending in \"PRIVATE KEY\" in key input after skipping PEM \
                 blocks of the following types: [{}]",
                    skipped.join(" ")
                ),
            });
        }
    };
    mismatch(&leaf, key).map(str::to_owned)
}

/// The contents of the first block that is `wanted`, or the labels of all blocks.
fn first(field: &Value, wanted: impl Fn(&str) -> bool) -> Result<Vec<u8>, Vec<String>> {
    let mut skipped = Vec::new();
    for block in blocks(field) {
        if wanted(&block.label) {
            return Ok(block.der);
        }
        skipped.push(block.label);
    }
    Err(skipped)
}

fn mismatch(leaf: &[u8], key: Vec<u8>) -> Option<&'static str> {
    let Ok(certificate) = Certificate::from_der(leaf) else {
        return Some(MALFORMED);
    };
    let Ok(key) = PrivateKeyDer::try_from(key) else {
        return Some("tls: failed to parse private key");
    };
    let key = provider().key_provider.load_private_key(key).ok()?;
    let own = key.public_key()?;
    let own = x509_cert::spki::SubjectPublicKeyInfoRef::from_der(&own).ok()?;
    let certified = certificate.tbs_certificate.subject_public_key_info;
    if own.algorithm.oid != certified.algorithm.oid {
        Some("tls: private key type does not match public key type")
    } else {
        (own.subject_public_key.raw_bytes() != certified.subject_public_key.raw_bytes())
            .then_some("tls: private key does not match public key")
    }
}
