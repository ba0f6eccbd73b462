//! How a cluster reaches the Services of its webhooks, and who sees the calls.

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;

use crate::meta::status::Status;

/// A port of the Service that a webhook's `clientConfig` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebhookService {
    /// The Service's namespace.
    pub namespace: String,
    /// The Service's name.
    pub name: String,
    /// The Service's own port, not the target port.
    pub port: u16,
}

/// What a webhook is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WebhookPhase {
    /// Admission that may change the object.
    Mutating,
    /// Admission that only judges the object.
    Validating,
    /// Rewriting a custom resource as another version.
    Conversion,
}

/// One review on its way to a webhook.
#[derive(Clone, Copy, Debug)]
pub struct WebhookCall<'a> {
    /// What the webhook is asked to do.
    pub phase: WebhookPhase,
    /// The name of an admission webhook, or of the definition whose objects are converted.
    pub name: &'a str,
    /// The Service that is called, unless the webhook has a `url`.
    pub service: Option<&'a WebhookService>,
    /// The AdmissionReview or ConversionReview.
    pub review: &'a Value,
}

/// What lies between the server and its admission and conversion webhooks. Errors are the causes
/// that the server's client is told.
pub trait WebhookNetwork: Send + Sync {
    /// Opens a connection to a Service. TLS is spoken over it, under the name `NAME.NAMESPACE.svc`.
    fn connect(&self, service: &WebhookService) -> Result<TcpStream, String>;

    /// Where the server of a `url` webhook listens in place of its loopback address.
    fn locate(&self, address: SocketAddr) -> SocketAddr {
        address
    }

    /// Makes a call, on the thread of the request and with the store unlocked. `send` blocks until
    /// it has the review that the webhook answers with, or the timeout passes.
    fn call(
        &self,
        _call: &WebhookCall<'_>,
        send: &(dyn Fn() -> Result<Value, String> + Sync),
    ) -> Result<Value, String> {
        send()
    }
}

/// Where the Service of a namespace and name listens.
pub(crate) type ServiceMap = BTreeMap<(String, String), SocketAddr>;

impl WebhookNetwork for ServiceMap {
    fn connect(&self, service: &WebhookService) -> Result<TcpStream, String> {
        let WebhookService {
            namespace, name, ..
        } = service;
        let address = self.get(&(namespace.clone(), name.clone())).ok_or_else(|| {
            format!("this fake API server has no address for the Service {namespace}/{name}: give it one with --webhook-service")
        })?;
        dial(&[*address], &address.to_string())
    }
}

/// How long a listener with a full backlog may keep a connection waiting.
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);

/// Connects to the first of a host's addresses that answers. Nothing but loopback is dialled.
pub(crate) fn dial(addresses: &[SocketAddr], host: &str) -> Result<TcpStream, String> {
    let mut failure = None;
    for address in addresses.iter().filter(|to| to.ip().is_loopback()) {
        match TcpStream::connect_timeout(address, DIAL_TIMEOUT) {
            Ok(stream) => return Ok(stream),
            Err(error) => {
                failure.get_or_insert(format!("dial tcp {address}: connect: {}", error.kind()));
            }
        }
    }
    Err(failure.unwrap_or_else(|| {
        Status::unimplemented(format!(
            "calling a webhook that is not on loopback ({host})"
        ))
        .message
    }))
}
