//! Asking a conversion webhook, and checking what it did.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/conversion/webhook_converter.go`.

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::cluster::webhooks::WebhookPhase;
use crate::kinds::metadata;
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{aggregate, quote};
use crate::meta::version::split_api_version;
use crate::schema::go;
use crate::webhook;

const TIMEOUT_SECONDS: u64 = 30;
const V1: &str = "apiextensions.k8s.io/v1";

/// The object as the `apiVersion` `to`. `config` is the `spec.conversion.webhook` of the definition.
pub(super) fn convert(
    cluster: &Cluster,
    definition: &str,
    config: &Value,
    object: &Value,
    to: &str,
) -> Result<Value, String> {
    let known = config.strs("conversionReviewVersions");
    let version = known
        .into_iter()
        .find(|version| matches!(*version, "v1" | "v1beta1"))
        .ok_or("no supported conversion review versions")?;
    let uid = cluster.shared.random.uid(&["conversion", definition]);
    let review = json!({
        "apiVersion": format!("apiextensions.k8s.io/{version}"),
        "kind": "ConversionReview",
        "request": {"uid": uid, "desiredAPIVersion": to, "objects": [object]},
        "response": {"uid": "", "convertedObjects": null, "result": {"metadata": {}}},
    });
    let fault = |why: String| format!("conversion webhook for {} {why}", type_of(object));
    let hook = (WebhookPhase::Conversion, definition);
    let client = &config["clientConfig"];
    let answer = webhook::post(cluster, hook, client, TIMEOUT_SECONDS, &review)
        .map_err(|failure| failure.message)
        .and_then(|answer| check_answer(&answer, &review).map(|()| answer))
        .map_err(|why| fault(format!("failed: {why}")))?;
    let mut converted = match answer.list("response.convertedObjects") {
        [Value::Null] => return Err("unexpected end of JSON input".into()),
        [only] if !only.is_object() => {
            let found = go::json_name(only);
            return Err(format!(
                "json: cannot unmarshal {found} into Go value of type map[string]interface {{}}"
            ));
        }
        [only] if only.str("kind").is_empty() => {
            return Err(format!("Object 'Kind' is missing in '{only}'"));
        }
        [only] => only.clone(),
        all => return Err(fault(format!("returned {} objects, expected 1", all.len()))),
    };
    check_identity(object, &converted, to).map_err(fault)?;
    restore_metadata(object, &mut converted)
        .map_err(|why| fault(format!("returned invalid metadata: {why}")))?;
    Ok(converted)
}

fn type_of(object: &Value) -> String {
    let (group, version) = split_api_version(object.str("apiVersion"));
    format!("{group}/{version}, Kind={}", object.str("kind"))
}

fn check_answer(answer: &Value, review: &Value) -> Result<(), String> {
    let is_strict = review["apiVersion"] == V1;
    if is_strict && (answer["apiVersion"] != V1 || answer["kind"] != review["kind"]) {
        return Err(format!(
            "expected webhook response of {}, got {}",
            type_of(review),
            type_of(answer)
        ));
    }
    let response = &answer["response"];
    let uid = review.str("request.uid");
    if !response.is_object() {
        return Err("no response provided".into());
    }
    if is_strict && response["uid"] != uid {
        return Err(format!(
            "expected response.uid={}, got {}",
            quote(uid),
            quote(response.str("uid"))
        ));
    }
    match (
        response.str("result.status"),
        response.str("result.message"),
    ) {
        ("Success", _) => Ok(()),
        (status, "") => Err(format!(
            "response.result.status was '{status}', not 'Success'"
        )),
        (_, message) => Err(message.into()),
    }
}

fn check_identity(original: &Value, converted: &Value, to: &str) -> Result<(), String> {
    let types = [
        ("groupVersion", to, converted.str("apiVersion")),
        ("kind", original.str("kind"), converted.str("kind")),
    ];
    if let Some((what, wanted, found)) = types.iter().find(|(_, wanted, found)| wanted != found) {
        return Err(format!(
            "returned invalid object at index 0: invalid {what} (expected {wanted}, received {found})"
        ));
    }
    for (what, key) in [("name", "name"), ("namespace", "namespace"), ("UID", "uid")] {
        let (wanted, found) = (meta(original, key), meta(converted, key));
        if wanted != found {
            return Err(format!(
                "returned invalid object: must have the same {what}: {wanted} != {found}"
            ));
        }
    }
    Ok(())
}

/// Undoes every change to the metadata but those to labels and annotations.
fn restore_metadata(original: &Value, converted: &mut Value) -> Result<(), String> {
    if !converted["metadata"].is_object() {
        return Err("missing metadata in converted object".into());
    }
    let returned = std::mem::replace(&mut converted["metadata"], original["metadata"].clone());
    for field in ["labels", "annotations"] {
        let map = &returned[field];
        if !map.is_object() && !map.is_null() {
            return Err(format!(
                "invalid metadata.{field} of type {} in converted object",
                go::type_name(map)
            ));
        }
        if let Some((key, value)) = map.map("").iter().find(|(_, value)| !value.is_string()) {
            return Err(format!(
                "metadata.{field}[{key}] must be a string, but is {} in converted object",
                go::type_name(value)
            ));
        }
        if *map != original["metadata"][field] {
            let errors = metadata::validate_converted(field, map);
            if !errors.is_empty() {
                return Err(aggregate(errors));
            }
            set_meta(
                converted,
                field,
                (!map.map("").is_empty()).then(|| map.clone()),
            );
        }
    }
    Ok(())
}
