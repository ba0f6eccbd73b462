//! Calls to one member over gRPC. The paths and field numbers are those of etcd's
//! `api/etcdserverpb/rpc.proto`.
//!
//! etcd's JSON gateway will not do: it dials etcd with the server's certificate, which then needs
//! `clientAuth`.

use std::error::Error as _;

use http::Uri;
use http::uri::PathAndQuery;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use prost::Message;
use rustls::ClientConfig;
use tonic::client::Grpc;
use tonic::{Request, Status};
use tonic_prost::ProstCodec;

use super::{Error, Member};

/// A change of membership.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    /// Add the member with this peer URL.
    Add(&'a str),
    /// Remove the member with this id.
    Remove(u64),
}

/// Connections to the members of one cluster.
pub(super) struct Session(Client<HttpsConnector<HttpConnector>, tonic::body::Body>);

impl Session {
    pub(super) fn new(mut tls: ClientConfig) -> Self {
        tls.alpn_protocols = vec![b"h2".to_vec()];
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        Self(
            Client::builder(TokioExecutor::new())
                .http2_only(true)
                .build(HttpsConnector::from((tcp, tls))),
        )
    }

    /// The members in the order of their ids.
    pub(super) async fn members(&self, endpoint: &str) -> Result<Vec<Member>, Error> {
        let list: MemberList = self
            .call(endpoint, "/etcdserverpb.Cluster/MemberList", ())
            .await?;
        list.into_members()
            .ok_or_else(|| Error::Refused(format!("{endpoint} did not answer with a member list")))
    }

    pub(super) async fn change(&self, endpoint: &str, change: Change<'_>) -> Result<(), Error> {
        match change {
            Change::Add(url) => {
                self.call(
                    endpoint,
                    "/etcdserverpb.Cluster/MemberAdd",
                    MemberAdd {
                        peer_urls: vec![url.into()],
                    },
                )
                .await
            }
            Change::Remove(id) => {
                self.call(
                    endpoint,
                    "/etcdserverpb.Cluster/MemberRemove",
                    MemberRemove { id },
                )
                .await
            }
        }
    }

    /// Reads `key` linearizably, as a range does unless it asks not to.
    pub(super) async fn read(&self, endpoint: &str, key: &str) -> Result<(), Error> {
        self.call(
            endpoint,
            "/etcdserverpb.KV/Range",
            Range { key: key.into() },
        )
        .await
    }

    async fn call<Q, A>(&self, endpoint: &str, path: &'static str, question: Q) -> Result<A, Error>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let origin: Uri = endpoint
            .parse()
            .map_err(|error| Error::Unreachable(format!("{endpoint}: {error}")))?;
        let mut grpc = Grpc::with_origin(self.0.clone(), origin);
        let codec = ProstCodec::<Q, A>::default();
        let answer = grpc
            .unary(
                Request::new(question),
                PathAndQuery::from_static(path),
                codec,
            )
            .await;
        answer
            .map(tonic::Response::into_inner)
            .map_err(|status| failure(endpoint, &status))
    }
}

/// The error for a gRPC status. A status that etcd sent has no source, and one that stands for a
/// failed connection has.
fn failure(endpoint: &str, status: &Status) -> Error {
    match std::iter::successors(status.source(), |&cause| cause.source()).last() {
        Some(cause) => Error::Unreachable(format!("{endpoint}: {cause}")),
        None => Error::Refused(status.message().to_owned()),
    }
}

#[derive(Message)]
struct MemberList {
    #[prost(message, repeated, tag = "2")]
    members: Vec<ListedMember>,
}

#[derive(Message)]
struct ListedMember {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(string, repeated, tag = "3")]
    peer_urls: Vec<String>,
    #[prost(string, repeated, tag = "4")]
    client_urls: Vec<String>,
}

#[derive(Message)]
struct MemberAdd {
    #[prost(string, repeated, tag = "1")]
    peer_urls: Vec<String>,
}

#[derive(Message)]
struct MemberRemove {
    #[prost(uint64, tag = "1")]
    id: u64,
}

#[derive(Message)]
struct Range {
    #[prost(bytes = "vec", tag = "1")]
    key: Vec<u8>,
}

impl MemberList {
    /// The listed members. `None` for a list without members, beside which every pod would seem a
    /// stray.
    fn into_members(self) -> Option<Vec<Member>> {
        let convert = |ListedMember {
                           id,
                           name,
                           peer_urls,
                           client_urls,
                       }| Member {
            id,
            name,
            peer_urls,
            client_urls,
        };
        let mut members: Vec<_> = self.members.into_iter().map(convert).collect();
        members.sort_by_key(|member| member.id);
        (!members.is_empty()).then_some(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_answer_is_not_a_member_list() {
        assert_eq!(MemberList::decode(&[][..]).unwrap().into_members(), None);
    }
}
