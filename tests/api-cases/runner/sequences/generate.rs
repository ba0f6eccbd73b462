//! Random sequences of requests, as a function of a seed and of `subjects.yaml`.

use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

const MANAGERS: [&str; 4] = ["one", "two", "three", "kubectl"];
const LABEL_SELECTORS: [&str; 7] = [
    "",
    "app=a",
    "app!=a",
    "app in (a,b)",
    "!tier",
    "tier,app notin (b)",
    "app in a",
];
const FIELD_SELECTORS: [&str; 4] = ["", "metadata.name=a", "metadata.name!=a", "spec.nothing=a"];

/// What sequences are made of.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    /// The options of a `crd` step for the custom subject.
    pub crd: Value,
    /// Parts of an object of any kind.
    common: Vec<Value>,
    subjects: Vec<Subject>,
    pub known: Vec<Known>,
}

/// A difference that `docs/fidelity.md` lists.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub name: String,
    /// Regular expressions, all of which the shrunk case and its differing places match.
    pub patterns: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Subject {
    /// Of the collection.
    path: String,
    /// The least valid object.
    base: Value,
    /// Laid over the base, or sent as patches.
    parts: Vec<Value>,
    /// Values of `status`, where that is a subresource.
    #[serde(default)]
    statuses: Vec<Value>,
    /// Strategic merge patches with directives.
    #[serde(default)]
    directives: Vec<Value>,
    #[serde(default)]
    scale: bool,
}

pub fn sequence(vocabulary: &Vocabulary, seed: u64) -> Vec<Value> {
    let mut rng = Rng::with_seed(seed);
    let subject = &vocabulary.subjects[rng.usize(..vocabulary.subjects.len())];
    let mut writer = Writer {
        rng,
        vocabulary,
        subject,
        steps: Vec::new(),
    };
    if writer.chance(50) {
        writer.create("a")
    } else {
        writer.apply("a")
    }
    // The end of a watch takes a second, so few sequences have one.
    let watched = writer.is_namespaced() && writer.chance(3);
    if watched {
        writer
            .steps
            .push(json!({"get": subject.path, "save": "start"}));
    }
    for _ in 0..writer.rng.usize(2..8) {
        writer.step();
    }
    if watched {
        writer.watch();
    }
    writer.steps
}

struct Writer<'a> {
    rng: Rng,
    vocabulary: &'a Vocabulary,
    subject: &'a Subject,
    steps: Vec<Value>,
}

impl Writer<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn is_namespaced(&self) -> bool {
        self.subject.path.contains("$ns")
    }

    fn full_name(&self, name: &str) -> String {
        if self.is_namespaced() {
            name.into()
        } else {
            format!("$ns-{name}")
        }
    }

    fn url(&self, name: &str) -> String {
        format!("{}/{}", self.subject.path, self.full_name(name))
    }

    fn step(&mut self) {
        let name = if self.chance(88) { "a" } else { "b" };
        match self.rng.u8(..100) {
            0..6 => self.create("b"),
            6..30 => self.apply(name),
            30..40 => self.update(name),
            40..54 => self.merge(name, "merge"),
            54..64 => self.merge(name, "strategic"),
            64..72 => self.json_patch(name),
            72..82 if !self.subject.statuses.is_empty() => self.status(name),
            82..87 if self.subject.scale => self.scale(name),
            87..95 => self.delete(name),
            95..100 if self.is_namespaced() => self.collection(),
            _ => self.merge(name, "merge"),
        }
    }

    /// Adds a write, under a random manager and options. Its answer is kept as `last`.
    fn write(&mut self, verb: &str, url: &str, patch_type: Option<&str>, mut body: Value) {
        let mut query = format!("?fieldManager={}", self.pick(&MANAGERS));
        for (percent, option) in [
            (
                if patch_type == Some("apply") { 35 } else { 1 },
                "&force=true",
            ),
            (5, "&dryRun=All"),
            (5, "&fieldValidation=Strict"),
            (3, "&fieldValidation=Ignore"),
        ] {
            if self.chance(percent) {
                query += option;
            }
        }
        if self.chance(10) && patch_type != Some("json") {
            self.damage(&mut body);
        }
        let mut step = json!({verb: format!("{url}{query}"), "body": body, "save": "last"});
        if let Some(patch_type) = patch_type {
            step["type"] = patch_type.into();
        }
        self.steps.push(step);
    }

    /// Replaces one value, other than those that say which object this is, with one that may not
    /// fit.
    fn damage(&mut self, body: &mut Value) {
        let kept = [
            "",
            "/apiVersion",
            "/kind",
            "/metadata",
            "/metadata/name",
            "/metadata/resourceVersion",
        ];
        let places: Vec<String> = pointers(body)
            .into_iter()
            .filter(|place| !kept.contains(&place.as_str()))
            .collect();
        let odd = [
            Value::Null,
            json!(""),
            json!("Not Valid!"),
            json!(-1),
            json!(0),
            json!(true),
            json!({}),
            json!([]),
            json!({"x": 1}),
        ];
        let odd = self.pick(&odd);
        if let Some(value) = self
            .rng
            .choice(&places)
            .and_then(|place| body.pointer_mut(place))
        {
            *value = odd;
        }
    }

    fn parts(&mut self, mut object: Value, count: std::ops::Range<usize>) -> Value {
        for _ in 0..self.rng.usize(count) {
            let parts = if self.chance(30) {
                &self.vocabulary.common
            } else {
                &self.subject.parts
            };
            overlay(&mut object, &self.pick(parts));
        }
        object
    }

    fn identity(&self, name: &str) -> Value {
        let base = &self.subject.base;
        json!({"apiVersion": base["apiVersion"], "kind": base["kind"], "metadata": {"name": self.full_name(name)}})
    }

    fn object(&mut self, name: &str) -> Value {
        let mut object = self.parts(self.subject.base.clone(), 0..4);
        overlay(&mut object, &self.identity(name));
        if !self.subject.statuses.is_empty() && self.chance(10) {
            object["status"] = self.pick(&self.subject.statuses);
        }
        object
    }

    fn create(&mut self, name: &str) {
        let object = self.object(name);
        self.write("post", &self.subject.path, None, object);
    }

    fn apply(&mut self, name: &str) {
        let whole = self.steps.is_empty() || self.chance(60);
        let object = if whole {
            self.object(name)
        } else {
            self.parts(self.identity(name), 0..3)
        };
        self.write("patch", &self.url(name), Some("apply"), object);
    }

    fn precondition(&mut self, object: &mut Value, percent: u8) {
        if self.chance(percent) {
            overlay(
                object,
                &json!({"metadata": {"resourceVersion": "${last.metadata.resourceVersion}"}}),
            );
        }
    }

    fn update(&mut self, name: &str) {
        if self.chance(50) {
            let mut object = self.object(name);
            self.precondition(&mut object, 60);
            return self.write("put", &self.url(name), None, object);
        }
        // What a controller does: read, change one part, and write all of it back.
        let base = &self.subject.base;
        let change = self.parts(
            json!({"apiVersion": base["apiVersion"], "kind": base["kind"]}),
            0..2,
        );
        let nested =
            change
                .as_object()
                .into_iter()
                .flatten()
                .flat_map(|(outer, value)| match value {
                    Value::Object(fields) => fields
                        .iter()
                        .map(|(key, value)| (format!("{outer}.{key}"), value.clone()))
                        .collect(),
                    _ => vec![(outer.clone(), value.clone())],
                });
        self.steps
            .push(json!({"get": self.url(name), "save": "read"}));
        self.steps
            .push(json!({"put": self.url(name), "body": "${read}", "set": Value::from_iter(nested), "save": "last"}));
    }

    fn merge(&mut self, name: &str, patch_type: &str) {
        let mut patch = self.parts(json!({}), 1..3);
        if patch_type == "strategic" && !self.subject.directives.is_empty() && self.chance(50) {
            patch = self.pick(&self.subject.directives);
        } else if self.chance(30) {
            let places: Vec<String> = pointers(&patch)
                .into_iter()
                .filter(|place| !matches!(&**place, "" | "/metadata"))
                .collect();
            self.rng
                .choice(&places)
                .and_then(|place| patch.pointer_mut(place))
                .map(Value::take);
        }
        self.precondition(&mut patch, 10);
        self.write("patch", &self.url(name), Some(patch_type), patch);
    }

    fn json_patch(&mut self, name: &str) {
        let sample = self.parts(self.subject.base.clone(), 0..3);
        let fixed = ["", "/apiVersion", "/kind", "/metadata"];
        let mut places: Vec<String> = pointers(&sample)
            .into_iter()
            .filter(|place| !fixed.contains(&place.as_str()))
            .collect();
        places.push("/metadata/labels".into());
        let operations = (0..self.rng.usize(1..3)).map(|_| {
            let op = self.pick(&[
                "add", "add", "replace", "replace", "remove", "test", "copy", "move",
            ]);
            let path = self.pick(&places);
            match op {
                "remove" => json!({"op": op, "path": path}),
                "copy" | "move" => json!({"op": op, "path": path, "from": self.pick(&places)}),
                _ => json!({"op": op, "path": path, "value": sample.pointer(&path)}),
            }
        });
        let operations = operations.collect();
        self.write("patch", &self.url(name), Some("json"), operations);
    }

    /// Writes to a subresource in any of the ways that it takes.
    fn subresource(&mut self, name: &str, subresource: &str, mut body: Value) {
        let patch_type = self.pick(&[
            None,
            Some("merge"),
            Some("strategic"),
            Some("apply"),
            Some("apply"),
        ]);
        self.precondition(&mut body, if patch_type.is_none() { 60 } else { 5 });
        let verb = if patch_type.is_none() { "put" } else { "patch" };
        self.write(
            verb,
            &format!("{}/{subresource}", self.url(name)),
            patch_type,
            body,
        );
    }

    fn status(&mut self, name: &str) {
        let mut body = if self.chance(25) {
            self.object(name)
        } else {
            self.identity(name)
        };
        body["status"] = self.pick(&self.subject.statuses);
        self.subresource(name, "status", body);
    }

    fn scale(&mut self, name: &str) {
        let spec = json!({"replicas": self.rng.i8(-1..4)});
        let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": name}, "spec": spec});
        self.subresource(name, "scale", scale);
        self.steps.push(json!({"get": self.url(name)}));
    }

    fn delete(&mut self, name: &str) {
        let options = self.pick(&[
            Value::Null,
            Value::Null,
            json!({"propagationPolicy": "Foreground"}),
            json!({"propagationPolicy": "Background"}),
            json!({"propagationPolicy": "Orphan"}),
            json!({"orphanDependents": false}),
            json!({"gracePeriodSeconds": 0}),
            json!({"gracePeriodSeconds": 5}),
            json!({"dryRun": ["All"]}),
            json!({"preconditions": {"uid": "${last.metadata.uid}"}}),
            json!({"preconditions": {"resourceVersion": "${last.metadata.resourceVersion}"}}),
        ]);
        self.steps
            .push(json!({"delete": self.url(name), "body": options}));
    }

    fn collection(&mut self) {
        let labels = self.pick(&LABEL_SELECTORS);
        let fields = self.pick(&FIELD_SELECTORS);
        let url = format!(
            "{}?labelSelector={labels}&fieldSelector={fields}",
            self.subject.path
        );
        match self.rng.u8(..4) {
            0 => self.steps.push(json!({"delete": url})),
            1 => self.steps.push(json!({"get": url + "&limit=1"})),
            _ => self.steps.push(json!({"get": url})),
        }
    }

    /// Reads all that happened since `start`.
    fn watch(&mut self) {
        let path = &self.subject.path;
        let labels = self.pick(&LABEL_SELECTORS[..3]);
        let query = format!("watch=true&timeoutSeconds=1&labelSelector={labels}");
        self.steps
            .push(json!({"watch": format!("{path}?{query}&resourceVersion=${{start.metadata.resourceVersion}}")}));
        self.steps.push(json!({"read": "w", "count": 99}));
    }
}

/// Maps merge, and anything else is replaced.
fn overlay(target: &mut Value, part: &Value) {
    match (target.is_object(), part) {
        (true, Value::Object(fields)) => fields
            .iter()
            .for_each(|(key, value)| overlay(&mut target[key], value)),
        _ => target.clone_from(part),
    }
}

/// The JSON pointer of `value` and of everything in it, outermost first.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.replace('/', "~1"), value))
            .collect(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
        _ => Vec::new(),
    };
    let inner = children.iter().flat_map(|(key, child)| {
        pointers(child)
            .into_iter()
            .map(move |rest| format!("/{key}{rest}"))
    });
    [String::new()].into_iter().chain(inner).collect()
}
