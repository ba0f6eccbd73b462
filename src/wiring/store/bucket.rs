//! A bucket of the stand-in, and what deleting does to it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Content;

const MOST_FILLER: usize = 100_000;
/// The version id under which S3 lists an object that was stored without versioning. Every current
/// object has it here.
const NULL_VERSION: &str = "null";

/// Ids, by key.
type Ids = BTreeMap<String, BTreeSet<String>>;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Bucket {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    pub tags: BTreeMap<String, String>,
    pub objects: BTreeMap<String, Content>,
    #[serde(with = "filler", skip_serializing_if = "BTreeSet::is_empty")]
    pub filler: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    versioned: bool,
    /// The versions that are not current, by key and id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    versions: BTreeMap<String, BTreeMap<String, Content>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    delete_markers: Ids,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    uploads: Ids,
}

/// One row of a listing. Rows sort as they are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row<'a> {
    pub key: &'a str,
    pub id: &'a str,
    /// The name of the row's XML element.
    pub kind: &'static str,
}

impl Bucket {
    pub(super) fn in_region(region: String) -> Self {
        Self {
            region: Some(region),
            ..Self::default()
        }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Row<'_>> {
        self.objects.keys().chain(&self.filler).map(|key| Row {
            key,
            id: "",
            kind: "Contents",
        })
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = Row<'_>> {
        let current = self.objects().map(|row| Row {
            id: NULL_VERSION,
            kind: "Version",
            ..row
        });
        let older = self.versions.iter().flat_map(|(key, ids)| {
            ids.keys().map(|id| Row {
                key,
                id,
                kind: "Version",
            })
        });
        current
            .chain(older)
            .chain(rows(&self.delete_markers, "DeleteMarker"))
    }

    pub(super) fn uploads(&self) -> impl Iterator<Item = Row<'_>> {
        rows(&self.uploads, "Upload")
    }

    /// Whether the bucket is empty. An unfinished upload counts as content, as in some stores, so
    /// that a scenario sees one that was overlooked.
    pub(super) fn is_empty(&self) -> bool {
        self.versions().chain(self.uploads()).next().is_none()
    }

    /// Deletes by key alone. In a versioned bucket that keeps the object as an older version, under
    /// a delete marker.
    pub(super) fn delete(&mut self, key: &str) {
        let removed = self.remove_current(key);
        if !self.versioned {
            return;
        }
        if let Some(content) = removed {
            let id = self.unused_id(key);
            self.versions
                .entry(key.into())
                .or_default()
                .insert(id, content);
        }
        let id = self.unused_id(key);
        self.delete_markers
            .entry(key.into())
            .or_default()
            .insert(id);
    }

    pub(super) fn delete_version(&mut self, key: &str, id: &str) {
        if id == NULL_VERSION {
            self.remove_current(key);
        }
        if let Some(ids) = self.versions.get_mut(key) {
            ids.remove(id);
            if ids.is_empty() {
                self.versions.remove(key);
            }
        }
        remove(&mut self.delete_markers, key, id);
    }

    /// Drops an unfinished upload, and returns whether it existed.
    pub(super) fn abort_upload(&mut self, key: &str, id: &str) -> bool {
        remove(&mut self.uploads, key, id)
    }

    fn remove_current(&mut self, key: &str) -> Option<Content> {
        if self.filler.remove(key) {
            Some(Content::Text(String::new()))
        } else {
            self.objects.remove(key)
        }
    }

    fn unused_id(&self, key: &str) -> String {
        let is_used = |id: &String| {
            self.versions
                .get(key)
                .is_some_and(|ids| ids.contains_key(id))
                || self
                    .delete_markers
                    .get(key)
                    .is_some_and(|ids| ids.contains(id))
        };
        (1..u32::MAX)
            .map(|n| format!("v{n}"))
            .find(|id| !is_used(id))
            .unwrap_or_default()
    }
}

fn rows<'a>(ids: &'a Ids, kind: &'static str) -> impl Iterator<Item = Row<'a>> {
    ids.iter()
        .flat_map(move |(key, ids)| ids.iter().map(move |id| Row { key, id, kind }))
}

fn remove(all: &mut Ids, key: &str, id: &str) -> bool {
    let Some(ids) = all.get_mut(key) else {
        return false;
    };
    let existed = ids.remove(id);
    if ids.is_empty() {
        all.remove(key);
    }
    existed
}

/// Generated keys, which scenarios and snapshots see as their number.
mod filler {
    use std::collections::BTreeSet;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(
        keys: &BTreeSet<String>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        keys.len().serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<BTreeSet<String>, D::Error> {
        match usize::deserialize(deserializer)? {
            count @ ..=super::MOST_FILLER => {
                Ok((0..count).map(|n| format!("filler/{n:06}")).collect())
            }
            _ => Err(D::Error::custom(format!(
                "filler is at most {}",
                super::MOST_FILLER
            ))),
        }
    }
}
