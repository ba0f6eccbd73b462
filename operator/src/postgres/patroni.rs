//! Tells Patroni what to do. As `patronictl` can, we write to its store, which is a few Endpoints.

use k8s_openapi::api::core::v1::{Endpoints, Pod};
use kube::ResourceExt;
use serde_json::json;

use super::decide::dcs::{self, ManagedConfig};
use super::decide::member::Member;
use super::decide::status::Kind;
use super::decide::{children, ownership};
use super::reconcile::{Halt, Reconcile};
use super::resource::{CONFIG_SUFFIX, FAILOVER_SUFFIX};
use crate::kit::{Event, Next};
use crate::outside::patroni;

impl Reconcile<'_> {
    /// Gives Patroni the settings that it takes from its store alone.
    pub(super) async fn apply_dcs(&self) -> Result<ManagedConfig, Halt> {
        let desired = self.desired;
        let name = format!("{}{CONFIG_SUFFIX}", desired.key.name);
        let cached = self.caches.endpoints.get(&desired.key.sibling(&name));
        if self.kind() == Kind::Sync
            && cached
                .as_ref()
                .is_none_or(|it| dcs::correction(&desired.spec, it).is_none())
        {
            return Ok(cached
                .map(|store| ManagedConfig::of(&store))
                .unwrap_or_default());
        }
        let store = self.read::<Endpoints>(&name).await?;
        let Some(store) = store.filter(|store| ownership::is_ours(store, &desired.owner)) else {
            return Ok(ManagedConfig::default());
        };
        let Some(patch) = dcs::correction(&desired.spec, &store) else {
            return Ok(ManagedConfig::of(&store));
        };
        let patched = self.context.kube.patch(&store, patch).await;
        Ok(ManagedConfig::of(&patched.map_err(|error| {
            error.during(format!("cannot update Endpoints {name}"))
        })?))
    }

    /// Asks Patroni for a switchover. It acts on the request only while `master` leads and
    /// `successor` is fit, and clears it either way.
    pub(super) async fn ask_for_switchover(
        &mut self,
        master: &Pod,
        successor: &Pod,
    ) -> Result<(), Halt> {
        let name = format!("{}{FAILOVER_SUFFIX}", self.desired.key.name);
        let current = self.read::<Endpoints>(&name).await?;
        let store = self
            .apply(
                &children::patronis_endpoints(self.desired, &name),
                current,
                None,
            )
            .await?;
        let from = master.name_any();
        let to = successor.name_any();
        let noted = |key: &str| store.annotations().get(key);
        if noted("leader") == Some(&from)
            && noted("member") == Some(&to)
            && noted("scheduled_at").is_none()
        {
            return Ok(());
        }
        let request = json!({"metadata": {"annotations": {"leader": from, "member": to, "scheduled_at": null}}});
        let asked = self.context.kube.patch(&store, request).await;
        asked.map_err(|error| error.during(format!("cannot update Endpoints {name}")))?;
        self.event(Event::normal(
            "Switchover",
            format!("Switching over from {from} to {to}"),
        ))
        .await;
        Ok(())
    }

    pub(super) async fn ask_for_restart(&self, pod: &Pod) -> Result<(), Halt> {
        let settings = &self.context.settings;
        let name = pod.name_any();
        let url = Member::of(pod).unwrap_or_default().api_url;
        if let Err(error) = patroni::restart_if_pending(
            &self.context.services.http,
            &url,
            settings.postgres_sql_timeout,
        )
        .await
        {
            let fault = format!("cannot restart Postgres in pod {name}: {error}");
            return Err(Halt::Stuck(fault, Next::After(settings.postgres_sql_retry)));
        }
        self.event(Event::normal(
            "Update",
            format!("Restarting Postgres in pod {name} for its parameters"),
        ))
        .await;
        Ok(())
    }
}
