//! Objects that the controllers make only once a request asks for them.
//!
//! Endpoints and slices change with every pod, and most clients never look at them. The root CA
//! would show in every list of ConfigMaps, where suites that were written for envtest expect none.

use http::{Method, Uri};
use jiff::Timestamp;

use super::context::Context;
use super::namespace_defaults::ROOT_CA_MAP;
use super::object::{CONFIG_MAP, ENDPOINTS, NAMESPACE, SERVICE};
use super::queue::Worker;
use super::{Api, Controllers};
use crate::meta::request_info::RequestInfo;

/// Something that the controllers may put off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deferred {
    /// The Endpoints of all Services.
    Endpoints,
    /// The EndpointSlices of all Services.
    Slices,
    /// The `kube-root-ca.crt` of a namespace, or of all if the name is empty.
    RootCa(String),
}

impl Deferred {
    /// What a request for this URI looks at.
    pub fn asked_by(uri: &Uri) -> Option<Self> {
        let target = uri.path_and_query()?.as_str();
        let names_root_ca = target.contains(ROOT_CA_MAP);
        if !names_root_ca && !target.contains("/endpoints") {
            return None;
        }
        let info = RequestInfo::new(&Method::GET, uri);
        match info.resource.as_str() {
            "endpoints" => Some(Self::Endpoints),
            "endpointslices" => Some(Self::Slices),
            "configmaps" if names_root_ca => Some(Self::RootCa(info.namespace)),
            _ => None,
        }
    }

    fn workers(&self) -> &'static [Worker] {
        match self {
            Self::Endpoints => &[Worker::Endpoints, Worker::StrayEndpoints],
            Self::Slices => &[Worker::Slices, Worker::Mirror],
            Self::RootCa(_) => &[Worker::RootCa],
        }
    }
}

impl Controllers {
    /// Leaves these objects unmade until [`provide`](Self::provide) is called for them. A root CA is
    /// put off for all namespaces.
    pub fn defer(&mut self, what: &Deferred) {
        self.queue.paused.extend(what.workers());
    }

    /// Whether a request for these objects needs [`provide`](Self::provide) first.
    pub fn lack(&self, what: &Deferred) -> bool {
        let is_there = matches!(what, Deferred::RootCa(namespace)
            if self.cache.get(&CONFIG_MAP, namespace, ROOT_CA_MAP).is_some());
        !is_there
            && what
                .workers()
                .iter()
                .all(|it| self.queue.paused.contains(it))
    }

    /// Makes deferred objects, and keeps them up to date from now on. Other work stays queued.
    pub fn provide(&mut self, api: &mut dyn Api, now: Timestamp, what: &Deferred) {
        let mut cx = Context::new(self, api, now);
        if let Deferred::RootCa(namespace) = what
            && !namespace.is_empty()
        {
            return cx.work(Worker::RootCa, &NAMESPACE.key("", namespace).into());
        }
        for &worker in what.workers() {
            cx.queue.paused.remove(&worker);
            let kind = match worker {
                Worker::StrayEndpoints => continue,
                Worker::Mirror => &ENDPOINTS,
                Worker::RootCa => &NAMESPACE,
                _ => &SERVICE,
            };
            let subjects = cx.cache.all().filter(|object| object.is(kind));
            for key in subjects.map(|it| it.key.clone()).collect::<Vec<_>>() {
                cx.work(worker, &key);
            }
        }
    }
}
