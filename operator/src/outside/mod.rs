//! Everything that the operator reaches besides its own cluster, as interfaces with their real
//! implementations.

pub mod etcd;
mod http;
pub(crate) mod patroni;
pub mod sql;

use std::sync::Arc;

use futures::future::BoxFuture;
use jiff::Timestamp;
use kube::config::{KubeConfigOptions, Kubeconfig};
use ring::rand::{SecureRandom, SystemRandom};
use tower::BoxError;

pub(crate) use self::http::tls_provider;
pub use self::http::{Body, Http};

/// Tells the time of day. Waiting uses tokio's clock.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;
/// Fills a buffer with bytes that are fit for passwords.
pub type Random = Arc<dyn Fn(&mut [u8]) + Send + Sync>;
/// Makes a client for another cluster from a kubeconfig that names no plugin or file.
pub type Connect =
    Arc<dyn Fn(Kubeconfig) -> BoxFuture<'static, Result<kube::Client, BoxError>> + Send + Sync>;
/// Makes the etcd client, given the client that can read its certificates.
pub type OpenEtcd = Arc<dyn Fn(kube::Client) -> Arc<dyn etcd::Etcd> + Send + Sync>;

/// The operator's surroundings. Start from [`Services::real`] and replace what should be otherwise.
#[non_exhaustive]
pub struct Services {
    /// The time of day.
    pub clock: Clock,
    /// The source of passwords and names.
    pub random: Random,
    /// The way to etcd clusters.
    pub etcd: OpenEtcd,
    /// The way to Postgres servers.
    pub sql: Arc<dyn sql::Sql>,
    /// The transport to object stores and to Patroni.
    pub http: Http,
    /// The way to Seed clusters.
    pub connect: Connect,
}

impl Services {
    /// The system's clock, randomness and network. Nothing is opened until it is used.
    pub fn real() -> Self {
        Self {
            clock: Arc::new(Timestamp::now),
            random: Arc::new(|bytes| {
                SystemRandom::new()
                    .fill(bytes)
                    .expect("the system has a random source")
            }),
            etcd: Arc::new(|client| Arc::new(etcd::Gateway::new(client))),
            sql: Arc::new(sql::Postgres),
            http: http::real(),
            connect: Arc::new(|kubeconfig| {
                Box::pin(async move {
                    let config = kube::Config::from_custom_kubeconfig(
                        kubeconfig,
                        &KubeConfigOptions::default(),
                    )
                    .await?;
                    Ok(kube::Client::try_from(config)?)
                })
            }),
        }
    }
}
