//! Carries a request through a wiremock server on loopback, so that mocks and stand-ins speak real
//! HTTP.
//!
//! The engine's thread blocks meanwhile, so no virtual time passes. Servers and their connections
//! are pooled, because a run is often shorter than starting one.

use std::{panic::AssertUnwindSafe, sync::Arc};

use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpStream, runtime::Runtime};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use crate::{
    model::{BoxError, stand_in::Trouble},
    system::panics::Catcher,
};

type Handler = Box<dyn FnOnce(&Request<Bytes>) -> Response<Bytes> + Send>;

/// The one exchange that a server is busy with.
#[derive(Default)]
struct Slot {
    /// The handler of the request, with the URI as the operator wrote it.
    handler: Option<(Uri, Handler)>,
    trouble: Option<Trouble>,
    panic: Option<String>,
}

struct Wire {
    runtime: Runtime,
    sender: SendRequest<Full<Bytes>>,
    slot: Arc<Mutex<Slot>>,
    _server: MockServer,
}

static IDLE: Mutex<Vec<Wire>> = Mutex::new(Vec::new());

/// How a request reaches its handler.
#[derive(Clone, Copy)]
pub(crate) enum Delivery {
    Wiremock,
    /// A direct call, for the many runs of an exploration whose first run has been through
    /// wiremock.
    Direct,
}

impl Delivery {
    pub(super) fn exchange(
        self,
        request: Request<Bytes>,
        handler: impl FnOnce(&Request<Bytes>) -> Response<Bytes> + Send + 'static,
    ) -> Result<Response<Bytes>, String> {
        match self {
            Self::Wiremock => through_wiremock(request, Box::new(handler)),
            Self::Direct => Ok(directly(request, handler)),
        }
    }
}

/// Calls `handler` without a server, and changes the request and the response as HTTP would on the
/// wire.
fn directly(
    mut request: Request<Bytes>,
    handler: impl FnOnce(&Request<Bytes>) -> Response<Bytes>,
) -> Response<Bytes> {
    let host = request
        .uri()
        .authority()
        .and_then(|authority| HeaderValue::from_str(authority.as_str()).ok());
    let length = (!request.body().is_empty()).then(|| request.body().len().into());
    for (name, value) in [(header::HOST, host), (header::CONTENT_LENGTH, length)] {
        if let Some(value) = value {
            request.headers_mut().entry(name).or_insert(value);
        }
    }
    let (mut parts, body) = handler(&request).into_parts();
    parts
        .headers
        .entry(header::CONTENT_LENGTH)
        .or_insert(body.len().into());
    let is_bare =
        request.method() == http::Method::HEAD || matches!(parts.status.as_u16(), 204 | 304);
    Response::from_parts(parts, if is_bare { Bytes::new() } else { body })
}

fn through_wiremock(request: Request<Bytes>, handler: Handler) -> Result<Response<Bytes>, String> {
    let pooled = IDLE.lock().pop();
    let mut wire = pooled
        .map_or_else(Wire::open, Ok)
        .map_err(|error| format!("wiremock did not start: {error}"))?;
    *wire.slot.lock() = Slot {
        handler: Some((request.uri().clone(), handler)),
        ..Slot::default()
    };
    let answer = wire.runtime.block_on(send(&mut wire.sender, request));
    let Slot { trouble, panic, .. } = std::mem::take(&mut *wire.slot.lock());
    let mut response = answer.map_err(|error| format!("its answer is not valid HTTP: {error}"))?;
    if !response.headers().contains_key(header::CONNECTION) {
        IDLE.lock().push(wire);
    }
    if let Some(trouble) = trouble {
        response.extensions_mut().insert(trouble);
    }
    panic.map_or(Ok(response), |panic| Err(format!("it {panic}")))
}

impl Wire {
    fn open() -> Result<Self, BoxError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let slot = Arc::<Mutex<Slot>>::default();
        let shared = slot.clone();
        let (server, sender) = runtime.block_on(async {
            let server = MockServer::builder()
                .disable_request_recording()
                .start()
                .await;
            let responder = move |request: &wiremock::Request| respond(&mut shared.lock(), request);
            Mock::given(any())
                .respond_with(responder)
                .mount(&server)
                .await;
            let stream = TcpStream::connect(server.address()).await?;
            stream.set_nodelay(true)?;
            let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            Ok::<_, BoxError>((server, sender))
        })?;
        Ok(Self {
            runtime,
            sender,
            slot,
            _server: server,
        })
    }
}

async fn send(
    sender: &mut SendRequest<Full<Bytes>>,
    request: Request<Bytes>,
) -> Result<Response<Bytes>, BoxError> {
    let (mut parts, body) = request.into_parts();
    if let Some(authority) = parts.uri.authority() {
        parts
            .headers
            .entry(header::HOST)
            .or_insert(HeaderValue::from_str(authority.as_str())?);
    }
    for framing in [
        header::CONNECTION,
        header::TRANSFER_ENCODING,
        header::EXPECT,
    ] {
        parts.headers.remove(framing);
    }
    parts.uri = parts
        .uri
        .path_and_query()
        .map_or("/", |path| path.as_str())
        .parse()?;
    parts.version = http::Version::HTTP_11;
    sender.ready().await?;
    let (mut parts, body) = sender
        .send_request(Request::from_parts(parts, Full::new(body)))
        .await?
        .into_parts();
    // The server stamps the real time, which no run may see.
    parts.headers.remove(header::DATE);
    Ok(Response::from_parts(
        parts,
        body.collect().await?.to_bytes(),
    ))
}

fn respond(slot: &mut Slot, received: &wiremock::Request) -> ResponseTemplate {
    let Some((uri, handler)) = slot.handler.take() else {
        return ResponseTemplate::new(404);
    };
    let mut request = Request::new(Bytes::from(received.body.clone()));
    *request.method_mut() = received.method.clone();
    *request.uri_mut() = uri;
    *request.headers_mut() = received.headers.clone();
    let panics = Catcher::install();
    let Ok(response) = std::panic::catch_unwind(AssertUnwindSafe(|| handler(&request))) else {
        slot.panic = panics.take().map(|death| death.words);
        return ResponseTemplate::new(500);
    };
    let (parts, body) = response.into_parts();
    slot.trouble = parts.extensions.get().copied();
    let template = ResponseTemplate::new(parts.status).append_headers(&parts.headers);
    if body.is_empty() {
        template
    } else {
        template.set_body_bytes(body.to_vec())
    }
}
