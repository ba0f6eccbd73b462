//! Validation of security contexts and of what depends on a pod's operating system.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use super::{containers, volume, windows};
use crate::kinds::field::Field;
use crate::kinds::internal_types;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

const SYSCTL: &str = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?";

pub(super) fn id(field: Field) {
    field.between(0, i32::MAX.into());
}

pub(super) fn container(context: Field, host_users: bool) {
    id(context.child("runAsUser"));
    id(context.child("runAsGroup"));
    context
        .child("procMount")
        .optional_one_of(&["Default", "Unmasked"]);
    if host_users && context.str("procMount") == "Unmasked" {
        context
            .child("procMount")
            .invalid("`hostUsers` must be false to use `Unmasked`");
    }
    context.if_set("seccompProfile", seccomp);
    if context["allowPrivilegeEscalation"] == false {
        let refuse = |detail| {
            context.invalid_text(internal_types::dump("SecurityContext", &context), detail)
        };
        if context.flag("privileged") {
            refuse("cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
        }
        if context.strs("capabilities.add").contains(&"CAP_SYS_ADMIN") {
            refuse(
                "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN",
            );
        }
    }
    context.if_set("windowsOptions", windows::options);
    context.if_set("appArmorProfile", app_armor);
}

pub(super) fn pod(spec: Field) {
    let context = spec.child("securityContext");
    if context.is_zero() && !spec.flag("hostPID") {
        return;
    }
    ["fsGroup", "runAsUser", "runAsGroup"]
        .into_iter()
        .for_each(|name| id(context.child(name)));
    context.each("supplementalGroups").for_each(id);
    if spec.flag("shareProcessNamespace") && spec.flag("hostPID") {
        let detail = "ShareProcessNamespace and HostPID cannot both be enabled";
        context
            .child("shareProcessNamespace")
            .invalid_as(true, detail);
    }
    sysctls(spec, context);
    context
        .child("fsGroupChangePolicy")
        .optional_one_of(&["Always", "OnRootMismatch"]);
    context.if_set("seccompProfile", seccomp);
    context.if_set("windowsOptions", windows::options);
    context.if_set("appArmorProfile", app_armor);
    context
        .child("supplementalGroupsPolicy")
        .optional_one_of(&["Merge", "Strict"]);
    context
        .child("seLinuxChangePolicy")
        .optional_one_of(&["Recursive"]);
}

fn sysctls(spec: Field, context: Field) {
    let mut seen = BTreeSet::new();
    for sysctl in context.each("sysctls") {
        let name = sysctl.child("name");
        let segment = |part: &str| {
            names::dns_label(&part.replace('_', "-"))
                .iter()
                .all(|fault| fault.contains("no more"))
        };
        if name.check_present()
            && (name.text().len() > 253 || !name.text().split(['.', '/']).all(segment))
        {
            name.invalid(format_args!(
                "must have at most 253 characters and match regex ^{SYSCTL}$"
            ));
        } else if !name.is_zero() {
            name.unique(&mut seen);
        }
        let dotted = name.text().replace('/', ".");
        let ipc = ["kernel.sem", "kernel.shm", "kernel.msg", "fs.mqueue."]
            .iter()
            .any(|start| dotted.starts_with(start));
        if spec.flag("hostNetwork") && dotted.starts_with("net.") {
            name.invalid("may not be specified when 'hostNetwork' is true");
        } else if spec.flag("hostIPC") && ipc {
            name.invalid("may not be specified when 'hostIPC' is true");
        }
    }
}

fn seccomp(profile: Field) {
    match profile.filled("type") {
        Some(kind) => kind.one_of(&["Localhost", "RuntimeDefault", "Unconfined"]),
        None => profile
            .child("type")
            .required("type is required when seccompProfile is set"),
    }
    let path = profile.child("localhostProfile");
    match (profile.str("type") == "Localhost", path.is_null()) {
        (true, true) => path.required("must be set when seccomp type is Localhost"),
        (true, false) => volume::descending_path(path),
        (false, false) => {
            path.invalid_text(
                internal_types::dump("Profile", &profile),
                "can only be set when seccomp type is Localhost",
            );
        }
        (false, true) => {}
    }
}

fn app_armor(profile: Field) {
    let name = profile.child("localhostProfile");
    match profile.str("type") {
        "Localhost" if name.text().trim() != name.text() => {
            name.invalid("must not be padded with whitespace")
        }
        "Localhost" if name.is_zero() => {
            name.required("must be set when AppArmor type is Localhost")
        }
        "Localhost" => name.at_most_bytes(4095),
        "RuntimeDefault" | "Unconfined" if name.is_null() => {}
        "RuntimeDefault" | "Unconfined" => {
            name.invalid("can only be set when AppArmor type is Localhost")
        }
        "" => profile
            .child("type")
            .required("type is required when appArmorProfile is set"),
        _ => profile
            .child("type")
            .one_of(&["Localhost", "RuntimeDefault", "Unconfined"]),
    }
}

pub(super) fn host_users(spec: Field) {
    if spec["hostUsers"] != false {
        return;
    }
    for (name, cited) in [
        ("hostNetwork", "hostNetwork"),
        ("hostPID", "HostPID"),
        ("hostIPC", "HostIPC"),
    ] {
        if spec.flag(name) {
            spec.child(cited).forbidden("when `hostUsers` is false");
        }
    }
    containers(&spec)
        .for_each(|container| container.forbid("volumeDevices", "when `hostUsers` is false"));
}

pub(super) fn operating_system(spec: Field) {
    let Some(os) = spec.opt("os") else { return };
    let forbid = |holder: Field, names: &str, detail| {
        names
            .split(' ')
            .for_each(|name| holder.forbid(name, detail))
    };
    match os.str("name") {
        "" => os.child("name").required(""),
        "linux" => {
            for holder in [spec].into_iter().chain(containers(&spec)) {
                forbid(
                    holder,
                    "securityContext.windowsOptions",
                    "windows options cannot be set for a linux pod",
                );
            }
        }
        "windows" => {
            let detail = "cannot be set for a windows pod";
            let context = spec.child("securityContext");
            forbid(context, "appArmorProfile seLinuxOptions", detail);
            forbid(spec, "hostUsers hostPID hostIPC", detail);
            forbid(
                context,
                "seccompProfile fsGroup fsGroupChangePolicy sysctls",
                detail,
            );
            forbid(spec, "shareProcessNamespace", detail);
            forbid(
                context,
                "runAsUser runAsGroup supplementalGroups supplementalGroupsPolicy seLinuxChangePolicy",
                detail,
            );
            let names = "appArmorProfile seLinuxOptions seccompProfile capabilities readOnlyRootFilesystem privileged \
                         allowPrivilegeEscalation procMount runAsUser runAsGroup";
            containers(&spec)
                .for_each(|container| forbid(container.child("securityContext"), names, detail));
        }
        other => os.report(FieldError::not_supported(os, other, &["linux", "windows"])),
    }
}
