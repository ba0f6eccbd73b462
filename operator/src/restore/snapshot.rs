//! Tells whether a stream of bytes is a whole etcd snapshot, in constant memory.
//!
//! `etcdctl snapshot save` writes a bbolt database and then the SHA-256 of that database. The rules
//! follow `copyAndVerifyDB` in etcd's `etcdutl/snapshot/v3_snapshot.go`, and `Meta.Validate` in
//! bbolt's `internal/common/meta.go`.

use sha2::{Digest, Sha256};

use crate::kit::hex;

const HASH: usize = 32;
/// etcd takes a file to have a hash if it is [`HASH`] bytes longer than a multiple of this.
const SECTOR: usize = 512;
/// Where the first page's description of the database lies. Its last eight bytes are its checksum.
const META: std::ops::Range<usize> = 16..80;
const MAGIC: u32 = 0xED0C_DAED;
const VERSION: u32 = 2;
/// The offset and signature of formats that backups are often wrapped in.
const ARCHIVES: [(usize, &[u8], &str); 7] = [
    (0, b"\x1f\x8b", "gzip"),
    (0, b"\x28\xb5\x2f\xfd", "zstd"),
    (0, b"\xfd7zXZ\0", "xz"),
    (0, b"BZh", "bzip2"),
    (0, b"\x04\x22\x4d\x18", "lz4"),
    (0, b"PK\x03\x04", "zip"),
    (257, b"ustar", "tar"),
];

/// Why etcd could not restore from a backup.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("it is empty")]
    Empty,
    #[error("it is a {0} archive, not an etcd snapshot; store it unpacked")]
    Archive(&'static str),
    #[error("it is not an etcd snapshot")]
    Foreign,
    #[error(
        "it is cut short: it has {size} bytes, and a whole snapshot would have at least {whole}"
    )]
    CutShort { size: u64, whole: u64 },
    #[error(
        "it lacks a snapshot's closing hash: it is cut short, or was copied from a data directory"
    )]
    NoHash,
    #[error("it is damaged: its content does not match its checksum")]
    Damaged,
}

/// What identifies a whole snapshot.
#[derive(Debug, PartialEq)]
pub(super) struct Identity {
    pub size: u64,
    /// The hash that the snapshot ends with, in hexadecimal.
    pub hash: String,
}

/// A reading of one backup from its first byte.
#[derive(Default)]
pub(super) struct Scan {
    size: u64,
    /// The first [`SECTOR`] bytes.
    head: Vec<u8>,
    /// The last [`HASH`] bytes, which `database` has not been given.
    tail: Vec<u8>,
    database: Sha256,
}

impl Scan {
    /// Takes the next bytes. Fails as soon as the head shows that the rest is not worth reading.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Result<(), Flaw> {
        self.size += bytes.len() as u64;
        self.head
            .extend(bytes.iter().take(SECTOR - self.head.len()));
        self.tail.extend_from_slice(bytes);
        let known = self.tail.len().saturating_sub(HASH);
        self.database.update(&self.tail[..known]);
        self.tail.drain(..known);
        if self.head.len() == SECTOR {
            self.whole_size().map(drop)
        } else {
            Ok(())
        }
    }

    pub(super) fn finish(self) -> Result<Identity, Flaw> {
        let whole = self.whole_size()?;
        if self.size < whole - HASH as u64 {
            Err(Flaw::CutShort {
                size: self.size,
                whole,
            })
        } else if self.size % SECTOR as u64 != HASH as u64 {
            Err(Flaw::NoHash)
        } else if self.database.finalize()[..] != self.tail[..] {
            Err(Flaw::Damaged)
        } else {
            Ok(Identity {
                size: self.size,
                hash: hex(&self.tail),
            })
        }
    }

    /// The size of the pages that the head speaks of, and of the hash. bbolt writes in its
    /// machine's byte order.
    fn whole_size(&self) -> Result<u64, Flaw> {
        if !self.has(META.start, &MAGIC.to_ne_bytes()) {
            let archive = ARCHIVES
                .iter()
                .find(|(offset, signature, _)| self.has(*offset, signature));
            let other = if self.size == 0 {
                Flaw::Empty
            } else {
                Flaw::Foreign
            };
            return Err(archive.map_or(other, |(.., format)| Flaw::Archive(format)));
        }
        let cut_short = Flaw::CutShort {
            size: self.size,
            whole: (SECTOR + HASH) as u64,
        };
        let meta = self.head.get(META).ok_or(cut_short)?;
        let words = meta.as_chunks().0;
        let long_words = meta.as_chunks().0;
        if u64::from_ne_bytes(long_words[7]) != fnv1a(&meta[..56]) {
            return Err(Flaw::Damaged);
        }
        if u32::from_ne_bytes(words[1]) != VERSION {
            return Err(Flaw::Foreign);
        }
        let page_size = u64::from(u32::from_ne_bytes(words[2]));
        let pages = u64::from_ne_bytes(long_words[5]);
        Ok(page_size.saturating_mul(pages).saturating_add(HASH as u64))
    }

    fn has(&self, offset: usize, bytes: &[u8]) -> bool {
        self.head
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(bytes))
    }
}

fn fnv1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A snapshot of four pages of 512 bytes, whose last page is full of `filling`.
#[cfg(test)]
pub(super) fn example(filling: u8) -> Vec<u8> {
    let mut file = vec![0; META.start];
    file.extend([MAGIC, VERSION, 512, 0].map(u32::to_ne_bytes).concat());
    file.extend([3, 0, 2, 4, 1].map(u64::to_ne_bytes).concat());
    file.extend(fnv1a(&file[META.start..]).to_ne_bytes());
    file.resize(3 * 512, 0);
    file.resize(4 * 512, filling);
    file.extend(Sha256::digest(&file));
    file
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn scan(file: &[u8], chunk: usize) -> Result<Identity, Flaw> {
        let mut scan = Scan::default();
        for bytes in file.chunks(chunk) {
            scan.feed(bytes)?;
            assert!(scan.head.len() + scan.tail.len() <= SECTOR + HASH);
        }
        scan.finish()
    }

    fn hashed(mut database: Vec<u8>) -> Vec<u8> {
        database.extend(Sha256::digest(&database));
        database
    }

    #[test]
    fn a_whole_snapshot_passes_however_it_arrives() {
        let file = example(7);
        for chunk in [1, 31, 32, 33, 512, 4096] {
            assert_eq!(
                scan(&file, chunk),
                Ok(Identity {
                    size: 2080,
                    hash: hex(&file[2048..])
                })
            );
        }
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_found() {
        let file = example(7);
        for position in 0..file.len() {
            assert!(scan(&file[..position], 100).is_err(), "cut at {position}");
            let mut changed = file.clone();
            changed[position] ^= 1;
            assert!(scan(&changed, 100).is_err(), "changed at {position}");
        }
    }

    #[rstest]
    #[case(vec![], Flaw::Empty)]
    #[case(b"<html>".to_vec(), Flaw::Foreign)]
    #[case(hashed(vec![1; 2048]), Flaw::Foreign)]
    #[case(b"\x1f\x8b\x08".to_vec(), Flaw::Archive("gzip"))]
    #[case([&[0; 257][..], b"ustar", &[0; 250], &example(0)].concat(), Flaw::Archive("tar"))]
    #[case(example(0)[..1056].to_vec(), Flaw::CutShort { size: 1056, whole: 2080 })]
    #[case(hashed(example(0)[..1536].to_vec()), Flaw::CutShort { size: 1568, whole: 2080 })]
    #[case(example(0)[..2048].to_vec(), Flaw::NoHash)]
    #[case([&example(0)[..2048], &example(1)[2048..]].concat(), Flaw::Damaged)]
    fn the_flaw_is_named(#[case] file: Vec<u8>, #[case] flaw: Flaw) {
        assert_eq!(scan(&file, 100), Err(flaw));
    }

    #[test]
    fn a_foreign_file_is_refused_after_its_head() {
        assert_eq!(Scan::default().feed(&[1; SECTOR]), Err(Flaw::Foreign));
    }
}
