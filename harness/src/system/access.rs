//! Keeps the other users of the machine, and web pages, away from a cluster that a run serves on
//! loopback.
//!
//! Go's clients send no token over plain HTTP, so the run's secret is also the first segment of the
//! server's URL. A request may show it in either place.

use std::{
    io::{self, Write},
    net::SocketAddr,
    path::Path,
};

use http::{Request, Response, header::AUTHORIZATION};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use understudy_apiserver::Status;

use crate::model::{Body, body, secrets::MASK};

/// The secret that a run's ports require of every request.
#[derive(Clone)]
pub(crate) struct AccessKey(String);

impl AccessKey {
    /// Draws a key from the system's random source, never from the seed.
    pub fn new() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    /// The URL of an API server at `address` that asks for this key.
    pub fn url(&self, address: SocketAddr) -> String {
        format!("http://{address}/{}", self.0)
    }

    /// The key as a bearer token.
    pub fn token(&self) -> &str {
        &self.0
    }

    /// Takes the key out of a request, and returns whether it was there.
    pub fn admits<B>(&self, request: &mut Request<B>) -> bool {
        let header = request.headers_mut().remove(AUTHORIZATION);
        let token = header
            .as_ref()
            .and_then(|header| header.to_str().ok()?.split_once(' '))
            .map(|(_, token)| token);
        let target = request
            .uri()
            .path_and_query()
            .map_or("", |target| target.as_str())
            .trim_start_matches('/');
        let (first, rest) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
        if !self.is(first) {
            return token.is_some_and(|token| self.is(token));
        }
        format!("/{}", rest.trim_start_matches('/'))
            .parse()
            .map(|uri| *request.uri_mut() = uri)
            .is_ok()
    }

    /// Whether `guess` is the key. It compares digests, so that the time taken tells nothing about
    /// the key.
    fn is(&self, guess: &str) -> bool {
        Sha256::digest(guess) == Sha256::digest(&self.0)
    }

    /// Masks the key in text, such as a log line that quotes a URL.
    pub fn hide_in(&self, text: &str) -> String {
        text.replace(&self.0, MASK)
    }

    /// Writes a kubeconfig that only this user can read. It is removed when it is dropped.
    pub fn write_kubeconfig(
        &self,
        folder: &Path,
        server: &str,
        namespace: &str,
    ) -> io::Result<NamedTempFile> {
        let mut file = tempfile::Builder::new()
            .prefix("understudy-")
            .suffix(".kubeconfig")
            .tempfile_in(folder)?;
        file.write_all(
            kubeconfig("understudy", server, namespace, &self.0)
                .to_string()
                .as_bytes(),
        )?;
        Ok(file)
    }
}

/// The answer to a request without the key.
pub(crate) fn refusal() -> Response<Body> {
    body::of_status(&Status::new(
        401,
        "Unauthorized",
        "this port needs the kubeconfig of its run",
    ))
    .map(body::full)
}

/// A kubeconfig with one cluster, user and context, all called `name`. JSON is YAML too.
pub(crate) fn kubeconfig(name: &str, server: &str, namespace: &str, token: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "clusters": [{"cluster": {"server": server}, "name": name}],
        "contexts": [{"context": {"cluster": name, "namespace": namespace, "user": name}, "name": name}],
        "current-context": name,
        "kind": "Config",
        "users": [{"name": name, "user": {"token": token}}],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The target that is left of an admitted request.
    fn admitted(target: &str, token: &str) -> Option<String> {
        let request = Request::get(target).header(AUTHORIZATION, format!("Bearer {token}"));
        let mut request = request.body(()).unwrap();
        let is_admitted = AccessKey("key".into()).admits(&mut request);
        assert!(request.headers().is_empty());
        is_admitted.then(|| request.uri().to_string())
    }

    #[test]
    fn the_key_may_stand_in_the_path_or_in_the_token() {
        assert_eq!(
            admitted("/key/api/v1/pods?watch=true", "").unwrap(),
            "/api/v1/pods?watch=true"
        );
        assert_eq!(admitted("/key?timeout=32s", "").unwrap(), "/?timeout=32s");
        assert_eq!(admitted("/api", "key").unwrap(), "/api");
        for (target, token) in [
            ("/api", ""),
            ("/api", "ke"),
            ("/keys/api", "unused"),
            ("/api/key", ""),
        ] {
            assert_eq!(admitted(target, token), None, "{target} {token}");
        }
    }

    #[test]
    fn no_two_keys_are_alike() {
        assert_ne!(AccessKey::new().unwrap().0, AccessKey::new().unwrap().0);
    }
}
