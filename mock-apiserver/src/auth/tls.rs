//! Certificates: the server's own, and trust in a webhook's.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Decode;

/// The name of HTTP/2 in a handshake.
pub(crate) const HTTP2: &[u8] = b"h2";

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which a test server can do without"
)]
pub(super) fn provider() -> Arc<CryptoProvider> {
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

/// A configuration that trusts the certificates of a PEM bundle, and no others. One must be valid
/// at `now` or on the system's clock, since it may have been issued by either.
pub(crate) fn client_config(bundle: &[u8], now: SystemTime) -> Result<Arc<ClientConfig>, Failure> {
    let listed = CertificateDer::pem_slice_iter(bundle).collect::<Result<Vec<_>, _>>()?;
    let mut roots = RootCertStore::empty();
    if roots.add_parsable_certificates(listed.iter().cloned()).0 == 0 {
        return Err("the caBundle holds no certificate".into());
    }
    let chains =
        WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider()).build()?;
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let now = UnixTime::since_unix_epoch(now.duration_since(UNIX_EPOCH).unwrap_or_default());
    Ok(Arc::new(
        builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Bundle {
                listed,
                chains,
                now,
            }))
            .with_no_client_auth(),
    ))
}

/// A verifier that, like Go's, also accepts an authority's own certificate from the server if the
/// bundle lists it.
#[derive(Debug)]
struct Bundle {
    listed: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    now: UnixTime,
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.listed.contains(certificate) {
            let verify = |time| {
                (self.chains).verify_server_cert(certificate, intermediates, name, ocsp, time)
            };
            return verify(self.now).or_else(|_| verify(now));
        }
        rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        Ok(ServerCertVerified::assertion())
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
