//! An operator that keeps a ConfigMap for each Widget. It knows nothing of the harness that tests
//! it.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, CustomResource, Resource, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
    runtime::{Controller, controller::Action, watcher::Config},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "example.com",
    version = "v1",
    kind = "Widget",
    namespaced,
    status = "WidgetStatus"
)]
pub struct WidgetSpec {
    pub colour: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct WidgetStatus {
    pub phase: String,
}

/// Runs the controller for ever.
pub async fn run(client: Client) {
    Controller::new(Api::<Widget>::all(client.clone()), Config::default())
        .owns(Api::<ConfigMap>::all(client.clone()), Config::default())
        .run(
            reconcile,
            |_, _, _| Action::requeue(Duration::from_secs(30)),
            Arc::new(client),
        )
        .for_each(|_| async {})
        .await;
}

async fn reconcile(widget: Arc<Widget>, client: Arc<Client>) -> kube::Result<Action> {
    let namespace = widget.namespace().unwrap_or_default();
    let configs = Api::<ConfigMap>::namespaced(Client::clone(&client), &namespace);
    let wanted = config(&widget);
    match configs.get_opt(&wanted.name_any()).await? {
        None => drop(configs.create(&PostParams::default(), &wanted).await?),
        Some(stored) if stored.data != wanted.data => {
            configs
                .patch(
                    &wanted.name_any(),
                    &PatchParams::default(),
                    &Patch::Merge(&wanted),
                )
                .await?;
        }
        Some(_) => {}
    }
    if widget.status.is_none() {
        let widgets = Api::<Widget>::namespaced(Client::clone(&client), &namespace);
        let ready = json!({"metadata": {"resourceVersion": widget.resource_version()}, "status": {"phase": "Ready"}});
        widgets
            .patch_status(
                &widget.name_any(),
                &PatchParams::default(),
                &Patch::Merge(ready),
            )
            .await?;
    }
    // A watch that is cut can miss the deletion of a config, so look again now and then.
    Ok(Action::requeue(Duration::from_secs(3600)))
}

fn config(widget: &Widget) -> ConfigMap {
    ConfigMap {
        metadata: ObjectMeta {
            name: Some(format!("{}-config", widget.name_any())),
            owner_references: widget.controller_owner_ref(&()).map(|owner| vec![owner]),
            ..ObjectMeta::default()
        },
        data: Some([("colour".to_owned(), widget.spec.colour.clone())].into()),
        ..ConfigMap::default()
    }
}

#[cfg(test)]
mod tests {
    use understudy_harness::{Fault, Stage};

    use super::*;

    #[tokio::test]
    async fn a_failed_create_is_tried_again_after_thirty_seconds() {
        let stage = Stage::new().crd::<Widget>();
        tokio::spawn(run(stage.client()));
        stage.fault(Fault::Error, "create", "configmaps");

        let widget = Widget::new(
            "a",
            WidgetSpec {
                colour: "red".into(),
            },
        );
        Api::default_namespaced(stage.user_client())
            .create(&PostParams::default(), &widget)
            .await
            .unwrap();
        stage.advance(Duration::from_secs(29)).await;
        assert_eq!(
            stage.writes(),
            ["create configmaps/a-config (fault: error)"]
        );

        stage.advance(Duration::from_secs(1)).await;
        insta::assert_snapshot!(stage.snapshot(), @r"
        configmap/a-config:
          data:
            colour: red
          metadata:
            ownerReferences: [<uid of widget/a> (controller)]

        widget/a:
          spec:
            colour: red
          status:
            phase: Ready
        ");
    }
}
