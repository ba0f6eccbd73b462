//! The tables that kubectl shows.
//!
//! Follows `k8s.io/kubernetes/pkg/printers/internalversion/printers.go`.

mod cluster;
mod column;
mod network;
mod pod;
mod storage;
mod workloads;

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::column::Column;
use crate::meta::json::Json;
use crate::meta::status::Result;
use crate::store::resource::Resource;
use crate::strategy::Rules;

/// The `columnDefinitions` and the rows, without their `object`, of objects in the resource's
/// version.
pub(crate) fn render(
    resource: &Resource,
    rules: &dyn Rules,
    objects: &[Value],
    now: Timestamp,
) -> Result<(Value, Vec<Value>)> {
    let is_scale = matches!(objects, [object] if object["kind"] == "Scale" && object["apiVersion"] == "autoscaling/v1");
    if !is_scale && let Some(table) = rules.table(objects, now) {
        return Ok(table);
    }
    let columns = if is_scale {
        workloads::SCALES
    } else {
        columns(&resource.plural)
    };
    let mut rows = Vec::with_capacity(objects.len());
    for object in objects {
        // The columns read the stored version.
        let mut object = Cow::Borrowed(object);
        if !is_scale && rules.converts() {
            rules.convert_to_storage(object.to_mut())?;
        }
        let mut row = json!({"cells": Value::from_iter(columns.iter().map(|column| column.cell(&object, now)))});
        if resource.kind == "Pod" {
            row.put("conditions", pod::row_conditions(&object));
        }
        rows.push(row);
    }
    Ok((columns.iter().map(Column::definition).collect(), rows))
}

fn columns(plural: &str) -> &'static [Column] {
    match plural {
        "apiservices" => cluster::API_SERVICES,
        "certificatesigningrequests" => cluster::SIGNING_REQUESTS,
        "clusterrolebindings" | "rolebindings" => cluster::ROLE_BINDINGS,
        "configmaps" => cluster::CONFIG_MAPS,
        "controllerrevisions" => workloads::REVISIONS,
        "cronjobs" => workloads::CRON_JOBS,
        "csidrivers" => storage::DRIVERS,
        "csinodes" => storage::CSI_NODES,
        "daemonsets" => workloads::DAEMON_SETS,
        "deployments" => workloads::DEPLOYMENTS,
        "deviceclasses" | "resourceclaimtemplates" => cluster::NAME_AND_AGE,
        "endpoints" => network::ENDPOINTS,
        "endpointslices" => network::ENDPOINT_SLICES,
        "events" => cluster::EVENTS,
        "flowschemas" => cluster::FLOW_SCHEMAS,
        "horizontalpodautoscalers" => workloads::AUTOSCALERS,
        "ingressclasses" => network::INGRESS_CLASSES,
        "ingresses" => network::INGRESSES,
        "ipaddresses" => network::IP_ADDRESSES,
        "jobs" => workloads::JOBS,
        "leases" => cluster::LEASES,
        "mutatingwebhookconfigurations" | "validatingwebhookconfigurations" => {
            cluster::WEBHOOK_CONFIGURATIONS
        }
        "namespaces" => cluster::NAMESPACES,
        "networkpolicies" => network::POLICIES,
        "nodes" => cluster::NODES,
        "persistentvolumeclaims" => storage::CLAIMS,
        "persistentvolumes" => storage::VOLUMES,
        "poddisruptionbudgets" => workloads::BUDGETS,
        "pods" => pod::PODS,
        "podtemplates" => workloads::POD_TEMPLATES,
        "priorityclasses" => workloads::PRIORITY_CLASSES,
        "prioritylevelconfigurations" => cluster::PRIORITY_LEVELS,
        "replicasets" => workloads::REPLICA_SETS,
        "replicationcontrollers" => workloads::REPLICATION_CONTROLLERS,
        "resourceclaims" => cluster::RESOURCE_CLAIMS,
        "resourcequotas" => cluster::QUOTAS,
        "resourceslices" => cluster::RESOURCE_SLICES,
        "runtimeclasses" => cluster::RUNTIME_CLASSES,
        "secrets" => cluster::SECRETS,
        "serviceaccounts" => cluster::SERVICE_ACCOUNTS,
        "servicecidrs" => network::SERVICE_CIDRS,
        "services" => network::SERVICES,
        "statefulsets" => workloads::STATEFUL_SETS,
        "storageclasses" => storage::CLASSES,
        "validatingadmissionpolicies" => cluster::ADMISSION_POLICIES,
        "validatingadmissionpolicybindings" => cluster::ADMISSION_POLICY_BINDINGS,
        "volumeattachments" => storage::ATTACHMENTS,
        "volumeattributesclasses" => storage::ATTRIBUTES_CLASSES,
        _ => cluster::PLAIN,
    }
}

/// The time since `time` (RFC 3339) as kubectl shows ages, or `<unknown>` if that is no time.
pub(crate) fn age(time: &str, now: Timestamp) -> String {
    time.parse::<Timestamp>()
        .map_or("<unknown>".into(), |time| {
            duration(now.duration_since(time).as_secs())
        })
}

/// Seconds to about two or three significant figures: `90s`, `5m30s`, `3d4h`.
fn duration(seconds: i64) -> String {
    let two = |large: i64, large_unit: char, small: i64, small_unit: char| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    let minutes = seconds / 60;
    let hours = seconds / 3600;
    let days = seconds / 86_400;
    match seconds {
        ..-1 => "<invalid>".into(),
        -1..120 => format!("{}s", seconds.max(0)),
        _ if minutes < 10 => two(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => two(hours, 'h', minutes % 60, 'm'),
        _ if days < 2 => format!("{hours}h"),
        _ if days < 8 => two(days, 'd', hours % 24, 'h'),
        _ if days < 2 * 365 => format!("{days}d"),
        _ if days < 8 * 365 => two(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn durations_keep_two_or_three_figures() {
        let shown = [
            -2,
            -1,
            119,
            150,
            600,
            3 * 3600 + 60,
            47 * 3600,
            49 * 3600,
            400 * 86_400,
            800 * 86_400,
        ];
        let expected = [
            "<invalid>",
            "0s",
            "119s",
            "2m30s",
            "10m",
            "3h1m",
            "47h",
            "2d1h",
            "400d",
            "2y70d",
        ];
        assert_eq!(shown.map(super::duration), expected);
    }
}
