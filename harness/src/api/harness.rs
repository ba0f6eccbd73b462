//! The wiring of one operator to the harness.

use std::{fmt::Display, path::Path, sync::Arc};

use futures::FutureExt;
use regex::Regex;
use serde_json::Value;
use understudy_yaml as yaml;

use super::reports::ReportFile;
use crate::{
    install::{Choice, Installation, Manifests},
    job::Wiring,
    model::{
        json::meta,
        stand_in::{Description, Registration, StandIn},
    },
    operator::{
        World,
        driver::{Launch, Program},
    },
    report::{self, shell_word},
    scenario::Mask,
};

/// An operator with its CRDs and stand-ins, ready to run scenarios.
#[derive(Clone)]
pub struct Harness {
    pub(crate) wiring: Wiring,
    pub(super) reports: Vec<ReportFile>,
}

/// What an operator's future may end with: `()`, or a `Result` whose error fails the scenario.
pub trait Exit {
    /// The error as text, if there is one.
    fn into_result(self) -> Result<(), String>;
}

impl Exit for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<T, E: Display> Exit for Result<T, E> {
    fn into_result(self) -> Result<(), String> {
        self.map(drop).map_err(|error| format!("{error:#}"))
    }
}

impl Harness {
    /// A harness that calls `start` for each life of the operator, inside a runtime that a crash
    /// drops.
    pub fn new<F>(start: impl Fn(World) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Exit> + Send + 'static,
    {
        let launch: Launch = Arc::new(move |world: World| {
            let termination = world.termination.clone();
            start(world)
                .map(move |exit| termination.end(exit.into_result()))
                .boxed()
        });
        Self::of(Program::InProcess(launch))
    }

    /// A harness for scenarios about the cluster alone.
    pub fn without_operator() -> Self {
        Self::of(Program::None)
    }

    fn of(program: Program) -> Self {
        Self {
            wiring: Wiring {
                program,
                ..Wiring::default()
            },
            reports: Vec::new(),
        }
    }

    /// A harness for an operator in another process, which the shell starts with `KUBECONFIG` set.
    /// It runs on virtual time where it can be traced. Otherwise time is real, and a note says why.
    ///
    /// The path of a program, such as `env!("CARGO_BIN_EXE_name")`, needs no quotes.
    pub fn command(command: impl Into<String>) -> Self {
        let command = command.into();
        let is_a_path = command.starts_with('/') && Path::new(&command).is_file();
        Self::of(Program::Command(if is_a_path {
            shell_word(&command)
        } else {
            command
        }))
    }

    /// Installs the CRD of a `#[derive(CustomResource)]` type. With another version of kube, pass
    /// `[serde_json::json!(K::crd())]` to [`crds`](Self::crds).
    #[cfg(feature = "kube")]
    #[must_use]
    pub fn crd<K: kube::CustomResourceExt>(self) -> Self {
        self.crds([serde_json::json!(K::crd())])
    }

    /// Installs CustomResourceDefinitions. [`manifests`](crate::manifests) reads them from YAML.
    /// One replaces an earlier one of its name.
    #[must_use]
    pub fn crds(mut self, crds: impl IntoIterator<Item = Value>) -> Self {
        for crd in crds {
            let differs = |other: &Value| {
                other["kind"] != crd["kind"] || meta(other, "name") != meta(&crd, "name")
            };
            self.wiring
                .preloaded
                .retain(|other| differs(other.as_ref()));
            Arc::make_mut(&mut self.wiring.catalogue.crds).retain(differs);
            self.wiring.preloaded.push(Arc::new(crd.clone()));
            Arc::make_mut(&mut self.wiring.catalogue.crds).push(crd);
        }
        self
    }

    /// Lets the operator do only what the ClusterRoles and Roles among `objects` allow. Other kinds
    /// are ignored.
    #[must_use]
    pub fn role(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        let is_role = |object: &Value| object["kind"] == "ClusterRole" || object["kind"] == "Role";
        for role in objects.into_iter().filter(is_role) {
            self.wiring
                .preloaded
                .extend(crate::cluster::grant(&role, None));
            Arc::make_mut(&mut self.wiring.role).push(role);
        }
        self
    }

    /// Installs the operator as the manifests in a file or folder do. A kustomization or a Helm
    /// chart is rendered first. The CRDs, roles and webhooks come from them, and a
    /// [`command`](Self::command) runs as in the pod of their one Deployment. An operator in process
    /// has the rights of that pod, and nothing else of it.
    ///
    /// # Panics
    /// If the manifests cannot be read or used.
    #[must_use]
    #[track_caller]
    pub fn manifests(self, path: impl AsRef<Path>) -> Self {
        self.manifests_with(path, None, &[])
    }

    /// Does what [`manifests`](Self::manifests) does, with the choices of two flags. `deployment`
    /// is the `NAME` or `NAME/CONTAINER` of `--deployment`, and `skipped_webhooks` are the names of
    /// `--skip-webhook`, in which `*` stands for any text.
    ///
    /// # Panics
    /// If the manifests cannot be read or used, or leave a webhook to an operator in process.
    #[must_use]
    #[track_caller]
    pub fn manifests_with(
        self,
        path: impl AsRef<Path>,
        deployment: Option<&str>,
        skipped_webhooks: &[&str],
    ) -> Self {
        let choice = Choice {
            deployment: deployment.map(str::to_owned),
            skipped_webhooks: skipped_webhooks.iter().map(|&it| it.to_owned()).collect(),
        };
        let manifests = Manifests::read(&[path.as_ref().to_owned()]);
        let installation = match manifests.and_then(|manifests| manifests.install(&choice)) {
            Ok(installation) => installation,
            Err(mut problem) => {
                if let Some(help) = &mut problem.help
                    && (help.contains("--deployment") || help.contains("--skip-webhook"))
                {
                    help.push_str("; in Rust, that is an argument of `Harness::manifests_with`");
                }
                panic!("{}", report::plain(&report::problem(&problem)))
            }
        };
        if let Some(webhook) = installation.webhooks.first()
            && !matches!(self.wiring.program, Program::Command(_))
        {
            panic!(
                "nobody serves the webhook {}: run the operator's binary with `Harness::command`, \
                or skip the webhook with `Harness::manifests_with`",
                webhook.name
            );
        }
        self.with_installation(installation)
    }

    pub(crate) fn with_installation(self, installation: Installation) -> Self {
        let mut harness = self.crds(installation.crds.iter().cloned());
        harness.wiring.installation = Some(Arc::new(installation));
        harness
    }

    /// Makes snapshots show `<LABEL-n>` for text that the operator draws at random: for the first
    /// group of `pattern`, or for the whole match if it has none.
    ///
    /// # Panics
    /// If `pattern` is not a regular expression.
    #[must_use]
    pub fn mask(mut self, label: &str, pattern: &str) -> Self {
        let pattern = Regex::new(pattern)
            .unwrap_or_else(|error| panic!("the mask `{label}` is unusable: {error}"));
        self.wiring.masks.push(Mask {
            pattern,
            label: label.to_owned(),
        });
        self
    }

    /// Refuses a scenario whose `settings` cannot be read as a `T`, with the line, before anything
    /// runs.
    #[must_use]
    pub fn settings<T: serde::de::DeserializeOwned>(mut self) -> Self {
        self.wiring.catalogue.check_settings = |settings| T::deserialize(settings).map(drop);
        self
    }

    /// Registers a stand-in, which scenarios know as `name`.
    #[must_use]
    pub fn stand_in<S: StandIn>(mut self, name: &str) -> Self {
        Arc::make_mut(&mut self.wiring.catalogue.stand_ins)
            .insert(name.to_owned(), Registration::of::<S>());
        self
    }

    /// Runs the operator on real time. One in process needs that if it uses sockets, threads or the
    /// system clock. As a [`command`](Self::command), it has all of these on virtual time.
    #[must_use]
    pub fn real_time(mut self) -> Self {
        self.wiring.needs_real_time = true;
        self
    }

    /// The registered stand-ins by name.
    pub fn stand_ins(&self) -> impl Iterator<Item = (&str, &Description)> {
        self.wiring
            .catalogue
            .stand_ins
            .iter()
            .map(|(name, registration)| (name.as_str(), &registration.description))
    }
}

/// The objects in YAML or JSON text, read as kubectl reads them. The error names the line and the
/// cause.
///
/// ```
/// let objects = understudy_harness::manifests("{kind: Role, metadata: {name: a}}\n---\n{kind: Role}")?;
/// assert_eq!(objects[0]["metadata"]["name"], "a");
/// # Ok::<(), String>(())
/// ```
pub fn manifests(text: &str) -> Result<Vec<Value>, String> {
    let documents = yaml::parse(text).map_err(|error| error.to_string())?;
    Ok(yaml::objects(documents)
        .iter()
        .map(yaml::Node::to_json)
        .collect())
}
