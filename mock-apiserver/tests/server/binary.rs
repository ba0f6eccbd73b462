//! The `mock-apiserver` command.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::client::Endpoint;
use crate::{Result, widget, widgets};

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mock-apiserver"));
    command.current_dir(folder).args(arguments);
    command
}

/// The exit code, and what went to standard error.
fn run(folder: &Path, arguments: &[&str]) -> (Option<i32>, String) {
    let output = command(folder, arguments).output().unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

struct Running(Child);

impl Running {
    /// Returns once the first line is printed.
    fn start(folder: &Path, arguments: &[&str]) -> (Self, String) {
        let mut running = Self(
            command(folder, arguments)
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let line = BufReader::new(running.0.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        (running, line)
    }

    fn terminate(mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn it_runs_a_command_with_a_kubeconfig_and_exits_with_its_status() -> Result {
    let folder = tempfile::tempdir()?;
    let script = r#"grep -q 127.0.0.1 "$KUBECONFIG" && printf %s "$KUBECONFIG" >&2 && exit 7"#;
    let (code, kubeconfig) = run(folder.path(), &["--", "sh", "-c", script]);
    assert_eq!(code, Some(7));
    assert!(
        !Path::new(&kubeconfig).exists(),
        "the temporary kubeconfig is left behind"
    );
    assert_eq!(run(folder.path(), &["--", "./missing"]).0, Some(127));
    Ok(())
}

#[test]
fn a_signal_reaches_the_command() -> Result {
    let folder = tempfile::tempdir()?;
    let (running, _) = Running::start(
        folder.path(),
        &["--", "sh", "-c", "echo started; exec sleep 60"],
    );
    assert_eq!(running.terminate(), Some(128 + 15));
    Ok(())
}

#[tokio::test]
async fn it_serves_what_it_was_given_once_the_kubeconfig_is_there() -> Result {
    let folder = tempfile::tempdir()?;
    let mut widget = widget("a");
    widget["metadata"]["namespace"] = "made-for-it".into();
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    fs::create_dir(folder.path().join("crds"))?;
    fs::write(
        folder.path().join("crds/widgets.yaml"),
        widgets().to_string(),
    )?;
    fs::write(
        folder.path().join("objects.yaml"),
        format!("{widget}\n---\n{pod}\n"),
    )?;
    for (controllers, phase) in [
        ("--controllers=all", "Running"),
        ("--controllers=control-plane", "Pending"),
    ] {
        let arguments = [
            controllers,
            "--tls",
            "--kubeconfig=kube/config",
            "--load=objects.yaml",
            "--crds=crds",
        ];
        let (running, line) = Running::start(folder.path(), &arguments);
        assert!(
            line.starts_with("export KUBECONFIG='/") && line.ends_with("kube/config'"),
            "{line}"
        );
        let mut connection =
            Endpoint::new(&fs::read_to_string(folder.path().join("kube/config"))?)?
                .connect()
                .await?;
        connection
            .ok(
                "GET",
                "/apis/example.com/v1/namespaces/made-for-it/widgets/a",
                "",
            )
            .await?;
        assert_eq!(
            connection
                .json("GET", "/api/v1/namespaces/default/pods/a", "")
                .await?["status"]["phase"],
            phase
        );
        assert_eq!(running.terminate(), Some(0));
    }
    Ok(())
}

#[test]
fn unusable_input_is_named_and_exits_with_2() -> Result {
    let folder = tempfile::tempdir()?;
    let theirs = "clusters: [{name: production}]\n";
    fs::write(folder.path().join("theirs"), theirs)?;
    fs::write(
        folder.path().join("broken.yaml"),
        "kind: Pod\n\tmetadata: {}\n",
    )?;
    fs::write(
        folder.path().join("invalid.yaml"),
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: Bad}}",
    )?;
    let taken = std::net::TcpListener::bind("127.0.0.1:0")?;
    let cases = [
        ("--load=missing.yaml".to_owned(), "missing.yaml"),
        ("--load=broken.yaml".into(), "broken.yaml:2"),
        (
            "--load=invalid.yaml".into(),
            r#"invalid.yaml: ConfigMap "Bad""#,
        ),
        ("--crds=invalid.yaml".into(), "no CustomResourceDefinition"),
        ("--kubeconfig=theirs".into(), "it holds other clusters"),
        ("--kubeconfig=invalid.yaml".into(), "it is a manifest"),
        ("--controllers=some".into(), "control-plane"),
        (format!("--listen={}", taken.local_addr()?), "cannot listen"),
    ];
    for (argument, cause) in cases {
        let (code, message) = run(folder.path(), &[&argument, "--", "true"]);
        assert!(
            code == Some(2) && message.contains(cause),
            "{argument}: {code:?} {message}"
        );
    }
    assert_eq!(fs::read_to_string(folder.path().join("theirs"))?, theirs);
    Ok(())
}

#[test]
fn the_kubeconfig_replaces_no_other_file_and_no_message_quotes_one() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("file");
    assert_eq!(
        run(folder.path(), &["--kubeconfig=file", "--", "true"]).0,
        Some(0)
    );
    let ours = fs::read_to_string(&path)?;
    let mut with_another_user: serde_json::Value = ours.parse()?;
    with_another_user["users"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "me", "user": {"token": "hunter2"}}));
    let contents: [Vec<u8>; 9] = [
        "users:\n- user: {token: hunter2}\n oops\n".into(),
        "users: [{user: {token: !!int hunter2}}]".into(),
        "kind: Config\nusers: [{name: me, user: {token: hunter2}}]".into(),
        "hunter2".into(),
        "{hunter2: 1}".into(),
        b"\x7fELF\0\xff hunter2".into(),
        with_another_user.to_string().into(),
        ours.replace("127.0.0.1", "example.test").into(),
        format!("{ours}---\nhunter2").into(),
    ];
    for content in contents {
        fs::write(&path, &content)?;
        for flag in ["--kubeconfig=file", "--load=file", "--crds=file"] {
            let (code, message) = run(folder.path(), &[flag, "--", "true"]);
            assert!(
                code == Some(2) && !message.contains("hunter2"),
                "{flag}: {code:?} {message}"
            );
            assert_eq!(fs::read(&path)?, content);
        }
    }
    Ok(())
}

#[test]
fn the_kubeconfig_is_private_even_if_the_file_was_there() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("file");
    std::os::unix::fs::symlink("file", folder.path().join("link"))?;
    fs::write(&path, "")?;
    for flag in [
        "--kubeconfig=file",
        "--kubeconfig=file",
        "--kubeconfig=link",
    ] {
        fs::set_permissions(&path, fs::Permissions::from_mode(0o666))?;
        let before = fs::read(&path)?;
        assert_eq!(run(folder.path(), &[flag, "--", "true"]).0, Some(0));
        assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o600);
        assert_ne!(fs::read(&path)?, before);
    }
    Ok(())
}
