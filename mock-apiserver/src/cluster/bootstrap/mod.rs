//! The objects that a new API server makes for itself: namespaces, default roles, priority classes
//! and the like.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cluster::State;
use crate::meta::cidr::Cidr;
use crate::meta::clock::format_time;
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::random::Random;
use crate::meta::settings::address_in;
use crate::meta::user::User;
use crate::meta::version::split_api_version;
use crate::store::{Draft, Mutation};

/// The bootstrap objects, one on each line, as `generator/bootstrap.py` read them from the real
/// server.
const OBJECTS: &str = include_str!("objects.jsonl");

pub(crate) fn fill(state: &mut State, now: Timestamp, service_range: Cidr, seed: u64) {
    let user = User::new("system:apiserver", &[]);
    let random = Random::new(seed);
    let time = format_time(now);
    // etcd's first write is revision 2.
    state.store.revision = 1;
    for mut object in OBJECTS
        .lines()
        .filter_map(|line| line.parse::<Value>().ok())
    {
        let (group, _) = split_api_version(object["apiVersion"].as_str().unwrap_or_default());
        let Some(target) = state
            .registry
            .in_group(group)
            .find(|target| object["kind"] == *target.resource.kind)
        else {
            continue;
        };
        let resource = target.storage.clone();
        match &*resource.kind {
            "Service" => {
                let address = address_in(service_range, 1).to_string();
                object.put("spec.clusterIPs", json!([address]));
                object.put("spec.clusterIP", address);
            }
            "ServiceCIDR" => {
                let Cidr { ip, prefix } = service_range;
                object.put("spec.cidrs", json!([format!("{ip}/{prefix}")]));
            }
            _ => {}
        }
        let uid = random.uid(&[
            "bootstrap",
            &resource.plural,
            meta(&object, "namespace"),
            meta(&object, "name"),
        ]);
        set_meta(&mut object, "uid", uid);
        for condition in object.list_mut("status.conditions") {
            condition.put("lastTransitionTime", time.as_str());
        }
        object.edit("data.since", |day| {
            *day = now.strftime("%F").to_string().into()
        });
        set_meta(&mut object, "creationTimestamp", time.as_str());
        state.store.commit(
            &resource,
            Mutation::Create(Draft::new(&resource.schema, &mut object)),
            (&user, now),
            &mut Vec::new(),
        );
    }
    state.store.opened = state.store.revision;
}
