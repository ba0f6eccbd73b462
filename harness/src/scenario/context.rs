//! What the parts of a scenario may refer to, and the readers of the parts that name objects.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use serde_json::Value;
use understudy_apiserver::internal::schema::Segment;
use understudy_yaml as yaml;

use super::{
    Cel, CheckSettings, Kind, Kinds, Manifest, Parsed, Problem, Subject, Target, files::Files,
    item::Item, names, selector::selector, shape::Shape, template::PENDING,
};
use crate::model::{Location, stand_in::Registration};

#[derive(Default)]
pub(super) struct Context {
    pub kinds: Arc<Kinds>,
    pub stand_ins: Arc<BTreeMap<String, Registration>>,
    pub check_settings: Option<CheckSettings>,
    pub mocks: BTreeSet<String>,
    pub clusters: Vec<String>,
    pub files: Arc<Files>,
    /// The keys and short strings of all that the scenario writes. A name among them is not taken
    /// for a misspelling.
    pub written: BTreeSet<String>,
    /// The values of the Secrets that the scenario writes, decoded.
    pub secret_values: BTreeSet<Vec<u8>>,
    /// For each stand-in, the state that the scenario's files give it, and the shape of its state.
    pub states: BTreeMap<String, (Option<Value>, OnceLock<Shape>)>,
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

impl Context {
    pub fn kind(&self, name: &str, at: &Location) -> Parsed<Kind> {
        if name.contains(PENDING) {
            let any = || PENDING.to_string();
            return Ok(Kind {
                group: any(),
                version: any(),
                kind: any(),
                plural: any(),
                namespaced: true,
            });
        }
        self.kinds
            .resolve(name)
            .cloned()
            .ok_or_else(|| self.kinds.unknown(&at.narrow(name), name))
    }

    /// A kind whose objects can be read.
    pub fn stored_kind(&self, name: &str, at: &Location) -> Parsed<Kind> {
        let kind = self.kind(name, at)?;
        let endpoints = self.kinds.endpoints(Some(&kind));
        if !endpoints.is_empty()
            && !endpoints
                .iter()
                .any(|endpoint| endpoint.verbs.contains(&"get"))
        {
            return Err(Problem::new(
                &at.narrow(name),
                format!("the cluster never stores a {}", kind.kind),
            )
            .help("check the requests for it, with `never` or `expect: requests`"));
        }
        Ok(kind)
    }

    /// What the state of a stand-in can hold.
    pub fn state(&self, name: &str) -> Shape {
        let Some((stand_in, (given, shape))) = self.stand_ins.get(name).zip(self.states.get(name))
        else {
            return Shape::Any;
        };
        shape
            .get_or_init(|| Shape::of_stand_in(stand_in, given.as_ref()))
            .clone()
    }

    pub fn cluster(&self, name: &str, at: &Location) -> Parsed<String> {
        if self.clusters.iter().any(|known| known == name) {
            return Ok(name.into());
        }
        let known = self.clusters.iter().map(String::as_str);
        Err(Problem::unknown(at, "cluster", name, known)
            .help("further clusters are listed under `clusters`"))
    }

    pub fn stand_in(&self, name: &str, at: &Location) -> Parsed<&Registration> {
        self.stand_ins.get(name).ok_or_else(|| {
            Problem::unknown(
                at,
                "stand-in",
                name,
                self.stand_ins.keys().map(String::as_str),
            )
            .help("this operator has no stand-ins; an HTTP service can be played by `mocks`")
        })
    }

    /// Reads settings that the operator accepts. They may be partial, since another file may hold
    /// the rest.
    pub fn settings(&self, item: Item<'_>) -> Parsed<Value> {
        let settings = item.object()?;
        let fields = settings.as_object().into_iter().flatten();
        let fixed = fields
            .filter(|(key, value)| !value.is_null() && !format!("{key}{value}").contains(PENDING));
        let check = self.check_settings.unwrap_or(|_| Ok(()));
        match check(
            &fixed
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        ) {
            Err(error) if !error.to_string().starts_with("missing field") => Err(
                Problem::unreadable(&item.at(), "the operator's settings", &error.to_string()),
            ),
            _ => Ok(settings),
        }
    }

    /// The name of a mock or a stand-in.
    pub fn service(&self, item: Item<'_>) -> Parsed<String> {
        self.service_named(&item.text()?, &item.at())
    }

    pub fn service_named(&self, name: &str, at: &Location) -> Parsed<String> {
        if self.mocks.contains(name) || self.stand_ins.contains_key(name) || name.contains(PENDING)
        {
            return Ok(name.into());
        }
        let known = self
            .mocks
            .iter()
            .chain(self.stand_ins.keys())
            .map(String::as_str);
        Err(Problem::unknown(at, "service", name, known).help("name it under `mocks` first"))
    }

    /// A target, with the `selector` and `namespace` of the map that it stands in.
    pub fn target(&self, item: Item<'_>, owner: Item<'_>) -> Parsed<Target> {
        let shape = || item.expected("`kind/name`, `namespace/kind/name` or a kind");
        let text = item.text().map_err(|_| shape())?;
        let parts: Vec<_> = text.split('/').collect();
        if parts
            .iter()
            .any(|part| part.is_empty() || part.contains(char::is_whitespace))
        {
            return Err(shape());
        }
        let selects = owner.get("selector").is_some();
        let is_plural = selects || owner.get("count").is_some();
        let (namespace, kind, name) = match parts[..] {
            [kind] => (None, kind, (item.is_pending() && !selects).then_some(kind)),
            [namespace, kind] if is_plural && self.kinds.resolve(kind).is_some() => {
                (Some(namespace), kind, None)
            }
            [kind, name] => (None, kind, Some(name)),
            [namespace, kind, name] => (Some(namespace), kind, Some(name)),
            _ => return Err(shape()),
        };
        if let Some(second) = owner
            .get("namespace")
            .filter(|key| namespace.is_some_and(|first| key.node.as_str() != Some(first)))
        {
            return Err(second.problem("the target already names another namespace"));
        }
        let target = Target {
            kind: self.stored_kind(kind, &item.at())?,
            namespace: namespace
                .map(Into::into)
                .or(owner.optional("namespace", Item::text)?),
            name: name.map(Into::into),
            selector: owner.optional("selector", selector)?,
            at: item.at(),
        };
        if target.is_one() && selects {
            return Err(item.problem("a target has a name or a `selector`, not both"));
        }
        if target.namespace.is_some() && !target.kind.namespaced {
            return Err(item.problem(format!("a {} is not in a namespace", target.kind.kind)));
        }
        let namespace_at = owner
            .get("namespace")
            .filter(|_| namespace.is_none())
            .unwrap_or(item)
            .at();
        names::check(
            &target.kind,
            target.namespace.as_deref(),
            None,
            &namespace_at,
        )?;
        names::check(&target.kind, None, name, &item.at())?;
        Ok(target)
    }

    /// A stand-in by its bare name, or else a target.
    pub fn subject(&self, item: Item<'_>, owner: Item<'_>) -> Parsed<Subject> {
        let selects = ["selector", "count", "namespace"]
            .iter()
            .any(|key| owner.get(key).is_some());
        match item.node.as_str() {
            Some(name) if self.stand_ins.contains_key(name) && !selects => {
                Ok(Subject::Service(name.into()))
            }
            _ => self
                .target(item, owner)
                .map(|target| Subject::Objects(Box::new(target))),
        }
    }

    /// The objects that an item holds or names.
    pub fn manifests(&self, item: Item<'_>) -> Parsed<Vec<Manifest>> {
        if item.is_pending() {
            return Ok(Vec::new());
        }
        let files = self.files.objects(item)?;
        files
            .iter()
            .flat_map(|file| file.items())
            .map(|object| self.manifest(object))
            .collect()
    }

    fn manifest(&self, item: Item<'_>) -> Parsed<Manifest> {
        let need = |key| item.get(key).ok_or_else(|| missing_from_object(item, key));
        let api_version = need("apiVersion")?.text()?;
        let kind_item = need("kind")?;
        let name = kind_item.text()?;
        let kind = match self.kinds.find(&api_version, &name) {
            Some(kind) => kind.clone(),
            None if name.contains(PENDING) || api_version.contains(PENDING) => {
                self.kind(&name, &kind_item.at())?
            }
            None => {
                return Err(self
                    .kinds
                    .unknown_object(&kind_item.at(), &api_version, &name));
            }
        };
        let mut object = item.json();
        let former_uid = object["metadata"]["uid"].as_str().map(Into::into);
        yaml::strip_server_fields(&mut object);
        self.check_fields(&kind, &object, item, 0)?;
        let metadata = need("metadata")?;
        if metadata
            .get("name")
            .or(metadata.get("generateName"))
            .is_none()
            && !metadata.is_pending()
        {
            return Err(metadata.problem("the object has no `metadata.name`"));
        }
        Ok(Manifest {
            kind,
            object,
            former_uid,
            at: item.at(),
        })
    }

    /// Refuses a field that the kind does not have. `item` is what lies `depth` levels into
    /// `object`.
    pub fn check_fields(
        &self,
        kind: &Kind,
        object: &Value,
        item: Item<'_>,
        depth: usize,
    ) -> Parsed<()> {
        let unknown_fields = self
            .kinds
            .schema(kind)
            .map(|schema| schema.unknown_fields(object))
            .unwrap_or_default();
        for unknown in unknown_fields {
            let Some(Segment::Key(name)) = unknown.path.last() else {
                continue;
            };
            if !name.contains(PENDING) {
                let at = place(item, unknown.path.get(depth..).unwrap_or_default());
                let mut problem =
                    Problem::unknown(&at, "field", name, unknown.known.iter().map(String::as_str));
                problem.message = format!(
                    "unknown field `{}` in a {}",
                    dotted(&unknown.path),
                    kind.kind
                );
                return Err(problem);
            }
        }
        Ok(())
    }
}

fn missing_from_object(item: Item<'_>, key: &str) -> Problem {
    let Ok(entries) = item.entries() else {
        return item.expected("a Kubernetes object");
    };
    let problem = item.problem(format!("the object has no `{key}`"));
    match super::nearest(key, entries.map(|(entry, _)| entry.key.as_str()))
        .filter(|slip| *slip != key)
    {
        Some(slip) => problem.help(format!("did you mean `{key}` where it says `{slip}`?")),
        None => problem,
    }
}

/// Where the last key of a path was written.
fn place(item: Item<'_>, path: &[Segment]) -> Location {
    let mut node = item.node;
    let mut span = &item.node.span;
    for segment in path {
        let next = match segment {
            Segment::Key(key) => node.entry(key).map(|entry| (&entry.value, &entry.key_span)),
            Segment::Index(index) => node.items().get(*index).map(|node| (node, &node.span)),
        };
        let Some(next) = next else { break };
        (node, span) = next;
    }
    item.file.with_range(span.clone())
}

fn dotted(path: &[Segment]) -> String {
    let text = |segment: &Segment| match segment {
        Segment::Key(key) => format!(".{key}"),
        Segment::Index(index) => format!("[{index}]"),
    };
    path.iter()
        .map(text)
        .collect::<String>()
        .trim_start_matches('.')
        .into()
}

pub(super) fn cel(item: Item<'_>) -> Parsed<Cel> {
    let source = item.text().map_err(|_| {
        item.expected("a CEL expression")
            .help("put it in quotes if it contains `: ` or starts with `{`, `[` or `!`")
    })?;
    if let Some(tag) = swallowed_negation(item) {
        return Err(Problem::new(
            &tag,
            "YAML reads a leading `!` as a tag, so the expression would lose it",
        )
        .help("put the expression in quotes"));
    }
    Ok(item.located(source))
}

/// The tag before an unquoted value, as in `cel: !has(self.a) || b`.
fn swallowed_negation(item: Item<'_>) -> Option<Location> {
    let text = item.file.file_text();
    let span = &item.node.span;
    let before = text[..span.start].trim_end_matches(' ');
    let word = before.rsplit([' ', '\n', '[']).next()?;
    (word.starts_with('!') && word != "!!str")
        .then(|| item.file.with_range(before.len() - word.len()..span.end))
}
