//! The scalar types that CEL shares with the API server, read and written as Go and Kubernetes do.

pub mod base64;
pub mod cidr;
pub mod formats;
pub mod go;
pub mod names;
mod nanos;
pub mod pattern;
pub mod quantity;
pub mod semver;
pub mod time;
pub mod url;
