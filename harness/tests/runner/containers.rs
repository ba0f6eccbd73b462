//! `exec` and `log`, as an operator in process meets them.

use std::time::Duration;

use futures::{AsyncReadExt as _, SinkExt, StreamExt};
use http::Request;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    Api, Client,
    api::{LogParams, Patch},
};
use rstest::rstest;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, protocol::Role},
};
use understudy_harness::{
    BoxError, Harness, World,
    internal::{outcome::Verdict, report::CaseResult},
};

use crate::write;

const GIVEN: &str = "\
description: A container is asked.
given:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: seen}}
  - {apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {app: db}}, spec: {containers: [{name: db, image: i}]}}
";

/// The connection of an `exec` with all three standard streams, or the status that refuses it.
async fn connect(
    client: &Client,
    method: &str,
    headers: &[(&str, &str)],
) -> Result<TokioIo<hyper::upgrade::Upgraded>, BoxError> {
    let uri = "/api/v1/namespaces/default/pods/db-0/exec?command=ctl&command=role+of&stdin=true&stdout=true&stderr=true";
    let request = Request::builder().method(method).uri(uri);
    let request = headers.iter().fold(request, |request, (name, value)| {
        request.header(*name, *value)
    });
    let response = client.send(request.body(Vec::new().into())?).await?;
    if response.status() != 101 {
        return Err(response.status().as_str().into());
    }
    Ok(TokioIo::new(hyper::upgrade::on(response).await?))
}

/// Stdout, stderr and the exit code.
fn summary([stdout, stderr, status]: [Vec<u8>; 3]) -> Result<String, BoxError> {
    let status: Value = serde_json::from_slice(&status)?;
    let code = status["details"]["causes"][0]["message"]
        .as_str()
        .unwrap_or("0");
    Ok(format!(
        "{}|{}|{code}",
        String::from_utf8(stdout)?,
        String::from_utf8(stderr)?
    ))
}

/// Takes the steps of kube's `Api::exec`, whose feature `ws` the workspace does without.
async fn by_websocket(client: &Client) -> Result<String, BoxError> {
    let headers = [
        ("upgrade", "websocket"),
        ("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ=="),
        (
            "sec-websocket-protocol",
            "v5.channel.k8s.io, v4.channel.k8s.io",
        ),
    ];
    let io = connect(client, "GET", &headers).await?;
    let mut socket = WebSocketStream::from_raw_socket(io, Role::Client, None).await;
    socket.send(Message::binary(&b"\0input"[..])).await?;
    socket.send(Message::binary(vec![255, 0])).await?;
    let mut streams: [Vec<u8>; 3] = Default::default();
    while let Some(Ok(Message::Binary(bytes))) = socket.next().await {
        streams[usize::from(bytes[0]) - 1].extend(&bytes[1..]);
    }
    summary(streams)
}

async fn by_spdy(client: &Client) -> Result<String, BoxError> {
    let headers = [
        ("upgrade", "SPDY/3.1"),
        ("x-stream-protocol-version", "v4.channel.k8s.io"),
    ];
    let mut io = connect(client, "POST", &headers).await?;
    for id in [1, 3, 5, 7] {
        io.write_all(&[0x80, 3, 0, 1, 0, 0, 0, 4, 0, 0, 0, id])
            .await?;
    }
    let mut streams: [Vec<u8>; 3] = Default::default();
    loop {
        let (id, head) = (io.read_u32().await?, io.read_u32().await?);
        let mut payload = vec![0; (head & 0xff_ffff) as usize];
        io.read_exact(&mut payload).await?;
        match [5, 7, 1].iter().position(|known| *known == id) {
            Some(2) if head >> 24 == 1 => return summary(streams),
            Some(index) => streams[index].extend(payload),
            None => {}
        }
    }
}

async fn by_log(client: &Client, follow: bool) -> Result<String, BoxError> {
    let params = LogParams {
        follow,
        tail_lines: Some(2),
        ..LogParams::default()
    };
    let pods = Api::<Pod>::default_namespaced(client.clone());
    let mut text = String::new();
    pods.log_stream("db-0", &params)
        .await?
        .read_to_string(&mut text)
        .await?;
    Ok(text)
}

/// Every second, asks the container in the way that the settings name, and notes what came of it.
async fn asker(world: World) -> Result<(), BoxError> {
    let client = world.client();
    let maps = Api::<ConfigMap>::default_namespaced(client.clone());
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let seen = match world.settings()["by"].as_str() {
            Some("websocket") => by_websocket(&client).await,
            Some("spdy") => by_spdy(&client).await,
            by => by_log(&client, by == Some("following")).await,
        };
        let seen = seen.unwrap_or_else(|error| error.to_string());
        maps.patch(
            "seen",
            &Default::default(),
            &Patch::Merge(json!({"data": {"a": seen}})),
        )
        .await?;
    }
}

/// The report of a scenario that fails, or `None`.
fn failure(harness: &Harness, by: &str, rest: &str) -> Option<String> {
    let written = write(harness, &format!("{GIVEN}settings: {{by: {by}}}\n{rest}"));
    let outcome = written.run(harness, |_| {});
    (!matches!(outcome.verdict, Verdict::Passed))
        .then(|| written.report(CaseResult::Plain(outcome)))
}

fn passes(harness: &Harness, by: &str, rest: &str) {
    if let Some(report) = failure(harness, by, rest) {
        panic!("{report}");
    }
}

#[rstest]
fn the_first_rule_that_matches_answers_an_exec_which_can_meet_faults(
    #[values("websocket", "spdy")] by: &str,
) {
    let rest = "
containers:
  - {pod: db-0, log: not for exec}
  - {pod: db-0, container: other, stdout: wrong container}
  - {pod: db-*, command: [ctl, role, of], stdout: wrong arguments}
  - {selector: app=db, command: ctl role *, stdout: {leader: true}, stderr: slow, exit: 3}
  - {pod: '*', stdout: too late}
steps:
  - {fault: error, when: {verb: create, resource: pods/exec, cel: \"request.body.command[1] == 'role of'\"}}
  - {expect: cm/seen, to: {data: {a: '500'}}}
  - {expect: cm/seen, to: {data: {a: '{\"leader\":true}|slow|3'}}}
  - {pod: db-0, becomes: crash-looping}
  - {expect: cm/seen, to: {data: {a: '500'}}}
  - delete: pod/db-0
  - {expect: cm/seen, to: {data: {a: '404'}}}
";
    passes(&Harness::new(asker), by, rest);
}

#[test]
fn a_log_is_cut_as_asked_and_needs_a_container_that_has_started() {
    let rest = r#"
containers: {pod: db-0, log: "one\ntwo\nthree\n"}
steps:
  - {expect: cm/seen, to: {data: {a: "two\nthree\n"}}}
  - {pod: db-0, becomes: image-pull-failed}
  - {expect: cm/seen, cel: "self.data.a.contains('is waiting to start: trying and failing to pull image')"}
"#;
    passes(&Harness::new(asker), "log", rest);
}

#[test]
fn a_followed_log_ends_with_its_container() {
    let rest = "
containers: {pod: db-0, log: done}
steps:
  - {expect: cm/seen, to: {data: null}, for: 1m}
  - {pod: db-0, becomes: succeeded}
  - {expect: cm/seen, to: {data: {a: done}}}
";
    passes(&Harness::new(asker), "following", rest);
}

#[rstest]
#[case(
    "spdy",
    "{pod: db-0, command: other}",
    "exec of `ctl role of` in container db of pod/db-0"
)]
#[case(
    "log",
    "{pod: db-0, stdout: not a log}",
    "request for the log of container db of pod/db-0"
)]
fn a_request_that_nothing_answers_fails_the_scenario(
    #[case] by: &str,
    #[case] rule: &str,
    #[case] asked: &str,
) {
    let rest = format!("containers: {rule}\nsteps: [{{expect: cm/seen, for: 5s}}]");
    let report = failure(&Harness::new(asker), by, &rest).unwrap();
    assert!(
        report.contains(&format!("nothing answers the operator's {asked}")),
        "{report}"
    );
}

#[test]
fn an_exec_needs_the_right_to_it() {
    let rule = json!({"apiGroups": [""], "resources": ["configmaps", "pods"], "verbs": ["*"]});
    let role = json!({"kind": "ClusterRole", "metadata": {"name": "a"}, "rules": [rule]});
    let rest =
        "containers: {pod: db-0, exit: 0}\nsteps: [{expect: cm/seen, to: {data: {a: '403'}}}]";
    passes(&Harness::new(asker).role([role]), "websocket", rest);
}

#[rstest]
#[case("{stdout: a}", "this rule names no pod")]
#[case("{pod: a}", "this rule answers nothing")]
#[case("{pod: pod/a, log: a}", "write the name alone")]
#[case("{pod: a, exit: 256}", "an exit code from 0 to 255")]
#[case("{pod: a, command: []}", "no command is empty")]
#[case("{pod: a, stdin: a}", "stdin")]
fn a_rule_that_cannot_work_is_refused(#[case] rule: &str, #[case] cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.yaml");
    std::fs::write(
        &path,
        format!("{GIVEN}containers: [{rule}]\nsteps: [{{expect: cm/seen}}]"),
    )
    .unwrap();
    let problems = Harness::without_operator()
        .loader()
        .load(&path)
        .unwrap_err();
    let text = format!("{problems} {problems:?}");
    assert!(text.contains(cause), "{text}");
}
