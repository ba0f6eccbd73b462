//! The image that a cluster runs, and the major version of Postgres that it runs there.

use k8s_openapi::api::core::v1::PodSpec;

use super::spec::Desired;
use crate::postgres::resource::{CONTAINER, Status};

pub(super) const DEFAULT_IMAGE: &str = "ghcr.io/zalando/spilo-18:4.1-p2";
pub(super) const VERSION_VARIABLE: &str = "PGVERSION";
/// Zalando's `spilo-N` holds Postgres N and some earlier versions. These are N and the earliest,
/// where we know it.
const EARLIEST_VERSIONS: [(u16, u16); 5] = [(18, 14), (17, 13), (16, 11), (15, 10), (14, 9)];

/// What a cluster's pods run.
#[derive(Debug, PartialEq)]
pub(in crate::postgres) struct Software {
    pub image: String,
    /// The image for as long as the manifest names none. It is stored, so that a new release
    /// changes no cluster's.
    pub default_image: String,
    /// The major version that the data is in. It is stored before there can be any data.
    pub version: String,
}

impl Software {
    /// Whether [`of`](Self::of) has a use for what the cluster runs now.
    pub(in crate::postgres) fn is_unsettled(status: &Status) -> bool {
        let stored = status
            .default_image
            .as_ref()
            .zip(status.postgres_version.as_ref());
        stored.is_none_or(|(image, version)| fallback(image, version).is_some())
    }

    /// Whether only the server can tell which version runs, as the image's name does not.
    pub(in crate::postgres) fn is_unproven(&self) -> bool {
        latest_version(&self.image).is_none()
    }

    /// Chooses the image and the version. `running` is the pod template of a cluster that exists.
    /// The error says why the manifest is invalid.
    pub(in crate::postgres) fn of(
        desired: &Desired,
        status: &Status,
        running: Option<&PodSpec>,
    ) -> Result<Self, String> {
        let container = running.and_then(|pod| {
            pod.containers
                .iter()
                .find(|container| container.name == CONTAINER)
        });
        let running_image = container.and_then(|container| container.image.as_deref());
        let mut variables = container
            .into_iter()
            .flat_map(|container| container.env.iter().flatten());
        let running_version = variables
            .find(|it| it.name == VERSION_VARIABLE)
            .and_then(|it| it.value.as_deref());

        let named = desired
            .spec
            .docker_image
            .as_deref()
            .filter(|image| !image.is_empty());
        let kept = running_image.filter(|_| named.is_none());
        let default_image = status
            .default_image
            .as_deref()
            .or(kept)
            .unwrap_or(DEFAULT_IMAGE);
        let image = named.unwrap_or(default_image);

        let mut version = status
            .postgres_version
            .as_deref()
            .or(running_version)
            .unwrap_or(&desired.version);
        let in_its_place = running_image
            .and_then(|image| fallback(image, version))
            .map(|major| major.to_string());
        if in_its_place.as_ref() == Some(&desired.version) {
            version = &desired.version;
        }
        match fallback(image, version) {
            None => Ok(Self {
                image: image.into(),
                default_image: default_image.into(),
                version: version.into(),
            }),
            Some(major) => Err(format!(
                "spec.postgresql.version: the image {image} has no Postgres {version}, and runs {major} in its place"
            )),
        }
    }
}

/// The N of an image named `spilo-N`.
fn latest_version(image: &str) -> Option<u16> {
    let repository = image.rsplit('/').next()?.split([':', '@']).next()?;
    repository.strip_prefix("spilo-")?.parse().ok()
}

/// The version that Spilo silently runs if `image` is known to lack `version`
/// (`configure_spilo.py`).
fn fallback(image: &str, version: &str) -> Option<u16> {
    let latest = latest_version(image)?;
    let earliest = EARLIEST_VERSIONS
        .iter()
        .find(|(of, _)| *of == latest)
        .map_or(0, |(_, earliest)| *earliest);
    let major: u16 = version.split('.').next()?.parse().ok()?;
    // From 10 on a major version is one number, and Spilo has no folder for "14.2".
    let is_there = (earliest..=latest).contains(&major) && version.contains('.') == (major < 10);
    (!is_there).then_some(latest)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{desired, object};
    use super::*;

    const OLD: &str = "registry.opensource.zalan.do/acid/spilo-14:2.1-p6";

    fn settled(
        spec: Value,
        status: Value,
        running: Option<(&str, &str)>,
    ) -> Result<String, String> {
        let running: Option<PodSpec> = running.map(|(image, version)| {
            let variables = [json!({"name": VERSION_VARIABLE, "value": version})];
            object(json!({"containers": [{"name": CONTAINER, "image": image, "env": variables}]}))
        });
        let software = Software::of(&desired(spec), &object(status), running.as_ref())?;
        Ok(format!("{} in {}", software.version, software.image))
    }

    #[test]
    fn only_an_image_named_like_zalandos_is_known_to_lack_a_version() {
        let of_default =
            ["13", "14", "18", "19", "9.6", "14.2"].map(|version| fallback(DEFAULT_IMAGE, version));
        assert_eq!(
            of_default,
            [Some(18), None, None, Some(18), Some(18), Some(18)]
        );
        assert_eq!(
            ["9.6", "14", "15"].map(|version| fallback(OLD, version)),
            [None, None, Some(14)]
        );
        assert_eq!(fallback("mirror:5000/spilo-16@sha256:0", "17"), Some(16));
        assert_eq!(
            ["spilo:14", "spilo-14/ours", "spilo-cdp-14"].map(|image| fallback(image, "17")),
            [None; 3]
        );
    }

    #[test]
    fn a_cluster_keeps_its_image_and_its_version() {
        assert_eq!(
            settled(json!({}), json!({}), None).unwrap(),
            format!("14 in {DEFAULT_IMAGE}")
        );
        assert_eq!(
            settled(json!({}), json!({}), Some((OLD, "13"))).unwrap(),
            format!("13 in {OLD}")
        );
        let stored = json!({"DefaultImage": OLD, "PostgresVersion": "12"});
        assert_eq!(
            settled(json!({}), stored.clone(), Some(("typo", "14"))).unwrap(),
            format!("12 in {OLD}")
        );
        assert_eq!(
            settled(json!({"dockerImage": "ours"}), stored.clone(), None).unwrap(),
            "12 in ours"
        );
        assert!(
            settled(json!({"dockerImage": DEFAULT_IMAGE}), stored, None)
                .unwrap_err()
                .contains("no Postgres 12")
        );
    }

    #[test]
    fn a_stored_version_that_never_ran_gives_way_to_the_one_that_did() {
        let asking = |version: &str| {
            settled(
                json!({"postgresql": {"version": version}}),
                json!({"PostgresVersion": "16"}),
                Some((OLD, "16")),
            )
        };
        assert!(
            asking("16")
                .unwrap_err()
                .ends_with("has no Postgres 16, and runs 14 in its place")
        );
        assert_eq!(asking("14").unwrap(), format!("14 in {OLD}"));
    }
}
