//! Keeps the serving certificate valid for a suite that waits longer than it lasts.
//!
//! envtest issues it for a week and throws the authority's key away, so no newer one can be made,
//! and it is the client that checks the date. So once it has run out, each handshake takes place
//! alone, while the time of day is set back. The API server asks the run for that over a socket.

use std::{
    io::Read,
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use futures::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use understudy_apiserver::internal::flags::{BeforeHandshake, ServingCertificate};
use understudy_supervisor::{Clock, Outcome, Supervisor};

use super::assets::Folder;

/// The most real time that the suite gets to come to rest.
const PATIENCE: Duration = Duration::from_secs(10);

fn socket(folder: &Folder) -> PathBuf {
    folder.path().join("expiry")
}

/// The API server's side. A certificate that has run out already stays so.
pub fn hold_off(folder: &Folder, certificate: &ServingCertificate) -> Option<BeforeHandshake> {
    // The margin is for the time that passes between this check and the client's.
    let valid = certificate
        .not_after()?
        .checked_sub(Duration::from_secs(1))?;
    let seconds = valid.duration_since(UNIX_EPOCH).ok()?.as_secs();
    let socket = socket(folder);
    let ask = move || {
        let socket = socket.clone();
        let asking = async move {
            let mut run = tokio::net::UnixStream::connect(socket).await?;
            run.write_u64(seconds).await?;
            run.read_to_end(&mut Vec::new()).await
        };
        (SystemTime::now() > valid).then(|| asking.map(drop).boxed())
    };
    (SystemTime::now() <= valid).then(|| Arc::new(ask) as _)
}

/// The run's side. To the supervisor it is a peer outside, so the clock waits for it.
pub struct Requests {
    listener: UnixListener,
    waiting: Vec<UnixStream>,
}

impl Requests {
    /// Fails if the folder's path is too long for a socket.
    pub fn listen(folder: &Folder) -> Option<Self> {
        let listener = UnixListener::bind(socket(folder)).ok()?;
        listener.set_nonblocking(true).ok()?;
        Some(Self {
            listener,
            waiting: Vec::new(),
        })
    }

    /// Lets the handshakes take place that wait. The clock stands still meanwhile, so nothing else
    /// runs.
    pub fn serve(&mut self, supervisor: &mut Supervisor, clock: &Clock) {
        self.waiting
            .extend(self.listener.incoming().map_while(Result::ok));
        while !self.waiting.is_empty()
            && matches!(
                supervisor.run_until_rest(PATIENCE),
                Outcome::Rest | Outcome::Outside(_)
            )
        {
            let mut server = self.waiting.remove(0);
            let mut seconds = [0; 8];
            if server
                .set_nonblocking(true)
                .and_then(|()| server.read_exact(&mut seconds))
                .is_ok()
            {
                let now = clock.now().duration_since(UNIX_EPOCH).unwrap_or_default();
                supervisor.set_time_of_day_back(
                    now.saturating_sub(Duration::from_secs(u64::from_be_bytes(seconds))),
                );
                drop(server);
                _ = supervisor.run_until_rest(PATIENCE);
                supervisor.set_time_of_day_back(Duration::ZERO);
            }
        }
    }
}
