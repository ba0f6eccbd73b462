//! How far the data on a member's disk has come, kept in a file beside it.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

const FILE: &str = "understudy-ring-state";

/// The states of a disk, in the order in which a member passes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// Scylla has never run on the disk.
    Empty,
    Joining,
    Joined,
    /// The member has left the ring. Scylla refuses to start on such a disk, so only this record
    /// can answer a request to leave.
    Left,
}

impl State {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Joining => "joining",
            Self::Joined => "joined",
            Self::Left => "left",
        }
    }
}

pub(super) struct Disk(PathBuf);

impl Disk {
    pub(super) fn at(folder: &Path) -> Self {
        Self(folder.into())
    }

    pub(super) fn state(&self) -> Result<State> {
        let path = self.0.join(FILE);
        let text = match fs::read_to_string(&path) {
            // Data that came from elsewhere must never pass for an empty disk.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(if self.0.join("data/system").try_exists()? {
                    State::Joined
                } else {
                    State::Empty
                });
            }
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match [State::Joining, State::Joined, State::Left]
            .into_iter()
            .find(|state| state.as_str() == text.trim())
        {
            Some(state) => Ok(state),
            None => bail!(
                "{}: {text:?} is none of joining, joined and left",
                path.display()
            ),
        }
    }

    /// Records `state` durably, unless the disk is that far already.
    pub(super) fn reach(&self, state: State) -> Result<()> {
        if self.state()? >= state {
            return Ok(());
        }
        let path = self.0.join(FILE);
        let draft = path.with_extension("new");
        let write = || {
            let mut file = File::create(&draft)?;
            writeln!(file, "{}", state.as_str())?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
            File::open(&self.0)?.sync_all()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
