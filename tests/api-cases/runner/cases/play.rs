//! Plays the steps of a case, in a namespace and an API group of its own.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use http::{HeaderName, HeaderValue, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::mask::{Masks, regex};
use super::server::{PATIENCE, Stream};
use super::values::{dig, one_line, plain, set};
use super::{Case, Server};

const VERBS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const POLL_PERIOD: Duration = Duration::from_millis(50);
#[rustfmt::skip]
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/').remove(b'?').remove(b'&').remove(b'=').remove(b',').remove(b'%').remove(b':').remove(b'(')
    .remove(b')').remove(b'!').remove(b'*').remove(b'_').remove(b'.').remove(b'-').remove(b'~');

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\{([^}]+)\}"));
static REPEAT: LazyLock<Regex> = LazyLock::new(|| regex(r"\$repeat\((.+?),([0-9]{1,9})\)"));

/// The masked answer to each step. One that could not be had carries `failed`, and may be the last.
pub fn play(server: &Server, case: &Case) -> Vec<Value> {
    let namespace = format!("t{:010x}", fastrand::u64(..1 << 40));
    let masks = Masks::new(&namespace, case.managed_fields);
    let mut player = Player {
        server,
        namespace,
        masks,
        saved: json!({}),
        watches: BTreeMap::new(),
    };
    let mut answers = Vec::new();
    if let Err(cause) = player.play(&case.steps, &mut answers) {
        answers.push(json!({"failed": cause}));
    }
    answers
}

struct Player<'a> {
    server: &'a Server,
    namespace: String,
    masks: Masks,
    saved: Value,
    watches: BTreeMap<String, Stream>,
}

impl Player<'_> {
    fn play(&mut self, steps: &[Value], answers: &mut Vec<Value>) -> Result<(), String> {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}});
        self.send(&json!({"post": "/api/v1/namespaces", "body": namespace}))?;
        for step in steps {
            let answer = self.perform(&self.fill(step))?;
            answers.push(self.masks.apply(&answer));
        }
        Ok(())
    }

    /// Replaces `${saved.path}`, `$repeat(text,n)`, `$group` and `$ns`.
    fn fill(&self, value: &Value) -> Value {
        match value {
            Value::Object(entries) => entries
                .iter()
                .map(|(key, item)| (plain(&self.fill_text(key)), self.fill(item)))
                .collect(),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::String(text) => self.fill_text(text),
            _ => value.clone(),
        }
    }

    fn fill_text(&self, text: &str) -> Value {
        if !text.contains('$') {
            return text.into();
        }
        if let Some(found) = REFERENCE.captures(text).filter(|found| &found[0] == text) {
            return dig(&self.saved, &found[1]);
        }
        let text =
            REFERENCE.replace_all(text, |found: &Captures| plain(&dig(&self.saved, &found[1])));
        let text = REPEAT.replace_all(&text, |found: &Captures| {
            found[1].repeat(found[2].parse().unwrap_or(0))
        });
        text.replace("$group", "$ns.example.com")
            .replace("$ns", &self.namespace)
            .into()
    }

    fn perform(&mut self, step: &Value) -> Result<Value, String> {
        if let Some(options) = step.get("crd") {
            return self.define(options);
        }
        if let Some(path) = step["watch"].as_str() {
            return self.watch(path, step);
        }
        let mut answer = match step["read"].as_str() {
            Some(name) => self.read(name, step["count"].as_u64().unwrap_or(1)),
            None => self.poll(step)?,
        };
        if let Some(name) = step["save"].as_str() {
            self.saved[name] = answer["body"].clone();
        }
        let code = answer["code"].as_u64();
        if code >= Some(300) {
            return Ok(answer);
        }
        // What is left out still takes its numbers, so that later steps can show that it has not
        // changed.
        if step["quiet"] == true && code.is_some() {
            self.masks.apply(&answer);
            answer = json!({"code": code});
        } else if let Some(paths) = step["pick"].as_array() {
            self.masks.apply(&answer);
            let picked: Map<_, _> = paths
                .iter()
                .map(plain)
                .map(|path| (path.clone(), dig(&answer["body"], &path)))
                .collect();
            answer["body"] = picked.into();
        }
        Ok(answer)
    }

    /// Installs a CRD in the case's group, and waits until it is served.
    fn define(&self, options: &Value) -> Result<Value, String> {
        let mut options = options.as_object().cloned().unwrap_or_default();
        let mut option = |name: &str, default: Value| options.remove(name).unwrap_or(default);
        let kind = plain(&option("kind", "Widget".into()));
        let scope = option("scope", "Namespaced".into());
        let schema = option(
            "schema",
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        );
        let mut version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        options
            .into_iter()
            .for_each(|(key, value)| version[key] = value);
        let plural = format!("{}s", kind.to_lowercase());
        let group = format!("{}.example.com", self.namespace);
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]},
        });
        let created = self.send(&json!({"post": CRDS, "body": definition}))?;
        if created["code"] != 201 {
            return Ok(created);
        }
        self.poll(&json!({"get": format!("/apis/{group}/v1/{plural}"), "until": {"code": 200}}))?;
        Ok(json!({"code": 201}))
    }

    fn watch(&mut self, path: &str, step: &Value) -> Result<Value, String> {
        let response = self
            .server
            .open(request("get", path, &[], step, Vec::new())?)?;
        if response.status() != 200 {
            return self.server.answer(response);
        }
        self.watches.insert(
            step["as"].as_str().unwrap_or("w").to_owned(),
            response.into(),
        );
        Ok(json!({"code": 200}))
    }

    fn read(&mut self, name: &str, count: u64) -> Value {
        let mut events = Vec::new();
        if let Some(stream) = self.watches.get_mut(name) {
            for _ in 0..count {
                match self.server.event(stream) {
                    Ok(Some(event)) => events.push(event),
                    Ok(None) => return json!({"body": events, "closed": true}),
                    Err(cause) => return json!({"body": events, "failed": cause}),
                }
            }
        }
        json!({"body": events})
    }

    /// Repeats a request until the answer meets the step's `until`.
    fn poll(&self, step: &Value) -> Result<Value, String> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut answer = self.send(step)?;
            let found = |path: &str| {
                if path == "code" {
                    answer["code"].clone()
                } else {
                    dig(&answer["body"], path)
                }
            };
            if step["until"]
                .as_object()
                .into_iter()
                .flatten()
                .all(|(path, wanted)| found(path) == *wanted)
            {
                return Ok(answer);
            }
            if Instant::now() > deadline {
                answer["failed"] = "until".into();
                return Ok(answer);
            }
            std::thread::sleep(POLL_PERIOD);
        }
    }

    fn send(&self, step: &Value) -> Result<Value, String> {
        let verb = VERBS
            .into_iter()
            .find(|verb| step.get(verb).is_some())
            .ok_or("the step has no request")?;
        let mut headers = vec![("accept", "application/json")];
        let content = content(step)?;
        if content.is_some() {
            headers.push(("content-type", content_type(verb, step["type"].as_str())?));
        }
        let request = request(
            verb,
            &plain(&step[verb]),
            &headers,
            step,
            content.unwrap_or_default().into_bytes(),
        )?;
        self.server.exchange(request)
    }
}

fn content(step: &Value) -> Result<Option<String>, String> {
    if let Some(raw) = step["raw"].as_str() {
        return Ok(Some(raw.to_owned()));
    }
    let Some(mut body) = step.get("body").filter(|body| !body.is_null()).cloned() else {
        return Ok(None);
    };
    for (path, value) in step["set"].as_object().into_iter().flatten() {
        set(&mut body, path, value.clone())
            .ok_or_else(|| format!("the body has no place for {path}"))?;
    }
    Ok(Some(one_line(&body)))
}

fn content_type(verb: &str, patch_type: Option<&str>) -> Result<&'static str, String> {
    match patch_type {
        _ if verb != "patch" => Ok("application/json"),
        None | Some("merge") => Ok("application/merge-patch+json"),
        Some("json") => Ok("application/json-patch+json"),
        Some("strategic") => Ok("application/strategic-merge-patch+json"),
        Some("apply") => Ok("application/apply-patch+yaml"),
        Some(other) => Err(format!("{other} is not a type of patch")),
    }
}

/// The step's own `headers` replace those given.
fn request(
    verb: &str,
    path: &str,
    headers: &[(&str, &str)],
    step: &Value,
    body: Vec<u8>,
) -> Result<Request<Vec<u8>>, String> {
    let uri = utf8_percent_encode(path, ESCAPED_IN_URL).to_string();
    // The user agent is the default field manager, so it shows in the recorded answers.
    let builder = Request::builder()
        .method(verb.to_uppercase().as_str())
        .uri(uri)
        .header("user-agent", "apicheck");
    let builder = headers.iter().fold(builder, |builder, (name, value)| {
        builder.header(*name, *value)
    });
    let mut request = builder.body(body).map_err(|error| error.to_string())?;
    for (name, value) in step["headers"].as_object().into_iter().flatten() {
        let (Ok(name), Ok(value)) = (
            HeaderName::try_from(name),
            HeaderValue::try_from(plain(value)),
        ) else {
            return Err(format!("the header {name} cannot be sent"));
        };
        request.headers_mut().insert(name, value);
    }
    Ok(request)
}
