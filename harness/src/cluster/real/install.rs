//! What the runs of a suite share in a real cluster: CRDs and the operator's role.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
    time::{Duration, Instant},
};

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};
use understudy_apiserver::Status;

use super::{
    clean_up::CleanUp, collection::Collection, connection::Connection, created::CreatedObjects,
    mirror::Mirror,
};
use crate::{
    model::json::{items, meta, text},
    system::{
        io::{is_unique_name, poll},
        undo,
    },
};

pub(super) static CRDS: LazyLock<Collection> =
    LazyLock::new(|| Collection::new("apiextensions.k8s.io/v1", "customresourcedefinitions"));
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const TAKING_EFFECT: Duration = Duration::from_secs(60);
/// How long the garbage collector may take to learn of a CRD. It looks every 30 s, and then has to
/// list the objects.
const DISCOVERY_DELAY: Duration = Duration::from_secs(40);
/// How long after a cluster's creation its kube-controller-manager may still be starting.
const MANAGER_START: Duration = Duration::from_secs(20);
/// How long a running kube-controller-manager may take to collect an object.
const COLLECTION_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Installed {
    /// The spec of each CRD that is ready for use, by name.
    crds: BTreeMap<String, Value>,
    /// The user that stands for each role.
    users: Vec<(Vec<Value>, String)>,
    /// When the garbage collector will know all of `crds`.
    pub discovered: Instant,
}

/// A CRD's resource, at the version that it is stored in if that is served.
pub(super) fn served_by(crd: &Value) -> Collection {
    let spec = &crd["spec"];
    let served = items(&spec["versions"])
        .iter()
        .filter(|version| version["served"] == true);
    let version = served
        .max_by_key(|version| version["storage"] == true)
        .map_or("", |it| text(&it["name"]));
    Collection::new(
        &format!("{}/{version}", text(&spec["group"])),
        text(&spec["names"]["plural"]),
    )
}

/// The objects of a CRD that no run has made.
pub(super) fn others_objects(connection: &Connection, crd: &Value) -> Result<Vec<String>, Status> {
    let list = connection.get(&served_by(crd).path("", ""))?;
    let others = items(&list["items"])
        .iter()
        .filter(|object| !is_unique_name(meta(object, "namespace")));
    let title = |it| {
        format!("{}/{}", meta(it, "namespace"), meta(it, "name"))
            .trim_start_matches('/')
            .to_owned()
    };
    Ok(others.map(title).collect())
}

impl Installed {
    pub fn new() -> Self {
        Self {
            crds: BTreeMap::new(),
            users: Vec::new(),
            discovered: Instant::now(),
        }
    }

    /// Installs CRDs, and uses one that the cluster has already as it is. No run may be using
    /// another form of one of them.
    pub fn crds(
        &mut self,
        created: &CreatedObjects,
        mirror: &Mirror,
        clean_up: &CleanUp,
        crds: &[&Value],
        shared: bool,
    ) -> Result<(), String> {
        let is_new = |crd: &&&Value| self.crds.get(meta(crd, "name")) != Some(&crd["spec"]);
        let mut new = Vec::new();
        for &crd in crds.iter().filter(is_new) {
            let name = meta(crd, "name");
            if let Some(other_form) = created.find(&CRDS, name) {
                if !clean_up.remove(other_form) {
                    return Err(format!(
                        "another form of the CRD {name} is in the cluster, and cannot be removed"
                    ));
                }
                mirror.forget(name);
            }
            let present = created.connection.find(&CRDS.path("", name));
            let present = present
                .map_err(|status| format!("the CRD {name} cannot be read: {}", status.message))?;
            if let Some(present) = present.as_ref().filter(|_| !shared) {
                refuse_others(&created.connection, present)?;
            }
            new.push((crd, present));
        }
        for (crd, present) in &mut new {
            if present.is_none() {
                let made = created.create(&CRDS, crd);
                *present = Some(made.map_err(|it| {
                    format!("the CRD {} is refused: {}", meta(crd, "name"), it.message)
                })?);
            }
        }
        for (crd, present) in new {
            let name = meta(crd, "name");
            let present = present.unwrap_or_default();
            if !poll(TAKING_EFFECT, || {
                mirror.follow(&served_by(&present)) == Ok(true)
            }) {
                return Err(format!("the cluster does not come to serve {name}"));
            }
            if created.find(&CRDS, name).is_some() {
                self.discovered = Instant::now() + DISCOVERY_DELAY;
            }
            self.crds.insert(name.to_owned(), crd["spec"].clone());
        }
        Ok(())
    }

    /// The user that has this role, and no other rights. `None` is for an operator without limits.
    pub fn user(
        &mut self,
        created: &CreatedObjects,
        suite: &str,
        role: &[Value],
    ) -> Result<Option<String>, String> {
        if role.is_empty() {
            return Ok(None);
        }
        if let Some((_, user)) = self.users.iter().find(|(known, _)| known == role) {
            return Ok(Some(user.clone()));
        }
        let user = format!("understudy-{suite}-{}", self.users.len());
        let rules: Vec<_> = role
            .iter()
            .flat_map(|object| items(&object["rules"]))
            .collect();
        let binding = json!({
            "metadata": {"name": user}, "roleRef": {"kind": "ClusterRole", "name": user},
            "subjects": [{"kind": "User", "name": user}],
        });
        let role_object = json!({"metadata": {"name": user}, "rules": rules});
        for (plural, object) in [
            ("clusterroles", role_object),
            ("clusterrolebindings", binding),
        ] {
            let made = created.create(&Collection::new(RBAC, plural), &object);
            made.map_err(|status| format!("the operator's role is refused: {}", status.message))?;
        }
        if let Some(rule) = rules.iter().find(|rule| rule["resources"].is_array()) {
            poll(TAKING_EFFECT, || allows(&created.connection, &user, rule));
        }
        self.users.push((role.to_vec(), user.clone()));
        Ok(Some(user))
    }
}

fn refuse_others(connection: &Connection, crd: &Value) -> Result<(), String> {
    let unreadable =
        |status: Status| format!("{} cannot be listed: {}", meta(crd, "name"), status.message);
    let others: BTreeSet<_> = others_objects(connection, crd)
        .map_err(unreadable)?
        .into_iter()
        .collect();
    let Some(first) = others.first() else {
        return Ok(());
    };
    let more = if others.len() > 1 {
        format!(" and {} more", others.len() - 1)
    } else {
        String::new()
    };
    Err(format!(
        "the cluster holds {} that Understudy did not make ({first}{more}), so it may be in real use; \
         to go on all the same, pass --shared-cluster or set UNDERSTUDY_SHARED_CLUSTER=1",
        meta(crd, "name")
    ))
}

/// Whether the server has come to apply a rule.
fn allows(connection: &Connection, user: &str, rule: &Value) -> bool {
    let resource = text(&rule["resources"][0]);
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = json!({
        "verb": rule["verbs"][0], "group": rule["apiGroups"][0], "resource": resource, "subresource": subresource,
        "name": rule["resourceNames"][0],
    });
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    let answer = connection.call(
        Method::POST,
        "/apis/authorization.k8s.io/v1/subjectaccessreviews",
        &review,
    );
    answer.is_ok_and(|answer| answer["status"]["allowed"] == true)
}

/// Whether kube-controller-manager runs: if so, it collects an object whose owner never existed.
pub(super) fn has_manager(created: &CreatedObjects, suite: &str) -> Result<bool, String> {
    let roles = Collection::new(RBAC, "clusterroles");
    let name = format!("understudy-{suite}-probe");
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": name});
    let probe = json!({"metadata": {"name": name, "ownerReferences": [owner]}});
    created
        .create(&roles, &probe)
        .map_err(|status| status.message)?;
    let system = created
        .connection
        .get("/api/v1/namespaces/kube-system")
        .map_err(|status| status.message)?;
    let born = meta(&system, "creationTimestamp")
        .parse()
        .unwrap_or_else(|_| Timestamp::now());
    let age = Timestamp::now()
        .duration_since(born)
        .try_into()
        .unwrap_or_default();
    let patience = MANAGER_START.saturating_sub(age).max(COLLECTION_TIMEOUT);
    let is_collected = || {
        created
            .connection
            .find(&roles.path("", &name))
            .map(|probe| probe.is_none())
    };
    poll(patience, || {
        matches!(is_collected(), Ok(true)) || undo::is_stopping()
    });
    is_collected().map_err(|status| status.message)
}
