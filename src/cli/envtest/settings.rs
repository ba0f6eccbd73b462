//! The flags of kube-apiserver that shape the cluster.
//!
//! Follows `k8s.io/kubernetes/cmd/kube-apiserver/app/options/options.go`.

use anyhow::{Result, bail};
use understudy_apiserver::{
    User,
    internal::{
        flags::{AccountKeys, Cidr, Plugin, Settings, duration},
        schema,
    },
};

use super::flags::{Flags, boolean, refuse};

const FEATURE_GATES: &str = include_str!("feature_gates.txt");

/// Plugins that a real server runs by default and the fake lacks, whatever the flags say.
const IDLE_PLUGINS: [&str; 3] = [
    "ClusterTrustBundleAttest",
    "MutatingAdmissionPolicy",
    "PodTopologyLabels",
];
/// Plugins that are off by default, and that the fake does not have.
const MISSING_PLUGINS: [&str; 12] = [
    "AlwaysDeny",
    "AlwaysPullImages",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "ImagePolicyWebhook",
    "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision",
    "NamespaceExists",
    "NodeRestriction",
    "PodNodeSelector",
    "PodTolerationRestriction",
];

pub fn read(flags: &Flags, identity: u64) -> Result<Settings> {
    check_feature_gates(flags)?;
    check_runtime_config(flags)?;
    if let Some(mode) = flags.list("authorization-mode").find(|&it| it != "RBAC") {
        return Err(refuse("authorization-mode", mode, "it has RBAC alone"));
    }
    let usual = Settings::default();
    let mut issuers = flags.all("service-account-issuer").map(str::to_owned);
    let issuer = issuers.next().unwrap_or(usual.issuer);
    let former_issuers: Vec<_> = issuers.collect();
    let mut audiences: Vec<_> = flags.list("api-audiences").map(str::to_owned).collect();
    if audiences.is_empty() {
        audiences.push(issuer.clone());
        audiences.extend_from_slice(&former_issuers);
    }
    Ok(Settings {
        service_range: service_range(flags)?,
        node_ports: node_ports(flags)?.unwrap_or(usual.node_ports),
        plugins: plugins(flags)?,
        allow_privileged: flags.switch("allow-privileged")?.unwrap_or(false),
        anonymous_auth: flags.switch("anonymous-auth")?.unwrap_or(true),
        not_ready_seconds: flags
            .parsed("default-not-ready-toleration-seconds")?
            .unwrap_or(usual.not_ready_seconds),
        unreachable_seconds: flags
            .parsed("default-unreachable-toleration-seconds")?
            .unwrap_or(usual.unreachable_seconds),
        issuer,
        former_issuers,
        audiences,
        longest_token_seconds: longest_token_seconds(flags)?,
        account_keys: account_keys(flags)?,
        identity,
        certificates_last_from: None,
    })
}

/// The users of `--token-auth-file`, whose lines are `TOKEN,USER,UID,"GROUP,GROUP"`.
pub fn tokens(flags: &Flags) -> Result<Vec<(String, User)>> {
    const NAME: &str = "token-auth-file";
    let Some(path) = flags.text(NAME) else {
        return Ok(Vec::new());
    };
    Flags::file(NAME, path, |text| {
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.is_empty());
        lines
            .map(|(line, number)| match &fields(line)[..] {
                [token, name, uid, rest @ ..] => {
                    let groups = rest.iter().take(1).flat_map(|it| it.split(','));
                    let user = User::new(name, &groups.collect::<Vec<_>>());
                    Ok(((*token).to_owned(), user.with_uid(uid)))
                }
                _ => Err(format!("line {number} needs a token, a user and a uid")),
            })
            .filter(|entry| !matches!(entry, Ok((token, _)) if token.is_empty()))
            .collect()
    })
}

/// The fields of a line of CSV, without their quotes.
fn fields(line: &str) -> Vec<&str> {
    let mut is_quoted = false;
    line.split(|character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    })
    .map(|field| field.trim_matches('"'))
    .collect()
}

fn service_range(flags: &Flags) -> Result<Cidr> {
    const NAME: &str = "service-cluster-ip-range";
    let text = flags.text(NAME).unwrap_or("10.0.0.0/24");
    let range = Cidr::parse(text).filter(|range| range.ip.is_ipv4() && range.prefix <= 29);
    let why = "it takes one IPv4 network of at least 8 addresses";
    let range = range.ok_or_else(|| refuse(NAME, text, why))?;
    Ok(Cidr {
        ip: range.network(),
        ..range
    })
}

fn node_ports(flags: &Flags) -> Result<Option<std::ops::RangeInclusive<i64>>> {
    const NAME: &str = "service-node-port-range";
    let parse = |text: &str| {
        let port = |text: &str| text.trim().parse::<u16>().ok();
        let (first, last) = match (text.split_once('-'), text.split_once('+')) {
            (Some((first, last)), _) => (port(first)?, port(last)?),
            (_, Some((first, more))) => (port(first)?, port(first)?.checked_add(port(more)?)?),
            _ => (port(text)?, port(text)?),
        };
        (0 < first && first <= last).then_some(i64::from(first)..=i64::from(last))
    };
    flags
        .text(NAME)
        .map(|text| parse(text).ok_or_else(|| refuse(NAME, text, "it is no range of ports")))
        .transpose()
}

fn plugins(flags: &Flags) -> Result<Vec<Plugin>> {
    const ENABLE: &str = "enable-admission-plugins";
    const DISABLE: &str = "disable-admission-plugins";
    let mut plugins = Plugin::ON_BY_DEFAULT.to_vec();
    let changes_nothing = |name| name == "AlwaysAdmit" || IDLE_PLUGINS.contains(&name);
    for name in flags.list(ENABLE) {
        if flags.list(DISABLE).any(|disabled| disabled == name) {
            bail!("{name} is in both --{ENABLE} and --{DISABLE}");
        }
        match Plugin::named(name) {
            Some(plugin) => plugins.push(plugin),
            None if changes_nothing(name) => {}
            None => return Err(refuse(ENABLE, name, "it has no such plugin")),
        }
    }
    for name in flags.list(DISABLE) {
        match Plugin::named(name) {
            Some(disabled) => plugins.retain(|&plugin| plugin != disabled),
            None if changes_nothing(name) || MISSING_PLUGINS.contains(&name) => {}
            None => return Err(refuse(DISABLE, name, "there is no such plugin")),
        }
    }
    Ok(plugins)
}

fn longest_token_seconds(flags: &Flags) -> Result<Option<i64>> {
    const NAME: &str = "service-account-max-token-expiration";
    let Some(text) = flags.text(NAME) else {
        return Ok(None);
    };
    match duration(text).map(|time| time.as_secs()) {
        Some(0) => Ok(None),
        Some(seconds @ 3600..) => Ok(Some(seconds)),
        _ => Err(refuse(NAME, text, "it takes a duration of 1h or more")),
    }
}

fn account_keys(flags: &Flags) -> Result<Option<AccountKeys>> {
    const SIGNING: &str = "service-account-signing-key-file";
    const ACCEPTED: &str = "service-account-key-file";
    let Some(path) = flags.text(SIGNING) else {
        return match flags.text(ACCEPTED) {
            Some(path) => Err(refuse(ACCEPTED, path, format!("it needs --{SIGNING}"))),
            None => Ok(None),
        };
    };
    let mut keys = Flags::file(SIGNING, path, |pem| {
        AccountKeys::signing_with(pem.as_bytes())
    })?;
    for path in flags.all(ACCEPTED) {
        Flags::file(ACCEPTED, path, |pem| keys.accept(pem.as_bytes()))?;
    }
    Ok(Some(keys))
}

/// A gate may be set only to what it is already.
fn check_feature_gates(flags: &Flags) -> Result<()> {
    const NAME: &str = "feature-gates";
    for setting in flags.list(NAME) {
        let (gate, value) = setting
            .trim_start_matches("kube:")
            .split_once('=')
            .unwrap_or_default();
        let mut defaults = FEATURE_GATES.lines().filter_map(|it| it.split_once('='));
        let why = match defaults.find(|&(known, _)| known == gate.trim()) {
            None => "Kubernetes 1.34 has no such gate",
            Some((_, usual)) if gate != "AllBeta" && boolean(usual) == boolean(value.trim()) => {
                continue;
            }
            Some(_) => "its gates are as Kubernetes 1.34 has them by default",
        };
        return Err(refuse(NAME, setting, why));
    }
    Ok(())
}

/// An API may be turned on only if it is served, and off only if it is not.
fn check_runtime_config(flags: &Flags) -> Result<()> {
    const NAME: &str = "runtime-config";
    for setting in flags.list(NAME) {
        let (api, value) = setting.split_once('=').unwrap_or((setting, "true"));
        let is_served = match api {
            "api/all" => None,
            "api/ga" | "api/v1" | "v1" => Some(true),
            _ => Some(schema::resources().iter().any(|resource| {
                let version = format!("{}/{}", resource.group, resource.version);
                api == version || api == format!("{version}/{}", resource.plural)
            })),
        };
        if is_served.is_none() || is_served != boolean(value) {
            let why = "it serves the APIs that Kubernetes 1.34 serves by default";
            return Err(refuse(NAME, setting, why));
        }
    }
    Ok(())
}
