//! Issues what cert-manager would, and the certificate of the API server that a pod sees.
//!
//! One authority, made for the life of the process, signs them all. They are valid from 1975 to
//! 4096, so no scenario outlasts one.

use std::sync::{Arc, LazyLock};

use base64::prelude::*;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};

use super::{manifests::place, webhooks};
use crate::{
    model::{
        BoxError, Located,
        json::{self, items, meta, text},
    },
    scenario::Problem,
};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Result<&'static Authority, String> {
    static AUTHORITY: LazyLock<Result<Authority, rcgen::Error>> = LazyLock::new(|| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![
            KeyUsagePurpose::KeyCertSign,
            KeyUsagePurpose::DigitalSignature,
        ];
        (params.distinguished_name).push(DnType::CommonName, "understudy-ca");
        CertifiedIssuer::self_signed(params, KeyPair::generate()?)
    });
    AUTHORITY.as_ref().map_err(ToString::to_string)
}

fn certify(names: Vec<String>, subject: &str) -> Result<(rcgen::Certificate, KeyPair), BoxError> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, subject);
    params.extended_key_usages = vec![
        ExtendedKeyUsagePurpose::ServerAuth,
        ExtendedKeyUsagePurpose::ClientAuth,
    ];
    params.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    Ok((params.signed_by(&key, authority()?)?, key))
}

pub(crate) fn authority_pem() -> Result<String, String> {
    Ok(authority()?.pem())
}

/// The configuration with which a run's ports speak TLS.
pub(crate) fn api_server_tls() -> Result<Arc<ServerConfig>, String> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, which a test can do without"
    )]
    fn configure() -> Result<Arc<ServerConfig>, BoxError> {
        let names = ["127.0.0.1", "localhost", "kubernetes.default.svc"];
        let (certificate, key) = certify(names.map(String::from).into(), "kube-apiserver")?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config))
    }
    static CONFIG: LazyLock<Result<Arc<ServerConfig>, String>> =
        LazyLock::new(|| configure().map_err(|error| error.to_string()));
    CONFIG.clone()
}

/// Adds the Secret of each Certificate, and gives the webhooks that ask for it their `caBundle`.
pub(super) fn issue(objects: &mut Vec<Located<Value>>) -> Result<(), Problem> {
    let certificates: Vec<_> = (objects.iter())
        .filter(|one| one["kind"] == "Certificate" && json::group(one) == "cert-manager.io")
        .cloned()
        .collect();
    for certificate in &certificates {
        let secret = secret_for(certificate).map_err(|why| {
            let name = meta(certificate, "name");
            let message = format!("the Certificate {name} cannot be issued: {why}");
            Problem::new(&place(certificate), message)
        })?;
        objects.retain(|other| !(other["kind"] == "Secret" && key(other) == key(&secret)));
        objects.push(Located {
            value: secret,
            at: certificate.at.clone(),
        });
    }
    for index in 0..objects.len() {
        let annotations = &objects[index]["metadata"]["annotations"];
        let from = text(&annotations["cert-manager.io/inject-ca-from"]);
        let secret = match certificates.iter().find(|one| key(one) == from) {
            Some(certificate) => {
                let name = text(&certificate["spec"]["secretName"]);
                format!("{}/{name}", meta(certificate, "namespace"))
            }
            None => injected_secret(&objects[index]).to_owned(),
        };
        let found = (objects.iter()).find(|one| one["kind"] == "Secret" && key(one) == secret);
        if let Some(secret) = found.map(|secret| secret.value.clone()) {
            inject(&mut objects[index].value, &secret);
        }
    }
    Ok(())
}

/// The `NAMESPACE/NAME` of the Secret whose authority a configuration or a CRD asks for, or nothing.
pub(crate) fn injected_secret(owner: &Value) -> &str {
    text(&owner["metadata"]["annotations"]["cert-manager.io/inject-ca-from-secret"])
}

/// Makes the webhooks of a configuration or a CRD trust the authority in a Secret, if it has one.
pub(crate) fn inject(owner: &mut Value, secret: &Value) {
    let bundle = text(&secret["data"]["ca.crt"]);
    if !bundle.is_empty() {
        for config in webhooks::client_configs(owner) {
            config["caBundle"] = bundle.into();
        }
    }
}

fn key(object: &Value) -> String {
    format!("{}/{}", meta(object, "namespace"), meta(object, "name"))
}

fn secret_for(certificate: &Value) -> Result<Value, BoxError> {
    let spec = &certificate["spec"];
    let name = spec["secretName"].as_str();
    let name = name.ok_or("it has no `secretName`")?;
    let authority = authority()?;
    let (chain, key) = if spec["isCA"] == true {
        (authority.pem(), authority.key().serialize_pem())
    } else {
        let names = items(&spec["dnsNames"]).iter();
        let names = names.chain(items(&spec["ipAddresses"]));
        let names = names.map(|name| text(name).to_owned()).collect();
        let (chain, key) = certify(names, spec["commonName"].as_str().unwrap_or(name))?;
        (chain.pem(), key.serialize_pem())
    };
    let [authority, chain, key] =
        [authority.pem(), chain, key].map(|pem| BASE64_STANDARD.encode(pem));
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": meta(certificate, "namespace")},
        "type": "kubernetes.io/tls",
        "data": {"ca.crt": authority, "tls.crt": chain, "tls.key": key},
    }))
}
