//! Follows each webhook of the manifests through its Service to a port of the operator.

use serde_json::{Value, json};

use super::Workload;
use crate::{
    model::{
        Located, Location,
        json::{items, meta, text},
    },
    scenario::{Problem, name_matches},
};

pub(crate) const SKIP_HELP: &str = "to go without it, pass `--skip-webhook`";

/// An admission or conversion webhook that the operator serves.
pub(crate) struct Webhook {
    /// The name of an admission webhook, or of the CRD that is converted.
    pub name: String,
    /// The port on which the operator should listen.
    pub port: u16,
    /// The API path of the configuration or the CRD.
    pub owner: String,
    /// The rules for the resources that it sees, as an admission webhook has them.
    rules: Value,
}

impl Webhook {
    pub fn converts(&self) -> bool {
        self.owner.contains("/customresourcedefinitions/")
    }

    /// Whether writing an object of this resource may call the webhook.
    pub fn covers(&self, group: &str, plural: &str) -> bool {
        let lists = |list: &Value, name: &str| {
            let mut names = items(list).iter().map(|item| text(item).split('/').next());
            names.any(|known| known == Some("*") || known == Some(name))
        };
        let mut rules = items(&self.rules).iter();
        rules.any(|rule| lists(&rule["apiGroups"], group) && lists(&rule["resources"], plural))
    }

    /// Whether the webhook, in its stored configuration or CRD, lacks an authority to trust.
    pub fn lacks_authority(&self, owner: &Value) -> bool {
        hooks(owner).any(|(name, hook)| {
            name == self.name && text(&hook["clientConfig"]["caBundle"]).is_empty()
        })
    }
}

/// A webhook that does not lead to the operator.
pub(super) struct Unserved {
    pub name: String,
    pub why: String,
    at: Location,
}

impl Unserved {
    pub fn into_problem(self) -> Problem {
        let Self { name, why, at } = self;
        Problem::new(&at, format!("nobody serves the webhook {name}: {why}"))
            .help(format!("{SKIP_HELP} with its name"))
    }
}

pub(super) fn is_configuration(object: &Value) -> bool {
    object["kind"] == "MutatingWebhookConfiguration"
        || object["kind"] == "ValidatingWebhookConfiguration"
}

fn converts(object: &Value) -> bool {
    object["kind"] == "CustomResourceDefinition"
        && object["spec"]["conversion"]["strategy"] == "Webhook"
}

/// The webhooks of a configuration or a CRD, each with its name.
fn hooks(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let listed = items(&object["webhooks"]).iter();
    let admission = listed.filter(|_| is_configuration(object));
    let conversion = &object["spec"]["conversion"]["webhook"];
    (admission.map(|hook| (text(&hook["name"]), hook)))
        .chain(converts(object).then(|| (meta(object, "name"), conversion)))
}

/// The `clientConfig` of each webhook of a configuration or a CRD.
pub(super) fn client_configs(object: &mut Value) -> Vec<&mut Value> {
    let hooks = if is_configuration(object) {
        let listed = object.get_mut("webhooks").and_then(Value::as_array_mut);
        listed.into_iter().flatten().collect()
    } else if converts(object) {
        Vec::from_iter(object.pointer_mut("/spec/conversion/webhook"))
    } else {
        Vec::new()
    };
    let configs = hooks
        .into_iter()
        .filter_map(|hook| hook.get_mut("clientConfig"));
    configs.filter(|config| config.is_object()).collect()
}

/// Takes out the webhooks that `patterns` name. A CRD is then converted without one.
pub(super) fn skip(objects: &mut [Located<Value>], patterns: &[String]) -> Result<(), Problem> {
    let names: Vec<_> = (objects.iter())
        .flat_map(|object| hooks(object).flat_map(|(name, _)| [name, meta(object, "name")]))
        .collect();
    let is_unknown = |pattern: &&String| !names.iter().any(|name| name_matches(pattern, name));
    if let Some(pattern) = patterns.iter().find(is_unknown) {
        let names = std::collections::BTreeSet::from_iter(names);
        let nowhere = &Location::file("");
        return Err(Problem::unknown(nowhere, "webhook", pattern, names));
    }
    let is_skipped = |name: &str| patterns.iter().any(|pattern| name_matches(pattern, name));
    for Located { value, .. } in objects {
        let is_whole = is_skipped(meta(value, "name"));
        if is_whole && converts(value) {
            value["spec"]["conversion"] = json!({"strategy": "None"});
        } else if is_configuration(value)
            && let Some(hooks) = value["webhooks"].as_array_mut()
        {
            hooks.retain(|hook| !is_whole && !is_skipped(text(&hook["name"])));
        }
    }
    Ok(())
}

/// Where each webhook that names a Service, and can be called, leads.
pub(super) fn routes<'a>(
    objects: &'a [Located<Value>],
    workload: &'a Workload,
) -> impl Iterator<Item = Result<Webhook, Unserved>> {
    let route = move |owner: &Located<Value>, name: &str, hook: &Value| {
        let wanted = &hook["clientConfig"]["service"];
        let (namespace, service) = (text(&wanted["namespace"]), text(&wanted["name"]));
        let port = wanted["port"].as_u64().unwrap_or(443);
        let found = objects.iter().find(|object| {
            object["kind"] == "Service"
                && (meta(object, "namespace"), meta(object, "name")) == (namespace, service)
        });
        let port = found
            .ok_or_else(|| "is not in the manifests".to_owned())
            .and_then(|service| target_port(service, port, workload))
            .map_err(|why| Unserved {
                name: name.to_owned(),
                why: format!("its Service {namespace}/{service} {why}"),
                at: owner.at.narrow(name),
            })?;
        let spec = &owner["spec"];
        let plural = format!("{}s", text(&owner["kind"]).to_lowercase());
        let version = text(&owner["apiVersion"]);
        Ok(Webhook {
            name: name.to_owned(),
            port,
            owner: format!("/apis/{version}/{plural}/{}", meta(owner, "name")),
            rules: if converts(owner) {
                json!([{"apiGroups": [spec["group"]], "resources": [spec["names"]["plural"]]}])
            } else {
                hook["rules"].clone()
            },
        })
    };
    // A CRD with one version has nothing to convert, whatever its scaffold says.
    let is_called = |owner: &&Located<Value>| items(&owner["spec"]["versions"]).len() != 1;
    objects.iter().filter(is_called).flat_map(move |owner| {
        hooks(owner)
            .filter(|(_, hook)| hook["clientConfig"]["service"].is_object())
            .map(move |(name, hook)| route(owner, name, hook))
    })
}

/// The operator's port to which a port of a Service leads. The error says of the Service why there
/// is none.
pub(crate) fn target_port(service: &Value, port: u64, workload: &Workload) -> Result<u16, String> {
    let selector = service["spec"]["selector"].as_object();
    let selects = selector.is_some_and(|selector| {
        let has = |(key, value): (&String, &Value)| workload.labels()[key] == *value;
        !selector.is_empty() && selector.iter().all(has)
    });
    if !selects || meta(service, "namespace") != workload.namespace() {
        let name = workload.name();
        return Err(format!("does not select the pods of the Deployment {name}"));
    }
    let mut ports = items(&service["spec"]["ports"]).iter();
    let listed = ports.find(|listed| listed["port"] == port);
    let target = &listed.ok_or_else(|| format!("has no port {port}"))?["targetPort"];
    let number = match target.as_str() {
        None => target.as_u64().or(Some(port)),
        Some(name) => (items(&workload.spec()["containers"]).iter())
            .flat_map(|container| items(&container["ports"]))
            .find(|port| port["name"] == name)
            .and_then(|port| port["containerPort"].as_u64()),
    };
    let declares = |container: &&Value| {
        let mut ports = items(&container["ports"]).iter();
        ports.any(|port| number.is_some() && port["containerPort"].as_u64() == number)
    };
    let owner = items(&workload.spec()["containers"]).iter().find(declares);
    if let Some(other) = owner.filter(|_| !declares(&workload.container())) {
        let name = text(&other["name"]);
        return Err(format!("leads to the container {name}, which does not run"));
    }
    number
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| format!("leads to the port {target}, which the pod does not have"))
}
