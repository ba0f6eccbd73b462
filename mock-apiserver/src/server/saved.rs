//! A cluster as text, so that it can outlive its server.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ApiServer;
use crate::cluster::Cluster;
use crate::cluster::registry::DEFINITIONS;
use crate::endpoints::pipeline::establish_definitions;
use crate::meta::status::{Qualified, Result, Status};
use crate::store::{Draft, Mutation};

#[derive(Deserialize, Serialize)]
struct Saved {
    revision: u64,
    /// Without these, an object that is made again would get the uid that it had before.
    draw_counts: BTreeMap<u64, u32>,
    objects: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    group: String,
    plural: String,
    revision: u64,
    object: Value,
}

impl ApiServer {
    /// Every stored object, for [`Builder::restore`](super::Builder::restore). History is left out.
    #[doc(hidden)]
    pub fn save(&self) -> String {
        let state = self.cluster.state();
        let objects = state.store.everything().into_iter();
        let saved = Saved {
            revision: state.store.revision,
            draw_counts: (**self.cluster.shared.random.draw_counts.lock()).clone(),
            objects: objects
                .map(|(resource, object)| Entry {
                    group: resource.qualified().group.into(),
                    plural: resource.qualified().name.into(),
                    revision: object.revision,
                    object: object.value(),
                })
                .collect(),
        };
        serde_json::to_string(&saved).unwrap_or_default()
    }
}

/// Fills an empty cluster with what was saved.
pub(super) fn restore(cluster: &Cluster, text: &str) -> Result<()> {
    let saved: Saved = serde_json::from_str(text).map_err(Status::internal)?;
    *cluster.shared.random.draw_counts.lock() = Arc::new(saved.draw_counts);
    let (definitions, others) = saved
        .objects
        .into_iter()
        .partition(|entry| Qualified::new(&entry.group, &entry.plural) == DEFINITIONS);
    cluster.change(|state, _| state.store.revision = saved.revision);
    store(cluster, definitions)?;
    establish_definitions(cluster);
    store(cluster, others)?;
    cluster.change(|state, _| state.store.compact());
    Ok(())
}

/// Stores objects under the revisions that they had.
fn store(cluster: &Cluster, entries: Vec<Entry>) -> Result<()> {
    cluster.change(|state, wakers| {
        let latest = state.store.revision;
        for mut entry in entries {
            let name = Qualified::new(&entry.group, &entry.plural);
            let unknown = || Status::internal(format_args!("{name} is not served"));
            let resource = state.registry.stored(name).ok_or_else(unknown)?;
            state.store.revision = entry.revision.saturating_sub(1);
            state.store.commit(
                &resource.storage,
                Mutation::Create(Draft::new(&resource.storage.schema, &mut entry.object)),
                (&cluster.user, cluster.now()),
                wakers,
            );
        }
        state.store.revision = latest;
        Ok(())
    })
}
