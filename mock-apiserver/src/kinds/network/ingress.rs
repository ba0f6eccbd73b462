//! Ingresses and their classes.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/networking/validation/validation.go`.

use serde_json::Value;

use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, Revalidation};
use crate::kinds::{admission, metadata, net};
use crate::meta::json::Json;
use crate::meta::names;

pub(in crate::kinds) const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

pub(in crate::kinds) static INGRESS: Kind = Kind {
    admit: admission::default_ingress_class,
    validate: |ingress| {
        spec(ingress.child("spec"));
        let annotation = &ingress.at("metadata.annotations")[CLASS_ANNOTATION];
        if !annotation.is_null()
            && ingress.has("spec.ingressClassName")
            && annotation != ingress.at("spec.ingressClassName")
        {
            let field = ingress.named("annotations.kubernetes.io/ingress.class", annotation);
            field.invalid("must match `ingressClassName` when both are specified");
        }
    },
    revalidation: Revalidation::Never,
    validate_update: |ingress, _| {
        metadata::check(ingress, names::dns_subdomain);
        spec(ingress.child("spec"));
    },
    validate_status: |ingress, _| {
        for point in ingress.each("status.loadBalancer.ingress") {
            point.child("ip").optional_syntax(net::ip);
            point.if_filled("hostname", net::host_name);
        }
    },
    warn,
    warn_status: |ingress| {
        ingress
            .each("status.loadBalancer.ingress")
            .for_each(|point| net::warn_of_ip(point.child("ip")))
    },
    ..Kind::CONTROLLED
};

pub(in crate::kinds) static CLASS: Kind = Kind {
    default: |class| {
        class.edit("spec.parameters", |parameters| {
            parameters.fill("scope", "Cluster")
        })
    },
    generation: &["spec"],
    validate: class,
    revalidation: Revalidation::Last,
    validate_update: |class, old| class.immutable_text("spec.controller", old),
    ..Kind::PLAIN
};

fn warn(ingress: Field, old: Option<&Value>) {
    if old.is_none()
        && ingress
            .map("metadata.annotations")
            .contains_key(CLASS_ANNOTATION)
        && !ingress.has("spec.ingressClassName")
    {
        ingress.warn_plainly(format_args!(
            "annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead"
        ));
    }
}

fn host(host: Field) {
    host.syntax(if host.text().contains('*') {
        names::wildcard_subdomain
    } else {
        names::dns_subdomain
    });
}

fn spec(spec: Field) {
    if !spec.has("rules") && !spec.has("defaultBackend") {
        spec.invalid_as(
            spec.child("rules").as_sent(),
            "either `defaultBackend` or `rules` must be specified",
        );
    }
    spec.if_set("defaultBackend", backend);
    for rule in spec.each("rules") {
        if let Some(name) = rule.filled("host") {
            if net::parse_ip(name.text()).is_some() {
                name.invalid("must be a DNS name, not an IP address");
            }
            host(name);
        }
        if rule.has("http") {
            rule.child("http.paths").require();
        }
        rule.each("http.paths").for_each(path);
    }
    for tls in spec.each("tls") {
        tls.each("hosts").for_each(host);
        tls.child("secretName")
            .optional_syntax(names::dns_subdomain);
    }
    spec.if_set("ingressClassName", |name| name.syntax(names::dns_subdomain));
}

fn path(route: Field) {
    let Some(kind) = route.opt("pathType") else {
        return route
            .child("pathType")
            .required("pathType must be specified");
    };
    let path = route.child("path");
    let strict = matches!(kind.text(), "Exact" | "Prefix");
    if kind.check_one_of(&["Exact", "ImplementationSpecific", "Prefix"])
        && !path.text().starts_with('/')
        && (strict || !path.is_zero())
    {
        path.invalid("must be an absolute path");
    }
    for sequence in ["//", "/./", "/../", "%2f", "%2F"]
        .iter()
        .filter(|sequence| strict && path.text().contains(**sequence))
    {
        path.invalid(format_args!("must not contain '{sequence}'"));
    }
    for suffix in ["/..", "/."]
        .iter()
        .filter(|suffix| strict && path.text().ends_with(**suffix))
    {
        path.invalid(format_args!("cannot end with '{suffix}'"));
    }
    backend(route.child("backend"));
}

fn backend(backend: Field) {
    match (backend.opt("resource"), backend.opt("service")) {
        (Some(_), Some(_)) => {
            backend.invalid_as("", "cannot set both resource and service backends")
        }
        (Some(resource), None) => reference(resource),
        (None, Some(service)) => {
            service.child("name").required_syntax(names::dns_1035_label);
            match (service.filled("port.name"), service.filled("port.number")) {
                (Some(_), Some(_)) => {
                    backend.invalid_as("", "cannot set both port name & port number")
                }
                (Some(port), None) | (None, Some(port)) => net::port_or_name(port),
                (None, None) => backend.required("port name or number is required"),
            }
        }
        (None, None) => backend.invalid_as("", "resource or service backend is required"),
    }
}

fn reference(reference: Field) {
    reference.if_set("apiGroup", |group| group.syntax(names::dns_subdomain));
    reference.child("kind").required_syntax(names::path_segment);
    reference.child("name").required_syntax(names::path_segment);
}

fn class(class: Field) {
    class.child("spec.controller").at_most_bytes(250);
    class.child("spec.controller").domain_prefixed_path();
    let Some(parameters) = class.opt("spec.parameters") else {
        return;
    };
    reference(parameters);
    parameters.child("scope").one_of(&["Cluster", "Namespace"]);
    match (parameters.str("scope"), parameters.opt("namespace")) {
        ("Namespace", Some(namespace)) => namespace.syntax(names::dns_label),
        ("Namespace", None) => parameters
            .child("namespace")
            .required("`parameters.scope` is set to 'Namespace'"),
        ("Cluster", Some(namespace)) => {
            namespace.forbidden("`parameters.scope` is set to 'Cluster'")
        }
        _ => {}
    }
}
