//! Delivers the result of an `exec` over the connection that the client asked to upgrade.
//!
//! Follows `k8s.io/kubelet/pkg/cri/streaming/remotecommand/httpstream.go`.

mod spdy;
mod websocket;

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, header};
use http_body_util::Empty;
use hyper::{client::conn::http1, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use understudy_apiserver::Status;

use crate::model::{
    Body, BoxError, ExecResult, RequestSummary,
    body::{full, of_status},
};

const V4: &str = "v4.channel.k8s.io";
const PIPE_SIZE: usize = 64 << 10;
/// The most output that one frame carries.
const CHUNK: usize = 32 << 10;
/// How long a command waits for more input. If it ended at once, a client's writes could fail.
const STDIN_PATIENCE: Duration = Duration::from_secs(1);

/// The streams of a session, each with its WebSocket channel. SPDY clients open them in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stream {
    Status = 3,
    Stdin = 0,
    Stdout = 1,
    Stderr = 2,
    Resize = 4,
}

#[derive(Clone, Copy)]
enum Protocol {
    WebSocket { can_close_stdin: bool },
    Spdy,
}

/// A request to upgrade a connection.
pub(super) struct Upgrade {
    summary: RequestSummary,
    /// The connection, if the request came by one.
    connection: Option<OnUpgrade>,
}

impl Upgrade {
    /// Takes from an `exec` what its answer will need.
    pub fn take(request: &mut Request<Bytes>) -> Option<Self> {
        request.uri().path().ends_with("/exec").then(|| Self {
            summary: RequestSummary::of_api(0, request),
            connection: request.extensions_mut().remove(),
        })
    }

    /// Turns the engine's answer into a switch of protocols, if it holds a command's result.
    pub async fn answer(self, mut answer: Response<Body>) -> Result<Response<Body>, BoxError> {
        let Some(result) = answer.extensions_mut().remove::<ExecResult>() else {
            return Ok(answer);
        };
        let asked = &self.summary.headers;
        let agreed = websocket::accept(asked).or_else(|| spdy::accept(asked));
        let Some((protocol, headers)) = agreed else {
            let why = format!("Upgrade request required, to WebSocket or SPDY with {V4} or later");
            return Ok(of_status(&Status::bad_request(why)).map(full));
        };
        let mut response = Response::new(full(""));
        *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
        response.headers_mut().extend(headers);
        let upgrade = HeaderValue::from_static("Upgrade");
        response.headers_mut().insert(header::CONNECTION, upgrade);
        let streams = self.streams(&result);
        if let Some(connection) = self.connection {
            tokio::spawn(async move {
                if let Ok(io) = connection.await {
                    serve(protocol, TokioIo::new(io), streams).await;
                }
            });
        } else {
            let (for_client, io) = connection_in_memory().await?;
            response.extensions_mut().insert(for_client);
            tokio::spawn(serve(protocol, io, streams));
        }
        Ok(response)
    }

    /// The streams that the request asks for, each with what the command sends on it.
    fn streams(&self, result: &ExecResult) -> Vec<(Stream, String)> {
        let asks = |name| self.summary.flag(name);
        let tty = asks("tty");
        let stdout = if tty {
            format!("{}{}", result.stdout, result.stderr).replace('\n', "\r\n")
        } else {
            result.stdout.clone()
        };
        let all = [
            (true, Stream::Status, result.status().to_string()),
            (asks("stdin"), Stream::Stdin, String::new()),
            (asks("stdout"), Stream::Stdout, stdout),
            (
                asks("stderr") && !tty,
                Stream::Stderr,
                result.stderr.clone(),
            ),
            (tty, Stream::Resize, String::new()),
        ];
        let asked = all.into_iter().filter(|(is_asked, ..)| *is_asked);
        asked.map(|(_, stream, text)| (stream, text)).collect()
    }
}

/// Plays a session to its end. `streams` starts with the status.
async fn serve(
    protocol: Protocol,
    io: impl AsyncRead + AsyncWrite + Unpin,
    streams: Vec<(Stream, String)>,
) {
    // An error is a client that went away.
    let _ = match protocol {
        Protocol::WebSocket { can_close_stdin } => {
            websocket::serve(io, &streams, can_close_stdin).await
        }
        Protocol::Spdy => spdy::serve(io, &streams).await,
    };
}

/// Whether a header lists this word.
fn offers(headers: &HeaderMap, name: &HeaderName, word: &str) -> bool {
    let lines = headers
        .get_all(name)
        .iter()
        .filter_map(|it| it.to_str().ok());
    let mut words = lines.flat_map(|line| line.split(','));
    words.any(|offered| offered.trim().eq_ignore_ascii_case(word))
}

/// Both ends of a connection for a client in process. Clients ask hyper for theirs, and only one of
/// its own upgrades makes one.
async fn connection_in_memory() -> Result<(OnUpgrade, DuplexStream), BoxError> {
    let (client, mut server) = tokio::io::duplex(PIPE_SIZE);
    let (mut sender, connection) = http1::handshake(TokioIo::new(client)).await?;
    tokio::spawn(connection.with_upgrades());
    let response = sender.send_request(Request::new(Empty::<Bytes>::new()));
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(server.read_u8().await?);
    }
    server
        .write_all(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        .await?;
    Ok((hyper::upgrade::on(response.await?), server))
}
