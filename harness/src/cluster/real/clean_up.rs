//! Removes what a run, and then what the whole suite, has made.
//!
//! Removal goes in rounds: each reads an object and takes the next step of its deletion. Only a
//! 404, or another uid under the name, shows that it is gone. What outlasts the rounds stays on the
//! list of [`leftovers`].

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};
use understudy_apiserver::Status;

use super::{
    collection::{Collection, workloads},
    connection::Connection,
    created::{Created, CreatedObjects},
    install::{CRDS, others_objects},
    tenant::Tenant,
};
use crate::{
    model::json::{items, meta},
    system::{io::poll, leftovers},
};

/// How long an object may take to go.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(60);

/// How long clean-up goes on while none of its tries succeeds.
const LONGEST_OUTAGE: Duration = Duration::from_secs(30);

/// A controller may slip in a last pod as a namespace closes, so one that lingers is emptied again
/// this often.
const EMPTYING_PERIOD: Duration = Duration::from_secs(3);

/// Why an object is still there after a round.
enum Obstacle {
    /// A request failed, and may succeed next time.
    Failure(Status),
    /// The object is a CRD, and deleting it would delete somebody else's objects.
    InUse,
}

impl From<Status> for Obstacle {
    fn from(status: Status) -> Self {
        Self::Failure(status)
    }
}

/// An object that is being removed.
struct Removal {
    made: Created,
    /// For a namespace, the resources that were used in it.
    contents: BTreeSet<Collection>,
    /// Whether kube-controller-manager finishes the deletion of a namespace.
    has_manager: bool,
    /// When the last round for the object succeeded.
    advanced: Option<Instant>,
}

impl Removal {
    fn of(made: Created) -> Self {
        Self {
            made,
            contents: BTreeSet::new(),
            has_manager: false,
            advanced: None,
        }
    }

    /// Makes one round of the removal. Returns whether the object is gone.
    fn advance(&mut self, connection: &Connection) -> Result<bool, Obstacle> {
        let Some(object) = self.made.find(connection)? else {
            return Ok(true);
        };
        if self.made.collection.is_core("namespaces") {
            if self
                .advanced
                .is_some_and(|advanced| advanced.elapsed() < EMPTYING_PERIOD)
            {
                return Ok(false);
            }
            self.close_namespace(connection, &object)?;
        } else if self.made.collection != *CRDS {
            destroy(connection, &self.made.path, &object)?;
        } else if self.advanced.is_none() && meta(&object, "deletionTimestamp").is_empty() {
            if !others_objects(connection, &object)?.is_empty() {
                return Err(Obstacle::InUse);
            }
            delete(connection, &self.made.path, &object)?;
        }
        self.advanced = Some(Instant::now());
        Ok(false)
    }

    fn close_namespace(&self, connection: &Connection, namespace: &Value) -> Result<(), Status> {
        let path = &self.made.path;
        if meta(namespace, "deletionTimestamp").is_empty() {
            delete(connection, path, namespace)?;
        }
        self.empty_namespace(connection)?;
        connection.call_if_present(
            Method::PATCH,
            path,
            &json!({"metadata": {"finalizers": null}}),
        )?;
        // Only the finalizer that kube-controller-manager lifts may stay.
        let finalizers = if self.has_manager {
            json!(["kubernetes"])
        } else {
            json!([])
        };
        if let Some(mut object) = connection
            .find(path)?
            .filter(|object| object["spec"]["finalizers"] != finalizers)
        {
            object["spec"]["finalizers"] = finalizers;
            connection.call_if_present(Method::PUT, &format!("{path}/finalize"), &object)?;
        }
        Ok(())
    }

    /// Removes what could hold up a namespace: pods that no kubelet will stop, and finalizers that
    /// no operator will lift. Without kube-controller-manager, it removes the rest too.
    fn empty_namespace(&self, connection: &Connection) -> Result<(), Status> {
        let namespace = &self.made.name;
        for collection in &self.contents {
            let list = match connection.find(&collection.path(namespace, "")) {
                // A resource such as `bindings` is written to, and holds nothing.
                Err(status) if status.code == 405 => continue,
                list => list?.unwrap_or_default(),
            };
            for object in items(&list["items"])
                .iter()
                .filter(|object| meta(object, "namespace") == namespace)
            {
                if !self.has_manager || collection.is_core("pods") || has_finalizers(object) {
                    destroy(
                        connection,
                        &collection.path(namespace, meta(object, "name")),
                        object,
                    )?;
                }
            }
        }
        Ok(())
    }
}

fn has_finalizers(object: &Value) -> bool {
    !items(&object["metadata"]["finalizers"]).is_empty()
}

/// Asks for the deletion of this very object, never another of its name.
fn delete(connection: &Connection, path: &str, object: &Value) -> Result<(), Status> {
    let options = json!({"preconditions": {"uid": meta(object, "uid")}});
    connection
        .call_if_present(Method::DELETE, path, &options)
        .map(drop)
}

/// Deletes an object at once, whatever finalizers it has.
fn destroy(connection: &Connection, path: &str, object: &Value) -> Result<(), Status> {
    let uid = meta(object, "uid");
    let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background", "preconditions": {"uid": uid}});
    connection.call_if_present(Method::DELETE, path, &options)?;
    if has_finalizers(object) {
        connection.call_if_present(
            Method::PATCH,
            path,
            &json!({"metadata": {"uid": uid, "finalizers": null}}),
        )?;
    }
    Ok(())
}

/// The clean-up of one cluster.
pub(super) struct CleanUp {
    connection: Connection,
    /// What runs have left for the end of the suite.
    later: Mutex<Vec<Removal>>,
    /// Since when every round has met a failure and removed nothing.
    failing_since: Mutex<Option<Instant>>,
}

impl CleanUp {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            later: Mutex::default(),
            failing_since: Mutex::default(),
        }
    }

    /// Removes what a run made. Returns when the next run can start, though the namespaces may take
    /// a few seconds more.
    pub fn after_run(&self, tenant: &Tenant, has_manager: bool) {
        let (namespaces, others): (Vec<_>, Vec<_>) = tenant
            .created
            .close()
            .into_iter()
            .partition(|made| made.collection.is_core("namespaces"));
        let mut contents = tenant.touched.lock().clone();
        let holds_up =
            |collection: &Collection| collection.group.is_empty() && collection.plural != "events";
        contents.extend(
            workloads()
                .into_iter()
                .filter(|collection| !has_manager || holds_up(collection)),
        );
        let removal = |made| Removal {
            contents: contents.clone(),
            has_manager,
            ..Removal::of(made)
        };
        let is_enough =
            |removal: &Removal| removal.advanced.is_some() && !tenant.names.runs_real_pods();
        let mut left = self.remove_until(namespaces.into_iter().map(removal).collect(), &is_enough);
        left.extend(self.remove_until(others.into_iter().map(Removal::of).collect(), &|_| false));
        self.later.lock().extend(left);
        tenant.held.lock().clear();
    }

    /// Removes all that the suite made. The Lease on the cluster is the oldest of that, and so goes
    /// last.
    pub fn after_suite(&self, created: &CreatedObjects) {
        let (crds, others): (Vec<_>, Vec<_>) = created
            .close()
            .into_iter()
            .map(Removal::of)
            .partition(|removal| removal.made.collection == *CRDS);
        let of_runs = std::mem::take(&mut *self.later.lock());
        for stage in [of_runs, crds, others] {
            self.remove_until(stage, &|_| false)
                .iter()
                .for_each(|left| leftovers::abandon(&left.made.title()));
        }
    }

    /// Takes everything off the list of leftovers, for a cluster that is thrown away whole.
    pub fn write_off(&self, created: &CreatedObjects) {
        let of_runs = std::mem::take(&mut *self.later.lock())
            .into_iter()
            .map(|removal| removal.made);
        created
            .close()
            .into_iter()
            .chain(of_runs)
            .for_each(|made| leftovers::remove(&made.title()));
    }

    /// Removes one object now, and returns whether it is gone.
    pub fn remove(&self, made: Created) -> bool {
        self.remove_until(vec![Removal::of(made)], &|_| false)
            .is_empty()
    }

    /// Makes rounds until each object is gone or has come far enough. Returns those that are not
    /// gone.
    fn remove_until(
        &self,
        mut pending: Vec<Removal>,
        is_enough: &dyn Fn(&Removal) -> bool,
    ) -> Vec<Removal> {
        let mut left = Vec::new();
        poll(REMOVAL_TIMEOUT, || {
            let mut has_failed = false;
            for mut removal in std::mem::take(&mut pending) {
                let title = removal.made.title();
                // A server that does not answer at all would cost a timeout for each object.
                if has_failed && self.is_down() {
                    pending.push(removal);
                    continue;
                }
                match removal.advance(&self.connection) {
                    Ok(true) => {
                        leftovers::remove(&title);
                        *self.failing_since.lock() = None;
                    }
                    Ok(false) if is_enough(&removal) => left.push(removal),
                    Ok(false) => pending.push(removal),
                    Err(Obstacle::InUse) => {
                        leftovers::explain(
                            &title,
                            "it has objects that Understudy did not make".into(),
                        );
                        left.push(removal);
                    }
                    Err(Obstacle::Failure(status)) => {
                        leftovers::explain(&title, format!("{}: {}", status.code, status.message));
                        self.failing_since.lock().get_or_insert_with(Instant::now);
                        has_failed = true;
                        pending.push(removal);
                    }
                }
            }
            let had_work = !pending.is_empty() || !left.is_empty();
            if had_work && !has_failed {
                *self.failing_since.lock() = None;
            }
            pending.is_empty() || self.is_down()
        });
        left.extend(pending);
        left
    }

    fn is_down(&self) -> bool {
        self.failing_since
            .lock()
            .is_some_and(|since| since.elapsed() >= LONGEST_OUTAGE)
    }
}
