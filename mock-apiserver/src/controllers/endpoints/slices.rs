//! The EndpointSlices of a Service with a selector.
//!
//! Follows `k8s.io/endpointslice/reconciler.go` and `k8s.io/endpointslice/utils.go`.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::filling::{Content, Groups};
use super::{backends, has_selector, hints, identity, labels_of, note_trigger, ports_of};
use crate::controllers::cache::Index;
use crate::controllers::conditions::equivalent;
use crate::controllers::context::{Context, Result};
use crate::controllers::object::{NODE, Object, SERVICE_NAME, SLICE};
use crate::controllers::queue::Worker;
use crate::meta::json::Json;

const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
const CONTROLLER: &str = "endpointslice-controller.k8s.io";
const SOURCE: &str = "endpoint-slice-controller";
const SLICE_SIZE: usize = 100;

/// The slices that one controller keeps for one Service.
pub(super) struct Slices<'a> {
    controller: &'static str,
    /// The Service or the Endpoints. It has the Service's name.
    owner: &'a Object,
    labels: Value,
    /// Null leaves the slices their own.
    pub annotations: Value,
    trigger: Option<Timestamp>,
}

pub(in crate::controllers) fn sync(cx: &mut Context, service: &Arc<Object>) -> Result {
    if !has_selector(service) || cx.setup.leaves_alone(&SLICE, &service.meta.name) {
        return Ok(());
    }
    let takes_unready = service.spec().flag("publishNotReadyAddresses");
    let mut groups = Groups::default();
    let (pods, trigger) = backends(cx, Worker::Slices, service);
    for pod in pods {
        let node = cx.cache.get(&NODE, "", &pod.pod.node);
        if node.is_none() && !takes_unready {
            let of = format!("Service {}/{}", service.meta.namespace, service.meta.name);
            let message = format!(
                "Error updating Endpoint Slices for {of}: skipping Pod {} for {of}: Node {} Not Found",
                pod.meta.name, pod.pod.node
            );
            let reason = "FailedToUpdateEndpointSlices";
            cx.warn(service, SOURCE, reason, &message);
            continue;
        }
        let (serving, terminating) = (pod.pod.ready, pod.terminating());
        let mut endpoint = identity(service, &pod);
        endpoint["addresses"] = json!([pod.pod.ip]);
        endpoint["conditions"] = json!({
            "ready": takes_unready || serving && !terminating, "serving": serving, "terminating": terminating,
        });
        let zone = node.as_ref().and_then(|it| it.label(hints::ZONE));
        endpoint.put("zone", zone);
        groups.add("IPv4", ports_of(service, &pod), Some(endpoint));
    }
    if groups.is_empty() {
        groups.add("IPv4", Vec::new(), None);
    }
    let slices = Slices {
        trigger,
        ..Slices::new(CONTROLLER, service, labels_of(service))
    };
    let (mut contents, spare) = slices.plan(cx, groups, SLICE_SIZE);
    if let Some(why) = hints::set(cx, service, &mut contents) {
        cx.warn(service, SOURCE, "TopologyAwareHintsDisabled", &why);
    }
    slices.write(cx, contents, spare)
}

impl<'a> Slices<'a> {
    pub fn new(controller: &'static str, owner: &'a Object, mut labels: Value) -> Self {
        labels[SERVICE_NAME] = owner.meta.name.as_str().into();
        labels[MANAGED_BY] = controller.into();
        Self {
            controller,
            owner,
            labels,
            annotations: Value::Null,
            trigger: None,
        }
    }

    /// What each slice should hold, and the slices that are not needed for it.
    pub fn plan(
        &self,
        cx: &Context,
        groups: Groups,
        size: usize,
    ) -> (Vec<Content>, Vec<Arc<Object>>) {
        let (mut spare, foreign): (Vec<_>, Vec<_>) = cx
            .cache
            .find(Index::SliceOf(
                &self.owner.meta.namespace,
                &self.owner.meta.name,
            ))
            .filter(|slice| slice.label(MANAGED_BY) == Some(self.controller))
            .filter(|slice| !slice.terminating())
            .cloned()
            .partition(|slice| self.owns(slice));
        let contents = groups.fill(&mut spare, size, |slice| self.is_current(slice));
        spare.extend(foreign);
        (contents, spare)
    }

    /// Writes the slices that change. A new one takes the place of a spare one if it can.
    pub fn write(
        &self,
        cx: &mut Context,
        contents: Vec<Content>,
        mut spare: Vec<Arc<Object>>,
    ) -> Result {
        let (namespace, name) = (&self.owner.meta.namespace, &self.owner.meta.name);
        for content in contents.iter().filter(|content| content.is_changed) {
            let stored = content.stored.clone().or_else(|| {
                let fits = |slice: &Arc<Object>| {
                    self.owns(slice) && slice.body()["addressType"] == content.family
                };
                spare.iter().position(fits).map(|index| spare.remove(index))
            });
            if let Some(stored) = stored {
                cx.update(&stored, |slice| self.fill(slice, content))?;
            } else if !self.owner.terminating() && !cx.is_closing(namespace) {
                let owners = [self.owner.as_controller()];
                let mut slice = json!({"metadata": {"generateName": format!("{name}-"), "ownerReferences": owners}});
                self.fill(&mut slice, content);
                cx.create(&SLICE, namespace, slice)?;
            }
        }
        spare.iter().try_for_each(|slice| cx.delete(slice))
    }

    fn owns(&self, slice: &Object) -> bool {
        let mut owners = slice.meta.owner_references.iter();
        owners.any(|owner| owner.uid == self.owner.meta.uid)
    }

    fn is_current(&self, slice: &Object) -> bool {
        let metadata = &slice.body()["metadata"];
        metadata["labels"] == self.labels
            && (self.annotations.is_null()
                || equivalent(&metadata["annotations"], &self.annotations))
    }

    fn fill(&self, slice: &mut Value, content: &Content) {
        slice["metadata"]["labels"] = self.labels.clone();
        if !self.annotations.is_null() {
            slice["metadata"]["annotations"] = self.annotations.clone();
        }
        note_trigger(slice, self.trigger);
        slice["addressType"] = content.family.into();
        for (field, items) in [("ports", &content.ports), ("endpoints", &content.endpoints)] {
            slice[field] = Some(items.clone()).filter(|it| !it.is_empty()).into();
        }
    }
}
