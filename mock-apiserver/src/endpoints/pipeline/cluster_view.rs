//! The view of the cluster that a kind's rules get.

use std::sync::Arc;

use serde_json::Value;

use super::{modify, with_internal_operation};
use crate::cluster::Cluster;
use crate::endpoints::request::options::DeleteOptions;
use crate::meta::random::Random;
use crate::meta::settings::Settings;
use crate::meta::status::{Qualified, Result};
use crate::store::Object;
use crate::strategy::{ClusterView, Context};

impl ClusterView for Cluster {
    fn object(&self, resource: Qualified<'_>, namespace: &str, name: &str) -> Option<Arc<Object>> {
        Cluster::object(self, resource, namespace, name)
    }

    fn objects(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        Cluster::objects(self, resource, namespace)
    }

    fn is_allocated(&self, resource: Qualified<'_>, value: &str) -> bool {
        self.state()
            .store
            .collection(resource)
            .is_some_and(|stored| stored.holds(value))
    }

    fn random(&self) -> &Random {
        &self.shared.random
    }

    fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    fn modify(
        &self,
        cx: &Context<'_>,
        resource: Qualified<'_>,
        namespace: &str,
        name: &str,
        change: &mut dyn FnMut(&mut Value) -> Result<()>,
    ) -> Result<Value> {
        modify(
            &self.as_user(cx.user.clone()),
            resource,
            (namespace, name),
            cx.dry_run,
            change,
        )
    }

    fn delete(&self, cx: &Context<'_>, options: &Value) -> Result<()> {
        let options = DeleteOptions::from_json(options)?;
        let cluster = self.as_user(cx.user.clone());
        let dry_run = cx.dry_run || options.dry_run;
        with_internal_operation(
            &cluster,
            cx.resource.qualified(),
            (cx.namespace, cx.name),
            dry_run,
            &mut |operation| operation.delete_object(&options).map(drop),
        )
    }
}
