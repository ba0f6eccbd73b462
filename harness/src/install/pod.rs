//! The operator's pod in one run: a folder with its volumes, from which each life is started.

use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;
use understudy_supervisor::{Layout, Mount};

use super::{
    Container, Installation, Lookup,
    command_line::arguments,
    container::{ACCOUNT_FOLDER, KeptSandbox},
    environment,
    volumes::{self, Files},
};
use crate::{
    model::json::{items, meta, text},
    system::undo::Undo,
};

pub(crate) struct Pod {
    pub installation: Arc<Installation>,
    /// The pod as the cluster made it.
    object: Value,
    folder: PathBuf,
    /// What each volume holds, by its name.
    contents: BTreeMap<String, Files>,
    generation: u64,
    /// The folder in which the command runs.
    working_folder: PathBuf,
    /// The sandbox that the lives share, if a volume lies over a folder of the machine.
    sandbox: Option<KeptSandbox>,
    _removal: Undo,
}

impl Pod {
    pub fn new(
        installation: Arc<Installation>,
        object: Value,
        working_folder: &Path,
    ) -> io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::Builder::new()
            .prefix("understudy-pod-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()?;
        Ok(Self {
            installation,
            object,
            folder: folder.path().canonicalize()?,
            contents: BTreeMap::new(),
            generation: 0,
            working_folder: env::current_dir().unwrap_or_default().join(working_folder),
            sandbox: None,
            _removal: Undo::new(move || drop(folder)).map_err(io::Error::other)?,
        })
    }

    /// Brings the volumes up to date.
    pub fn refresh(&mut self, lookup: Lookup<'_>) -> io::Result<()> {
        let listed = items(&self.installation.workload.spec()["volumes"]);
        for volume in listed.iter().filter(|volume| volumes::is_filled(volume)) {
            let name = text(&volume["name"]);
            let new = volumes::files(volume, &self.object, lookup);
            let old = self.contents.get(name);
            if old != Some(&new) {
                self.generation += 1;
                let old = old.cloned().unwrap_or_default();
                volumes::write(&self.volume(name), self.generation, &old, &new)?;
                self.contents.insert(name.to_owned(), new);
                // A part of a volume is mounted as it is at the time, so the next life needs new mounts.
                let mut mounts =
                    items(&self.installation.workload.container()["volumeMounts"]).iter();
                if mounts.any(|mount| {
                    mount["name"] == name
                        && mount.get("subPath").or(mount.get("subPathExpr")).is_some()
                }) {
                    self.sandbox = None;
                }
            }
        }
        Ok(())
    }

    /// What a life that starts now gets. The error says why the pod cannot start.
    pub fn container(&mut self, lookup: Lookup<'_>) -> Result<Container, String> {
        let unwritable = |error| format!("its volumes cannot be written: {error}");
        self.refresh(lookup).map_err(unwritable)?;
        let spec = self.installation.workload.container();
        let variables = environment::variables(&self.object, spec, lookup).map_err(|missing| {
            format!("it needs {missing}, which neither the manifests nor `given` have")
        })?;
        let words = |key: &str| -> Vec<_> {
            let listed = items(&spec[key]).iter();
            listed
                .map(|word| environment::expand(text(word), &variables))
                .collect()
        };
        let arguments = arguments(words("command"), words("args"));
        Ok(Container {
            namespace: meta(&self.object, "namespace").to_owned(),
            arguments,
            layout: self.layout(&variables).map_err(unwritable)?,
            sandbox: self.sandbox.clone().unwrap_or_default(),
            variables,
            folder: self.folder.clone(),
        })
    }

    fn volume(&self, name: &str) -> PathBuf {
        self.folder.join("volumes").join(volumes::relative(name))
    }

    fn layout(&mut self, variables: &environment::Variables) -> io::Result<Layout> {
        let workload = &self.installation.workload;
        let hostname = workload.spec()["hostname"].as_str();
        let mut layout = Layout {
            hostname: hostname.unwrap_or(meta(&self.object, "name")).to_owned(),
            stage: self.folder.join("stage"),
            scratch: vec!["/tmp".into(), "/var/tmp".into(), env::temp_dir()],
            ..Layout::default()
        };
        layout.scratch.extend(env::home_dir());
        layout.scratch.push(self.working_folder.clone());
        fs::create_dir_all(&layout.stage)?;
        for mount in items(&workload.container()["volumeMounts"]) {
            let target = Path::new("/").join(volumes::relative(text(&mount["mountPath"])));
            let name = text(&mount["name"]);
            let is_filled = self.contents.contains_key(name);
            if target.starts_with(ACCOUNT_FOLDER) || target.parent().is_none() {
                continue;
            } else if !is_filled && target.is_dir() {
                // An empty folder on `/tmp` or `/home` would hide the operator's own program.
                layout.scratch.push(target);
                self.sandbox.get_or_insert_default();
                continue;
            }
            let expanded = environment::expand(text(&mount["subPathExpr"]), variables);
            let part = mount["subPath"].as_str().unwrap_or(&expanded);
            let source = self.volume(name).join(volumes::relative(part));
            let source: PathBuf = source.components().collect();
            if !is_filled {
                fs::create_dir_all(&source)?;
            }
            layout.mounts.extend(source.exists().then(|| Mount {
                source,
                target,
                is_read_only: is_filled || mount["readOnly"] == true,
            }));
        }
        Ok(layout)
    }
}
