//! Each way to read the clock or to wait. System calls are made by number, so that no library
//! chooses another.

use std::time::Duration;

use understudy_supervisor::Outcome;

use super::run::{HOUR, LIMIT, Run, START, prints, python, shell};

prints! {
    every_clock_of_the_vdso_is_virtual: "
        before = [time.clock_gettime(clock) for clock in (0, 1, 4, 5, 6, 7)]
        time.sleep(600)
        say([round(time.clock_gettime(clock) - then) for clock, then in zip((0, 1, 4, 5, 6, 7), before)])
        now = words(0, 0)
        libc.gettimeofday(now, None)
        say(int(time.time()), libc.time(None), now[0], now[1] < 10**6, time.process_time() < 600)
    " => "600 [600, 600, 600, 600, 600, 600]\n600 2000000600 2000000600 2000000600 True True";
    clocks_read_by_system_call_are_virtual: "
        spec, val = words(0, 0), words(0, 0)
        say(syscall(228, 0, spec), spec[0], syscall(96, val, 0), val[0], syscall(201, 0), syscall(228, 0, 0))
    " => "0 0 2000000000 0 2000000000 2000000000 EFAULT";
    the_stand_in_vdso_is_in_use: "
        libc.getauxval.restype = ctypes.c_ulong
        say([line.split()[1] for line in open('/proc/self/maps') if line.startswith('%x-' % libc.getauxval(33))])
    " => "0 ['r-xs']";
    the_stand_in_vdso_has_the_version_that_go_asks_for: "
        vdso = ctypes.c_void_p(ctypes.CDLL('linux-vdso.so.1')._handle)
        say([libc.dlvsym(vdso, b'__vdso_time', version) != 0 for version in (b'LINUX_2.6', b'LINUX_9')])
    " => "0 [True, False]";
    sleeps_end_on_time: "
        say(syscall(35, words(600, 0), 0))
        say(syscall(230, 1, 0, words(600, 0), 0))
        say(syscall(230, 0, 1, later(0, 600), 0))
        say(syscall(230, 1, 1, later(1, 600), 0))
        say(syscall(230, 0, 1, later(0, -600), 0))
    " => "600 0\n1200 0\n1800 0\n2400 0\n2400 0";
    a_bad_timeout_gets_the_kernels_error: "
        say(syscall(35, words(-1, 0), 0), syscall(35, words(1, 10**9), 0), syscall(35, 8, 0))
    " => "0 EINVAL EINVAL EFAULT";
    futex_waits_time_out: "
        word = words(0)
        say(syscall(202, word, 128, 0, words(600, 0)))
        say(syscall(202, word, 128 | 9, 0, later(1, 600), 0, -1))
        say(syscall(202, word, 128 | 9 | 256, 0, later(0, 600), 0, -1))
    " => "600 ETIMEDOUT\n1200 ETIMEDOUT\n1800 ETIMEDOUT";
    a_deadline_in_the_past_still_tries_the_call: "
        say(syscall(202, words(0), 9, 0, later(1, -5), 0, -1), syscall(202, words(1), 9, 0, later(1, -5), 0, -1))
    " => "0 ETIMEDOUT EAGAIN";
    a_lock_with_priority_inheritance_times_out: "
        word = words(in_thread(time.sleep, 10**6).native_id)
        say(syscall(202, word, 128 | 6, 0, later(0, 600)))
    " => "600 ETIMEDOUT";
    futex_waitv_times_out: "
        word = words(0)
        say(syscall(449, words(0, ctypes.addressof(word), 2 | 128), 1, 0, later(1, 600), 1))
    " => "600 ETIMEDOUT";
    epoll_times_out: "
        epoll = select.epoll()
        say(syscall(232, epoll.fileno(), words(0, 0), 1, 600_000))
        say(syscall(281, epoll.fileno(), words(0, 0), 1, 600_000, 0, 8))
        say(syscall(441, epoll.fileno(), words(0, 0), 1, words(600, 0), 0, 8))
    " => "600 0\n1200 0\n1800 0";
    poll_times_out_and_ppoll_restores_the_signal_mask: "
        say(syscall(7, 0, 0, 600_000))
        say(syscall(271, 0, 0, words(600, 0), words(-1), 8), signal.pthread_sigmask(signal.SIG_BLOCK, []))
    " => "600 0\n1200 0 set()";
    select_times_out_with_empty_sets: "
        reader, _ = os.pipe()
        for number in (23, 270):
            readable, timeout = words(1 << reader), words(600, 0)
            say(syscall(number, reader + 1, readable, 0, 0, timeout, 0), readable[0], timeout[0])
    " => "600 0 0 0\n1200 0 0 0";
    a_wait_that_ends_by_itself_keeps_its_result_and_tells_what_is_left: "
        reader, writer = os.pipe()
        in_thread(lambda: (time.sleep(99.5), os.write(writer, b'x'), time.sleep(1)))
        time.sleep(0.25)
        timeout = words(600, 0)
        say(syscall(23, reader + 1, words(1 << reader), 0, 0, timeout), timeout[0])
    " => "100 1 500";
    sigtimedwait_times_out: "say(syscall(128, words(1 << 9), 0, words(600, 0), 8))" => "600 EAGAIN";
    semtimedop_times_out: "
        semaphore = syscall(64, 0, 1, 0o600)
        say(syscall(220, semaphore, struct.pack('Hhh', 0, -1, 0), 1, words(600, 0)))
        syscall(66, semaphore, 0, 0)
    " => "600 EAGAIN";
    message_queues_time_out: "
        name = b'understudy-%d' % os.getpid()
        queue = syscall(240, name, os.O_RDWR | os.O_CREAT, 0o600, words(0, 1, 8, 0, 0, 0, 0, 0))
        syscall(241, name)
        say(syscall(243, queue, words(0), 8, 0, later(0, 600)))
        say(*(syscall(242, queue, b'x', 1, 0, later(0, 600)) for _ in range(2)))
    " => "600 ETIMEDOUT\n1200 0 ETIMEDOUT";
    io_uring_is_refused: "say(syscall(425, 1, words(*[0] * 15)))" => "0 ENOSYS";
    a_timerfd_fires_and_counts_what_was_missed: "
        timer, setting = syscall(283, 1, 0), words(0, 0, 0, 0)
        ticks = lambda: struct.unpack('Q', os.read(timer, 8))[0]
        syscall(286, timer, 0, words(100, 0, 600, 0), 0)
        say(ticks())
        time.sleep(349.75)
        say(ticks(), syscall(287, timer, setting), setting[0], setting[2])
        syscall(286, timer, 1, words(0, 0, *later(1, 600)), 0)
        say(len(select.select([timer], [], [])[0]), ticks())
    " => "600 1\n950 3 0 100 50\n1550 1 1";
    a_timerfd_is_followed_to_another_descriptor_and_ends_when_closed: "
        timer, epoll = syscall(283, 0, 0), select.epoll()
        syscall(286, timer, 0, words(100, 0, 100, 0), 0)
        copy = os.dup(timer)
        os.close(timer)
        epoll.register(copy)
        say(len(epoll.poll()))
        os.close(copy)
        say(epoll.poll(600))
    " => "100 1\n700 []";
    alarm_and_setitimer_fire: "
        signal.signal(signal.SIGALRM, lambda *_: say('alarm'))
        say(signal.alarm(900), signal.alarm(600))
        signal.pause()
        signal.setitimer(signal.ITIMER_REAL, 100, 50)
        signal.pause()
        signal.pause()
        say([round(time) for time in signal.getitimer(signal.ITIMER_REAL)])
    " => "0 0 900\n600 alarm\n700 alarm\n750 alarm\n750 [50, 50]";
    a_posix_timer_sends_its_signal_and_value: "
        signal.pthread_sigmask(signal.SIG_BLOCK, [40])
        timer, info = words(0), words(*[0] * 16)
        syscall(222, 1, words(77, 40, 0, 0, 0, 0, 0, 0), timer)
        syscall(223, timer[0], 0, words(100, 0, 600, 0), 0)
        say(syscall(128, words(1 << 39), info, 0, 8), ctypes.c_int(info[1]).value, info[3])
        time.sleep(350)
        say(syscall(128, words(1 << 39), info, 0, 8), syscall(225, timer[0]), signal.sigpending())
        syscall(226, timer[0])
        say(signal.sigtimedwait([40], 600))
    " => "600 40 -2 77\n950 40 2 set()\n1550 None";
    socket_timeouts_are_virtual: "
        near, far = socket.socketpair()
        near.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, words(600, 0))
        near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, words(100, 0))
        say(syscall(0, near.fileno(), words(0), 8))
        say(struct.unpack('ll', near.getsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, 16)))
        say(0 < near.send(bytes(10**7)) < 10**7)
        say(syscall(1, near.fileno(), bytes(10**6), 10**6))
    " => "600 EAGAIN\n600 (600, 0)\n700 True\n800 EAGAIN";
    accept_times_out_and_passes_its_timeout_on: "
        listener = socket.create_server(('127.0.0.1', 0))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, words(600, 0))
        say(syscall(43, listener.fileno(), 0, 0))
        client = socket.create_connection(listener.getsockname())
        say(syscall(0, syscall(43, listener.fileno(), 0, 0), words(0), 8))
    " => "600 EAGAIN\n1200 EAGAIN";
}

#[test]
fn a_timer_fires_at_its_deadline_and_not_before() {
    let mut run = Run::new();
    let tree = run.spawn(shell("sleep 3600; date +%s"));
    assert_eq!(run.rest(), Outcome::Rest);
    let deadline = run.supervisor.next_deadline().unwrap();
    assert_eq!(deadline.as_secs(), 3600);
    assert_eq!(
        run.advance_to(deadline - Duration::from_nanos(1)),
        Outcome::Rest
    );
    assert_eq!(run.output(), "");
    assert_eq!(run.advance_to(deadline), Outcome::Exited(tree));
    assert_eq!(run.output(), (START + 3600).to_string());
    assert_eq!(
        run.clock
            .now()
            .duration_since(std::time::UNIX_EPOCH)
            .unwrap()
            .as_secs(),
        START + 3600
    );
}

#[test]
fn slack_makes_timers_late_but_never_later_than_the_goal() {
    let mut run = Run::new();
    run.spawn(python("while True: time.sleep(1); say()"));
    assert_eq!(
        run.supervisor
            .advance_to(HOUR, Duration::from_secs(999), LIMIT),
        Outcome::Rest
    );
    assert_eq!(run.output(), "1000\n2000\n3000\n3600");
}

#[test]
fn a_timeout_beyond_all_time_is_no_deadline() {
    let mut run = Run::new();
    run.spawn(python("syscall(35, words(2**63 - 1, 999_999_999), 0)"));
    assert_eq!(
        run.supervisor
            .advance_to(Duration::MAX, Duration::MAX, Duration::MAX),
        Outcome::Rest
    );
    assert_eq!(run.supervisor.next_deadline(), None);
}
