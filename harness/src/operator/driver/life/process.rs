//! An operator in another process, started by the shell in a process group of its own.

use std::{
    io,
    process::{Child, ExitStatus, Stdio},
    sync::{Arc, mpsc},
    thread,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::{Life, activity};
use understudy_supervisor::PrivatePorts;

use crate::{
    model::outcome::Death,
    operator::driver::command::{self, Prepared, Reader},
    system::{WakeUp, undo::Undo},
};

/// Runs `$1` beside a guard that kills the group when its standard input closes, as it does however
/// the harness ends.
const GUARDED: &str = r#"exec 3<&0 </dev/null
(trap '' INT TERM HUP; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
exec sh -c "$1" 3<&-"#;

pub(in crate::operator::driver) struct Process {
    group: Pid,
    /// The shell. It is reaped only after the group is killed, so that its id cannot have been
    /// reused by then.
    child: Arc<Mutex<Option<Child>>>,
    exited: mpsc::Receiver<()>,
    reader: Reader,
    is_told_to_end: bool,
    _undo: Undo,
}

impl Process {
    pub fn start(
        prepared: Prepared,
        ports: Option<&PrivatePorts>,
        wake_up: WakeUp,
    ) -> io::Result<Self> {
        let Prepared {
            mut shell,
            script,
            files,
            reader,
        } = prepared;
        let child = Arc::new(Mutex::new(None));
        let slot = child.clone();
        let undo = Undo::new(move || {
            end(&slot);
            drop(files);
        });
        let undo = undo.map_err(io::Error::other)?;

        shell
            .args(["-c", GUARDED, "sh", &script])
            .stdin(Stdio::piped());
        let spawn = |shell: &mut _| match ports {
            Some(ports) => ports.spawn(shell),
            None => std::process::Command::spawn(shell),
        };
        let group = Pid::from_child(child.lock().insert(spawn(&mut shell)?));
        let (exit, exited) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let wait = || {
                waitid(
                    WaitId::Pid(group),
                    WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
                )
            };
            while matches!(wait(), Err(rustix::io::Errno::INTR)) {}
            let _ = exit.send(());
            wake_up.signal();
        })?;
        Ok(Self {
            group,
            child,
            exited,
            reader,
            is_told_to_end: false,
            _undo: undo,
        })
    }

    fn finish(&self) -> Option<ExitStatus> {
        let status = end(&self.child);
        self.reader.finish();
        status
    }
}

fn end(child: &Mutex<Option<Child>>) -> Option<ExitStatus> {
    let mut slot = child.lock();
    let mut child = slot.take()?;
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait().ok()
}

impl Life for Process {
    fn is_busy(&mut self) -> bool {
        activity::is_working(self.group.as_raw_nonzero().get())
    }

    fn ended(&mut self) -> Option<Death> {
        if self.is_told_to_end {
            return None;
        }
        self.exited.try_recv().ok()?;
        self.finish().map(command::death)
    }

    fn terminate(&mut self) {
        self.is_told_to_end = true;
        // The group's id is safe to use only while the shell has not been reaped.
        if self.child.lock().is_some() {
            let _ = kill_process_group(self.group, Signal::TERM);
        }
    }

    fn is_terminating(&self) -> bool {
        let shell_runs = self.exited.try_recv() == Err(mpsc::TryRecvError::Empty);
        // The guard outlives the signal. A shell or a launcher may end before its program.
        self.is_told_to_end
            && (shell_runs || activity::living(self.group.as_raw_nonzero().get()) > 1)
    }

    fn must_connect(&self) -> bool {
        true
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.finish();
    }
}
