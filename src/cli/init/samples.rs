//! Finds the sample resources of a repository.

use std::path::{Path, PathBuf};

use serde_json::Value;
use understudy_apiserver::internal::json::{meta, text};

use super::{
    Account,
    repository::{Repository, is_under},
};

/// A file that makes custom resources.
pub struct Sample {
    pub path: PathBuf,
    /// The custom resources in it.
    pub resources: Vec<Value>,
}

impl Sample {
    /// Whether the project keeps the file as one of its own samples, all of which are used.
    pub fn is_official(&self) -> bool {
        self.path.starts_with("config/samples")
    }
}

/// The samples of each kind that has any, the best first.
pub fn find(repository: &Repository, crds: &[Value], account: &mut Account) -> Vec<Vec<Sample>> {
    let is_of = |crd: &Value, object: &Value| {
        let group = text(&object["apiVersion"]).split('/').next();
        object["kind"] == crd["spec"]["names"]["kind"]
            && group == crd["spec"]["group"].as_str()
            && !meta(object, "name").is_empty()
    };
    let kinds: Vec<_> = crds
        .iter()
        .map(|crd| text(&crd["spec"]["names"]["kind"]))
        .collect();
    let mut by_kind: Vec<_> = crds.iter().map(|_| Vec::new()).collect();
    for (path, objects) in repository.manifests_with(&kinds) {
        // Such a file installs the operator.
        if objects
            .iter()
            .any(|object| object["kind"] == "CustomResourceDefinition")
        {
            continue;
        }
        let index = |object: &Value| crds.iter().position(|crd| is_of(crd, object));
        let others = objects.len();
        let resources: Vec<_> = objects
            .into_iter()
            .filter(|one| index(one).is_some())
            .collect();
        if let Some(index) = resources.first().and_then(index) {
            let sample = Sample {
                path: path.to_owned(),
                resources,
            };
            by_kind[index].push((rank(&sample, others), sample));
        }
    }
    let missing = kinds
        .iter()
        .zip(&by_kind)
        .filter(|(_, found)| found.is_empty());
    let missing: Vec<_> = missing.map(|(kind, _)| *kind).collect();
    if !missing.is_empty() {
        let missing = missing.join(", ");
        account.doubt(format!(
            "found no sample of {missing}: `understudy new` starts a scenario"
        ));
    }
    by_kind.retain(|found| !found.is_empty());
    let sorted = by_kind.into_iter().map(|mut found| {
        found.sort_by_key(|(rank, _)| *rank);
        found.into_iter().map(|(_, sample)| sample).collect()
    });
    sorted.collect()
}

/// Lower for a file that is meant as a sample, is said to be a simple one, and is small.
fn rank(sample: &Sample, objects: usize) -> (u8, bool, usize, usize) {
    let path: &Path = &sample.path;
    let place = match () {
        () if sample.is_official() => 0,
        () if is_under(path, &["test", "e2e"]) => 3,
        () if is_under(path, &["sample", "example"]) => 1,
        () => 2,
    };
    let name = path.to_string_lossy().to_lowercase();
    let words = ["simple", "basic", "minimal", "quickstart"];
    let is_simple = words.iter().any(|word| name.contains(word));
    (
        place,
        !is_simple,
        objects,
        sample.resources[0].to_string().len(),
    )
}
