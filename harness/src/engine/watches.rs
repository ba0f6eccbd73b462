//! Moves watch events from the clusters to the operator.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::{Request, Response, Uri};

use super::{
    Engine,
    disruptions::Relists,
    relay::{Disruption, Watch},
    watch_body::Timeout,
};
use crate::{
    model::{Body, RequestSummary, election, is_from_go},
    operator::driver::WatchTimer,
    scenario::Kind,
};

/// The timeout that the server is asked for when the engine applies a watch's real timeout itself.
const FOREVER: &str = "timeoutSeconds=2000000000";

#[derive(Default)]
pub(crate) struct Watches {
    pub open: Vec<Watch>,
    pub(super) relists: Relists,
    /// The resources whose watches a `freeze` step has stopped, by cluster, group and plural.
    frozen: BTreeSet<(usize, String, String)>,
}

impl Watches {
    pub fn set_frozen(&mut self, cluster: usize, kind: &Kind, frozen: bool) {
        let key = (cluster, kind.group.clone(), kind.plural.clone());
        if frozen {
            self.frozen.insert(key)
        } else {
            self.frozen.remove(&key)
        };
    }

    /// Lets every watch that lags catch up.
    pub(super) fn end_lags(&mut self) {
        for watch in &mut self.open {
            watch
                .disruption
                .take_if(|disruption| matches!(disruption, Disruption::Lag { .. }));
        }
    }

    pub fn is_frozen(&self, watch: &RequestSummary) -> bool {
        let covers = |(cluster, group, plural): &(usize, String, String)| {
            (*cluster, group, plural) == (watch.cluster, &watch.group, &watch.resource)
        };
        self.frozen.iter().any(covers)
    }
}

impl Engine<'_> {
    pub(super) fn open_watch(
        &mut self,
        summary: &RequestSummary,
        mut request: Request<Bytes>,
    ) -> Result<Response<Body>, String> {
        let timer = self.timing.watch_timer;
        let timeout = Timeout::of(summary, self.kind_of(summary))
            .filter(|_| timer != WatchTimer::Cluster)
            // client-go waits on a silent watch for ever, so it needs no bookmarks.
            .filter(|timeout| !(timeout.is_renewable() && is_from_go(&request)));
        if timer != WatchTimer::Cluster {
            replace_parameters(&mut request, &["timeoutSeconds", "timeout"], FOREVER);
        }
        let response = self.clusters[summary.cluster].backend().watch(request)?;
        if !response.status().is_success() {
            return Ok(response);
        }
        let selection = summary.selection(&self.scenario.namespace);
        let disruption = self.watches.relists.watch_opened(&selection, self.now);
        Ok(response.map(|upstream| {
            let (mut watch, body) = Watch::open(
                summary.clone(),
                selection,
                upstream,
                timeout,
                (timer == WatchTimer::Engine).then_some(self.now),
            );
            watch.disruption = disruption;
            self.watches.open.push(watch);
            body
        }))
    }

    /// Moves the events of every open watch along. Returns whether an event or the end of a watch
    /// reached the operator.
    pub(super) fn pump_watches(&mut self) -> bool {
        let waker = self.wake_up.waker();
        let mut delivered = false;
        for index in 0..self.watches.open.len() {
            delivered |= self.watches.open[index].time_out(self.now);
            let fresh = self.watches.open[index].receive(&waker);
            let watch = &self.watches.open[index];
            if (watch.queue.is_empty() && watch.disruption.is_none())
                || self.watches.is_frozen(&watch.request)
            {
                continue;
            }
            self.interceptors
                .clone()
                .iter()
                .for_each(|interceptor| interceptor.on_events(self, index, fresh));
            let watch = &mut self.watches.open[index];
            let any = watch.deliver(self.now, &mut self.outbox);
            if any && !election::is_for_leases(&watch.request) {
                self.driver.note_activity();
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
    let keep = |pair: &&str| {
        !pair.is_empty() && !names.contains(&pair.split('=').next().unwrap_or_default())
    };
    let pairs = request
        .uri()
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(keep);
    let query: Vec<_> = pairs.chain([replacement]).collect();
    if let Ok(uri) = Uri::try_from(format!("{}?{}", request.uri().path(), query.join("&"))) {
        *request.uri_mut() = uri;
    }
}
