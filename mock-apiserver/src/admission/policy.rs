//! ValidatingAdmissionPolicies: the checks of a validating webhook, written in CEL and run in the
//! server.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/policy/validating/dispatcher.go`.

use std::sync::Arc;

use serde_json::{Value, json};
use understudy_cel::Val;

use super::expression::Activation;
use super::hook::Hook;
use super::shown::Shown;
use super::{Admission, GROUP};
use crate::cluster::registry::NAMESPACES;
use crate::kinds::metadata::selects;
use crate::meta::json::Json;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, aggregate};

const POLICIES: Qualified<'_> = Qualified::new(GROUP, "validatingadmissionpolicies");
const BINDINGS: Qualified<'_> = Qualified::new(GROUP, "validatingadmissionpolicybindings");

/// A validation that does not hold, or cannot be evaluated.
struct Violation {
    message: String,
    reason: String,
}

pub(super) fn enforce(admission: &Admission<'_>, object: &Value) -> Result<()> {
    let cx = admission.cx;
    if [POLICIES, BINDINGS].contains(&cx.resource.qualified())
        || !cx.runs(Plugin::ValidatingAdmissionPolicy)
    {
        return Ok(());
    }
    let mut verdict = Ok(());
    for binding in cx.list(BINDINGS, "") {
        let Some(bound) = binding.parsed::<Value>().map(|binding| &binding["spec"]) else {
            continue;
        };
        let Some(policy) = cx.get(POLICIES, "", bound.str("policyName")) else {
            continue;
        };
        let Some(spec) = policy.parsed::<Value>().map(|policy| &policy["spec"]) else {
            continue;
        };
        let Some(hook) = Hook::selecting(&spec["matchConstraints"], admission, object) else {
            continue;
        };
        if bound.has("matchResources")
            && Hook::selecting(&bound["matchResources"], admission, object).is_none()
        {
            continue;
        }
        let source = format!(
            "ValidatingAdmissionPolicy '{}' with binding '{}'",
            policy.name, binding.name
        );
        let actions = bound.strs("validationActions");
        for violation in violations(&hook, spec, bound, object)? {
            if actions.contains(&"Warn") {
                cx.warn(format!(
                    "Validation failed for {source}: {}",
                    violation.message
                ));
            }
            if actions.contains(&"Deny") {
                verdict = verdict.and(Err(denial(&hook, object, &source, violation)));
            }
        }
    }
    verdict
}

fn violations(
    hook: &Hook<'_>,
    policy: &Value,
    binding: &Value,
    object: &Value,
) -> Result<Vec<Violation>> {
    let cx = hook.admission.cx;
    let all_parameters = match parameters(hook, policy, &binding["paramRef"]) {
        Ok(all) => all,
        Err(why) => {
            return Ok(
                failure(policy, format!("failed to configure binding: {why}"))
                    .into_iter()
                    .collect(),
            );
        }
    };
    let mut scope = hook.activation(&Shown::new(hook.admission, &hook.target, object)?);
    let namespace = cx
        .get(NAMESPACES, "", cx.namespace)
        .map(|namespace| namespace.value());
    scope.variables.insert(
        "namespaceObject".into(),
        Val::from(&namespace.unwrap_or_default()),
    );
    let mut found = Vec::new();
    for parameters in all_parameters {
        scope
            .variables
            .insert("params".into(), Val::from(&parameters));
        found.extend(check(policy, &mut scope));
    }
    Ok(found)
}

/// The objects that the policy is evaluated with, once each. A policy without parameters has the
/// one null.
fn parameters(hook: &Hook<'_>, policy: &Value, reference: &Value) -> Result<Vec<Value>, String> {
    let cx = hook.admission.cx;
    if !policy.has("paramKind") || reference.is_null() {
        return Ok(vec![Value::Null]);
    }
    let api_version = policy.str("paramKind.apiVersion");
    let kind = policy.str("paramKind.kind");
    let resource = hook.admission.cluster.resource_of(api_version, kind);
    let resource = resource.ok_or_else(|| {
        format!("failed to find resource referenced by paramKind: '{api_version}, Kind={kind}'")
    })?;
    let namespace = match reference.str("namespace") {
        "" if resource.namespaced => cx.namespace,
        namespace => namespace,
    };
    if resource.namespaced && namespace.is_empty() {
        return Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources".into());
    }
    let candidates = match reference.str("name") {
        "" => cx.list(resource.qualified(), namespace),
        name => Vec::from_iter(cx.get(resource.qualified(), namespace, name)),
    };
    let mut found: Vec<Value> = candidates
        .iter()
        .map(|candidate| candidate.value())
        .collect();
    found.retain(|found| {
        !reference.has("selector") || selects(&reference["selector"], &found["metadata"]["labels"])
    });
    if found.is_empty() && reference["parameterNotFoundAction"] == "Deny" {
        return Err(
            "no params found for policy binding with `Deny` parameterNotFoundAction".into(),
        );
    }
    Ok(found)
}

fn check(policy: &Value, scope: &mut Activation<'_>) -> Vec<Violation> {
    let mut errors = Vec::new();
    for condition in policy.list("matchConditions") {
        match scope.evaluate(condition.str("expression")) {
            Ok(Val::Bool(true)) => {}
            Ok(_) => return Vec::new(),
            Err(why) => errors.push(why),
        }
    }
    if !errors.is_empty() {
        return failure(policy, aggregate(errors)).into_iter().collect();
    }
    // A variable that cannot be evaluated is left out, and so fails only the expressions that use
    // it.
    let mut variables: Vec<(Val, Val)> = Vec::new();
    scope
        .variables
        .insert("variables".into(), Val::from(&json!({})));
    for variable in policy.list("variables") {
        if let Ok(value) = scope.evaluate(variable.str("expression")) {
            variables.push((Val::String(Arc::from(variable.str("name"))), value));
            scope
                .variables
                .insert("variables".into(), Val::map(variables.clone()));
        }
    }
    let mut found = Vec::new();
    for validation in policy.list("validations") {
        match scope.evaluate(validation.str("expression")) {
            Ok(Val::Bool(true)) => {}
            Ok(_) => found.push(Violation {
                message: message(validation, scope),
                reason: validation.str("reason").into(),
            }),
            Err(why) => found.extend(failure(policy, why)),
        }
    }
    found
}

fn message(validation: &Value, scope: &Activation<'_>) -> String {
    let computed = match validation.str("messageExpression") {
        "" => None,
        expression => scope.evaluate(expression).ok(),
    };
    let texts = [
        computed.as_ref().and_then(Val::as_str).unwrap_or_default(),
        validation.str("message"),
    ];
    let text = texts
        .into_iter()
        .map(str::trim)
        .find(|text| !text.is_empty() && !text.contains('\n'));
    text.map_or_else(
        || format!("failed expression: {}", validation.str("expression").trim()),
        str::to_owned,
    )
}

/// The violation that an error counts as, unless the policy's `failurePolicy` ignores it.
fn failure(policy: &Value, message: String) -> Option<Violation> {
    (policy["failurePolicy"] != "Ignore").then_some(Violation {
        message,
        reason: String::new(),
    })
}

fn denial(hook: &Hook<'_>, object: &Value, source: &str, violation: Violation) -> Status {
    let (code, reason) = match violation.reason.as_str() {
        reason @ "Unauthorized" => (401, reason),
        reason @ "Forbidden" => (403, reason),
        reason @ "RequestEntityTooLarge" => (413, reason),
        _ => (422, "Invalid"),
    };
    let why = format!("{source} denied request: {}", violation.message);
    let forbidden = Status::forbidden(
        hook.admission.cx.resource.qualified(),
        hook.subject(object),
        &why,
    );
    Status {
        code,
        reason: reason.into(),
        ..forbidden.with_cause("", why, "")
    }
}
