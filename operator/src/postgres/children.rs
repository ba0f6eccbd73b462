//! Makes, adopts and corrects children.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::ResourceExt;

use super::decide::children::{self, Child};
use super::decide::ownership::{Standing, standing};
use super::decide::sql::Passwords;
use super::decide::status::Kind;
use super::decide::{account, pods, stateful_set};
use super::reconcile::{Halt, Reconcile};
use super::resource::{ACCOUNT, secret_name, selector};
use crate::kit::{Cache, Error, Event, Key, Object, owner};

/// How often one reconcile tries to become an owner of the account. Clusters that are made together
/// race for it.
const MOST_JOINS: usize = 20;

impl Reconcile<'_> {
    pub(super) async fn apply_endpoints_and_services(&mut self) -> Result<(), Halt> {
        self.apply_cached(
            &children::endpoints(self.desired),
            &self.caches.endpoints,
            Some("Endpoints"),
        )
        .await?;
        for service in children::services(self.desired, &self.context.settings.postgres_hosted_zone)
        {
            self.apply_cached(&service, &self.caches.services, Some("Services"))
                .await?;
        }
        Ok(())
    }

    pub(super) async fn apply_budget(&mut self) -> Result<(), Halt> {
        let cached = self.caches.pods.related(&self.desired.key);
        let is_cordoned = cached
            .iter()
            .filter_map(|pod| pods::node_name(pod))
            .any(|node| self.is_cordoned(node));
        self.apply_cached(
            &children::budget(self.desired, is_cordoned),
            &self.caches.budgets,
            None,
        )
        .await
    }

    /// Gives Patroni its account and its role. `set` is the StatefulSet as it was found.
    pub(super) async fn apply_account(&mut self, set: Option<&StatefulSet>) -> Result<(), Halt> {
        let is_managed = self.join_account().await?;
        // Whoever provided the account of such a StatefulSet has given it its rights too.
        if !is_managed && set.is_some_and(stateful_set::lacks_defaults) {
            return Ok(());
        }
        self.apply_cached(&account::role(self.desired), &self.caches.roles, None)
            .await?;
        self.apply_cached(&account::binding(self.desired), &self.caches.bindings, None)
            .await
    }

    /// Returns whether the account is one that we made.
    async fn join_account(&self) -> Result<bool, Halt> {
        let cached = self.caches.accounts.get(&self.desired.key.sibling(ACCOUNT));
        if let Some(cached) =
            cached.filter(|cached| account::joining(self.desired, cached).is_none())
        {
            return Ok(account::is_managed(&cached));
        }
        for _ in 1..MOST_JOINS {
            match self.join_live_account().await {
                Err(Halt::Failed(error)) if error.is_conflict() => {}
                joined => return joined,
            }
        }
        self.join_live_account().await
    }

    async fn join_live_account(&self) -> Result<bool, Halt> {
        let kube = &self.context.kube;
        let current = match self.read::<ServiceAccount>(ACCOUNT).await? {
            Some(current) => current,
            None => {
                self.confirm_manifest().await?;
                let created = kube.create_or_get(&account::account(self.desired)).await;
                created
                    .map_err(|error| {
                        error.during(format!("cannot create ServiceAccount {ACCOUNT}"))
                    })?
                    .0
            }
        };
        if let Some(patch) = account::joining(self.desired, &current) {
            let joined = kube.patch(&current, patch).await;
            joined
                .map_err(|error| error.during(format!("cannot update ServiceAccount {ACCOUNT}")))?;
        }
        Ok(account::is_managed(&current))
    }

    /// Checks the cached children live, before a generation is called `Running`: a cache may
    /// predate our last write, and agree with it by chance.
    pub(super) async fn confirm_cached_children(&mut self) -> Result<(), Halt> {
        self.trusts_caches = false;
        self.apply_endpoints_and_services().await?;
        self.apply_budget().await
    }

    /// Applies a child that has a cache. The cache can only say that all is well. Anything else is
    /// decided from a live read.
    async fn apply_cached<K: Child>(
        &mut self,
        wanted: &K,
        cache: &Cache<K>,
        reason: Option<&'static str>,
    ) -> Result<(), Halt> {
        let cached = cache.get(&Key::of(wanted)).filter(|_| self.trusts_caches);
        let cached =
            cached.filter(|child| standing(&**child, &self.desired.owner) == Standing::Ours);
        if cached.is_none_or(|child| children::correction(&*child, wanted).is_some()) {
            let current = self.read(&wanted.name_any()).await?;
            self.apply(wanted, current, reason).await?;
        }
        Ok(())
    }

    /// Returns every user's password as its Secret has it, or `None` if a system user's Secret is
    /// lost.
    pub(super) async fn apply_secrets(&mut self) -> Result<Option<Passwords>, Halt> {
        let desired = self.desired;
        let key = &self.desired.key;
        let listed = self
            .context
            .kube
            .list::<Secret>(&key.namespace, &selector(&key.name))
            .await;
        let listed = listed.map_err(|error| error.during("cannot list the Secrets"))?;
        let mut passwords = Passwords::new();
        let mut complete = true;
        for user in desired.secret_holders() {
            let name = secret_name(&key.name, user);
            let current = match listed.iter().find(|secret| secret.name_any() == name) {
                Some(secret) => Some(secret.clone()),
                None => self.read(&name).await?,
            };
            if current.is_none() && !desired.users.contains_key(user) && self.has_run().await? {
                self.faults
                    .push(format!("Secret {name} is missing, and Postgres would not know a new password: restore it"));
                complete = false;
                continue;
            }
            let password = current.as_ref().and_then(children::stored_password);
            let password =
                password.unwrap_or_else(|| children::draw_password(&*self.context.services.random));
            let stored = self
                .apply(
                    &children::secret(desired, user, &password),
                    current,
                    Some("Secrets"),
                )
                .await?;
            let password = children::stored_password(&stored)
                .ok_or(Error::new(format!("Secret {name} has no password")))?;
            passwords.insert(user.into(), password);
        }
        Ok(complete.then_some(passwords))
    }

    /// Whether the server has taken the system users' passwords.
    async fn has_run(&self) -> Result<bool, Halt> {
        let was_started = self.manifest.status.postgres_version.is_some();
        Ok(self.kind() != Kind::Create
            || (was_started && pods::any_has_a_role(&self.list_pods().await?)))
    }

    pub(super) async fn read<K: Object>(&self, name: &str) -> Result<Option<K>, Halt> {
        let read = self.context.kube.get(&self.desired.key.sibling(name)).await;
        Ok(read.map_err(|error| error.during(format!("cannot read {} {name}", K::kind(&()))))?)
    }

    /// Creates `wanted` or corrects `current`, which was read live, and returns what is stored.
    /// A creation is announced under `reason`.
    pub(super) async fn apply<K: Child>(
        &mut self,
        wanted: &K,
        current: Option<K>,
        reason: Option<&'static str>,
    ) -> Result<K, Halt> {
        let kube = &self.context.kube;
        let subject = format!("{} {}", K::kind(&()), wanted.name_any());
        let current = match current {
            Some(current) => current,
            None => {
                self.confirm_manifest().await?;
                let created = kube.create_or_get::<K>(wanted).await;
                let (stored, is_new) =
                    created.map_err(|error| error.during(format!("cannot create {subject}")))?;
                if let Some(reason) = reason.filter(|_| is_new) {
                    self.created.push((reason, wanted.name_any()));
                }
                stored
            }
        };
        self.require_ours(&current)?;
        let Some(patch) = children::correction(&current, wanted) else {
            return Ok(current);
        };
        // A child loses its owner when the manifest is deleted with orphan propagation, and must
        // not get it back.
        if owner::controller(&current).is_none() {
            self.confirm_manifest().await?;
        }
        Ok(kube
            .patch(&current, patch)
            .await
            .map_err(|error| error.during(format!("cannot update {subject}")))?)
    }

    /// Records one event for each kind of which this reconcile created something.
    pub(super) async fn announce_creations(&mut self) {
        for kind in std::mem::take(&mut self.created).chunk_by(|one, next| one.0 == next.0) {
            let names: Vec<_> = kind.iter().map(|(_, name)| name.as_str()).collect();
            self.event(Event::normal(
                kind[0].0,
                format!("Created {}", names.join(", ")),
            ))
            .await;
        }
    }

    pub(super) fn require_ours<K: Object>(&self, child: &K) -> Result<(), Halt> {
        let subject = format!("{} {}", K::kind(&()), child.name_any());
        match standing(child, &self.desired.owner) {
            Standing::Ours => Ok(()),
            Standing::Departing => {
                let since = child
                    .meta()
                    .deletion_timestamp
                    .as_ref()
                    .max(self.manifest.metadata.creation_timestamp.as_ref());
                Err(self.wait_for(
                    &format!("an earlier {subject} has not gone"),
                    since.map(|time| time.0),
                ))
            }
            Standing::Foreign => Err(Error::new(format!(
                "{subject} exists and does not belong to this cluster"
            ))
            .into()),
        }
    }
}
