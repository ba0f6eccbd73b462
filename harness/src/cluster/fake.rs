//! The fake as a run's cluster, with its controllers stepped by the engine.

use std::{rc::Rc, sync::Arc};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use serde_json::{Value, json};
use understudy_apiserver::internal::controllers::{self, Controllers, Deferred, PodStep};
use understudy_apiserver::internal::{self, Commit, ControllerApi, Feed};
use understudy_apiserver::{ApiServer, Builder, User};

use super::{
    Caller, Cluster, Needs,
    commit_cache::{self, CacheEntry, HistoryId, Input, Output},
    scripted,
};
use crate::{
    model::{
        Body, BoxError, Change, WallClock,
        json::{self, meta},
        memo,
    },
    scenario::Kubelet,
};

const OPERATOR: &str = "operator";

/// A fake's controllers, with their way to its API.
pub(crate) type Crew = (Controllers, ControllerApi);

pub(crate) struct Fake {
    server: ApiServer,
    as_operator: ApiServer,
    feed: Feed,
    /// The controllers, unless they are lent to another thread.
    crew: Option<Crew>,
    /// The deferred objects that were asked for while the controllers were lent.
    awaited: Vec<Deferred>,
    clock: RoundedClock,
    /// The cluster's history, for as long as the commit cache may answer in place of the server.
    history: Option<HistoryId>,
    /// Changes that have been taken from the feed, and that the engine has not taken yet.
    changes: Vec<Change>,
}

/// The cluster's time, rounded down to a unit.
#[derive(Clone)]
struct RoundedClock {
    exact: WallClock,
    unit: Unit,
}

impl RoundedClock {
    fn now(&self) -> Timestamp {
        self.round(self.exact.now(), RoundMode::Floor)
    }

    fn round(&self, time: Timestamp, mode: RoundMode) -> Timestamp {
        time.round(TimestampRound::new().smallest(self.unit).mode(mode))
            .unwrap_or(time)
    }
}

impl Fake {
    /// Starts a fake. `preloaded` holds the objects for `needs.crds` and `needs.role`.
    ///
    /// Clusters that are given the same `history` must have the same needs, and be written to
    /// through this value alone.
    pub fn open(
        needs: &Needs<'_>,
        preloaded: &[Arc<Value>],
        history: Option<HistoryId>,
    ) -> Result<Self, String> {
        let clock = RoundedClock {
            exact: needs.clock.clone(),
            unit: needs.tick,
        };
        let ticks = clock.clone();
        let settings = internal::flags::Settings {
            identity: needs.index as u64,
            ..Default::default()
        };
        let mut builder = ApiServer::builder()
            .settings(settings)
            .seed(needs.seed)
            .clock(move || ticks.now());
        if let Some(webhooks) = &needs.webhooks {
            builder = builder.webhook_network(webhooks.clone());
        }
        let installed = needs.installation.iter().flat_map(|one| &one.objects);
        let own_crds = needs
            .scenario
            .crds
            .iter()
            .map(|crd| Arc::new(crd.value.clone()));
        let homeless = needs
            .role
            .iter()
            .filter(|role| role["kind"] == "Role" && meta(role, "namespace").is_empty());
        let own_roles = homeless.flat_map(|role| grant(role, Some(&needs.scenario.namespace)));
        let builder = preloaded
            .iter()
            .cloned()
            .chain(own_crds)
            .chain(own_roles)
            .chain(installed.cloned())
            .fold(builder, Builder::object);
        let server = builder
            .controllers(understudy_apiserver::Controllers::ControlPlane)
            .build();
        let mut server = server.map_err(|status| {
            format!(
                "a CRD, a role or a manifest was refused: {}",
                status.message
            )
        })?;
        let (mut controllers, api) = server
            .take_controllers()
            .ok_or("the fake has no controllers")?;
        let as_operator = match needs.installation {
            _ if !needs.role.is_empty() => server.as_user(User::new(OPERATOR, &[])),
            Some(installation) => server.as_user(installation.user()),
            None => server.clone(),
        };
        let kubelet = match needs.scenario.kubelet {
            Kubelet::Manual => controllers::Kubelet::Manual,
            _ => controllers::Kubelet::Auto,
        };
        controllers.configure(kubelet, scripted::setup(needs.scenario));
        controllers.defer(&Deferred::Endpoints);
        controllers.defer(&Deferred::Slices);
        let feed = server.feed();
        let mut fake = Self {
            server,
            as_operator,
            feed,
            crew: Some((controllers, api)),
            awaited: Vec::new(),
            clock,
            history,
            changes: Vec::new(),
        };
        // An operator that is installed as in a cluster may look for the root CA in its cache.
        fake.provide(needs.installation.map(|_| Deferred::RootCa(String::new())));
        fake.run_controllers();
        for configuration in needs
            .installation
            .iter()
            .flat_map(|one| &one.configurations)
        {
            fake.server
                .load(configuration)
                .map_err(|status| status.message)?;
        }
        fake.changes();
        Ok(fake)
    }

    /// Does `work`, or repeats what came of the same input after the same history.
    fn step(
        &mut self,
        history: HistoryId,
        input: Input,
        work: impl FnOnce(Parts<'_>) -> Output,
    ) -> Rc<CacheEntry> {
        let key = (history, self.clock.now(), input);
        let (controllers, api) = self.crew.as_mut().expect("lending ends the history");
        let step = if let Some(step) = commit_cache::find(&key) {
            self.server.repeat(&step.effects);
            self.feed.take();
            if let Output::Controllers(delta, _) = &step.output {
                controllers.repeat(delta);
                api.skip_changes();
            }
            step
        } else {
            let parts = (controllers, api);
            let (output, effects) = self.server.record(&self.feed, || work(parts));
            let changes = effects
                .commits
                .iter()
                .map(|commit| change_of(commit))
                .collect();
            let leads_to = if effects.is_empty() && matches!(output, Output::Answer(_)) {
                history
            } else {
                HistoryId::unique()
            };
            let step = Rc::new(CacheEntry {
                output,
                effects,
                changes,
                leads_to,
            });
            if step.effects.are_self_contained() {
                commit_cache::keep(key, step.clone());
            }
            step
        };
        self.history = step.effects.are_self_contained().then_some(step.leads_to);
        self.changes.extend_from_slice(&step.changes);
        step
    }

    fn server_as(&self, caller: Caller) -> ApiServer {
        match caller {
            Caller::Operator => self.as_operator.clone(),
            Caller::Scenario => self.server.clone(),
        }
    }

    fn has_work(&self, now: Timestamp) -> bool {
        (self.crew.as_ref())
            .is_some_and(|(controllers, api)| api.has_changes() || controllers.have_work(now))
    }

    /// Has the controllers make some objects, if they have put that off until now.
    fn provide(&mut self, what: Option<Deferred>) {
        let Some((controllers, _)) = &self.crew else {
            return self.awaited.extend(what);
        };
        if let Some(what) = what.filter(|what| controllers.lack(what)) {
            let now = self.clock.now();
            let _ = self.control(Input::Provide(format!("{what:?}")), |(controllers, api)| {
                controllers.provide(api, now, &what);
                Ok(())
            });
        }
    }

    /// Lets the controllers do `work`.
    fn control(
        &mut self,
        input: Input,
        work: impl FnOnce(Parts<'_>) -> Result<(), String>,
    ) -> Result<(), String> {
        let Some(history) = self.history else {
            let (controllers, api) = self.crew.as_mut().ok_or("the controllers are busy")?;
            return work((controllers, api));
        };
        let step = self.step(history, input, |(controllers, api)| {
            let (result, delta) = controllers.record(|controllers| work((controllers, api)));
            Output::Controllers(delta, result)
        });
        match &step.output {
            Output::Controllers(_, result) => result.clone(),
            Output::Answer(_) => unreachable!("only a request is answered"),
        }
    }
}

type Parts<'a> = (&'a mut Controllers, &'a mut ControllerApi);

/// The objects that bind a ClusterRole or a Role to the operator. A Role that names no namespace
/// needs a `home`.
pub(crate) fn grant(role: &Value, home: Option<&str>) -> Vec<Arc<Value>> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let kind = json::text(&role["kind"]);
    let name = format!("{OPERATOR}:{}", meta(role, "name"));
    let mut objects = Vec::new();
    let mut metadata = json!({"name": name});
    if kind == "Role" {
        let Some(namespace) = Some(meta(role, "namespace"))
            .filter(|name| !name.is_empty())
            .or(home)
        else {
            return Vec::new();
        };
        objects.push(
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        );
        metadata["namespace"] = namespace.into();
    }
    let version = format!("{RBAC}/v1");
    objects.push(
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": role["rules"]}),
    );
    objects.push(json!({
        "apiVersion": version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": OPERATOR}],
    }));
    objects.into_iter().map(Arc::new).collect()
}

/// Converts a commit to a change. The object before an update is left for the engine's copy to fill
/// in.
pub(crate) fn change_of(commit: &Commit) -> Change {
    let object = Some(memo::parsed(&commit.object.json));
    match commit.change {
        internal::Change::Deleted => Change::new(object, None, commit.time),
        _ => Change::new(None, object, commit.time),
    }
}

impl Cluster for Fake {
    fn send(&mut self, caller: Caller, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        self.provide(Deferred::asked_by(request.uri()));
        let server = self.server_as(caller);
        let serve = |request| {
            server
                .handle(request)
                .map(|body| body.bytes().cloned().unwrap_or_default())
        };
        let Some(history) = self.history else {
            return Ok(serve(request));
        };
        match &self
            .step(history, Input::send(caller, &request), |_| {
                Output::Answer(serve(request))
            })
            .output
        {
            Output::Answer(answer) => Ok(answer.clone()),
            Output::Controllers(..) => unreachable!("a request is always answered"),
        }
    }

    fn watch(&mut self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        self.provide(Deferred::asked_by(request.uri()));
        Ok(self
            .as_operator
            .handle(request)
            .map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }

    fn changes(&mut self) -> Vec<Change> {
        self.changes
            .extend(self.feed.take().iter().map(|commit| change_of(commit)));
        if self.clock.unit == Unit::Second {
            self.changes
                .iter_mut()
                .for_each(|change| change.at = self.clock.exact.now());
        }
        std::mem::take(&mut self.changes)
    }

    fn run_controllers(&mut self) -> Option<Timestamp> {
        let now = self.clock.now();
        if self.has_work(now) {
            let _ = self.control(Input::RunControllers, |(controllers, api)| {
                controllers.run(api, now);
                Ok(())
            });
        }
        let (controllers, _) = self.crew.as_ref()?;
        controllers
            .deadline()
            .map(|deadline| self.clock.round(deadline, RoundMode::Ceil))
    }

    fn server_for(&mut self, caller: Caller) -> Option<ApiServer> {
        self.history = None;
        Some(self.server_as(caller))
    }

    fn lend_controllers(&mut self) -> Option<(Crew, Timestamp)> {
        let now = self.clock.now();
        self.history = None;
        let crew = self.has_work(now).then(|| self.crew.take())??;
        Some((crew, now))
    }

    fn return_controllers(&mut self, crew: Crew) {
        self.crew = Some(crew);
        for what in std::mem::take(&mut self.awaited) {
            self.provide(Some(what));
        }
    }

    fn move_pod(&mut self, namespace: &str, name: &str, step: &PodStep) -> Result<(), String> {
        let now = self.clock.now();
        let input = Input::MovePod(format!("{:?}", (namespace, name, step)));
        self.control(input, |(controllers, api)| {
            controllers.set_pod(api, now, namespace, name, step)
        })
    }

    fn fake(&mut self) -> Option<ApiServer> {
        self.provide(Some(Deferred::Endpoints));
        self.provide(Some(Deferred::Slices));
        Some(self.server.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    use super::*;
    use crate::{operator::driver::EPOCH, scenario::Catalogue, scenario::Loader, system::WakeUp};

    /// Does what `choices` pick to a fresh cluster, and returns every answer, change and deadline.
    fn play(choices: &[u8], history: Option<HistoryId>) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.yaml");
        std::fs::write(&path, "{description: A., steps: [{absent: pod/a}]}").unwrap();
        let scenario = Loader::new(&Catalogue::default()).load(&path).unwrap();
        let elapsed = Arc::new(AtomicI64::new(0));
        let time = elapsed.clone();
        let clock =
            WallClock::new(move || EPOCH + jiff::SignedDuration::from_millis(time.load(Relaxed)));
        let needs = Needs {
            scenario: &scenario,
            crds: &[],
            role: &[],
            index: 0,
            seed: 3,
            clock,
            tick: Unit::Second,
            wake_up: WakeUp::default(),
            installation: None,
            webhooks: None,
        };
        let mut fake = Fake::open(&needs, &[], history).unwrap();

        let jobs = "/apis/batch/v1/namespaces/default/jobs";
        let maps = "/api/v1/namespaces/default/configmaps";
        let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]}});
        let job = json!({"metadata": {"name": "j"}, "spec": {"template": pod}});
        let service = json!({"metadata": {"name": "s"}, "spec": {"clusterIP": "None", "selector": {"job-name": "j"}}});
        let names = json!({"kind": "Widget", "plural": "widgets"});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
        let crd = json!({
            "metadata": {"name": "widgets.a.io"},
            "spec": {"group": "a.io", "scope": "Cluster", "names": names, "versions": [version]},
        });
        let requests = [
            ("POST", jobs, job),
            ("DELETE", jobs, json!({"propagationPolicy": "Foreground"})),
            ("POST", maps, json!({"metadata": {"name": "a"}})),
            ("POST", maps, json!({"metadata": {"generateName": "a"}})),
            ("DELETE", maps, json!({})),
            ("GET", maps, Value::Null),
            ("GET", "/apis/a.io/v1/widgets", Value::Null),
            (
                "POST",
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                crd,
            ),
            ("POST", "/api/v1/namespaces/default/services", service),
            ("GET", "/api/v1/endpoints", Value::Null),
            (
                "GET",
                "/apis/discovery.k8s.io/v1/endpointslices",
                Value::Null,
            ),
        ];
        let fails = PodStep {
            becomes: controllers::PodState::Failed,
            message: None,
            container: None,
        };
        let mut seen = Vec::new();
        let mut pod = String::new();
        for &choice in choices {
            match requests.get(usize::from(choice)) {
                Some((method, path, body)) => {
                    let request = Request::builder()
                        .method(*method)
                        .uri(*path)
                        .header("content-type", "application/json");
                    let answer = fake.send(
                        Caller::Scenario,
                        request.body(body.to_string().into()).unwrap(),
                    );
                    seen.push(format!("{answer:?}"));
                }
                None if choice == 11 => _ = elapsed.fetch_add(400, Relaxed),
                None if choice == 12 => _ = elapsed.fetch_add(10_000, Relaxed),
                None if choice == 13 => {
                    seen.push(format!("{:?}", fake.move_pod("default", &pod, &fails)))
                }
                None => seen.push(format!("{:?}", fake.run_controllers())),
            }
            for change in fake.changes() {
                if change.kind() == "Pod" {
                    pod = meta(change.object(), "name").to_owned();
                }
                seen.push(format!("{change:?}"));
            }
        }
        seen
    }

    #[test]
    fn a_cluster_that_recalls_earlier_runs_cannot_be_told_from_a_fresh_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..8 {
            let history = HistoryId::unique();
            let story: Vec<_> = (0..40).map(|_| random.u8(..17)).collect();
            for _ in 0..10 {
                let mut variant = story.clone();
                variant.insert(random.usize(..story.len()), random.u8(..17));
                assert_eq!(
                    play(&variant, Some(history)),
                    play(&variant, None),
                    "{variant:?}"
                );
            }
        }
    }

    #[test]
    fn a_run_that_is_only_milliseconds_later_works_nothing_out_again() {
        let history = Some(HistoryId::unique());
        play(&[0, 14, 2], history);
        let known = commit_cache::len();
        play(&[0, 11, 14, 2], history);
        assert_eq!((commit_cache::len(), known >= 3), (known, true));
        play(&[0, 12, 14, 2], history);
        assert!(commit_cache::len() > known);
    }
}
