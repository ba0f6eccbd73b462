//! The keys that sign and verify service account tokens.
//!
//! Follows `k8s.io/kubernetes/pkg/serviceaccount/jwt.go`.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use rustls::SignatureScheme;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::Signer;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use x509_cert::Certificate;
use x509_cert::der::asn1::UintRef;
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::SubjectPublicKeyInfoRef;

type Failure = Box<dyn std::error::Error + Send + Sync>;

struct Algorithm {
    name: &'static str,
    scheme: SignatureScheme,
    verification: &'static dyn VerificationAlgorithm,
    /// The size of each of the two numbers of an ECDSA signature.
    number_size: Option<usize>,
}

static ALGORITHMS: [Algorithm; 3] = [
    Algorithm {
        name: "RS256",
        scheme: SignatureScheme::RSA_PKCS1_SHA256,
        verification: &signature::RSA_PKCS1_2048_8192_SHA256,
        number_size: None,
    },
    Algorithm {
        name: "ES256",
        scheme: SignatureScheme::ECDSA_NISTP256_SHA256,
        verification: &signature::ECDSA_P256_SHA256_FIXED,
        number_size: Some(32),
    },
    Algorithm {
        name: "ES384",
        scheme: SignatureScheme::ECDSA_NISTP384_SHA384,
        verification: &signature::ECDSA_P384_SHA384_FIXED,
        number_size: Some(48),
    },
];

/// A key that signs, and the public keys whose signatures are accepted.
#[derive(Clone)]
pub struct AccountKeys {
    signer: Arc<dyn Signer>,
    algorithm: &'static Algorithm,
    key_id: String,
    accepted: Vec<Vec<u8>>,
}

impl AccountKeys {
    /// Signs with the private key in `pem`, and accepts nothing yet.
    pub fn signing_with(pem: &[u8]) -> Result<Self, Failure> {
        const UNUSABLE: &str = "the key is neither RSA nor ECDSA on P-256 or P-384";
        let key = any_supported_type(&PrivateKeyDer::from_pem_slice(pem)?)?;
        let (signer, algorithm) = ALGORITHMS
            .iter()
            .find_map(|algorithm| Some((key.choose_scheme(&[algorithm.scheme])?, algorithm)))
            .ok_or(UNUSABLE)?;
        Ok(Self {
            signer: signer.into(),
            algorithm,
            key_id: BASE64.encode(Sha256::digest(key.public_key().ok_or(UNUSABLE)?)),
            accepted: Vec::new(),
        })
    }

    /// Accepts the signatures of the certificates, public keys and private keys in `pem`.
    pub fn accept(&mut self, pem: &[u8]) -> Result<(), Failure> {
        let mut keys = Vec::new();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            let signed = Certificate::from_der(&certificate?)?.tbs_certificate;
            keys.push(signed.subject_public_key_info.to_der()?);
        }
        for key in SubjectPublicKeyInfoDer::pem_slice_iter(pem) {
            keys.push(key?.to_vec());
        }
        for key in PrivateKeyDer::pem_slice_iter(pem) {
            let key = any_supported_type(&key?)?;
            keys.extend(key.public_key().map(|key| key.to_vec()));
        }
        if keys.is_empty() {
            return Err("it holds no key".into());
        }
        for key in keys {
            let bits = SubjectPublicKeyInfoRef::from_der(&key)?.subject_public_key;
            self.accepted.push(bits.raw_bytes().into());
        }
        Ok(())
    }

    /// The header of the tokens that [`Self::sign`] signs.
    pub(crate) fn header(&self) -> Value {
        json!({"alg": self.algorithm.name, "kid": self.key_id})
    }

    pub(crate) fn sign(&self, text: &str) -> Option<Vec<u8>> {
        let signature = self.signer.sign(text.as_bytes()).ok()?;
        let Some(size) = self.algorithm.number_size else {
            return Some(signature);
        };
        // TLS has the two numbers in DER, and a token has them side by side.
        let mut fixed = Vec::new();
        for number in Vec::<UintRef<'_>>::from_der(&signature).ok()? {
            let digits = number.as_bytes();
            fixed.resize(fixed.len() + size.checked_sub(digits.len())?, 0);
            fixed.extend(digits);
        }
        Some(fixed)
    }

    pub(crate) fn verifies(&self, text: &str, signature: &[u8]) -> bool {
        self.accepted.iter().any(|key| {
            ALGORITHMS.iter().any(|algorithm| {
                UnparsedPublicKey::new(algorithm.verification, key)
                    .verify(text.as_bytes(), signature)
                    .is_ok()
            })
        })
    }
}
