//! The deletions that may have lost data.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use crate::model::{
    Change,
    json::{self, items, meta, text},
};

#[derive(Default)]
pub(crate) struct Losses {
    /// The claims, Secrets and objects of the scenario that something other than the scenario
    /// deleted.
    pub objects: Vec<Arc<Value>>,
    /// The uids of all objects that are deleted, or being deleted.
    deleted: BTreeSet<String>,
    /// The uids of the objects that were made since the last rest for owners that are deleted, or
    /// orphans themselves. An operator does that until its cache shows the deletion. Such an object
    /// that the garbage collector takes away at once has held no data.
    orphans: BTreeSet<String>,
}

impl Losses {
    /// `made` holds the uids of the objects that the scenario made.
    pub fn observe(&mut self, change: &Change, is_by_scenario: bool, made: &BTreeSet<String>) {
        let uid = meta(change.object(), "uid");
        let alive = |object: &&Arc<Value>| meta(object, "deletionTimestamp").is_empty();
        if change.old.is_none() && !is_by_scenario && self.is_orphan(change.object()) {
            self.orphans.insert(uid.to_owned());
        }
        if let Some(object) = change.old.as_ref().filter(alive)
            && change.new.as_ref().filter(alive).is_none()
        {
            self.deleted.insert(uid.to_owned());
            let holds_data = json::group(object).is_empty()
                && matches!(change.kind(), "Secret" | "PersistentVolumeClaim");
            if !is_by_scenario && (holds_data || made.contains(uid)) {
                self.objects.push(object.clone());
            }
        }
        if change.new.is_none() && self.orphans.remove(uid) {
            self.objects.retain(|object| meta(object, "uid") != uid);
        }
    }

    /// Notes that the run is at rest. An orphan that has lasted until then may be in use.
    pub fn on_rest(&mut self) {
        self.orphans.clear();
    }

    fn is_orphan(&self, object: &Value) -> bool {
        let owners = items(&object["metadata"]["ownerReferences"]);
        let mut uids = owners.iter().map(|owner| text(&owner["uid"]));
        !owners.is_empty()
            && uids.all(|uid| self.deleted.contains(uid) || self.orphans.contains(uid))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    /// In a story, `+b:a` makes the Secret `b` for the owner `a`, `-b` deletes it, `~b` begins to
    /// delete it, and `.` is a rest. The scenario makes and deletes `a`.
    #[rstest]
    #[case::made_for_a_living_owner("+a +b:a -a -b", "b")]
    #[case::made_for_a_deleted_owner("+a -a +b:a -b", "")]
    #[case::made_for_an_orphan("+a ~a +b:a +c:b -b ~c -c", "")]
    #[case::with_a_living_owner_too("+a -a +c +b:a:c -b", "b")]
    #[case::in_use_for_a_while("+a -a +b:a ~b . -b", "b")]
    #[case::without_an_owner("+a -a +b -b", "b")]
    fn only_an_orphan_that_goes_at_once_is_no_loss(#[case] story: &str, #[case] lost: &str) {
        let mut losses = Losses::default();
        let mut stored = std::collections::BTreeMap::new();
        for word in story.split(' ') {
            let (verb, names) = word.split_at(1);
            let mut names = names.split(':');
            let uid = names.next().unwrap();
            let owners: Vec<_> = names.map(|uid| json!({"uid": uid})).collect();
            let metadata = match verb {
                "+" => Some(json!({"uid": uid, "ownerReferences": owners})),
                "~" => Some(json!({"uid": uid, "deletionTimestamp": "2026-01-01T00:00:00Z"})),
                "-" => None,
                _ => {
                    losses.on_rest();
                    continue;
                }
            };
            let new = metadata.map(|metadata| {
                Arc::new(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}))
            });
            let old = stored.insert(uid, new.clone()).flatten();
            let change = Change::new(old, new, jiff::Timestamp::UNIX_EPOCH);
            losses.observe(&change, uid == "a", &BTreeSet::new());
        }
        let uids = losses.objects.iter().map(|object| meta(object, "uid"));
        assert_eq!(uids.collect::<String>(), lost);
    }
}
