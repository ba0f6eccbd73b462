//! The seccomp filter that chooses the system calls at which a tracee stops. All others run at full
//! speed.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W,
    SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_TRACE, sock_filter,
};

use super::arch;

/// The futex operations whose fourth argument is a timeout. To the others it is a number.
const TIMED_FUTEX_OPERATIONS: [i32; 5] = [
    libc::FUTEX_WAIT,
    libc::FUTEX_WAIT_BITSET,
    libc::FUTEX_WAIT_REQUEUE_PI,
    libc::FUTEX_LOCK_PI,
    libc::FUTEX_LOCK_PI2,
];

/// Calls whose argument at this index points to a timeout.
const WITH_TIMEOUT: [(i64, u32); 12] = [
    (libc::SYS_epoll_pwait2, 3),
    (libc::SYS_ppoll, 2),
    (arch::SELECT, 4),
    (libc::SYS_pselect6, 4),
    (libc::SYS_rt_sigtimedwait, 2),
    (libc::SYS_futex_waitv, 3),
    (arch::FUTEX_WAIT, 4),
    (libc::SYS_semtimedop, 3),
    (libc::SYS_mq_timedsend, 4),
    (libc::SYS_mq_timedreceive, 4),
    (libc::SYS_io_getevents, 4),
    (arch::IO_PGETEVENTS, 4),
];

/// Calls whose argument at this index is a timeout in milliseconds.
const WITH_MILLISECONDS: [(i64, u32); 3] = [
    (libc::SYS_epoll_pwait, 3),
    (arch::EPOLL_WAIT, 3),
    (arch::POLL, 2),
];

const ALWAYS: [i64; 21] = [
    libc::SYS_nanosleep,
    libc::SYS_clock_nanosleep,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    arch::TIME,
    arch::ALARM,
    libc::SYS_setitimer,
    libc::SYS_getitimer,
    libc::SYS_timer_create,
    libc::SYS_timer_settime,
    libc::SYS_timer_gettime,
    libc::SYS_timer_getoverrun,
    libc::SYS_timer_delete,
    libc::SYS_timerfd_settime,
    libc::SYS_timerfd_gettime,
    libc::SYS_socket,
    libc::SYS_bind,
    libc::SYS_listen,
    libc::SYS_connect,
    libc::SYS_accept,
    libc::SYS_accept4,
];

/// The socket options for a timeout in receiving, in their old and their new numbering.
pub const RECEIVE_TIMEOUT: [i32; 2] = [libc::SO_RCVTIMEO, 66];
/// The socket options for a timeout in sending, in their old and their new numbering.
pub const SEND_TIMEOUT: [i32; 2] = [libc::SO_SNDTIMEO, 67];

const STOP: sock_filter = statement(BPF_RET, SECCOMP_RET_TRACE);
const PASS: sock_filter = statement(BPF_RET, SECCOMP_RET_ALLOW);

pub fn program() -> Vec<sock_filter> {
    let mut program = vec![
        load(4),
        jump(BPF_JEQ, arch::AUDIT_ARCH, 1, 0),
        PASS,
        load(0),
    ];
    let mut on = |number: i64, body: &[sock_filter]| {
        program.push(jump(BPF_JEQ, number as u32, 0, body.len() as u8));
        program.extend(body);
    };

    let operation = [
        argument(1),
        statement(BPF_ALU | BPF_AND, libc::FUTEX_CMD_MASK as u32),
    ];
    on(
        libc::SYS_futex,
        &[
            &operation[..],
            &pass_unless(&TIMED_FUTEX_OPERATIONS),
            &stop_unless_null(3),
        ]
        .concat(),
    );
    for (number, index) in WITH_MILLISECONDS {
        on(
            number,
            &[
                argument(index),
                jump(BPF_JSET, 1 << 31, 2, 0),
                jump(BPF_JGT, 0, 0, 1),
                STOP,
                PASS,
            ],
        );
    }
    for (number, index) in WITH_TIMEOUT {
        on(number, &stop_unless_null(index));
    }
    for number in ALWAYS {
        on(number, &[STOP]);
    }
    let level = pass_unless(&[libc::SOL_SOCKET]);
    let option = pass_unless([RECEIVE_TIMEOUT, SEND_TIMEOUT].as_flattened());
    for number in [libc::SYS_setsockopt, libc::SYS_getsockopt] {
        on(
            number,
            &[&[argument(1)][..], &level, &[argument(2)], &option, &[STOP]].concat(),
        );
    }
    // The timeouts of io_uring never pass through a system call. Programs fall back as on an old
    // kernel.
    on(
        libc::SYS_io_uring_setup,
        &[statement(BPF_RET, SECCOMP_RET_ERRNO | libc::ENOSYS as u32)],
    );
    program.push(PASS);
    program
}

/// The filter for a command that is not traced. It notifies of the calls that name an address.
pub fn addresses() -> Vec<sock_filter> {
    let notify = statement(BPF_RET, libc::SECCOMP_RET_USER_NOTIF);
    let mut program = vec![
        load(4),
        jump(BPF_JEQ, arch::AUDIT_ARCH, 1, 0),
        PASS,
        load(0),
        jump(BPF_JEQ, libc::SYS_sendto as u32, 0, 4),
        argument(5),
        jump(BPF_JEQ, 0, 1, 0),
        notify,
        PASS,
    ];
    program.extend(pass_unless(&[
        libc::SYS_bind as i32,
        libc::SYS_connect as i32,
    ]));
    program.push(notify);
    program
}

/// Lets the call pass unless the loaded word is one of `values`.
fn pass_unless(values: &[i32]) -> Vec<sock_filter> {
    let tests = values.iter().zip((1..=values.len() as u8).rev());
    tests
        .map(|(&value, past_the_end)| jump(BPF_JEQ, value as u32, past_the_end, 0))
        .chain([PASS])
        .collect()
}

fn stop_unless_null(index: u32) -> [sock_filter; 6] {
    let upper_half = load(argument(index).k + 4);
    [
        argument(index),
        jump(BPF_JEQ, 0, 0, 2),
        upper_half,
        jump(BPF_JEQ, 0, 1, 0),
        STOP,
        PASS,
    ]
}

/// Loads the lower half of an argument.
const fn argument(index: u32) -> sock_filter {
    load(16 + 8 * index)
}

/// Loads a word of the kernel's `seccomp_data`.
const fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k,
    }
}

const fn jump(test: u32, k: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter {
        code: (BPF_JMP | test | BPF_K) as u16,
        jt: if_true,
        jf: if_false,
        k,
    }
}
