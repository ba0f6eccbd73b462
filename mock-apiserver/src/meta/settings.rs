//! What the flags of a real API server can change about a cluster.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::account_keys::AccountKeys;
use super::cidr::Cidr;

/// How a cluster differs from others. Each field is named for its flag.
#[derive(Clone)]
pub struct Settings {
    /// `--service-cluster-ip-range`: an IPv4 network, without host bits.
    pub service_range: Cidr,
    /// `--service-node-port-range`.
    pub node_ports: RangeInclusive<i64>,
    /// The admission plugins that are on.
    pub plugins: Vec<Plugin>,
    /// `--allow-privileged`.
    pub allow_privileged: bool,
    /// `--anonymous-auth`.
    pub anonymous_auth: bool,
    /// `--default-not-ready-toleration-seconds`.
    pub not_ready_seconds: i64,
    /// `--default-unreachable-toleration-seconds`.
    pub unreachable_seconds: i64,
    /// `--service-account-issuer`: the one that signs tokens.
    pub issuer: String,
    /// The further issuers whose tokens are accepted.
    pub former_issuers: Vec<String>,
    /// `--api-audiences`.
    pub audiences: Vec<String>,
    /// `--service-account-max-token-expiration`.
    pub longest_token_seconds: Option<i64>,
    /// The keys of service account tokens. Without them, a secret of the server's signs.
    pub account_keys: Option<AccountKeys>,
    /// The seed of the uids of the objects that the cluster starts with. Operators tell clusters
    /// apart by that of `kube-system`.
    pub identity: u64,
    /// A webhook's certificate of a week or more that was valid at this time or later never expires.
    pub certificates_last_from: Option<SystemTime>,
}

impl Default for Settings {
    fn default() -> Self {
        let issuer = "https://kubernetes.default.svc.cluster.local";
        let mut plugins = Plugin::ON_BY_DEFAULT.to_vec();
        plugins.retain(|&plugin| plugin != Plugin::ServiceAccount);
        Self {
            service_range: Cidr {
                ip: Ipv4Addr::new(10, 96, 0, 0).into(),
                prefix: 16,
            },
            node_ports: 30000..=32767,
            plugins,
            allow_privileged: true,
            anonymous_auth: true,
            not_ready_seconds: 300,
            unreachable_seconds: 300,
            issuer: issuer.into(),
            former_issuers: Vec::new(),
            audiences: vec![issuer.into()],
            longest_token_seconds: None,
            account_keys: None,
            identity: 0,
            certificates_last_from: None,
        }
    }
}

/// The address at `offset` in an IPv4 network.
pub(crate) fn address_in(range: Cidr, offset: i64) -> Ipv4Addr {
    match range.ip {
        std::net::IpAddr::V4(network) => network.to_bits().wrapping_add(offset as u32).into(),
        std::net::IpAddr::V6(_) => Ipv4Addr::UNSPECIFIED,
    }
}

/// An admission plugin that the fake has. Its name is the real one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "Kubernetes documents them under these names")]
pub enum Plugin {
    CertificateApproval,
    CertificateSigning,
    CertificateSubjectRestriction,
    DefaultIngressClass,
    DefaultStorageClass,
    DefaultTolerationSeconds,
    LimitRanger,
    MutatingAdmissionWebhook,
    NamespaceLifecycle,
    OwnerReferencesPermissionEnforcement,
    PersistentVolumeClaimResize,
    PodSecurity,
    Priority,
    ResourceQuota,
    RuntimeClass,
    ServiceAccount,
    StorageObjectInUseProtection,
    TaintNodesByCondition,
    ValidatingAdmissionPolicy,
    ValidatingAdmissionWebhook,
}

impl Plugin {
    /// Those that a real server runs unless it is told otherwise.
    pub const ON_BY_DEFAULT: [Self; 19] = [
        Self::CertificateApproval,
        Self::CertificateSigning,
        Self::CertificateSubjectRestriction,
        Self::DefaultIngressClass,
        Self::DefaultStorageClass,
        Self::DefaultTolerationSeconds,
        Self::LimitRanger,
        Self::MutatingAdmissionWebhook,
        Self::NamespaceLifecycle,
        Self::PersistentVolumeClaimResize,
        Self::PodSecurity,
        Self::Priority,
        Self::ResourceQuota,
        Self::RuntimeClass,
        Self::ServiceAccount,
        Self::StorageObjectInUseProtection,
        Self::TaintNodesByCondition,
        Self::ValidatingAdmissionPolicy,
        Self::ValidatingAdmissionWebhook,
    ];

    /// The plugin of this name, if the fake has it.
    pub fn named(name: &str) -> Option<Self> {
        Self::ON_BY_DEFAULT
            .into_iter()
            .chain([Self::OwnerReferencesPermissionEnforcement])
            .find(|plugin| format!("{plugin:?}") == name)
    }
}
