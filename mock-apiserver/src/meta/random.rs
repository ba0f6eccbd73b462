//! Uids and generated names.
//!
//! Each is a function of the seed, the object's key and how often that key was drawn for, so that
//! one more or one fewer request does not rename everything after it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// The characters of generated names: no vowels and no digits that pass for them, as in Kubernetes.
const NAME_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const NAME_PREFIX_LIMIT: usize = 58;

/// How often each key was drawn for. Copies share their memory until one of them draws.
pub(crate) type DrawCounts = Arc<BTreeMap<u64, u32>>;

pub(crate) struct Random {
    seed: u64,
    pub draw_counts: Mutex<DrawCounts>,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            draw_counts: Mutex::default(),
        }
    }

    /// A source that goes on from the same draws under another seed.
    pub fn fork(&self, seed: u64) -> Self {
        Self {
            seed,
            draw_counts: Mutex::new(self.draw_counts.lock().clone()),
        }
    }

    /// A number that depends only on the seed and the key.
    pub fn hash(&self, key: &[&str]) -> u64 {
        mix(digest(key) ^ mix(self.seed))
    }

    /// A new number for the key at each call.
    pub fn next(&self, key: &[&str]) -> u64 {
        let mut draw_counts = self.draw_counts.lock();
        let count = Arc::make_mut(&mut draw_counts)
            .entry(digest(key))
            .or_default();
        *count += 1;
        mix(self.hash(key).wrapping_add(u64::from(*count)))
    }

    /// A version 4 UUID.
    pub fn uid(&self, key: &[&str]) -> String {
        let high = self.next(key);
        let low = mix(high);
        let version = high & 0xfff | 0x4000;
        let variant = low >> 50 | 0x8000;
        let time = (high >> 32, high >> 16 & 0xffff);
        let node = low & 0xffff_ffff_ffff;
        format!(
            "{:08x}-{:04x}-{version:04x}-{variant:04x}-{node:012x}",
            time.0, time.1
        )
    }

    pub fn name(&self, resource: &str, namespace: &str, prefix: &str) -> String {
        let mut draw = self.next(&["name", resource, namespace, prefix]);
        let mut name = prefix[..prefix.floor_char_boundary(NAME_PREFIX_LIMIT)].to_owned();
        for _ in 0..5 {
            name.push(NAME_ALPHABET[(draw % NAME_ALPHABET.len() as u64) as usize].into());
            draw /= NAME_ALPHABET.len() as u64;
        }
        name
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
pub(crate) fn digest(key: &[&str]) -> u64 {
    let bytes = key.iter().flat_map(|part| part.bytes().chain([0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// One step of SplitMix64.
fn mix(state: u64) -> u64 {
    let x = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
