//! ConfigMaps and Secrets.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/secret/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::certificates::x509;
use super::field::Field;
use super::kind::{Kind, Revalidation};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

const SIZE_LIMIT: usize = 1024 * 1024;
const FROZEN: &str = "field is immutable when `immutable` is set";

pub(super) static CONFIG_MAP: Kind = Kind {
    validate: config_map,
    revalidation: Revalidation::Last,
    validate_update: |config_map, old| frozen(config_map, old, &["data", "binaryData"]),
    ..Kind::PLAIN
};

pub(super) static SECRET: Kind = Kind {
    default: |secret| {
        secret.fill_zero("type", "Opaque");
        for (key, text) in secret.remove("stringData").map("") {
            secret.put_key("data", key, BASE64_STANDARD.encode(text.str("")));
        }
    },
    validate: secret,
    revalidation: Revalidation::Last,
    validate_update: |secret, old| {
        secret.immutable_text("type", old);
        frozen(secret, old, &["data"]);
    },
    warn: warn_of_key_pair,
    selectable: &[("type", "type", "")],
    ..Kind::PLAIN
};

fn decoded_length(encoded: &str) -> usize {
    encoded.trim_end_matches('=').len() * 3 / 4
}

fn decoded(field: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(field.str("")).unwrap_or_default()
}

fn config_map(config_map: Field) {
    let mut size = 0;
    for (key, entry) in config_map.entries("data") {
        entry.syntax_of(key, names::config_key);
        if config_map.map("binaryData").contains_key(key) {
            entry.invalid_as(key, "duplicate of key present in binaryData");
        }
        size += entry.text().len();
    }
    for (key, entry) in config_map.entries("binaryData") {
        entry.syntax_of(key, names::config_key);
        size += decoded_length(entry.text());
    }
    if size > SIZE_LIMIT {
        config_map.report(FieldError::too_long("[]", SIZE_LIMIT));
    }
}

fn frozen(object: Field, old: &Value, maps: &[&str]) {
    if !old.flag("immutable") {
        return;
    }
    for name in ["immutable"].iter().chain(maps) {
        let field = object.child(name);
        // A ConfigMap's `data` defaults to an empty map, so there it is the same as none.
        let is_defaulted = *name == "data" && object["kind"] == "ConfigMap";
        if *field != old[name] || !is_defaulted && field.is_sent() != old.has(name) {
            field.forbidden(FROZEN);
        }
    }
}

fn secret(secret: Field) {
    secret
        .entries("data")
        .for_each(|(key, entry)| entry.syntax_of(key, names::config_key));
    if secret
        .map("data")
        .values()
        .map(|value| decoded_length(value.str("")))
        .sum::<usize>()
        > SIZE_LIMIT
    {
        secret.report(FieldError::too_long("data", SIZE_LIMIT));
    }
    let lacks = |key: &&str| !secret.map("data").contains_key(*key);
    let require = |keys: &[&str]| {
        keys.iter()
            .copied()
            .filter(lacks)
            .for_each(|key| secret.key("data", key).required(""))
    };
    let docker = |key: &str| {
        require(&[key]);
        let entry = secret.key("data", key);
        if let Some(why) = json_object_fault(&decoded(&entry)).filter(|_| !lacks(&key)) {
            entry.invalid_as("<secret contents redacted>", why);
        }
    };
    match secret.str("type") {
        "kubernetes.io/service-account-token" => {
            secret
                .key("metadata.annotations", "kubernetes.io/service-account.name")
                .require();
        }
        "kubernetes.io/dockercfg" => docker(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => docker(".dockerconfigjson"),
        "kubernetes.io/basic-auth" if ["username", "password"].iter().all(lacks) => {
            require(&["username", "password"])
        }
        "kubernetes.io/ssh-auth" => secret.key("data", "ssh-privatekey").require(),
        "kubernetes.io/tls" => require(&["tls.crt", "tls.key"]),
        _ => {}
    }
}

fn json_object_fault(bytes: &[u8]) -> Option<String> {
    let found = match crate::schema::Document::parse(bytes).map(|document| document.value) {
        Err(why) => return Some(why),
        Ok(Value::Object(_) | Value::Null) => return None,
        Ok(Value::Array(_)) => "array",
        Ok(Value::String(_)) => "string",
        Ok(Value::Number(_)) => "number",
        Ok(Value::Bool(_)) => "bool",
    };
    Some(format!(
        "json: cannot unmarshal {found} into Go value of type map[string]interface {{}}"
    ))
}

fn warn_of_key_pair(secret: Field, _: Option<&Value>) {
    let data = &secret["data"];
    if secret["type"] == "kubernetes.io/tls"
        && let Some(why) = x509::key_pair_fault(&data["tls.crt"], &data["tls.key"])
    {
        secret.warn_plainly(why);
    }
}
