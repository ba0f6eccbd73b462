//! A web page cannot use the plain server, however that is served.

use bytes::Bytes;
use http::{Request, Version};
use http_body_util::Full;
use tower::ServiceExt;

use crate::sockets::LOOPBACK;
use crate::support::client::Endpoint;
use crate::{MAPS, Result, api_only};

fn request(headers: &[(&str, &str)]) -> Request<Bytes> {
    let request = headers
        .iter()
        .fold(Request::get(MAPS), |request, (name, value)| {
            request.header(*name, *value)
        });
    request.body(Bytes::new()).unwrap()
}

fn code(headers: &[(&str, &str)]) -> u16 {
    api_only().handle(request(headers)).status().as_u16()
}

#[test]
fn only_loopback_is_a_host() {
    for host in [
        "localhost",
        "LocalHost.:1",
        "127.0.0.1:80",
        "127.9.0.2",
        "[::1]",
        "[::1]:8",
        "[::ffff:127.0.0.1]:8",
    ] {
        assert_eq!(code(&[("host", host)]), 200, "{host}");
    }
    let look_alikes = [
        "localhost.example.test",
        "127.0.0.1.example.test:80",
        "localhost:80@example.test",
        "a@localhost",
    ];
    for host in look_alikes.into_iter().chain([
        "example.test",
        "notlocalhost",
        "0.0.0.0:80",
        "192.0.2.1",
        "",
    ]) {
        assert_eq!(code(&[("host", host)]), 403, "{host}");
    }
    assert_eq!(
        code(&[("host", "localhost"), ("host", "example.test")]),
        403
    );
}

#[test]
fn only_the_server_itself_is_an_origin() {
    for origin in ["http://127.0.0.1:8080", "http://localhost:8080"] {
        assert_eq!(
            code(&[("host", "127.0.0.1:8080"), ("origin", origin)]),
            200,
            "{origin}"
        );
    }
    for origin in [
        "null",
        "",
        "http://example.test",
        "http://localhost.example.test:8080",
        "http://localhost:3000",
    ] {
        assert_eq!(
            code(&[("host", "127.0.0.1:8080"), ("origin", origin)]),
            403,
            "{origin}"
        );
        assert_eq!(code(&[("origin", origin)]), 403, "{origin}");
    }
}

#[test]
fn the_host_in_a_url_counts_only_if_the_request_crossed_a_socket() {
    for (version, code) in [(Version::HTTP_11, 200), (Version::HTTP_2, 403)] {
        let request = Request::get(format!("https://example.test{MAPS}"))
            .version(version)
            .body(Bytes::new());
        assert_eq!(api_only().handle(request.unwrap()).status(), code);
    }
}

#[tokio::test]
async fn the_tower_service_refuses_a_foreign_host() -> Result {
    let response = api_only()
        .oneshot(request(&[("host", "example.test")]).map(Full::new))
        .await?;
    assert_eq!(response.status(), 403);
    Ok(())
}

#[tokio::test]
async fn a_listener_refuses_a_foreign_host_unless_it_asks_for_a_token() -> Result {
    let server = api_only();
    for (listener, code) in [
        (server.listen(LOOPBACK).await?, 403),
        (server.listen_tls(LOOPBACK).await?, 200),
    ] {
        let mut endpoint = Endpoint::new(&listener.kubeconfig())?;
        endpoint.host = "kubernetes.default.svc".into();
        tokio::spawn(listener.serve());
        assert_eq!(
            endpoint.connect().await?.send("GET", MAPS, "").await?.0,
            code
        );
    }
    Ok(())
}
