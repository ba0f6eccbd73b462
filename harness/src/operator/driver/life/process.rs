//! An operator in another process, started by the shell in a process group of its own.

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::{Life, LoggedPanic, Proxy, activity, output::Output};
use crate::{
    model::outcome::{Cause, Death},
    operator::World,
    system::{WakeUp, undo::Undo},
};

/// Runs `$1` beside a guard that kills the group when its standard input closes, as it does however
/// the harness ends.
const GUARDED: &str = r#"exec 3<&0 </dev/null
(trap '' INT TERM HUP; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
exec sh -c "$1" 3<&-"#;

/// How long the last output may take to arrive. A process that left the group could hold the pipe
/// for ever.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(500);

pub(in crate::operator::driver) struct Process {
    group: Pid,
    /// The shell. It is reaped only after the group is killed, so that its id cannot have been
    /// reused by then.
    child: Arc<Mutex<Option<Child>>>,
    exited: mpsc::Receiver<()>,
    output_ended: mpsc::Receiver<()>,
    _undo: Undo,
}

impl Process {
    pub fn start(
        command: &str,
        world: &World,
        proxy: &mut Proxy,
        panic: LoggedPanic,
        wake_up: WakeUp,
    ) -> io::Result<Self> {
        let key = proxy.key()?;
        let (server, mocks) = proxy.admit(world)?;
        let kubeconfig = key.write_kubeconfig(&server, &world.namespace)?;
        let mut shell = environment(world, kubeconfig.path(), mocks);
        let child = Arc::new(Mutex::new(None));
        let slot = child.clone();
        let undo = Undo::new(move || {
            end(&slot);
            drop(kubeconfig);
        });
        let undo = undo.map_err(io::Error::other)?;

        let (reader, writer) = io::pipe()?;
        shell
            .args(["-c", GUARDED, "sh", command])
            .process_group(0)
            .stdin(Stdio::piped());
        let group = Pid::from_child(
            child
                .lock()
                .insert(shell.stdout(writer.try_clone()?).stderr(writer).spawn()?),
        );
        let (exit, exited) = mpsc::channel();
        let (eof, output_ended) = mpsc::channel();
        let output = Output {
            logs: world.logs.clone(),
            key,
            panic,
            wake_up: wake_up.clone(),
        };
        thread::Builder::new().spawn(move || {
            output.read(reader);
            drop(eof);
        })?;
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
            output_ended,
            _undo: undo,
        })
    }

    fn finish(&self) -> Option<ExitStatus> {
        let status = end(&self.child);
        let _ = self.output_ended.recv_timeout(OUTPUT_TIMEOUT);
        status
    }
}

fn end(child: &Mutex<Option<Child>>) -> Option<ExitStatus> {
    let mut slot = child.lock();
    let mut child = slot.take()?;
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait().ok()
}

/// A shell whose only cluster and mocks are the scenario's.
fn environment(world: &World, kubeconfig: &Path, mocks: Vec<String>) -> Command {
    let mut shell = Command::new("sh");
    shell
        .env("KUBECONFIG", kubeconfig)
        .env("UNDERSTUDY_SETTINGS", world.settings.to_string());
    // Inside a pod, clients would prefer the cluster that these name.
    shell
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("KUBERNETES_SERVICE_PORT");
    // A killed Python loses what it has buffered.
    shell.env("PYTHONUNBUFFERED", "1");
    for variable in ["NO_PROXY", "no_proxy"] {
        let direct = std::env::var(variable).unwrap_or_default();
        if direct != "*" {
            shell.env(
                variable,
                format!("127.0.0.1,{direct}").trim_end_matches(','),
            );
        }
    }
    for (name, url) in world.services.iter().zip(mocks) {
        let name = name
            .to_ascii_uppercase()
            .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        shell.env(format!("UNDERSTUDY_MOCK_{name}"), url);
    }
    shell
}

impl Life for Process {
    fn is_busy(&mut self) -> bool {
        activity::is_working(self.group.as_raw_nonzero().get())
    }

    fn ended(&mut self) -> Option<Death> {
        self.exited.try_recv().ok()?;
        let status = self.finish()?;
        let Some(code) = status.code() else {
            let signal = status.signal().unwrap_or_default();
            return Some(Death::new(
                Cause::Signal(signal),
                format!("was killed by signal {signal}"),
            ));
        };
        let meaning = match code {
            127 => " (command not found)",
            126 => " (command not executable)",
            _ => "",
        };
        Some(Death::new(
            Cause::Exit(code),
            format!("exited with status {code}{meaning}"),
        ))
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
