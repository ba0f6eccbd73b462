//! The files of a pod's volumes, written as the kubelet writes them.
//!
//! Follows `pkg/volume/util/atomic_writer.go`: programs watch the link `..data` for changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Component, Path, PathBuf},
};

use serde_json::{Value, json};

use super::{Lookup, environment};
use crate::model::json::{items, text};

/// The content and the mode of each file.
pub(super) type Files = BTreeMap<PathBuf, (Vec<u8>, u32)>;

const DATA: &str = "..data";

/// The parts of a volume: itself, or the sources that it projects.
fn sources(volume: &Value) -> impl Iterator<Item = &Value> {
    items(&volume["projected"]["sources"])
        .iter()
        .chain([volume])
}

/// The kind and the name of the object that a source shows, and the source's own settings.
fn object_of(source: &Value) -> Option<(&'static str, &str, &Value)> {
    let kinds = [("Secret", "secret"), ("ConfigMap", "configMap")];
    let (kind, field) = kinds
        .into_iter()
        .find(|(_, field)| source[field].is_object())?;
    let settings = &source[field];
    let name = settings.get("secretName").unwrap_or(&settings["name"]);
    Some((kind, text(name), settings))
}

pub(super) fn mounts_secret(spec: &Value, name: &str) -> bool {
    let sources = items(&spec["volumes"]).iter().flat_map(sources);
    let mut objects = sources.filter_map(object_of);
    objects.any(|(kind, shown, _)| (kind, shown) == ("Secret", name))
}

/// Whether the kubelet fills a volume. Any other is an empty folder, and never a path of the
/// machine.
pub(super) fn is_filled(volume: &Value) -> bool {
    let fields = ["secret", "configMap", "downwardAPI", "projected"];
    fields.iter().any(|field| volume[field].is_object())
}

/// What a volume holds now. An object that does not exist yet adds nothing, since the operator may
/// be the one to make it.
pub(super) fn files(volume: &Value, pod: &Value, lookup: Lookup<'_>) -> Files {
    let mut files = Files::new();
    let mut settings = volume.as_object().into_iter().flatten();
    let usual = settings.find_map(|(_, settings)| settings["defaultMode"].as_u64());
    let mut add = |item: &Value, content| {
        let mode = item["mode"].as_u64().or(usual).unwrap_or(0o644);
        // A pod may read the file as one of its group. The command is its owner.
        let mode = (mode & 0o777) as u32 | 0o400;
        files.insert(relative(text(&item["path"])), (content, mode))
    };
    for source in sources(volume) {
        if let Some((kind, name, settings)) = object_of(source) {
            let entries = lookup(kind, name).map(|object| environment::entries(&object));
            for (key, content) in entries.unwrap_or_default() {
                let chosen = items(&settings["items"]);
                for item in chosen.iter().filter(|item| item["key"] == key) {
                    add(item, content.clone());
                }
                if chosen.is_empty() {
                    add(&json!({"path": key}), content);
                }
            }
        }
        for item in items(&source["downwardAPI"]["items"]) {
            let value = environment::downward(pod, &Value::Null, item);
            add(item, value.into());
        }
        if let Some(token) = source.get("serviceAccountToken") {
            add(token, b"a-token-for-another-audience".into());
        }
    }
    files.remove(Path::new(""));
    files
}

/// A path that stays below the folder that it is joined to.
pub(super) fn relative(path: &str) -> PathBuf {
    let components = Path::new(path).components();
    components
        .filter(|component| matches!(component, Component::Normal(_)))
        .collect()
}

/// Replaces the files of a volume in one step. `generation` counts the writes.
pub(super) fn write(folder: &Path, generation: u64, old: &Files, new: &Files) -> io::Result<()> {
    let current = format!("..{generation}");
    fs::create_dir_all(folder.join(&current))?;
    for (path, (content, mode)) in new {
        let path = folder.join(&current).join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, content)?;
        fs::set_permissions(path, fs::Permissions::from_mode(*mode))?;
    }
    let former = fs::read_link(folder.join(DATA)).ok();
    symlink(&current, folder.join("..data_tmp"))?;
    fs::rename(folder.join("..data_tmp"), folder.join(DATA))?;
    let [old, new] = [old, new].map(|files| {
        let tops = files.keys().filter_map(|path| path.iter().next());
        tops.collect::<BTreeSet<_>>()
    });
    for name in new.difference(&old) {
        // A mount within the volume may have taken the name.
        let _ = symlink(Path::new(DATA).join(name), folder.join(name));
    }
    for name in old.difference(&new) {
        let _ = fs::remove_file(folder.join(name));
    }
    former.map_or(Ok(()), |former| fs::remove_dir_all(folder.join(former)))
}
