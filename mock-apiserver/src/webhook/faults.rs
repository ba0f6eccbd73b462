//! Faults of TLS and HTTP in Go's words, found from the bytes that the webhook sent.
//!
//! Follows `crypto/tls/conn.go`, `net/http/response.go` and `net/http/transfer.go`.

use std::error::Error;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use rustls::CertificateError;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::meta::status::quote;

/// How many of a stream's first bytes are kept.
const KEPT: usize = 8192;

/// A stream that keeps the start of what is read from it. As in Go, it may end without TLS's
/// farewell.
pub(super) struct Recorded<S> {
    stream: S,
    start: Start,
}

#[derive(Clone, Default)]
pub(super) struct Start(Arc<Mutex<Vec<u8>>>);

impl<S> Recorded<S> {
    pub fn new(stream: S) -> (Self, Start) {
        let start = Start::default();
        let kept = start.clone();
        (Self { stream, start }, kept)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Recorded<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let outcome = ready!(Pin::new(&mut self.stream).poll_read(cx, buffer));
        let mut start = self.start.0.lock();
        if start.len() < KEPT {
            start.extend_from_slice(&buffer.filled()[before..]);
        }
        Poll::Ready(outcome.or_else(|error| match error.kind() {
            ErrorKind::UnexpectedEof => Ok(()),
            _ => Err(error),
        }))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Recorded<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl Start {
    /// Why a handshake failed. `ends` names the connection, as `FROM->TO`.
    pub fn of_handshake(&self, error: &io::Error, ends: &str) -> String {
        const ALERT: u8 = 21;
        const HANDSHAKE: u8 = 22;
        match &self.0.lock()[..] {
            [b'H', b'T', b'T', b'P', b'/', ..] => {
                "http: server gave HTTP response to HTTPS client".into()
            }
            [kind, _, _, _, _, ..] if ![ALERT, HANDSHAKE].contains(kind) => {
                "tls: first record does not look like a TLS handshake".into()
            }
            _ => of_stream(error, ends),
        }
    }

    /// Why no head of an answer could be read.
    pub fn of_head(&self, error: &hyper::Error, ends: &str) -> String {
        let start = self.0.lock();
        if let Some(error) = cause(error) {
            return of_stream(error, ends);
        }
        if start.is_empty() {
            return "EOF".into();
        }
        let why = check_head(&String::from_utf8_lossy(&start)).err();
        format!(
            "net/http: HTTP/1.x transport connection broken: {}",
            why.unwrap_or_else(|| error.to_string())
        )
    }
}

/// Why the body of an answer could not be read.
pub(super) fn of_body(error: &(dyn Error + 'static), ends: &str) -> String {
    let why = match cause(error) {
        Some(error) if error.kind() == ErrorKind::UnexpectedEof => "unexpected EOF".into(),
        Some(error) if error.to_string().contains("chunk size") => {
            "invalid byte in chunk length".into()
        }
        Some(error) if error.kind() == ErrorKind::InvalidInput => {
            "malformed chunked encoding".into()
        }
        Some(error) => of_stream(error, ends),
        None => error.to_string(),
    };
    format!("unexpected error when reading response body. Please retry. Original error: {why}")
}

fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a io::Error> {
    std::iter::successors(Some(error), |&error| error.source()).find_map(|it| it.downcast_ref())
}

fn of_stream(error: &io::Error, ends: &str) -> String {
    match (
        error.get_ref().and_then(|it| it.downcast_ref()),
        error.kind(),
    ) {
        (Some(rustls::Error::InvalidCertificate(CertificateError::Other(why))), _) => {
            why.to_string()
        }
        (Some(rustls::Error::AlertReceived(alert)), _) => {
            format!("remote error: tls: {}", alert_text((*alert).into()))
        }
        (Some(other), _) => format!("tls: {other}"),
        (_, ErrorKind::UnexpectedEof) => "EOF".into(),
        (_, ErrorKind::ConnectionReset) => {
            format!("read tcp {ends}: read: connection reset by peer")
        }
        (_, ErrorKind::BrokenPipe) => format!("write tcp {ends}: write: broken pipe"),
        _ => error.to_string(),
    }
}

fn alert_text(code: u8) -> String {
    let text = match code {
        10 => "unexpected message",
        20 => "bad record MAC",
        22 => "record overflow",
        40 => "handshake failure",
        42 => "bad certificate",
        43 => "unsupported certificate",
        44 => "revoked certificate",
        45 => "expired certificate",
        46 => "unknown certificate",
        47 => "illegal parameter",
        48 => "unknown certificate authority",
        49 => "access denied",
        50 => "error decoding message",
        51 => "error decrypting message",
        70 => "protocol version not supported",
        71 => "insufficient security level",
        80 => "internal error",
        86 => "inappropriate fallback",
        109 => "missing extension",
        110 => "unsupported extension",
        112 => "unrecognized name",
        116 => "certificate required",
        120 => "no application protocol",
        _ => return format!("alert({code})"),
    };
    text.into()
}

fn check_head(text: &str) -> Result<(), String> {
    let malformed = |what: &str, part: &str| format!("malformed {what} {}", quote(part));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let mut lines = text.lines();
    let first = lines.next().unwrap_or_default();
    let (protocol, status) =
        (first.split_once(' ')).ok_or_else(|| malformed("HTTP response", first))?;
    let code = status.trim_start().split(' ').next().unwrap_or_default();
    if code.len() != 3 || !is_number(code) {
        return Err(malformed("HTTP status code", code));
    }
    if !matches!(
        protocol.as_bytes(),
        [b'H', b'T', b'T', b'P', b'/', b'0'..=b'9', b'.', b'0'..=b'9']
    ) {
        return Err(malformed("HTTP version", protocol));
    }
    for line in lines {
        match line.split_once(':') {
            _ if line.is_empty() => return Ok(()),
            None => return Err(malformed("MIME header: missing colon:", line)),
            Some((name, _)) if http::HeaderName::try_from(name).is_err() => {
                return Err(format!("malformed MIME header line: {line}"));
            }
            Some((name, length))
                if name.eq_ignore_ascii_case("content-length") && !is_number(length.trim()) =>
            {
                return Err(format!("bad Content-Length {}", quote(length.trim())));
            }
            Some(_) => {}
        }
    }
    Err("unexpected EOF".into())
}
