//! The store.

mod object;

use std::sync::Arc;

use jiff::Timestamp;
pub use object::Object;

use crate::User;
use crate::resource::Resource;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Modified,
    Deleted,
}

/// One change to the store.
#[derive(Debug)]
pub struct Commit {
    pub change: Change,
    /// The resource in its storage version.
    pub resource: Arc<Resource>,
    /// The object after the change; for a deletion its last state. Its revision is the commit's.
    pub object: Arc<Object>,
    /// The object before the change.
    pub old: Option<Arc<Object>>,
    pub user: User,
    pub time: Timestamp,
}

/// Every commit since the feed was opened, in order. It holds them until they are taken.
pub struct Feed {}

impl Feed {
    pub fn take(&self) -> Vec<Arc<Commit>> {
        Vec::new()
    }

    pub fn is_empty(&self) -> bool {
        true
    }

    /// Completes once there is something to take.
    pub async fn ready(&self) {}
}
