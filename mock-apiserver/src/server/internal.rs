//! The methods of [`ApiServer`] that only the other crates of Understudy call.

use std::sync::Arc;

use jiff::Timestamp;

use super::ApiServer;
use crate::meta::status::Qualified;
use crate::store::resource::Resource;
use crate::store::{Feed, Object};

#[doc(hidden)]
impl ApiServer {
    /// The time on the cluster's clock.
    pub fn now(&self) -> Timestamp {
        self.cluster.now()
    }

    /// A handle whose gets and lists see the cluster as it was at `revision`, and whose watches
    /// start there.
    pub fn as_of(&self, revision: u64) -> Self {
        let mut server = self.clone();
        server.cluster.as_of = Some(revision);
        server
    }

    /// Opens a feed of all later commits.
    pub fn feed(&self) -> Feed {
        self.cluster.change(|state, _| state.store.feed())
    }

    /// Every served resource, the preferred version of each first.
    pub fn resources(&self) -> Vec<Arc<Resource>> {
        self.cluster
            .state()
            .registry
            .all()
            .map(|target| target.resource.clone())
            .collect()
    }

    /// The served resource whose objects have this `apiVersion` and `kind`.
    pub fn resource_of(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        self.cluster.resource_of(api_version, kind)
    }

    /// A stored object. The namespace is empty for a cluster-scoped one.
    pub fn object(
        &self,
        resource: Qualified<'_>,
        namespace: &str,
        name: &str,
    ) -> Option<Arc<Object>> {
        self.cluster.object(resource, namespace, name)
    }

    /// The stored objects of a resource, by namespace and name. An empty namespace means all.
    pub fn objects(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        self.cluster.objects(resource, namespace)
    }

    /// Every stored object, with its resource in the storage version.
    pub fn everything(&self) -> Vec<(Arc<Resource>, Arc<Object>)> {
        self.cluster.state().store.everything()
    }
}
