//! API groups and versions.
//!
//! Follows `k8s.io/apimachinery/pkg/version/helpers.go`.

/// The `apiVersion` of a group and version.
pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() {
        version.to_owned()
    } else {
        format!("{group}/{version}")
    }
}

/// The group and version of an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Orders versions as Kubernetes prefers them: stable, beta, alpha, each with the highest first;
/// then other names.
pub(crate) fn version_rank(version: &str) -> impl Ord + use<> {
    let rank = || {
        let numbers = version.strip_prefix('v')?;
        let (stage, (major, minor)) =
            match (numbers.split_once("beta"), numbers.split_once("alpha")) {
                (Some(numbers), _) => (2, numbers),
                (_, Some(numbers)) => (1, numbers),
                _ => (3, (numbers, "0")),
            };
        Some((
            stage,
            major.parse::<u64>().ok()?,
            minor.parse::<u64>().ok()?,
        ))
    };
    (std::cmp::Reverse(rank()), version.to_owned())
}
