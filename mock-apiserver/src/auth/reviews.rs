//! The reviews: questions about identity and access that are asked with a POST.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/authorization/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/registry/authentication/tokenreview/storage.go`.

use serde_json::{Value, json};

use super::{Access, rbac, tokens};
use crate::cluster::Cluster;
use crate::kinds::metadata;
use crate::meta::clock::format_time;
use crate::meta::json::{Json, meta, without_empty};
use crate::meta::status::{FieldError, Qualified, Result, Status, aggregate};
use crate::meta::user::{Identity, User};
use crate::strategy::Context;

pub(crate) fn review(cluster: &Cluster, cx: &Context<'_>, mut body: Value) -> Result<Value> {
    body["status"] = match cx.resource.kind.as_str() {
        "SelfSubjectReview" => {
            body["metadata"] = json!({"creationTimestamp": format_time(cx.now)});
            json!({"userInfo": cx.user.to_json()})
        }
        "TokenReview" => review_token(cluster, &body)?,
        "SelfSubjectRulesReview" => {
            let status = review_rules(cluster, cx, body.str("spec.namespace"))?;
            body["metadata"] = json!({});
            body["spec"] = json!({});
            status
        }
        _ => review_access(cluster, cx, &body)?,
    };
    Ok(body)
}

fn review_token(cluster: &Cluster, body: &Value) -> Result<Value> {
    let spec = &body["spec"];
    if spec.str("token").is_empty() {
        return Err(Status::bad_request(
            "token is required for TokenReview in authentication",
        ));
    }
    let audiences = spec.strs("audiences");
    Ok(
        match tokens::authenticate(cluster, spec.str("token"), &audiences) {
            Ok((user, audiences)) => {
                json!({"authenticated": true, "user": user.to_json(), "audiences": audiences})
            }
            Err(why) => {
                let mut sent = body["status"].clone();
                sent.remove("authenticated");
                sent.put("error", why);
                sent
            }
        },
    )
}

fn review_rules(cluster: &Cluster, cx: &Context<'_>, namespace: &str) -> Result<Value> {
    if namespace.is_empty() {
        return Err(Status::bad_request("no namespace on request"));
    }
    let store = &cluster.state().store;
    let (rules, missing) = rbac::held_rules(store, cx.user, namespace);
    let about_resources = rules.iter().filter(|rule| !rule.resources.is_empty()).map(|rule| {
        without_empty(json!({
            "verbs": rule.verbs, "apiGroups": rule.api_groups, "resources": rule.resources, "resourceNames": rule.resource_names,
        }))
    });
    let about_paths = rules.iter().filter(|rule| !rule.urls.is_empty());
    let about_paths =
        about_paths.map(|rule| json!({"verbs": rule.verbs, "nonResourceURLs": rule.urls}));
    let mut status = json!({
        "resourceRules": Value::from_iter(about_resources),
        "nonResourceRules": Value::from_iter(about_paths),
        "incomplete": false,
    });
    if !missing.is_empty() {
        status["evaluationError"] = aggregate(missing).into();
    }
    Ok(status)
}

fn review_access(cluster: &Cluster, cx: &Context<'_>, body: &Value) -> Result<Value> {
    let errors = validate_access_review(cx, body);
    if !errors.is_empty() {
        return Err(Status::invalid(
            Qualified::new(&cx.resource.group, ""),
            "",
            &errors,
        ));
    }
    let spec = &body["spec"];
    let groups = spec.strs("groups").into_iter().map(str::to_owned).collect();
    let subject = User(
        Identity {
            name: spec.str("user").into(),
            groups,
            ..Identity::default()
        }
        .into(),
    );
    let subject = if cx.resource.kind.starts_with("Self") {
        cx.user
    } else {
        &subject
    };
    Ok(decide(cluster, subject, spec))
}

/// The status of an access review with this `spec` about `subject`.
pub(crate) fn decide(cluster: &Cluster, subject: &User, spec: &Value) -> Value {
    let asked = &spec["resourceAttributes"];
    let access = match &spec["nonResourceAttributes"] {
        Value::Null => Access {
            verb: asked.str("verb"),
            group: asked.str("group"),
            resource: asked.str("resource"),
            subresource: asked.str("subresource"),
            namespace: asked.str("namespace"),
            name: asked.str("name"),
            path: None,
        },
        asked => Access {
            verb: asked.str("verb"),
            path: Some(asked.str("path")),
            ..Access::default()
        },
    };
    without_empty(
        match rbac::decide(&cluster.state().store, subject, &access) {
            Ok(grant) => {
                json!({"allowed": true, "reason": grant.map(|grant| format!("RBAC: allowed by {grant}"))})
            }
            Err(reason) => json!({"allowed": false, "reason": reason}),
        },
    )
}

fn validate_access_review(cx: &Context<'_>, body: &Value) -> Vec<FieldError> {
    let spec = &body["spec"];
    let mut errors = Vec::new();
    let resource = &spec["resourceAttributes"];
    let other = &spec["nonResourceAttributes"];
    let shown =
        (!other.is_null()).then(|| json!({"Path": other.str("path"), "Verb": other.str("verb")}));
    if !resource.is_null() && !other.is_null() {
        let why = "cannot be specified in combination with resourceAttributes";
        errors.push(FieldError::invalid(
            "spec.nonResourceAttributes",
            &shown,
            why,
        ));
    } else if resource.is_null() && other.is_null() {
        let why = "exactly one of nonResourceAttributes or resourceAttributes must be specified";
        errors.push(FieldError::invalid("spec.resourceAttributes", other, why));
    }
    if !cx.resource.kind.starts_with("Self")
        && spec.str("user").is_empty()
        && spec.list("groups").is_empty()
    {
        errors.push(FieldError::invalid(
            "spec.user",
            "",
            "at least one of user or group must be specified",
        ));
    }
    for name in ["fieldSelector", "labelSelector"]
        .into_iter()
        .filter(|name| !resource[name].is_null())
    {
        validate_selector(
            &format!("spec.resourceAttributes.{name}"),
            &resource[name],
            &mut errors,
        );
    }
    let local = cx.resource.namespaced;
    if body
        .map("metadata")
        .keys()
        .any(|key| key != "managedFields" && key != "namespace")
    {
        let why = if local {
            "must be empty except for namespace"
        } else {
            "must be empty"
        };
        errors.push(
            FieldError::invalid("metadata", "", why)
                .with_text(metadata::printed(&body["metadata"])),
        );
    }
    if local && !resource.is_null() && resource.str("namespace") != meta(body, "namespace") {
        let why = "must match metadata.namespace";
        errors.push(FieldError::invalid(
            "spec.resourceAttributes.namespace",
            resource.str("namespace"),
            why,
        ));
    }
    if local && !other.is_null() {
        errors.push(FieldError::invalid(
            "spec.nonResourceAttributes",
            &shown,
            "disallowed on this kind of request",
        ));
    }
    errors
}

/// Validates a review's selector. RBAC does not look at it, but it must be well formed.
fn validate_selector(path: &str, selector: &Value, errors: &mut Vec<FieldError>) {
    match (selector.str("rawSelector"), selector.list("requirements")) {
        ("", []) => {
            let why = format!("when {path} is specified, requirements or rawSelector is required");
            errors.push(FieldError::required(format!("{path}.requirements"), why));
        }
        ("", _) | (_, []) => {}
        (raw, _) => {
            let why = "may not specified at the same time as requirements";
            errors.push(FieldError::invalid(format!("{path}.rawSelector"), raw, why));
        }
    }
    for (index, requirement) in selector.list("requirements").iter().enumerate() {
        let values = format!("{path}.requirements[{index}].values");
        errors.push(
            match (requirement.str("operator"), requirement.list("values")) {
                ("In" | "NotIn", []) => FieldError::required(
                    values,
                    "must be specified when `operator` is 'In' or 'NotIn'",
                ),
                ("Exists" | "DoesNotExist", [_, ..]) => FieldError::forbidden(
                    values,
                    "may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
                ),
                _ => continue,
            },
        );
    }
}
