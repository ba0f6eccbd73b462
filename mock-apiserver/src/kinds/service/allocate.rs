//! Allocation of a Service's IP families, cluster IP and node ports. The stored Services are the
//! only record.
//!
//! As on the real server, a dry run gets placeholders, and is not told that an address is taken.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/service/storage/alloc.go`.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::{has_cluster_ip, has_health_check, has_node_ports, is_balanced, node_ports, validate};
use crate::kinds::field::{self, Field};
use crate::kinds::net;
use crate::meta::json::Json;
use crate::meta::settings::address_in;
use crate::meta::status::{Qualified, Result, Status};
use crate::strategy::Context;

/// A dry run's node ports count on from this one, unless it names one itself.
const PLACEHOLDER_PORT: i64 = 32768;

/// The cluster IP and the node ports of a Service.
pub(super) fn held(service: &Value) -> Vec<String> {
    let spec = &service["spec"];
    let ports = node_ports(spec)
        .into_iter()
        .chain(spec["healthCheckNodePort"].as_i64());
    let ip = net::parse_ip(spec.str("clusterIP"));
    ports
        .map(|port| port.to_string())
        .chain(ip.map(|ip| ip.to_string()))
        .collect()
}

/// Allocates all that a Service needs. `old` is its spec before an update.
pub(super) fn all(cx: &Context<'_>, service: &mut Value, old: Option<&Value>) -> Result<()> {
    let [name, uid] = ["metadata.name", "metadata.uid"].map(|path| service.str(path).to_owned());
    let old = old.unwrap_or(&Value::Null);
    let mut pool = Pool {
        cx,
        name: &name,
        uid: &uid,
        updating: !old.is_null(),
        claimed: Vec::new(),
    };
    if has_cluster_ip(&service["spec"]) {
        pool.families(service, old)?;
        if !old.has("clusterIP") {
            pool.cluster_ip(service)?;
        }
    }
    if has_node_ports(&service["spec"]) {
        pool.node_ports(service, old)?;
    }
    if has_health_check(&service["spec"]) && !has_health_check(old) {
        let port = match service.int("spec.healthCheckNodePort") {
            0 => pool.draw_port()?,
            port => pool.claim_port(port).map_err(|why| {
                Status::internal(format_args!(
                    "failed to allocate requested HealthCheck NodePort {port}: {why}"
                ))
            })?,
        };
        service.put("spec.healthCheckNodePort", port);
    }
    Ok(())
}

/// How much of a range's low end is left to those who choose a value themselves, until the rest is
/// used up.
fn reserved(size: i64, share: i64, most: i64) -> i64 {
    if size <= 16 {
        0
    } else {
        (size / share).clamp(16, most)
    }
}

struct Pool<'a> {
    cx: &'a Context<'a>,
    name: &'a str,
    uid: &'a str,
    updating: bool,
    /// The node ports that this request has taken.
    claimed: Vec<i64>,
}

impl Pool<'_> {
    fn refuse(&self, service: &Value, check: impl FnOnce(Field<'_>)) -> Result<()> {
        let errors = field::errors(service, |service| check(service.child("spec")));
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Status::invalid(
                Qualified::new("", "Service"),
                self.name,
                &errors,
            ))
        }
    }

    /// The values of `range`, from a place that depends on the uid: a Service that is made again
    /// gets new ones. Each update starts at a new place, so a Service does not get back what it
    /// gave up. The first `reserved` values come last.
    fn candidates(
        &self,
        range: RangeInclusive<i64>,
        reserved: i64,
        salt: usize,
    ) -> impl Iterator<Item = i64> + use<> {
        let first = range.start() + reserved;
        let count = range.end() - first + 1;
        let draw = if self.updating {
            self.cx
                .cluster
                .random()
                .next(&["allocation", self.cx.namespace, self.name])
        } else {
            self.cx.draw(&format!("{}/{salt}", self.uid))
        };
        let start = (draw % count as u64) as i64;
        (0..count)
            .map(move |step| first + (start + step) % count)
            .chain(*range.start()..first)
    }

    fn families(&self, service: &mut Value, old: &Value) -> Result<()> {
        let spec = service.slot("spec");
        let unmanaged = spec["clusterIP"] == "None" && !spec.has("selector");
        let policy = old["ipFamilyPolicy"].as_str().unwrap_or(if unmanaged {
            "RequireDualStack"
        } else {
            "SingleStack"
        });
        spec.fill("ipFamilyPolicy", policy);
        self.refuse(service, validate::cluster_ips)?;
        let single = service.str("spec.ipFamilyPolicy") == "SingleStack";
        self.refuse(service, |spec| {
            if !single && old.list("ipFamilies").len() > 1 && spec.list("ipFamilies").len() == 1 {
                spec.child("ipFamilyPolicy")
                    .invalid("must be 'SingleStack' to release the secondary IP family");
            }
        })?;
        if single
            && old.list("ipFamilies").len() > 1
            && service["spec"]["ipFamilies"] == old["ipFamilies"]
        {
            service.put("spec.ipFamilies", old.list("ipFamilies")[..1].to_vec());
        }
        self.refuse(service, |spec| {
            for (list, what) in [("clusterIPs", "cluster IPs"), ("ipFamilies", "IP families")] {
                if single && spec.list(list).len() == 2 {
                    let detail = format_args!(
                        "must be 'RequireDualStack' or 'PreferDualStack' when multiple {what} are specified"
                    );
                    spec.child("ipFamilyPolicy").invalid(detail);
                }
            }
            for ip in spec.each("clusterIPs").skip(spec.list("ipFamilies").len()).filter(|ip| ip.text().contains(':')) {
                ip.invalid_as(&spec["clusterIPs"], "IPv6 is not configured on this cluster");
            }
        })?;
        if !unmanaged {
            self.refuse(service, |spec| {
                if spec["ipFamilyPolicy"] == "RequireDualStack" {
                    spec.child("ipFamilyPolicy")
                        .invalid("this cluster is not configured for dual-stack services");
                }
                let missing = spec
                    .each("ipFamilies")
                    .filter(|family| family.text() != "IPv4");
                missing.for_each(|family| family.invalid("not configured on this cluster"));
            })?;
        }
        service.fill("spec.ipFamilies", json!(["IPv4"]));
        if let ([only], true) = (service.list("spec.ipFamilies"), unmanaged && !single) {
            service.push(
                "spec.ipFamilies",
                if only == "IPv4" { "IPv6" } else { "IPv4" },
            );
        }
        Ok(())
    }

    fn cluster_ip(&self, service: &mut Value) -> Result<()> {
        let range = self.cx.cluster.settings().service_range;
        let addresses = 1 << (32 - range.prefix);
        let wanted = service.str("spec.clusterIP");
        if wanted.is_empty() {
            let address = |host: i64| address_in(range, host).to_string();
            let free = if self.cx.dry_run {
                Some(address(0))
            } else {
                self.candidates(1..=addresses - 2, reserved(addresses, 16, 256), 0)
                    .map(address)
                    .find(|ip| !self.cx.is_allocated(ip))
            };
            let ip = free
                .ok_or_else(|| Status::internal("failed to allocate a serviceIP: range is full"))?;
            service.put("spec.clusterIPs", json!([ip]));
            service.put("spec.clusterIP", ip);
            return Ok(());
        }
        let Some(std::net::IpAddr::V4(ip)) = net::parse_ip(wanted) else {
            return Ok(());
        };
        let ends = [0, addresses - 1].map(|host| address_in(range, host));
        let outside = !range.contains(ip.into()) || ends.contains(&ip);
        let why = match (outside, self.cx.dry_run) {
            (true, true) => {
                format!(
                    "the provided IP ({ip}) is not in the valid range. The range of valid IPs is {}/{}",
                    range.ip, range.prefix
                )
            }
            (true, false) => "the provided network does not match the current range".into(),
            (false, false) if self.cx.is_allocated(&ip.to_string()) => {
                "provided IP is already allocated".into()
            }
            (false, _) => return Ok(()),
        };
        self.refuse(service, |spec| {
            spec.child("clusterIPs")
                .invalid(format_args!("failed to allocate IP {wanted}: {why}"))
        })
    }

    fn claim_port(&mut self, port: i64) -> Result<i64, String> {
        let ports = &self.cx.cluster.settings().node_ports;
        if !ports.contains(&port) && !self.cx.dry_run {
            let (first, last) = (ports.start(), ports.end());
            return Err(format!(
                "provided port is not in the valid range. The range of valid ports is {first}-{last}"
            ));
        }
        if self.claimed.contains(&port) || self.cx.is_allocated(&port.to_string()) {
            return Err("provided port is already allocated".into());
        }
        self.claimed.push(port);
        Ok(port)
    }

    fn draw_port(&mut self) -> Result<i64> {
        let free = if self.cx.dry_run {
            let highest = self.claimed.iter().map(|port| (*port).max(0)).max();
            let port = highest.unwrap_or(PLACEHOLDER_PORT) + 1;
            self.claimed.push(port);
            Some(port)
        } else {
            let ports = self.cx.cluster.settings().node_ports.clone();
            let reserved = reserved(ports.end() - ports.start() + 1, 32, 128);
            self.candidates(ports, reserved, self.claimed.len() + 1)
                .find_map(|port| self.claim_port(port).ok())
        };
        free.ok_or_else(|| Status::internal("failed to allocate a nodePort: range is full"))
    }

    /// Allocates a Service's node ports. In a new Service, ports with one number (and so of
    /// different protocols) share a node port.
    fn node_ports(&mut self, service: &mut Value, old: &Value) -> Result<()> {
        let draws =
            !is_balanced(&service["spec"]) || service.flag("spec.allocateLoadBalancerNodePorts");
        let held = node_ports(old);
        for index in 0..service.list("spec.ports").len() {
            let ports = service.list("spec.ports");
            let twin = |other: &&Value| {
                old.is_null() && other["port"] == ports[index]["port"] && other.has("nodePort")
            };
            let wanted = match ports[index].int("nodePort") {
                0 if !draws => continue,
                0 => ports
                    .iter()
                    .find(twin)
                    .map_or(0, |twin| twin.int("nodePort")),
                wanted => wanted,
            };
            let shared = ports[..index]
                .iter()
                .any(|other| other["nodePort"] == wanted && (!old.is_null() || twin(&other)));
            let protocol = ports[index].str("protocol");
            if !old.is_null()
                && ports[..index]
                    .iter()
                    .any(|other| other["nodePort"] == wanted && other["protocol"] == protocol)
            {
                return Err(Status::untyped(format!(
                    "duplicate nodePort: {{{protocol} {wanted}}}"
                )));
            }
            let port = if wanted == 0 {
                self.draw_port()?
            } else {
                wanted
            };
            if wanted != 0
                && !shared
                && !held.contains(&wanted)
                && let Err(why) = self.claim_port(wanted)
            {
                return self.refuse(service, |spec| {
                    spec.item("ports", index)
                        .child("nodePort")
                        .invalid_as(wanted, why)
                });
            }
            service.list_mut("spec.ports")[index].put("nodePort", port);
        }
        Ok(())
    }
}
