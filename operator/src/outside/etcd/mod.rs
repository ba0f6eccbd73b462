//! What the controllers ask of etcd: its members, and their health.
//!
//! Calls carry no deadline of their own. Each flow has its own limit and applies it with
//! [`within`].

mod gateway;
mod rpc;
mod tls;

use std::fmt;
use std::time::Duration;

use futures::future::BoxFuture;

pub use gateway::Gateway;

/// The operations that the controllers need of etcd.
pub trait Etcd: Send + Sync {
    /// Lists the members. This needs no quorum.
    fn members<'a>(&'a self, cluster: &'a Cluster) -> BoxFuture<'a, Result<Vec<Member>, Error>>;

    /// Announces a member, which counts towards quorum from then on, started or not.
    fn add_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        peer_url: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>>;

    /// Removes a member. One that is already gone is no error.
    fn remove_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        id: u64,
    ) -> BoxFuture<'a, Result<(), Error>>;

    /// Whether the member has started and answers a linearizable read.
    fn is_healthy<'a>(
        &'a self,
        cluster: &'a Cluster,
        member: &'a Member,
    ) -> BoxFuture<'a, Result<bool, Error>>;

    /// Finds a member by name. An unknown name is an error.
    fn find_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Member, Error>> {
        Box::pin(async move {
            let members = self.members(cluster).await?;
            let found = members
                .into_iter()
                .find(|member| member.name == name || member.host_label() == name);
            found.ok_or_else(|| Error::UnknownMember(name.to_owned()))
        })
    }
}

/// How to reach one etcd cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    /// The namespace of its pods and of its credentials.
    pub namespace: String,
    /// The `EtcdCluster`'s name; `None` for the etcd that serves an OpenShift control plane.
    pub name: Option<String>,
    /// Client URLs of members that should be running.
    pub endpoints: Vec<String>,
    /// Where the client certificate is, for `https` endpoints.
    pub credentials: Option<Credentials>,
}

/// Where a TLS client's certificate, key and trusted roots are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credentials {
    /// A secret with `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`.
    OperatorSecret(String),
    /// The secret `etcd-client` and the config map `etcd-ca-bundle`.
    OpenShift,
}

/// One entry of etcd's member list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    /// etcd's own identifier.
    pub id: u64,
    /// The member's name, which is empty until it first starts.
    pub name: String,
    /// Where the member's peers reach it.
    pub peer_urls: Vec<String>,
    /// Where clients reach the member; empty until it first starts.
    pub client_urls: Vec<String>,
}

impl Member {
    /// Whether the member has ever run.
    pub fn has_started(&self) -> bool {
        !self.name.is_empty()
    }

    /// The first DNS label of the member's first peer URL, which names a member even before it
    /// starts.
    pub fn host_label(&self) -> &str {
        self.peer_urls.first().map_or("", |url| host_label(url))
    }
}

/// The first DNS label of a URL's host.
///
/// ```
/// use understudy_operator::outside::etcd::host_label;
///
/// assert_eq!(host_label("https://db-0.db.default.svc:2380"), "db-0");
/// ```
pub fn host_label(url: &str) -> &str {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest);
    authority.split(['.', ':', '/']).next().unwrap_or_default()
}

/// Why a call to etcd failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No member has the name.
    #[error("etcd has no member named {0}")]
    UnknownMember(String),
    /// The deadline passed.
    #[error("etcd did not answer within {}s", .0.as_secs_f64())]
    Timeout(Duration),
    /// The client certificate is missing or unusable.
    #[error("cannot load the etcd client certificate: {0}")]
    Credentials(String),
    /// The request did not arrive, or its answer was lost.
    #[error("cannot reach etcd: {0}")]
    Unreachable(String),
    /// etcd answered with an error.
    #[error("etcd refused: {0}")]
    Refused(String),
}

impl Error {
    fn credentials(cause: impl fmt::Display) -> Self {
        Self::Credentials(cause.to_string())
    }
}

/// Gives a call a deadline.
pub async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::time::timeout(limit, call)
        .await
        .unwrap_or(Err(Error::Timeout(limit)))
}
