//! NetworkPolicies.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/networking/validation/validation.go`.

use serde_json::{Value, json};

use crate::kinds::field::Field;
use crate::kinds::kind::Kind;
use crate::kinds::metadata;
use crate::kinds::net::{self, Cidr};
use crate::meta::json::Json;

const DIRECTIONS: [(&str, &str); 2] = [("spec.ingress", "from"), ("spec.egress", "to")];

pub(in crate::kinds) static POLICY: Kind = Kind {
    default,
    generation: &["spec"],
    exact_generation: true,
    validate: spec,
    validate_update: |policy, _| spec(policy),
    warn: |policy, _| {
        for (rules, peers) in DIRECTIONS {
            for rule in policy.each(rules) {
                for peer in rule.each(peers) {
                    peer.opt("ipBlock.cidr")
                        .into_iter()
                        .chain(peer.each("ipBlock.except"))
                        .for_each(net::warn_of_cidr);
                }
            }
        }
    },
    ..Kind::PLAIN
};

fn default(policy: &mut Value) {
    for (rules, _) in DIRECTIONS {
        let ports = policy
            .list_mut(rules)
            .iter_mut()
            .flat_map(|rule| rule.list_mut("ports"));
        ports.for_each(|port| port.fill("protocol", "TCP"));
    }
    let types = if policy.has("spec.egress") {
        json!(["Ingress", "Egress"])
    } else {
        json!(["Ingress"])
    };
    policy.fill("spec.policyTypes", types);
}

fn spec(policy: Field) {
    metadata::selector(policy.child("spec.podSelector"));
    for (rules, peers) in DIRECTIONS {
        for rule in policy.each(rules) {
            rule.each("ports").for_each(port);
            rule.each(peers).for_each(peer);
        }
    }
    let types = policy.child("spec.policyTypes");
    if types.list("").len() > 2 {
        return types.invalid("may not specify more than two policyTypes");
    }
    types
        .each("")
        .for_each(|kind| kind.one_of(&["Ingress", "Egress"]));
}

fn port(entry: Field) {
    entry.child("protocol").one_of(&["TCP", "UDP", "SCTP"]);
    match (entry.opt("port"), entry.opt("endPort")) {
        (None, None) => {}
        (None, Some(end)) => end.invalid("may not be specified when `port` is not specified"),
        (Some(port), None) => net::port_or_name(port),
        (Some(port), Some(end)) if port.is_string() => {
            end.invalid("may not be specified when `port` is non-numeric");
            net::port_or_name(port);
        }
        (Some(port), Some(end)) => {
            net::port(port);
            if end.number() < port.number() {
                end.invalid_as(port.number(), "must be greater than or equal to `port`");
            }
            net::port(end);
        }
    }
}

fn peer(peer: Field) {
    metadata::selector(peer.child("podSelector"));
    metadata::selector(peer.child("namespaceSelector"));
    peer.if_set("ipBlock", block);
    match peer.map("").len() {
        0 => peer.required("must specify a peer"),
        2.. if peer.has("ipBlock") => {
            peer.forbidden("may not specify both ipBlock and another peer")
        }
        _ => {}
    }
}

fn block(block: Field) {
    block.child("cidr").required_syntax(net::cidr);
    let Some(outer) = Cidr::parse(block.str("cidr")) else {
        return;
    };
    for except in block.each("except") {
        except.syntax(net::cidr);
        if Cidr::parse(except.text())
            .is_some_and(|inner| !outer.contains(inner.network()) || outer.prefix >= inner.prefix)
        {
            except.invalid("must be a strict subset of `cidr`");
        }
    }
}
