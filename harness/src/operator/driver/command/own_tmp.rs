//! Temporary folders of its own for a command that has no pod.
//!
//! What the command makes directly in `/tmp` or `/var/tmp` belongs to the run, so fixed paths there
//! do not collide. What is there already stays the machine's, as do all other files, since a test
//! may read what the command writes and a compiler keeps its cache there.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use regex::Regex;
use tempfile::TempDir;
use understudy_supervisor::{Clock, Layout, Sandbox};

use crate::{install::sandbox_obstacle, operator::World, system::undo::Undo};

const FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

/// The temporary folders of all lives of one replica.
pub(in crate::operator::driver) struct OwnTmp {
    sandbox: Sandbox,
    /// A folder that both the command and the machine see.
    pub folder: PathBuf,
    _removal: Undo,
}

impl OwnTmp {
    /// Whether a life can have them. One that is pointed at a new path in them cannot, because
    /// whoever named that path will look for it on the machine.
    pub fn suits(command: &str, world: &World) -> bool {
        let is_within = |here: PathBuf| FOLDERS.iter().any(|folder| here == Path::new(folder));
        let variables = env::vars_os().map(|(_, value)| value.to_string_lossy().into_owned());
        let mut given = variables.chain([command.to_owned(), world.settings.to_string()]);
        world.container.is_none()
            && sandbox_obstacle().is_none()
            && !env::current_dir().is_ok_and(is_within)
            && !given.any(|text| names_a_new_entry(&text))
    }

    pub fn open(clock: &Clock) -> io::Result<Self> {
        let removed = TempDir::with_prefix("understudy-run-")?;
        let folder = removed.path().canonicalize()?;
        let removal = Undo::new(move || drop(removed)).map_err(io::Error::other)?;
        let layout = Layout {
            stage: folder.join("stage"),
            is_machine_writable: true,
            scratch: FOLDERS.map(PathBuf::from).into(),
            ..Layout::default()
        };
        fs::create_dir(&layout.stage)?;
        Ok(Self {
            sandbox: Sandbox::open(&layout, Some(clock)).map_err(io::Error::other)?,
            folder,
            _removal: removal,
        })
    }

    pub fn enclose(&self, shell: &mut Command) -> io::Result<()> {
        self.sandbox.enclose(shell)
    }
}

/// Whether a text holds a path in a temporary folder whose first part does not exist.
fn names_a_new_entry(text: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^|[^\w.])((?:/var)?/tmp/)").expect("the pattern is valid")
    });
    START.captures_iter(text).any(|found| {
        let path = found.get(1).map_or(0..0, |folder| folder.range());
        let name = text[path.end..].split('/').next().unwrap_or_default();
        // A name may hold spaces and quotes, so it could end at any of them.
        let is_end = |letter: char| letter.is_whitespace() || "\"'`;:,)&|<>".contains(letter);
        let ends = name.match_indices(is_end).map(|(end, _)| end);
        !(ends.chain([name.len()])).any(|end| Path::new(&text[path.start..path.end + end]).exists())
    })
}
