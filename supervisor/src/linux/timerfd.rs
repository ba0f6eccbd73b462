//! Timers that are descriptors.
//!
//! The kernel's timer stays unarmed, and its interval holds a number of ours. That names it in
//! whichever process has it. A duplicate would do the same, but would keep a timer in its epoll
//! sets after the program has closed it.

use std::{collections::BTreeMap, thread, time::Duration};

use super::{
    page::{Layout::Timespec, Page, Scale},
    proc::{self, Fields},
    sys::{self, Call, Pid},
    timers::Schedule,
};
use crate::Caveat;

struct Timerfd {
    schedule: Schedule,
    /// The process and the descriptor that last set it.
    holder: (Pid, i32),
}

#[derive(Default)]
pub struct Timerfds {
    /// Those that are armed.
    by_name: BTreeMap<u64, Timerfd>,
    last_name: u64,
}

impl Timerfds {
    /// The result of a call about a timerfd. Bad arguments are left to the kernel.
    pub fn answer(
        &mut self,
        pid: Pid,
        tid: Pid,
        call: &Call,
        page: &Page,
    ) -> Option<Result<i64, Caveat>> {
        if !matches!(
            call.number,
            libc::SYS_timerfd_settime | libc::SYS_timerfd_gettime
        ) {
            return None;
        }
        let fd = call.int(0);
        let fields = Fields::descriptor(tid, fd)?;
        let old_name = name(&fields)?;
        let old = self
            .by_name
            .get(&old_name)
            .map(|timer| timer.schedule)
            .unwrap_or_default();
        if call.number == libc::SYS_timerfd_gettime {
            return old
                .write(tid, call.args[1], Timespec, page)
                .then_some(Ok(0));
        }
        let scale = Scale::of(fields.number("clockid")?)
            .filter(|_| call.int(1) & libc::TFD_TIMER_ABSTIME != 0);
        let schedule = Schedule::read(tid, call.args[2], Timespec, scale, page)?;
        let Some(timer) = sys::duplicate(pid, fd) else {
            return Some(Err(Caveat::Timerfd));
        };
        self.last_name += 1;
        sys::set_timerfd(&timer, Duration::ZERO, Duration::from_secs(self.last_name));
        self.by_name.remove(&old_name);
        self.by_name.insert(
            self.last_name,
            Timerfd {
                schedule,
                holder: (pid, fd),
            },
        );
        old.write(tid, call.args[3], Timespec, page);
        Some(Ok(0))
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Duration> {
        self.by_name
            .values()
            .filter_map(|timer| timer.schedule.next)
    }

    /// Fires those that are due, and forgets those among them that none of `processes` has any
    /// more.
    pub fn fire(&mut self, now: Duration, processes: impl Iterator<Item = Pid> + Clone) {
        self.by_name.retain(|&wanted, timer| {
            let expiries = timer.schedule.expire(now);
            if expiries > 0 {
                let everywhere = processes
                    .clone()
                    .flat_map(|pid| proc::descriptors(pid).map(move |fd| (pid, fd)));
                let found = [timer.holder]
                    .into_iter()
                    .chain(everywhere)
                    .find_map(|(pid, fd)| {
                        let fields = Fields::descriptor(pid, fd)
                            .filter(|fields| name(fields) == Some(wanted))?;
                        Some((
                            (pid, fd),
                            fields.number::<u64>("ticks")?,
                            sys::duplicate(pid, fd)?,
                        ))
                    });
                let Some((holder, unread, file)) = found else {
                    return false;
                };
                timer.holder = holder;
                if !sys::set_timerfd_ticks(&file, unread.saturating_add(expiries)) {
                    // The kernel's own timer then has to fire, once, which it does from an
                    // interrupt.
                    sys::set_timerfd(
                        &file,
                        Duration::from_nanos(1),
                        Duration::from_secs(wanted + FIRED),
                    );
                    thread::sleep(Duration::from_micros(200));
                }
            }
            timer.schedule.next.is_some()
        });
    }
}

/// Added to a name where the kernel's timer is armed, so that its interval never passes.
const FIRED: u64 = 1 << 32;

/// The name in a timerfd's interval, which is 0 if it was never set. Other descriptors have none.
fn name(fields: &Fields) -> Option<u64> {
    let (seconds, _) = fields
        .text("it_interval")?
        .strip_prefix('(')?
        .split_once(',')?;
    Some(seconds.parse::<u64>().ok()? % FIRED)
}
