//! Reads Azure Blob Storage with Shared Key authorization.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Method, Request, header::AUTHORIZATION};
use jiff::Timestamp;
use ring::hmac;

use super::{Keys, StoreError, exchange::encode_path};
use crate::kit::Result;

const API_VERSION: &str = "2021-08-06";

pub(super) struct Container {
    name: String,
    account: String,
    domain: &'static str,
    key: hmac::Key,
}

impl Container {
    pub(super) fn new(name: &str, keys: Keys<'_>) -> Result<Self> {
        let account = keys.required("storage-account")?;
        if !account
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return Err(keys.fault("storage-account", "is not an account name"));
        }
        let key = BASE64_STANDARD.decode(keys.required("storage-key")?);
        let key = key.map_err(|_| keys.fault("storage-key", "is not base64"))?;
        let domain = match keys
            .optional("cloud")?
            .map(str::to_ascii_lowercase)
            .as_deref()
        {
            None | Some("azurepubliccloud") => "core.windows.net",
            Some("azurechinacloud") => "core.chinacloudapi.cn",
            Some("azureusgovernmentcloud") => "core.usgovcloudapi.net",
            Some("azuregermancloud") => "core.cloudapi.de",
            Some(_) => return Err(keys.fault("cloud", "names no Azure cloud")),
        };
        Ok(Self {
            name: name.into(),
            account: account.into(),
            domain,
            key: hmac::Key::new(hmac::HMAC_SHA256, &key),
        })
    }

    pub(super) fn request(
        &self,
        method: Method,
        blob: &str,
        now: Timestamp,
    ) -> Result<Request<Bytes>, StoreError> {
        let Self {
            name,
            account,
            domain,
            key,
        } = self;
        let path = encode_path(&format!("/{name}/{blob}"));
        let date = now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
        // The eleven standard headers that the signature covers are all absent.
        let signed = format!(
            "{method}{}x-ms-date:{date}\nx-ms-version:{API_VERSION}\n/{account}{path}",
            "\n".repeat(12)
        );
        let signature = BASE64_STANDARD.encode(hmac::sign(key, signed.as_bytes()));
        Ok(Request::builder()
            .method(method)
            .uri(format!("https://{account}.blob.{domain}{path}"))
            .header("x-ms-date", date)
            .header("x-ms-version", API_VERSION)
            .header(AUTHORIZATION, format!("SharedKey {account}:{signature}"))
            .body(Bytes::new())?)
    }
}

#[cfg(test)]
mod tests {
    use super::super::secret;
    use super::*;

    /// The expected signature was computed by Microsoft's `azure-storage-blob` for the same
    /// request.
    #[test]
    fn the_signature_is_the_official_clients() {
        let secret = secret(&[("storage-account", "acct"), ("storage-key", "a2V5")]);
        let container = Container::new("backups", Keys(&secret)).unwrap();
        let request = container
            .request(
                Method::GET,
                "a b/etcd.db",
                "2026-01-02T03:04:05Z".parse().unwrap(),
            )
            .unwrap();
        assert_eq!(
            request.uri(),
            "https://acct.blob.core.windows.net/backups/a%20b/etcd.db"
        );
        assert_eq!(
            request.headers()[AUTHORIZATION],
            "SharedKey acct:1ktTWz020JfuxvirQDMuaExICprCnfMSmbIVxdNYfsc="
        );
    }
}
