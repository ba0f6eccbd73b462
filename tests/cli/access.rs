//! What the other users of the machine can reach, and what they can make the command run.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::{PermissionsExt, chown},
};

use rstest::rstest;
use serde_json::Value;
use url::Url;

use crate::{
    folder::{Folder, PASSING},
    signals::{Running, eventually},
};

/// The status code of a GET.
fn get(server: &Url, path: &str, token: &str) -> String {
    let mut stream = TcpStream::connect(server.authority()).unwrap();
    let head = format!(
        "Host: {}\r\nAuthorization: Bearer {token}\r\nConnection: close",
        server.authority()
    );
    write!(stream, "GET {path} HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer.split(' ').nth(1).unwrap().to_owned()
}

#[rstest]
fn the_port_of_a_run_needs_its_kubeconfig(#[values("--pause", "--operator")] flag: &str) {
    let folder = Folder::new().with("a.yaml", format!("{PASSING}  - advance: 50s\n"));
    let operator = r#"printf %s "$KUBECONFIG" > new; mv new named; exec sleep 600"#;
    let (_running, path) = if flag == "--pause" {
        let running = Running::start(&folder, &["run", "a.yaml", "--operator", "none", flag, "0"]);
        let text = running.until("Press Enter");
        (
            running,
            text.split_once("KUBECONFIG=")
                .unwrap()
                .1
                .lines()
                .next()
                .unwrap()
                .trim_matches('\'')
                .to_owned(),
        )
    } else {
        let running = Running::start(&folder, &["run", "a.yaml", "--time=real", flag, operator]);
        eventually(|| folder.path("named").exists());
        (running, folder.read("named"))
    };
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );
    let config: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
    let server: Url = config["clusters"][0]["cluster"]["server"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(get(&server, "/api/v1/secrets", "guess"), "401");
    assert_eq!(
        get(
            &server,
            "/api/v1/secrets",
            config["users"][0]["user"]["token"].as_str().unwrap()
        ),
        "200"
    );
    assert_eq!(
        get(&server, &format!("{}/api/v1/secrets", server.path()), ""),
        "200"
    );
    fs::remove_file(path).unwrap();
}

#[test]
#[ignore = "only root can give a file to another user; .ci/run runs it"]
fn the_project_file_of_another_user_runs_only_when_it_is_named() {
    let folder = Folder::new()
        .with("scenarios/a.yaml", PASSING)
        .with("understudy.yaml", "operator: touch ran");
    chown(folder.path("understudy.yaml"), Some(65534), None).unwrap();
    folder
        .understudy("run")
        .exits(2)
        .says("belongs to another user");
    assert!(!folder.path("ran").exists());
    folder.understudy("run --project understudy.yaml");
    assert!(folder.path("ran").exists());
}
