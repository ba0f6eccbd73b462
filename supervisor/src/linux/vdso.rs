//! The stand-in vDSO, through which programs read the virtual clock without a stop, and its way
//! into a process.
//!
//! No code is patched. A new program finds the vDSO by an entry on its stack, and that entry is
//! changed.

use std::{slice, sync::LazyLock};

use super::{
    arch::{self, CODE_OFFSET, FUNCTIONS, PAGE_SIZE, Registers},
    sys::{self, Call, Pid},
};

/// One page that is an ELF shared object. Go crashes on one whose symbols have no version.
pub fn image() -> Vec<u8> {
    const DYNAMIC: u64 = 0x100;
    const HASH: u64 = 0x200;
    const SYMBOLS: u64 = 0x300;
    const STRINGS: u64 = 0x400;
    const SYMBOL_VERSIONS: u64 = 0x500;
    const VERSIONS: u64 = 0x600;
    const GLOBAL_FUNCTION: u64 = 0x12;
    let page = PAGE_SIZE as u64;

    let mut image = vec![0; PAGE_SIZE];
    let mut put =
        |offset: u64, bytes: &[u8]| image[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    let words = |words: &[u64]| {
        words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<u8>>()
    };

    put(0, b"\x7fELF\x02\x01\x01");
    put(
        16,
        [libc::ET_DYN, arch::ELF_MACHINE, 1]
            .map(u16::to_le_bytes)
            .as_flattened(),
    );
    // The offset of the program headers; then the sizes of the headers, and how many there are.
    put(32, &words(&[64]));
    put(52, [64_u16, 56, 2, 64].map(u16::to_le_bytes).as_flattened());
    let kind = |kind: u32, flags: u32| u64::from(kind) | u64::from(flags) << 32;
    put(
        64,
        &words(&[
            kind(libc::PT_LOAD, libc::PF_R | libc::PF_X),
            0,
            0,
            0,
            page,
            page,
            page,
        ]),
    );
    put(
        120,
        &words(&[
            kind(libc::PT_DYNAMIC, libc::PF_R),
            DYNAMIC,
            DYNAMIC,
            DYNAMIC,
            10 * 16,
            10 * 16,
            8,
        ]),
    );

    let mut strings = b"\0linux-vdso.so.1\0LINUX_2.6\0".to_vec();
    // Version 1 is the file itself and version 2 is `LINUX_2.6`. Each has flags, an index, the hash
    // of its name, the offsets of its name's entry and of the next version, and then that entry.
    let file = [1 | 1 << 16, 1 | 1 << 16, 0x0dee_bfa1, 20, 28, 1, 0];
    let linux = [1, 2 | 1 << 16, 0x03ae_75f6, 20, 0, 17, 0];
    put(
        VERSIONS,
        [file, linux]
            .map(|version| version.map(u32::to_le_bytes))
            .as_flattened()
            .as_flattened(),
    );
    // The hash table has one bucket, whose chain runs from the last symbol down to the null symbol.
    let count = FUNCTIONS.len() as u32;
    let mut hash = vec![1, count + 1, count, 0];
    for (index, (name, offset)) in (0..).zip(FUNCTIONS) {
        let name_kind_and_section = strings.len() as u64 | GLOBAL_FUNCTION << 32 | 1 << 48;
        put(
            SYMBOLS + 24 * u64::from(index + 1),
            &words(&[name_kind_and_section, (CODE_OFFSET + offset) as u64, 0]),
        );
        strings.extend(name.bytes().chain([0]));
        put(
            SYMBOL_VERSIONS + 2 * u64::from(index + 1),
            &2_u16.to_le_bytes(),
        );
        hash.push(index);
    }
    put(
        HASH,
        &hash
            .into_iter()
            .flat_map(u32::to_le_bytes)
            .collect::<Vec<u8>>(),
    );
    put(STRINGS, &strings);
    // DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ, DT_SYMENT and DT_SONAME.
    put(
        DYNAMIC,
        &words(&[
            4,
            HASH,
            5,
            STRINGS,
            6,
            SYMBOLS,
            10,
            strings.len() as u64,
            11,
            24,
            14,
            1,
        ]),
    );
    // DT_VERSYM, DT_VERDEF and DT_VERDEFNUM.
    put(
        DYNAMIC + 6 * 16,
        &words(&[
            0x6fff_fff0,
            SYMBOL_VERSIONS,
            0x6fff_fffc,
            VERSIONS,
            0x6fff_fffd,
            2,
        ]),
    );
    put(CODE_OFFSET as u64, arch::vdso_code());
    image
}

/// The offset of a system call instruction in the kernel's vDSO, which is the same in every
/// process.
static SYSCALL_OFFSET: LazyLock<Option<u64>> = LazyLock::new(|| {
    // SAFETY: The call only reads the auxiliary vector.
    let base = unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } as *const u8;
    // SAFETY: The kernel's vDSO is at least a page long, and stays mapped and unchanged.
    let vdso = (!base.is_null()).then(|| unsafe { slice::from_raw_parts(base, PAGE_SIZE) })?;
    let length = arch::SYSCALL_INSTRUCTION.len();
    vdso.windows(length)
        .position(|bytes| bytes == arch::SYSCALL_INSTRUCTION)
        .map(|offset| offset as u64)
});

/// The system calls that a new program is made to run before its first instruction.
///
/// If one fails, as after a change of user, the program is left with no vDSO. It then reads the
/// clock by system calls, which is slower and as right.
pub struct Installation {
    at_start: Registers,
    /// The address of the `AT_SYSINFO_EHDR` entry on the stack.
    entry: u64,
    instruction: u64,
    running: Step,
}

enum Step {
    Open,
    Map { fd: u64 },
    Protect { fd: u64, address: u64 },
    Close,
}

impl Installation {
    /// Begins in a thread that is leaving `execve`. Returns nothing if there is no more to do.
    pub fn begin(tid: Pid, at_start: Registers, path: &str) -> Option<Self> {
        let (entry, kernel_vdso) = find_entry(tid, at_start.stack_pointer())?;
        sys::write_words(tid, entry, [libc::AT_IGNORE as i64]);
        let installation = Self {
            at_start,
            entry,
            instruction: kernel_vdso + (*SYSCALL_OFFSET)?,
            running: Step::Open,
        };
        let scratch = at_start.stack_pointer() - 256;
        if !sys::write_bytes(tid, scratch, format!("{path}\0").as_bytes()) {
            return None;
        }
        installation.run(
            tid,
            libc::SYS_openat,
            [libc::AT_FDCWD as u64, scratch, libc::O_RDWR as u64, 0, 0, 0],
        );
        Some(installation)
    }

    /// Goes on after a system call has returned `result`. Returns nothing when the program may
    /// start.
    pub fn proceed(mut self, tid: Pid, result: i64) -> Option<Self> {
        let page = PAGE_SIZE as u64;
        self.running = match (&self.running, u64::try_from(result)) {
            (Step::Open, Ok(fd)) => {
                let access = (libc::PROT_READ | libc::PROT_WRITE) as u64;
                self.run(
                    tid,
                    libc::SYS_mmap,
                    [0, 2 * page, access, libc::MAP_SHARED as u64, fd, 0],
                );
                Step::Map { fd }
            }
            (&Step::Map { fd }, Ok(address)) => {
                self.run(
                    tid,
                    libc::SYS_mprotect,
                    [
                        address,
                        page,
                        (libc::PROT_READ | libc::PROT_EXEC) as u64,
                        0,
                        0,
                        0,
                    ],
                );
                Step::Protect { fd, address }
            }
            (&Step::Protect { fd, address }, Ok(_)) => {
                sys::write_words(
                    tid,
                    self.entry,
                    [libc::AT_SYSINFO_EHDR as i64, address as i64],
                );
                self.close(tid, fd)
            }
            (&(Step::Map { fd } | Step::Protect { fd, .. }), Err(_)) => self.close(tid, fd),
            (Step::Open, Err(_)) | (Step::Close, _) => {
                self.at_start.store(tid);
                return None;
            }
        };
        Some(self)
    }

    fn close(&self, tid: Pid, fd: u64) -> Step {
        self.run(tid, libc::SYS_close, [fd, 0, 0, 0, 0, 0]);
        Step::Close
    }

    fn run(&self, tid: Pid, number: i64, args: [u64; 6]) {
        let mut registers = self.at_start;
        registers.inject(&Call { number, args }, self.instruction);
        registers.store(tid);
    }
}

/// The address and the value of `AT_SYSINFO_EHDR`. A new stack holds a count, that many arguments,
/// a null, the environment, a null, and then pairs of a key and a value.
fn find_entry(tid: Pid, stack: u64) -> Option<(u64, u64)> {
    let [count] = sys::read_words(tid, stack)?;
    let mut words = words_from(tid, stack + 8 * (count as u64 + 2));
    words.find(|&(_, word)| word == 0)?;
    loop {
        let (address, key) = words.next().filter(|&(_, key)| key != libc::AT_NULL)?;
        let (_, value) = words.next()?;
        if key == libc::AT_SYSINFO_EHDR {
            return Some((address, value));
        }
    }
}

/// A tracee's words with their addresses, up to the end of the mapping.
fn words_from(tid: Pid, start: u64) -> impl Iterator<Item = (u64, u64)> {
    let chunks = (start..).step_by(PAGE_SIZE).map_while(move |address| {
        let mut words = [[0; 8]; PAGE_SIZE / 8];
        let length = sys::read_some(tid, address, words.as_flattened_mut()).ok()?;
        Some(words.into_iter().take(length / 8).map(u64::from_ne_bytes))
    });
    (start..).step_by(8).zip(chunks.flatten())
}
