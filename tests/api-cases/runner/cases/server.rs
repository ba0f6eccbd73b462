//! A server to play cases on, behind blocking calls. The fake and a real one are reached through
//! the same client.

use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use understudy_apiserver::{ApiServer, Controllers};

/// How long a watch may take to bring an event.
const EVENT_PATIENCE: Duration = Duration::from_secs(10);
/// How long an answer, or the state that a step waits for, may take.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Server {
    client: Client,
    /// For a request with an `Authorization` of its own, which `client` would overwrite.
    anonymous: Client,
    runtime: Runtime,
}

/// An open watch.
pub struct Stream {
    body: Body,
    unread: Vec<u8>,
}

impl Server {
    /// A fresh fake, in process.
    pub fn fake(controllers: Controllers) -> Self {
        let fake = ApiServer::builder()
            .controllers(controllers)
            .build()
            .expect("an empty cluster starts");
        let runtime = runtime();
        let client = runtime.block_on(async { Client::new(fake, "default") });
        Self {
            anonymous: client.clone(),
            client,
            runtime,
        }
    }

    /// The server of the file that `KUBECONFIG` names. Cases leave objects behind, so
    /// `~/.kube/config` is never used.
    pub fn from_kubeconfig() -> Result<Self, Box<dyn std::error::Error>> {
        Self::connect(Kubeconfig::from_env()?.ok_or("KUBECONFIG is not set")?)
    }

    pub fn connect(kubeconfig: Kubeconfig) -> Result<Self, Box<dyn std::error::Error>> {
        let runtime = runtime();
        let mut config = runtime.block_on(Config::from_custom_kubeconfig(
            kubeconfig,
            &KubeConfigOptions::default(),
        ))?;
        config.default_retry = false;
        let client = runtime.block_on(async { Client::try_from(config.clone()) })?;
        config.auth_info = Default::default();
        Ok(Self {
            client,
            anonymous: runtime.block_on(async { Client::try_from(config) })?,
            runtime,
        })
    }

    /// Sends a request, and returns once the head of the answer is there.
    pub fn open(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, String> {
        let client = if request.headers().contains_key("authorization") {
            &self.anonymous
        } else {
            &self.client
        };
        self.wait(PATIENCE, client.send(request.map(Body::from)))?
            .map_err(|error| error.to_string())
    }

    /// The answer to a request, or `dropped` if the server closes the connection instead. In
    /// process there is no connection, and the fake answers that it would have panicked.
    pub fn exchange(&self, request: Request<Vec<u8>>) -> Result<Value, String> {
        let dropped = Ok(json!({"dropped": true}));
        let answer = match self.open(request) {
            Err(error) if error.contains("(SendRequest)") => return dropped,
            response => self.answer(response?)?,
        };
        let message = answer["body"]["message"].as_str().unwrap_or_default();
        if message.starts_with("This request caused apiserver to panic") {
            return dropped;
        }
        Ok(answer)
    }

    /// An answer as it is recorded: its `code`, its `body` or else its `text`, and any `warnings`.
    pub fn answer(&self, response: Response<Body>) -> Result<Value, String> {
        let (head, body) = response.into_parts();
        let bytes = self
            .wait(PATIENCE, body.collect_bytes())?
            .map_err(|error| error.to_string())?;
        let code = head.status.as_u16();
        let mut answer = match serde_json::from_slice::<Value>(&bytes) {
            Ok(body) => json!({"code": code, "body": body}),
            Err(_) => {
                json!({"code": code, "text": format!("{:.200}", String::from_utf8_lossy(&bytes))})
            }
        };
        let latin_1 = |header: &http::HeaderValue| {
            header.as_bytes().iter().copied().map(char::from).collect()
        };
        let mut warnings: Vec<String> = head
            .headers
            .get_all("warning")
            .iter()
            .map(latin_1)
            .collect();
        warnings.sort();
        if !warnings.is_empty() {
            answer["warnings"] = warnings.into();
        }
        Ok(answer)
    }

    /// The next event of a watch, or `None` once it has closed.
    pub fn event(&self, stream: &mut Stream) -> Result<Option<Value>, String> {
        loop {
            if let Some(end) = stream.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = stream.unread.drain(..=end).collect();
                return serde_json::from_slice(&line)
                    .map(Some)
                    .map_err(|error| error.to_string());
            }
            let Some(frame) = self.wait(EVENT_PATIENCE, stream.body.frame())? else {
                return Ok(None);
            };
            stream.unread.extend(
                frame
                    .map_err(|error| error.to_string())?
                    .into_data()
                    .unwrap_or_default(),
            );
        }
    }

    fn wait<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<T, String> {
        let outcome = self
            .runtime
            .block_on(async { tokio::time::timeout(limit, work).await });
        outcome.map_err(|_| format!("nothing came in {limit:?}"))
    }
}

impl From<Response<Body>> for Stream {
    fn from(response: Response<Body>) -> Self {
        Self {
            body: response.into_body(),
            unread: Vec::new(),
        }
    }
}

fn runtime() -> Runtime {
    Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime starts")
}
