//! Validation of the options of Windows pods.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use super::containers;
use crate::kinds::field::Field;
use crate::meta::json::Json;
use crate::meta::names;

pub(super) fn options(options: Field) {
    options.if_set("gmsaCredentialSpecName", |name| {
        name.syntax(names::dns_subdomain)
    });
    options.if_set("gmsaCredentialSpec", |spec| match spec.text().len() {
        0 => spec.invalid("gmsaCredentialSpec cannot be an empty string"),
        1..=65_536 => {}
        _ => spec.invalid("gmsaCredentialSpec size must be under 64 KiB"),
    });
    options.if_set("runAsUserName", user_name);
}

fn user_name(name: Field) {
    let (domain, user) = match name.text().split('\\').collect::<Vec<_>>()[..] {
        [""] => return name.invalid("runAsUserName cannot be an empty string"),
        _ if name.text().contains(|c: char| c.is_ascii_control()) => {
            return name.invalid("runAsUserName cannot contain control characters");
        }
        [user] => (None, user),
        [domain, user] => (Some(domain), user),
        _ => return name.invalid("runAsUserName cannot contain more than one backslash"),
    };
    let rules = [
        (
            domain.is_some_and(|domain| domain.len() >= 256),
            "Domain length must be under 256 characters",
        ),
        (
            domain.is_some_and(|domain| !is_domain(domain)),
            "Domain doesn't match the NetBios nor the DNS format",
        ),
        (user.is_empty(), "User cannot be empty"),
        (
            user.len() > 104,
            "User length must not be longer than 104 characters",
        ),
        (
            !user.is_empty() && user.trim_matches(['.', ' ']).is_empty(),
            "User cannot contain only periods or spaces",
        ),
        (
            user.contains(|c| r#""/\:;|=,+*?<>@[]"#.contains(c)),
            r#"User cannot contain the following characters: "/\:;|=,+*?<>@[]"#,
        ),
    ];
    for (_, why) in rules.iter().filter(|(is_broken, _)| *is_broken) {
        name.invalid(format_args!("runAsUserName's {why}"));
    }
}

fn is_domain(domain: &str) -> bool {
    let is_net_bios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(|c| r#"/:*?"<>|"#.contains(c));
    let is_label = |label: &str| names::dns_label(&label.to_ascii_lowercase()).is_empty();
    is_net_bios || domain.split('.').all(is_label)
}

pub(super) fn host_process(spec: Field) {
    const PATH: &str = "securityContext.windowsOptions.hostProcess";
    let mut all = 0;
    let mut hosted = 0;
    for container in containers(&spec) {
        if let Some(own) = container
            .opt(PATH)
            .filter(|own| spec.has(PATH) && own.value != spec.at(PATH))
        {
            let pods = spec.at(PATH);
            own.invalid(format_args!(
                "pod hostProcess value must be identical if both are specified, was {pods}"
            ));
        }
        all += 1;
        hosted += usize::from(container.at(PATH).as_bool().unwrap_or(spec.flag(PATH)));
    }
    if hosted > 0 && hosted != all {
        let detail = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        spec.invalid_as("", detail);
    }
    if hosted > 0 && !spec.flag("hostNetwork") {
        spec.child("hostNetwork").invalid_as(
            false,
            "hostNetwork must be true if pod contains any hostProcess containers",
        );
    }
}
