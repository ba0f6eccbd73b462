//! Translates between a scenario's names and those in the cluster.
//!
//! Each run's namespaces and Nodes carry its prefix in the cluster, so that runs which all use
//! `default` can overlap, and no real kubelet takes a scenario's pod for its own. Neither the
//! scenario nor the operator sees the prefix.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::Value;

use super::collection::Collection;
use crate::model::json::text;

const LONGEST_NAMESPACE: usize = 63;
const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// Maps whose keys users choose, so that a key `namespace` in one means nothing to the server.
const FREE_FORM: [&str; 11] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "managedFields",
    "matchLabels",
    "nodeSelector",
    "parameters",
    "selector",
    "stringData",
    "volumeAttributes",
];

pub(super) struct Names {
    prefix: String,
    /// The namespaces that the cluster has already, if real pods run. Those pods need real DNS
    /// names and Nodes, so only these namespaces are renamed.
    taken: Option<BTreeSet<String>>,
    /// The names that are too long to take the prefix, by the aliases that replace them.
    aliases: Mutex<BTreeMap<String, String>>,
}

impl Names {
    pub fn new(prefix: String, taken: Option<BTreeSet<String>>) -> Self {
        Self {
            prefix,
            taken,
            aliases: Mutex::default(),
        }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn runs_real_pods(&self) -> bool {
        self.taken.is_some()
    }

    /// The name with the run's prefix. An invalid name stays invalid.
    fn prefixed(&self, name: &str) -> String {
        if name.is_empty() || name.starts_with(['-', '.']) {
            return name.to_owned();
        }
        [&self.prefix, name].concat()
    }

    pub fn namespace(&self, name: &str) -> String {
        if self
            .taken
            .as_ref()
            .is_some_and(|taken| !taken.contains(name))
        {
            return name.to_owned();
        }
        if name.len() + self.prefix.len() <= LONGEST_NAMESPACE || name.len() > LONGEST_NAMESPACE {
            return self.prefixed(name);
        }
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let alias = format!("{}{:016x}", self.prefix, hasher.finish());
        self.aliases.lock().insert(alias.clone(), name.to_owned());
        alias
    }

    pub fn node(&self, name: &str) -> String {
        if self.runs_real_pods() {
            name.to_owned()
        } else {
            self.prefixed(name)
        }
    }

    /// The name in the cluster of an object of this resource.
    pub fn object(&self, collection: &Collection, name: &str) -> String {
        match collection.plural.as_str() {
            "namespaces" if collection.group.is_empty() => self.namespace(name),
            "nodes" if collection.group.is_empty() => self.node(name),
            _ => name.to_owned(),
        }
    }

    /// Text from the cluster, under the scenario's names.
    pub fn restore(&self, bytes: Bytes) -> Bytes {
        match std::str::from_utf8(&bytes) {
            Ok(text) if text.contains(&self.prefix) => {
                let aliases = self.aliases.lock();
                let text = aliases.iter().fold(text.to_owned(), |text, (alias, name)| {
                    text.replace(alias, name)
                });
                text.replace(&self.prefix, "").into()
            }
            _ => bytes,
        }
    }

    pub fn query(&self, collection: &Collection, query: &str) -> String {
        let pairs = form_urlencoded::parse(query.as_bytes()).map(|(key, value)| {
            let terms = value
                .split(',')
                .map(|term| self.field_term(collection, term));
            let value = if key == "fieldSelector" {
                terms.collect::<Vec<_>>().join(",")
            } else {
                value.to_string()
            };
            (key, value)
        });
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs)
            .finish()
    }

    fn field_term(&self, collection: &Collection, term: &str) -> String {
        let Some((left, value)) = term.rsplit_once('=') else {
            return term.to_owned();
        };
        let value = match left.trim_end_matches(['=', '!']) {
            "metadata.name" => self.object(collection, value),
            "metadata.namespace" | "involvedObject.namespace" | "regarding.namespace" => {
                self.namespace(value)
            }
            "spec.nodeName" if collection.is_core("pods") => self.node(value),
            _ => value.to_owned(),
        };
        format!("{left}={value}")
    }

    /// Rewrites an object or a patch. Of a custom resource, the server reads only the metadata.
    pub fn body(&self, collection: &Collection, built_in: bool, body: &mut Value) {
        let Value::Array(operations) = body else {
            return self.value(collection, built_in, &mut Vec::new(), body);
        };
        for operation in operations
            .iter_mut()
            .filter(|operation| operation.get("value").is_some())
        {
            let pointer = text(&operation["path"]).split('/').skip(1);
            let mut path = pointer
                .map(|key| key.replace("~1", "/").replace("~0", "~"))
                .collect();
            self.value(collection, built_in, &mut path, &mut operation["value"]);
        }
    }

    fn value(
        &self,
        collection: &Collection,
        built_in: bool,
        path: &mut Vec<String>,
        value: &mut Value,
    ) {
        match value {
            Value::String(name) => {
                let path: Vec<&str> = path.iter().map(String::as_str).collect();
                *name = match path[..] {
                    ["metadata", "namespace"] => self.namespace(name),
                    ["metadata", "name" | "generateName"] => self.object(collection, name),
                    ["metadata", "labels", NAME_LABEL] if collection.is_core("namespaces") => {
                        self.namespace(name)
                    }
                    _ if !built_in || path.iter().any(|key| FREE_FORM.contains(key)) => return,
                    [.., "namespace"] => self.namespace(name),
                    [.., "nodeName"] | ["target", "name"] => self.node(name),
                    _ => return,
                };
            }
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.value(collection, built_in, path, item)),
            Value::Object(fields) => {
                for (key, field) in fields.iter_mut() {
                    path.push(key.clone());
                    self.value(collection, built_in, path, field);
                    path.pop();
                }
                // The garbage collector finds an owner by its name.
                if path.iter().any(|key| key == "ownerReferences") && value["apiVersion"] == "v1" {
                    let owner = Collection::core(&(text(&value["kind"]).to_lowercase() + "s"));
                    value["name"] = self.object(&owner, text(&value["name"])).into();
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn names() -> Names {
        Names::new("us1-".into(), None)
    }

    fn rewritten(plural: &str, built_in: bool, mut body: Value) -> Value {
        names().body(&Collection::core(plural), built_in, &mut body);
        body
    }

    #[test]
    fn only_names_that_the_server_reads_are_rewritten() {
        let pod = json!({"metadata": {"name": "a", "namespace": "x", "labels": {"namespace": "x"}}, "spec": {"nodeName": "n"}});
        let sent = rewritten("pods", true, pod.clone());
        assert_eq!(
            sent["metadata"],
            json!({"name": "a", "namespace": "us1-x", "labels": {"namespace": "x"}})
        );
        assert_eq!(sent["spec"]["nodeName"], "us1-n");
        assert_eq!(names().restore(sent.to_string().into()), pod.to_string());
        assert_eq!(rewritten("widgets", false, pod)["spec"]["nodeName"], "n");
    }

    #[test]
    fn json_patches_and_owners_are_rewritten() {
        let owner = |name| json!([{"op": "add", "path": "/metadata/ownerReferences/-", "value": {"apiVersion": "v1", "kind": "Node", "name": name}}]);
        assert_eq!(rewritten("pods", true, owner("n")), owner("us1-n"));
    }

    #[test]
    fn the_longest_namespace_fits_and_comes_back() {
        let names = names();
        let long = "n".repeat(LONGEST_NAMESPACE);
        let alias = names.namespace(&long);
        assert!(alias.len() <= LONGEST_NAMESPACE);
        assert_eq!(names.restore(alias.into()), long);
    }

    #[test]
    fn field_selectors_are_rewritten() {
        let query = names().query(
            &Collection::core("pods"),
            "fieldSelector=spec.nodeName!%3Dn,metadata.name%3Da",
        );
        assert_eq!(
            query,
            "fieldSelector=spec.nodeName%21%3Dus1-n%2Cmetadata.name%3Da"
        );
    }
}
