//! Answering no sooner than a real server does.
//!
//! The times are those of kube-apiserver and etcd over loopback. There a watch event arrives
//! together with the answer to its write, so events get their delay from their commits.
//!
//! The ranges are narrow on purpose. A real server's times vary widely with the machine's load, but
//! that slows both sides of a race alike. Wide independent draws let two requests overtake three.

use std::ops::Range;
use std::time::Duration;

use http::Method;
use http::request::Parts;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use super::ApiServer;
use crate::cluster::Cluster;
use crate::meta::query::Query;
use crate::meta::request_info::RequestInfo;
use crate::meta::status::Qualified;
use crate::store::ByResource;

const READ_MICROS: Range<u64> = 1_700..2_700;
/// A write, before its body is counted.
const WRITE_MICROS: Range<u64> = 2_600..3_400;
/// Decoding, tracking field owners and validating grow with the body, up to that of a workload.
const WRITE_TIME_PER_BYTE: Duration = Duration::from_nanos(2_400);
const MOST_COUNTED_BYTES: u64 = 1_500;
/// Each commit of a deletion, which may make several: a pod is first marked and then removed.
const COMMIT_MICROS: Range<u64> = 1_500..2_500;
/// By how much the runtime's timer is late, since it counts whole milliseconds.
const TIMER_ROUNDING: Duration = Duration::from_millis(1);
/// How often a resource's watch cache may ask etcd for its progress.
const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

/// What one server's delays depend on.
#[derive(Default)]
pub(super) struct Latency {
    progress: Mutex<ByResource<Progress>>,
}

/// When a watch cache last asked etcd for its progress, and the answer.
#[derive(Clone, Copy)]
struct Progress {
    asked: Instant,
    revision: u64,
}

impl Latency {
    /// Waits for as long as a request would take, and gives the handle that is to answer it.
    pub async fn delay(&self, mut server: ApiServer, head: &Parts, body_size: u64) -> ApiServer {
        let Parts { method, uri, .. } = head;
        let path = uri.path();
        let random = &server.cluster.shared.random;
        let draw = |micros: Range<u64>| {
            let number = random.next(&["latency", method.as_str(), path]);
            Duration::from_micros(micros.start + number % (micros.end - micros.start))
        };
        let deletes = method == Method::DELETE || path.ends_with("/eviction");
        let wait = if deletes || method == Method::GET {
            draw(READ_MICROS)
        } else {
            draw(WRITE_MICROS) + WRITE_TIME_PER_BYTE * body_size.min(MOST_COUNTED_BYTES) as u32
        };
        server.cluster.commit_delay = deletes.then(|| draw(COMMIT_MICROS));
        let query = Query::of(uri);
        let info = RequestInfo::with_query(method, uri, &query);
        let is_consistent_list = info.verb == "list"
            && query.text("resourceVersion").is_empty()
            && query.text("continue").is_empty();
        // Events have no watch cache.
        if is_consistent_list && info.resource != "events" {
            let resource = Qualified::new(&info.group, &info.resource);
            self.await_cache(&server.cluster, resource).await;
        }
        sleep(wait.saturating_sub(TIMER_ROUNDING)).await;
        server
    }

    /// Waits until a resource's watch cache knows etcd's present revision. It learns that from the
    /// resource's next event, or by asking.
    ///
    /// Follows `k8s.io/apiserver/pkg/storage/cacher/progress/watch_progress.go`.
    async fn await_cache(&self, cluster: &Cluster, resource: Qualified<'_>) {
        let last = self.progress.lock().get(resource).copied();
        let feed = cluster.change(|state, _| {
            state.registry.stored(resource)?;
            let store = &mut state.store;
            let has_last_commit = store
                .collection(resource)
                .is_some_and(|it| it.since(store.revision - 1).next().is_some());
            let is_fresh = has_last_commit || last.is_some_and(|it| it.revision == store.revision);
            (!is_fresh).then(|| store.feed())
        });
        let Some(feed) = feed else { return };
        let allowed = last.map(|it| it.asked + PROGRESS_PERIOD);
        if let Some(allowed) = allowed.filter(|&time| time > Instant::now()) {
            let next_event = async {
                while !(feed.take().iter()).any(|it| it.resource.qualified() == resource) {
                    feed.ready().await;
                }
            };
            if timeout_at(allowed, next_event).await.is_ok() {
                return;
            }
        }
        let progress = Progress {
            asked: Instant::now(),
            revision: cluster.state().store.revision,
        };
        self.progress.lock().insert(resource, progress);
    }
}
