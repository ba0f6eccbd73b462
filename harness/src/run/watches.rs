//! Moves watch events from the clusters to the operator.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::{Request, Response, Uri};

use super::Run;
use crate::{
    Body, election,
    gate::{Summary, watch::Watch},
    scenario::Kind,
};

/// On virtual time the gate applies a watch's timeout, so the server is asked for one that never comes.
const FOREVER: &str = "timeoutSeconds=2000000000";

#[derive(Default)]
pub(crate) struct Watches {
    pub open: Vec<Watch>,
    /// By cluster, group and plural.
    frozen: BTreeSet<(usize, String, String)>,
}

impl Watches {
    pub fn set_frozen(&mut self, site: usize, kind: &Kind, frozen: bool) {
        let key = (site, kind.group.clone(), kind.plural.clone());
        if frozen {
            self.frozen.insert(key)
        } else {
            self.frozen.remove(&key)
        };
    }

    pub fn is_frozen(&self, watch: &Summary) -> bool {
        let covers = |(site, group, plural): &(usize, String, String)| {
            (*site, group, plural) == (watch.cluster, &watch.group, &watch.resource)
        };
        self.frozen.iter().any(covers)
    }
}

impl Run<'_> {
    pub(super) fn open_watch(
        &mut self,
        summary: &Summary,
        mut request: Request<Bytes>,
    ) -> Result<Response<Body>, String> {
        let keeps_time = self.job.is_virtual();
        if keeps_time {
            replace_parameters(&mut request, &["timeoutSeconds", "timeout"], FOREVER);
        }
        let response = self.sites[summary.cluster].cluster().watch(request)?;
        if !response.status().is_success() {
            return Ok(response);
        }
        let selection = summary.selection(&self.scenario.namespace);
        let hindrance = self.probe.as_mut().and_then(|probe| probe.streams.watch_opened(&selection, self.now));
        Ok(response.map(|upstream| {
            let (mut watch, body) = Watch::open(summary.clone(), selection, upstream, keeps_time);
            watch.hindrance = hindrance;
            self.watches.open.push(watch);
            body
        }))
    }

    /// Tells whether any event reached the operator.
    pub(super) fn pump_watches(&mut self) -> bool {
        let waker = self.bell.waker();
        let mut delivered = false;
        for index in 0..self.watches.open.len() {
            let fresh = self.watches.open[index].receive(&waker);
            let watch = &self.watches.open[index];
            if (watch.queue.is_empty() && watch.hindrance.is_none()) || self.watches.is_frozen(&watch.request) {
                continue;
            }
            self.probe_events(index, fresh);
            let watch = &mut self.watches.open[index];
            let any = watch.deliver(self.now);
            if any && !election::is_for_leases(&watch.request) {
                self.driver.stirred();
            }
            delivered |= any;
        }
        let open = self.watches.open.len();
        self.watches.open.retain(|watch| !watch.is_over());
        delivered || self.watches.open.len() < open
    }
}

/// Takes the parameters called `names` out of a request's query, and appends `replacement`.
pub(super) fn replace_parameters(request: &mut Request<Bytes>, names: &[&str], replacement: &str) {
    let keep = |pair: &&str| !pair.is_empty() && !names.contains(&pair.split('=').next().unwrap_or_default());
    let pairs = request.uri().query().unwrap_or_default().split('&').filter(keep);
    let query: Vec<_> = pairs.chain([replacement]).collect();
    if let Ok(uri) = Uri::try_from(format!("{}?{}", request.uri().path(), query.join("&"))) {
        *request.uri_mut() = uri;
    }
}
