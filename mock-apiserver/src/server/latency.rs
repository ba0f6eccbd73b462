//! Answering no sooner than a real server does.
//!
//! Each range spans the middle half of what was measured on kube-apiserver and etcd, over loopback.
//! There a watch event arrives together with the answer to its write, so events get their delay
//! from their commits.

use std::ops::Range;
use std::time::Duration;

use http::Method;

use super::ApiServer;

const READ_MICROS: Range<u64> = 1_700..2_700;
const WRITE_MICROS: Range<u64> = 2_800..5_600;
/// Each commit of a deletion, which may make several: a pod is first marked and then removed.
const COMMIT_MICROS: Range<u64> = 600..3_300;
/// By how much the runtime's timer is late, since it counts whole milliseconds.
const TIMER_ROUNDING: Duration = Duration::from_millis(1);

impl ApiServer {
    /// Waits for as long as a request would take, and gives the handle that is to answer it.
    pub(super) async fn delay(mut self, method: &Method, path: &str) -> Self {
        let random = &self.cluster.shared.random;
        let draw = |micros: Range<u64>| {
            let number = random.next(&["latency", method.as_str(), path]);
            Duration::from_micros(micros.start + number % (micros.end - micros.start))
        };
        let deletes = method == Method::DELETE || path.ends_with("/eviction");
        let wait = draw(if deletes || method == Method::GET {
            READ_MICROS
        } else {
            WRITE_MICROS
        });
        self.cluster.commit_delay = deletes.then(|| draw(COMMIT_MICROS));
        tokio::time::sleep(wait.saturating_sub(TIMER_ROUNDING)).await;
        self
    }
}
