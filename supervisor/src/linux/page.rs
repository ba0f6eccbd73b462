//! The memory that holds the clock, shared with every traced process, and time as system calls
//! write it.

use std::{
    fs::File,
    io::Write,
    os::fd::AsRawFd,
    ptr,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use super::{
    arch::PAGE_SIZE,
    sys::{self, MONOTONIC_CLOCKS, Pid, TICK_NANOS, WALL_CLOCKS},
    vdso,
};
use crate::Unavailable;

/// What the monotonic clock shows at the start. Programs subtract from it, and some take zero for
/// "never".
const UPTIME: Duration = Duration::from_secs(86_400);
/// The clock stops here, well before its nanoseconds overflow. A later deadline is none.
pub const END_OF_TIME: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A file in memory: the stand-in vDSO, and then a page with the time.
pub struct Page {
    file: File,
    monotonic: *const AtomicU64,
    /// The time of day at the start, since 1970.
    start: Duration,
}

// SAFETY: The pointer is to an atomic, in a mapping that lives as long as the `Page`.
unsafe impl Send for Page {}
// SAFETY: As for `Send`.
unsafe impl Sync for Page {}

impl Page {
    pub fn new(start: Duration) -> Result<Self, Unavailable> {
        // SAFETY: The name is a C string, and the call returns a new descriptor.
        let file = unsafe {
            sys::own(libc::memfd_create(c"virtual-clock".as_ptr(), libc::MFD_CLOEXEC).into())
        };
        let mut file = File::from(file.ok_or_else(|| sys::refused("memfd_create"))?);
        let uptime = UPTIME.as_nanos() as u64;
        let mut content = vdso::image();
        content.extend(uptime.to_ne_bytes());
        content.extend((start.as_nanos() as u64).wrapping_sub(uptime).to_ne_bytes());
        content.resize(2 * PAGE_SIZE, 0);
        file.write_all(&content)
            .map_err(|cause| Unavailable::Refused {
                what: "a file in memory",
                cause,
            })?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The kernel chooses an unused address, and the file has the page that is asked
        // for.
        let address = unsafe {
            libc::mmap(
                ptr::null_mut(),
                PAGE_SIZE,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                PAGE_SIZE as _,
            )
        };
        if address == libc::MAP_FAILED {
            return Err(sys::refused("mmap"));
        }
        Ok(Self {
            file,
            monotonic: address.cast(),
            start,
        })
    }

    fn monotonic(&self) -> &AtomicU64 {
        // SAFETY: The mapping is aligned and lives as long as `self`, and tracees change it only
        // atomically.
        unsafe { &*self.monotonic }
    }

    /// By how many nanoseconds the wall clock is ahead of the monotonic one.
    fn lead(&self) -> &AtomicU64 {
        // SAFETY: As for `monotonic`, of which this is the next word in the page.
        unsafe { &*self.monotonic.add(1) }
    }

    /// Sets the wall clock to where it would be had it started `lag` earlier.
    pub(super) fn set_lag(&self, lag: Duration) {
        let start = self.start.saturating_sub(lag).as_nanos() as u64;
        self.lead()
            .store(start.wrapping_sub(UPTIME.as_nanos() as u64), SeqCst);
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.monotonic().load(SeqCst)).saturating_sub(UPTIME)
    }

    /// Moves the clock, unless it is already later.
    pub(super) fn move_to(&self, time: Duration) {
        self.monotonic()
            .fetch_max((UPTIME + time.min(END_OF_TIME)).as_nanos() as u64, SeqCst);
    }

    /// Reads the clock on behalf of a tracee.
    pub(super) fn read(&self, scale: Scale) -> Duration {
        self.monotonic().fetch_add(TICK_NANOS, SeqCst);
        self.origin(scale) + self.elapsed()
    }

    /// The time since the start at which a timeout ends. It is absolute if it has a scale.
    pub(super) fn deadline(&self, timeout: Duration, scale: Option<Scale>) -> Duration {
        match scale {
            Some(scale) => timeout.saturating_sub(self.origin(scale)),
            None => self.elapsed().saturating_add(timeout),
        }
    }

    fn origin(&self, scale: Scale) -> Duration {
        match scale {
            Scale::Wall => Duration::from_nanos(
                self.lead()
                    .load(SeqCst)
                    .wrapping_add(UPTIME.as_nanos() as u64),
            ),
            Scale::Monotonic => UPTIME,
        }
    }

    /// The path by which another process opens the file.
    pub(super) fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: This is the mapping that `new` made, and no reference into it outlives `self`.
        unsafe { libc::munmap(self.monotonic.cast_mut().cast(), PAGE_SIZE) };
    }
}

/// What an absolute time is counted from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Wall,
    Monotonic,
}

impl Scale {
    /// The scale of a clock id. Clocks of processor time have none, and stay real.
    pub fn of(clock: i32) -> Option<Self> {
        let bit = 1_u32.checked_shl(clock as u32)?;
        (bit & WALL_CLOCKS != 0)
            .then_some(Self::Wall)
            .or((bit & MONOTONIC_CLOCKS != 0).then_some(Self::Monotonic))
    }
}

/// The two C structs for a time, each as the nanoseconds in its second field's unit.
#[derive(Clone, Copy)]
pub enum Layout {
    Timespec = 1,
    Timeval = 1000,
}

impl Layout {
    /// Fails where the kernel would refuse the value.
    pub fn read(self, tid: Pid, address: u64) -> Option<Duration> {
        let [seconds, fraction] = sys::read_words(tid, address)?;
        let nanos = u32::try_from(fraction.checked_mul(self as i64)?)
            .ok()
            .filter(|&nanos| nanos < 1_000_000_000)?;
        Some(Duration::new(seconds.try_into().ok()?, nanos))
    }

    pub fn write(self, tid: Pid, address: u64, time: Duration) -> bool {
        sys::write_words(tid, address, self.words(time))
    }

    pub fn words(self, time: Duration) -> [i64; 2] {
        [
            time.as_secs() as i64,
            i64::from(time.subsec_nanos()) / self as i64,
        ]
    }
}
