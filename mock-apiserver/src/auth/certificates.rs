//! Client certificates. As on the real server, any certificate gets through the handshake, and one
//! that no authority vouches for makes the requests fail.
//!
//! Follows `k8s.io/apiserver/pkg/authentication/request/x509/x509.go`.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, RootCertStore, SignatureScheme};
use sha2::{Digest, Sha256};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::ObjectIdentifier;

use super::tls::{COMMON_NAME, Failure, ORGANIZATION, provider, subject_values};
use crate::meta::user::{Identity, User};

const UID: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.57683.2");

/// What a TLS connection says of its client. Each of its requests carries this as an extension.
#[derive(Clone, Debug)]
pub(crate) enum Peer {
    /// No certificate, or one without a name.
    Unnamed,
    Certified(User),
    /// A certificate that is not valid.
    Rejected,
}

/// The authorities whose certificates sign users in.
#[derive(Debug)]
pub struct ClientAuthorities {
    chains: Arc<dyn ClientCertVerifier>,
    /// A certificate that was valid at this time or later never expires.
    lasting_from: Option<UnixTime>,
}

impl ClientAuthorities {
    /// Trusts the certificates of a PEM bundle.
    pub fn new(bundle: &[u8]) -> Result<Self, Failure> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(bundle) {
            roots.add(certificate?)?;
        }
        Ok(Self {
            chains: WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
                .build()?,
            lasting_from: None,
        })
    }

    /// Lets no certificate expire from now on. On a virtual clock, a week can pass in a moment.
    #[must_use]
    pub fn without_expiry(self) -> Self {
        Self {
            lasting_from: Some(UnixTime::now()),
            ..self
        }
    }

    pub(crate) fn identify(&self, chain: &[CertificateDer<'_>]) -> Peer {
        let Some((leaf, intermediates)) = chain.split_first() else {
            return Peer::Unnamed;
        };
        let Ok(certificate) = Certificate::from_der(leaf) else {
            return Peer::Rejected;
        };
        let signed = &certificate.tbs_certificate;
        let issued = UnixTime::since_unix_epoch(signed.validity.not_before.to_unix_duration());
        let now = UnixTime::now();
        let at = self
            .lasting_from
            .map_or(now, |from| now.min(from.max(issued)));
        if self
            .chains
            .verify_client_cert(leaf, intermediates, at)
            .is_err()
        {
            return Peer::Rejected;
        }
        let values = |wanted| subject_values(&certificate, wanted);
        let Some(name) = values(COMMON_NAME)
            .next_back()
            .filter(|name| !name.is_empty())
        else {
            return Peer::Unnamed;
        };
        let user = User::new(name, &values(ORGANIZATION).collect::<Vec<_>>());
        let credential = Sha256::digest(leaf)
            .iter()
            .fold("X509SHA256=".to_owned(), |text, byte| {
                text + &format!("{byte:02x}")
            });
        let identity = Identity {
            uid: values(UID).next().unwrap_or_default().into(),
            extra: [(
                "authentication.kubernetes.io/credential-id".into(),
                vec![credential],
            )]
            .into(),
            ..(*user.0).clone()
        };
        Peer::Certified(User(identity.into()))
    }
}

impl ClientCertVerifier for ClientAuthorities {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.chains.root_hint_subjects()
    }

    /// The handshake proves only that the client has the certificate's key. `identify` judges the
    /// certificate.
    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
