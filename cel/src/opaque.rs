//! The values that Kubernetes' libraries add to CEL.

use std::fmt;
use std::net::IpAddr;

use crate::scalars::cidr::Cidr;
use crate::scalars::quantity::ScaledQuantity;
use crate::scalars::semver::Version;
use crate::scalars::url::Url;

/// A value that only the functions of its own library can look into.
#[derive(Debug, PartialEq)]
pub enum Opaque {
    /// The result of `ip()`.
    Ip(IpAddr),
    /// The result of `cidr()`.
    Cidr(Cidr),
    /// The result of `quantity()`.
    Quantity(ScaledQuantity),
    /// The result of `semver()`.
    Semver(Version),
    /// The result of `url()`.
    Url(Url),
    /// The result of `format.named()`, which holds that name.
    Format(String),
    /// Data that does not have the type of its schema. Using it fails with this text.
    Unreadable(String),
}

impl Opaque {
    /// The name that `type()` gives.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Url(_) => "kubernetes.URL",
            Self::Format(_) => "kubernetes.Format",
            Self::Unreadable(_) => "error",
        }
    }
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(ip) => ip.fmt(f),
            Self::Cidr(cidr) => write!(f, "{}/{}", cidr.ip, cidr.prefix),
            Self::Quantity(quantity) => quantity.amount.fmt(f),
            Self::Semver(version) => version.fmt(f),
            Self::Url(url) => write!(f, "{url:?}"),
            Self::Format(text) | Self::Unreadable(text) => f.write_str(text),
        }
    }
}
