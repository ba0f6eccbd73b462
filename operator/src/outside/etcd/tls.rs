//! The TLS client for one etcd cluster. It is read afresh for each call, so a rotated certificate
//! needs no restart.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, Client};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use super::{Cluster, Credentials, Error};
use crate::outside::http::tls_builder;

/// The TLS configuration for a cluster. Without credentials nothing is trusted, so only `http`
/// endpoints work.
pub(super) async fn config(client: &Client, cluster: &Cluster) -> Result<ClientConfig, Error> {
    let builder = tls_builder();
    let mut roots = RootCertStore::empty();
    let Some(credentials) = &cluster.credentials else {
        return Ok(builder.with_root_certificates(roots).with_no_client_auth());
    };

    let [chain, key, trusted] = read(client, &cluster.namespace, credentials).await?;
    for root in certificates(&trusted, "the CA bundle")? {
        roots.add(root).map_err(Error::credentials)?;
    }
    // The parser's errors can quote their input, so they are not passed on.
    let key = PrivateKeyDer::from_pem_slice(&key)
        .map_err(|_| Error::credentials("the key is not a PEM private key"))?;
    let chain = certificates(&chain, "the certificate")?;
    builder
        .with_root_certificates(roots)
        .with_client_auth_cert(chain, key)
        .map_err(Error::credentials)
}

/// The certificate chain, the key and the trusted roots, as PEM.
async fn read(
    client: &Client,
    namespace: &str,
    credentials: &Credentials,
) -> Result<[Vec<u8>; 3], Error> {
    let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
    match credentials {
        Credentials::OperatorSecret(name) => {
            let secret = secrets.get(name).await.map_err(Error::credentials)?;
            let [chain, key, roots] = ["etcd-client.crt", "etcd-client.key", "etcd-client-ca.crt"]
                .map(|key| entry(&secret, key));
            Ok([chain?, key?, roots?])
        }
        Credentials::OpenShift => {
            let secret = secrets
                .get("etcd-client")
                .await
                .map_err(Error::credentials)?;
            let config_maps = Api::<ConfigMap>::namespaced(client.clone(), namespace);
            let bundle = config_maps
                .get("etcd-ca-bundle")
                .await
                .map_err(Error::credentials)?;
            let roots = bundle
                .data
                .and_then(|mut data| data.remove("ca-bundle.crt"));
            let roots = roots.ok_or_else(|| {
                Error::credentials("config map etcd-ca-bundle has no ca-bundle.crt")
            })?;
            Ok([
                entry(&secret, "tls.crt")?,
                entry(&secret, "tls.key")?,
                roots.into_bytes(),
            ])
        }
    }
}

fn entry(secret: &Secret, key: &str) -> Result<Vec<u8>, Error> {
    let name = secret.metadata.name.as_deref().unwrap_or_default();
    let value = secret.data.as_ref().and_then(|data| data.get(key));
    value
        .map(|value| value.0.clone())
        .ok_or_else(|| Error::credentials(format!("secret {name} has no {key}")))
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::credentials(format!("{what} is not PEM"))),
    }
}
