//! What every layer shares: statuses, JSON, names, quantities, selectors, users and the clock.

pub mod account_keys;
pub mod clock;
pub mod cron;
pub mod json;
pub mod query;
pub mod random;
pub mod request_info;
pub mod selector;
pub mod settings;
pub mod status;
pub mod user;
pub mod version;

pub use understudy_cel::scalars::{
    base64, cidr, formats, names, pattern, quantity, semver, time, url,
};

/// The largest body that the server reads.
pub(crate) const BODY_LIMIT: usize = 3 << 20;
