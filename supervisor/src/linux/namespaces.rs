//! The namespaces of a sandbox, and the process that holds them.
//!
//! A process in a user namespace may not open the descriptors of one outside. So the holder keeps
//! the clock's file open too, and a link in the sandbox's root leads to it.

use std::{
    env,
    ffi::CStr,
    fs::{self, File},
    io::{self, PipeWriter, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{MetadataExt, symlink},
            process::CommandExt,
        },
    },
    process::{Child, Command, Stdio},
    ptr,
};

use super::{
    page::Page,
    sys::{self, Pid},
    view::{Step, View, c_path},
};
use crate::{Layout, Unavailable};

const CLOCK_LINK: &str = "/.virtual-clock";

/// The path by which a tracee opens the clock's file.
pub fn clock_path(tid: Pid, page: &Page) -> String {
    match fs::symlink_metadata(format!("/proc/{tid}/root{CLOCK_LINK}")) {
        Ok(_) => CLOCK_LINK.into(),
        Err(_) => page.path(),
    }
}

pub struct Namespaces {
    /// A shell that waits for its input to close, as it does however this process ends.
    holder: Child,
}

/// What the holder does between fork and exec.
struct Setup {
    view: View,
    hostname: String,
    /// The files that map this user into a user namespace, with their content.
    identity: [(&'static CStr, String); 3],
    /// Gets the path at which a step failed.
    blame: PipeWriter,
}

impl Namespaces {
    pub fn open(layout: &Layout, page: Option<&Page>) -> Result<Self, Unavailable> {
        let refused = |cause| Unavailable::Refused {
            what: "a mount namespace",
            cause,
        };
        let (mut blamed, blame) = io::pipe().map_err(refused)?;
        // SAFETY: Neither call can fail, or touches memory.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let setup = Setup {
            view: View::of(layout),
            hostname: layout.hostname.clone(),
            identity: [
                (c"/proc/self/setgroups", "deny".into()),
                (c"/proc/self/uid_map", format!("{user} {user} 1")),
                (c"/proc/self/gid_map", format!("{group} {group} 1")),
            ],
            blame,
        };
        let clock = page.map(|page| File::options().read(true).write(true).open(page.path()));
        let clock = clock.transpose().map_err(refused)?;
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", "read -r _"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(clock.map_or_else(Stdio::null, Stdio::from))
            .stderr(Stdio::null());
        // SAFETY: Between fork and exec the closure makes only system calls. It neither allocates
        // nor locks.
        unsafe { shell.pre_exec(move || setup.run()) };
        let holder = shell.spawn();
        drop(shell);
        let holder = holder.map_err(|cause| {
            let mut path = String::new();
            let _ = blamed.read_to_string(&mut path);
            let root = format!("{}/root", layout.stage.display());
            refused(match path.strip_prefix(&root) {
                Some(path) => io::Error::new(cause.kind(), format!("at {path}: {cause}")),
                None => cause,
            })
        })?;
        let namespaces = Self { holder };
        if page.is_some() {
            let link = namespaces.in_proc(&format!("root{CLOCK_LINK}"));
            symlink(namespaces.in_proc("fd/1"), link).map_err(refused)?;
        }
        Ok(namespaces)
    }

    fn in_proc(&self, path: &str) -> String {
        format!("/proc/{}/{path}", self.holder.id())
    }

    pub fn enclose(&self, command: &mut Command) -> io::Result<()> {
        let mut namespaces = Vec::new();
        for kind in ["user", "mnt", "uts"] {
            let theirs = File::open(self.in_proc(&format!("ns/{kind}")))?;
            if theirs.metadata()?.ino() != fs::metadata(format!("/proc/self/ns/{kind}"))?.ino() {
                namespaces.push(theirs);
            }
        }
        let folder = command.get_current_dir().unwrap_or(".".as_ref());
        let folder = c_path(&env::current_dir()?.join(folder));
        // SAFETY: Between fork and exec the closure makes only system calls, and `folder` is a C
        // string.
        unsafe {
            command.pre_exec(move || {
                for namespace in &namespaces {
                    check(libc::setns(namespace.as_raw_fd(), 0))?;
                }
                check(libc::chdir(folder.as_ptr()))
            });
        }
        Ok(())
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

impl Setup {
    fn run(&self) -> io::Result<()> {
        let kinds = libc::CLONE_NEWNS | libc::CLONE_NEWUTS;
        // SAFETY: The calls touch no memory.
        let is_privileged = unsafe { libc::unshare(kinds) } == 0;
        if !is_privileged {
            // SAFETY: As above.
            check(unsafe { libc::unshare(kinds | libc::CLONE_NEWUSER) })?;
            for (path, content) in &self.identity {
                open(path, libc::O_WRONLY)?.write_all(content.as_bytes())?;
            }
        }
        // From here on, no mount reaches the machine's own namespace.
        mount(None, c"/", None, libc::MS_REC | libc::MS_PRIVATE, None)?;
        take(&self.view.steps).map_err(|(path, error)| {
            let _ = (&self.blame).write_all(path.to_bytes());
            error
        })?;
        let here = c".".as_ptr();
        let name = &self.hostname;
        // SAFETY: The kernel only reads the strings, and is given the length of the one that has no
        // end mark.
        unsafe {
            if !name.is_empty() {
                check(libc::sethostname(name.as_ptr().cast(), name.len().min(63)))?;
            }
            check(libc::chdir(self.view.root.as_ptr()))?;
            check(libc::syscall(libc::SYS_pivot_root, here, here))?;
            check(libc::umount2(here, libc::MNT_DETACH))
        }
    }
}

/// Takes steps until one fails. The error has that step's path.
fn take(steps: &[Step]) -> Result<(), (&CStr, io::Error)> {
    for step in steps {
        let (path, result) = match step {
            Step::Either(first, second) => {
                take(first).or_else(|_| take(second))?;
                continue;
            }
            Step::Memory(at) => {
                let kind = Some(c"tmpfs");
                (at, mount(kind, at, kind, 0, Some(c"mode=755")))
            }
            Step::Unbindable(at) => (at, mount(None, at, None, libc::MS_UNBINDABLE, None)),
            Step::Folder(at) if exists(at) => continue,
            Step::File(at) if exists(at) => continue,
            // SAFETY: The path is a C string.
            Step::Folder(at) => (at, check(unsafe { libc::mkdir(at.as_ptr(), 0o755) })),
            Step::File(at) => (at, open(at, libc::O_WRONLY | libc::O_CREAT).map(drop)),
            Step::Link { to, at } => {
                // SAFETY: Both paths are C strings.
                let result = unsafe { libc::symlink(to.as_ptr(), at.as_ptr()) };
                (at, check(result))
            }
            Step::Bind { source, target } => {
                let flags = libc::MS_BIND | libc::MS_REC;
                (target, mount(Some(source), target, None, flags, None))
            }
            Step::ReadOnly {
                target,
                with_mounts_below,
            } => (target, make_read_only(target, *with_mounts_below)),
            Step::Overlay { target, options } => {
                let kind = Some(c"overlay");
                (target, mount(kind, target, kind, 0, Some(options)))
            }
        };
        result.map_err(|error| (path.as_c_str(), error))?;
    }
    Ok(())
}

fn check(result: impl Into<i64>) -> io::Result<()> {
    match result.into() {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn exists(path: &CStr) -> bool {
    // SAFETY: The path is a C string.
    unsafe { libc::access(path.as_ptr(), libc::F_OK) == 0 }
}

fn open(path: &CStr, flags: i32) -> io::Result<File> {
    // SAFETY: The path is a C string, and the call returns a new descriptor.
    let file =
        unsafe { sys::own(libc::open(path.as_ptr(), flags | libc::O_CLOEXEC, 0o644).into()) };
    file.map(File::from).ok_or_else(io::Error::last_os_error)
}

fn mount(
    source: Option<&CStr>,
    target: &CStr,
    kind: Option<&CStr>,
    flags: libc::c_ulong,
    options: Option<&CStr>,
) -> io::Result<()> {
    let [source, kind, options] =
        [source, kind, options].map(|text| text.map_or(ptr::null(), CStr::as_ptr));
    // SAFETY: Each pointer is null or a C string.
    check(unsafe { libc::mount(source, target.as_ptr(), kind, flags, options.cast()) })
}

/// Does nothing to a path that is not a mount, as one whose bind was optional and failed.
fn make_read_only(target: &CStr, with_mounts_below: bool) -> io::Result<()> {
    // A `mount_attr` that sets `MOUNT_ATTR_RDONLY`.
    let attributes: [u64; 4] = [1, 0, 0, 0];
    let flags = if with_mounts_below {
        libc::AT_RECURSIVE
    } else {
        0
    };
    // SAFETY: The kernel only reads the path, which is a C string, and the attributes.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            flags,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    check(result).or_else(|error| match error.raw_os_error() {
        Some(libc::EINVAL) => Ok(()),
        _ => Err(error),
    })
}
