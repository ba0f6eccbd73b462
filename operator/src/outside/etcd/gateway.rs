//! The real etcd client, over the JSON gateway that every etcd serves beside gRPC.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use super::{Cluster, Error, Etcd, Member, tls, within};

/// The gateway's path in etcd 3.4 and later, 3.3, and 3.2.
const PREFIXES: [&str; 3] = ["v3", "v3beta", "v3alpha"];
/// How long one silent member may delay a list that others can answer.
const LIST_PATIENCE: Duration = Duration::from_secs(2);
const LARGEST_ANSWER: usize = 1 << 20;

/// Talks to etcd over HTTP or HTTPS.
#[derive(Clone)]
pub struct Gateway {
    kube: kube::Client,
}

impl Gateway {
    /// `kube` reads the secrets that hold client certificates.
    pub fn new(kube: kube::Client) -> Self {
        Self { kube }
    }

    async fn session(&self, cluster: &Cluster) -> Result<Session, Error> {
        let tls = tls::config(&self.kube, cluster).await?;
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        Ok(Session(HttpClient::builder(TokioExecutor::new()).build(connector)))
    }

    /// Sends a change to the first endpoint that answers. Both changes are safe to send twice.
    async fn change(&self, cluster: &Cluster, path: &str, body: Value) -> Result<(), Error> {
        let session = self.session(cluster).await?;
        let mut outcome = Err(no_endpoints());
        for endpoint in &cluster.endpoints {
            outcome = session.post(endpoint, path, &body).await.map(drop);
            if !matches!(outcome, Err(Error::Unreachable(_))) {
                break;
            }
        }
        outcome
    }
}

impl Etcd for Gateway {
    /// Asks every endpoint and believes the most common answer: a member answers from its own state, so one that
    /// lags, or a stray pod that runs a cluster of its own, must not speak for the rest.
    fn members<'a>(&'a self, cluster: &'a Cluster) -> BoxFuture<'a, Result<Vec<Member>, Error>> {
        Box::pin(async move {
            let session = self.session(cluster).await?;
            let ask = |endpoint| within(LIST_PATIENCE, session.members(endpoint));
            let mut pending: FuturesUnordered<_> = cluster.endpoints.iter().map(String::as_str).map(ask).collect();
            let (mut answers, mut failure) = (Vec::new(), no_endpoints());
            while let Some(answer) = pending.next().await {
                match answer {
                    Ok(members) => answers.push(members),
                    Err(error) => failure = error,
                }
                if answers.last().is_some_and(|last| votes(&answers, last) > cluster.endpoints.len() / 2) {
                    break;
                }
            }
            most_common(&answers).cloned().ok_or(failure)
        })
    }

    fn add_member<'a>(&'a self, cluster: &'a Cluster, peer_url: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.change(cluster, "cluster/member/add", json!({"peerURLs": [peer_url]})))
    }

    fn remove_member<'a>(&'a self, cluster: &'a Cluster, id: u64) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            match self.change(cluster, "cluster/member/remove", json!({"ID": id.to_string()})).await {
                Err(Error::Refused(why)) if why.contains("member not found") => Ok(()),
                outcome => outcome,
            }
        })
    }

    fn is_healthy<'a>(&'a self, cluster: &'a Cluster, member: &'a Member) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(async move {
            let Some(endpoint) = member.client_urls.first() else { return Ok(false) };
            let session = self.session(cluster).await?;
            // A range is linearizable unless it asks not to be.
            let read = session.post(endpoint, "kv/range", &json!({"key": BASE64_STANDARD.encode("health")})).await;
            Ok(read.inspect_err(|error| tracing::debug!(member = member.name, %error, "unhealthy")).is_ok())
        })
    }
}

struct Session(HttpClient<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Session {
    async fn members(&self, endpoint: &str) -> Result<Vec<Member>, Error> {
        let answer = self.post(endpoint, "cluster/member/list", &json!({})).await?;
        parse_members(&answer).ok_or_else(|| Error::Refused(format!("{endpoint} did not answer with a member list")))
    }

    async fn post(&self, endpoint: &str, path: &str, body: &Value) -> Result<Value, Error> {
        for prefix in PREFIXES {
            let url = format!("{}/{prefix}/{path}", endpoint.trim_end_matches('/'));
            let exchange = self.exchange(&url, body).await;
            let (status, bytes) = exchange.map_err(|error| Error::Unreachable(format!("{endpoint}: {error:#}")))?;
            // "Member not found" is a 404 too, but in JSON; an unknown path gets plain text.
            match serde_json::from_slice::<Value>(&bytes) {
                Ok(answer) if status.is_success() => return Ok(answer),
                Ok(answer) => {
                    let why = answer["message"].as_str().or(answer["error"].as_str());
                    return Err(Error::Refused(why.unwrap_or(status.as_str()).to_owned()));
                }
                Err(_) if status == StatusCode::NOT_FOUND => {}
                Err(_) => return Err(Error::Refused(format!("{endpoint} answered {status}, and not in JSON"))),
            }
        }
        Err(Error::Refused(format!("{endpoint} does not serve the JSON gateway")))
    }

    async fn exchange(&self, url: &str, body: &Value) -> anyhow::Result<(StatusCode, Bytes)> {
        let request = Request::post(url).header(CONTENT_TYPE, "application/json").body(body.to_string().into())?;
        let (head, body) = self.0.request(request).await?.into_parts();
        let body = Limited::new(body, LARGEST_ANSWER).collect().await.map_err(anyhow::Error::from_boxed)?;
        Ok((head.status, body.to_bytes()))
    }
}

fn no_endpoints() -> Error {
    Error::Unreachable("no member is running".to_owned())
}

fn votes(answers: &[Vec<Member>], answer: &[Member]) -> usize {
    answers.iter().filter(|other| *other == answer).count()
}

/// A tie goes to the longer list, because a pod that is missing from the list gets deleted.
fn most_common(answers: &[Vec<Member>]) -> Option<&Vec<Member>> {
    answers.iter().max_by_key(|answer| (votes(answers, answer), answer.len()))
}

fn parse_members(answer: &Value) -> Option<Vec<Member>> {
    let mut members = answer["members"].as_array()?.iter().map(parse_member).collect::<Option<Vec<_>>>()?;
    members.sort_by_key(|member| member.id);
    Some(members)
}

/// The gateway leaves out empty fields, and writes 64-bit numbers as strings.
fn parse_member(member: &Value) -> Option<Member> {
    let urls = |key: &str| serde_json::from_value(member[key].clone()).unwrap_or_default();
    Some(Member {
        id: member["ID"].as_u64().or_else(|| member["ID"].as_str()?.parse().ok())?,
        name: member["name"].as_str().unwrap_or_default().to_owned(),
        peer_urls: urls("peerURLs"),
        client_urls: urls("clientURLs"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(ids: &[u64]) -> Vec<Member> {
        ids.iter().map(|&id| Member { id, ..Member::default() }).collect()
    }

    #[test]
    fn a_member_that_has_not_started_has_only_an_id_and_a_peer_url() {
        let answer = json!({"members": [
            {"ID": "18446744073709551615", "peerURLs": ["http://b.x:2380"]},
            {"ID": 7, "name": "a", "peerURLs": ["http://a.x:2380"], "clientURLs": ["http://a.x:2379"]},
        ]});
        let members = parse_members(&answer).unwrap();
        let seen: Vec<_> = members.iter().map(|m| (m.id, m.host_label(), m.has_started())).collect();
        assert_eq!(seen, [(7, "a", true), (u64::MAX, "b", false)]);
        assert_eq!(members[0].client_urls, ["http://a.x:2379"]);
    }

    #[test]
    fn an_answer_that_is_not_a_member_list_is_not_an_empty_one() {
        assert_eq!(parse_members(&json!({})), None);
        assert_eq!(parse_members(&json!({"members": [{"name": "a"}]})), None);
    }

    #[test]
    fn a_stray_is_outvoted_and_a_tie_keeps_the_most_members() {
        assert_eq!(most_common(&[list(&[1]), list(&[1]), list(&[8, 9])]), Some(&list(&[1])));
        assert_eq!(most_common(&[list(&[1, 2]), list(&[9])]), Some(&list(&[1, 2])));
        assert_eq!(most_common(&[]), None);
    }
}
