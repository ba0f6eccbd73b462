//! Loopback ports through which an operator in another process reaches the gate.

use std::{collections::BTreeMap, io, net::Ipv4Addr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, Request, Response,
    header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST},
};
use http_body_util::{BodyExt, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinSet};
use understudy_apiserver::schema::Schema;

use crate::{
    Body, BoxError, Transport, World,
    gate::Destination,
    json::text,
    real::io::{Task, runtime},
};

const LARGEST_BODY: usize = 256 << 20;
const PROTOBUF: &[u8] = b"application/vnd.kubernetes.protobuf";

/// A run's ports. They stay the same from one life of the operator to the next.
#[derive(Default)]
pub(in crate::real) struct Proxy {
    /// By name; the scenario's own has the empty one.
    clusters: BTreeMap<String, Port>,
    services: BTreeMap<String, Port>,
}

impl Proxy {
    pub fn cluster_url(&mut self, name: &str) -> io::Result<String> {
        Ok(port(&mut self.clusters, name, None)?.url.clone())
    }

    /// Leads new connections to this life's gate. Returns the URLs of its own cluster and of each of its services.
    pub(super) fn admit(&mut self, world: &World) -> io::Result<(String, Vec<String>)> {
        for (index, name) in [""].into_iter().chain(world.clusters.iter().map(String::as_str)).enumerate() {
            *port(&mut self.clusters, name, None)?.way.lock() = Some(world.transport(Destination::Cluster(index)));
        }
        let mut urls = Vec::new();
        for name in world.services.iter() {
            let port = port(&mut self.services, name, Some(format!("{name}.mock.test")))?;
            *port.way.lock() = Some(world.http());
            urls.push(port.url.clone());
        }
        Ok((self.cluster_url("")?, urls))
    }
}

struct Port {
    url: String,
    way: Arc<Mutex<Option<Transport>>>,
    _serving: Task,
}

/// With `host`, requests are readdressed to it.
fn port<'a>(ports: &'a mut BTreeMap<String, Port>, name: &str, host: Option<String>) -> io::Result<&'a Port> {
    if !ports.contains_key(name) {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (url, way) = (format!("http://{}", listener.local_addr()?), Arc::default());
        let _inside = runtime().enter();
        let serving = Task::spawn(serve(TcpListener::from_std(listener)?, Arc::clone(&way), host));
        ports.insert(name.to_owned(), Port { url, way, _serving: serving });
    }
    Ok(&ports[name])
}

/// A connection stays with the life that made it, so nothing that a dead operator sent reaches its successor's gate.
async fn serve(listener: TcpListener, way: Arc<Mutex<Option<Transport>>>, host: Option<String>) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let Some(transport) = way.lock().clone() else { continue };
        let _ = stream.set_nodelay(true);
        let host = host.clone();
        let service = service_fn(move |request| forward(transport.clone(), host.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection without an answer, which is what a lost reply looks like.
fn forward(
    transport: Transport,
    host: Option<String>,
    request: Request<Incoming>,
) -> futures::future::BoxFuture<'static, Result<Response<Body>, BoxError>> {
    let (mut parts, body) = request.into_parts();
    let body: Body = Limited::new(body, LARGEST_BODY).boxed_unsync();
    Box::pin(async move {
        let mut body = body.collect().await?.to_bytes();
        if let Some(host) = host {
            let target = parts.uri.path_and_query().map_or("/", |target| target.as_str());
            parts.uri = format!("http://{host}{target}").parse()?;
            parts.headers.insert(HOST, HeaderValue::try_from(host)?);
        } else {
            // The kubeconfig has a token only for clients that insist on one. The runner knows who is asking.
            parts.headers.remove(AUTHORIZATION);
            if let Some(json) = protobuf_as_json(&parts.headers, &body) {
                parts.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                parts.headers.remove(CONTENT_LENGTH);
                body = json;
            }
        }
        transport.send(Request::from_parts(parts, body)).await
    })
}

/// Go clients write built-in kinds in protobuf, and `when`, `never` and plans need to read what they send.
/// A body that cannot be read stays as it is, for the server to refuse.
fn protobuf_as_json(headers: &HeaderMap, body: &[u8]) -> Option<Bytes> {
    if !headers.get(CONTENT_TYPE)?.as_bytes().starts_with(PROTOBUF) {
        return None;
    }
    // These come under the version of the group that they delete from.
    let options = Schema::builtin("v1", "DeleteOptions")?;
    let document = options.decode_protobuf(body).ok()?;
    let schema = match text(&document.value["kind"]) {
        "DeleteOptions" => options,
        kind => Schema::builtin(text(&document.value["apiVersion"]), kind)?,
    };
    Some(schema.decode(document).ok()?.object.to_string().into())
}
