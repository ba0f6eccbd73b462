//! The stand-in for etcd. It answers health checks, and tells the API server where to keep its
//! objects.

use std::{
    convert::Infallible,
    ffi::OsString,
    io::{self, Write},
    net::SocketAddr,
    path::Path,
};

use anyhow::{Context, Result};
use futures::{StreamExt, future::join_all, stream::FuturesUnordered};
use http::{Request, Response, StatusCode};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use super::{
    assets::{ETCD, Folder},
    flags::{Accepted, refuse},
    storage::{DATA_DIR_PATH, loopback_address},
};

const FLAGS: Accepted = Accepted {
    honoured: "data-dir listen-client-urls",
    without_effect: "advertise-client-urls auto-compaction-mode auto-compaction-retention election-timeout \
        heartbeat-interval initial-advertise-peer-urls initial-cluster initial-cluster-state \
        initial-cluster-token listen-peer-urls log-level log-outputs logger max-snapshots max-wals name \
        quota-backend-bytes snapshot-count unsafe-no-fsync?",
};
const NO_STORE: &str =
    "etcd: a client other than the API server connected, and Understudy's stand-in stores no keys";

pub fn main(folder: &Folder, arguments: Vec<OsString>) -> Result<()> {
    const URLS: &str = "listen-client-urls";
    let flags = FLAGS.parse(arguments)?;
    if flags.text("help").or(flags.text("version")).is_some() {
        return Ok(io::stdout().write_all(FLAGS.help(ETCD).as_bytes())?);
    }
    let data = flags.text("data-dir").unwrap_or("default.etcd");
    if Path::new(data).join("member").exists() {
        return Err(refuse("data-dir", data, "it holds a real etcd's data"));
    }
    let data = std::path::absolute(data)?.display().to_string();
    let urls = flags.text(URLS).unwrap_or("http://localhost:2379");
    let why = "it serves plain HTTP on loopback";
    let addresses = urls
        .split(',')
        .map(|url| loopback_address(url).ok_or_else(|| refuse(URLS, url, why)));
    let addresses: Vec<SocketAddr> = addresses.collect::<Result<_>>()?;
    if !folder.options()?.is_virtual {
        folder.exit_with_run();
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    runtime.block_on(async {
        let mut serving = Vec::new();
        for address in addresses {
            let listener = TcpListener::bind(address).await;
            let listener = listener.with_context(|| format!("cannot serve on {address}"))?;
            serving.push(serve(listener, folder, &data));
        }
        join_all(serving).await;
        Ok(())
    })
}

async fn serve(listener: TcpListener, folder: &Folder, data: &str) {
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                connections.extend(accepted.map(|(stream, _)| answer(stream, folder, data)));
            }
            Some(()) = connections.next() => {}
        }
    }
}

async fn answer(stream: TcpStream, folder: &Folder, data: &str) {
    let service = service_fn(|request: Request<Incoming>| {
        let (code, body) = match request.uri().path() {
            "/health" => (StatusCode::OK, r#"{"health":"true","reason":""}"#),
            "/livez" | "/readyz" => (StatusCode::OK, "ok\n"),
            DATA_DIR_PATH => (StatusCode::OK, data),
            _ => (StatusCode::NOT_IMPLEMENTED, NO_STORE),
        };
        let mut response = Response::new(body.to_owned());
        *response.status_mut() = code;
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let served = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    // etcd's own clients speak gRPC, which is not HTTP/1.
    if served.await.is_err_and(|error| error.is_parse()) {
        folder.report(NO_STORE);
    }
}
