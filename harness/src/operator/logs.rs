//! The operator's log lines, kept for the report of a failure and for `expect: logs`.

use std::{
    cell::RefCell,
    collections::VecDeque,
    fmt::{self, Write},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use regex::Regex;
use tracing::{
    Dispatch, Event, Level, Metadata, Subscriber,
    dispatcher::DefaultGuard,
    field::Field,
    level_filters::LevelFilter,
    span::{Attributes, Id, Record},
};

use crate::{model::WallClock, system::WakeUp};

const KEPT: usize = 500;

/// The last lines that the operator logged or printed.
#[derive(Clone)]
pub(crate) struct Logs {
    lines: Arc<Mutex<VecDeque<(jiff::Timestamp, String)>>>,
    window: Arc<Mutex<Option<Window>>>,
    clock: WallClock,
}

/// Every line since some moment.
#[derive(Default)]
struct Window {
    lines: Vec<String>,
    /// The parts of the next line that is to wake the engine.
    awaited: Option<(Vec<String>, WakeUp)>,
}

/// Whether a line holds each of `parts`, with its colours or without them.
pub(crate) fn holds_all(line: &str, parts: &[String]) -> bool {
    static STYLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid"));
    let plain = STYLE.replace_all(line, "");
    parts
        .iter()
        .all(|part| line.contains(part) || plain.contains(part))
}

impl Logs {
    pub fn new(clock: WallClock) -> Self {
        Self {
            lines: Arc::default(),
            window: Arc::default(),
            clock,
        }
    }

    pub fn push(&self, line: String) {
        let at = self.clock.now();
        if let Some(Window { lines, awaited }) = &mut *self.window.lock() {
            lines.push(line.clone());
            if let Some((_, wake_up)) = awaited.take_if(|(parts, _)| holds_all(&line, parts)) {
                wake_up.signal();
            }
        }
        let mut lines = self.lines.lock();
        if lines.len() == KEPT {
            lines.pop_front();
        }
        lines.push_back((at, line));
    }

    pub fn lines(&self) -> Vec<(jiff::Timestamp, String)> {
        self.lines.lock().iter().cloned().collect()
    }

    /// Starts an empty window, which keeps all lines from now on.
    pub fn open_window(&self) {
        *self.window.lock() = Some(Window::default());
    }

    /// How many lines of the window hold each of `parts`. The next such line gives a wake-up.
    pub fn count_in_window(&self, parts: &[String], wake_up: &WakeUp) -> usize {
        self.window.lock().as_mut().map_or(0, |window| {
            window.awaited = Some((parts.to_vec(), wake_up.clone()));
            let lines = window.lines.iter();
            lines.filter(|line| holds_all(line, parts)).count()
        })
    }

    /// Collects this thread's `tracing` events of level INFO and above, until the guard is dropped.
    pub fn capture(&self) -> DefaultGuard {
        // Making a dispatcher visits every call site in the process, so all threads share one.
        static DISPATCH: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(Collector));
        SINK.set(Some(self.clone()));
        tracing::dispatcher::set_default(&DISPATCH)
    }
}

thread_local! {
    static SINK: RefCell<Option<Logs>> = const { RefCell::new(None) };
}

struct Collector;

impl Subscriber for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::INFO
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = format!(
            "{} {}:",
            event.metadata().level(),
            event.metadata().target()
        );
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        SINK.with_borrow(|sink| sink.as_ref().map(|logs| logs.push(line)));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
