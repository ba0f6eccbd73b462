//! Loopback ports through which an operator in another process reaches the gate.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, mpsc},
    time::Duration,
};

use bytes::Bytes;
use futures::{FutureExt, TryFutureExt};
use http::{
    HeaderMap, HeaderValue, Request, Response,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HOST},
};
use http_body_util::{BodyExt, Limited};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;
use understudy_apiserver::internal::schema::Schema;
use understudy_supervisor::OwnThread;

use crate::{
    install::api_server_tls,
    model::{Body, BoxError, json::text},
    operator::{Transport, World, gate::Destination},
    system::{
        access::{self, AccessKey},
        io::IoThread,
    },
};

const LARGEST_BODY: usize = 256 << 20;
const PROTOBUF: &[u8] = b"application/vnd.kubernetes.protobuf";

/// The two ends of a connection to a port: the client's, then the port's.
type Ends = (SocketAddr, SocketAddr);

/// A run's ports. They stay the same from one life of the operator to the next.
#[derive(Default)]
pub(in crate::operator::driver) struct Proxy {
    /// The key that the clusters' ports require. It is drawn when the first of them opens.
    key: Option<AccessKey>,
    /// The clusters' ports, by name. The scenario's own cluster has the empty name.
    clusters: BTreeMap<String, Port>,
    services: BTreeMap<String, Port>,
    /// The thread that serves these ports and nothing else, so that it is idle when the run is.
    server: Option<IoThread>,
    accepted: Option<mpsc::Sender<Ends>>,
}

impl Proxy {
    /// A proxy that reports each connection that it accepts.
    pub fn reporting() -> (Self, mpsc::Receiver<Ends>) {
        let (sender, receiver) = mpsc::channel();
        let proxy = Self {
            accepted: Some(sender),
            ..Self::default()
        };
        (proxy, receiver)
    }

    pub(super) fn key(&mut self) -> io::Result<AccessKey> {
        let key = self.key.take().map_or_else(AccessKey::new, Ok)?;
        Ok(self.key.insert(key).clone())
    }

    /// The thread that serves the ports.
    pub fn thread(&mut self) -> io::Result<OwnThread> {
        Ok(self.server()?.thread)
    }

    /// The numbers of the ports that are open.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        let ports = self.clusters.values().chain(self.services.values());
        ports.map(|port| port.address.port())
    }

    pub(super) fn own_cluster_port(&mut self) -> io::Result<u16> {
        Ok(self.cluster_port("")?.address.port())
    }

    pub fn cluster_url(&mut self, name: &str) -> io::Result<String> {
        Ok(self.key()?.url(self.cluster_port(name)?.address))
    }

    pub fn service_url(&mut self, name: &str) -> io::Result<String> {
        Ok(format!("http://{}", self.service_port(name)?.address))
    }

    fn service_port(&mut self, name: &str) -> io::Result<&Port> {
        if !self.services.contains_key(name) {
            let port = self.open(Upstream::Service(format!("{name}.mock.test")))?;
            self.services.insert(name.to_owned(), port);
        }
        Ok(&self.services[name])
    }

    /// Routes new connections to this life's gate. Returns the URLs of the scenario's cluster and
    /// of each service.
    pub(super) fn admit(&mut self, world: &World) -> io::Result<(String, Vec<String>)> {
        for (index, name) in [""]
            .into_iter()
            .chain(world.clusters.iter().map(String::as_str))
            .enumerate()
        {
            let transport = world.transport(Destination::Cluster(index));
            *self.cluster_port(name)?.route.lock() = Some(transport);
        }
        let mut urls = Vec::new();
        for name in world.services.iter() {
            *self.service_port(name)?.route.lock() = Some(world.http());
            urls.push(self.service_url(name)?);
        }
        Ok((self.cluster_url("")?, urls))
    }

    fn server(&mut self) -> io::Result<&IoThread> {
        let server = self.server.take().map_or_else(IoThread::start, Ok)?;
        Ok(self.server.insert(server))
    }

    fn cluster_port(&mut self, name: &str) -> io::Result<&Port> {
        if !self.clusters.contains_key(name) {
            let key = self.key()?;
            let port = self.open(Upstream::Cluster(key))?;
            self.clusters.insert(name.to_owned(), port);
        }
        Ok(&self.clusters[name])
    }

    fn open(&mut self, upstream: Upstream) -> io::Result<Port> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = Port {
            address: listener.local_addr()?,
            route: Arc::default(),
        };
        let accepted = self.accepted.clone();
        let _inside = self.server()?.runtime.enter();
        let listener = TcpListener::from_std(listener)?;
        tokio::spawn(serve(listener, port.clone(), upstream, accepted));
        Ok(port)
    }
}

/// What a port leads to.
#[derive(Clone)]
enum Upstream {
    /// A cluster, for requests that carry this key.
    Cluster(AccessKey),
    /// The mock or stand-in with this host name.
    Service(String),
}

#[derive(Clone)]
struct Port {
    address: SocketAddr,
    route: Arc<Mutex<Option<Transport>>>,
}

/// Accepts connections. Each stays with the life that made it, so nothing that a dead operator sent
/// reaches the next life.
async fn serve(
    listener: TcpListener,
    port: Port,
    upstream: Upstream,
    accepted: Option<mpsc::Sender<Ends>>,
) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, client)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let Some(transport) = port.route.lock().clone() else {
            continue;
        };
        if let Some(accepted) = &accepted {
            let _ = accepted.send((client, port.address));
        }
        let _ = stream.set_nodelay(true);
        let upstream = upstream.clone();
        let service =
            service_fn(move |request| forward(transport.clone(), upstream.clone(), request));
        connections.spawn(with_tls_if_asked(stream).and_then(|(stream, is_http2)| {
            let stream = TokioIo::new(stream);
            let served = if is_http2 {
                http2_server().serve_connection(stream, service).boxed()
            } else {
                let served = http1::Builder::new().serve_connection(stream, service);
                served.with_upgrades().boxed()
            };
            served.err_into()
        }));
    }
}

/// By default a connection would close after many lost replies or abandoned requests.
fn http2_server() -> http2::Builder<TokioExecutor> {
    let mut server = http2::Builder::new(TokioExecutor::new());
    server
        .max_concurrent_streams(None)
        .max_local_error_reset_streams(None)
        .max_pending_accept_reset_streams(usize::MAX);
    server
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Speaks TLS to a client that begins with it, as one with a pod's credentials does. Also returns
/// whether the client chose HTTP/2. Its watches then share a connection, so rest is cheaper to tell.
async fn with_tls_if_asked(stream: TcpStream) -> Result<(Box<dyn Stream>, bool), BoxError> {
    const HANDSHAKE: u8 = 0x16;
    let mut first = [0];
    stream.peek(&mut first).await?;
    if first != [HANDSHAKE] {
        return Ok((Box::new(stream), false));
    }
    let stream = TlsAcceptor::from(api_server_tls()?).accept(stream).await?;
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    Ok((Box::new(stream), is_http2))
}

/// Passes a request to the gate. An error closes the connection, or the stream of HTTP/2, without an
/// answer, as a lost reply does.
fn forward(
    transport: Transport,
    upstream: Upstream,
    mut request: Request<Incoming>,
) -> futures::future::BoxFuture<'static, Result<Response<Body>, BoxError>> {
    if matches!(&upstream, Upstream::Cluster(key) if !key.admits(&mut request)) {
        return Box::pin(async { Ok(access::refusal()) });
    }
    let (mut parts, body) = request.into_parts();
    let body: Body = Limited::new(body, LARGEST_BODY).boxed_unsync();
    Box::pin(async move {
        let mut body = body.collect().await?.to_bytes();
        if let Upstream::Service(host) = upstream {
            let target = parts
                .uri
                .path_and_query()
                .map_or("/", |target| target.as_str());
            parts.uri = format!("http://{host}{target}").parse()?;
            parts.headers.insert(HOST, HeaderValue::try_from(host)?);
        } else if let Some(json) = protobuf_as_json(&parts.headers, &body) {
            parts
                .headers
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            parts.headers.remove(CONTENT_LENGTH);
            body = json;
        }
        transport.send(Request::from_parts(parts, body)).await
    })
}

/// Converts a protobuf body, which Go clients send for built-in kinds, so that `when`, `never` and
/// plans can read it. A body that cannot be read stays as it is, for the server to refuse.
fn protobuf_as_json(headers: &HeaderMap, body: &[u8]) -> Option<Bytes> {
    if !headers.get(CONTENT_TYPE)?.as_bytes().starts_with(PROTOBUF) {
        return None;
    }
    // `DeleteOptions` carry the `apiVersion` of the group that they delete from, so they are known
    // by kind alone.
    let options = Schema::builtin("v1", "DeleteOptions")?;
    let document = options.decode_protobuf(body).ok()?;
    let schema = match text(&document.value["kind"]) {
        "DeleteOptions" => options,
        kind => Schema::builtin(text(&document.value["apiVersion"]), kind)?,
    };
    Some(schema.decode(document).ok()?.object.to_string().into())
}

#[cfg(test)]
mod tests {
    use http_body_util::Empty;
    use rustls::pki_types::{CertificateDer, pem::PemObject};
    use tokio_rustls::TlsConnector;

    use super::*;
    use crate::{
        install::certificates::authority_pem,
        model::body::full,
        operator::gate::{Arrival, Gate},
        system::WakeUp,
    };

    #[tokio::test]
    async fn over_http2_a_lost_reply_spares_the_other_requests_of_its_connection() {
        let gate = Gate::new(WakeUp::default());
        let mut proxy = Proxy::default();
        let port = proxy.cluster_port("").unwrap().clone();
        *port.route.lock() = Some(Transport {
            gate: gate.clone(),
            to: Destination::Cluster(0),
        });

        let mut roots = rustls::RootCertStore::empty();
        let authority = CertificateDer::from_pem_slice(authority_pem().unwrap().as_bytes());
        roots.add(authority.unwrap()).unwrap();
        let provider = api_server_tls().unwrap().crypto_provider().clone();
        let mut config = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        let stream = TcpStream::connect(port.address).await.unwrap();
        let tls = TlsConnector::from(Arc::new(config));
        let stream = tls.connect("localhost".try_into().unwrap(), stream).await;
        let stream = TokioIo::new(stream.unwrap());
        let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), stream);
        let (mut client, connection) = handshake.await.unwrap();
        tokio::spawn(connection);

        let token = format!("Bearer {}", proxy.key().unwrap().token());
        let [lost, answered] = ["lost", "answered"].map(|path| {
            let request = Request::get(format!("https://localhost/{path}"));
            let request = request.header("authorization", &token);
            client.send_request(request.body(Empty::<Bytes>::new()).unwrap())
        });
        let mut replies = BTreeMap::new();
        while replies.len() < 2 {
            tokio::task::yield_now().await;
            for arrival in gate.take() {
                if let Arrival::Http { request, reply, .. } = arrival {
                    replies.insert(request.uri().path().to_owned(), reply);
                }
            }
        }
        drop(replies.remove("/lost"));
        assert!(lost.await.is_err());
        let reply = replies.remove("/answered").unwrap();
        assert!(reply.send(Ok(Response::new(full(Bytes::new())))).is_ok());
        assert_eq!(answered.await.unwrap().status(), 200);
    }
}
