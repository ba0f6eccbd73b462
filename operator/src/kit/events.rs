//! Events, on the injected clock. They are best effort: a reconcile never fails for want of one.

use k8s_openapi::api::core::v1::{self as core, ObjectReference};
use serde_json::{Value, json};

use super::{Context, Key, Object, Result, sha256, stamp};

const COMPONENT: &str = "understudy-operator";
const LONGEST_MESSAGE: usize = 1024;

/// Something to tell a person about an object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Event {
    pub(crate) fn normal(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            warning: false,
            reason: reason.into(),
            message: message.into(),
        }
    }

    pub(crate) fn warning(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            warning: true,
            ..Self::normal(reason, message)
        }
    }

    /// The event's key. Its name derives from the subject and the text, so that a repeat is
    /// recognised with no memory.
    fn key(&self, about: &ObjectReference) -> Key {
        let name = about.name.as_deref().unwrap_or_default();
        let uid = about.uid.as_deref().unwrap_or_default();
        let hash = sha256(format!(
            "{uid}/{}/{}/{}",
            self.warning, self.reason, self.message
        ));
        let stem = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        Key::new(
            about.namespace.as_deref().unwrap_or("default"),
            format!("{stem}.{}", &hash[..16]),
        )
    }

    fn manifest(&self, key: &Key, about: &ObjectReference, now: &str) -> Value {
        json!({
            "metadata": {"namespace": key.namespace, "name": key.name},
            "involvedObject": about,
            "type": if self.warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "message": self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)],
            "source": {"component": COMPONENT},
            "reportingComponent": COMPONENT,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        })
    }
}

impl Context {
    /// Records an event. A repeat raises the count of the first.
    pub(crate) async fn event(&self, about: &impl Object, event: Event) {
        self.record(&about.object_ref(&()), &event, true).await;
    }

    /// Records an event about a lasting state, unless it is on record: a reconcile may call this
    /// every time and write nothing.
    pub(crate) async fn event_once(&self, about: &impl Object, event: Event) {
        self.record(&about.object_ref(&()), &event, false).await;
    }

    async fn record(&self, about: &ObjectReference, event: &Event, count_repeats: bool) {
        if let Err(error) = self.try_record(about, event, count_repeats).await {
            tracing::warn!(reason = event.reason, %error, "an event was not recorded");
        }
    }

    async fn try_record(
        &self,
        about: &ObjectReference,
        event: &Event,
        count_repeats: bool,
    ) -> Result<()> {
        let key = event.key(about);
        let now = stamp(self.now());
        match self.kube.get::<core::Event>(&key).await? {
            Some(_) if !count_repeats => return Ok(()),
            Some(first) => {
                let count = first.count.unwrap_or(1).saturating_add(1);
                self.kube
                    .patch(&first, json!({"count": count, "lastTimestamp": now}))
                    .await?
            }
            None => self.kube.create(&event.manifest(&key, about, &now)).await?,
        };
        tracing::info!(
            object = about.name,
            reason = event.reason,
            "{}",
            event.message
        );
        Ok(())
    }
}
