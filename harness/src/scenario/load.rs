//! Puts a scenario together from its file and those that it includes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use base64::prelude::*;
use regex::Regex;
use serde_json::{Value, json};
use understudy_yaml::Node;

use super::{
    Action, Allow, Explore, Given, Kinds, Kubelet, Mask, NameRule, Parsed, Problem, Problems,
    Scenario, check,
    context::{self, Context},
    files::{File, Files},
    item::Item,
    kinds::Known,
    traffic,
};
use crate::model::{Located, Location, stand_in::Registration};

pub(super) const KEYS: &[&str] = &[
    "description",
    "tags",
    "namespace",
    "include",
    "clusters",
    "crds",
    "given",
    "settings",
    "kubelet",
    "mocks",
    "services",
    "always",
    "never",
    "masks",
    "explore",
    "steps",
];
pub(super) const EXPLORE_KEYS: &[&str] = &["allow", "recreate"];
pub(super) const ALLOW_KEYS: &[&str] = &["target", "selector", "path", "reason"];
pub(super) const MASK_KEYS: &[&str] = &["pattern", "as"];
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
}

impl Default for Catalogue {
    fn default() -> Self {
        Self {
            crds: Arc::default(),
            stand_ins: Arc::default(),
            check_settings: |_| Ok(()),
        }
    }
}

/// Loads scenarios for one operator. It reads a shared file once, so make a new one after files
/// have changed.
pub struct Loader {
    kinds: Vec<Arc<Known>>,
    stand_ins: Arc<BTreeMap<String, Registration>>,
    check_settings: CheckSettings,
    files: Arc<Files>,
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
        }
    }

    /// Reads and checks a scenario.
    pub fn load(&self, path: &Path) -> Result<Arc<Scenario>, Problems> {
        let mut files = Vec::new();
        let mut problems = Problems::default();
        let file = Arc::new(File::scenario(path, &Location::file(path))?);
        self.include(file.clone(), &mut Vec::new(), &mut files, &mut problems)?;
        problems.check()?;
        let parts: Vec<_> = files.iter().flat_map(|file| file.items()).collect();
        let mut scenario = headline(&file)?;
        let context = Arc::new(self.context(&parts, &mut scenario, &mut problems));
        problems.check()?;
        for &part in &parts {
            read_setup(part, &context, &mut scenario, &mut problems);
            read_steps_and_checks(part, &context, &mut scenario, &mut problems);
        }
        problems.check()?;
        drop_overridden(&mut scenario);
        scenario.namespaces = check::scenario(&scenario, &context, &mut problems);
        problems.check()?;
        scenario.files = files_read(&files, &scenario);
        Ok(Arc::new(scenario))
    }

    /// Adds what `file` includes to `files`, and then the file itself. A file counts once, however
    /// often it is named.
    fn include(
        &self,
        file: Arc<File>,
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
        let root = root(&file, problems)?;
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
                self.include(included, open, files, problems)?;
            }
        }
        open.pop();
        files.push(file);
        Ok(())
    }

    /// Gathers the names that the rest of the scenario may use.
    fn context(
        &self,
        parts: &[Item<'_>],
        scenario: &mut Scenario,
        problems: &mut Problems,
    ) -> Context {
        let mut mocks = BTreeSet::new();
        let mut custom = Vec::new();
        let mut used = BTreeSet::new();
        let mut applied_crds = BTreeSet::new();
        let mut written = BTreeSet::new();
        let mut secret_values = BTreeSet::new();
        let mut states = BTreeMap::<String, Value>::new();
        for &part in parts {
            for item in part.list("crds") {
                scenario.crds.extend(
                    problems
                        .keep(
                            self.files
                                .objects(item)
                                .and_then(|files| crds(&files, &item.at())),
                        )
                        .into_iter()
                        .flatten(),
                );
            }
            for name in part
                .list("clusters")
                .filter_map(|item| problems.keep(label(item)))
            {
                if !scenario.clusters.contains(&name) {
                    scenario.clusters.push(name);
                }
            }
            mocks.extend(
                part.get("mocks")
                    .iter()
                    .flat_map(|mocks| mocks.node.entries())
                    .map(|entry| entry.key.clone()),
            );
            // What cannot be read here is reported when its key is read.
            let applied = part.list("steps").flat_map(|step| step.list("apply"));
            let applied: Vec<_> = applied
                .flat_map(|item| self.files.objects(item))
                .flatten()
                .collect();
            let crds = applied
                .iter()
                .flat_map(|file| file.items())
                .filter(|item| is_crd(*item));
            applied_crds
                .extend(crds.filter_map(|crd| crd.get("metadata")?.get("name")?.text().ok()));
            let given = part
                .list("given")
                .flat_map(|item| item.list("given").chain([item]));
            let files: Vec<_> = given
                .flat_map(|item| self.files.objects(item))
                .flatten()
                .chain(applied)
                .collect();
            let changes = part.list("steps").filter_map(|step| step.get("with"));
            let objects = files
                .iter()
                .flat_map(|file| file.items())
                .filter(|item| !is_crd(*item));
            for item in objects
                .chain(changes)
                .chain(part.get("settings"))
                .chain(part.get("services"))
            {
                gather_words(item.node, &mut written);
                secret_values.extend(values_of_secret(item.node));
            }
            for entry in part
                .get("services")
                .iter()
                .flat_map(|services| services.node.entries())
            {
                overlay(
                    states.entry(entry.key.clone()).or_default(),
                    entry.value.to_json(),
                );
            }
            let definitions = files
                .iter()
                .flat_map(|file| file.items())
                .filter(|item| is_crd(*item));
            custom.splice(..0, definitions.flat_map(|item| Known::of_crd(item.json())));
            let objects = files.iter().flat_map(|file| file.items());
            used.extend(objects.filter_map(|item| item.get("apiVersion")?.text().ok()));
        }
        custom.extend(
            scenario
                .crds
                .iter()
                .flat_map(|crd| Known::of_crd(crd.value.clone())),
        );
        custom.extend(self.kinds.iter().cloned());
        let mut kinds = Kinds {
            custom,
            used,
            applied: applied_crds,
            is_patched: false,
        };
        let mut patched = parts
            .iter()
            .flat_map(|part| part.list("steps"))
            .filter_map(|step| step.get("patch")?.text().ok());
        kinds.is_patched = patched.any(|target| {
            let kind = kinds.resolve(target.split('/').next().unwrap_or_default());
            kind.is_some_and(|kind| kind.kind == "CustomResourceDefinition")
        });
        scenario.kinds = Arc::new(kinds);
        Context {
            kinds: scenario.kinds.clone(),
            stand_ins: self.stand_ins.clone(),
            check_settings: self.check_settings,
            mocks,
            clusters: scenario.clusters.clone(),
            files: self.files.clone(),
            written,
            secret_values,
            states: self
                .stand_ins
                .keys()
                .map(|name| (name.clone(), (states.remove(name), OnceLock::new())))
                .collect(),
        }
    }
}

/// Adds the keys and the strings that are short enough to name a field or a namespace.
fn gather_words(node: &Node, words: &mut BTreeSet<String>) {
    let keys = node.entries().iter().map(|entry| entry.key.as_str());
    for word in keys.chain(node.as_str()).filter(|word| word.len() <= 63) {
        if !words.contains(word) {
            words.insert(word.to_owned());
        }
    }
    let values = node.entries().iter().map(|entry| &entry.value);
    values
        .chain(node.items())
        .for_each(|child| gather_words(child, words));
}

/// The decoded values of a Secret, or of a patch that has `stringData`.
fn values_of_secret(object: &Node) -> impl Iterator<Item = Vec<u8>> {
    let texts = |field| {
        object
            .get(field)
            .into_iter()
            .flat_map(Node::entries)
            .filter_map(|entry| entry.value.as_str())
    };
    let is_secret = object.get("kind").and_then(Node::as_str) == Some("Secret");
    let decoded = texts("data")
        .filter(move |_| is_secret)
        .filter_map(|text| BASE64_STANDARD.decode(text).ok());
    texts("stringData").map(Vec::from).chain(decoded)
}

/// The CustomResourceDefinitions in a file or folder, which must hold at least one.
pub fn read_crds(path: &Path) -> Result<Vec<Value>, Problem> {
    let at = Location::file(path);
    Ok(crds(&Files::default().manifests(path, &at)?, &at)?
        .into_iter()
        .map(|crd| crd.value)
        .collect())
}

fn files_read(included: &[Arc<File>], scenario: &Scenario) -> BTreeSet<PathBuf> {
    let applied = scenario.steps.iter().flat_map(|step| {
        if let Action::Apply(manifests) = &step.action {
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

fn is_crd(item: Item<'_>) -> bool {
    item.get("kind").and_then(|kind| kind.node.as_str()) == Some("CustomResourceDefinition")
}

fn crds(files: &[Arc<File>], named_at: &Location) -> Parsed<Vec<Located<Value>>> {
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
        kubelet: Kubelet::Auto,
        mocks: BTreeMap::new(),
        services: BTreeMap::new(),
        always: Vec::new(),
        never: Vec::new(),
        masks: Vec::new(),
        explore: Explore::default(),
        steps: Vec::new(),
        namespaces: Vec::new(),
        files: BTreeSet::new(),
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
    problems.keep(part.optional("services", |services| {
        read_services(services, context, scenario)
    }));
    problems.keep(part.optional("mocks", |mocks| read_mocks(mocks, scenario)));
    scenario.masks.extend(
        part.list("masks")
            .filter_map(|item| problems.keep(mask(item))),
    );
}

/// Reads the steps, the invariants and `explore`.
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

fn given(item: Item<'_>, context: &Context) -> Parsed<Vec<Given>> {
    let Some(cluster) = item.get("in") else {
        return Ok(context
            .manifests(item)?
            .into_iter()
            .map(|manifest| Given {
                manifest,
                cluster: None,
            })
            .collect());
    };
    let cluster = Some(context.cluster(&cluster.text()?, &cluster.at())?);
    let items = item.with_keys(&["in", "given"])?.need("given")?.items();
    let manifests = items
        .map(|item| context.manifests(item))
        .collect::<Parsed<Vec<_>>>()?;
    Ok(manifests
        .into_iter()
        .flatten()
        .map(|manifest| Given {
            manifest,
            cluster: cluster.clone(),
        })
        .collect())
}

/// Where `given` has an object twice, the later takes the place of the earlier.
fn drop_overridden(scenario: &mut Scenario) {
    let mut places = BTreeMap::new();
    for given in std::mem::take(&mut scenario.given) {
        let kind = &given.manifest.kind;
        let metadata = &given.manifest.object["metadata"];
        let namespace = metadata["namespace"]
            .as_str()
            .unwrap_or(&scenario.namespace);
        let key = metadata["name"].as_str().map(|name| {
            (
                given.cluster.clone(),
                format!(
                    "{}.{}/{}/{name}",
                    kind.plural,
                    kind.group,
                    if kind.namespaced { namespace } else { "" }
                ),
            )
        });
        let end = scenario.given.len();
        match key.map_or(end, |key| *places.entry(key).or_insert(end)) {
            place if place < end => scenario.given[place] = given,
            _ => scenario.given.push(given),
        }
    }
}

fn read_services(services: Item<'_>, context: &Context, scenario: &mut Scenario) -> Parsed<()> {
    for (entry, item) in services.entries()? {
        context.stand_in(&entry.key, &services.key_at(entry))?;
        let mut value = scenario
            .services
            .remove(&entry.key)
            .map_or(json!({}), |state| state.value);
        if !item.is_null() {
            overlay(&mut value, item.json());
        }
        scenario
            .services
            .insert(entry.key.clone(), item.located(value));
    }
    Ok(())
}

fn read_mocks(mocks: Item<'_>, scenario: &mut Scenario) -> Parsed<()> {
    for (entry, item) in mocks.entries()? {
        if entry.key.is_empty()
            || !entry
                .key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        {
            return Err(
                Problem::new(&mocks.key_at(entry), "a mock's name becomes a host name")
                    .help("use letters, digits and `-`"),
            );
        }
        scenario
            .mocks
            .entry(entry.key.clone())
            .or_default()
            .splice(..0, traffic::mocks(item)?);
    }
    Ok(())
}

/// Merges maps key by key, where `null` removes a key of `base`. Anything else replaces.
fn overlay(base: &mut Value, top: Value) {
    let (Value::Object(fields), Value::Object(_)) = (&mut *base, &top) else {
        return *base = top;
    };
    let Value::Object(top) = top else { return };
    for (key, value) in top {
        if !value.is_null() || fields.remove(&key).is_none() {
            overlay(fields.entry(key).or_insert(Value::Null), value);
        }
    }
}

/// The name of a namespace or a cluster.
fn label(item: Item<'_>) -> Parsed<String> {
    let name = item.text()?;
    if NameRule::Label.admits(&name) {
        Ok(name)
    } else {
        Err(item.expected("a name of lower-case letters, digits and `-`"))
    }
}

fn mask(item: Item<'_>) -> Parsed<Mask> {
    let pattern = item.with_keys(MASK_KEYS)?.need("pattern")?;
    let regex = Regex::new(&pattern.text()?).map_err(|error| {
        let error = error.to_string();
        pattern.problem(format!(
            "invalid regular expression: {}",
            error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
        ))
    })?;
    if regex.is_match("") {
        return Err(pattern.problem("this pattern matches the empty text"));
    }
    Ok(Mask {
        pattern: regex,
        label: item.need("as")?.name()?,
    })
}

fn allow(item: Item<'_>, context: &Context) -> Parsed<Allow> {
    item.with_keys(ALLOW_KEYS)?;
    let reason = item
        .optional("reason", Item::text)?
        .filter(|reason| !reason.trim().is_empty());
    Ok(Allow {
        target: context.subject(item.need("target")?, item)?,
        path: item.optional("path", Item::text)?,
        reason: reason.ok_or_else(|| {
            item.problem("`reason` is missing")
                .help("say why the difference is legitimate")
        })?,
        at: item.at(),
    })
}
