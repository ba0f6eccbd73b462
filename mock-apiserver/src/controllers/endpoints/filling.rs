//! Which endpoint goes into which EndpointSlice. An endpoint stays in its slice, and as few slices
//! as possible change.
//!
//! Follows `k8s.io/endpointslice/reconciler.go`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::sort_by_hash;
use crate::controllers::object::Object;
use crate::meta::json::Json;

const PORT: &str = "discovery.v1.EndpointPort";

/// A slice as it should be.
pub(super) struct Content {
    /// The slice that holds these endpoints or most of them, if there is one.
    pub stored: Option<Arc<Object>>,
    pub family: &'static str,
    pub ports: Vec<Value>,
    pub endpoints: Vec<Value>,
    /// Whether the slice has to be written.
    pub is_changed: bool,
}

/// The endpoints that are wanted, by their address type and their ports.
#[derive(Default)]
pub(super) struct Groups(BTreeMap<(&'static str, String), Group>);

struct Group {
    family: &'static str,
    ports: Vec<Value>,
    /// By their identity.
    endpoints: BTreeMap<String, Value>,
}

/// What makes an endpoint the same one, whatever its conditions.
fn identity(endpoint: &Value) -> String {
    let address = endpoint["addresses"][0].str("");
    [
        address,
        endpoint.str("hostname"),
        endpoint.str("targetRef.name"),
    ]
    .join(" ")
}

/// A text that is equal for the same ports in any order.
fn key_of(ports: &[Value]) -> String {
    let text = |port: &Value| {
        let [name, protocol, application] =
            ["name", "protocol", "appProtocol"].map(|it| port.str(it));
        format!("{name} {} {protocol} {application}", port["port"])
    };
    let mut texts: Vec<_> = ports.iter().map(text).collect();
    texts.sort();
    texts.join(",")
}

impl Groups {
    /// Makes sure of a group, with or without an endpoint.
    pub fn add(&mut self, family: &'static str, mut ports: Vec<Value>, endpoint: Option<Value>) {
        let group = self.0.entry((family, key_of(&ports))).or_insert_with(|| {
            ports.iter_mut().for_each(|port| port.fill("name", ""));
            sort_by_hash(PORT, &mut ports);
            Group {
                family,
                ports,
                endpoints: BTreeMap::new(),
            }
        });
        group
            .endpoints
            .extend(endpoint.map(|endpoint| (identity(&endpoint), endpoint)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Shares the endpoints out among slices of at most `size`. The slices that are kept are taken
    /// out of `spare`; `is_current` says whether one's metadata may stay.
    pub fn fill(
        self,
        spare: &mut Vec<Arc<Object>>,
        size: usize,
        is_current: impl Fn(&Object) -> bool,
    ) -> Vec<Content> {
        let mut all = Vec::new();
        for ((family, key), mut group) in self.0 {
            let is_placeholder = group.endpoints.is_empty();
            let mut contents = Vec::new();
            spare.retain(|slice| {
                let body = slice.body();
                if body["addressType"] != family || key_of(body.list("ports")) != key {
                    return true;
                }
                let mut content = group.keep(slice);
                content.is_changed |= !is_current(slice);
                let is_needed =
                    !content.endpoints.is_empty() || is_placeholder && contents.is_empty();
                contents.extend(is_needed.then_some(content));
                !is_needed
            });
            if is_placeholder && contents.is_empty() {
                contents.push(group.content(None, Vec::new(), true));
            }
            group.place_the_rest(&mut contents, size);
            all.append(&mut contents);
        }
        all
    }
}

impl Group {
    fn content(
        &self,
        stored: Option<&Arc<Object>>,
        endpoints: Vec<Value>,
        is_changed: bool,
    ) -> Content {
        Content {
            stored: stored.cloned(),
            family: self.family,
            ports: self.ports.clone(),
            endpoints,
            is_changed,
        }
    }

    /// Takes the endpoints that a slice has already. They keep their hints for now.
    fn keep(&mut self, slice: &Arc<Object>) -> Content {
        let held = slice.body().list("endpoints");
        let mut kept = Vec::new();
        for old in held {
            if let Some(mut endpoint) = self.endpoints.remove(&identity(old)) {
                endpoint.copy_from(old, "hints");
                kept.push(endpoint);
            }
        }
        let is_changed = kept != held;
        self.content(Some(slice), kept, is_changed)
    }

    /// Fills the slices that change anyway, then the fullest one that takes all that is left, and
    /// else new ones.
    fn place_the_rest(&mut self, contents: &mut Vec<Content>, size: usize) {
        let mut rest = std::mem::take(&mut self.endpoints).into_values();
        contents.sort_by_key(|content| Reverse(content.endpoints.len()));
        for content in contents.iter_mut().filter(|content| content.is_changed) {
            let room = size.saturating_sub(content.endpoints.len());
            content.endpoints.extend(rest.by_ref().take(room));
        }
        while rest.len() > 0 {
            let left = rest.len();
            match contents
                .iter_mut()
                .find(|it| it.endpoints.len() + left <= size)
            {
                Some(content) => {
                    content.endpoints.extend(rest.by_ref());
                    content.is_changed = true;
                }
                None => contents.push(self.content(None, rest.by_ref().take(size).collect(), true)),
            }
        }
    }
}
