//! Finds the CustomResourceDefinitions among manifests.

use std::{path::Path, sync::Arc};

use serde_json::Value;

use super::{
    Parsed, Problem,
    files::{File, Files},
    item::Item,
};
use crate::model::{Located, Location};

/// The CustomResourceDefinitions in a file or folder, which must hold at least one.
pub fn read_crds(path: &Path) -> Result<Vec<Value>, Problem> {
    let at = Location::file(path);
    Ok(crds(&Files::default().manifests(path, &at)?, &at)?
        .into_iter()
        .map(|crd| crd.value)
        .collect())
}

pub(super) fn is_crd(item: Item<'_>) -> bool {
    item.get("kind").and_then(|kind| kind.node.as_str()) == Some("CustomResourceDefinition")
}

pub(super) fn crds(files: &[Arc<File>], named_at: &Location) -> Parsed<Vec<Located<Value>>> {
    let crd = |item: Item<'_>| {
        let version = item.need("apiVersion")?;
        if version.node.as_str() != Some("apiextensions.k8s.io/v1") {
            return Err(version
                .problem(format!(
                    "Kubernetes does not serve CRDs of `{}`",
                    version.text()?
                ))
                .help("convert the CRD to `apiextensions.k8s.io/v1`"));
        }
        let mut object = item.json();
        understudy_yaml::strip_server_fields(&mut object);
        Ok(item.located(object))
    };
    let found: Vec<_> = files
        .iter()
        .flat_map(|file| file.items())
        .filter(|item| is_crd(*item))
        .map(crd)
        .collect::<Parsed<_>>()?;
    if found.is_empty() {
        Err(Problem::new(
            named_at,
            "there is no CustomResourceDefinition here",
        ))
    } else {
        Ok(found)
    }
}
