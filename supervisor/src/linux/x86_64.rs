//! All that is particular to x86-64: registers, the system calls that newer processors lack, and
//! machine code.

use std::{arch::global_asm, mem, slice};

use super::sys::{Call, Pid};

pub const PAGE_SIZE: usize = 4096;
pub const ELF_MACHINE: u16 = libc::EM_X86_64;
pub const AUDIT_ARCH: u32 = 0xc000_003e;
pub const SYSCALL_INSTRUCTION: [u8; 2] = [0x0f, 0x05];

pub const ALARM: i64 = libc::SYS_alarm;
pub const DUP2: i64 = libc::SYS_dup2;
pub const EPOLL_WAIT: i64 = libc::SYS_epoll_wait;
pub const OPEN: i64 = libc::SYS_open;
pub const PAUSE: i64 = libc::SYS_pause;
pub const POLL: i64 = libc::SYS_poll;
pub const SELECT: i64 = libc::SYS_select;
pub const TIME: i64 = libc::SYS_time;
pub const VFORK: i64 = libc::SYS_vfork;
pub const IO_PGETEVENTS: i64 = 333;
pub const FUTEX_WAIT: i64 = 455;

/// The registers of a stopped thread.
#[derive(Clone, Copy)]
pub struct Registers(libc::user_regs_struct);

impl Registers {
    /// Fails if the thread has been killed.
    pub fn of(tid: Pid) -> Option<Self> {
        // SAFETY: The struct holds only integers.
        let mut registers: libc::user_regs_struct = unsafe { mem::zeroed() };
        // SAFETY: The kernel writes one `user_regs_struct`, and that is what the pointer is to.
        let result =
            unsafe { libc::ptrace(libc::PTRACE_GETREGS, tid, 0_usize, &raw mut registers) };
        (result == 0).then_some(Self(registers))
    }

    pub fn store(&self, tid: Pid) {
        // SAFETY: The kernel only reads the struct.
        unsafe { libc::ptrace(libc::PTRACE_SETREGS, tid, 0_usize, &raw const self.0) };
    }

    pub fn is_native(&self) -> bool {
        const CODE_SEGMENT_64: u64 = 0x33;
        self.0.cs == CODE_SEGMENT_64
    }

    pub fn stack_pointer(&self) -> u64 {
        self.0.rsp
    }

    /// The system call that the thread is entering or leaving. Its number is -1 if there is none.
    pub fn call(&self) -> Call {
        let r = &self.0;
        Call {
            number: r.orig_rax as i64,
            args: [r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9],
        }
    }

    pub fn set_call(&mut self, call: &Call) {
        let r = &mut self.0;
        r.orig_rax = call.number as u64;
        [r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9] = call.args;
    }

    pub fn result(&self) -> i64 {
        self.0.rax as i64
    }

    pub fn set_result(&mut self, result: i64) {
        self.0.rax = result as u64;
    }

    /// Gives the call its result, so that the kernel neither runs nor restarts it.
    pub fn finish(&mut self, result: i64) {
        self.0.orig_rax = u64::MAX;
        self.set_result(result);
    }

    /// Makes a thread that is leaving a system call go on to make `call`, with the instruction at
    /// `address`.
    pub fn inject(&mut self, call: &Call, address: u64) {
        self.set_call(call);
        self.finish(call.number);
        self.0.rip = address;
    }
}

/// Where the code must lie in the stand-in vDSO, whose next page holds the clock.
pub const CODE_OFFSET: usize = 0x800;
/// The functions of the stand-in vDSO, with their offsets in the code.
pub const FUNCTIONS: [(&str, usize); 3] = [
    ("__vdso_clock_gettime", 0),
    ("__vdso_gettimeofday", 0x80),
    ("__vdso_time", 0xc0),
];
const CODE_SIZE: usize = 0x100;

// The clock's page begins with the monotonic time and the wall clock's lead over it, both in
// nanoseconds. The code is data here: it runs only in traced processes.
global_asm!(
    ".pushsection .rodata",
    ".globl understudy_vdso_code",
    ".hidden understudy_vdso_code",
    "understudy_vdso_code:",
    ".Lunderstudy_code:",
    // clock_gettime(rdi: clock, rsi: timespec)
    "cmp edi, 31",
    "ja 3f",
    "mov eax, {virtual_clocks}",
    "bt eax, edi",
    "jnc 3f",
    "mov eax, {tick}",
    "lock xadd qword ptr [rip + .Lunderstudy_code + {clock}], rax",
    "mov ecx, {wall_clocks}",
    "bt ecx, edi",
    "jnc 2f",
    "add rax, qword ptr [rip + .Lunderstudy_code + {clock} + 8]",
    "2:",
    "xor edx, edx",
    "mov ecx, 1000000000",
    "div rcx",
    "mov qword ptr [rsi], rax",
    "mov qword ptr [rsi + 8], rdx",
    "xor eax, eax",
    "ret",
    "3:",
    "mov eax, {clock_gettime}",
    "syscall",
    "ret",
    // gettimeofday(rdi: timeval or null, rsi: timezone or null)
    ".org .Lunderstudy_code + {gettimeofday}",
    "test rdi, rdi",
    "jz 4f",
    "call 7f",
    "mov qword ptr [rdi], rax",
    "mov eax, edx",
    "xor edx, edx",
    "mov ecx, 1000",
    "div ecx",
    "mov qword ptr [rdi + 8], rax",
    "4:",
    "test rsi, rsi",
    "jz 5f",
    "mov qword ptr [rsi], 0",
    "5:",
    "xor eax, eax",
    "ret",
    // time(rdi: seconds or null)
    ".org .Lunderstudy_code + {time}",
    "call 7f",
    "test rdi, rdi",
    "jz 6f",
    "mov qword ptr [rdi], rax",
    "6:",
    "ret",
    // The wall clock, as seconds in rax and nanoseconds in rdx.
    "7:",
    "mov eax, {tick}",
    "lock xadd qword ptr [rip + .Lunderstudy_code + {clock}], rax",
    "add rax, qword ptr [rip + .Lunderstudy_code + {clock} + 8]",
    "xor edx, edx",
    "mov ecx, 1000000000",
    "div rcx",
    "ret",
    ".org .Lunderstudy_code + {size}",
    ".popsection",
    virtual_clocks = const super::sys::WALL_CLOCKS | super::sys::MONOTONIC_CLOCKS,
    wall_clocks = const super::sys::WALL_CLOCKS,
    tick = const super::sys::TICK_NANOS,
    clock = const PAGE_SIZE - CODE_OFFSET,
    clock_gettime = const libc::SYS_clock_gettime,
    gettimeofday = const FUNCTIONS[1].1,
    time = const FUNCTIONS[2].1,
    size = const CODE_SIZE,
);

unsafe extern "C" {
    static understudy_vdso_code: u8;
}

/// The machine code of the stand-in vDSO.
pub fn vdso_code() -> &'static [u8] {
    // SAFETY: The assembly above puts `CODE_SIZE` read-only bytes at this symbol.
    unsafe { slice::from_raw_parts(&raw const understudy_vdso_code, CODE_SIZE) }
}
