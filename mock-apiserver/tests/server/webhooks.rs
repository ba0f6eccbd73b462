//! Admission webhooks, served over TLS on loopback by the test itself.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use understudy_apiserver::internal::flags::Settings;
use understudy_apiserver::{ApiServer, Controllers, Method};

use crate::sockets::LOOPBACK;
use crate::support::client::provider;
use crate::{MAPS, api_only, get, named, patch, post};

/// Makes the `response` to a `request`.
type Decide = Arc<dyn Fn(&Value) -> Value + Send + Sync>;

pub struct Webhook {
    pub address: SocketAddr,
    pub bundle: String,
    requests: Arc<Mutex<Vec<Value>>>,
    pub runtime: Runtime,
}

impl Webhook {
    pub fn start(decide: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        Self::certified(1975..4096, decide)
    }

    /// A webhook whose certificate is valid for `years`.
    fn certified(
        years: Range<i32>,
        decide: impl Fn(&Value) -> Value + Send + Sync + 'static,
    ) -> Self {
        let names = ["127.0.0.1", "hooks.system.svc"].map(String::from);
        let mut params = rcgen::CertificateParams::new(names).unwrap();
        params.not_before = rcgen::date_time_ymd(years.start, 1, 1);
        params.not_after = rcgen::date_time_ymd(years.end, 1, 1);
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let tls = rustls::ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .unwrap();
        let tls = tls
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())
            .unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let decide = Arc::new(move |request: &Value| {
            seen.lock().unwrap().push(request.clone());
            decide(request)
        });
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let socket = runtime.block_on(TcpListener::bind(LOOPBACK)).unwrap();
        let address = socket.local_addr().unwrap();
        runtime.spawn(serve(socket, Arc::new(tls).into(), decide));
        Self {
            address,
            bundle: BASE64_STANDARD.encode(certificate.pem()),
            requests,
            runtime,
        }
    }

    /// A webhook for every operation on ConfigMaps, with `more` in its entry.
    fn entry(&self, name: &str, more: Value) -> Value {
        let mut entry = json!({
            "name": format!("{name}.example.com"),
            "clientConfig": {"url": format!("https://{}/review", self.address), "caBundle": self.bundle},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        });
        extend(&mut entry, more);
        entry
    }

    pub fn saw(&self, pointer: &str) -> Value {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .map(|request| request.pointer(pointer).cloned())
            .collect()
    }
}

async fn serve(socket: TcpListener, tls: TlsAcceptor, decide: Decide) {
    let review = async |request: http::Request<Incoming>| {
        let redirect = match request.uri().path() {
            "/review" if request.method() == Method::POST => None,
            "/moved/away" => Some((307, "../again?from=away")),
            "/again" => Some((308, "/review")),
            "/get" => Some((302, "/review")),
            "/loop" => Some((307, "/loop")),
            "/out" => Some((307, "https://hooks.invalid/review")),
            _ => Some((404, "")),
        };
        if let Some((code, location)) = redirect {
            let response = http::Response::builder()
                .status(code)
                .header("location", location);
            return Ok(response.body(Full::default()).unwrap());
        }
        let mut review: Value =
            serde_json::from_slice(&request.into_body().collect().await.unwrap().to_bytes())
                .unwrap();
        let request = review["request"].take();
        review["response"] = json!({"uid": request["uid"]});
        extend(&mut review["response"], decide(&request));
        Ok::<_, Infallible>(http::Response::new(Full::new(Bytes::from(
            review.to_string(),
        ))))
    };
    while let Ok((stream, _)) = socket.accept().await {
        let Ok(stream) = tls.accept(stream).await else {
            continue;
        };
        let mut http = hyper::server::conn::http1::Builder::new();
        _ = http
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), service_fn(|request| review(request)))
            .await;
    }
}

fn register(server: &ApiServer, sort: &str, entries: &[Value]) {
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{sort}WebhookConfiguration"),
        "metadata": {"name": "test"},
        "webhooks": entries,
    });
    server.load(&configuration).unwrap();
}

fn allow(_: &Value) -> Value {
    json!({"allowed": true})
}

fn adding(path: &str, value: Value) -> Value {
    let patch = json!([{"op": "add", "path": path, "value": value}]).to_string();
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch)})
}

#[test]
fn a_validating_webhook_sees_each_operation_and_can_deny_it() {
    let hook = Webhook::start(
        |request| json!({"allowed": request["operation"] != "DELETE", "status": {"code": 403, "message": "it stays"}}),
    );
    let server = api_only();
    let one = format!("{MAPS}/a");
    register(&server, "Validating", &[hook.entry("guard", json!({}))]);
    post(
        &server,
        MAPS,
        json!({"metadata": {"name": "a"}, "data": {"k": "old"}}),
    )
    .unwrap();
    patch(
        &server,
        &format!("{one}?dryRun=All"),
        json!({"data": {"k": "new"}}),
    )
    .unwrap();
    let refusal = server.send(Method::DELETE, &one, None).unwrap_err();

    assert_eq!(refusal.code, 403);
    assert_eq!(
        refusal.message,
        r#"admission webhook "guard.example.com" denied the request: it stays"#
    );
    assert_eq!(get(&server, &one).unwrap()["data"]["k"], "old");
    assert_eq!(
        hook.saw("/operation"),
        json!(["CREATE", "UPDATE", "DELETE"])
    );
    assert_eq!(hook.saw("/object/data/k"), json!(["old", "new", null]));
    assert_eq!(hook.saw("/oldObject/data/k"), json!([null, "old", "old"]));
    assert_eq!(hook.saw("/dryRun"), json!([false, true, false]));
    assert_eq!(hook.saw("/userInfo/username")[0], "admin");
}

#[test]
fn a_mutation_is_validated_and_stored() {
    let mutator = Webhook::start(|request| {
        adding(
            "/data",
            json!({request["name"].as_str().unwrap().replace('.', "/"): "added"}),
        )
    });
    let server = api_only();
    let validator = Webhook::start(allow);
    register(&server, "Mutating", &[mutator.entry("add", json!({}))]);
    register(
        &server,
        "Validating",
        &[validator.entry("check", json!({}))],
    );
    assert_eq!(
        post(&server, MAPS, named("good")).unwrap()["data"],
        json!({"good": "added"})
    );
    assert_eq!(post(&server, MAPS, named("bad.key")).unwrap_err().code, 422);
    assert_eq!(validator.saw("/object/data"), json!([{"good": "added"}]));
}

#[test]
fn a_webhook_that_asks_is_called_again_after_a_later_mutation() {
    let server = api_only();
    let again = Webhook::start(allow);
    let once = Webhook::start(allow);
    let last = Webhook::start(|_| adding("/data", json!({"k": "v"})));
    let first = again.entry("again", json!({"reinvocationPolicy": "IfNeeded"}));
    register(
        &server,
        "Mutating",
        &[
            first,
            once.entry("once", json!({})),
            last.entry("last", json!({})),
        ],
    );
    post(&server, MAPS, named("a")).unwrap();
    assert_eq!(
        (again.saw("/object/data/k"), once.saw("/object/data/k")),
        (json!([null, "v"]), json!([null]))
    );
}

#[test]
fn selectors_and_conditions_choose_what_a_webhook_sees() {
    let server = api_only();
    let hook = Webhook::start(allow);
    let narrow = json!({
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}},
        "objectSelector": {"matchLabels": {"checked": "yes"}},
        "matchConditions": [{"name": "others", "expression": "object.metadata.name != 'exempt'"}],
    });
    register(&server, "Validating", &[hook.entry("narrow", narrow)]);
    let checked = |name| json!({"metadata": {"name": name, "labels": {"checked": "yes"}}});
    post(&server, MAPS, checked("seen")).unwrap();
    post(&server, MAPS, checked("exempt")).unwrap();
    post(&server, MAPS, named("unlabelled")).unwrap();
    post(
        &server,
        "/api/v1/namespaces/kube-system/configmaps",
        checked("elsewhere"),
    )
    .unwrap();
    post(
        &server,
        "/api/v1/namespaces/default/secrets",
        checked("secret"),
    )
    .unwrap();
    assert_eq!(hook.saw("/name"), json!(["seen"]));
}

#[test]
fn a_service_is_called_where_it_is_mapped() {
    let hook = Webhook::start(allow);
    let service = json!({"clientConfig": {"url": null, "service": {"namespace": "system", "name": "hooks", "path": "/review"}}});
    let builder = ApiServer::builder().controllers(Controllers::None);
    let unmapped = builder.clone().build().unwrap();
    let mapped = builder
        .webhook_service("system", "hooks", hook.address)
        .build()
        .unwrap();
    for server in [&unmapped, &mapped] {
        register(
            server,
            "Validating",
            &[hook.entry("service", service.clone())],
        );
    }
    let refusal = post(&unmapped, MAPS, named("unmapped")).unwrap_err();
    assert!(
        refusal
            .message
            .contains("no address for the Service system/hooks"),
        "{refusal}"
    );
    post(&mapped, MAPS, named("mapped")).unwrap();
    assert_eq!(hook.saw("/name"), json!(["mapped"]));
}

#[test]
fn paths_are_cleaned_and_redirects_followed() {
    let hook = Webhook::start(allow);
    let paths = [
        ("//review", ""),
        ("/a/../review/", ""),
        ("/moved/away", ""),
        ("/get", "the server could not find the requested resource"),
        ("/loop", "stopped after 10 redirects"),
        ("/out", "not on loopback"),
    ];
    for (path, cause) in paths {
        let server = api_only();
        let url = json!({"clientConfig": {"url": format!("https://{}{path}", hook.address)}});
        register(&server, "Validating", &[hook.entry("path", url)]);
        match post(&server, MAPS, named("a")) {
            Ok(_) => assert_eq!(cause, "", "{path}"),
            Err(refusal) => assert!(
                !cause.is_empty() && refusal.message.contains(cause),
                "{path}: {refusal}"
            ),
        }
    }
    assert_eq!(hook.saw("/name"), json!(["a", "a", "a"]));
}

#[test]
fn a_call_that_fails_follows_the_failure_policy() {
    let confused = Webhook::start(|_| json!({"allowed": true, "uid": "other"}));
    let stranger = Webhook::start(allow);
    let silent = std::net::TcpListener::bind(LOOPBACK).unwrap();
    let silent = json!({"timeoutSeconds": 1, "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())}});
    let faults = [
        (json!({}), "expected response.uid"),
        (
            json!({"clientConfig": {"caBundle": stranger.bundle}}),
            "certificate",
        ),
        (silent, "deadline exceeded"),
        // Names are never resolved, so nothing is dialled.
        (
            json!({"clientConfig": {"url": "https://hooks.invalid"}}),
            "not on loopback",
        ),
    ];
    for (mut fault, cause) in faults {
        let server = api_only();
        register(
            &server,
            "Validating",
            &[confused.entry("broken", fault.clone())],
        );
        let refusal = post(&server, MAPS, named("a")).unwrap_err();
        assert!(
            refusal.code == 500 && refusal.message.contains(cause),
            "{refusal}"
        );
        fault["failurePolicy"] = "Ignore".into();
        register(&server, "Validating", &[confused.entry("broken", fault)]);
        post(&server, MAPS, named("a")).unwrap();
    }
}

#[test]
fn a_certificate_expires_on_the_clusters_clock() {
    let start_of =
        |year: i32| -> jiff::Timestamp { format!("{year}-01-01T00:00Z").parse().unwrap() };
    let cases = [
        (2020..3000, 2999, None, true),
        (2020..3000, 3001, None, false),
        // The cluster's clock lags the system's, and either has issued the certificate.
        (2020..3000, 2010, None, true),
        (2009..2011, 2010, None, true),
        (2005..2009, 2010, None, false),
        // As under envtest, where only what had expired at the start does so.
        (2020..3000, 3001, Some(2999), true),
        (3002..3003, 3005, Some(3001), true),
        (2020..3000, 3002, Some(3001), false),
    ];
    for (years, now, lasting_from, is_trusted) in cases {
        let webhook = Webhook::certified(years.clone(), allow);
        let settings = Settings {
            certificates_last_from: lasting_from.map(|year| start_of(year).into()),
            ..Settings::default()
        };
        let builder = ApiServer::builder().controllers(Controllers::None);
        let builder = builder.settings(settings).clock(move || start_of(now));
        let server = builder.build().unwrap();
        register(&server, "Validating", &[webhook.entry("a", json!({}))]);
        let refusal = post(&server, MAPS, named("a")).err();
        let has_expired = refusal.map(|refusal| refusal.message.contains("has expired"));
        assert_eq!(
            has_expired,
            (!is_trusted).then_some(true),
            "{years:?} in {now}"
        );
    }
}

#[test]
fn a_request_whose_time_runs_out_writes_nothing() {
    let silent = std::net::TcpListener::bind(LOOPBACK).unwrap();
    let url = format!("https://{}", silent.local_addr().unwrap());
    let more = json!({"failurePolicy": "Ignore", "clientConfig": {"url": url}});
    let server = api_only();
    register(
        &server,
        "Validating",
        &[Webhook::start(allow).entry("silent", more)],
    );
    let refusal = post(&server, &format!("{MAPS}?timeout=20ms"), named("a")).unwrap_err();
    assert_eq!((refusal.code, refusal.reason.as_str()), (504, "Timeout"));
    assert_eq!(get(&server, &format!("{MAPS}/a")).unwrap_err().code, 404);
}

/// Operators serve their webhooks from the runtime that also sends their requests, and call the API
/// from them.
#[test]
fn a_webhook_may_share_its_clients_runtime_and_call_back() {
    let server = api_only();
    let callback = server.clone();
    let hook = Webhook::start(
        move |_| json!({"allowed": post(&callback, "/api/v1/namespaces/default/secrets", named("a")).is_ok()}),
    );
    register(&server, "Validating", &[hook.entry("callback", json!({}))]);
    let request = http::Request::post(MAPS)
        .body(Full::new(Bytes::from(named("a").to_string())))
        .unwrap();
    let response = hook.runtime.block_on(
        hook.runtime
            .spawn(tower::ServiceExt::oneshot(server, request)),
    );
    assert_eq!(response.unwrap().unwrap().status(), 201);
}

/// Copies the fields of `more` into `target`, and those of its maps into the maps there.
fn extend(target: &mut Value, more: Value) {
    match more {
        Value::Object(fields) => fields
            .into_iter()
            .for_each(|(key, value)| extend(&mut target[key], value)),
        other => *target = other,
    }
}
