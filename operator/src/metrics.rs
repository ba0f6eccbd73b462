//! Prometheus metrics of the controllers' reconciles.

use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::{counter::Counter, family::Family, histogram::Histogram};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Metrics {
    reconciles: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    watch_errors: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            reconciles: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new([0.01, 0.05, 0.25, 1.0, 5.0, 15.0, 60.0])
            }),
            watch_errors: Family::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn record_reconcile(
        &self,
        controller: &'static str,
        succeeded: bool,
        took: Duration,
    ) {
        let result = if succeeded { "success" } else { "error" };
        self.reconciles
            .get_or_create(&[("controller", controller), ("result", result)])
            .inc();
        self.seconds
            .get_or_create(&[("controller", controller)])
            .observe(took.as_secs_f64());
    }

    pub(crate) fn record_watch_error(&self, controller: &'static str) {
        self.watch_errors
            .get_or_create(&[("controller", controller)])
            .inc();
    }

    pub(crate) fn render(&self) -> String {
        let mut registry = Registry::with_prefix("understudy");
        registry.register(
            "passes",
            "Finished reconcile passes",
            self.reconciles.clone(),
        );
        registry.register(
            "pass_duration_seconds",
            "How long a pass took",
            self.seconds.clone(),
        );
        registry.register(
            "watch_errors",
            "Failed lists and watches",
            self.watch_errors.clone(),
        );
        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to a string cannot fail");
        text
    }
}
