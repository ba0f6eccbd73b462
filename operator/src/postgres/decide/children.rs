//! The Endpoints, Services, Secrets and disruption budget.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Endpoints, Secret, Service, ServiceSpec};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use serde::Serialize;
use serde_json::Value;

use super::spec::Desired;
use crate::kit::{Object, merge, owner, workload};
use crate::outside::sql::Password;
use crate::postgres::resource::{PORT, secret_name};

const IDLE_TIMEOUT: &str = "service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout";
const HOSTNAME: &str = "external-dns.alpha.kubernetes.io/hostname";
const PASSWORD_LENGTH: usize = 64;

/// A kind that a cluster owns.
pub(in crate::postgres) trait Child:
    Object + Clone + PartialEq + Serialize
{
    /// Sets our fields besides labels and owner to those of `wanted`, and leaves the rest.
    fn correct(&mut self, _wanted: &Self) {}
}

/// The patch that adopts `current` and restores our fields, if any is needed.
pub(in crate::postgres) fn correction<K: Child>(current: &K, wanted: &K) -> Option<Value> {
    merge::edit(current, |child| {
        if owner::controller(child).is_none() {
            let owners = child.owner_references_mut();
            owners.retain(|other| {
                wanted
                    .owner_references()
                    .iter()
                    .all(|ours| ours.uid != other.uid)
            });
            owners.extend_from_slice(wanted.owner_references());
        }
        child.labels_mut().extend(wanted.labels().clone());
        child.correct(wanted);
    })
}

/// The addresses and annotations of Endpoints are Patroni's.
impl Child for Endpoints {}

pub(in crate::postgres) fn endpoints(desired: &Desired) -> Endpoints {
    Endpoints {
        metadata: desired.metadata(&desired.key.name, Some("master")),
        subsets: None,
    }
}

/// Endpoints in which Patroni keeps a part of its state, with the labels by which it finds them.
pub(in crate::postgres) fn patronis_endpoints(desired: &Desired, name: &str) -> Endpoints {
    Endpoints {
        metadata: desired.metadata(name, None),
        subsets: None,
    }
}

impl Child for Service {
    fn correct(&mut self, wanted: &Self) {
        self.annotations_mut()
            .retain(|key, _| ![IDLE_TIMEOUT, HOSTNAME].contains(&key.as_str()));
        self.annotations_mut().extend(wanted.annotations().clone());
        self.metadata
            .annotations
            .take_if(|annotations| annotations.is_empty());
        if let Some((spec, wanted)) = self.spec.as_mut().zip(wanted.spec.as_ref()) {
            workload::correct_service(spec, wanted);
            spec.load_balancer_source_ranges
                .clone_from(&wanted.load_balancer_source_ranges);
        }
    }
}

/// The master's Service, which Patroni points through the Endpoints, and the replicas'.
pub(in crate::postgres) fn services(desired: &Desired, zone: &str) -> [Service; 2] {
    let spec = &desired.spec;
    let master = spec.enable_master_load_balancer.or(spec.use_load_balancer);
    let replica = spec
        .enable_replica_load_balancer
        .or(spec.replica_load_balancer);
    [("master", "", master), ("replica", "-repl", replica)].map(|(role, suffix, is_balanced)| {
        let name = format!("{}{suffix}", desired.key.name);
        let mut metadata = desired.metadata(&name, Some(role));
        let mut spec = ServiceSpec {
            type_: Some("ClusterIP".into()),
            ports: Some(vec![workload::service_port("postgresql", PORT.into())]),
            selector: (role == "replica").then(|| desired.selector(Some(role))),
            ..Default::default()
        };
        if is_balanced == Some(true) {
            // To Kubernetes, no ranges means everyone.
            let ranges = desired
                .spec
                .allowed_source_ranges
                .clone()
                .filter(|ranges| !ranges.is_empty());
            let host = format!(
                "{}.{}.{zone}",
                &name[desired.team.len() + 1..],
                desired.team
            )
            .to_lowercase();
            spec.type_ = Some("LoadBalancer".into());
            spec.load_balancer_source_ranges =
                Some(ranges.unwrap_or_else(|| vec!["127.0.0.1/32".into()]));
            metadata.annotations = Some(workload::labels([
                (IDLE_TIMEOUT, "3600"),
                (HOSTNAME, &host),
            ]));
        }
        Service {
            metadata,
            spec: Some(spec),
            status: None,
        }
    })
}

/// A Secret's data is never overwritten.
impl Child for Secret {}

pub(in crate::postgres) fn secret(desired: &Desired, user: &str, password: &Password) -> Secret {
    let data = [
        ("username", user.as_bytes()),
        ("password", password.expose()),
    ];
    Secret {
        metadata: desired.metadata(&secret_name(&desired.key.name, user), None),
        type_: Some("Opaque".into()),
        data: Some(
            data.into_iter()
                .map(|(key, value)| (key.into(), ByteString(value.into())))
                .collect(),
        ),
        ..Default::default()
    }
}

pub(in crate::postgres) fn stored_password(secret: &Secret) -> Option<Password> {
    let password = &secret.data.as_ref()?.get("password")?.0;
    (!password.is_empty()).then(|| Password::new(password.clone()))
}

/// Draws a password of letters and digits, each as likely as any other.
pub(in crate::postgres) fn draw_password(random: &dyn Fn(&mut [u8])) -> Password {
    let bytes = std::iter::repeat_with(|| {
        let mut bytes = [0; 512];
        random(&mut bytes);
        bytes
    });
    Password::new(
        bytes
            .flatten()
            .filter(u8::is_ascii_alphanumeric)
            .take(PASSWORD_LENGTH)
            .collect::<Vec<_>>(),
    )
}

impl Child for PodDisruptionBudget {
    fn correct(&mut self, wanted: &Self) {
        let spec = self.spec.get_or_insert_default();
        let wanted = wanted.spec.clone().unwrap_or_default();
        (spec.min_available, spec.max_unavailable, spec.selector) =
            (wanted.min_available, None, wanted.selector);
    }
}

/// The disruption budget. A lone pod has no replica to switch over to, so the budget lets it go
/// while its node is cordoned.
pub(in crate::postgres) fn budget(desired: &Desired, is_cordoned: bool) -> PodDisruptionBudget {
    let is_guarded = desired.instances > i32::from(is_cordoned);
    let spec = PodDisruptionBudgetSpec {
        min_available: Some(IntOrString::Int(is_guarded.into())),
        selector: Some(LabelSelector {
            match_labels: Some(desired.selector(Some("master"))),
            match_expressions: None,
        }),
        ..Default::default()
    };
    let metadata = desired.metadata(&format!("postgres-{}-pdb", desired.key.name), None);
    PodDisruptionBudget {
        metadata,
        spec: Some(spec),
        status: None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{desired, patched};
    use super::*;

    fn types(spec: Value) -> [String; 2] {
        services(&desired(spec), "zone").map(|service| service.spec.unwrap().type_.unwrap())
    }

    #[test]
    fn the_older_switches_count_only_when_the_newer_are_absent() {
        assert_eq!(types(json!({})), ["ClusterIP", "ClusterIP"]);
        let older = json!({"useLoadBalancer": true, "replicaLoadBalancer": true});
        assert_eq!(
            types(patched(&older, json!({"enableMasterLoadBalancer": false}))),
            ["ClusterIP", "LoadBalancer"]
        );
        assert_eq!(
            types(patched(&older, json!({"enableReplicaLoadBalancer": false}))),
            ["LoadBalancer", "ClusterIP"]
        );
    }

    #[test]
    fn a_load_balancer_comes_and_goes_without_touching_the_rest() {
        let [_, plain] = services(&desired(json!({})), "Zone");
        let [_, balanced] = services(
            &desired(json!({"enableReplicaLoadBalancer": true, "allowedSourceRanges": []})),
            "Zone",
        );
        let theirs: Service = patched(
            &plain,
            json!({"metadata": {"annotations": {"note": "x"}}, "spec": {"clusterIP": "10.0.0.9"}}),
        );
        assert_eq!(correction(&plain, &plain), None);

        let on: Service = patched(&theirs, correction(&theirs, &balanced).unwrap());
        assert_eq!(on.annotations()[HOSTNAME], "db-repl.acid.zone");
        assert_eq!(
            on.spec
                .as_ref()
                .unwrap()
                .load_balancer_source_ranges
                .as_deref()
                .unwrap(),
            ["127.0.0.1/32"]
        );
        assert_eq!(
            patched::<Service>(&on, correction(&on, &plain).unwrap()),
            theirs
        );
    }

    #[test]
    fn adoption_keeps_other_owners_and_never_the_new_password() {
        let desired = desired(json!({}));
        let owners = json!([{"uid": "friend"}, {"uid": "manifest"}]);
        let found = patched(
            &secret(&desired, "app", &Password::new("old")),
            json!({"metadata": {"ownerReferences": owners}}),
        );
        let adopted: Secret = patched(
            &found,
            correction(&found, &secret(&desired, "app", &Password::new("new"))).unwrap(),
        );
        let owners: Vec<_> = adopted
            .owner_references()
            .iter()
            .map(|owner| (&*owner.uid, owner.controller))
            .collect();
        assert_eq!(owners, [("friend", None), ("manifest", Some(true))]);
        assert_eq!(stored_password(&adopted), Some(Password::new("old")));
        assert_eq!(
            stored_password(&secret(&desired, "app", &Password::new(""))),
            None
        );
    }

    #[test]
    fn a_password_has_64_letters_and_digits() {
        let password = draw_password(&|bytes| {
            bytes
                .iter_mut()
                .zip((0..=255).cycle())
                .for_each(|(byte, n)| *byte = n)
        });
        assert!(
            password.expose().len() == 64
                && password.expose().iter().all(u8::is_ascii_alphanumeric)
        );
    }

    #[test]
    fn the_budget_lets_the_last_pod_go_at_zero_instances() {
        let running = budget(&desired(json!({})), false);
        let stopped = budget(&desired(json!({"numberOfInstances": 0})), false);
        assert_eq!(
            correction(&running, &stopped),
            Some(json!({"spec": {"minAvailable": 0}}))
        );
        assert_eq!(
            correction(&stopped, &running),
            Some(json!({"spec": {"minAvailable": 1}}))
        );
    }

    #[test]
    fn only_the_replicas_service_has_a_selector() {
        let desired = desired(json!({}));
        let [master, replica] = services(&desired, "zone");
        let ports =
            json!([{"name": "postgresql", "port": 5432, "targetPort": 5432, "protocol": "TCP"}]);
        let selector =
            json!({"application": "spilo", "cluster-name": "acid-db", "spilo-role": "replica"});
        assert_eq!(
            json!(master.spec),
            json!({"type": "ClusterIP", "ports": ports})
        );
        assert_eq!(
            json!(replica.spec),
            json!({"type": "ClusterIP", "ports": ports, "selector": selector})
        );
        assert_eq!(
            json!(replica.labels()),
            patched::<Value>(&selector, json!({"team": "ACID"}))
        );
        assert_eq!(
            (master.name_any(), replica.name_any()),
            ("acid-db".into(), "acid-db-repl".into())
        );
        assert_eq!(
            endpoints(&desired),
            Endpoints {
                metadata: master.metadata,
                subsets: None
            }
        );
    }

    #[test]
    fn a_secret_is_named_after_its_user() {
        let secret = secret(&desired(json!({})), "a_b", &Password::new("x"));
        assert_eq!(
            secret.name_any(),
            "a-b.acid-db.credentials.postgresql.acid.zalan.do"
        );
        assert_eq!(
            (json!(secret.type_), json!(secret.data)),
            (
                json!("Opaque"),
                json!({"username": "YV9i", "password": "eA=="})
            )
        );
    }

    #[test]
    fn the_budget_guards_the_master() {
        let budget = budget(&desired(json!({})), true);
        let master =
            json!({"application": "spilo", "cluster-name": "acid-db", "spilo-role": "master"});
        assert_eq!(budget.name_any(), "postgres-acid-db-pdb");
        assert_eq!(
            json!(budget.spec),
            json!({"minAvailable": 1, "selector": {"matchLabels": master}})
        );
    }
}
