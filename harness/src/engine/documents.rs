//! The objects and stand-ins of a run, in the form of a snapshot.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde_json::Value;

use super::Engine;
use crate::{
    job::DEFAULT_SEED,
    model::{json::meta, memo},
    scenario::{Allow, Subject},
    snapshot::{self, Clocks, Document, Masker, Purpose, Taken, describe},
};

impl Engine<'_> {
    /// Takes a snapshot of the run so far. The operator's writes are included only if their order
    /// is repeatable.
    pub fn take_snapshot(&self) -> Taken {
        let clocks = Clocks::new(
            self.start_time()..=self.driver.wall().now(),
            self.history.began..=Timestamp::now(),
        );
        let mut masker = self.masker_for(Purpose::Snapshot(clocks));
        let state = masker.label(self.documents(&[], &|_, _| {}));
        let exact = self.timing.repeats && self.job.options.seed == DEFAULT_SEED;
        let writes = exact.then(|| {
            describe::writes(
                self.scenario,
                self.history.operator_writes(),
                &self.history.drawn,
                &mut masker,
            )
        });
        Taken {
            writes,
            objects: state.to_yaml(),
        }
    }

    /// The objects and stand-ins, without what `allow` covers. Each object's document passes
    /// through `prepare` first.
    pub fn documents(
        &self,
        allow: &[Allow],
        prepare: &dyn Fn(&Value, &mut Document),
    ) -> Vec<Document> {
        let mut documents = Vec::new();
        for (index, tracked) in self.clusters.iter().enumerate() {
            let cluster = self.cluster_name(index);
            for object in tracked.objects().filter(|object| self.shows(object)) {
                let about = allow.iter().filter(|allow| self.covers(allow, object));
                let mut document = Document::of_object(
                    cluster,
                    object,
                    &self.scenario.namespace,
                    &self.history.drawn,
                );
                prepare(object, &mut document);
                documents.extend(document.without(about.map(|allow| allow.path.as_deref())));
            }
        }
        for (name, state) in self.services.snapshots() {
            let about = allow
                .iter()
                .filter(|allow| matches!(&allow.target, Subject::Service(named) if *named == name));
            documents.extend(
                Document::of_service(&name, state)
                    .without(about.map(|allow| allow.path.as_deref())),
            );
        }
        documents
    }

    /// A hash of all that the documents are made from, unmasked, but for resourceVersions.
    pub fn digest_of_documents(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (index, tracked) in self.clusters.iter().enumerate() {
            for object in tracked.objects().filter(|object| self.shows(object)) {
                (index, memo::digest(object)).hash(&mut hasher);
            }
        }
        self.services.snapshots().hash(&mut hasher);
        hasher.finish()
    }

    /// A masker for text that is compared between runs.
    pub fn masker(&self) -> Masker<'_> {
        self.masker_for(Purpose::Comparison)
    }

    fn masker_for(&self, purpose: Purpose) -> Masker<'_> {
        let masks = self
            .job
            .wiring
            .masks
            .iter()
            .chain(&self.scenario.masks)
            .chain(&self.lives.address_masks)
            .collect();
        Masker::new(purpose, masks, &self.history.drawn, &self.history.secrets)
    }

    /// Whether an `allow` is about this object, which need no longer exist.
    pub fn covers(&self, allow: &Allow, object: &Value) -> bool {
        matches!(&allow.target, Subject::Objects(target) if target.selects(object, &self.scenario.namespace))
    }

    fn shows(&self, object: &Value) -> bool {
        let uid = meta(object, "uid");
        let incidental = snapshot::is_bookkeeping(object)
            || self.history.scaffolding.contains(uid)
            || self.history.drawn.is_scheduled(object);
        !incidental || (self.history.made.contains(uid) && object["kind"] != "Event")
    }
}
