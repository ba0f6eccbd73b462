//! The fake API as a run's cluster, with its controllers stepped by the runner.

use std::{rc::Rc, sync::Arc};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use serde_json::{Value, json};
use understudy_apiserver::internal::controllers::{self, Controllers, PodStep, Roles};
use understudy_apiserver::internal::{self, Commit, ControllerApi, Feed};
use understudy_apiserver::{ApiServer, Builder, User};

use super::recall::{self, Act, Gain, Past, Step};
use crate::{
    Body, BoxError, Change, WallClock,
    json::{self, meta},
    memo,
    rig::{Caller, Cluster, Needs},
    scenario::Kubelet,
};

const OPERATOR: &str = "operator";

pub(crate) struct Fake {
    server: ApiServer,
    as_operator: ApiServer,
    feed: Feed,
    controllers: Controllers,
    api: ControllerApi,
    clock: Ticks,
    /// Known while earlier runs may stand in for the server.
    past: Option<Past>,
    /// Changes that are no longer in the feed.
    changes: Vec<Change>,
}

/// The cluster's time. On virtual time it moves in whole seconds, like the timestamps that it writes, so that runs
/// which are milliseconds apart have one past.
#[derive(Clone)]
struct Ticks {
    exact: WallClock,
    unit: Unit,
}

impl Ticks {
    fn now(&self) -> Timestamp {
        self.round(self.exact.now(), RoundMode::Floor)
    }

    fn round(&self, time: Timestamp, mode: RoundMode) -> Timestamp {
        time.round(TimestampRound::new().smallest(self.unit).mode(mode)).unwrap_or(time)
    }
}

impl Fake {
    /// `preloaded` is what the harness made of `needs.crds` and `needs.role`. Clusters that are given the same
    /// `past` must have the same needs, and be written to through this value alone.
    pub fn open(needs: &Needs<'_>, preloaded: &[Arc<Value>], past: Option<Past>) -> Result<Self, String> {
        let clock =
            Ticks { exact: needs.clock.clone(), unit: if needs.is_virtual { Unit::Second } else { Unit::Nanosecond } };
        let ticks = clock.clone();
        let builder = ApiServer::builder().seed(needs.seed).clock(move || ticks.now());
        let own_crds = needs.scenario.crds.iter().map(|crd| Arc::new(crd.value.clone()));
        let homeless = needs.role.iter().filter(|role| role["kind"] == "Role" && meta(role, "namespace").is_empty());
        let own_roles = homeless.flat_map(|role| grant(role, Some(&needs.scenario.namespace)));
        let builder = preloaded.iter().cloned().chain(own_crds).chain(own_roles).fold(builder, Builder::object);
        let server = builder.controllers(understudy_apiserver::Controllers::None).build();
        let server = server.map_err(|status| format!("a CRD or the role was refused: {}", status.message))?;
        let as_operator = if needs.role.is_empty() { server.clone() } else { server.as_user(User::new(OPERATOR, &[])) };
        let kubelet = match needs.scenario.kubelet {
            Kubelet::Manual => controllers::Kubelet::Manual,
            _ => controllers::Kubelet::Auto,
        };
        let controllers = Controllers::new(Roles { control_plane: true, kubelet });
        let (feed, api) = (server.feed(), server.controller_api());
        let mut fake = Self { server, as_operator, feed, controllers, api, clock, past, changes: Vec::new() };
        fake.run_controllers();
        fake.changes();
        Ok(fake)
    }

    /// Does `work`, or repeats what came of the same act after the same past.
    fn step(&mut self, past: Past, act: Act, work: impl FnOnce(Parts<'_>) -> Gain) -> Rc<Step> {
        let occasion = (past, self.clock.now(), act);
        let step = if let Some(step) = recall::find(&occasion) {
            self.server.repeat(&step.effects);
            self.feed.take();
            if let Gain::Lesson(lesson, _) = &step.gain {
                self.controllers.repeat(lesson);
                self.api.skip_changes();
            }
            step
        } else {
            let parts = (&mut self.controllers, &mut self.api);
            let (gain, effects) = self.server.record(&self.feed, || work(parts));
            let changes = effects.commits.iter().map(|commit| change_of(commit)).collect();
            let leads_to = if effects.is_empty() && matches!(gain, Gain::Answer(_)) { past } else { Past::unique() };
            let step = Rc::new(Step { gain, effects, changes, leads_to });
            if step.effects.are_self_contained() {
                recall::keep(occasion, step.clone());
            }
            step
        };
        self.past = step.effects.are_self_contained().then_some(step.leads_to);
        self.changes.extend_from_slice(&step.changes);
        step
    }

    /// Lets the controllers do `work`.
    fn control(&mut self, act: Act, work: impl FnOnce(Parts<'_>) -> Result<(), String>) -> Result<(), String> {
        let Some(past) = self.past else { return work((&mut self.controllers, &mut self.api)) };
        let step = self.step(past, act, |(controllers, api)| {
            let (result, lesson) = controllers.record(|controllers| work((controllers, api)));
            Gain::Lesson(lesson, result)
        });
        match &step.gain {
            Gain::Lesson(_, result) => result.clone(),
            Gain::Answer(_) => unreachable!("only a request is answered"),
        }
    }
}

type Parts<'a> = (&'a mut Controllers, &'a mut ControllerApi);

/// The objects that bind a ClusterRole or a Role to the operator. A Role that names no namespace needs a `home`.
pub(crate) fn grant(role: &Value, home: Option<&str>) -> Vec<Arc<Value>> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let (kind, name) = (json::text(&role["kind"]), format!("{OPERATOR}:{}", meta(role, "name")));
    let (mut objects, mut metadata) = (Vec::new(), json!({"name": name}));
    if kind == "Role" {
        let Some(namespace) = Some(meta(role, "namespace")).filter(|name| !name.is_empty()).or(home) else {
            return Vec::new();
        };
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        metadata["namespace"] = namespace.into();
    }
    let version = format!("{RBAC}/v1");
    objects.push(json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": role["rules"]}));
    objects.push(json!({
        "apiVersion": version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": OPERATOR}],
    }));
    objects.into_iter().map(Arc::new).collect()
}

/// A commit as a change. The object before an update is left for the runner's copy to fill in.
pub(crate) fn change_of(commit: &Commit) -> Change {
    let object = Some(memo::parsed(&commit.object.json));
    match commit.change {
        internal::Change::Deleted => Change::new(object, None, commit.time),
        _ => Change::new(None, object, commit.time),
    }
}

impl Cluster for Fake {
    fn send(&mut self, caller: Caller, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let server = if caller == Caller::Operator { &self.as_operator } else { &self.server }.clone();
        let serve = |request| server.handle(request).map(|body| body.bytes().cloned().unwrap_or_default());
        let Some(past) = self.past else { return Ok(serve(request)) };
        match &self.step(past, Act::send(caller, &request), |_| Gain::Answer(serve(request))).gain {
            Gain::Answer(answer) => Ok(answer.clone()),
            Gain::Lesson(..) => unreachable!("a request is always answered"),
        }
    }

    fn watch(&mut self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        Ok(self.as_operator.handle(request).map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }

    fn changes(&mut self) -> Vec<Change> {
        self.changes.extend(self.feed.take().iter().map(|commit| change_of(commit)));
        if self.clock.unit == Unit::Second {
            self.changes.iter_mut().for_each(|change| change.at = self.clock.exact.now());
        }
        std::mem::take(&mut self.changes)
    }

    fn run_controllers(&mut self) -> Option<Timestamp> {
        let now = self.clock.now();
        if self.api.has_changes() || self.controllers.have_work(now) {
            let _ = self.control(Act::RunControllers, |(controllers, api)| {
                controllers.run(api, now);
                Ok(())
            });
        }
        self.controllers.deadline().map(|deadline| self.clock.round(deadline, RoundMode::Ceil))
    }

    fn move_pod(&mut self, namespace: &str, name: &str, step: &PodStep) -> Result<(), String> {
        let (now, act) = (self.clock.now(), Act::MovePod(format!("{:?}", (namespace, name, step))));
        self.control(act, |(controllers, api)| controllers.set_pod(api, now, namespace, name, step))
    }

    fn fake(&self) -> Option<ApiServer> {
        Some(self.server.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    use super::*;
    use crate::{Harness, gate::Bell, scenario::Loader, simulated::EPOCH};

    /// Does what `choices` pick to a fresh cluster, and returns every answer, change and deadline.
    fn play(choices: &[u8], past: Option<Past>) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.yaml");
        std::fs::write(&path, "{description: A., steps: [{absent: pod/a}]}").unwrap();
        let scenario = Loader::new(&Harness::without_operator()).load(&path).unwrap();
        let elapsed = Arc::new(AtomicI64::new(0));
        let time = elapsed.clone();
        let clock = WallClock::new(move || EPOCH + jiff::SignedDuration::from_millis(time.load(Relaxed)));
        let needs = Needs {
            scenario: &scenario,
            crds: &[],
            role: &[],
            seed: 3,
            clock,
            is_virtual: true,
            bell: Bell::default(),
        };
        let mut fake = Fake::open(&needs, &[], past).unwrap();

        let (jobs, maps) = ("/apis/batch/v1/namespaces/default/jobs", "/api/v1/namespaces/default/configmaps");
        let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]}});
        let job = json!({"metadata": {"name": "j"}, "spec": {"template": pod}});
        let names = json!({"kind": "Widget", "plural": "widgets"});
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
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
            ("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd),
        ];
        let fails = PodStep { becomes: controllers::PodState::Failed, message: None, container: None };
        let (mut seen, mut pod) = (Vec::new(), String::new());
        for &choice in choices {
            match requests.get(usize::from(choice)) {
                Some((method, path, body)) => {
                    let request =
                        Request::builder().method(*method).uri(*path).header("content-type", "application/json");
                    let answer = fake.send(Caller::Scenario, request.body(body.to_string().into()).unwrap());
                    seen.push(format!("{answer:?}"));
                }
                None if choice == 8 => _ = elapsed.fetch_add(400, Relaxed),
                None if choice == 9 => _ = elapsed.fetch_add(10_000, Relaxed),
                None if choice == 10 => seen.push(format!("{:?}", fake.move_pod("default", &pod, &fails))),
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
            let (past, story): (_, Vec<_>) = (Past::unique(), (0..40).map(|_| random.u8(..14)).collect());
            for _ in 0..10 {
                let mut variant = story.clone();
                variant.insert(random.usize(..story.len()), random.u8(..14));
                assert_eq!(play(&variant, Some(past)), play(&variant, None), "{variant:?}");
            }
        }
    }

    #[test]
    fn a_run_that_is_only_milliseconds_later_works_nothing_out_again() {
        let past = Some(Past::unique());
        play(&[0, 11, 2], past);
        let known = recall::len();
        play(&[0, 8, 11, 2], past);
        assert_eq!((recall::len(), known >= 4), (known, true));
        play(&[0, 9, 11, 2], past);
        assert!(recall::len() > known);
    }
}
