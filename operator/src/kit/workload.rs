//! Facts about StatefulSets, their claims and their Services.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::VolumeResourceRequirements;
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimSpec, ServicePort, ServiceSpec,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::api::ObjectMeta;

/// Labels, annotations or a selector.
pub(crate) type Labels = BTreeMap<String, String>;

pub(crate) fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

/// Whether `text` is a DNS-1035 label, as the name of a Service must be.
pub(crate) fn is_service_name(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(allowed)
        && is_label_value(text)
}

/// Whether `text` can be the value of a label, and is not empty.
pub(crate) fn is_label_value(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    let inner = |c: char| plain(c) || "-_.".contains(c);
    text.len() <= 63 && text.starts_with(plain) && text.ends_with(plain) && text.chars().all(inner)
}

/// The `n` of `<set>-<n>`, spelled as a StatefulSet spells it.
pub(crate) fn ordinal(name: &str, set: &str) -> Option<i32> {
    let digits = name.strip_prefix(set)?.strip_prefix('-')?;
    digits
        .parse()
        .ok()
        .filter(|ordinal: &i32| *ordinal >= 0 && ordinal.to_string() == digits)
}

pub(crate) fn replicas(set: &StatefulSet) -> i32 {
    set.spec
        .as_ref()
        .and_then(|spec| spec.replicas)
        .unwrap_or(1)
}

/// Whether the StatefulSet controller has yet to see the latest spec.
pub(crate) fn is_stale(set: &StatefulSet) -> bool {
    set.status
        .as_ref()
        .and_then(|status| status.observed_generation)
        < set.metadata.generation
}

/// A `ReadWriteOnce` claim template.
pub(crate) fn claim_template(
    name: &str,
    size: &Quantity,
    class: Option<&str>,
) -> PersistentVolumeClaim {
    let requests = Some([("storage".into(), size.clone())].into());
    PersistentVolumeClaim {
        metadata: ObjectMeta {
            name: Some(name.into()),
            ..Default::default()
        },
        spec: Some(PersistentVolumeClaimSpec {
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            resources: Some(VolumeResourceRequirements {
                requests,
                limits: None,
            }),
            storage_class_name: class.map(String::from),
            ..Default::default()
        }),
        status: None,
    }
}

pub(crate) fn find_claim_template<'a>(
    set: &'a StatefulSet,
    name: &str,
) -> Option<&'a PersistentVolumeClaim> {
    set.spec
        .as_ref()?
        .volume_claim_templates
        .as_ref()?
        .iter()
        .find(|claim| claim.name_any() == name)
}

/// The size that a claim asks for.
pub(crate) fn requested_size(claim: &PersistentVolumeClaim) -> Option<&Quantity> {
    claim
        .spec
        .as_ref()?
        .resources
        .as_ref()?
        .requests
        .as_ref()?
        .get("storage")
}

pub(crate) fn storage_class(claim: &PersistentVolumeClaim) -> Option<&str> {
    claim.spec.as_ref()?.storage_class_name.as_deref()
}

/// A TCP port with the server's defaults spelled out, so that it compares equal to what is stored.
pub(crate) fn service_port(name: &str, port: i32) -> ServicePort {
    ServicePort {
        name: Some(name.into()),
        port,
        protocol: Some("TCP".into()),
        target_port: Some(IntOrString::Int(port)),
        ..Default::default()
    }
}

/// Gives `spec` the type, selector and ports of `wanted`. Node ports that the server allocated stay
/// while the type has a use for them, and the order of ports does not matter.
pub(crate) fn correct_service(spec: &mut ServiceSpec, wanted: &ServiceSpec) {
    spec.type_.clone_from(&wanted.type_);
    spec.selector.clone_from(&wanted.selector);
    spec.external_name = None;
    let ports = spec.ports.get_or_insert_default();
    if wanted.type_.as_deref() == Some("ClusterIP") {
        ports.iter_mut().for_each(|port| port.node_port = None);
    }
    let is_present = |wanted: &ServicePort| {
        ports.iter().any(|port| {
            ServicePort {
                node_port: None,
                app_protocol: None,
                ..port.clone()
            } == *wanted
        })
    };
    let wanted = wanted.ports.as_deref().unwrap_or_default();
    if ports.len() != wanted.len() || !wanted.iter().all(is_present) {
        *ports = wanted.to_vec();
    }
}

/// The item that `is_it` picks, which is appended as `new` if there is none.
pub(crate) fn find_or_add<'a, T: Clone>(
    items: &'a mut Vec<T>,
    new: &T,
    is_it: impl Fn(&T) -> bool,
) -> &'a mut T {
    let index = items.iter().position(is_it).unwrap_or_else(|| {
        items.push(new.clone());
        items.len() - 1
    });
    &mut items[index]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_number_is_an_ordinal() {
        assert_eq!(
            ["a-b-0", "a-b-12"].map(|name| ordinal(name, "a-b")),
            [Some(0), Some(12)]
        );
        for name in [
            "a-b",
            "a-b-",
            "a-b-01",
            "a-b--1",
            "a-b-+1",
            "a-bc-1",
            "a-b-c-1",
            "a-b-99999999999",
        ] {
            assert_eq!(ordinal(name, "a-b"), None, "{name}");
        }
    }

    #[test]
    fn names_follow_the_api_servers_rules() {
        assert!(
            is_service_name("a-1")
                && is_service_name(&"a".repeat(63))
                && is_label_value("4.2_RC-1")
        );
        for name in ["", "1a", "a-", "A", "a.b", &"a".repeat(64)] {
            assert!(!is_service_name(name), "{name}");
        }
        assert!(!is_label_value("-a") && !is_label_value("a+b"));
    }

    #[test]
    fn a_node_port_stays_only_on_a_load_balancer() {
        let of_type = |kind: &str, node_port| ServiceSpec {
            type_: Some(kind.into()),
            ports: Some(vec![ServicePort {
                node_port,
                ..service_port("db", 5432)
            }]),
            ..Default::default()
        };
        let mut spec = of_type("LoadBalancer", Some(30000));
        correct_service(&mut spec, &of_type("LoadBalancer", None));
        assert_eq!(spec, of_type("LoadBalancer", Some(30000)));
        correct_service(&mut spec, &of_type("ClusterIP", None));
        assert_eq!(spec, of_type("ClusterIP", None));
    }
}
