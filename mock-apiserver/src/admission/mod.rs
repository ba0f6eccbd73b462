//! Admission that users configure: webhooks, called on loopback, and validating policies.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/webhook/mutating/dispatcher.go` and
//! `k8s.io/apiserver/pkg/admission/plugin/webhook/validating/dispatcher.go`.

mod expression;
mod hook;
mod policy;
mod shown;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hook::Hook;
use serde_json::{Value, json};
use shown::Shown;

use crate::cluster::Cluster;
use crate::cluster::registry::Target;
use crate::cluster::webhooks::WebhookPhase;
use crate::meta::json::{Json, set_meta};
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::schema::patch::operations;
use crate::schema::{Document, go, managed_fields};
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

/// Runs the server's own mutating plugins and then the webhooks. If a webhook changes the object,
/// the plugins run once more, and so does each webhook that asks for it and has not seen the result.
pub(crate) fn mutate(
    admission: &Admission<'_>,
    object: &mut Value,
    plugins: &dyn Fn(&mut Value) -> Result<()>,
) -> Result<()> {
    plugins(object)?;
    with_hooks(admission, MUTATING, |hooks| {
        if hooks.is_empty() {
            return Ok(());
        }
        let owners = object["metadata"]["managedFields"].clone();
        let mut rounds = Rounds::default();
        if rounds.play(admission, hooks, object)? {
            let before = object.clone();
            plugins(object)?;
            if *object != before {
                rounds.outdated.append(&mut rounds.current);
            }
            rounds.is_second = true;
            rounds.play(admission, hooks, object)?;
            if let Err(why) = managed_fields::validate(&object["metadata"]["managedFields"]) {
                admission.cx.warn(format!(
                    ".metadata.managedFields was in an invalid state after admission; this could be caused by an \
                     outdated mutating admission controller; please fix your requests: {why}"
                ));
                set_meta(object, "managedFields", owners);
            }
        }
        Ok(())
    })
}

/// The webhooks that want to be called again after a change, by index.
#[derive(Default)]
struct Rounds {
    /// Those that have seen the object as it is.
    current: Vec<usize>,
    outdated: Vec<usize>,
    is_second: bool,
}

impl Rounds {
    /// Calls the webhooks in turn, and tells whether any changed the object. It stays in a webhook's
    /// version until one wants another.
    fn play(
        &mut self,
        admission: &Admission<'_>,
        hooks: &[&Value],
        object: &mut Value,
    ) -> Result<bool> {
        let mut latest: Option<Shown> = None;
        let mut changed = false;
        for (index, &config) in hooks.iter().enumerate() {
            if self.is_second && !self.outdated.contains(&index) {
                continue;
            }
            let seen = latest.as_ref().map_or(&*object, |shown| &shown.object);
            let Some(hook) = Hook::selecting(config, admission, seen) else {
                continue;
            };
            if let Some(other) =
                latest.take_if(|shown| shown.target.api_version != hook.target.api_version)
            {
                other.write_back(admission, object)?;
            }
            let shown = match &mut latest {
                Some(shown) => shown,
                none => none.insert(Shown::new(admission, &hook.target, object)?),
            };
            if !hook.conditions_hold(shown)? {
                continue;
            }
            if mutate_once(&hook, shown)? {
                changed = true;
                self.outdated.append(&mut self.current);
            }
            self.current
                .extend((config["reinvocationPolicy"] == "IfNeeded").then_some(index));
        }
        latest.map_or(Ok(()), |shown| shown.write_back(admission, object))?;
        Ok(changed)
    }
}

pub(crate) fn validate(admission: &Admission<'_>, object: &Value) -> Result<()> {
    policy::enforce(admission, object)?;
    with_hooks(admission, VALIDATING, |hooks| {
        let mut by_version = BTreeMap::new();
        let mut concerned = Vec::new();
        for hook in hooks
            .iter()
            .filter_map(|config| Hook::selecting(config, admission, object))
        {
            let shown = match by_version.entry(hook.target.api_version.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Shown::new(admission, &hook.target, object)?),
            };
            if hook.conditions_hold(shown)? {
                concerned.push(hook);
            }
        }
        let call =
            |hook: &Hook<'_>| call_webhook(hook, &by_version[&hook.target.api_version], false);
        // All are called, also after one has refused.
        let verdicts: Vec<_> = concerned.iter().map(call).collect();
        verdicts
            .into_iter()
            .try_for_each(|verdict| verdict.map(drop))
    })
}

fn mutate_once(hook: &Hook<'_>, shown: &mut Shown) -> Result<bool> {
    let Some(response) = call_webhook(hook, shown, true)? else {
        return Ok(false);
    };
    let patch = BASE64_STANDARD
        .decode(response.str("patch"))
        .map_err(Status::internal)?;
    if patch.is_empty() {
        return Ok(false);
    }
    let fail = |why: String| hook.failed(&why).map(|()| false);
    let patch =
        Document::parse(&patch).and_then(|patch| operations::read(patch.value, &mut Vec::new()));
    let patch = match patch {
        Ok(patch) if patch.is_empty() => return Ok(false),
        Ok(patch) => patch,
        // Go reads a webhook's patch into other types than a client's.
        Err(why) => {
            let why = (why.replace("[]handlers.jsonPatchOp", "jsonpatch.Patch"))
                .replace("handlers.jsonPatchOp", "jsonpatch.Operation");
            return fail(format!(
                "received undecodable patch in webhook response: {why}"
            ));
        }
    };
    if shown.object.is_null() {
        let why = "attempted to modify the object, which is not supported for this operation";
        return Err(Status::internal(format!(
            "admission webhook {} {why}",
            quote(hook.name())
        )));
    }
    if review_version(hook) == "v1" && response["patchType"] != "JSONPatch" {
        return fail(format!(
            "unsupported patch type {}",
            quote(response.str("patchType"))
        ));
    }
    let mut patched = shown.object.clone();
    go::normalize_numbers(&mut patched);
    operations::apply(&patch, &mut patched).map_err(Status::internal)?;
    shown.patch(hook.admission, patched)
}

fn review_version<'a>(hook: &Hook<'a>) -> &'a str {
    let mut versions = hook.config.strs("admissionReviewVersions").into_iter();
    versions
        .find(|version| matches!(*version, "v1" | "v1beta1"))
        .unwrap_or("v1")
}

/// The response of a webhook that allows the request; `None` if its failure is to be ignored.
fn call_webhook(hook: &Hook<'_>, shown: &Shown, may_patch: bool) -> Result<Option<Value>> {
    let cx = hook.admission.cx;
    let uid = cx.cluster.random().uid(&["webhook", hook.name()]);
    let mut request = hook.request(shown);
    request["uid"] = uid.as_str().into();
    let version = review_version(hook);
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
        let step = if failure.was_tried {
            "failed to call webhook"
        } else {
            "could not get REST client"
        };
        format!("{step}: {}", failure.message)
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
        _ if response["patchType"] == "" => {
            Err(r#"webhook returned invalid response.patchType of """#.into())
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
