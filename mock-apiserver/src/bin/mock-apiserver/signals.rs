//! The signals that end the server, or that it passes on to its command.

#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    pub fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    pub async fn next(&mut self) -> rustix::process::Signal {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => rustix::process::Signal::INT,
            _ = terminate.recv() => rustix::process::Signal::TERM,
        }
    }

    pub fn pass_on(signal: rustix::process::Signal, child: &mut tokio::process::Child) {
        // A terminal sends Ctrl-C to the command itself, and many commands take a second one to
        // mean "at once".
        if signal == rustix::process::Signal::INT
            && std::io::IsTerminal::is_terminal(&std::io::stdin())
        {
            return;
        }
        if let Some(pid) = child
            .id()
            .and_then(|id| rustix::process::Pid::from_raw(id as i32))
        {
            _ = rustix::process::kill_process(pid, signal);
        }
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self)
    }

    pub async fn next(&mut self) {
        _ = tokio::signal::ctrl_c().await;
    }

    pub fn pass_on((): (), child: &mut tokio::process::Child) {
        _ = child.start_kill();
    }
}
