//! Serving over a socket.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::ApiServer;
use crate::auth::tls;
use crate::meta::user::User;

/// An [`ApiServer`] bound to a socket.
///
/// ```
/// use understudy_apiserver::ApiServer;
///
/// # tokio::runtime::Runtime::new()?.block_on(async {
/// let listener = ApiServer::new().listen(([127, 0, 0, 1], 0).into()).await?;
/// assert!(listener.kubeconfig().contains(&listener.url()));
/// let serving = tokio::spawn(listener.serve());
/// # serving.abort();
/// # std::io::Result::Ok(()) })?;
/// # std::io::Result::Ok(())
/// ```
pub struct Listener {
    server: ApiServer,
    socket: TcpListener,
    address: SocketAddr,
    token: String,
    /// The TLS acceptor, with the PEM of the authority that signed its certificate.
    tls: Option<(TlsAcceptor, String)>,
}

impl ApiServer {
    /// Binds plain HTTP to a loopback address. A request without a token comes from this handle's
    /// user, and one with a foreign `Host` or `Origin` gets 403.
    pub async fn listen(&self, address: SocketAddr) -> io::Result<Listener> {
        if !address.ip().is_loopback() {
            let why = "without TLS anyone who connects is an administrator, so only a loopback address is served";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        self.bind(address).await
    }

    /// Binds HTTPS with a new certificate. A request without a token is anonymous; the kubeconfig's
    /// token is this handle's user.
    pub async fn listen_tls(&self, address: SocketAddr) -> io::Result<Listener> {
        let (config, authority) = tls::server_config(address.ip()).map_err(io::Error::other)?;
        let tls = Some((config.into(), authority));
        Ok(Listener {
            server: self.as_user(User::anonymous()),
            tls,
            ..self.bind(address).await?
        })
    }

    async fn bind(&self, address: SocketAddr) -> io::Result<Listener> {
        let socket = TcpListener::bind(address).await?;
        let token = tls::secret().map_err(io::Error::other)?;
        self.cluster.shared.secret.get_or_init(|| token.clone());
        self.cluster
            .shared
            .tokens
            .write()
            .insert(token.clone(), self.cluster.user.clone());
        Ok(Listener {
            server: self.clone(),
            address: socket.local_addr()?,
            socket,
            token,
            tls: None,
        })
    }
}

impl Listener {
    /// Where clients reach the server.
    pub fn url(&self) -> String {
        let ip = if self.address.ip().is_unspecified() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            self.address.ip()
        };
        format!(
            "http{}://{}",
            if self.tls.is_some() { "s" } else { "" },
            SocketAddr::new(ip, self.address.port())
        )
    }

    /// The text of a kubeconfig for the server. It holds a token, so a file of it should have
    /// mode 0600.
    pub fn kubeconfig(&self) -> String {
        const NAME: &str = "mock-apiserver";
        let mut cluster = json!({"server": self.url()});
        if let Some((_, authority)) = &self.tls {
            cluster["certificate-authority-data"] = BASE64_STANDARD.encode(authority).into();
        }
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "clusters": [{"name": NAME, "cluster": cluster}],
            "users": [{"name": NAME, "user": {"token": self.token}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME, "namespace": "default"}}],
        });
        format!("{config:#}\n")
    }

    /// Serves until the future is dropped, which closes every connection.
    pub async fn serve(self) {
        let mut tasks = JoinSet::new();
        let server = self.server.clone();
        tasks.spawn(async move { server.keep_ticking().await });
        loop {
            while tasks.try_join_next().is_some() {}
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    tasks.spawn(connect(
                        self.server.clone(),
                        stream,
                        self.tls.as_ref().map(|(acceptor, _)| acceptor.clone()),
                    ));
                }
                // Out of file descriptors, most likely: connections that end will free some.
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }
}

impl std::fmt::Debug for Listener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Listener")
            .field("url", &self.url())
            .finish_non_exhaustive()
    }
}

async fn connect(server: ApiServer, stream: TcpStream, tls: Option<TlsAcceptor>) {
    _ = stream.set_nodelay(true);
    match tls {
        None => serve_http(server, stream).await,
        Some(acceptor) => {
            if let Ok(stream) = acceptor.accept(stream).await {
                serve_http(server, stream).await;
            }
        }
    }
}

async fn serve_http(server: ApiServer, stream: impl AsyncRead + AsyncWrite + Unpin) {
    let service = service_fn(|request| {
        let server = server.clone();
        async move { Ok::<_, Infallible>(server.answer(request).await) }
    });
    // An error here is a client that went away or does not speak HTTP.
    _ = hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await;
}
