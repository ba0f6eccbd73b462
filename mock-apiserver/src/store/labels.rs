//! An index from labels to objects, so that a list by label does not pay for the objects that lack
//! it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Object;
use crate::meta::random::digest;

/// The digest of each label, with the key of each object that has it. Digests may collide, so what
/// is found must still be checked.
#[derive(Clone, Debug, Default)]
pub(super) struct LabelIndex(BTreeSet<(u64, Arc<str>)>);

impl LabelIndex {
    pub fn update(&mut self, key: &str, old: Option<&Object>, new: Option<&Object>) {
        let old = old.map_or(&[][..], |old| &old.labels);
        let new = new.map_or(&[][..], |new| &new.labels);
        if old == new {
            return;
        }
        let key = Arc::<str>::from(key);
        for (label, value) in old {
            self.0.remove(&(digest(&[label, value]), key.clone()));
        }
        self.0.extend(
            new.iter()
                .map(|(label, value)| (digest(&[label, value]), key.clone())),
        );
    }

    /// The keys, in order, that start with `prefix` and have the rarest of `labels`. `None` without
    /// labels.
    pub fn rarest<'a>(
        &'a self,
        prefix: &'a str,
        labels: &[(&str, &str)],
    ) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        let having = |&(label, value): &(&str, &str)| {
            let wanted = digest(&[label, value]);
            let entries = self.0.range((wanted, Arc::from(prefix))..);
            entries
                .take_while(move |(found, key)| *found == wanted && key.starts_with(prefix))
                .map(|(_, key)| &**key)
        };
        // All advance in step, so that finding the shortest costs no more than it is long.
        let mut runs: Vec<_> = labels.iter().map(having).collect();
        while !runs.is_empty() {
            if let Some(shortest) = runs.iter_mut().position(|run| run.next().is_none()) {
                return Some(having(&labels[shortest]));
            }
        }
        None
    }
}
