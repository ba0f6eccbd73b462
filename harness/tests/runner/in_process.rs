//! What an operator in process may use on virtual time: signal handlers, but neither sockets nor the
//! system clock.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, ResourceExt,
    api::Patch,
    runtime::{Controller, controller::Action},
};
use serde_json::json;
use understudy_harness::{Harness, World};

/// The message with which `assert` panics, if it does.
fn failure(harness: &Harness, steps: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let given = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {mine: x}}}";
    let scenario = format!("{{description: A., steps: [{{apply: {given}}}, {steps}]}}");
    fs::write(folder.path().join("a.yaml"), scenario).unwrap();
    let panic = catch_unwind(AssertUnwindSafe(|| harness.assert(folder.path()))).err()?;
    Some(*panic.downcast::<String>().unwrap())
}

/// Sets `data.state` of each config map to what `decide` says, once a minute.
fn controller(decide: fn(&World, &ConfigMap) -> String) -> Harness {
    Harness::new(move |world| async move {
        let client = Client::new(world.api(), world.namespace());
        let api = Api::<ConfigMap>::default_namespaced(client);
        let again = || Action::requeue(Duration::from_secs(60));
        let mine = kube::runtime::watcher::Config::default().labels("mine");
        let mut controller = Controller::new(api.clone(), mine);
        if world.settings()["signals"] == true {
            controller = controller.shutdown_on_signal();
        }
        let reconcile = move |map: Arc<ConfigMap>, _| {
            let patch = Patch::Merge(json!({"data": {"state": decide(&world, &map)}}));
            let api = api.clone();
            async move {
                api.patch(&map.name_any(), &Default::default(), &patch)
                    .await?;
                Ok::<_, kube::Error>(again())
            }
        };
        controller
            .run(reconcile, move |_, _, _| again(), Arc::new(()))
            .for_each(|_| async {})
            .await;
    })
}

fn age(now: Timestamp, map: &ConfigMap) -> String {
    let born = map.creation_timestamp().unwrap().0;
    let is_old = now.as_second() - born.as_second() >= 600;
    if is_old { "old" } else { "young" }.to_owned()
}

const AGES: &str = "{expect: cm/a, to: {data: {state: young}}}, {advance: 11m}, \
    {expect: cm/a, to: {data: {state: old}}}";

#[test]
fn comparing_with_the_system_clock_is_named_as_the_cause() {
    let message = failure(&controller(|_, map| age(Timestamp::now(), map)), AGES).unwrap();
    assert!(
        message.contains("the cause is that the operator reads the system clock")
            && message.contains("`Harness::command`"),
        "{message}"
    );
}

#[test]
fn writing_the_system_clock_is_named_with_its_request() {
    let harness = controller(|_, map| match &map.data {
        Some(data) => data["state"].clone(),
        None => Timestamp::now().as_second().to_string(),
    });
    let message = failure(
        &harness,
        "{expect: cm/a, to: {data: {state: '1767225600'}}}",
    )
    .unwrap();
    assert!(
        message.contains("the cause is that the operator reads the system clock")
            && message.contains("`patch configmaps a`"),
        "{message}"
    );
}

#[test]
fn an_operator_on_the_clock_of_the_run_is_not_blamed() {
    let harness = controller(|world, map| age(world.clock().now(), map));
    assert_eq!(failure(&harness, AGES), None);
    let wrong = "{expect: cm/a, to: {data: {state: old}}, within: 1m}";
    let message = failure(&harness, wrong).unwrap();
    assert!(!message.contains("system clock"), "{message}");

    let stamps = controller(|world, _| world.clock().now().strftime("%FT00:00:00Z").to_string());
    let message = failure(&stamps, &format!("{wrong}, {{advance: 1s}}")).unwrap();
    assert!(!message.contains("system clock"), "{message}");
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::{env, net::Ipv4Addr, os::unix::process::ExitStatusExt, process::Command};

    use rstest::rstest;
    use rustix::process::{Signal, getpid, kill_process};

    use super::*;
    use crate::{
        exploring::{explore, passes},
        write,
    };

    #[rstest]
    #[case::at_the_start(0)]
    #[case::while_time_passes(30)]
    fn a_socket_fails_the_run(#[case] after: u64) {
        let harness = Harness::new(move |_| async move {
            tokio::time::sleep(Duration::from_secs(after)).await;
            let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let _ = tokio::time::timeout(Duration::from_secs(1), listener.accept()).await;
            Ok::<_, std::io::Error>(())
        });
        let message = failure(&harness, "{advance: 1m}, {expect: cm/a}").unwrap();
        assert!(
            message.contains("opened a socket") && message.contains("`Harness::command`"),
            "{message}"
        );
    }

    /// Makes a config map, and runs `react` whenever that fails.
    fn reacts_to_failure<F>(react: fn() -> F) -> Harness
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Harness::new(move |world| async move {
            let client = Client::new(world.api(), world.namespace());
            let api = Api::<ConfigMap>::default_namespaced(client);
            let map = serde_json::from_value(json!({"metadata": {"name": "a"}})).unwrap();
            while api.get_opt("a").await.unwrap().is_none() {
                if api.create(&Default::default(), &map).await.is_err() {
                    react().await;
                }
            }
        })
    }

    #[test]
    fn a_plan_may_install_a_signal_handler_but_may_not_open_a_socket() {
        use tokio::signal::unix::{SignalKind, signal};
        let scenario = "{description: A., steps: [{expect: cm/a}]}";
        let harness = reacts_to_failure(|| async { drop(signal(SignalKind::window_change())) });
        let written = write(&harness, scenario);
        passes(&written, explore(&harness, &written, |_| {}));

        let harness = reacts_to_failure(|| async {
            let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
            let listener = listener.unwrap();
            let _ = tokio::time::timeout(Duration::from_secs(1), listener.accept()).await;
        });
        let found = explore(&harness, &write(&harness, scenario), |_| {});
        let verdict = format!("{:?}", found.verdict());
        assert!(verdict.contains("opened a socket"), "{verdict}");
    }

    /// Handlers belong to a whole process, so this test runs in a second one.
    #[test]
    fn signal_handlers_repeat_and_leave_the_signals_to_the_test_program() {
        const INSIDE: &str = "TEST_HANDLES_SIGNALS";
        if env::var_os(INSIDE).is_none() {
            let output = Command::new(env::current_exe().unwrap())
                .args(["signal_handlers_repeat", "--nocapture"])
                .env(INSIDE, "1")
                .output()
                .unwrap();
            return assert_eq!(
                output.status.signal(),
                Some(Signal::TERM.as_raw()),
                "{output:?}"
            );
        }
        let harness = controller(|world, map| age(world.clock().now(), map));
        let given = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {mine: x}}}";
        let scenario = format!(
            "{{description: A., settings: {{signals: true}}, \
            steps: [{{apply: {given}}}, {{restart: operator}}, {AGES}]}}"
        );
        let written = write(&harness, &scenario);
        let [first, second] = [(); 2].map(|()| written.run(&harness, |it| it.trace = true));
        assert_eq!(first.verdict.word(), "passed", "{:?}", first.verdict);
        assert_eq!(first.trace, second.trace);
        kill_process(getpid(), Signal::TERM).unwrap();
        // Another thread may take the signal.
        std::thread::sleep(Duration::from_secs(30));
    }
}
