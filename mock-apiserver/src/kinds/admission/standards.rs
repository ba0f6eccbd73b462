//! The Pod Security Standards, in their latest version.
//!
//! Follows `k8s.io/pod-security-admission/policy/registry.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::meta::json::Json;
use crate::meta::status::quote;

const DEFAULT_CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";
const SAFE_SYSCTLS: &str = "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies \
    net.ipv4.ping_group_range net.ipv4.ip_unprivileged_port_start net.ipv4.ip_local_reserved_ports \
    net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes \
    net.ipv4.tcp_rmem net.ipv4.tcp_wmem";
const PLAIN_VOLUMES: &str = "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret";
const SECCOMP: &str = "securityContext.seccompProfile.type";

pub(super) fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers", "ephemeralContainers"]
        .into_iter()
        .flat_map(|list| spec.list(list))
}

/// Says how a pod breaks one rule, if it does.
type Check = fn(&Value) -> Option<String>;

/// Each broken rule as `reason (detail)`, in the real server's order.
pub(super) fn faults(pod: &Value, restricted: bool) -> Vec<String> {
    let spec = &pod["spec"];
    let linux = spec.str("os.name") != "windows";
    let checks: [(bool, Check); 16] = [
        (true, app_armor),
        (!restricted, added_capabilities),
        (true, host_namespaces),
        (!restricted, host_paths),
        (true, host_ports),
        (true, privileged),
        (true, proc_mount),
        (!restricted, |spec| {
            unconfined(spec).map(|detail| format!("seccompProfile ({detail})"))
        }),
        (true, sysctls),
        (true, host_process),
        (restricted && linux, escalation),
        (restricted && linux, dropped_capabilities),
        (restricted, volume_types),
        (restricted, non_root),
        (restricted, root_user),
        (restricted && linux, seccomp),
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

fn app_armor(spec: &Value) -> Option<String> {
    let who = setters(spec, |one| {
        one.str("securityContext.appArmorProfile.type") == "Unconfined"
    })?;
    Some(format!(
        "forbidden AppArmor profile ({who} must not set AppArmor profile type to \"Unconfined\")"
    ))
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

fn sysctls(spec: &Value) -> Option<String> {
    let names = spec
        .list("securityContext.sysctls")
        .iter()
        .map(|one| one.str("name"));
    let names: Vec<_> = names.filter(|name| !listed(SAFE_SYSCTLS, name)).collect();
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
