//! Judging a webhook's certificate by Go's rules, and in its words.
//!
//! Follows `crypto/x509/verify.go`.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme};
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{Decode, Encode, Reader, SliceReader};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

use crate::auth::tls::{COMMON_NAME, ORGANIZATION, provider, subject_values};
use crate::meta::clock::format_time;
use crate::meta::status::quote;

const SERVER_AUTH: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.1");
const ANY_USAGE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.37.0");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const UNKNOWN_AUTHORITY: &str = "certificate signed by unknown authority";
/// The most signatures that are checked in the search for a chain.
const SIGNATURE_CHECKS: usize = 100;

/// envtest's certificates last a week. A suite that issues a shorter one may mean it to expire.
const LASTING: Duration = Duration::from_hours(7 * 24);

/// Why a certificate is not trusted.
#[derive(Debug, thiserror::Error)]
#[error("tls: failed to verify certificate: x509: {0}")]
pub(super) struct Distrust(String);

/// The certificates of a `caBundle`. No others are trusted, not even the system's.
pub(super) struct Bundle {
    roots: Vec<Parsed>,
    /// The time on the cluster's clock.
    now: SystemTime,
    /// A certificate of at least [`LASTING`] that was valid at this time or later never expires.
    lasting_from: Option<SystemTime>,
    algorithms: WebPkiSupportedAlgorithms,
}

struct Parsed {
    der: CertificateDer<'static>,
    certificate: Certificate,
}

impl Bundle {
    /// A configuration that trusts a PEM bundle, which may be empty.
    pub fn client_config(
        pem: &[u8],
        now: SystemTime,
        lasting_from: Option<SystemTime>,
    ) -> Result<Arc<ClientConfig>, String> {
        let blocks = CertificateDer::pem_slice_iter(pem).filter_map(Result::ok);
        let roots: Vec<_> = blocks.filter_map(|der| Parsed::new(&der)).collect();
        if roots.is_empty() && !pem.is_empty() {
            let why = "unable to load root certificates: unable to parse bytes as PEM block";
            return Err(why.into());
        }
        let provider = provider();
        let bundle = Self {
            roots,
            now,
            lasting_from,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|why| why.to_string())?;
        let builder = (builder.dangerous()).with_custom_certificate_verifier(Arc::new(bundle));
        Ok(Arc::new(builder.with_no_client_auth()))
    }

    fn verify(&self, shown: &[Parsed], name: &ServerName<'_>, at: Duration) -> Result<(), String> {
        let leaf = &shown[0];
        leaf.check_time(at, self.lasting_from)?;
        leaf.check_name(name)?;
        let mut chain = vec![leaf];
        if !self.roots.iter().any(|root| root.der == leaf.der) {
            self.complete(&mut chain, shown, at, &mut SIGNATURE_CHECKS.clone())?;
        }
        if !chain.iter().all(|link| link.may_serve()) {
            return Err("certificate specifies an incompatible key usage".into());
        }
        if chain[1..]
            .iter()
            .any(|link| link.extension::<NameConstraints>().is_some())
        {
            return check_name_constraints(&chain, name, at);
        }
        Ok(())
    }

    /// Extends a chain to a root.
    fn complete<'a>(
        &'a self,
        chain: &mut Vec<&'a Parsed>,
        shown: &'a [Parsed],
        at: Duration,
        checks_left: &mut usize,
    ) -> Result<(), String> {
        let child = chain[chain.len() - 1];
        let mut fault = None;
        for (index, parent) in self.roots.iter().chain(shown).enumerate() {
            if parent.certificate.tbs_certificate.subject
                != child.certificate.tbs_certificate.issuer
                || chain.iter().any(|link| link.der == parent.der)
            {
                continue;
            }
            *checks_left = (checks_left.checked_sub(1)).ok_or(
                "signature check attempts limit reached while verifying certificate chain",
            )?;
            let intermediates = chain.len() - 1;
            chain.push(parent);
            let outcome = (parent.check_signature(child, &self.algorithms))
                .and_then(|()| parent.check_time(at, self.lasting_from))
                .and_then(|()| parent.check_path_length(intermediates))
                .and_then(|()| match index < self.roots.len() {
                    true => Ok(()),
                    false => self.complete(chain, shown, at, checks_left),
                });
            let Err(why) = outcome else { return Ok(()) };
            fault.get_or_insert(why);
            chain.pop();
        }
        Err(fault.unwrap_or_else(|| UNKNOWN_AUTHORITY.into()))
    }
}

/// Leaves the rare chain whose authority may sign only some names to rustls.
fn check_name_constraints(
    chain: &[&Parsed],
    name: &ServerName<'_>,
    at: Duration,
) -> Result<(), String> {
    let mut links: Vec<_> = chain.iter().map(|link| link.der.clone()).collect();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(links.pop());
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
    let at = UnixTime::since_unix_epoch(at);
    let verdict = (verifier.map_err(|why| why.to_string())?).verify_server_cert(
        &links[0],
        &links[1..],
        name,
        &[],
        at,
    );
    verdict.map(drop).map_err(|why| {
        format!("a root or intermediate certificate is not authorized to sign for this name: {why}")
    })
}

impl Parsed {
    fn new(der: &CertificateDer<'_>) -> Option<Self> {
        Some(Self {
            certificate: Certificate::from_der(der).ok()?,
            der: der.clone().into_owned(),
        })
    }

    fn extension<'a, T: Decode<'a> + AssociatedOid>(&'a self) -> Option<T> {
        Some(self.certificate.tbs_certificate.get().ok()??.1)
    }

    fn check_time(&self, at: Duration, lasting_from: Option<SystemTime>) -> Result<(), String> {
        let validity = self.certificate.tbs_certificate.validity;
        let lasts = |first: Duration, last: Duration| {
            last >= first + LASTING && lasting_from.is_some_and(|from| from <= UNIX_EPOCH + last)
        };
        let (relation, bound) =
            match [validity.not_before, validity.not_after].map(|time| time.to_unix_duration()) {
                [first, _] if at < first => ("before", first),
                [first, last] if at > last && !lasts(first, last) => ("after", last),
                _ => return Ok(()),
            };
        let [at, bound] = [at, bound].map(|time| {
            format_time(Timestamp::try_from(UNIX_EPOCH + time).unwrap_or(Timestamp::MAX))
        });
        Err(format!(
            "certificate has expired or is not yet valid: current time {at} is {relation} {bound}"
        ))
    }

    fn check_name(&self, name: &ServerName<'_>) -> Result<(), String> {
        let verdict = ParsedCertificate::try_from(&self.der)
            .and_then(|parsed| rustls::client::verify_server_name(&parsed, name));
        if verdict.is_ok() {
            return Ok(());
        }
        let host = name.to_str();
        let is_address = matches!(name, ServerName::IpAddress(_));
        let Some(SubjectAltName(names)) = self.extension().or_else(|| {
            let common = subject_values(&self.certificate, COMMON_NAME).next_back();
            let is_legacy = common.is_some_and(|common| common.eq_ignore_ascii_case(&host));
            (!is_legacy).then(SubjectAltName::default)
        }) else {
            return Err("certificate relies on legacy Common Name field, use SANs instead".into());
        };
        let valid = names.iter().filter_map(|name| match name {
            GeneralName::DnsName(name) if !is_address => Some(name.to_string()),
            GeneralName::IpAddress(bytes) if is_address => {
                let bytes = bytes.as_bytes();
                let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                let address = short.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
                Some(address.ok()?.to_canonical().to_string())
            }
            _ => None,
        });
        Err(match valid.collect::<Vec<_>>().join(", ") {
            valid if !valid.is_empty() => format!("certificate is valid for {valid}, not {host}"),
            _ if is_address => format!(
                "cannot validate certificate for {host} because it doesn't contain any IP SANs"
            ),
            _ => format!("certificate is not valid for any names, but wanted to match {host}"),
        })
    }

    fn may_serve(&self) -> bool {
        self.extension().is_none_or(|ExtendedKeyUsage(usages)| {
            usages.contains(&SERVER_AUTH) || usages.contains(&ANY_USAGE)
        })
    }

    fn check_path_length(&self, intermediates: usize) -> Result<(), String> {
        match self
            .extension::<BasicConstraints>()
            .and_then(|it| it.path_len_constraint)
        {
            Some(most) if intermediates > most.into() => {
                Err("too many intermediates for path length constraint".into())
            }
            _ => Ok(()),
        }
    }

    /// Checks that this certificate may sign others, and has signed `child`.
    fn check_signature(
        &self,
        child: &Parsed,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<(), String> {
        let own = &self.certificate.tbs_certificate;
        let constraints = self.extension::<BasicConstraints>();
        let may_sign = constraints.map_or(own.version != Version::V3, |it| it.ca)
            && (self.extension::<KeyUsage>()).is_none_or(|usage| usage.key_cert_sign());
        let hint = match own.subject_public_key_info.algorithm.oid {
            _ if !may_sign => {
                "x509: invalid signature: parent certificate cannot sign this kind of certificate"
            }
            _ if self.has_signed(child, algorithms) == Some(true) => return Ok(()),
            RSA => "crypto/rsa: verification error",
            ED25519 => "x509: Ed25519 verification failure",
            _ => "x509: ECDSA verification failure",
        };
        let name = subject_values(&self.certificate, COMMON_NAME).next_back();
        let name = name.or_else(|| subject_values(&self.certificate, ORGANIZATION).next());
        Err(format!(
            "{UNKNOWN_AUTHORITY} (possibly because of {} while trying to verify candidate authority certificate {})",
            quote(hint),
            quote(name.unwrap_or_default())
        ))
    }

    fn has_signed(&self, child: &Parsed, algorithms: &WebPkiSupportedAlgorithms) -> Option<bool> {
        let content = |id: &AlgorithmIdentifierOwned| {
            Some(AnyRef::from_der(&id.to_der().ok()?).ok()?.value().to_vec())
        };
        let key = &self.certificate.tbs_certificate.subject_public_key_info;
        let key_algorithm = content(&key.algorithm)?;
        let signature_algorithm = content(&child.certificate.signature_algorithm)?;
        let parts = AnyRef::from_der(&child.der).ok()?.value();
        let signed = SliceReader::new(parts).ok()?.tlv_bytes().ok()?;
        let signature = child.certificate.signature.raw_bytes();
        Some(algorithms.all.iter().any(|algorithm| {
            *algorithm.public_key_alg_id() == *key_algorithm
                && *algorithm.signature_alg_id() == *signature_algorithm
                && (algorithm.verify_signature(
                    key.subject_public_key.raw_bytes(),
                    signed,
                    signature,
                ))
                .is_ok()
        }))
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bundle").finish_non_exhaustive()
    }
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let shown = [certificate].into_iter().chain(intermediates);
        let shown: Option<Vec<_>> = shown.map(Parsed::new).collect();
        let shown = shown.ok_or(rustls::CertificateError::BadEncoding)?;
        let verify = |time: SystemTime| {
            self.verify(
                &shown,
                name,
                time.duration_since(UNIX_EPOCH).unwrap_or_default(),
            )
        };
        // A cluster's clock may lag the system's, by which the chain may have been issued. One that
        // has run ahead decides alone, or no certificate would expire on virtual time.
        match verify(self.now).or_else(|_| verify(self.now.max(SystemTime::now()))) {
            Ok(()) => Ok(ServerCertVerified::assertion()),
            Err(why) => {
                Err(rustls::CertificateError::Other(OtherError(Arc::new(Distrust(why)))).into())
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
