//! The operator's log lines, kept for the report of a failure and for `expect: logs`.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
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
    kept: Arc<Mutex<Kept>>,
    window: Arc<Mutex<Option<Window>>>,
    clock: WallClock,
}

#[derive(Default)]
struct Kept {
    lines: VecDeque<(jiff::Timestamp, String)>,
    /// How many earlier lines were dropped.
    dropped: usize,
}

/// Every line that was begun or continued since some moment.
#[derive(Default)]
struct Window {
    /// The lines, by their numbers.
    lines: BTreeMap<usize, String>,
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
            kept: Arc::default(),
            window: Arc::default(),
            clock,
        }
    }

    /// Adds a line, and returns its number.
    pub fn push(&self, line: String) -> usize {
        let at = self.clock.now();
        let kept = &mut *self.kept.lock();
        if kept.lines.len() == KEPT {
            kept.lines.pop_front();
            kept.dropped += 1;
        }
        let number = kept.dropped + kept.lines.len();
        self.show(number, &line);
        kept.lines.push_back((at, line));
        number
    }

    /// Replaces a line that had not ended with a longer one.
    pub fn lengthen(&self, number: usize, line: String) {
        let kept = &mut *self.kept.lock();
        let index = number.checked_sub(kept.dropped);
        let old = index.and_then(|index| kept.lines.get_mut(index));
        if old.as_ref().is_none_or(|(_, old)| *old != line) {
            self.show(number, &line);
        }
        if let Some((_, old)) = old {
            *old = line;
        }
    }

    /// Puts a line into the window, if one is open.
    fn show(&self, number: usize, line: &str) {
        if let Some(Window { lines, awaited }) = &mut *self.window.lock() {
            lines.insert(number, line.to_owned());
            if let Some((_, wake_up)) = awaited.take_if(|(parts, _)| holds_all(line, parts)) {
                wake_up.signal();
            }
        }
    }

    pub fn lines(&self) -> Vec<(jiff::Timestamp, String)> {
        self.kept.lock().lines.iter().cloned().collect()
    }

    /// Starts an empty window, which keeps all lines from now on.
    pub fn open_window(&self) {
        *self.window.lock() = Some(Window::default());
    }

    /// How many lines of the window hold each of `parts`. The next such line gives a wake-up.
    pub fn count_in_window(&self, parts: &[String], wake_up: &WakeUp) -> usize {
        self.window.lock().as_mut().map_or(0, |window| {
            window.awaited = Some((parts.to_vec(), wake_up.clone()));
            let lines = window.lines.values();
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
