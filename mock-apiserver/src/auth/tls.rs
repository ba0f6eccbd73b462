//! The server's own certificate, and what all uses of TLS share.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::SystemTime;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::danger::ClientCertVerifier;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::ObjectIdentifier;

pub(crate) const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
pub(crate) const ORGANIZATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.10");
/// The name of HTTP/2 in a handshake.
pub(crate) const HTTP2: &[u8] = b"h2";

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which a test server can do without"
)]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A token that nobody can guess.
pub(crate) fn secret() -> Result<String, Failure> {
    let mut bytes = [0; 16];
    provider()
        .secure_random
        .fill(&mut bytes)
        .map_err(rustls::Error::from)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// What a server shows in a handshake, as PEM.
#[derive(Clone, Debug)]
pub struct ServingCertificate {
    /// The server's certificate, and then those of its authorities.
    pub chain: String,
    /// The private key.
    pub key: String,
}

impl ServingCertificate {
    /// When the server's certificate runs out.
    pub fn not_after(&self) -> Option<SystemTime> {
        let first = CertificateDer::from_pem_slice(self.chain.as_bytes()).ok()?;
        let validity = Certificate::from_der(&first).ok()?.tbs_certificate.validity;
        Some(validity.not_after.to_system_time())
    }
}

/// A new certificate for loopback and `ip`, and the PEM of the authority that signed it.
pub fn new_certificate(ip: IpAddr) -> Result<(ServingCertificate, String), Failure> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![
        rcgen::KeyUsagePurpose::KeyCertSign,
        rcgen::KeyUsagePurpose::DigitalSignature,
    ];
    params
        .distinguished_name
        .push(DnType::CommonName, "mock-apiserver-ca");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;

    let names = [
        "localhost",
        "127.0.0.1",
        "::1",
        "kubernetes.default.svc",
        &ip.to_string(),
    ];
    let mut params = CertificateParams::new(names.map(str::to_owned))?;
    params
        .distinguished_name
        .push(DnType::CommonName, "mock-apiserver");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let certificate = ServingCertificate {
        chain: params.signed_by(&key, &authority)?.pem(),
        key: key.serialize_pem(),
    };
    Ok((certificate, authority.pem()))
}

pub(crate) fn server_config(
    certificate: &ServingCertificate,
    clients: Option<Arc<dyn ClientCertVerifier>>,
    http2: bool,
) -> Result<Arc<ServerConfig>, Failure> {
    let chain = CertificateDer::pem_slice_iter(certificate.chain.as_bytes());
    let key = PrivateKeyDer::from_pem_slice(certificate.key.as_bytes())?;
    let builder =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match clients {
        Some(clients) => builder.with_client_cert_verifier(clients),
        None => builder.with_no_client_auth(),
    };
    let mut config = builder.with_single_cert(chain.collect::<Result<_, _>>()?, key)?;
    if http2 {
        config.alpn_protocols = vec![HTTP2.into(), b"http/1.1".into()];
    }
    Ok(Arc::new(config))
}

/// The values of one attribute in a certificate's subject.
pub(crate) fn subject_values(
    certificate: &Certificate,
    wanted: ObjectIdentifier,
) -> impl DoubleEndedIterator<Item = &str> {
    let sets = certificate.tbs_certificate.subject.0.iter();
    sets.flat_map(|set| set.0.iter())
        .filter(move |attribute| attribute.oid == wanted)
        .filter_map(|attribute| str::from_utf8(attribute.value.value()).ok())
}
