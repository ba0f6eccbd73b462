//! Reads the manifests that an operator is installed with, each object with its place.

use std::{path::Path, sync::Arc};

use serde_json::Value;

use super::{
    Parsed, Problem,
    files::{File, Files},
    item::Item,
};
use crate::model::{
    Located, Location,
    json::{meta, text},
};

/// The objects in a file or folder.
pub(crate) fn read_manifests(path: &Path) -> Parsed<Vec<Located<Value>>> {
    objects(&Files::default().manifests(path, &Location::file(path))?)
}

/// The objects in what a tool has printed. Problems are reported under `name`.
pub(crate) fn parse_manifests(name: &Path, text: String) -> Parsed<Vec<Located<Value>>> {
    objects(&[Arc::new(File::parse(name, text)?.into_objects())])
}

fn objects(files: &[Arc<File>]) -> Parsed<Vec<Located<Value>>> {
    let object = |item: Item<'_>| {
        item.object()?;
        item.need("apiVersion")?.text()?;
        item.need("kind")?.text()?;
        item.need("metadata")?.object()?;
        item.optional("spec", Item::object)?;
        let mut object = item.json();
        understudy_yaml::strip_server_fields(&mut object);
        Ok(item.located(object))
    };
    let items = files.iter().flat_map(|file| file.items());
    items.map(object).collect()
}

/// Refuses a CRD of a version that Kubernetes no longer serves.
pub(crate) fn checked_crds(crds: Vec<Located<Value>>) -> Parsed<Vec<Value>> {
    let check = |crd: Located<Value>| match text(&crd["apiVersion"]) {
        "apiextensions.k8s.io/v1" => Ok(crd.value),
        version => {
            let name = meta(&crd, "name");
            let message = format!("Kubernetes does not serve CRDs of `{version}`, as {name} is");
            Err(Problem::new(&crd.at.narrow(version), message)
                .help("convert the CRD to `apiextensions.k8s.io/v1`"))
        }
    };
    crds.into_iter().map(check).collect()
}
