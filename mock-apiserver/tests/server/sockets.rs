//! The server behind a socket: TLS, tokens, many clients and bad ones.

use std::net::SocketAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use understudy_apiserver::{ApiServer, Controllers, Listener, User};

use crate::support::client::{Endpoint, provider};
use crate::support::load;
use crate::{MAPS, Result, api_only, named, post};

pub const LOOPBACK: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

fn serve(listener: Listener) -> Result<Endpoint> {
    let endpoint = Endpoint::new(&listener.kubeconfig());
    tokio::spawn(listener.serve());
    endpoint
}

#[tokio::test]
async fn over_tls_the_token_says_who_is_calling() -> Result {
    let server = ApiServer::builder()
        .controllers(Controllers::None)
        .token("known", User::new("jane", &[]))
        .build()?;
    let mut endpoint = serve(server.listen_tls(LOOPBACK).await?)?;
    endpoint.connect().await?.ok("GET", MAPS, "").await?;
    for (token, code, text) in [
        (Some("known"), 403, "jane"),
        (Some("other"), 401, "Unauthorized"),
        (None, 403, "system:anonymous"),
    ] {
        endpoint.token = token.map(str::to_owned);
        let mut connection = endpoint.connect().await?;
        let (answered, body) = connection.send("GET", MAPS, "").await?;
        assert_eq!(answered, code);
        assert!(str::from_utf8(body)?.contains(text));
    }
    Ok(())
}

#[tokio::test]
async fn a_patch_on_which_the_real_server_panics_gets_no_answer() -> Result {
    let server = api_only();
    post(&server, MAPS, named("a"))?;
    let listener = server.listen(LOOPBACK).await?;
    let mut stream = TcpStream::connect(listener.url().trim_start_matches("http://")).await?;
    let endpoint = serve(listener)?;
    let body = r#"{"$retainKeys":[[]]}"#;
    let head = "Host: localhost\r\nConnection: close\r\nContent-Type: application/strategic-merge-patch+json";
    let request = format!(
        "PATCH {MAPS}/a HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).await?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await?;
    assert_eq!(answer, "");
    endpoint.connect().await?.ok("GET", MAPS, "").await?;
    Ok(())
}

#[tokio::test]
async fn a_client_certificate_signs_its_user_in_over_http2() -> Result {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "jane");
    let key = KeyPair::generate()?;
    let certificate = params.signed_by(&key, &authority)?;

    let listener =
        (api_only().listen_tls_with_client_ca(LOOPBACK, authority.pem().as_bytes())).await?;
    let url = listener.url();
    let kubeconfig: Value = listener.kubeconfig().parse()?;
    let trusted = kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"].as_str();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(
        &BASE64_STANDARD.decode(trusted.unwrap())?,
    )?)?;
    serve(listener)?;

    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let mut config = rustls::ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_client_auth_cert(vec![certificate.der().clone()], key.into())?;
    config.alpn_protocols = vec![b"h2".into()];
    let socket = TcpStream::connect(url.trim_start_matches("https://")).await?;
    let stream = TlsConnector::from(Arc::new(config)).connect(LOOPBACK.ip().into(), socket);
    let (mut sender, connection) =
        http2::handshake(TokioExecutor::new(), TokioIo::new(stream.await?)).await?;
    tokio::spawn(connection);
    let request = http::Request::get(url + MAPS).body(Empty::<Bytes>::new())?;
    let answer = sender
        .send_request(request)
        .await?
        .into_body()
        .collect()
        .await?;
    let refusal: Value = serde_json::from_slice(&answer.to_bytes())?;
    let message = refusal["message"].as_str().unwrap();
    assert!(message.contains(r#"User "jane" cannot list"#), "{message}");
    Ok(())
}

#[tokio::test]
async fn each_server_has_its_own_certificate() -> Result {
    let one = api_only().listen_tls(LOOPBACK).await?;
    let other = api_only().listen_tls(LOOPBACK).await?;
    let mixed = Endpoint::new(&one.kubeconfig().replace(&one.url(), &other.url()))?;
    serve(other)?;
    assert!(
        mixed
            .connect()
            .await
            .is_err_and(|error| error.to_string().contains("certificate"))
    );
    Ok(())
}

#[tokio::test]
async fn plain_http_is_served_on_loopback_only() {
    let refusal = api_only()
        .listen(([0, 0, 0, 0], 0).into())
        .await
        .unwrap_err();
    assert!(
        refusal.to_string().contains("only a loopback address"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_client_that_sends_far_too_much_still_gets_its_413() -> Result {
    let mut connection = serve(api_only().listen(LOOPBACK).await?)?.connect().await?;
    assert_eq!(
        connection
            .send("POST", MAPS, &" ".repeat(10 << 20))
            .await?
            .0,
        413
    );
    assert_eq!(connection.send("GET", MAPS, "").await?.0, 200);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn no_update_is_lost_while_others_stall() -> Result {
    let endpoint = serve(api_only().listen(LOOPBACK).await?)?;
    let _stalled = load::stall(&endpoint).await?;
    endpoint
        .connect()
        .await?
        .write(b"\x16\x03\x01 not HTTP\r\n\r\n")
        .await?;
    let (value, conflicts) = load::count(&endpoint, 8, 160).await?;
    assert_eq!(value, 160);
    assert!(conflicts > 0, "the clients never raced");
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn watchers_that_come_and_go_see_each_event_once() -> Result {
    let resumed = load::resume(&serve(api_only().listen(LOOPBACK).await?)?, 4, 400).await?;
    assert!(
        resumed.resumptions > 4 && resumed.events > 400 && resumed.expirations == 0,
        "{resumed:?}"
    );
    Ok(())
}

#[test]
fn patches_that_race_are_all_applied() {
    let server = api_only();
    let path = format!("{MAPS}/a");
    crate::post(&server, MAPS, crate::named("a")).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let write = |key: String| {
                crate::patch(&server, &path, serde_json::json!({"data": {key: ""}})).unwrap()
            };
            scope.spawn(move || {
                (0..25).for_each(|number| drop(write(format!("{thread}-{number}"))))
            });
        }
    });
    assert_eq!(
        crate::get(&server, &path).unwrap()["data"]
            .as_object()
            .unwrap()
            .len(),
        100
    );
}
