//! Recording what requests do to a cluster, to do the same to another one without serving them
//! again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::ApiServer;
use crate::meta::random::DrawCounts;
use crate::store::{Commit, Feed};

/// What some work did to a cluster.
#[doc(hidden)]
pub struct Effects {
    pub commits: Vec<Arc<Commit>>,
    /// The random source afterwards, if it was drawn from.
    draw_counts: Option<DrawCounts>,
    called_webhook: bool,
}

impl Effects {
    pub fn is_empty(&self) -> bool {
        self.commits.is_empty() && self.draw_counts.is_none()
    }

    /// Whether the commits tell the whole story, now and later. A definition also changes what is
    /// served, and a webhook lets something outside the cluster decide.
    pub fn are_self_contained(&self) -> bool {
        let reaches_out = |group: &str| {
            matches!(
                group,
                "apiextensions.k8s.io" | "admissionregistration.k8s.io"
            )
        };
        !self.called_webhook
            && !self
                .commits
                .iter()
                .any(|commit| reaches_out(&commit.resource.group))
    }
}

#[doc(hidden)]
impl ApiServer {
    /// Does `work`, during which nobody else may write. The commits are taken from `feed`, which
    /// must be empty.
    pub fn record<T>(&self, feed: &Feed, work: impl FnOnce() -> T) -> (T, Effects) {
        let before = self.cluster.shared.random.draw_counts.lock().clone();
        let calls = || self.cluster.shared.webhook_calls.load(Ordering::Relaxed);
        let calls_before = calls();
        let result = work();
        let after = self.cluster.shared.random.draw_counts.lock().clone();
        (
            result,
            Effects {
                commits: feed.take(),
                draw_counts: (!Arc::ptr_eq(&before, &after)).then_some(after),
                called_webhook: calls() != calls_before,
            },
        )
    }

    /// Repeats self-contained effects on a cluster that has the history of the one where they were
    /// recorded.
    pub fn repeat(&self, effects: &Effects) {
        if let Some(draw_counts) = &effects.draw_counts {
            self.cluster
                .shared
                .random
                .draw_counts
                .lock()
                .clone_from(draw_counts);
        }
        for commit in &effects.commits {
            self.cluster
                .change(|state, wakers| state.store.enter(&commit.object.key(), commit, wakers));
        }
    }
}
