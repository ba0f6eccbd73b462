//! The folder that `KUBEBUILDER_ASSETS` names: the stand-ins, their options, and what they have to
//! say.

use std::{
    env,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, ErrorKind, Seek, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::Controllers;

pub const API_SERVER: &str = "kube-apiserver";
pub const ETCD: &str = "etcd";
pub const KUBECTL: &str = "kubectl";
pub const VARIABLE: &str = "KUBEBUILDER_ASSETS";

const OPTIONS: &str = "options.json";
/// envtest throws its programs' output away, so they write here too. Only the folder of one run has
/// this file, and the run keeps it locked.
const REPORTS: &str = "reports";
/// Grows by a byte for each API server of a run.
const SERVERS: &str = "servers";

/// What the stand-ins are told beyond envtest's flags.
#[derive(Default, Deserialize, Serialize)]
pub struct Options {
    pub controllers: Controllers,
    pub seed: u64,
    pub is_virtual: bool,
    /// The folder that `KUBEBUILDER_ASSETS` named before, which may hold a kubectl.
    pub former_assets: Option<PathBuf>,
}

pub struct Folder {
    path: PathBuf,
    /// What a run holds until it ends.
    _run: Option<(TempDir, File)>,
}

impl Folder {
    /// A folder for one run, which goes when it is dropped.
    pub fn temporary(options: &Options) -> Result<Self> {
        let made = || -> io::Result<Self> {
            let folder = TempDir::with_prefix("understudy-envtest-")?;
            fill(folder.path(), options)?;
            File::create(folder.path().join(SERVERS))?;
            let reports = File::create(folder.path().join(REPORTS))?;
            reports.lock()?;
            Ok(Self {
                path: std::path::absolute(folder.path())?,
                _run: Some((folder, reports)),
            })
        };
        made().with_context(|| format!("cannot make a folder in {}", env::temp_dir().display()))
    }

    /// The folder in the user's cache for this program and these options.
    pub fn lasting(options: &Options) -> Result<Self> {
        let cache = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".cache")))
            .context("there is no home folder; set XDG_CACHE_HOME")?
            .join("understudy/envtest");
        let made = || -> io::Result<Self> {
            let mut hasher = DefaultHasher::new();
            (env::current_exe()?, serde_json::to_string(options)?).hash(&mut hasher);
            let path = cache.join(format!("{:016x}", hasher.finish()));
            fs::create_dir_all(&path)?;
            fill(&path, options)?;
            Ok(Self { path, _run: None })
        };
        made().with_context(|| format!("cannot make a folder in {}", cache.display()))
    }

    /// The folder from which a stand-in was started.
    pub fn of(program: &Path) -> Self {
        let path = program.parent().filter(|path| *path != Path::new(""));
        Self {
            path: path.map_or_else(
                || env::var_os(VARIABLE).unwrap_or_default().into(),
                Path::to_owned,
            ),
            _run: None,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the folder's programs are stand-ins.
    pub fn is_ours(&self) -> bool {
        let target = |name| self.path.join(name).canonicalize().ok();
        target(KUBECTL) == target(API_SERVER) || target(KUBECTL) == env::current_exe().ok()
    }

    /// The folder's options. One that the user made has the defaults.
    pub fn options(&self) -> Result<Options> {
        let path = self.path.join(OPTIONS);
        let read = || -> Result<Options> {
            match fs::read(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(Options::default()),
                bytes => Ok(serde_json::from_slice(&bytes?)?),
            }
        };
        read().with_context(|| path.display().to_string())
    }

    /// A number that tells this API server from the others of its suite. In a run, that is how
    /// many have started before it.
    pub fn number_server(&self) -> u64 {
        let count = || -> io::Result<u64> {
            let mut file = File::options().append(true).open(self.path.join(SERVERS))?;
            file.write_all(b".")?;
            Ok(file.stream_position()? - 1)
        };
        count().unwrap_or_else(|_| std::process::id().into())
    }

    /// Says something on standard error, and to the run if there is one.
    pub fn report(&self, message: &str) {
        let line = format!("{message}\n");
        _ = io::stderr().write_all(line.as_bytes());
        _ = File::options()
            .append(true)
            .open(self.path.join(REPORTS))
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// What the stand-ins reported, each thing once: envtest tries five times to start them.
    pub fn reports(&self) -> Vec<String> {
        let text = fs::read_to_string(self.path.join(REPORTS)).unwrap_or_default();
        let mut lines = Vec::new();
        for line in text.lines().map(str::to_owned) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines
    }

    /// Ends this stand-in with its run, as a suite that crashes does not stop its servers.
    pub fn exit_with_run(&self) {
        if let Ok(reports) = File::open(self.path.join(REPORTS)) {
            std::thread::spawn(move || {
                if reports.lock_shared().is_ok() {
                    std::process::exit(1);
                }
            });
        }
    }
}

/// Others may be filling or using the same folder, so nothing in it is ever half written.
fn fill(folder: &Path, options: &Options) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(options)?)?;
    file.persist(folder.join(OPTIONS))?;
    let program = env::current_exe()?;
    for name in [API_SERVER, ETCD, KUBECTL] {
        match symlink(&program, folder.join(name)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
