//! What the gallery's controllers share: one custom resource, a few ways to write, and the
//! controller loop.

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::BoxFuture};
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod};
use kube::{
    Api, Client, CustomResource, Resource, ResourceExt,
    api::{DeleteParams, Patch, Preconditions},
    runtime::{Controller, controller::Action},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use understudy_harness::Harness;

use crate::election;

/// The result of a request, or of a whole reconcile.
pub type Result<T = (), E = kube::Error> = std::result::Result<T, E>;

/// What a user asks for.
#[derive(CustomResource, Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "gallery.example.com",
    version = "v1",
    kind = "App",
    namespaced,
    status = "AppStatus"
)]
#[kube(doc = "The resource of every controller in the gallery")]
pub struct AppSpec {
    /// The version to run.
    #[serde(default)]
    pub version: String,
    /// Whether it has a volume.
    #[serde(default)]
    pub storage: bool,
}

/// What a controller reports.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct AppStatus {
    /// `Ready` once the work is done.
    #[serde(default)]
    pub phase: String,
    /// The version that the phase is about.
    #[serde(default)]
    pub version: String,
    /// Whatever a controller has to remember.
    #[serde(default)]
    pub note: String,
}

impl App {
    /// The status, or an empty one.
    pub fn state(&self) -> AppStatus {
        self.status.clone().unwrap_or_default()
    }

    /// Whether its deletion has been asked for.
    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// The metadata of an object that is named after this one, and goes when it goes.
    pub fn child(&self, suffix: &str) -> Value {
        json!({"name": format!("{}-{suffix}", self.name_any()), "ownerReferences": [self.controller_owner_ref(&())]})
    }
}

/// The resources of the scenario's namespace.
#[derive(Clone)]
#[expect(missing_docs, reason = "each field is named after its resource")]
pub struct Cluster {
    pub apps: Api<App>,
    pub claims: Api<PersistentVolumeClaim>,
    pub configs: Api<ConfigMap>,
    pub pods: Api<Pod>,
}

impl Cluster {
    /// The resources of the client's namespace.
    pub fn new(client: Client) -> Self {
        Self {
            apps: Api::default_namespaced(client.clone()),
            claims: Api::default_namespaced(client.clone()),
            configs: Api::default_namespaced(client.clone()),
            pods: Api::default_namespaced(client),
        }
    }

    /// Changes the status, unless the app has changed since it was read.
    pub async fn set_status(&self, app: &App, status: Value) -> Result<App> {
        let patch =
            json!({"metadata": {"resourceVersion": app.resource_version()}, "status": status});
        self.apps
            .patch_status(&app.name_any(), &Default::default(), &Patch::Merge(patch))
            .await
    }

    /// Puts the finalizer on or takes it off, unless the app has changed since it was read.
    pub async fn set_finalizer(&self, app: &App, wanted: bool) -> Result {
        if app.finalizers().is_empty() == wanted {
            let finalizers = wanted.then_some(["gallery.example.com/clean-up"]);
            let patch = json!({"metadata": {"resourceVersion": app.resource_version(), "finalizers": finalizers}});
            self.apps
                .patch(&app.name_any(), &Default::default(), &Patch::Merge(patch))
                .await?;
        }
        Ok(())
    }
}

/// Any kind of object.
pub trait Object: Resource + Clone + Debug + Serialize + DeserializeOwned {}

impl<K: Resource + Clone + Debug + Serialize + DeserializeOwned> Object for K {}

/// Creates an object that is written as JSON.
pub async fn create<K: Object>(api: &Api<K>, object: Value) -> Result<K> {
    api.create(
        &Default::default(),
        &serde_json::from_value(object).map_err(kube::Error::SerdeError)?,
    )
    .await
}

/// Creates an object unless there is one of its name.
pub async fn ensure<K: Object>(api: &Api<K>, object: Value) -> Result<K> {
    match api
        .get_opt(object["metadata"]["name"].as_str().unwrap_or_default())
        .await?
    {
        Some(existing) => Ok(existing),
        None => create(api, object).await,
    }
}

/// Deletes an object if it exists.
pub async fn remove<K: Object>(api: &Api<K>, name: &str) -> Result {
    if let Some(object) = api.get_opt(name).await? {
        let preconditions = Some(Preconditions {
            uid: object.uid(),
            resource_version: None,
        });
        api.delete(
            name,
            &DeleteParams {
                preconditions,
                ..Default::default()
            },
        )
        .await?;
    }
    Ok(())
}

type Reconcile = Arc<dyn Fn(Arc<App>, Cluster) -> BoxFuture<'static, Result> + Send + Sync>;

/// A harness for an ordinary kube-rs controller of apps and their pods, which tries again after an error.
/// With two replicas, it works only while it leads.
pub fn controller<F>(reconcile: fn(Arc<App>, Cluster) -> F) -> Harness
where
    F: Future<Output = Result> + Send + 'static,
{
    let reconcile: Reconcile = Arc::new(move |app, cluster| reconcile(app, cluster).boxed());
    Harness::new(move |world| {
        let work = run(Cluster::new(world.client()), reconcile.clone());
        async move {
            if world.replica().is_some() {
                return election::lead(&world, work).await;
            }
            work.await;
            Ok(())
        }
    })
    .crd::<App>()
}

async fn run(cluster: Cluster, reconcile: Reconcile) {
    let once = move |app, cluster: Arc<Cluster>| {
        reconcile(app, Cluster::clone(&cluster)).map(|done| done.map(|()| Action::await_change()))
    };
    Controller::new(cluster.apps.clone(), Default::default())
        .owns(cluster.pods.clone(), Default::default())
        .run(
            once,
            |_, _, _| Action::requeue(Duration::from_secs(5)),
            Arc::new(cluster),
        )
        .for_each(|_| async {})
        .await;
}
