//! What this process has made outside itself and is not known to have removed.
//!
//! A thing is listed from the moment that it may exist until a server says that it is gone. A
//! failed request says nothing, so the list is right whenever the process ends.

use std::collections::BTreeMap;

use parking_lot::Mutex;

#[derive(Default)]
struct Entry {
    /// Why the last attempt to remove the thing failed.
    cause: Option<String>,
    /// Whether clean-up has given up on the thing.
    is_abandoned: bool,
}

static LISTED: Mutex<BTreeMap<String, Entry>> = Mutex::new(BTreeMap::new());

pub(crate) fn add(thing: &str) {
    LISTED.lock().insert(thing.to_owned(), Entry::default());
}

pub(crate) fn remove(thing: &str) {
    LISTED.lock().remove(thing);
}

pub(crate) fn explain(thing: &str, cause: String) {
    LISTED
        .lock()
        .entry(thing.to_owned())
        .and_modify(|entry| entry.cause = Some(cause));
}

/// Notes that no further try will be made.
pub(crate) fn abandon(thing: &str) {
    LISTED
        .lock()
        .entry(thing.to_owned())
        .and_modify(|entry| entry.is_abandoned = true);
}

/// A message that names what clean-up gave up on, if there is anything. Each thing is named once.
pub(crate) fn take_abandoned() -> Option<String> {
    take(|entry| entry.is_abandoned)
}

/// A message that names all that is still there, for a process that ends now.
pub(crate) fn take_all() -> Option<String> {
    take(|_| true)
}

fn take(is_wanted: fn(&Entry) -> bool) -> Option<String> {
    let line = |(thing, entry): (String, Entry)| match entry.cause {
        Some(cause) => format!("\n  {thing} ({cause})"),
        None => format!("\n  {thing}"),
    };
    let lines: String = LISTED
        .lock()
        .extract_if(.., |_, entry| is_wanted(entry))
        .map(line)
        .collect();
    (!lines.is_empty())
        .then(|| format!("clean-up did not finish, and these are left in the cluster:{lines}"))
}
