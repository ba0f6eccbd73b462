//! Puts a scenario together from its file and those that it includes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    Action, Explore, Kubelet, Parsed, Problem, Problems, Scenario, SharedKeys,
    cases::{self, Chosen},
    check, containers,
    context::{self, Context},
    files::{File, Files},
    item::Item,
    kinds::Known,
    sections::{
        EXPLORE_KEYS, allow, drop_overridden, given, label, mask, overlay, read_mocks,
        read_services, refuse_mock_url,
    },
};
use crate::model::{Location, stand_in::Registration};

pub(super) const KEYS: &[&str] = &[
    "description",
    "tags",
    "namespace",
    "cases",
    "include",
    "clusters",
    "crds",
    "given",
    "settings",
    "replicas",
    "kubelet",
    "mocks",
    "services",
    "reactions",
    "containers",
    "always",
    "never",
    "masks",
    "explore",
    "steps",
];
pub(super) const KUBELETS: &[(&str, Kubelet)] = &[
    ("auto", Kubelet::Auto),
    ("manual", Kubelet::Manual),
    ("real", Kubelet::Real),
];
const MAX_INCLUDE_DEPTH: usize = 32;

/// Returns whether an operator can read a scenario's `settings`.
pub(crate) type CheckSettings = fn(&Value) -> Result<(), serde_json::Error>;

/// What a scenario may name beside the built-in kinds.
#[derive(Clone)]
pub(crate) struct Catalogue {
    pub crds: Arc<Vec<Value>>,
    pub stand_ins: Arc<BTreeMap<String, Registration>>,
    pub check_settings: CheckSettings,
    pub shared: SharedKeys,
}

impl Default for Catalogue {
    fn default() -> Self {
        Self {
            crds: Arc::default(),
            stand_ins: Arc::default(),
            check_settings: |_| Ok(()),
            shared: SharedKeys::default(),
        }
    }
}

/// Loads scenarios for one operator. It reads a shared file once, so make a new one after files
/// have changed.
pub struct Loader {
    pub(super) kinds: Vec<Arc<Known>>,
    pub(super) stand_ins: Arc<BTreeMap<String, Registration>>,
    pub(super) check_settings: CheckSettings,
    pub(super) files: Arc<Files>,
    shared: SharedKeys,
}

impl Loader {
    pub(crate) fn new(catalogue: &Catalogue) -> Self {
        Self {
            kinds: catalogue
                .crds
                .iter()
                .cloned()
                .flat_map(Known::of_crd)
                .collect(),
            stand_ins: catalogue.stand_ins.clone(),
            check_settings: catalogue.check_settings,
            files: Arc::default(),
            shared: catalogue.shared.clone(),
        }
    }

    /// Reads and checks the scenario with this [id](Scenario::id): a file, or `FILE#CASE`.
    pub fn load(&self, id: &Path) -> Result<Arc<Scenario>, Problems> {
        let (path, name) = cases::split_id(id);
        let file = Arc::new(File::scenario(path, &Location::file(path))?);
        let case = Chosen::in_file(&file, name)?;
        self.assemble(file.clone(), case.as_ref())
            .map_err(|problems| case.iter().fold(problems, |all, case| case.blame(all)))
    }

    fn assemble(&self, file: Arc<File>, case: Option<&Chosen>) -> Result<Arc<Scenario>, Problems> {
        let mut files = Vec::new();
        let mut problems = Problems::default();
        self.include(file, case, &mut Vec::new(), &mut files, &mut problems)?;
        let (own, included) = files.split_last().expect("a file includes itself last");
        own.start
            .set_included(included.iter().map(|file| file.start.clone()).collect());
        problems.check()?;
        let parts: Vec<_> = files.iter().flat_map(|file| file.items()).collect();
        let mut scenario = headline(own)?;
        scenario.case = case.map(Chosen::finish).transpose()?;
        let context = Arc::new(self.context(&parts, &mut scenario, &mut problems));
        problems.check()?;
        self.shared.add_to(&mut scenario, &context, &mut problems);
        for &part in &parts {
            read_setup(part, &context, &mut scenario, &mut problems);
            read_steps_and_checks(part, &context, &mut scenario, &mut problems);
        }
        problems.check()?;
        drop_overridden(&mut scenario);
        problems.keep(super::faults::check_stalls(&scenario));
        scenario.namespaces = check::scenario(&scenario, &context, &mut problems);
        problems.check()?;
        scenario.context = context;
        scenario.files = files_read(&files, &scenario);
        Ok(Arc::new(scenario))
    }

    /// Adds what `file` includes to `files`, and then the file itself. A file counts once, however
    /// often it is named.
    fn include(
        &self,
        file: Arc<File>,
        case: Option<&Chosen>,
        open: &mut Vec<PathBuf>,
        files: &mut Vec<Arc<File>>,
        problems: &mut Problems,
    ) -> Parsed<()> {
        let identity = |file: &File| {
            file.start
                .path()
                .canonicalize()
                .unwrap_or_else(|_| file.start.path().into())
        };
        let file = match case {
            Some(case) => case.fill(&file)?,
            None => cases::without_a_case(file)?,
        };
        let root = root(&file, problems)?;
        if let Some(entry) = root.node.entry("cases").filter(|_| !open.is_empty()) {
            return Err(
                Problem::new(&root.key_at(entry), "an included file has `cases`").help(
                    "they stand in the scenario's own file; this one can use `${case.VARIABLE}`",
                ),
            );
        }
        open.push(identity(&file));
        for item in root.list("include") {
            let included = self.files.included(item)?;
            let path = identity(&included);
            if open.contains(&path) {
                return Err(item.problem("the files include each other in a cycle"));
            } else if open.len() > MAX_INCLUDE_DEPTH {
                return Err(item.problem(format!(
                    "includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"
                )));
            } else if !files.iter().any(|file| identity(file) == path) {
                self.include(included, case, open, files, problems)?;
            }
        }
        open.pop();
        files.push(file);
        Ok(())
    }
}

fn files_read(included: &[Arc<File>], scenario: &Scenario) -> BTreeSet<PathBuf> {
    let applied = scenario.actions().flat_map(|action| {
        if let Action::Apply(manifests) = action {
            &manifests[..]
        } else {
            &[]
        }
    });
    let manifests = scenario
        .given
        .iter()
        .map(|given| &given.manifest)
        .chain(applied)
        .map(|manifest| &manifest.at);
    let places = included
        .iter()
        .map(|file| &file.start)
        .chain(scenario.crds.iter().map(|crd| &crd.at))
        .chain(manifests);
    places.map(|at| at.path().into()).collect()
}

/// The one document of a scenario or an included file.
fn root<'a>(file: &'a File, problems: &mut Problems) -> Parsed<Item<'a>> {
    let mut documents = file.items();
    let root = documents
        .next()
        .ok_or_else(|| Problem::new(&file.start, "the file is empty"))?;
    if let Some(entry) = root
        .node
        .entry("apiVersion")
        .filter(|_| root.get("steps").is_none())
    {
        return Err(Problem::new(
            &root.key_at(entry),
            "this is a Kubernetes manifest, not a scenario",
        )
        .help(
            "name it under `given`, and keep it in a `fixtures` folder or start its name with `_`",
        ));
    }
    if let Some(second) = documents.next() {
        return Err(second
            .problem("a second document follows the scenario")
            .help("a file holds one scenario; objects go under `given`"));
    }
    for (entry, _) in root
        .entries()
        .map_err(|_| root.expected("a scenario, with `description` and `steps`"))?
    {
        let key = entry.key.as_str();
        if !(KEYS.contains(&key) || key.starts_with("x-") || key == "$schema") {
            problems.push(Problem::unknown(
                &root.key_at(entry),
                "key",
                key,
                KEYS.iter().copied(),
            ));
        }
    }
    Ok(root)
}

/// A scenario with its description and nothing else.
fn headline(file: &File) -> Parsed<Scenario> {
    let missing = || {
        let first_line = file
            .start
            .with_range(0..file.start.file_text().find('\n').unwrap_or_default());
        Problem::new(&first_line, "the scenario has no `description`")
            .help("say why it exists; a file of shared parts starts with `_` or lies in `fixtures`")
    };
    let item = file
        .items()
        .next()
        .and_then(|root| root.get("description"))
        .ok_or_else(missing)?;
    Ok(Scenario {
        path: file.start.path().into(),
        case: None,
        at: item.at(),
        description: Some(item.text()?.trim().to_owned())
            .filter(|text| !text.is_empty())
            .ok_or_else(missing)?,
        tags: Vec::new(),
        namespace: "default".into(),
        clusters: Vec::new(),
        crds: Vec::new(),
        kinds: Arc::default(),
        given: Vec::new(),
        settings: json!({}),
        replicas: 1,
        kubelet: Kubelet::Auto,
        mocks: BTreeMap::new(),
        services: BTreeMap::new(),
        reactions: Vec::new(),
        containers: Vec::new(),
        always: Vec::new(),
        never: Vec::new(),
        masks: Vec::new(),
        explore: Explore::default(),
        steps: Vec::new(),
        namespaces: Vec::new(),
        files: BTreeSet::new(),
        context: Arc::default(),
    })
}

/// Reads the keys that take effect before the operator starts. A later part overrides an earlier
/// one.
fn read_setup(part: Item<'_>, context: &Context, scenario: &mut Scenario, problems: &mut Problems) {
    for tag in part
        .list("tags")
        .filter_map(|item| problems.keep(item.text()))
    {
        if !scenario.tags.contains(&tag) {
            scenario.tags.push(tag);
        }
    }
    if let Some(namespace) = problems.keep(part.optional("namespace", label)).flatten() {
        scenario.namespace = namespace;
    }
    if let Some(replicas) = problems.keep(part.optional("replicas", replicas)).flatten() {
        scenario.replicas = replicas;
    }
    if let Some(kubelet) = problems
        .keep(part.optional("kubelet", |item| item.word("kubelet", KUBELETS)))
        .flatten()
    {
        scenario.kubelet = kubelet;
    }
    if let Some(settings) = problems
        .keep(part.optional("settings", |item| context.settings(item)))
        .flatten()
    {
        overlay(&mut scenario.settings, settings);
    }
    scenario.given.extend(
        part.list("given")
            .filter_map(|item| problems.keep(given(item, context)))
            .flatten(),
    );
    for item in part.list("given").chain(part.get("settings")) {
        problems.keep(refuse_mock_url(item));
    }
    problems.keep(part.optional("services", |services| {
        read_services(services, context, scenario)
    }));
    problems.keep(part.optional("mocks", |mocks| read_mocks(mocks, scenario)));
    let rules = problems.keep(part.optional("containers", containers::rules));
    scenario
        .containers
        .splice(..0, rules.flatten().unwrap_or_default());
    scenario.masks.extend(
        part.list("masks")
            .filter_map(|item| problems.keep(mask(item))),
    );
}

fn replicas(item: Item<'_>) -> Parsed<usize> {
    match item.json().as_u64() {
        Some(1) => Ok(1),
        Some(2) => Ok(2),
        _ => Err(item.expected("1 or 2")),
    }
}

/// Reads the steps, the reactions, the invariants and `explore`.
fn read_steps_and_checks(
    part: Item<'_>,
    context: &Arc<Context>,
    scenario: &mut Scenario,
    problems: &mut Problems,
) {
    scenario.always.extend(
        part.list("always")
            .filter_map(|item| problems.keep(context::cel(item))),
    );
    scenario.never.extend(
        part.list("never")
            .filter_map(|item| problems.keep(context.requests(item))),
    );
    scenario.reactions.extend(
        part.list("reactions")
            .filter_map(|item| problems.keep(context.reaction(item))),
    );
    scenario.steps.extend(
        part.list("steps")
            .filter_map(|item| problems.keep(context.step(item))),
    );
    if let Some(explore) = problems
        .keep(part.optional("explore", |item| item.with_keys(EXPLORE_KEYS)))
        .flatten()
    {
        scenario.explore.allow.extend(
            explore
                .list("allow")
                .filter_map(|item| problems.keep(allow(item, context))),
        );
        let targets = explore
            .list("recreate")
            .filter_map(|item| problems.keep(context.target(item, item)));
        scenario.explore.recreate.extend(targets);
    }
}
