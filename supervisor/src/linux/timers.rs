//! Timers that send signals: `alarm`, `setitimer` and POSIX timers. The kernel's own are never
//! armed.

use std::{collections::BTreeMap, time::Duration};

use super::{
    arch,
    page::{
        Layout::{self, Timespec, Timeval},
        Page, Scale,
    },
    proc::Fields,
    sys::{self, Call, Pid, TimerSignal},
};

/// When a timer fires.
#[derive(Clone, Copy, Default)]
pub struct Schedule {
    pub next: Option<Duration>,
    interval: Duration,
}

impl Schedule {
    /// Reads an `itimerspec` or `itimerval`, whose first expiry is absolute if it has a scale.
    pub fn read(
        tid: Pid,
        address: u64,
        layout: Layout,
        scale: Option<Scale>,
        page: &Page,
    ) -> Option<Self> {
        let interval = layout.read(tid, address)?;
        let first = layout.read(tid, address + 16)?;
        Some(Self {
            next: (!first.is_zero()).then(|| page.deadline(first, scale)),
            interval,
        })
    }

    pub fn write(&self, tid: Pid, address: u64, layout: Layout, page: &Page) -> bool {
        let [interval, left] = [self.interval, self.left(page)].map(|time| layout.words(time));
        sys::write_words(tid, address, [interval[0], interval[1], left[0], left[1]])
    }

    /// Zero only if the timer is not armed.
    fn left(&self, page: &Page) -> Duration {
        self.next.map_or(Duration::ZERO, |next| {
            next.saturating_sub(page.elapsed())
                .max(Duration::from_micros(1))
        })
    }

    /// Takes the expiries up to `now`, and tells how many there were.
    pub fn expire(&mut self, now: Duration) -> u64 {
        let Some(late) = self.next.and_then(|next| now.checked_sub(next)) else {
            return 0;
        };
        let Some(missed) = late.as_nanos().checked_div(self.interval.as_nanos()) else {
            self.next = None;
            return 1;
        };
        let since_last = Duration::from_nanos((late.as_nanos() % self.interval.as_nanos()) as u64);
        self.next = Some((now - since_last).saturating_add(self.interval));
        missed as u64 + 1
    }
}

struct PosixTimer {
    scale: Scale,
    signal: Option<TimerSignal>,
    schedule: Schedule,
    /// The expiries that the last signal stood for, besides its own.
    overrun: i32,
}

/// The timers of one process. A child inherits none.
#[derive(Default)]
pub struct Timers {
    alarm: Schedule,
    posix: BTreeMap<i32, PosixTimer>,
}

impl Timers {
    /// The result of a call about a timer. Timers on processor time, and bad arguments, are left to
    /// the kernel.
    pub fn answer(&mut self, tid: Pid, call: &Call, page: &Page) -> Option<i64> {
        let [_, second, third, fourth, ..] = call.args;
        match call.number {
            arch::ALARM => {
                let left = self.alarm.left(page);
                let delay = Duration::from_secs((call.args[0] as u32).into());
                let next = (!delay.is_zero()).then(|| page.deadline(delay, None));
                self.alarm = Schedule {
                    next,
                    interval: Duration::ZERO,
                };
                let rounded = left.saturating_add(Duration::from_millis(500)).as_secs();
                Some(rounded.max((!left.is_zero()).into()) as i64)
            }
            libc::SYS_setitimer if call.int(0) == libc::ITIMER_REAL => {
                let new = if second == 0 {
                    Schedule::default()
                } else {
                    Schedule::read(tid, second, Timeval, None, page)?
                };
                std::mem::replace(&mut self.alarm, new).write(tid, third, Timeval, page);
                Some(0)
            }
            libc::SYS_getitimer if call.int(0) == libc::ITIMER_REAL => {
                self.alarm.write(tid, second, Timeval, page).then_some(0)
            }
            libc::SYS_timer_settime => {
                let timer = self.posix.get_mut(&call.int(0))?;
                let scale = Some(timer.scale).filter(|_| call.int(1) & libc::TIMER_ABSTIME != 0);
                let new = Schedule::read(tid, third, Timespec, scale, page)?;
                std::mem::replace(&mut timer.schedule, new).write(tid, fourth, Timespec, page);
                timer.overrun = 0;
                Some(0)
            }
            libc::SYS_timer_gettime => self
                .posix
                .get(&call.int(0))?
                .schedule
                .write(tid, second, Timespec, page)
                .then_some(0),
            libc::SYS_timer_getoverrun => Some(self.posix.get(&call.int(0))?.overrun.into()),
            libc::SYS_timer_delete => {
                self.posix.remove(&call.int(0));
                None
            }
            _ => None,
        }
    }

    /// Takes note of a `timer_create` that succeeded.
    pub fn created(&mut self, tid: Pid, call: &Call) -> Option<()> {
        let scale = Scale::of(call.int(0))?;
        let id = i32::from_ne_bytes(sys::read_bytes(tid, call.args[2])?);
        let signal = if call.args[1] == 0 {
            Some(TimerSignal {
                number: libc::SIGALRM,
                value: id.into(),
                thread: None,
            })
        } else {
            let [value, number_and_kind, thread] = sys::read_words(tid, call.args[1])?;
            let kind = (number_and_kind >> 32) as i32;
            let thread = (kind == libc::SIGEV_THREAD_ID).then_some(thread as Pid);
            (kind != libc::SIGEV_NONE).then_some(TimerSignal {
                number: number_and_kind as i32,
                value,
                thread,
            })
        };
        self.posix.insert(
            id,
            PosixTimer {
                scale,
                signal,
                schedule: Schedule::default(),
                overrun: 0,
            },
        );
        Some(())
    }

    /// `exec` deletes POSIX timers, and keeps the alarm.
    pub fn on_exec(&mut self) {
        self.posix.clear();
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Duration> {
        self.posix
            .values()
            .map(|timer| &timer.schedule)
            .chain([&self.alarm])
            .filter_map(|schedule| schedule.next)
    }

    pub fn fire(&mut self, pid: Pid, now: Duration) {
        if self.alarm.expire(now) > 0 {
            sys::kill(pid, libc::SIGALRM);
        }
        for (&id, timer) in &mut self.posix {
            let expiries = i32::try_from(timer.schedule.expire(now)).unwrap_or(i32::MAX);
            let Some(signal) = timer.signal.filter(|_| expiries > 0) else {
                continue;
            };
            // A repeating timer has one signal pending at most, and counts the rest as overruns.
            let set = if signal.thread.is_some() {
                "SigPnd"
            } else {
                "ShdPnd"
            };
            let status = timer
                .schedule
                .next
                .and_then(|_| Fields::status(signal.thread.unwrap_or(pid)));
            if status.is_some_and(|status| {
                ["SigBlk", set]
                    .iter()
                    .all(|set| status.has_signal(set, signal.number))
            }) {
                timer.overrun = timer.overrun.saturating_add(expiries);
            } else {
                timer.overrun = expiries - 1;
                sys::send_timer_signal(pid, signal, id, timer.overrun);
            }
        }
    }
}
