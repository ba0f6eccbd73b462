//! A view of the machine's files that keeps a command's writes from them.

use std::{io, path::PathBuf, process::Command};

use crate::{Clock, Unavailable, platform::Namespaces};

/// What a [`Sandbox`] shows beside the machine's own files. All paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The name of the machine, as the command sees it. An empty one keeps the machine's.
    pub hostname: String,
    /// An empty folder on which the view is put together. Nothing is written to it.
    pub stage: PathBuf,
    /// Folders that the command may write to. Its changes are kept in memory, and end with the
    /// sandbox.
    pub scratch: Vec<PathBuf>,
    /// Whether the machine's files stay writable. The sandbox then keeps only the entries that are
    /// added to `/` and to the `scratch` folders.
    pub is_machine_writable: bool,
    /// Files and folders to show at other places.
    pub mounts: Vec<Mount>,
}

/// A file or folder of the machine, shown at another place. Changes pass both ways.
#[derive(Clone, Debug)]
pub struct Mount {
    /// Where it is on the machine.
    pub source: PathBuf,
    /// Where the command sees it. The place need not exist on the machine.
    pub target: PathBuf,
    /// Whether the command may only read it.
    pub is_read_only: bool,
}

/// A mount namespace in which the machine's files are read-only, but for what a [`Layout`] says.
///
/// It needs Linux 5.12, and either unprivileged user namespaces or the right to mount. It keeps
/// runs from disturbing the machine by accident, and is no defence against a hostile program.
pub struct Sandbox(Namespaces);

impl Sandbox {
    /// Makes a sandbox. `clock` is that of the supervisor which will trace the commands in it.
    pub fn open(layout: &Layout, clock: Option<&Clock>) -> Result<Self, Unavailable> {
        Namespaces::open(layout, clock.map(|clock| &*clock.page)).map(Self)
    }

    /// Makes a command start in the sandbox, which must outlive it. Set the command's folder first.
    pub fn enclose(&self, command: &mut Command) -> io::Result<()> {
        self.0.enclose(command)
    }
}
