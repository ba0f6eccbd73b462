//! Seeded random requests and selectors. Nothing may panic, and what is refused changes nothing.

use std::collections::BTreeMap;

use bytes::Bytes;
use fastrand::Rng;
use http::Request;
use serde_json::{Value, json};
use understudy_apiserver::internal::{FieldSelector, LabelSelector};
use understudy_apiserver::{ApiServer, Method};

use crate::{MAPS, api_only, get, patch, post, widgets};

/// One of the choices, which `|` separates.
fn pick<'a>(random: &mut Rng, choices: &'a str) -> &'a str {
    random
        .choice(choices.split('|').collect::<Vec<_>>())
        .unwrap()
}

fn soup(random: &mut Rng, pieces: &str) -> String {
    (0..random.usize(..12))
        .map(|_| pick(random, pieces))
        .collect()
}

#[test]
fn selectors_of_any_text_are_read_or_refused() {
    let mut random = Rng::with_seed(1);
    let mut read = 0;
    for _ in 0..20_000 {
        let text = soup(
            &mut random,
            "a|b|a/b|1|-|.|=|==|!=|!|<|>|(|)|,| | in | notin |\\|\t|\0|é|💥|9223372036854775808",
        );
        if let Ok(selector) = LabelSelector::parse(&text) {
            selector.matches(&|_| Some("1"));
            read += 1;
        }
        if let Ok(selector) = FieldSelector::parse(&text) {
            selector.matches(&mut |_, _| true);
        }
    }
    assert!(
        (1000..19_000).contains(&read),
        "{read} were read, so the texts test only one side"
    );
}

/// The index of labels and the selector's parser, against a plain model.
#[test]
fn a_list_by_labels_holds_exactly_the_objects_that_have_them() {
    let server = api_only();
    let mut random = Rng::with_seed(2);
    let mut model: BTreeMap<String, Value> = BTreeMap::new();
    for _ in 0..400 {
        let name = pick(&mut random, "a|b|c|d|e|f").to_owned();
        let mut label = || Some(pick(&mut random, "1|2|")).filter(|value| !value.is_empty());
        let labels = json!({"x": label(), "y": label()});
        let path = format!("{MAPS}/{name}");
        if random.u8(..5) == 0 {
            assert_eq!(
                server.send(Method::DELETE, &path, None).is_ok(),
                model.remove(&name).is_some()
            );
        } else {
            _ = post(&server, MAPS, json!({"metadata": {"name": name}}));
            patch(&server, &path, json!({"metadata": {"labels": labels}})).unwrap();
            model.insert(name, labels);
        }
        let x = pick(&mut random, "1|2");
        let y = pick(&mut random, "1|2");
        let operator = pick(&mut random, "=|!=");
        let selected = model
            .iter()
            .filter(|(_, labels)| labels["x"] == x && (labels["y"] == y) == (operator == "="));
        let expected: Vec<&str> = selected.map(|(name, _)| name.as_str()).collect();
        let collection = if random.bool() {
            MAPS
        } else {
            "/api/v1/configmaps"
        };
        let list = get(
            &server,
            &format!("{collection}?labelSelector=x={x},y{operator}{y}"),
        )
        .unwrap();
        let names: Vec<&Value> = list["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| &item["metadata"]["name"])
            .collect();
        assert_eq!(names, expected);
    }
}

const ROOTS: &str = "/api/v1|/api/v1|/apis/apps/v1|/apis/example.com/v1|/apis/rbac.authorization.k8s.io/v1|/api/v1/watch|\
                     /apis/authorization.k8s.io/v1|/apis|/openapi/v3|";
const SCOPES: &str =
    "/namespaces/default|/namespaces/default|/namespaces/default|/namespaces/%ff|/namespaces/|";
const RESOURCES: &str = "/configmaps|/configmaps|/pods|/widgets|/deployments|/roles|/serviceaccounts|/subjectaccessreviews|/|";
const NAMES: &str = "||/a|/a|/a/status|/a/scale|/a/token|/a/eviction|/%2F|/..|/%00|//|/a/b/c/d";
const PARAMETERS: &str = "watch|limit|continue|resourceVersion|resourceVersionMatch|labelSelector|fieldSelector|dryRun|force|\
                          fieldManager|fieldValidation|gracePeriodSeconds|propagationPolicy|timeoutSeconds|timeout|\
                          sendInitialEvents|allowWatchBookmarks|includeObject|pretty";
const VALUES: &str = "|0|1|-1|true|All|Exact|NotOlderThan|a=b|metadata.name=a|%|%ff|%C3%A9|e30|1h|9223372036854775807|\
                      -9223372036854775808|18446744073709551615";
const HEADERS: &str = "accept:application/yaml|accept:application/json;as=Table;g=meta.k8s.io;v=v1|accept:;;q=nan,=|\
                       accept:application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1|authorization:Bearer a.b.c|\
                       impersonate-user:system:serviceaccount::|impersonate-extra-%ff:é|user-agent:é/é|x:|x:|x:|x:|x:|x:";
const TYPES: &str = "application/json|application/json|application/yaml|application/merge-patch+json|\
                     application/strategic-merge-patch+json|application/json-patch+json|application/apply-patch+yaml|\
                     application/vnd.kubernetes.protobuf|";
const BODIES: &str = r#"|null|[]|{|{}|k8s|{"metadata":{"name":"a"}}|{"metadata":{"name":"a","finalizers":["a/b"]}}|{"metadata":7}|{"metadata":{"generateName":"é"}}|{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a"}}|{"metadata":{"name":"a"},"spec":{"nodeName":"n","containers":[{"name":"c","image":"i"}]}}|{"gracePeriodSeconds":9223372036854775807}|[{"op":"replace","path":"","value":1}]|{"spec":{"expirationSeconds":-1}}"#;

fn request(random: &mut Rng) -> Request<Bytes> {
    let path: String = [ROOTS, SCOPES, RESOURCES, NAMES]
        .map(|choices| pick(random, choices))
        .concat();
    let query: Vec<String> = (0..random.usize(..3))
        .map(|_| [pick(random, PARAMETERS), pick(random, VALUES)].join("="))
        .collect();
    let (header, value) = pick(random, HEADERS).split_once(':').unwrap();
    Request::builder()
        .method(pick(
            random,
            "GET|GET|POST|POST|PUT|PATCH|PATCH|DELETE|HEAD|OPTIONS",
        ))
        .uri(format!(
            "/{}?{}",
            path.trim_start_matches('/'),
            query.join("&")
        ))
        .header(header, value.as_bytes())
        .header("content-type", pick(random, TYPES))
        .body(pick(random, BODIES).into())
        .unwrap()
}

#[test]
fn any_request_gets_an_answer_and_a_refusal_changes_nothing() {
    let mut random = Rng::with_seed(3);
    let mut writes = 0;
    let server = ApiServer::builder()
        .crd(widgets())
        .clock(|| understudy_apiserver::Timestamp::UNIX_EPOCH)
        .build()
        .unwrap();
    for _ in 0..20_000 {
        let request = request(&mut random);
        let before = server.revision();
        let shown = format!("{request:?}");
        let deletes = request.method() == Method::DELETE;
        let response = server.handle(request);
        let changed = server.revision() != before;
        // A deletion is done before it turns out that its answer cannot be shown as asked, here as
        // on the real server.
        let unshowable = deletes && response.status() == 406;
        assert!(
            response.status().is_success() || !changed || unshowable,
            "{shown}: {response:?}"
        );
        writes += usize::from(changed);
    }
    assert!(writes >= 10, "only {writes} requests wrote anything");
}
