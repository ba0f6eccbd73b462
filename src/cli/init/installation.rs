//! Works out what the operator is installed with: its manifests, and any CRDs that they lack.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde_json::Value;
use understudy_apiserver::internal::json::{items, meta, text};
use understudy_harness::internal::{
    install::{Choice, Manifests},
    scenario::Problem,
};
use understudy_yaml as yaml;

use super::{
    Account, InitArgs,
    repository::{Repository, is_aside},
};

const CRD: &str = "CustomResourceDefinition";
const WEBHOOKS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
const KUBEBUILDER_ROLE: &str = "config/rbac/role.yaml";
/// Rendering takes time, and a repository may keep a chart for each of its releases.
const MOST_CANDIDATES: usize = 12;

#[derive(Default)]
pub struct Installed {
    pub manifests: Vec<PathBuf>,
    pub choice: Choice,
    pub crds: Vec<PathBuf>,
    pub role: Vec<PathBuf>,
    /// What the Deployment suggests that the program is called, the likeliest first.
    pub program_names: Vec<String>,
    /// The one namespace that the operator watches, if it does not watch all.
    pub namespace: Option<String>,
}

impl Installed {
    pub fn find(
        repository: &Repository,
        args: &InitArgs,
        account: &mut Account,
    ) -> Result<Self, Problem> {
        let wanted = args.deployment.as_deref();
        let found = if args.manifests.is_empty() {
            search(repository, wanted, account)
        } else {
            Some(Candidate::read(repository, args.manifests.clone(), wanted)?)
        };
        let mut installed = Self::default();
        let mut known = BTreeSet::new();
        let mut groups = BTreeSet::new();
        if let Some(candidate) = found {
            let manifests = &candidate.objects;
            known.extend(
                manifests
                    .of_kind(CRD)
                    .map(|crd| meta(crd, "name").to_owned()),
            );
            let roles = manifests
                .of_kind("ClusterRole")
                .chain(manifests.of_kind("Role"));
            let rules = roles.flat_map(|role| items(&role["rules"]));
            let named = rules.flat_map(|rule| items(&rule["apiGroups"]));
            groups.extend(named.map(|group| text(group).to_owned()));
            installed = candidate.installed;
            candidate
                .doubts
                .into_iter()
                .for_each(|doubt| account.doubt(doubt));
        } else if Path::new(KUBEBUILDER_ROLE).is_file() {
            installed.role.push(KUBEBUILDER_ROLE.into());
        }
        if known.is_empty() {
            installed.crds = crds(repository, &groups);
            if installed.crds.is_empty() {
                account.doubt("found no CustomResourceDefinition: generate them into a file, and name it under `crds`");
            }
        } else {
            // The manifests have the operator's own CRDs. It may or may not need those of others.
            let own = known.iter().filter_map(|name| name.split_once('.'));
            for (_, group) in own {
                groups.remove(group);
            }
            groups.remove("*");
            let others = (!groups.is_empty()).then(|| crds(repository, &groups));
            for path in others.unwrap_or_default() {
                account.doubt(format!(
                    "the operator's role covers kinds that {} defines: if it needs them, name that under `crds`, delete the scenarios and run `init` again",
                    path.display()
                ));
            }
        }
        Ok(installed)
    }
}

/// Manifests that an operator could run with.
struct Candidate {
    objects: Manifests,
    installed: Installed,
    doubts: Vec<String>,
}

impl Candidate {
    fn read(
        repository: &Repository,
        paths: Vec<PathBuf>,
        wanted: Option<&str>,
    ) -> Result<Self, Problem> {
        let objects = Manifests::read(&paths)?;
        let mut doubts = Vec::new();
        let mut deployments: Vec<_> = objects.of_kind("Deployment").collect();
        let rank = |deployment: &Value| {
            let name = meta(deployment, "name");
            let is_wanted = wanted.is_some_and(|wanted| wanted.split('/').next() == Some(name));
            Reverse((is_wanted, repository.likeness(name)))
        };
        deployments.sort_by_key(|deployment| rank(deployment));
        let mut choice = Choice {
            deployment: wanted.map(String::from),
            ..Choice::default()
        };
        if let ([first, second, ..], None) = (&deployments[..], wanted) {
            let (name, other) = (meta(first, "name"), meta(second, "name"));
            if rank(first) == rank(second) {
                doubts.push(format!(
                    "took the Deployment {name} for the operator's, but it may be {other}: see `deployment`"
                ));
            }
            choice.deployment = Some(name.to_owned());
        }
        if let (Some(first), Err(_)) = (deployments.first(), objects.unserved_webhooks(&choice))
            && wanted.is_none_or(|wanted| wanted == meta(first, "name"))
            && let containers @ [_, _, ..] = items(&first["spec"]["template"]["spec"]["containers"])
        {
            let names = containers.iter().map(|container| text(&container["name"]));
            let name = names.min_by_key(|name| Reverse(repository.likeness(name)));
            let name = name.unwrap_or_default();
            doubts.push(format!(
                "took the container {name} for the operator's: see `deployment`"
            ));
            choice.deployment = Some(format!("{}/{name}", meta(first, "name")));
        }
        for (name, why) in objects.unserved_webhooks(&choice)? {
            if !choice.skipped_webhooks.contains(&name) {
                doubts.push(format!("the webhook {name} is skipped, because {why}"));
                choice.skipped_webhooks.push(name);
            }
        }
        let installation = objects.install(&choice)?;
        let installed = Installed {
            namespace: installation.watched_namespace().map(String::from),
            manifests: paths,
            choice,
            program_names: deployments
                .first()
                .map_or(Vec::new(), |one| program_names(one)),
            ..Installed::default()
        };
        Ok(Self {
            objects,
            installed,
            doubts,
        })
    }

    /// Whether the Deployment has rights in the cluster, as an operator's does.
    fn has_rights(&self) -> bool {
        let kinds = ["ClusterRoleBinding", "RoleBinding"];
        kinds
            .iter()
            .any(|kind| self.objects.of_kind(kind).next().is_some())
    }
}

/// The first manifests that work: Kubebuilder's, then a chart, then plain files.
fn search(
    repository: &Repository,
    wanted: Option<&str>,
    account: &mut Account,
) -> Option<Candidate> {
    let by_likeness = |mut paths: Vec<PathBuf>| {
        paths.sort_by_key(|path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            Reverse(repository.likeness(&name))
        });
        paths
    };
    let scaffolded = ["config/default", "dist/install.yaml"].map(PathBuf::from);
    let charts = (repository.files())
        .filter(|path| path.ends_with("Chart.yaml") && !is_aside(path))
        // The chart of an Operator SDK project is what its operator installs.
        .filter(|_| !Path::new("watches.yaml").exists())
        .map(folder_of);
    let plain = std::iter::once_with(|| {
        let files = repository.manifests_with(&["Deployment"]).into_iter();
        let files = files
            .map(|(path, _)| path.to_owned())
            .filter(|path| !is_aside(path));
        let files = by_likeness(files.collect());
        let below_the_top = files.iter().filter(|file| file.components().count() > 1);
        let mut folders: Vec<_> = below_the_top.map(|file| folder_of(file)).collect();
        folders.dedup();
        [files, folders].concat()
    });
    let paths = (scaffolded.into_iter().filter(|path| path.exists()))
        .chain(by_likeness(charts.collect()))
        .chain(plain.flatten());
    let mut first_failure = None;
    for path in paths.take(MOST_CANDIDATES) {
        match Candidate::read(repository, completed(repository, &path), wanted) {
            Ok(candidate) if candidate.has_rights() => {
                account.doubts.extend(first_failure);
                return Some(candidate);
            }
            Ok(_) => {}
            Err(problem) => {
                let doubt = format!("cannot use {}: {}", path.display(), problem.message);
                first_failure.get_or_insert(doubt);
            }
        }
    }
    account.doubts.extend(first_failure);
    account.doubt("found no manifests with a Deployment and its roles, so the operator runs without its pod and its webhooks: see `manifests`");
    None
}

/// What installs the operator, given a likely file or folder. A file gets the files beside it that
/// have its webhooks. A folder loses those that are samples, which a scenario is to apply.
fn completed(repository: &Repository, path: &Path) -> Vec<PathBuf> {
    let objects = |file: &Path| yaml::read_objects(file).unwrap_or_default();
    let has = |file: &Path, kinds: &[&str]| {
        let mut all = objects(file).into_iter();
        all.any(|object| kinds.contains(&text(&object["kind"])))
    };
    let mut paths = vec![path.to_owned()];
    if path.is_file() {
        if has(path, &WEBHOOKS) {
            return paths;
        }
        let beside = repository.files().filter(|file| {
            yaml::is_yaml(file) && file.parent() == path.parent() && !has(file, &["Deployment"])
        });
        let beside: Vec<_> = beside.collect();
        if beside.iter().any(|file| has(file, &WEBHOOKS)) {
            let needed = [&WEBHOOKS[..], &["Service", "Certificate"]].concat();
            let more = beside.into_iter().filter(|file| has(file, &needed));
            paths.extend(more.map(Path::to_owned));
        }
        return paths;
    }
    let files = yaml::manifest_files(path).unwrap_or_default();
    let is_rendered = |file: &PathBuf| {
        let name = file.file_stem().unwrap_or_default();
        name == "Chart" || name.eq_ignore_ascii_case("kustomization")
    };
    if files.iter().any(is_rendered) {
        return paths;
    }
    let defined = files.iter().flat_map(|file| objects(file));
    let kinds: Vec<_> = defined.filter(|object| object["kind"] == CRD).collect();
    let is_custom = |object: &Value| {
        kinds
            .iter()
            .any(|crd| crd["spec"]["names"]["kind"] == object["kind"])
    };
    let (samples, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| {
        let objects = objects(file);
        !objects.is_empty() && objects.iter().all(is_custom)
    });
    if samples.is_empty() { paths } else { others }
}

fn folder_of(file: &Path) -> PathBuf {
    let folder = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new(".")).to_owned()
}

/// The last parts of the containers' commands and images.
fn program_names(deployment: &Value) -> Vec<String> {
    let containers = items(&deployment["spec"]["template"]["spec"]["containers"]).iter();
    let words = containers.flat_map(|one| [&one["command"][0], &one["image"]]);
    let names = words.filter_map(|word| {
        text(word)
            .split('@')
            .next()?
            .rsplit('/')
            .next()?
            .split(':')
            .next()
    });
    names.map(String::from).collect()
}

/// Files and folders that hold each CRD once. Unless `groups` is empty, it limits the CRDs.
fn crds(repository: &Repository, groups: &BTreeSet<String>) -> Vec<PathBuf> {
    let is_wanted = |crd: &&Value| {
        let group = text(&crd["spec"]["group"]);
        crd["apiVersion"] == "apiextensions.k8s.io/v1"
            && !items(&crd["spec"]["versions"]).is_empty()
            && (groups.is_empty() || groups.contains(group) || groups.contains("*"))
    };
    let mut files = repository.manifests_with(&[CRD]);
    files.retain(|(_, objects)| objects.iter().any(|object| is_wanted(&object)));
    files.sort_by_key(|(path, _)| (!path.starts_with("config/crd/bases"), is_aside(path)));
    let has_own = files.first().is_some_and(|(path, _)| !is_aside(path));
    let mut known = BTreeSet::new();
    let mut chosen = Vec::new();
    for (path, objects) in files
        .iter()
        .filter(|(path, _)| !(has_own && is_aside(path)))
    {
        let wanted = objects.iter().filter(is_wanted);
        if wanted.filter(|crd| known.insert(meta(crd, "name"))).count() > 0 {
            chosen.push(path.to_path_buf());
        }
    }
    let folder = chosen
        .first()
        .map(|file| folder_of(file))
        .unwrap_or_default();
    let is_whole = yaml::manifest_files(&folder).is_ok_and(|all| all == chosen);
    if is_whole && chosen.len() > 1 {
        vec![folder]
    } else {
        chosen
    }
}
