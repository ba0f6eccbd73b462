//! Seeded mutations of valid input, and input built to be costly. Each must get an answer, and
//! nothing may panic.

use std::collections::BTreeMap;

use fastrand::Rng;
use http::Request;
use libtest_mimic::{Failed, Trial};
use serde_json::{Value, json};
use understudy_apiserver::Controllers;
use understudy_cel::{Program, Val};

use crate::cases::Server;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const EXPRESSIONS: [&str; 8] = [
    "self.list.all(x, x > 0 && x % 2 == 1) || has(self.text) ? size(self.text) < 9u : false",
    "self.text.matches('^a[b-d]+\\\\d$') && self.text.split('b', -1).join('é').substring(1, 3) != ''",
    "self.?map.k.orValue('v').format([1.5e3, b'\\xff']) in {'a': [?optional.none()]}",
    "timestamp('2001-01-01T00:00:00Z') + duration('1h') > timestamp(-9223372036854775807 - 1)",
    "self.list.map(x, x * 9223372036854775807).filter(y, y / 0 == 1).sum() == self.list[-1]",
    "quantity('1Gi').add(1).isInteger() && cidr('10.0.0.0/8').containsIP(ip('::1')) && url('http://a').getHost() == 'a'",
    "lists.range(3).sortBy(i, -i).slice(1, 2).flatten().transformMap(i, v, string(v).charAt(i)).size() == 1",
    "self.text.replace('', 'ab', 2).indexOf('b', 1) == self.map.exists_one(k, k.lastIndexOf('k', 0) >= 0)",
];

pub fn trials() -> [Trial; 5] {
    [
        Trial::test("fuzz/protobuf", protobuf),
        Trial::test("fuzz/patches", patches),
        Trial::test("fuzz/cel", cel),
        Trial::test("fuzz/deep_nesting_is_refused", deep_nesting_is_refused),
        Trial::test("fuzz/costly_cel_is_stopped", costly_cel_is_stopped),
    ]
}

/// `FUZZ_FACTOR` multiplies the rounds, for a longer search.
fn rounds(count: usize) -> usize {
    count
        * std::env::var("FUZZ_FACTOR")
            .ok()
            .and_then(|factor| factor.parse().ok())
            .unwrap_or(1)
}

fn send(
    server: &Server,
    method: &str,
    url: &str,
    media_type: &str,
    body: impl Into<Vec<u8>>,
) -> Result<(u64, Value), Failed> {
    let body = body.into();
    let shown = format!("{:.500}", body.escape_ascii().to_string());
    let request = Request::builder()
        .method(method)
        .uri(url)
        .header("content-type", media_type)
        .body(body)?;
    let answer = server
        .open(request)
        .and_then(|head| server.answer(head))
        .map_err(|why| format!("{why}: {shown}"))?;
    let message = answer["body"]["message"].as_str().unwrap_or_default();
    assert!(!message.contains("panicked"), "{message}: {shown}");
    Ok((
        answer["code"].as_u64().unwrap_or_default(),
        answer["body"].clone(),
    ))
}

/// Changes, drops or repeats a few stretches of `input`.
fn mutated<T: Clone>(rng: &mut Rng, input: &[T], alphabet: &[T]) -> Vec<T> {
    let mut output = input.to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=output.len());
        let end = output.len().min(start + rng.usize(..3));
        let from = rng.usize(..alphabet.len());
        output.splice(
            start..end,
            alphabet[from..].iter().take(rng.usize(..3)).cloned(),
        );
    }
    output
}

/// Words, quoted strings and single marks, so that a mutation often keeps the syntax.
fn tokens(text: &str) -> Vec<&str> {
    let token = regex::Regex::new(r#""[^"]*"|'[^']*'|\w+|."#).expect("the pattern is valid");
    token.find_iter(text).map(|found| found.as_str()).collect()
}

fn field(number: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    let mut bytes = Vec::new();
    for mut varint in [usize::from(number) << 3 | 2, content.len()] {
        while varint >= 0x80 {
            bytes.push(varint as u8 | 0x80);
            varint >>= 7;
        }
        bytes.push(varint as u8);
    }
    [bytes, content.to_vec()].concat()
}

fn envelope(api_version: &str, kind: &str, object: &[u8]) -> Vec<u8> {
    [
        b"k8s\0".to_vec(),
        field(1, [field(1, api_version), field(2, kind)].concat()),
        field(2, object),
    ]
    .concat()
}

fn deployment() -> Vec<u8> {
    let entry = |key: &str, value: Vec<u8>| [field(1, key), field(2, value)].concat();
    let label = entry("app", b"a".to_vec());
    let resources = field(8, field(1, entry("cpu", field(1, "0.5"))));
    let probe = field(
        10,
        field(
            1,
            field(3, field(1, [vec![8, 1], field(3, "web")].concat())),
        ),
    );
    let container = field(
        2,
        [field(1, "a"), field(2, "image"), resources, probe].concat(),
    );
    let template = [field(1, field(11, &label)), field(2, container)].concat();
    let spec = [vec![8, 3], field(2, field(1, &label)), field(3, template)].concat();
    envelope(
        "apps/v1",
        "Deployment",
        &[
            field(1, [field(1, "a"), field(8, [8, 1])].concat()),
            field(2, spec),
        ]
        .concat(),
    )
}

fn definition(schema: &Value) -> String {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec = json!({"group": "example.com", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]});
    json!({"metadata": {"name": "widgets.example.com"}, "spec": spec}).to_string()
}

fn protobuf() -> Result<(), Failed> {
    let server = Server::fake(Controllers::None);
    let mut rng = Rng::with_seed(1);
    let valid = deployment();
    let url = format!("{DEPLOYMENTS}?dryRun=All");
    let (code, created) = send(&server, "POST", &url, PROTOBUF, valid.clone())?;
    assert_eq!(
        (code, &created["spec"]["replicas"]),
        (201, &json!(3)),
        "{created}"
    );
    let container = &created["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["resources"]["limits"]["cpu"], "500m");
    assert_eq!(container["livenessProbe"]["tcpSocket"]["port"], "web");
    for _ in 0..rounds(1500) {
        let mut body = if rng.bool() {
            valid.clone()
        } else {
            mutated(&mut rng, &valid, &valid)
        };
        let place = rng.usize(..body.len());
        body[place] = rng.u8(..);
        let (code, answer) = send(&server, "POST", &url, PROTOBUF, body)?;
        assert!(code < 500, "{answer}");
    }
    Ok(())
}

fn patches() -> Result<(), Failed> {
    let server = Server::fake(Controllers::None);
    let mut rng = Rng::with_seed(2);
    let (_, created) = send(&server, "POST", DEPLOYMENTS, PROTOBUF, deployment())?;
    let containers = "/spec/template/spec/containers";
    let pod = |spec: Value| json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": spec}}});
    let valid = [
        (
            "json-patch+json",
            json!([{"op": "copy", "from": format!("{containers}/0"), "path": format!("{containers}/-")},
            {"op": "replace", "path": format!("{containers}/1/name"), "value": "b"}, {"op": "test", "path": "/x", "value": null}]),
        ),
        (
            "merge-patch+json",
            json!({"metadata": {"labels": {"a": null}, "managedFields": [{}]}, "spec": {"replicas": 1}}),
        ),
        (
            "strategic-merge-patch+json",
            pod(
                json!({"$setElementOrder/containers": [{"name": "b"}, {"name": "a"}],
            "containers": [{"name": "b", "image": "b"}, {"name": "c", "$patch": "delete"}], "$retainKeys": ["containers"]}),
            ),
        ),
        (
            "apply-patch+yaml",
            pod(
                json!({"containers": [{"name": "a", "ports": [{"containerPort": 80}], "args": ["x"]}]}),
            ),
        ),
    ];
    let texts =
        valid.map(|(media_type, patch)| (format!("application/{media_type}"), patch.to_string()));
    let url = format!("{DEPLOYMENTS}/a?dryRun=All&fieldManager=fuzz");
    let odd = [
        "null", "0", "-1", "true", "[]", "{}", "[[]]", "[null]", r#""""#,
    ];
    for (media_type, text) in &texts {
        assert_eq!(
            send(&server, "PATCH", &url, media_type, text.as_str())?.0,
            200,
            "{text}"
        );
        let tokens = tokens(text);
        let words: Vec<usize> = (0..tokens.len())
            .filter(|&index| tokens[index].len() > 1)
            .collect();
        for _ in 0..rounds(150) {
            let mut patch = if rng.u8(..4) == 0 {
                mutated(&mut rng, &tokens, &tokens)
            } else {
                tokens.clone()
            };
            let word = if rng.bool() {
                odd[rng.usize(..odd.len())]
            } else {
                tokens[words[rng.usize(..words.len())]]
            };
            patch
                .get_mut(words[rng.usize(..words.len())])
                .into_iter()
                .for_each(|token| *token = word);
            send(&server, "PATCH", &url, media_type, patch.concat())?;
        }
    }
    assert_eq!(
        send(&server, "GET", &format!("{DEPLOYMENTS}/a"), JSON, "")?.1,
        created
    );
    Ok(())
}

fn cel() -> Result<(), Failed> {
    let server = Server::fake(Controllers::None);
    let mut rng = Rng::with_seed(3);
    let scope = BTreeMap::from([(
        "self".to_owned(),
        Val::from(&json!({"list": [1, 3], "text": "abéc1", "map": {"k": "%s"}})),
    )]);
    let expressions = EXPRESSIONS.map(tokens);
    let alphabet = expressions.concat();
    let mut parsed = 0;
    for round in 0..rounds(3000) {
        let source = mutated(&mut rng, &expressions[round % expressions.len()], &alphabet).concat();
        let Ok(program) = Program::compile(&source) else {
            continue;
        };
        parsed += 1;
        _ = program.eval(&scope);
        let text = json!({"type": "string"});
        let properties = json!({
            "list": {"type": "array", "items": {"type": "integer"}}, "text": text, "map": {"type": "object", "additionalProperties": text},
        });
        let schema = json!({"type": "object", "properties": properties, "x-kubernetes-validations": [{"rule": source}]});
        let (code, answer) = send(
            &server,
            "POST",
            &format!("{DEFINITIONS}?dryRun=All"),
            JSON,
            definition(&schema),
        )?;
        assert!(matches!(code, 201 | 422), "{source}: {answer}");
    }
    assert!(parsed > 150, "only {parsed} mutations were expressions");
    Ok(())
}

fn deep_nesting_is_refused() -> Result<(), Failed> {
    let server = Server::fake(Controllers::None);
    send(&server, "POST", DEPLOYMENTS, PROTOBUF, deployment())?;
    let nested = format!("{}1{}", r#"{"a":"#.repeat(50_000), "}".repeat(50_000));
    assert_eq!(
        send(&server, "POST", DEPLOYMENTS, JSON, nested.as_str())?.0,
        400
    );
    for patch_type in [
        "merge-patch+json",
        "strategic-merge-patch+json",
        "json-patch+json",
        "apply-patch+yaml",
    ] {
        let url = format!("{DEPLOYMENTS}/a?fieldManager=a");
        assert_eq!(
            send(
                &server,
                "PATCH",
                &url,
                &format!("application/{patch_type}"),
                nested.as_str()
            )?
            .0,
            400
        );
    }
    let schema = (0..2000).fold(Vec::new(), |inner, _| field(28, inner));
    let body = envelope(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &field(2, field(7, field(4, field(1, schema)))),
    );
    assert_eq!(send(&server, "POST", DEFINITIONS, PROTOBUF, body)?.0, 400);
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("1 + ", ""),
        ("true ? 1 : ", ""),
        ("", ".a"),
    ] {
        assert!(
            Program::compile(&format!("{}a{}", open.repeat(5000), close.repeat(5000))).is_err(),
            "{open}{close}"
        );
    }
    Ok(())
}

fn costly_cel_is_stopped() -> Result<(), Failed> {
    let server = Server::fake(Controllers::None);
    let with_list = |list: Value| {
        let rule = json!({"rule": "self.list.all(a, self.list.all(b, a == b))"});
        definition(
            &json!({"type": "object", "properties": {"list": list}, "x-kubernetes-validations": [rule]}),
        )
    };
    let (code, refusal) = send(
        &server,
        "POST",
        DEFINITIONS,
        JSON,
        with_list(json!({"type": "array", "items": {"type": "integer"}})),
    )?;
    assert!(
        code == 422 && refusal.to_string().contains("exceeds budget"),
        "{refusal}"
    );

    let bounded =
        with_list(json!({"type": "array", "maxItems": 1000, "items": {"type": "integer"}}));
    assert_eq!(send(&server, "POST", DEFINITIONS, JSON, bounded)?.0, 201);
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "list": vec![0; 1000]});
    let (code, refusal) = send(
        &server,
        "POST",
        "/apis/example.com/v1/widgets",
        JSON,
        widget.to_string(),
    )?;
    assert!(
        code == 422 && refusal.to_string().contains("cost limit exceeded"),
        "{refusal}"
    );

    let doubling = format!(
        "['{}']{}.size() > 0",
        "a".repeat(1000),
        ".map(s, s + s)".repeat(40)
    );
    let outcome = Program::compile(&doubling)?
        .eval(&BTreeMap::new())
        .map_err(|failure| failure.to_string());
    assert!(outcome.is_err_and(|why| why.contains("cost limit")));
    Ok(())
}
