//! Live reads and guarded writes. No write goes by name alone.

use std::fmt;
use std::time::Duration;

use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams};
use kube::api::{Preconditions, PropagationPolicy};
use kube::core::Request;
use kube::core::object::{HasSpec, HasStatus};
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::raw::Raw;
use super::{Custom, Error, Result, merge};

/// The field manager of every write.
const MANAGER: &str = "understudy-operator";
/// The time limit of a request. A silent connection must not hold a worker for ever.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A kind that the kit can read.
pub(crate) trait Object:
    Resource<DynamicType = ()> + DeserializeOwned + Send + Sync + 'static
{
}
impl<K: Resource<DynamicType = ()> + DeserializeOwned + Send + Sync + 'static> Object for K {}

/// Where an object is. The namespace of a cluster-scoped one is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub(crate) fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub(crate) fn cluster(name: impl Into<String>) -> Self {
        Self::new("", name)
    }

    pub(crate) fn of(object: &impl Resource) -> Self {
        Self::new(object.namespace().unwrap_or_default(), object.name_any())
    }

    /// Another name in the same namespace.
    pub(crate) fn sibling(&self, name: impl Into<String>) -> Self {
        Self::new(&self.namespace, name)
    }

    /// Whether the key can go into a URL. Names come from manifests, and one that is no plain path
    /// segment names no object.
    fn is_addressable(&self) -> bool {
        let plain = |text: &str| {
            text.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte))
        };
        let dots = |text: &str| matches!(text, "." | "..");
        !self.name.is_empty()
            && [&self.namespace, &self.name]
                .iter()
                .all(|text| plain(text) && !dots(text))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}/{}", self.namespace, self.name)
        }
    }
}

/// How to delete. The uid is always a precondition, and propagation is in the background unless
/// `orphan` is set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Deletion {
    pub grace_seconds: Option<u32>,
    pub orphan: bool,
    /// Whether the resourceVersion that was read is a precondition too.
    pub unchanged: bool,
}

/// A cluster's API.
#[derive(Clone)]
pub(crate) struct Kube {
    pub(super) client: kube::Client,
}

impl Kube {
    pub(crate) fn new(client: kube::Client) -> Self {
        Self { client }
    }

    pub(crate) async fn get<K: Object>(&self, key: &Key) -> Result<Option<K>> {
        if !key.is_addressable() {
            return Ok(None);
        }
        let request = at::<K>(&key.namespace).get(&key.name, &GetParams::default())?;
        found(self.send(request).await)?.map(decode).transpose()
    }

    /// The objects of a namespace (all, if empty) that match a label selector (all, if empty), in
    /// name order.
    pub(crate) async fn list<K: Object>(&self, namespace: &str, labels: &str) -> Result<Vec<K>> {
        let params = ListParams {
            label_selector: (!labels.is_empty()).then(|| labels.into()),
            ..Default::default()
        };
        let text = self.send(at::<K>(namespace).list(&params)?).await?;
        let List { items } = serde_json::from_str(&text)?;
        items.iter().flatten().map(Raw::decode).collect()
    }

    /// Whether discovery lists the resource `plural` in a named group's `api_version`.
    pub(crate) async fn serves(&self, api_version: &str, plural: &str) -> Result<bool> {
        let request = http::Request::get(format!("/apis/{api_version}")).body(Vec::new());
        let request = request.map_err(|error| Error::new(error.to_string()))?;
        let Some(text) = found(self.send(request).await)? else {
            return Ok(false);
        };
        let list: Value = text.parse()?;
        Ok(list["resources"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|resource| resource["name"] == plural))
    }

    /// Creates `object`, which may be a `K` or JSON, in the namespace that it names.
    pub(crate) async fn create<K: Object>(&self, object: &(impl Serialize + Sync)) -> Result<K> {
        let mut body = serde_json::to_value(object)?;
        body["apiVersion"] = K::api_version(&()).into();
        body["kind"] = K::kind(&()).into();
        let params = PostParams {
            field_manager: Some(MANAGER.into()),
            ..Default::default()
        };
        let namespace = body["metadata"]["namespace"].as_str().unwrap_or_default();
        decode(
            self.send(at::<K>(namespace).create(&params, serde_json::to_vec(&body)?)?)
                .await?,
        )
    }

    /// Creates `object`, or reads the object that holds the name already, as after a lost reply.
    /// The flag tells whether this call made it; if not, the caller must check whose it is.
    pub(crate) async fn create_or_get<K: Object>(
        &self,
        object: &(impl Serialize + Sync),
    ) -> Result<(K, bool)> {
        match self.create(object).await {
            Err(error) if error.is_already_exists() => {
                let body = serde_json::to_value(object)?;
                let field = |name: &str| body["metadata"][name].as_str().unwrap_or_default();
                let existing = self
                    .get(&Key::new(field("namespace"), field("name")))
                    .await?;
                existing.map(|existing| (existing, false)).ok_or(error)
            }
            created => Ok((created?, true)),
        }
    }

    /// Sends a merge patch that applies only if `object` is still exactly as it was read.
    pub(crate) async fn patch<K: Object>(&self, object: &K, patch: Value) -> Result<K> {
        let key = Key::of(object);
        let patch = guarded(object, patch);
        decode(
            self.send(at::<K>(&key.namespace).patch(&key.name, &patch_params(), &patch)?)
                .await?,
        )
    }

    /// Patches the status subresource, with the preconditions of [`patch`](Self::patch); `status`
    /// is the content of `status`.
    pub(crate) async fn patch_status<K: Object>(&self, object: &K, status: Value) -> Result<K> {
        let key = Key::of(object);
        let patch = guarded(object, json!({"status": status}));
        let request = at::<K>(&key.namespace).patch_subresource(
            "status",
            &key.name,
            &patch_params(),
            &patch,
        )?;
        decode(self.send(request).await?)
    }

    /// Makes the status `status`, keeping fields that `K` does not model. Sends nothing if it is so
    /// already.
    pub(crate) async fn set_status<K>(
        &self,
        object: &Custom<K>,
        status: &K::Status,
    ) -> Result<Custom<K>>
    where
        K: HasSpec + HasStatus,
        K::Status: Serialize + Sync,
        Custom<K>: Object + Clone,
    {
        match merge::diff(
            &serde_json::to_value(&object.status)?,
            &serde_json::to_value(status)?,
        ) {
            Some(patch) => self.patch_status(object, patch).await,
            None => Ok(object.clone()),
        }
    }

    /// Appends `finalizer` unless it is there.
    pub(crate) async fn add_finalizer<K: Object + Clone>(
        &self,
        object: &K,
        finalizer: &str,
    ) -> Result<K> {
        match merge::add_finalizer(object.meta(), finalizer) {
            Some(patch) => self.patch(object, patch).await,
            None => Ok(object.clone()),
        }
    }

    /// Removes `finalizer` alone, keeping the order of the rest. An object that is gone counts as
    /// done.
    pub(crate) async fn remove_finalizer<K: Object>(
        &self,
        object: &K,
        finalizer: &str,
    ) -> Result<()> {
        if let Some(patch) = merge::remove_finalizer(object.meta(), finalizer) {
            found(self.patch(object, patch).await)?;
        }
        Ok(())
    }

    /// Deletes this very object. Returns false if the name was free; another uid under it is a
    /// conflict.
    pub(crate) async fn delete<K: Object>(&self, object: &K, how: Deletion) -> Result<bool> {
        let key = Key::of(object);
        let params = DeleteParams {
            grace_period_seconds: how.grace_seconds,
            propagation_policy: Some(if how.orphan {
                PropagationPolicy::Orphan
            } else {
                PropagationPolicy::Background
            }),
            preconditions: Some(Preconditions {
                uid: Some(object.uid().unwrap_or_default()),
                resource_version: object.resource_version().filter(|_| how.unchanged),
            }),
            dry_run: false,
        };
        Ok(found(
            self.send(at::<K>(&key.namespace).delete(&key.name, &params)?)
                .await,
        )?
        .is_some())
    }

    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<String> {
        let answer = tokio::time::timeout(TIME_LIMIT, self.client.request_text(request)).await;
        Ok(answer.map_err(|_| Error::new("the API server did not answer"))??)
    }
}

/// The answer to a list request.
#[derive(Deserialize)]
struct List {
    items: Option<Vec<Raw>>,
}

fn at<K: Object>(namespace: &str) -> Request {
    Request::new(K::url_path(
        &(),
        Some(namespace).filter(|namespace| !namespace.is_empty()),
    ))
}

fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(MANAGER.into()),
        ..Default::default()
    }
}

fn guarded(object: &impl Resource, mut patch: Value) -> Patch<Value> {
    patch["metadata"]["uid"] = object.uid().unwrap_or_default().into();
    patch["metadata"]["resourceVersion"] = object.resource_version().unwrap_or_default().into();
    Patch::Merge(patch)
}

fn found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

fn decode<K: Object>(answer: String) -> Result<K> {
    Raw::parse(answer)?.decode()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_manifest_cannot_change_the_request_path() {
        assert!(Key::new("a", "user.db-1").is_addressable());
        assert!(Key::cluster("aws").is_addressable());
        for (namespace, name) in [
            ("a", ""),
            ("a", "b/c"),
            ("a", ".."),
            ("..", "b"),
            ("a", "b?watch=1"),
            ("a b", "c"),
        ] {
            assert!(
                !Key::new(namespace, name).is_addressable(),
                "{namespace}/{name}"
            );
        }
    }
}
