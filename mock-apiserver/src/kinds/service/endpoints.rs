//! Endpoints and EndpointSlices.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/apis/discovery/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::kinds::field::Field;
use crate::kinds::kind::{self, Kind, Revalidation};
use crate::kinds::{metadata, net};
use crate::meta::json::Json;
use crate::meta::names;

pub(in crate::kinds) static ENDPOINTS: Kind = Kind {
    default: |endpoints| {
        let ports = endpoints
            .list_mut("subsets")
            .iter_mut()
            .flat_map(|subset| subset.list_mut("ports"));
        ports.for_each(|port| port.fill_zero("protocol", "TCP"));
    },
    validate: |endpoints| endpoints.each("subsets").for_each(subset),
    warn: |endpoints, _| {
        for subset in endpoints.each("subsets") {
            subset
                .each("addresses")
                .chain(subset.each("notReadyAddresses"))
                .for_each(|one| net::warn_of_ip(one.child("ip")));
        }
    },
    creates_on_update: true,
    ..Kind::PLAIN
};

pub(in crate::kinds) static SLICE: Kind = Kind {
    default: |slice| {
        for port in slice.list_mut("ports") {
            port.fill("name", "");
            port.fill("protocol", "TCP");
        }
    },
    generation: &["addressType", "endpoints", "ports", "metadata.labels"],
    prepare: |_, slice, old| {
        kind::raise_generation_for("endpoints", slice, old);
        slice
            .list_mut("endpoints")
            .iter_mut()
            .for_each(|endpoint| endpoint.unset("deprecatedTopology"));
        Ok(())
    },
    plain_metadata_update: Some(""),
    validate: |new| slice(new, true),
    revalidation: Revalidation::Never,
    validate_update: |new, old| {
        metadata::check(new, names::dns_subdomain);
        slice(new, new["endpoints"] != old["endpoints"]);
        new.immutable_text("addressType", old);
    },
    warn: warn_of_slice,
    ..Kind::PLAIN
};

fn subset(subset: Field) {
    if !subset.has("addresses") && !subset.has("notReadyAddresses") {
        subset.required("must specify `addresses` or `notReadyAddresses`");
    }
    for address in subset
        .each("addresses")
        .chain(subset.each("notReadyAddresses"))
    {
        address.child("ip").syntax(net::ip);
        address.child("hostname").optional_syntax(names::dns_label);
        address.if_set("nodeName", |name| name.syntax(names::dns_subdomain));
        net::routable_ip(address.child("ip"));
    }
    for port in subset.each("ports") {
        if port.has("name") || subset.list("ports").len() > 1 {
            port.child("name").required_syntax(names::dns_label);
        }
        net::port(port.child("port"));
        protocols(port);
    }
}

fn protocols(port: Field) {
    port.child("protocol").one_of(&net::PROTOCOLS);
    port.if_set("appProtocol", |protocol| {
        protocol.syntax(names::qualified_name)
    });
}

fn slice(slice: Field, new_endpoints: bool) {
    slice
        .child("addressType")
        .required_one_of(&["FQDN", "IPv4", "IPv6"]);

    let mut seen = BTreeSet::new();
    for port in slice.each("ports") {
        port.child("name").optional_syntax(names::dns_label);
        port.child("name").unique(&mut seen);
        protocols(port);
    }
    if new_endpoints && slice.child("endpoints").at_most_items(1000) {
        slice
            .each("endpoints")
            .for_each(|one| endpoint(one, slice.str("addressType")));
    }
}

fn endpoint(endpoint: Field, family: &str) {
    let addresses = endpoint.child("addresses");
    if addresses.is_zero() {
        addresses.required("must contain at least 1 address");
    }
    addresses.at_most_items(100);
    for address in addresses.each("") {
        match (family, net::parse_ip(address.text())) {
            ("IPv4" | "IPv6", None) => address.syntax(net::ip),
            ("IPv4" | "IPv6", Some(ip)) => {
                if ip.is_ipv4() != (family == "IPv4") {
                    addresses
                        .invalid_as(address.text(), format_args!("must be an {family} address"));
                }
                net::routable_ip(address);
            }
            ("FQDN", _) => address.required_syntax(names::fully_qualified),
            _ => {}
        }
    }
    endpoint.if_set("nodeName", |name| name.syntax(names::dns_subdomain));
    metadata::labels(endpoint.child("deprecatedTopology"));
    endpoint.if_set("hostname", |name| name.syntax(names::dns_label));
    for (list, syntax) in [
        ("hints.forZones", names::label_value as names::Syntax),
        ("hints.forNodes", names::dns_subdomain),
    ] {
        let mut seen = BTreeSet::new();
        for hint in endpoint
            .each(list)
            .take(if endpoint.child(list).at_most_items(8) {
                8
            } else {
                0
            })
        {
            hint.child("name").unique(&mut seen);
            hint.child("name").syntax(syntax);
        }
    }
}

fn warn_of_slice(slice: Field, _: Option<&Value>) {
    if slice["addressType"] == "FQDN" {
        return slice.warn_plainly("spec.addressType: FQDN endpoints are deprecated");
    }
    slice
        .each("endpoints")
        .for_each(|endpoint| endpoint.each("addresses").for_each(net::warn_of_ip));
}
