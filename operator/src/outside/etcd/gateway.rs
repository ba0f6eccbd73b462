//! The real etcd client.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;

use super::rpc::{Change, Session};
use super::{Cluster, Error, Etcd, Member, tls, within};

/// How long one silent member may delay a list that others can answer.
const LIST_TIME_LIMIT: Duration = Duration::from_secs(2);

/// The operator's way to real etcd clusters, over gRPC with or without TLS.
#[derive(Clone)]
pub struct Gateway {
    kube: kube::Client,
}

impl Gateway {
    /// Makes the etcd client. `kube` reads the secrets that hold client certificates.
    pub fn new(kube: kube::Client) -> Self {
        Self { kube }
    }

    async fn session(&self, cluster: &Cluster) -> Result<Session, Error> {
        Ok(Session::new(tls::config(&self.kube, cluster).await?))
    }

    /// Sends a change to the first endpoint that answers. Both changes are safe to send twice.
    async fn change(&self, cluster: &Cluster, change: Change<'_>) -> Result<(), Error> {
        let session = self.session(cluster).await?;
        let mut outcome = Err(no_endpoints());
        for endpoint in &cluster.endpoints {
            outcome = session.change(endpoint, change).await;
            if !matches!(outcome, Err(Error::Unreachable(_))) {
                break;
            }
        }
        outcome
    }
}

impl Etcd for Gateway {
    /// Asks every endpoint and believes the most common answer: a member answers from its own
    /// state, so one that lags, or a stray pod that runs a cluster of its own, must not speak for
    /// the rest.
    fn members<'a>(&'a self, cluster: &'a Cluster) -> BoxFuture<'a, Result<Vec<Member>, Error>> {
        Box::pin(async move {
            let session = self.session(cluster).await?;
            let session = &session;
            let ask = |index: usize| async move {
                (
                    index,
                    within(LIST_TIME_LIMIT, session.members(&cluster.endpoints[index])).await,
                )
            };
            let mut pending: FuturesUnordered<_> = (0..cluster.endpoints.len()).map(ask).collect();
            let mut answers = Vec::new();
            let mut failures = BTreeMap::new();
            while let Some((index, answer)) = pending.next().await {
                match answer {
                    Ok(members) => answers.push(members),
                    Err(error) => _ = failures.insert(index, error),
                }
                if answers
                    .last()
                    .is_some_and(|last| votes(&answers, last) > cluster.endpoints.len() / 2)
                {
                    break;
                }
            }
            // The failure goes into a status, which must not change with the order in which members
            // answer.
            let failure = failures.into_values().next().unwrap_or_else(no_endpoints);
            most_common(&answers).cloned().ok_or(failure)
        })
    }

    fn add_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        peer_url: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.change(cluster, Change::Add(peer_url)))
    }

    fn remove_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        id: u64,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            match self.change(cluster, Change::Remove(id)).await {
                Err(Error::Refused(why)) if why.contains("member not found") => Ok(()),
                outcome => outcome,
            }
        })
    }

    fn is_healthy<'a>(
        &'a self,
        cluster: &'a Cluster,
        member: &'a Member,
    ) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(async move {
            let Some(endpoint) = member.client_urls.first() else {
                return Ok(false);
            };
            let session = self.session(cluster).await?;
            let read = session.read(endpoint, "health").await;
            Ok(read
                .inspect_err(|error| tracing::debug!(member = member.name, %error, "unhealthy"))
                .is_ok())
        })
    }
}

fn no_endpoints() -> Error {
    Error::Unreachable("no member is running".to_owned())
}

fn votes(answers: &[Vec<Member>], answer: &[Member]) -> usize {
    answers.iter().filter(|other| *other == answer).count()
}

/// The most common member list. A tie goes to the longer list, because a pod that is missing from
/// the list gets deleted.
fn most_common(answers: &[Vec<Member>]) -> Option<&Vec<Member>> {
    answers
        .iter()
        .max_by_key(|answer| (votes(answers, answer), answer.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(ids: &[u64]) -> Vec<Member> {
        ids.iter()
            .map(|&id| Member {
                id,
                ..Member::default()
            })
            .collect()
    }

    #[test]
    fn a_stray_is_outvoted_and_a_tie_keeps_the_most_members() {
        assert_eq!(
            most_common(&[list(&[1]), list(&[1]), list(&[8, 9])]),
            Some(&list(&[1]))
        );
        assert_eq!(
            most_common(&[list(&[1, 2]), list(&[9])]),
            Some(&list(&[1, 2]))
        );
        assert_eq!(most_common(&[]), None);
    }
}
