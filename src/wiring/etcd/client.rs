//! The operator's etcd interface, answered by the stand-in.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};
use understudy_harness::{Call, CallError, Service};
use understudy_operator::outside::etcd::{self, Cluster, Error, Member, host_label};

use super::{Etcd, Health};

pub(in crate::wiring) struct Client {
    service: Service<Etcd>,
    /// The names behind the ids handed out, so that a removal is recorded by name.
    names: Mutex<BTreeMap<u64, String>>,
}

impl Client {
    pub(in crate::wiring) fn new(service: Service<Etcd>) -> Self {
        Self {
            service,
            names: Mutex::default(),
        }
    }

    fn call<T: Send + 'static>(
        &self,
        call: Call,
        action: impl FnOnce(&mut Etcd) -> Result<T, CallError> + Send + 'static,
    ) -> BoxFuture<'_, Result<T, Error>> {
        Box::pin(async {
            self.service
                .call(call, action)
                .await
                .map_err(|error| Error::Unreachable(error.to_string()))
        })
    }
}

impl etcd::Etcd for Client {
    fn members<'a>(&'a self, cluster: &'a Cluster) -> BoxFuture<'a, Result<Vec<Member>, Error>> {
        let (name, key) = identify(cluster);
        let domain = format!("{name}.{}.svc", cluster.namespace);
        let listed = self.call(Call::read("list-members").name(name), move |etcd| {
            let announced = etcd.announced.clone();
            let (ensemble, pods) = etcd.reach(&key)?;
            let entry = |name: &String| {
                let in_pod = || pods.iter().find(|pod| pod.name == *name)?.peer_url.clone();
                let url = announced.get(name).cloned().or_else(in_pod);
                let url = url.unwrap_or_else(|| format!("http://{name}.{domain}:2380"));
                member(name, url, !ensemble.unstarted.contains(name))
            };
            Ok(ensemble.members.iter().map(entry).collect::<Vec<_>>())
        });
        Box::pin(async {
            let members = listed.await?;
            self.names.lock().extend(
                members
                    .iter()
                    .map(|member| (member.id, member.host_label().to_owned())),
            );
            Ok(members)
        })
    }

    fn add_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        peer_url: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>> {
        let (name, key) = identify(cluster);
        let member = host_label(peer_url).to_owned();
        let url = peer_url.to_owned();
        self.call(
            Call::write("add-member")
                .name(name)
                .body(json!({"member": member, "peerURL": url})),
            move |etcd| {
                let (ensemble, pods) = etcd.reach(&key)?;
                ensemble.add(&member, &pods)?;
                etcd.announced.insert(member, url);
                Ok(())
            },
        )
    }

    fn remove_member<'a>(
        &'a self,
        cluster: &'a Cluster,
        id: u64,
    ) -> BoxFuture<'a, Result<(), Error>> {
        let (name, key) = identify(cluster);
        let member = self.names.lock().get(&id).cloned().unwrap_or_default();
        self.call(
            Call::write("remove-member")
                .name(name)
                .body(json!({"member": member})),
            move |etcd| {
                let (ensemble, pods) = etcd.reach(&key)?;
                ensemble.remove(&member, &pods)
            },
        )
    }

    fn find_member<'a>(
        &'a self,
        _: &'a Cluster,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Member, Error>> {
        let node = name.to_owned();
        let health = self.call(Call::read("find-member").name(name), move |etcd| {
            etcd.health(&node)
        });
        Box::pin(async move {
            match health.await? {
                Health::Absent => Err(Error::UnknownMember(name.into())),
                health => Ok(member(
                    name,
                    format!("https://{name}:2380"),
                    health != Health::Unstarted,
                )),
            }
        })
    }

    fn is_healthy<'a>(
        &'a self,
        _: &'a Cluster,
        member: &'a Member,
    ) -> BoxFuture<'a, Result<bool, Error>> {
        let node = member.name.clone();
        self.call(
            Call::read("check-health").name(&node),
            move |etcd| match etcd.health(&node)? {
                Health::Silent => Err(CallError::hang()),
                health => Ok(health == Health::Healthy),
            },
        )
    }
}

/// The cluster's name, and its key in the stand-in's state.
fn identify(cluster: &Cluster) -> (&str, String) {
    let name = cluster.name.as_deref().unwrap_or_default();
    (name, format!("{}/{name}", cluster.namespace))
}

fn member(name: &str, peer_url: String, has_started: bool) -> Member {
    let id = Sha256::digest(name)
        .iter()
        .fold(0, |id, byte| id << 8 | u64::from(*byte));
    let mut member = Member {
        id,
        peer_urls: vec![peer_url.clone()],
        ..Member::default()
    };
    if has_started {
        member.name = name.into();
        member.client_urls = vec![peer_url.replace(":2380", ":2379")];
    }
    member
}
