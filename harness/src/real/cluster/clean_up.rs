//! Removes what a run, and then what the whole suite, has made.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use http::Method;
use parking_lot::Mutex;
use serde_json::json;

use super::{
    collection::{Collection, workloads},
    install::{CRDS, others_objects},
    ledger::{Ledger, Made, empty},
    link::Link,
    tenant::Tenant,
};

/// Namespaces that kube-controller-manager is removing, with the resources that were used in each.
pub(super) type Leaving = Arc<Mutex<Vec<(Made, BTreeSet<Collection>)>>>;

/// Ends when the next run can take its turn. The run's namespaces may take a few seconds more.
pub(super) fn after_run(tenant: &Tenant, has_manager: bool, leaving: &Leaving) {
    let link = &tenant.ledger.link;
    let (namespaces, others): (Vec<_>, Vec<_>) =
        tenant.ledger.close().into_iter().partition(|made| made.collection.is_core("namespaces"));
    let mut used = tenant.touched.lock().clone();
    used.extend(workloads().into_iter().filter(|it| !has_manager || it.group.is_empty() && it.plural != "events"));
    namespaces.iter().for_each(|namespace| namespace.delete(link));
    for namespace in namespaces {
        empty(link, &namespace.name, &used, !has_manager);
        let _ = link.call(Method::PATCH, &namespace.path, &json!({"metadata": {"finalizers": null}}));
        if let Ok(mut object) = link.get(&namespace.path) {
            // Leave only the finalizer that kube-controller-manager lifts.
            let finalizers = if has_manager { json!(["kubernetes"]) } else { json!([]) };
            if object["spec"]["finalizers"] != finalizers {
                object["spec"]["finalizers"] = finalizers;
                let _ = link.call(Method::PUT, &format!("{}/finalize", namespace.path), &object);
            }
        }
        if tenant.names.runs_real_pods() {
            see_off(link, &namespace, &used);
        } else {
            leaving.lock().push((namespace, used.clone()));
        }
    }
    others.iter().for_each(|made| made.remove(link));
    tenant.held.lock().clear();
}

/// A controller may have slipped in a last pod as the namespace closed, so one that lingers is emptied again.
fn see_off(link: &Link, namespace: &Made, used: &BTreeSet<Collection>) {
    let mut emptied = Instant::now();
    namespace.see_off(link, |_| {
        if emptied.elapsed().as_secs() >= 3 {
            empty(link, &namespace.name, used, false);
            emptied = Instant::now();
        }
    });
}

pub(super) fn after_suite(ledger: &Ledger, leaving: &Leaving) {
    let (link, made) = (&ledger.link, ledger.close());
    for (namespace, used) in std::mem::take(&mut *leaving.lock()) {
        see_off(link, &namespace, &used);
    }
    let (mut crds, others): (Vec<_>, Vec<_>) = made.into_iter().partition(|made| made.collection == *CRDS);
    // Deleting a CRD deletes its objects, which somebody else may have begun to make.
    crds.retain(|crd| {
        let in_use = link.get(&crd.path).is_ok_and(|crd| !others_objects(link, &crd).is_empty());
        if in_use {
            eprintln!("warning: the CRD {} stays, since it has objects that Understudy did not make", crd.name);
        }
        !in_use
    });
    crds.iter().for_each(|crd| crd.delete(link));
    crds.iter().for_each(|crd| crd.see_off(link, |_| {}));
    others.iter().for_each(|made| made.remove(link));
}
