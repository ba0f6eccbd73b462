//! Admission that users configure: webhooks, called on loopback, and validating policies.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/webhook/mutating/dispatcher.go` and
//! `k8s.io/apiserver/pkg/admission/plugin/webhook/validating/dispatcher.go`.

mod expression;
mod hook;
mod policy;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hook::Hook;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::cluster::registry::Target;
use crate::cluster::webhooks::WebhookPhase;
use crate::conversion::Converter;
use crate::meta::json::Json;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::schema::patch::operations;
use crate::schema::{Document, Schema};
use crate::store::Collection;
use crate::strategy::Context;
use crate::webhook;

const GROUP: &str = "admissionregistration.k8s.io";
const MUTATING: Qualified<'_> = Qualified::new(GROUP, "mutatingwebhookconfigurations");
const VALIDATING: Qualified<'_> = Qualified::new(GROUP, "validatingwebhookconfigurations");

/// A request as webhooks are asked about it. Its object is passed beside it, and is null in a
/// deletion.
pub(crate) struct Admission<'a> {
    pub cluster: &'a Cluster,
    pub cx: &'a Context<'a>,
    /// The resource in the version of the request.
    pub target: &'a Target,
    /// The operation: `CREATE`, `UPDATE` or `DELETE`.
    pub verb: &'static str,
    pub old: Option<&'a Value>,
    pub options: &'a dyn Fn() -> Value,
}

pub(crate) fn any_configured(cluster: &Cluster) -> bool {
    let store = &cluster.state().store;
    !(store.collection(MUTATING).is_none_or(Collection::is_empty)
        && store
            .collection(VALIDATING)
            .is_none_or(Collection::is_empty))
}

#[derive(serde::Deserialize)]
struct Configuration {
    #[serde(default)]
    webhooks: Vec<Value>,
}

/// Calls `each` with the webhooks of one sort, in the order of their configurations' names.
fn with_hooks<T>(
    admission: &Admission<'_>,
    sort: Qualified<'_>,
    each: impl FnOnce(&[&Value]) -> T,
) -> T {
    let cx = admission.cx;
    let plugin = if sort == MUTATING {
        Plugin::MutatingAdmissionWebhook
    } else {
        Plugin::ValidatingAdmissionWebhook
    };
    // No webhook can guard the objects that would remove it.
    let configurations = if cx.resource.group == GROUP || !cx.runs(plugin) {
        Vec::new()
    } else {
        cx.list(sort, "")
    };
    let parsed = configurations
        .iter()
        .filter_map(|configuration| configuration.parsed::<Configuration>());
    each(
        &parsed
            .flat_map(|configuration| &configuration.webhooks)
            .collect::<Vec<_>>(),
    )
}

/// Calls the mutating webhooks, and tells whether any changed the object.
pub(crate) fn mutate(admission: &Admission<'_>, object: &mut Value) -> Result<bool> {
    with_hooks(admission, MUTATING, |hooks| {
        // A webhook that asks for it is called once more if another changed the object after it.
        let mut called = Vec::new();
        let mut again = Vec::new();
        let mut changed = false;
        for round in 0..2 {
            for (index, &config) in hooks.iter().enumerate() {
                if round == 1 && !again.contains(&index) {
                    continue;
                }
                let Some(hook) = Hook::matching(config, admission, object)? else {
                    continue;
                };
                if mutate_once(&hook, object)? {
                    changed = true;
                    again.append(&mut called);
                }
                called.extend((config["reinvocationPolicy"] == "IfNeeded").then_some(index));
            }
        }
        Ok(changed)
    })
}

pub(crate) fn validate(admission: &Admission<'_>, object: &Value) -> Result<()> {
    policy::enforce(admission, object)?;
    with_hooks(admission, VALIDATING, |hooks| {
        let mut verdict = Ok(());
        for config in hooks {
            if let Some(hook) = Hook::matching(config, admission, object)? {
                verdict = verdict.and(call_webhook(&hook, object, false).map(drop));
            }
        }
        verdict
    })
}

fn mutate_once(hook: &Hook<'_>, object: &mut Value) -> Result<bool> {
    let Some(response) = call_webhook(hook, object, true)? else {
        return Ok(false);
    };
    let patch = BASE64_STANDARD
        .decode(response.str("patch"))
        .map_err(Status::internal)?;
    if patch.is_empty() {
        return Ok(false);
    }
    let patch = match Document::parse(&patch)
        .and_then(|patch| operations::read(patch.value, &mut Vec::new()))
    {
        Ok(patch) => patch,
        Err(error) => {
            return hook
                .failed(&format!(
                    "received undecodable patch in webhook response: {error}"
                ))
                .map(|()| false);
        }
    };
    if patch.is_empty() {
        return Ok(false);
    }
    if object.is_null() {
        let why = "attempted to modify the object, which is not supported for this operation";
        return Err(Status::internal(format!(
            "admission webhook {} {why}",
            quote(hook.name())
        )));
    }
    let mut patched = hook.shown(object)?;
    operations::apply(&patch, &mut patched).map_err(Status::internal)?;
    let patched = decode(hook, patched, object)?;
    Ok(std::mem::replace(object, patched) != *object)
}

/// Reads a patched object back into the version of the request.
fn decode(hook: &Hook<'_>, mut patched: Value, before: &Value) -> Result<Value> {
    let target = hook.admission.target;
    let whole = hook.shows_resource();
    let own_schema = || {
        Schema::builtin(before.str("apiVersion"), before.str("kind")).unwrap_or_else(Schema::open)
    };
    let converter = Converter {
        cluster: hook.admission.cluster,
        target: &hook.target,
    };
    let schema = match &target.versions {
        _ if !whole => own_schema(),
        // A custom resource is not pruned as the webhook's version.
        Some(versions) if hook.target.api_version != target.api_version => {
            versions.default(&mut patched)?;
            converter.convert(&mut patched, target)?;
            target.resource.schema.clone()
        }
        _ => hook.target.resource.schema.clone(),
    };
    let decoded = schema.decode(patched.into()).map_err(Status::internal)?;
    hook.admission.cx.emptied.replace(decoded.emptied);
    let mut object = decoded.object;
    if whole && !target.resource.custom {
        converter.convert(&mut object, target)?;
        target.default(&mut object);
    }
    Ok(object)
}

/// The response of a webhook that allows the request; `None` if its failure is to be ignored.
fn call_webhook(hook: &Hook<'_>, object: &Value, may_patch: bool) -> Result<Option<Value>> {
    let cx = hook.admission.cx;
    let uid = cx.cluster.random().uid(&["webhook", hook.name()]);
    let mut request = hook.request(object)?;
    request["uid"] = uid.as_str().into();
    let versions = hook.config.strs("admissionReviewVersions");
    let version = versions
        .into_iter()
        .find(|version| matches!(*version, "v1" | "v1beta1"))
        .unwrap_or("v1");
    let review = json!({"apiVersion": format!("admission.k8s.io/{version}"), "kind": "AdmissionReview", "request": request});
    let answer = post(hook, &review, may_patch).and_then(|answer| {
        check_answer(&answer, &review, may_patch)
            .map_err(|why| format!("received invalid webhook response: {why}"))?;
        Ok(answer)
    });
    let response = match answer {
        Ok(mut answer) => answer["response"].take(),
        Err(why) => return hook.failed(&why).map(|()| None),
    };
    response
        .strs("warnings")
        .into_iter()
        .for_each(|warning| cx.warn(warning));
    if response.flag("allowed") {
        Ok(Some(response))
    } else {
        Err(denial(hook.name(), &response["status"]))
    }
}

fn post(hook: &Hook<'_>, review: &Value, may_patch: bool) -> Result<Value, String> {
    let Admission { cluster, cx, .. } = hook.admission;
    let phase = if may_patch {
        WebhookPhase::Mutating
    } else {
        WebhookPhase::Validating
    };
    let seconds = hook.config["timeoutSeconds"].as_u64().unwrap_or(10).min(30);
    let config = &hook.config["clientConfig"];
    webhook::post(cluster, (phase, hook.name()), config, seconds, review).map_err(|failure| {
        // Under `failurePolicy: Ignore` this is the only sign that a webhook was passed over.
        if let Some(why) = failure.unreachable {
            cx.warn(format!(
                "webhook {} was not called: {why}",
                quote(hook.name())
            ));
        }
        format!("failed to call webhook: {}", failure.message)
    })
}

fn check_answer(answer: &Value, review: &Value, may_patch: bool) -> Result<(), String> {
    let response = &answer["response"];
    if !response.is_object() {
        return Err("webhook response was absent".into());
    }
    if review["apiVersion"] != "admission.k8s.io/v1" {
        return Ok(());
    }
    if response["uid"] != review["request"]["uid"] {
        return Err(format!(
            "expected response.uid={}, got {}",
            review["request"]["uid"],
            quote(response.str("uid"))
        ));
    }
    if answer["apiVersion"] != review["apiVersion"] || answer["kind"] != review["kind"] {
        let version = Some(answer.str("apiVersion"))
            .filter(|version| !version.is_empty())
            .unwrap_or("/");
        return Err(format!(
            "expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got {version}, Kind={}",
            answer.str("kind")
        ));
    }
    match (
        may_patch,
        !response.str("patch").is_empty(),
        response.has("patchType"),
    ) {
        (false, true, _) => Err("validating webhook may not return response.patch".into()),
        (false, _, true) => Err("validating webhook may not return response.patchType".into()),
        (true, true, false) => {
            Err("webhook returned response.patch but not response.patchType".into())
        }
        (true, false, true) => {
            Err("webhook returned response.patchType but not response.patch".into())
        }
        _ => Ok(()),
    }
}

fn denial(hook: &str, status: &Value) -> Status {
    let status = Status::from_json(status);
    let denied = format!("admission webhook {} denied the request", quote(hook));
    let message = match [&status.message, &status.reason]
        .into_iter()
        .find(|text| !text.is_empty())
    {
        Some(text) => format!("{denied}: {text}"),
        None => format!("{denied} without explanation"),
    };
    Status {
        code: status.code.max(400),
        message,
        ..status
    }
}
