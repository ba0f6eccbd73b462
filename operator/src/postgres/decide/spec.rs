//! Checks a manifest, and works out what it calls for.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;

use super::{dcs, template, unsupported};
use crate::kit::quantity::thousandths;
use crate::kit::workload::{self, Labels};
use crate::kit::{Key, owner};
use crate::outside::sql::{Flag, Flags};
use crate::postgres::resource::{
    CLUSTER_NAME, Manifest, ROLE, Resources, STANDBY, SUPERUSER, Spec, secret_name,
};

/// The longest name of a cluster, which leaves room for `-repl` in a Service's name.
const LONGEST_NAME: usize = 58;
/// The longest name of a role or a database. Postgres cuts longer names short, and we would never
/// find them again.
const LONGEST_SQL_NAME: usize = 63;
/// The roles that Spilo makes and manages.
const RESERVED_USERS: [&str; 4] = [SUPERUSER, STANDBY, "admin", "cron_admin"];
const DEFAULT_RESOURCES: [(&str, &str, &str); 2] =
    [("cpu", "100m", "1"), ("memory", "100Mi", "500Mi")];

/// What a valid manifest calls for.
pub(in crate::postgres) struct Desired {
    pub key: Key,
    pub owner: OwnerReference,
    pub team: String,
    pub instances: i32,
    pub version: String,
    pub size: Quantity,
    pub resources: ResourceRequirements,
    /// The manifest's users, without the reserved ones.
    pub users: BTreeMap<String, Flags>,
    pub databases: BTreeMap<String, String>,
    pub spec: Spec,
}

impl Desired {
    /// Checks a manifest. The error names the first invalid field.
    pub(in crate::postgres) fn of(manifest: &Manifest) -> Result<Self, String> {
        let key = Key::of(manifest);
        let spec = manifest.spec.clone()?;
        let team = spec.team_id.clone().unwrap_or_default();
        check_name(&key.name, &team)?;
        unsupported::check(&manifest.raw_spec())?;
        let instances = spec.number_of_instances.filter(|count| *count >= 0);
        let version = spec
            .postgresql
            .as_ref()
            .and_then(|server| server.version.clone())
            .unwrap_or_default();
        if !version.split('.').all(|part| part.parse::<u16>().is_ok()) {
            return Err(format!(
                "spec.postgresql.version: {version:?} is not a major version, such as \"14\""
            ));
        }
        let size = spec
            .volume
            .as_ref()
            .and_then(|volume| volume.size.clone())
            .unwrap_or_default();
        if thousandths(&size).unwrap_or(0) == 0 {
            return Err(format!(
                "spec.volume.size: {:?} is not a quantity above zero",
                size.0
            ));
        }
        check_each(
            "spec.maintenanceWindows",
            spec.maintenance_windows.as_deref(),
            check_window,
        )?;
        check_each(
            "spec.allowedSourceRanges",
            spec.allowed_source_ranges.as_deref(),
            check_range,
        )?;
        Ok(Self {
            owner: owner::reference(manifest),
            instances: instances
                .ok_or("spec.numberOfInstances: must be given, and be 0 or more")?,
            resources: resources(spec.resources.clone().unwrap_or_default())?,
            users: users(&key.name, &spec)?,
            databases: databases(&spec)?,
            key,
            team,
            version,
            size,
            spec,
        })
    }

    /// The fields that are given and have no effect.
    pub(in crate::postgres) fn ignored(&self) -> Vec<String> {
        let refused = dcs::refused_parameters(&self.spec)
            .map(|name| format!("spec.postgresql.parameters.{name}"));
        self.spec
            .ignored()
            .into_iter()
            .chain(refused)
            .chain(template::ignored(self))
            .collect()
    }

    /// What selects the cluster's pods, or those with one role.
    pub(super) fn selector(&self, role: Option<&str>) -> Labels {
        let mut labels =
            workload::labels([("application", "spilo"), (CLUSTER_NAME, &self.key.name)]);
        labels.extend(role.map(|role| (ROLE.into(), role.into())));
        labels
    }

    pub(super) fn labels(&self, role: Option<&str>) -> Labels {
        let mut labels = self.selector(role);
        labels.insert("team".into(), self.team.clone());
        labels
    }

    pub(super) fn metadata(&self, name: &str, role: Option<&str>) -> ObjectMeta {
        owner::child_metadata(&self.key.sibling(name), self.labels(role), &self.owner)
    }

    /// Everyone who has a Secret: the system users, then the manifest's.
    pub(in crate::postgres) fn secret_holders(&self) -> impl Iterator<Item = &str> {
        [SUPERUSER, STANDBY]
            .into_iter()
            .chain(self.users.keys().map(String::as_str))
    }
}

fn check_name(name: &str, team: &str) -> Result<(), String> {
    if !workload::is_label_value(team) {
        Err(format!(
            "spec.teamId: {team:?} is empty or cannot be a label's value"
        ))
    } else if name.len() > LONGEST_NAME {
        Err(format!(
            "metadata.name: must be no longer than {LONGEST_NAME} characters"
        ))
    } else if !workload::is_service_name(name) {
        Err("metadata.name: must be a DNS-1035 label: a lower-case letter, then those, digits and inner hyphens".into())
    } else if !name.starts_with(&format!("{}-", team.to_lowercase())) {
        Err(format!(
            "metadata.name: must be <teamId>-<something>, and spec.teamId is {team:?}"
        ))
    } else {
        Ok(())
    }
}

fn check_each(
    path: &str,
    items: Option<&[String]>,
    check: fn(&str) -> Result<(), &str>,
) -> Result<(), String> {
    let mut items = items.unwrap_or_default().iter().enumerate();
    items.try_for_each(|(index, item)| {
        check(item).map_err(|fault| format!("{path}[{index}]: {item:?} {fault}"))
    })
}

fn check_window(window: &str) -> Result<(), &str> {
    fn minutes(time: &str) -> Option<u16> {
        let number = |text: &str, limit| {
            let plain = text.len() <= 2 && text.bytes().all(|byte| byte.is_ascii_digit());
            text.parse::<u16>()
                .ok()
                .filter(|number| plain && *number < limit)
        };
        let (hour, minute) = time.split_once(':')?;
        Some(number(hour, 24)? * 60 + number(minute, 60)?)
    }
    let window = window.trim();
    let days = ["Mon:", "Tue:", "Wed:", "Thu:", "Fri:", "Sat:", "Sun:"];
    let times = days
        .iter()
        .find_map(|day| window.strip_prefix(day))
        .unwrap_or(window);
    match times
        .split_once('-')
        .and_then(|(start, end)| minutes(start).zip(minutes(end)))
    {
        None => Err("is not [Ddd:]HH:MM-HH:MM"),
        Some((start, end)) if end < start => Err("ends before it starts"),
        Some(_) => Ok(()),
    }
}

fn check_range(range: &str) -> Result<(), &str> {
    let parts = range
        .split_once('/')
        .and_then(|(address, bits)| address.parse().ok().zip(bits.parse::<u8>().ok()));
    match parts {
        Some((IpAddr::V4(_), ..=32) | (IpAddr::V6(_), ..=128)) => Ok(()),
        _ => Err("is not a CIDR range"),
    }
}

/// The container's resources, with defaults. A default gives way where it would put a request above
/// its limit.
fn resources(given: Resources) -> Result<ResourceRequirements, String> {
    let mut requests = given.requests.unwrap_or_default();
    let mut limits = given.limits.unwrap_or_default();
    for (part, amounts) in [("requests", &requests), ("limits", &limits)] {
        if let Some((name, amount)) = amounts
            .iter()
            .find(|(_, amount)| thousandths(amount).is_none())
        {
            return Err(format!(
                "spec.resources.{part}.{name}: {:?} is not a quantity",
                amount.0
            ));
        }
    }
    for (name, request, limit) in DEFAULT_RESOURCES {
        let request = Quantity(request.into());
        let limit = Quantity(limit.into());
        let limit = limits
            .entry(name.into())
            .or_insert_with(|| match requests.get(name) {
                Some(given) => std::cmp::max_by_key(given.clone(), limit, thousandths),
                None => limit,
            });
        requests
            .entry(name.into())
            .or_insert_with(|| std::cmp::min_by_key(request, limit.clone(), thousandths));
    }
    let exceeds = |(name, limit): &(&String, &Quantity)| {
        requests.get(*name).and_then(thousandths) > thousandths(limit)
    };
    if let Some((name, _)) = limits.iter().find(exceeds) {
        return Err(format!(
            "spec.resources.requests.{name}: is above its limit"
        ));
    }
    Ok(ResourceRequirements {
        requests: Some(requests),
        limits: Some(limits),
        claims: None,
    })
}

fn users(cluster: &str, spec: &Spec) -> Result<BTreeMap<String, Flags>, String> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    // Each part between dots becomes a DNS label in the Secret's name.
    let is_part = |part: &str| {
        part.starts_with(plain)
            && part.ends_with(plain)
            && part.chars().all(|c| plain(c) || "-_".contains(c))
    };
    let mut users = BTreeMap::new();
    let mut secrets = BTreeMap::new();
    for (name, keywords) in spec
        .users
        .iter()
        .flatten()
        .filter(|(name, _)| !RESERVED_USERS.contains(&name.as_str()))
    {
        let fault = |cause: String| format!("spec.users.{name}: {cause}");
        if name.len() > LONGEST_SQL_NAME || !name.split('.').all(is_part) {
            return Err(fault(format!(
                "a name is up to {LONGEST_SQL_NAME} lower-case letters, digits and inner -_."
            )));
        }
        if let Some(other) = secrets.insert(secret_name(cluster, name), name) {
            return Err(fault(format!("would share its Secret with {other}")));
        }
        users.insert(
            name.clone(),
            flags(keywords.as_deref().unwrap_or_default()).map_err(fault)?,
        );
    }
    Ok(users)
}

fn flags(keywords: &[String]) -> Result<Flags, String> {
    let mut flags = Flags::new();
    for keyword in keywords {
        let (flag, on) = Flag::parse(keyword).ok_or(format!("unknown flag {keyword:?}"))?;
        if flags.insert(flag, on) == Some(!on) {
            return Err(format!(
                "the flags {} and {} contradict each other",
                flag.keyword(true),
                flag.keyword(false)
            ));
        }
    }
    flags.entry(Flag::Login).or_insert(true);
    Ok(flags)
}

fn databases(spec: &Spec) -> Result<BTreeMap<String, String>, String> {
    let is_valid = |name: &str| {
        name.len() <= LONGEST_SQL_NAME
            && name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let databases = spec.databases.clone().unwrap_or_default();
    match databases.keys().find(|name| !is_valid(name)) {
        Some(name) => Err(format!(
            "spec.databases.{name}: a name matches [A-Za-z_][A-Za-z0-9_]* and has up to {LONGEST_SQL_NAME} characters"
        )),
        None => Ok(databases),
    }
}

#[cfg(test)]
mod tests;
