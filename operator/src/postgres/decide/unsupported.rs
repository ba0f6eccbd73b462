//! Fields that we do not implement, and that cannot be ignored because the data would fare
//! differently without them.

use serde_json::Value;

/// Each unsupported field under `spec`, and what ignoring it would come to.
const FIELDS: [(&str, &str); 7] = [
    ("clone", "the database would start empty"),
    ("enableLogicalBackup", "no backup would be taken"),
    (
        "envFrom",
        "its settings, such as those of a WAL archive, would be missing",
    ),
    ("standby", "the cluster would be a writable primary"),
    ("streams", "no change would be published"),
    (
        "volume.selector",
        "the data would be looked for on other volumes",
    ),
    (
        "volume.subPath",
        "the data would be looked for in another folder",
    ),
];
/// Variables with which Patroni would keep its state where we do not look, or label the master
/// otherwise.
const VARIABLES: [&str; 3] = [
    "KUBERNETES_FOLLOWER_LABEL_VALUE",
    "KUBERNETES_LEADER_LABEL_VALUE",
    "KUBERNETES_USE_CONFIGMAPS",
];

/// Fails with the name of the first unsupported field of `spec` that asks for something.
pub(super) fn check(spec: &Value) -> Result<(), String> {
    let refuse = |field: &str, outcome: &str| {
        Err(format!(
            "spec.{field}: is not supported, and without it {outcome}"
        ))
    };
    for (field, outcome) in FIELDS {
        let value = field.split('.').fold(spec, |value, key| &value[key]);
        // To Zalando's operator even an empty `standby` makes a standby.
        if !is_blank(value) || field == "standby" && value.is_object() {
            return refuse(field, outcome);
        }
    }
    let items = |field: &str| spec[field].as_array().into_iter().flatten().enumerate();
    if let Some((index, _)) =
        items("additionalVolumes").find(|(_, it)| it["volumeSource"].get("emptyDir").is_none())
    {
        return refuse(
            &format!("additionalVolumes[{index}]"),
            "its files would be missing, and those put there lost",
        );
    }
    for (index, variable) in items("env") {
        match variable["name"].as_str().unwrap_or_default() {
            "" => return Err(format!("spec.env[{index}].name: must be given")),
            name if VARIABLES.contains(&name) => {
                return Err(format!("spec.env[{index}]: {name} is not supported"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(true) | Value::Number(_) => false,
    }
}
