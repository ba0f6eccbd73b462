//! Works out the steps that build a sandbox's file tree, so that a child can take them without
//! allocating.
//!
//! The root is a file system in memory, with each of the machine's top folders bound into it
//! read-only. A folder that must be writable gets an overlay. The kernel allows none on a folder
//! with mounts below it, so such a folder is built like the root. So is each scratch folder of a
//! machine that stays writable.

use std::{
    collections::BTreeSet,
    ffi::{CString, OsStr},
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use crate::{Layout, Mount};

/// The kernel's own trees, which are shown as they are.
const KERNEL_TREES: [&str; 3] = ["/proc", "/sys", "/dev"];

pub enum Step {
    Memory(CString),
    /// Keeps a mount out of the binds of the folders above it.
    Unbindable(CString),
    Folder(CString),
    File(CString),
    Link {
        to: CString,
        at: CString,
    },
    Bind {
        source: CString,
        target: CString,
    },
    ReadOnly {
        target: CString,
        with_mounts_below: bool,
    },
    /// The first steps that work, or else the second.
    Either(Vec<Step>, Vec<Step>),
    Overlay {
        target: CString,
        options: CString,
    },
}

pub struct View {
    pub root: CString,
    pub steps: Vec<Step>,
}

struct Builder<'a> {
    stage: &'a Path,
    root: PathBuf,
    is_machine_writable: bool,
    mount_points: Vec<PathBuf>,
}

impl View {
    pub fn of(layout: &Layout) -> Self {
        let builder = Builder {
            stage: &layout.stage,
            root: layout.stage.join("root"),
            is_machine_writable: layout.is_machine_writable,
            mount_points: mount_points(),
        };
        let mut scratch: BTreeSet<PathBuf> = (layout.scratch.iter())
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();
        let mut mounts = Vec::new();
        for mount in &layout.mounts {
            let (existing, missing) = resolve(&mount.target);
            if missing.as_os_str().is_empty() {
                mounts.push((existing, mount));
            } else if !is_the_kernels(&existing) {
                mounts.push((existing.join(missing), mount));
                scratch.insert(existing);
            }
        }
        scratch.retain(|folder| folder.parent().is_some() && !is_the_kernels(folder));
        mounts.sort_by(|a, b| a.0.cmp(&b.0));

        let mut steps = vec![
            Step::Memory(c_path(&layout.stage)),
            Step::Folder(c_path(&builder.root)),
        ];
        let mut root = builder.rebuild(Path::new("/"));
        root.insert(1, Step::Unbindable(c_path(&builder.root)));
        steps.extend(root);
        if !layout.is_machine_writable {
            let shared_memory = builder.inside(Path::new("/dev/shm"));
            steps.push(optional(vec![Step::Memory(shared_memory)]));
        }
        for (index, folder) in scratch.iter().enumerate() {
            steps.extend(builder.make_writable(index, folder));
        }
        for (target, mount) in &mounts {
            steps.extend(builder.mount(target, mount));
        }
        // These come last, since one mount may need a place within another.
        let read_only = mounts.iter().filter(|(_, mount)| mount.is_read_only);
        steps.extend(read_only.map(|(target, _)| Step::ReadOnly {
            target: builder.inside(target),
            with_mounts_below: false,
        }));
        Self {
            root: c_path(&builder.root),
            steps,
        }
    }
}

impl Builder<'_> {
    fn inside(&self, path: &Path) -> CString {
        c_path(&self.root.join(path.strip_prefix("/").unwrap_or(path)))
    }

    /// Makes a folder anew in memory, with what it holds on the machine bound into it.
    fn rebuild(&self, folder: &Path) -> Vec<Step> {
        let mut steps = vec![Step::Memory(self.inside(folder))];
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let at = self.inside(&path);
            let place = match entry.file_type() {
                Ok(kind) if kind.is_dir() => Step::Folder(at.clone()),
                Ok(kind) if !kind.is_symlink() => Step::File(at.clone()),
                _ => {
                    let link = fs::read_link(&path).ok();
                    steps.extend(link.map(|to| Step::Link {
                        to: c_path(&to),
                        at,
                    }));
                    continue;
                }
            };
            let bind = Step::Bind {
                source: c_path(&path),
                target: at.clone(),
            };
            steps.push(place);
            // An entry may be gone by now, or out of this user's reach.
            steps.push(optional(vec![bind]));
            if !self.is_machine_writable && !is_the_kernels(&path) {
                steps.push(Step::ReadOnly {
                    target: at,
                    with_mounts_below: true,
                });
            }
        }
        steps
    }

    fn make_writable(&self, index: usize, folder: &Path) -> Vec<Step> {
        let is_below = |point: &PathBuf| point != folder && point.starts_with(folder);
        if self.is_machine_writable || self.mount_points.iter().any(is_below) {
            return self.rebuild(folder);
        }
        let [upper, work] = ["upper", "work"].map(|name| self.stage.join(format!("{name}{index}")));
        let mut options = b"userxattr".to_vec();
        for (name, path) in [("lower", folder), ("upper", &upper), ("work", &work)] {
            options.extend(format!(",{name}dir=").bytes());
            for &byte in path.as_os_str().as_bytes() {
                options.extend(b"\\,:".contains(&byte).then_some(b'\\'));
                options.push(byte);
            }
        }
        let overlay = vec![
            Step::Folder(c_path(&upper)),
            Step::Folder(c_path(&work)),
            Step::Overlay {
                target: self.inside(folder),
                options: CString::new(options).unwrap_or_default(),
            },
        ];
        vec![Step::Either(overlay, self.rebuild(folder))]
    }

    fn mount(&self, target: &Path, mount: &Mount) -> Vec<Step> {
        let mut steps: Vec<_> = (target.ancestors().skip(1))
            .map(|folder| Step::Folder(self.inside(folder)))
            .collect();
        steps.reverse();
        let target = self.inside(target);
        steps.push(if mount.source.is_dir() {
            Step::Folder(target.clone())
        } else {
            Step::File(target.clone())
        });
        steps.push(Step::Bind {
            source: c_path(&mount.source),
            target,
        });
        steps
    }
}

fn optional(steps: Vec<Step>) -> Step {
    Step::Either(steps, Vec::new())
}

fn is_the_kernels(path: &Path) -> bool {
    KERNEL_TREES.iter().any(|tree| path.starts_with(tree))
}

/// Divides a path into the part that exists, with its links followed, and the rest.
fn resolve(path: &Path) -> (PathBuf, PathBuf) {
    let divide = |above: &Path| {
        let missing = path.strip_prefix(above).ok()?;
        Some((above.canonicalize().ok()?, missing.to_owned()))
    };
    path.ancestors().find_map(divide).unwrap_or_default()
}

fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let lines = table.split(|&byte| byte == b'\n');
    lines
        .filter_map(|line| line.split(|&byte| byte == b' ').nth(4))
        .map(unescape)
        .collect()
}

/// Reads a path in which `\040` stands for a space.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (octal, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.extend(u8::from_str_radix(&String::from_utf8_lossy(octal), 8));
        path.extend(rest);
    }
    std::ffi::OsString::from_vec(path).into()
}

/// A path with a null byte becomes the empty one, which the kernel refuses.
pub fn c_path(path: &(impl AsRef<OsStr> + ?Sized)) -> CString {
    CString::new(path.as_ref().as_bytes()).unwrap_or_default()
}
