//! A YAML file of cases, and the JSON file of their answers beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use understudy_yaml as yaml;

use super::values::one_line;

const STEP_KEYS: [&str; 19] = [
    "get", "post", "put", "patch", "delete", "body", "raw", "set", "type", "headers", "save",
    "quiet", "pick", "until", "watch", "as", "read", "count", "crd",
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Case {
    pub name: String,
    pub why: String,
    pub steps: Vec<Value>,
    /// Whether `metadata.managedFields` is compared.
    #[serde(default)]
    pub managed_fields: bool,
}

pub struct CaseFile {
    path: PathBuf,
    pub cases: Vec<Case>,
    answers: Mutex<BTreeMap<String, Vec<Value>>>,
}

impl CaseFile {
    /// The files of a folder, by name.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>, String> {
        let paths = yaml::manifest_files(folder).map_err(|error| error.to_string())?;
        let load = |path: PathBuf| {
            Self::load(&path).map_err(|error| format!("{}: {error}", path.display()))
        };
        paths
            .into_iter()
            .filter(|path| path.extension().is_some_and(|end| end == "yaml"))
            .map(load)
            .collect()
    }

    fn load(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let documents = yaml::parse(&fs::read_to_string(path)?)?;
        let cases: Vec<Case> =
            serde_json::from_value(documents.first().ok_or("it holds no cases")?.to_json())?;
        let mut names = BTreeSet::new();
        for case in &cases {
            if !names.insert(&case.name) {
                return Err(format!("two cases are named {}", case.name).into());
            }
            let mut keys = case
                .steps
                .iter()
                .filter_map(Value::as_object)
                .flat_map(|step| step.keys());
            if let Some(key) = keys.find(|key| !STEP_KEYS.contains(&key.as_str())) {
                return Err(format!("{}: `{key}` is not a key of a step", case.name).into());
            }
        }
        let answers = match fs::read(path.with_extension("json")) {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            text => serde_json::from_slice(&text?)?,
        };
        Ok(Self {
            path: path.to_owned(),
            cases,
            answers: Mutex::new(answers),
        })
    }

    pub fn name(&self) -> String {
        self.path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn answers(&self, case: &Case) -> Option<Vec<Value>> {
        self.answers.lock().get(&case.name).cloned()
    }

    /// Stores a case's answers, one to a line, and drops those of cases that are gone.
    pub fn record(&self, case: &Case, answers: Vec<Value>) -> std::io::Result<()> {
        let mut stored = self.answers.lock();
        stored.insert(case.name.clone(), answers);
        stored.retain(|name, _| self.cases.iter().any(|case| case.name == *name));
        let entry = |(name, answers): (&String, &Vec<Value>)| {
            let lines: Vec<_> = answers
                .iter()
                .map(|answer| format!("  {}", one_line(answer)))
                .collect();
            format!(
                " {}: [\n{}\n ]",
                Value::from(name.as_str()),
                lines.join(",\n")
            )
        };
        let entries: Vec<_> = stored.iter().map(entry).collect();
        fs::write(
            self.path.with_extension("json"),
            format!("{{\n{}\n}}\n", entries.join(",\n")),
        )
    }
}
