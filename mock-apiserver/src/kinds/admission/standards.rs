//! The Pod Security Standards, in each of their versions.
//!
//! Follows `k8s.io/pod-security-admission/policy/registry.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::kinds::pod::annotations::{APP_ARMOR_PREFIX, POD_SECCOMP, SECCOMP_PREFIX};
use crate::meta::json::Json;
use crate::meta::status::quote;

const DEFAULT_CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";
/// The sysctls that are safe, by the minor version that made them so.
const SAFE_SYSCTLS: [(u64, &str); 4] = [
    (
        0,
        "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies net.ipv4.ping_group_range \
         net.ipv4.ip_unprivileged_port_start",
    ),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (
        29,
        "net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes",
    ),
    (32, "net.ipv4.tcp_rmem net.ipv4.tcp_wmem"),
];
const PLAIN_VOLUMES: &str = "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret";
const SECCOMP: &str = "securityContext.seccompProfile.type";

pub(super) fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers", "ephemeralContainers"]
        .into_iter()
        .flat_map(|list| spec.list(list))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

/// Says how a pod's spec breaks one rule, if it does.
type Check<'a> = &'a dyn Fn(&Value) -> Option<String>;

/// Each rule of a level in version 1.`minor` that a pod breaks, as `reason (detail)`, in the real
/// server's order.
pub(super) fn faults(pod: &Value, level: Level, minor: u64) -> Vec<String> {
    if level == Level::Privileged {
        return Vec::new();
    }
    let spec = &pod["spec"];
    let annotations = pod.at("metadata.annotations");
    let restricted = |since: u64| level == Level::Restricted && minor >= since;
    let linux = spec.str("os.name") != "windows" || minor < 25;
    // A rule of the restricted level takes the place of the baseline's rule on its subject.
    let checks: [(bool, Check); 19] = [
        (true, &|spec| app_armor(spec, annotations)),
        (!restricted(22), &added_capabilities),
        (true, &host_namespaces),
        (!restricted(0), &host_paths),
        (true, &host_ports),
        (minor >= 34, &probe_hosts),
        (true, &privileged),
        (true, &proc_mount),
        (true, &|spec| se_linux(spec, minor)),
        (minor < 19, &|spec| seccomp_annotations(spec, annotations)),
        (minor >= 19 && !restricted(19), &|spec| {
            unconfined(spec).map(|detail| format!("seccompProfile ({detail})"))
        }),
        (true, &|spec| sysctls(spec, minor)),
        (true, &host_process),
        (restricted(8) && linux, &escalation),
        (restricted(22) && linux, &dropped_capabilities),
        (restricted(0), &volume_types),
        (restricted(0), &non_root),
        (restricted(23), &root_user),
        (restricted(19) && linux, &seccomp),
    ];
    checks
        .iter()
        .filter(|(applies, _)| *applies)
        .filter_map(|(_, check)| check(spec))
        .collect()
}

fn listed(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn quoted<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    texts.into_iter().map(quote).collect::<Vec<_>>().join(", ")
}

fn plural(count: usize, one: &'static str, many: &'static str) -> &'static str {
    if count == 1 { one } else { many }
}

/// The containers that break a rule, as `container "a"` or `containers "a", "b"`, and how many they
/// are.
fn offenders(spec: &Value, offends: impl Fn(&Value) -> bool) -> Option<(String, usize)> {
    let names: Vec<_> = containers(spec)
        .filter(|one| offends(one))
        .map(|one| one.str("name"))
        .collect();
    let count = names.len();
    (count > 0).then(|| {
        (
            format!(
                "{} {}",
                plural(count, "container", "containers"),
                quoted(names)
            ),
            count,
        )
    })
}

/// The pod and the containers that make a forbidden setting, worded as [`offenders`] words
/// containers alone.
fn setters(spec: &Value, offends: impl Fn(&Value) -> bool) -> Option<String> {
    let pod = offends(spec).then(|| "pod".to_owned());
    let all: Vec<_> = pod
        .into_iter()
        .chain(offenders(spec, offends).map(|(names, _)| names))
        .collect();
    (!all.is_empty()).then(|| all.join(" and "))
}

/// Those of the annotations that name no confining profile, as `key="value"`.
fn unconfining<'a>(
    annotations: impl Iterator<Item = (&'a str, &'a Value)>,
    allowed: &[&str],
) -> Vec<String> {
    annotations
        .map(|(key, value)| (key, value.str("")))
        .filter(|(_, value)| !allowed.contains(value) && !value.starts_with("localhost/"))
        .map(|(key, value)| format!("{key}={}", quote(value)))
        .collect()
}

fn app_armor(spec: &Value, annotations: &Value) -> Option<String> {
    let fields = setters(spec, |one| {
        one.str("securityContext.appArmorProfile.type") == "Unconfined"
    });
    let named = annotations.sorted("").into_iter();
    let named = unconfining(
        named.filter(|(key, _)| key.starts_with(APP_ARMOR_PREFIX)),
        &["", "runtime/default"],
    );
    let values = fields.iter().map(|_| "Unconfined");
    let values: Vec<&str> = values.chain(named.iter().map(String::as_str)).collect();
    let noun = (!named.is_empty()).then(|| plural(named.len(), "annotation", "annotations"));
    let who = Vec::from_iter(fields.as_deref().into_iter().chain(noun)).join(" and ");
    (!values.is_empty()).then(|| {
        format!(
            "forbidden AppArmor {} ({who} must not set AppArmor profile type to \"{}\")",
            plural(values.len(), "profile", "profiles"),
            values.join("\", \"")
        )
    })
}

fn probe_hosts(spec: &Value) -> Option<String> {
    const HANDLERS: &str =
        "livenessProbe readinessProbe startupProbe lifecycle.postStart lifecycle.preStop";
    let mut names = BTreeSet::new();
    let mut hosts = BTreeSet::new();
    for container in containers(spec) {
        for handler in HANDLERS.split(' ').map(|path| container.at(path)) {
            for path in ["httpGet.host", "tcpSocket.host"]
                .into_iter()
                .filter(|path| handler.has(path))
            {
                names.insert(container.str("name"));
                hosts.insert(handler.str(path));
            }
        }
    }
    let who = plural(names.len(), "container", "containers");
    let uses = plural(names.len(), "uses", "use");
    let noun = plural(hosts.len(), "host", "hosts");
    (!names.is_empty()).then(|| {
        format!(
            "probe or lifecycle host ({who} {} {uses} probe or lifecycle {noun} {})",
            quoted(names),
            quoted(hosts)
        )
    })
}

fn se_linux(spec: &Value, minor: u64) -> Option<String> {
    const PATH: &str = "securityContext.seLinuxOptions";
    let is_allowed = |kind: &str| {
        matches!(
            kind,
            "" | "container_t" | "container_init_t" | "container_kvm_t"
        ) || kind == "container_engine_t" && minor >= 31
    };
    let who = setters(spec, |one| {
        let options = one.at(PATH);
        options.has("user") || options.has("role") || !is_allowed(options.str("type"))
    })?;
    let all = || {
        [spec]
            .into_iter()
            .chain(containers(spec))
            .map(|one| one.at(PATH))
    };
    let types = all().map(|options| options.str("type"));
    let types: BTreeSet<_> = types.filter(|kind| !is_allowed(kind)).collect();
    let noun = plural(types.len(), "type", "types");
    let mut details =
        Vec::from_iter((!types.is_empty()).then(|| format!("{noun} {}", quoted(types))));
    for name in ["user", "role"] {
        if all().any(|options| options.has(name)) {
            details.push(format!("{name} may not be set"));
        }
    }
    Some(format!(
        "seLinuxOptions ({who} set forbidden {PATH}: {})",
        details.join("; ")
    ))
}

fn seccomp_annotations(spec: &Value, annotations: &Value) -> Option<String> {
    let applies = |key: &str| match key.strip_prefix(SECCOMP_PREFIX) {
        Some(name) => containers(spec).any(|one| one["name"] == name),
        None => key == POD_SECCOMP,
    };
    let named = unconfining(
        annotations
            .sorted("")
            .into_iter()
            .filter(|(key, _)| applies(key)),
        &["runtime/default", "docker/default"],
    );
    let noun = plural(named.len(), "annotation", "annotations");
    (!named.is_empty()).then(|| format!("seccompProfile (forbidden {noun} {})", named.join(", ")))
}

fn forbidden_capabilities(spec: &Value, allowed: &str) -> Option<String> {
    let added = |one| {
        Value::strs(one, "securityContext.capabilities.add")
            .into_iter()
            .filter(|name| !listed(allowed, name))
    };
    let names: BTreeSet<_> = containers(spec).flat_map(added).collect();
    let (who, _) = offenders(spec, |one| {
        one.strs("securityContext.capabilities.add")
            .iter()
            .any(|name| names.contains(name))
    })?;
    Some(format!(
        "{who} must not include {} in securityContext.capabilities.add",
        quoted(names)
    ))
}

fn added_capabilities(spec: &Value) -> Option<String> {
    Some(format!(
        "non-default capabilities ({})",
        forbidden_capabilities(spec, DEFAULT_CAPABILITIES)?
    ))
}

fn dropped_capabilities(spec: &Value) -> Option<String> {
    let keeping = offenders(spec, |one| {
        !one.strs("securityContext.capabilities.drop")
            .contains(&"ALL")
    });
    let keeping = keeping
        .map(|(who, _)| format!("{who} must set securityContext.capabilities.drop=[\"ALL\"]"));
    let details: Vec<_> = keeping
        .into_iter()
        .chain(forbidden_capabilities(spec, "NET_BIND_SERVICE"))
        .collect();
    (!details.is_empty()).then(|| format!("unrestricted capabilities ({})", details.join("; ")))
}

fn host_namespaces(spec: &Value) -> Option<String> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"]
        .into_iter()
        .filter(|name| spec.flag(name));
    let shared: Vec<_> = shared.map(|name| format!("{name}=true")).collect();
    (!shared.is_empty()).then(|| format!("host namespaces ({})", shared.join(", ")))
}

fn host_paths(spec: &Value) -> Option<String> {
    let names: Vec<_> = spec
        .list("volumes")
        .iter()
        .filter(|one| one.has("hostPath"))
        .map(|one| one.str("name"))
        .collect();
    (!names.is_empty()).then(|| {
        format!(
            "hostPath volumes ({} {})",
            plural(names.len(), "volume", "volumes"),
            quoted(names.clone())
        )
    })
}

fn volume_types(spec: &Value) -> Option<String> {
    let foreign = |volume| {
        Value::map(volume, "")
            .keys()
            .find(|key| !listed(PLAIN_VOLUMES, key))
            .map(String::as_str)
    };
    let (names, types): (Vec<_>, BTreeSet<_>) = spec
        .list("volumes")
        .iter()
        .filter_map(|one| Some((one.str("name"), foreign(one)?)))
        .unzip();
    let count = names.len();
    let kinds = types.len();
    (count > 0).then(|| {
        let volumes = plural(count, "volume", "volumes");
        let uses = plural(count, "uses", "use");
        let kind = plural(kinds, "type", "types");
        format!(
            "restricted volume types ({volumes} {} {uses} restricted volume {kind} {})",
            quoted(names),
            quoted(types)
        )
    })
}

fn host_ports(spec: &Value) -> Option<String> {
    let (who, count) = offenders(spec, |one| {
        one.list("ports").iter().any(|port| port.has("hostPort"))
    })?;
    let ports = containers(spec)
        .flat_map(|one| one.list("ports"))
        .filter_map(|port| port.get("hostPort"));
    let ports = Vec::from_iter(ports.map(Value::to_string).collect::<BTreeSet<_>>());
    let uses = plural(count, "uses", "use");
    let noun = plural(ports.len(), "hostPort", "hostPorts");
    Some(format!(
        "hostPort ({who} {uses} {noun} {})",
        ports.join(", ")
    ))
}

fn privileged(spec: &Value) -> Option<String> {
    let (who, _) = offenders(spec, |one| one.flag("securityContext.privileged"))?;
    Some(format!(
        "privileged ({who} must not set securityContext.privileged=true)"
    ))
}

fn proc_mount(spec: &Value) -> Option<String> {
    let (who, _) = offenders(spec, |one| {
        one.str("securityContext.procMount") == "Unmasked"
    })?;
    Some(format!(
        "procMount ({who} must not set securityContext.procMount to \"Unmasked\")"
    ))
}

fn unconfined(spec: &Value) -> Option<String> {
    Some(format!(
        "{} must not set {SECCOMP} to \"Unconfined\"",
        setters(spec, |one| one.str(SECCOMP) == "Unconfined")?
    ))
}

fn seccomp(spec: &Value) -> Option<String> {
    let unset = || {
        let (who, _) = offenders(spec, |one| !one.has(SECCOMP) && !spec.has(SECCOMP))?;
        Some(format!(
            "pod or {who} must set {SECCOMP} to \"RuntimeDefault\" or \"Localhost\""
        ))
    };
    Some(format!(
        "seccompProfile ({})",
        unconfined(spec).or_else(unset)?
    ))
}

fn sysctls(spec: &Value, minor: u64) -> Option<String> {
    let is_safe = |name: &str| {
        SAFE_SYSCTLS
            .iter()
            .any(|(since, safe)| minor >= *since && listed(safe, name))
    };
    let names = spec
        .list("securityContext.sysctls")
        .iter()
        .map(|one| one.str("name"));
    let names: Vec<_> = names.filter(|name| !is_safe(name)).collect();
    (!names.is_empty()).then(|| format!("forbidden sysctls ({})", names.join(", ")))
}

fn host_process(spec: &Value) -> Option<String> {
    let who = setters(spec, |one| {
        one.flag("securityContext.windowsOptions.hostProcess")
    })?;
    Some(format!(
        "hostProcess ({who} must not set securityContext.windowsOptions.hostProcess=true)"
    ))
}

fn escalation(spec: &Value) -> Option<String> {
    let (who, _) = offenders(spec, |one| {
        one.at("securityContext.allowPrivilegeEscalation") != false
    })?;
    Some(format!(
        "allowPrivilegeEscalation != false ({who} must set securityContext.allowPrivilegeEscalation=false)"
    ))
}

fn non_root(spec: &Value) -> Option<String> {
    const PATH: &str = "securityContext.runAsNonRoot";
    let denied = setters(spec, |one| one.at(PATH) == false)
        .map(|who| format!("{who} must not set {PATH}=false"));
    let unset = || {
        offenders(spec, |one| !one.has(PATH) && !spec.has(PATH))
            .map(|(who, _)| format!("pod or {who} must set {PATH}=true"))
    };
    Some(format!("runAsNonRoot != true ({})", denied.or_else(unset)?))
}

fn root_user(spec: &Value) -> Option<String> {
    Some(format!(
        "runAsUser=0 ({} must not set runAsUser=0)",
        setters(spec, |one| one.at("securityContext.runAsUser") == 0)?
    ))
}
