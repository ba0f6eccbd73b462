//! Serving over a socket.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::ApiServer;
use super::connection::{BeforeHandshake, Endpoint};
use crate::auth::ClientAuthorities;
use crate::auth::tls::{self, ServingCertificate};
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
    endpoint: Endpoint,
    socket: TcpListener,
    address: SocketAddr,
    token: String,
    /// The PEM of the authority that signed the certificate, if the server made it.
    authority: Option<String>,
}

/// How HTTPS is served.
pub struct Serving {
    /// The server's certificate.
    pub certificate: ServingCertificate,
    /// The authorities of client certificates. Without any, none is asked for.
    pub clients: Option<ClientAuthorities>,
    /// What handshakes wait for.
    pub before_handshake: Option<BeforeHandshake>,
    /// Whether HTTP/2 is offered.
    pub http2: bool,
    /// Whether requests take as long as on a real server.
    pub latency: bool,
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

    /// Binds HTTPS, also as HTTP/2, with a new certificate. A request without a token is anonymous; the kubeconfig's
    /// token is this handle's user.
    pub async fn listen_tls(&self, address: SocketAddr) -> io::Result<Listener> {
        self.bind_tls(address, None).await
    }

    /// Binds HTTPS as [`listen_tls`](Self::listen_tls) does. A client certificate from an authority
    /// of the PEM `bundle` signs in its common name, with its organizations as groups.
    pub async fn listen_tls_with_client_ca(
        &self,
        address: SocketAddr,
        bundle: &[u8],
    ) -> io::Result<Listener> {
        let clients = ClientAuthorities::new(bundle).map_err(|why| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("the client authorities: {why}"),
            )
        })?;
        self.bind_tls(address, Some(clients)).await
    }

    async fn bind_tls(
        &self,
        address: SocketAddr,
        clients: Option<ClientAuthorities>,
    ) -> io::Result<Listener> {
        let (certificate, authority) =
            tls::new_certificate(address.ip()).map_err(io::Error::other)?;
        self.publish_root_ca(&authority);
        let serving = Serving {
            certificate,
            clients,
            before_handshake: None,
            http2: true,
            latency: false,
        };
        Ok(Listener {
            authority: Some(authority),
            ..self.listen_as(address, serving).await?
        })
    }

    /// Binds HTTPS as a real server's flags would have it.
    #[doc(hidden)]
    pub async fn listen_as(&self, address: SocketAddr, serving: Serving) -> io::Result<Listener> {
        let clients = serving.clients.map(Arc::new);
        let verifier = clients.clone().map(|clients| clients as _);
        let config = tls::server_config(&serving.certificate, verifier, serving.http2)
            .map_err(|why| io::Error::other(format!("the serving certificate: {why}")))?;
        let endpoint = Endpoint {
            server: self.as_user(User::anonymous()),
            tls: Some(config.into()),
            clients,
            before_handshake: serving.before_handshake,
            latency: serving.latency.then(Arc::default),
        };
        Ok(Listener {
            endpoint,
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
            endpoint: Endpoint {
                server: self.clone(),
                tls: None,
                clients: None,
                before_handshake: None,
                latency: None,
            },
            address: socket.local_addr()?,
            socket,
            token,
            authority: None,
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
            if self.endpoint.tls.is_some() { "s" } else { "" },
            SocketAddr::new(ip, self.address.port())
        )
    }

    /// The text of a kubeconfig for the server. It holds a token, so a file of it should have
    /// mode 0600.
    pub fn kubeconfig(&self) -> String {
        const NAME: &str = "mock-apiserver";
        let mut cluster = json!({"server": self.url()});
        if let Some(authority) = &self.authority {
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
        let server = self.endpoint.server.clone();
        tasks.spawn(async move { server.keep_ticking().await });
        loop {
            while tasks.try_join_next().is_some() {}
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    tasks.spawn(self.endpoint.clone().serve(stream));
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
