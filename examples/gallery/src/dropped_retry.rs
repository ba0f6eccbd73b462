//! An error is swallowed.
//!
//! A write that failed changed nothing, so no event comes to start another try.

use std::sync::Arc;

pub use crate::early_status::repaired;
use crate::kit::{App, Cluster, Result};

/// Reports success whatever happened. Its twin returns the error, and is called again.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    repaired(app, cluster).await.or(Ok(()))
}
