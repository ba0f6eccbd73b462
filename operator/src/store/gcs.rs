//! Reads Google Cloud Storage with an access token, a service account's key, or anonymously.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, Request};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::{Value, json};

use super::exchange::{self, encode_path};
use super::{Keys, StoreError};
use crate::kit::{Context, Result};

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_only";

pub(super) struct Bucket {
    name: String,
    identity: Identity,
}

enum Identity {
    Anonymous,
    Token(String),
    Account(Box<Account>),
}

struct Account {
    email: String,
    key: RsaKeyPair,
}

impl Bucket {
    pub(super) fn new(name: &str, keys: Option<Keys<'_>>) -> Result<Self> {
        let identity = match keys {
            None => Identity::Anonymous,
            Some(keys) => match keys.optional("access-token")? {
                Some(token) => Identity::Token(token.into()),
                None => Identity::Account(Box::new(Account::read(keys)?)),
            },
        };
        Ok(Self {
            name: name.into(),
            identity,
        })
    }

    pub(super) async fn request(
        &self,
        context: &Context,
        method: Method,
        key: &str,
    ) -> Result<Request<Bytes>, StoreError> {
        let url = format!(
            "https://storage.googleapis.com/{}/{}",
            encode_path(&self.name),
            encode_path(key)
        );
        let request = Request::builder().method(method).uri(url);
        let request = match &self.identity {
            Identity::Anonymous => request,
            Identity::Token(token) => request.header(AUTHORIZATION, format!("Bearer {token}")),
            Identity::Account(account) => request.header(
                AUTHORIZATION,
                format!("Bearer {}", account.token(context).await?),
            ),
        };
        Ok(request.body(Bytes::new())?)
    }
}

impl Account {
    fn read(keys: Keys<'_>) -> Result<Self> {
        const FILE: &str = "credentials.json";
        let file: Value = serde_json::from_str(keys.required(FILE)?).unwrap_or_default();
        let way = match file["type"].as_str() {
            Some("external_account") => "workload identity federation (external_account)",
            Some("authorized_user") => "a user's own sign-in (authorized_user)",
            Some("impersonated_service_account") => "impersonation (impersonated_service_account)",
            _ => {
                return Self::parse(&file)
                    .ok_or_else(|| keys.fault(FILE, "is not a service account's key"));
            }
        };
        Err(keys.unsupported(FILE, way))
    }

    fn parse(file: &Value) -> Option<Self> {
        let key =
            PrivatePkcs8KeyDer::from_pem_slice(file["private_key"].as_str()?.as_bytes()).ok()?;
        Some(Self {
            email: file["client_email"].as_str()?.into(),
            key: RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok()?,
        })
    }

    /// Trades a signed assertion for an access token (RFC 7523).
    async fn token(&self, context: &Context) -> Result<String, StoreError> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
            .append_pair("assertion", &self.assertion(context.now().as_second())?)
            .finish();
        let request = Request::post(TOKEN_URL)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.into())?;
        let answer = exchange::text(exchange::send(context, request).await?).await?;
        let token = serde_json::from_str::<Value>(&answer)
            .ok()
            .and_then(|answer| answer["access_token"].as_str().map(String::from));
        token.ok_or_else(|| StoreError::local("Google's answer holds no access token"))
    }

    fn assertion(&self, now: i64) -> Result<String, StoreError> {
        let claims = json!({"iss": self.email, "scope": SCOPE, "aud": TOKEN_URL, "iat": now, "exp": now + 3600});
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), claims];
        let signed = parts
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        // PKCS #1 v1.5 signatures do not depend on the random source.
        let outcome = self.key.sign(
            &RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            signed.as_bytes(),
            &mut signature,
        );
        outcome.map_err(|_| StoreError::local("the service account's key cannot sign"))?;
        Ok(format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ))
    }
}
