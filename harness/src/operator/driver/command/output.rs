//! What an operator in another process prints.

use std::{
    io::{self, BufRead, BufReader, PipeReader},
    sync::{Arc, LazyLock, OnceLock, mpsc},
    thread,
    time::Duration,
};

use regex::Regex;
use understudy_supervisor::OwnThread;

use crate::{
    model::outcome::{Cause, Death},
    operator::logs::Logs,
    system::{WakeUp, access::AccessKey},
};

/// How long the last output may take to arrive. A process that left the group could hold the pipe
/// for ever.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(500);

/// A longer line counts as several.
const LONGEST_LINE: usize = 256 << 10;

/// How a panic is logged when the process outlives it: by controller-runtime and client-go, by
/// controller-runtime again as the error of a reconcile, by Go's HTTP server, and by Rust for a
/// task or a thread.
static PANIC: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"Observed a panic|\bpanic: .* \[recovered\]|\bhttp2?: panic serving |^thread '.*panicked at ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The first line in which any life of the operator logged a panic.
#[derive(Clone, Default)]
pub(in crate::operator::driver) struct LoggedPanic(Arc<OnceLock<String>>);

impl LoggedPanic {
    pub fn death(&self) -> Option<Death> {
        let words = format!("logged a panic: {}", self.0.get()?);
        Some(Death::new(Cause::LoggedPanic, words))
    }

    /// The death of an operator that has `ended` or has logged a panic. An exit tells of the panic
    /// too, since a stack trace may push that out of the end of the log.
    pub fn explain(&self, ended: Option<Death>) -> Option<Death> {
        match (ended, self.death()) {
            (Some(mut exit), Some(panic)) if matches!(exit.cause, Cause::Exit(_)) => {
                exit.words = format!("{}, having {}", exit.words, panic.words);
                Some(exit)
            }
            (ended, panic) => ended.or(panic),
        }
    }
}

/// The thread that reads the output of one life.
pub(in crate::operator::driver) struct Reader {
    pub thread: OwnThread,
    /// Disconnects when the thread ends.
    ended: mpsc::Receiver<OwnThread>,
}

impl Reader {
    /// Waits for the last lines of a life that has ended.
    pub fn finish(&self) {
        let _ = self.ended.recv_timeout(OUTPUT_TIMEOUT);
    }
}

/// Where the lines of one life go.
pub(super) struct Output {
    pub logs: Logs,
    pub key: AccessKey,
    pub panic: LoggedPanic,
    pub wake_up: WakeUp,
}

impl Output {
    /// Starts a thread that reads until every writer has closed the pipe.
    pub fn read_on_a_thread(self, pipe: PipeReader) -> io::Result<Reader> {
        let (alive, ended) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _ = alive.send(OwnThread::current());
            self.read(pipe);
        })?;
        Ok(Reader {
            thread: ended.recv().map_err(io::Error::other)?,
            ended,
        })
    }

    /// Passes each line on as far as it has come, since its end may never follow.
    fn read(self, pipe: PipeReader) {
        let mut reader = BufReader::new(pipe);
        let mut bytes = Vec::new();
        let mut begun = None;
        loop {
            let arrived = match reader.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok([]) | Err(_) => return self.look_for_panic(&self.text(&bytes)),
                Ok(arrived) => &arrived[..arrived.len().min(LONGEST_LINE - bytes.len())],
            };
            let end = arrived.iter().position(|&byte| byte == b'\n');
            let length = end.map_or(arrived.len(), |end| end + 1);
            bytes.extend(&arrived[..length]);
            reader.consume(length);
            let line = self.text(&bytes);
            match begun {
                Some(number) => self.logs.lengthen(number, line.clone()),
                None => begun = Some(self.logs.push(line.clone())),
            }
            if end.is_some() || bytes.len() == LONGEST_LINE {
                self.look_for_panic(&line);
                bytes.clear();
                begun = None;
            }
        }
    }

    fn text(&self, line: &[u8]) -> String {
        self.key.hide_in(String::from_utf8_lossy(line).trim_end())
    }

    fn look_for_panic(&self, line: &str) {
        if let Some(found) = PANIC.find(line) {
            self.panic
                .0
                .get_or_init(|| line[found.start()..].to_owned());
            self.wake_up.signal();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PANIC;

    #[test]
    fn the_panics_of_frameworks_are_told_from_talk_of_panics() {
        for line in [
            r#"{"level":"error","msg":"Observed a panic","controller":"widget","panic":"nil map"}"#,
            r#"E0102 15:04:05.000000 1 runtime.go:79] Observed a panic: "invalid memory address""#,
            r#"ERROR Reconciler error {"error": "panic: assignment to entry in nil map [recovered]"}"#,
            "2026/01/02 15:04:05 http: panic serving 127.0.0.1:4242: nil map",
            "thread 'tokio-runtime-worker' (42) panicked at src/main.rs:7:9:",
        ] {
            assert!(PANIC.is_match(line), "{line}");
        }
        for line in [
            "starting with recoverPanic=true",
            "pod db-0 says: kernel panic: not syncing",
            "do not panic",
        ] {
            assert!(!PANIC.is_match(line), "{line}");
        }
    }
}
