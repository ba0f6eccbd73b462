//! The rules of the built-in kinds: defaults, admission, validation, warnings and tables.
//!
//! Each kind is a [`Kind`], which says how it differs from one that is merely stored. Rules read
//! and write plain JSON as the schema leaves it, so a field that Go omits when empty is absent.
//! Feature gates are as in a default 1.34 cluster. Messages, field paths and their order are the
//! real server's, oddities included.
//!
//! To read one kind, start at its `static` in [`rules_for`]. [`Json`](crate::meta::json::Json)
//! reads and changes objects by path, and [`field::Field`] reports faults under a path.

mod admission;
mod api_service;
mod apps;
mod autoscaling;
mod batch;
mod certificates;
mod cluster;
mod config;
mod device;
mod diff;
mod disruption_budget;
mod event;
mod field;
mod flow_control;
mod internal_types;
mod kind;
mod limits;
pub(crate) mod metadata;
mod net;
mod network;
mod pod;
mod policy;
mod rbac;
mod resources;
mod service;
mod storage;
pub(crate) mod table;
pub(crate) mod usage;
mod webhook;

use std::sync::Arc;

pub(crate) use self::admission::quota::charge as charge_quotas;
use self::kind::Kind;
pub(crate) use self::webhook::client_errors;
use crate::strategy::Rules;

/// The rules of a built-in resource.
pub(crate) fn rules_for(group: &str, version: &str, plural: &str) -> Arc<dyn Rules> {
    Arc::new(match plural {
        "apiservices" => &api_service::API_SERVICE,
        "bindings" => &pod::BINDING,
        "certificatesigningrequests" => &certificates::SIGNING_REQUEST,
        "clusterrolebindings" | "rolebindings" => &rbac::BINDING,
        "clusterroles" | "roles" => &rbac::ROLE,
        "configmaps" => &config::CONFIG_MAP,
        "controllerrevisions" => &apps::REVISION,
        "cronjobs" => &batch::CRON_JOB,
        "csidrivers" => &storage::csi::DRIVER,
        "csinodes" => &storage::csi::NODE,
        "csistoragecapacities" => &storage::csi::CAPACITY,
        "daemonsets" => &apps::daemon_set::DAEMON_SET,
        "deployments" => &apps::deployment::DEPLOYMENT,
        "deviceclasses" => &device::CLASS,
        "endpoints" => &service::endpoints::ENDPOINTS,
        "endpointslices" => &service::endpoints::SLICE,
        "events" if group.is_empty() => &event::CORE,
        "events" => &event::GROUPED,
        "flowschemas" => &flow_control::SCHEMA,
        "horizontalpodautoscalers" if version == "v1" => &autoscaling::V1,
        "horizontalpodautoscalers" => &autoscaling::V2,
        "ingressclasses" => &network::ingress::CLASS,
        "ingresses" => &network::ingress::INGRESS,
        "ipaddresses" => &network::address::IP_ADDRESS,
        "jobs" => &batch::JOB,
        "leases" => &cluster::LEASE,
        "limitranges" => &limits::RANGE,
        "mutatingwebhookconfigurations" => &webhook::MUTATING,
        "namespaces" => &cluster::namespace::NAMESPACE,
        "networkpolicies" => &network::policy::POLICY,
        "nodes" => &cluster::node::NODE,
        "persistentvolumeclaims" => &storage::claim::CLAIM,
        "persistentvolumes" => &storage::volume::VOLUME,
        "poddisruptionbudgets" => &disruption_budget::BUDGET,
        "pods" => &pod::POD,
        "podtemplates" => &pod::TEMPLATE,
        "priorityclasses" => &cluster::classes::PRIORITY_CLASS,
        "prioritylevelconfigurations" => &flow_control::LEVEL,
        "replicasets" => &apps::replica_set::REPLICA_SET,
        "replicationcontrollers" => &apps::replica_set::CONTROLLER,
        "resourceclaims" => &device::claim::CLAIM,
        "resourceclaimtemplates" => &device::claim::TEMPLATE,
        "resourcequotas" => &limits::QUOTA,
        "resourceslices" => &device::slice::SLICE,
        "runtimeclasses" => &cluster::classes::RUNTIME_CLASS,
        "secrets" => &config::SECRET,
        "serviceaccounts" => &cluster::SERVICE_ACCOUNT,
        "servicecidrs" => &network::address::SERVICE_CIDR,
        "services" => &service::SERVICE,
        "statefulsets" => &apps::stateful_set::STATEFUL_SET,
        "storageclasses" => &storage::class::CLASS,
        "validatingadmissionpolicies" => &policy::POLICY,
        "validatingadmissionpolicybindings" => &policy::BINDING,
        "validatingwebhookconfigurations" => &webhook::VALIDATING,
        "volumeattachments" => &storage::csi::ATTACHMENT,
        "volumeattributesclasses" => &storage::class::ATTRIBUTES_CLASS,
        _ => &Kind::PLAIN,
    })
}
