//! Plans, and the replay files that hold them.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use understudy_yaml as yaml;

use crate::{model::Fault, scenario::split_id, snapshot::write_atomically};

/// The version of the replay format that this release writes. Later releases keep reading it.
const VERSION: u32 = 2;

/// How many changes the words of a plan show.
const SHOWN_CHANGES: usize = 3;

/// One fault of a plan, with the request or event at which it fires.
///
/// The place is named by step and content, as [`naming`](super::naming) describes. So it keeps its
/// meaning in a run that differs elsewhere, and when an earlier fault is removed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Injection {
    pub fault: Fault,
    /// The request, or what the watch selects.
    pub at: String,
    /// The last step that changed something, counted from 1, or 0 before the first. Without it, as
    /// in version 1 of the format, `nth` counts all that `at` names in the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<usize>,
    /// For a fault of a watch, the event's type and object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// What the write or the event changes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Arc<[String]>,
    /// The paths that `changes` leaves out, because the operator fills them at random.
    #[serde(default, skip_serializing_if = "is_default")]
    pub varies: Arc<[String]>,
    /// Whether the write is one that the server refuses, because its object exists already, is gone
    /// or has changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refused: bool,
    /// Which such request or event, counted from 1. For a `rewind`, 0 is the present state.
    pub nth: usize,
    /// How many tries of the write the server has refused just before, for another reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry: usize,
    /// For `rewind`, how many steps have run. For `merge`, the step that it may last through,
    /// counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// For `recreate`, the target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
}

impl Injection {
    pub fn new(fault: Fault, at: &str, nth: usize) -> Self {
        Self {
            fault,
            at: at.to_owned(),
            since: None,
            event: None,
            changes: Arc::default(),
            varies: Arc::default(),
            refused: false,
            nth,
            retry: 0,
            step: None,
            object: None,
        }
    }

    /// The request or the event in words, such as `` `patch apps/a` (step 2: spec.size=3) ``.
    fn place(&self) -> String {
        let mut words = match &self.event {
            None if self.fault.is_at_an_event() || self.fault == Fault::Rewind => {
                return format!("event {}", self.nth);
            }
            None => format!("`{}`", self.at),
            Some(event) => format!("event `{event}`"),
        };
        if self.nth != 1 {
            words += &format!(" number {}", self.nth);
        }
        let mut details: Vec<_> = self.changes.iter().take(SHOWN_CHANGES).cloned().collect();
        let more = self.changes.len() - details.len();
        details.extend((more > 0).then(|| format!("{more} more")));
        details.extend(self.refused.then(|| "out of date".to_owned()));
        details.extend((self.retry > 0).then(|| format!("retry {}", self.retry)));
        let step = self.since.filter(|&step| step > 0);
        let parts = [
            step.map(|step| format!("step {step}")),
            Some(details.join(", ")),
        ];
        let parts: Vec<_> = parts
            .into_iter()
            .flatten()
            .filter(|part| !part.is_empty())
            .collect();
        if parts.is_empty() {
            words
        } else {
            format!("{words} ({})", parts.join(": "))
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            fault,
            at,
            nth,
            step,
            object,
            ..
        } = self;
        let request = self.place();
        let step = step.unwrap_or_default();
        let object = object.as_deref().unwrap_or_default();
        match fault {
            Fault::Conflict => write!(f, "{request} fails with 409"),
            Fault::CrashBefore => write!(f, "the operator crashes before {request}"),
            Fault::Crash => write!(f, "the operator crashes after {request}"),
            Fault::Error => write!(f, "{request} fails with 500"),
            Fault::Forbidden => write!(f, "{request} fails with 403"),
            Fault::Throttle => write!(f, "{request} is throttled with 429"),
            Fault::LostReply => write!(f, "{request} is applied, but its reply is lost"),
            Fault::Timeout => write!(f, "{request} gets no answer"),
            Fault::ConcurrentWrite => {
                write!(f, "somebody else writes the object just before {request}")
            }
            Fault::Recreate => write!(
                f,
                "{object} is deleted and made again just before {request}"
            ),
            Fault::Overtaken => write!(f, "all other work goes ahead of {request}"),
            Fault::SlowCluster => {
                write!(f, "the cluster's controllers are slow to act on {request}")
            }
            Fault::Stall => write!(f, "the leader stalls past its Lease just before {request}"),
            Fault::Delay => write!(f, "the watch of {at} lags from its {request}"),
            Fault::Cut => write!(
                f,
                "the watch of {at} is cut with 410 in place of its {request}"
            ),
            Fault::Merge => write!(
                f,
                "{request} of the watch of {at} is merged with the next for its object"
            ),
            Fault::Rewind if *nth == 0 => {
                write!(f, "after step {step}, the watch of {at} restarts")
            }
            Fault::Rewind => write!(
                f,
                "after step {step}, the watch of {at} restarts from before its {request}"
            ),
        }
    }
}

pub(crate) fn words(plan: &[Injection]) -> String {
    plan.iter()
        .map(Injection::to_string)
        .collect::<Vec<_>>()
        .join("; then ")
}

/// The content of a replay file, which `run --replay` reads.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Replay {
    version: u32,
    pub scenario: PathBuf,
    pub seed: u64,
    /// The message of the failure. It is only there for people who read the file.
    #[serde(default)]
    failure: String,
    pub faults: Vec<Injection>,
}

impl Replay {
    pub fn new(scenario: &Path, seed: u64, failure: &str, faults: &[Injection]) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let scenario = scenario.strip_prefix(here).unwrap_or(scenario).to_owned();
        Self {
            version: VERSION,
            scenario,
            seed,
            failure: failure.to_owned(),
            faults: faults.to_vec(),
        }
    }

    /// Writes the replay file into `folder`. Its name follows from the plan, so finding the plan
    /// again adds no file.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, String> {
        let digest = Sha256::digest(format!(
            "{} {} {}",
            self.scenario.display(),
            self.seed,
            serde_json::json!(self.faults)
        ));
        let id: String = digest
            .iter()
            .take(4)
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let path = folder.join(format!(
            "{}-{id}.replay",
            self.scenario
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
        ));
        let text = serde_json::to_string_pretty(self).map_err(|error| error.to_string())?;
        write_atomically(&path, &(text + "\n"))
            .map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(path)
    }

    /// Reads a replay file. A relative scenario path is tried from the working folder, then from
    /// each folder above the file.
    pub fn load(path: &Path) -> Result<Self, String> {
        let unusable = |why: &dyn fmt::Display| format!("{}: {why}", path.display());
        let text = yaml::read_text(path, 2 << 20).map_err(|error| error.to_string())?;
        let version = text
            .parse::<serde_json::Value>()
            .ok()
            .and_then(|file| file["version"].as_u64());
        if let Some(version) = version.filter(|&version| version > VERSION.into()) {
            return Err(unusable(&format!(
                "its format {version} needs a later release; this one reads up to {VERSION}"
            )));
        }
        let mut replay: Self = serde_json::from_str(&text)
            .map_err(|error| unusable(&format!("not a replay file: {error}")))?;
        if replay.faults.is_empty() {
            return Err(unusable(&"it lists no faults"));
        }
        let whole = path.canonicalize().unwrap_or_default();
        let folders = [Path::new("")].into_iter().chain(whole.ancestors().skip(1));
        let found = folders
            .map(|folder| folder.join(&replay.scenario))
            .find(|scenario| split_id(scenario).0.is_file());
        replay.scenario = found.ok_or_else(|| {
            unusable(&format!(
                "its scenario {} is missing",
                replay.scenario.display()
            ))
        })?;
        Ok(replay)
    }
}
