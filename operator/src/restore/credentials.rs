//! The Secret by which one seed pod and the backup endpoint know each other.
//!
//! It has the pod's name, and holds a login for the pod to show and a certificate for the endpoint
//! to show. Every replica of the operator can read it, so none needs a certificate of its own: the
//! name that a client asks for in its TLS handshake says which restore's to use.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use rcgen::{CertificateParams, DnType, KeyPair, PKCS_ED25519};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use serde_json::json;
use tower::BoxError;

use super::decide::seed;
use super::resource::Restore;
use crate::etcd_cluster::{CERTIFICATE_KEY, LOGIN_KEY};
use crate::kit::{Context, Error, Key, Result, hex, owner, sha256};

const PRIVATE_KEY: &str = "tls.key";
/// No name under `.invalid` resolves (RFC 6761); the pod is told the address apart from the name.
const DOMAIN: &str = ".restore.invalid";
/// What precedes the 32 bytes of an Ed25519 key in PKCS #8 (RFC 8410).
const ED25519_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// The host name that the certificates of the restore at `key` are for.
pub(super) fn server_name(key: &Key) -> String {
    format!("{}.{}{DOMAIN}", key.name, key.namespace)
}

/// The restore that a [`server_name`] stands for.
pub(super) fn restore_of(server_name: &str) -> Option<Key> {
    let (name, namespace) = server_name.strip_suffix(DOMAIN)?.rsplit_once('.')?;
    Some(Key::new(namespace, name))
}

/// The credentials of a restore's current seed pod.
pub(super) struct Credentials(Secret);

impl Credentials {
    /// Makes the Secret `name`, unless the restore has it already. It goes when the restore does.
    pub(super) async fn issue(context: &Context, restore: &Restore, name: &str) -> Result<()> {
        let key = Key::of(restore);
        let random = || {
            let mut bytes = [0; 32];
            (context.services.random)(&mut bytes);
            bytes
        };
        let (certificate, private_key) =
            certify(&server_name(&key), random()).map_err(|error| {
                Error::new(error.to_string()).during("cannot make the seed pod's certificate")
            })?;
        let secret = json!({
            "metadata": {"name": name, "namespace": key.namespace, "ownerReferences": [owner::reference(restore)]},
            "immutable": true,
            "data": {
                LOGIN_KEY: BASE64_STANDARD.encode(format!("seed:{}", hex(&random()))),
                CERTIFICATE_KEY: BASE64_STANDARD.encode(certificate),
                PRIVATE_KEY: BASE64_STANDARD.encode(private_key),
            },
        });
        let (secret, _) = context.kube.create_or_get::<Secret>(&secret).await?;
        owner::require(&secret, &restore.uid().unwrap_or_default())
    }

    pub(super) async fn read(context: &Context, restore: &Restore) -> Result<Option<Self>> {
        let key = Key::of(restore).sibling(seed::name(restore, seed::attempt(restore)));
        let secret = context.kube.get::<Secret>(&key).await?;
        Ok(secret
            .filter(|secret| owner::is_owned_by(secret, &restore.uid().unwrap_or_default()))
            .map(Self))
    }

    /// Judges an `Authorization` header. Hashes are compared, so that the time taken tells nothing
    /// about the login.
    pub(super) fn admits(&self, authorization: &[u8]) -> bool {
        let login = self.entry(LOGIN_KEY);
        !login.is_empty()
            && sha256(authorization) == sha256(format!("Basic {}", BASE64_STANDARD.encode(login)))
    }

    pub(super) fn server_config(&self) -> Result<ServerConfig, BoxError> {
        let certificate = CertificateDer::from_pem_slice(self.entry(CERTIFICATE_KEY))?;
        // The parser's errors can quote their input, so they are not passed on.
        let key = PrivateKeyDer::from_pem_slice(self.entry(PRIVATE_KEY))
            .map_err(|_| "the key is not PEM")?;
        let builder = ServerConfig::builder_with_provider(crate::outside::tls_provider());
        Ok(builder
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?)
    }

    fn entry(&self, key: &str) -> &[u8] {
        self.0
            .data
            .as_ref()
            .and_then(|data| data.get(key))
            .map_or(&[][..], |value| &value.0)
    }
}

/// A self-signed certificate and its key, as PEM. Ed25519 signs without drawing on any other source
/// of randomness.
fn certify(host: &str, seed: [u8; 32]) -> Result<(String, String), rcgen::Error> {
    let der = PrivatePkcs8KeyDer::from([ED25519_PREFIX, &seed[..]].concat());
    let key = KeyPair::from_pkcs8_der_and_sign_algo(&der, &PKCS_ED25519)?;
    let mut parameters = CertificateParams::new([host.to_owned()])?;
    parameters
        .distinguished_name
        .push(DnType::CommonName, "backup endpoint");
    Ok((parameters.self_signed(&key)?.pem(), key.serialize_pem()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_name_leads_back_to_its_restore() {
        let key = Key::new("ns", "db");
        assert_eq!(restore_of(&server_name(&key)), Some(key));
        assert_eq!(
            ["db.ns.svc", "db.restore.invalid"].map(restore_of),
            [None, None]
        );
    }

    #[test]
    fn a_secret_without_a_login_admits_nobody() {
        assert!(!Credentials(Secret::default()).admits(b"Basic "));
    }
}
