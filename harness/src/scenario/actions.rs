//! Reads steps.

use std::sync::Arc;

use serde_json::{Value, json};
use understudy_yaml::Entry;

use super::{
    Action, Cascade, Condition, DEFAULT_WITHIN, Expect, Parsed, PodState, Problem, Step, Subject,
    Target,
    context::{self, Context},
    item::Item,
    names,
    shape::{Shape, Side},
    step::Template,
    template::{self, PENDING},
    traffic,
};
use crate::model::Fault;

/// Each step's leading key, with the keys that may follow it.
pub(super) const STEPS: &[(&str, &[&str])] = &[
    ("apply", &["in"]),
    ("patch", &["with", "selector", "namespace", "in"]),
    ("status", &["with", "selector", "namespace", "in"]),
    ("delete", &["cascade", "selector", "namespace", "in"]),
    (
        "expect",
        &[
            "to",
            "cel",
            "count",
            "when",
            "within",
            "for",
            "selector",
            "namespace",
            "in",
        ],
    ),
    ("absent", &["within", "for", "selector", "namespace", "in"]),
    ("remember", &["as", "selector", "namespace", "in"]),
    ("advance", &[]),
    ("fault", &["when", "times", "in"]),
    ("hold", &["when", "in"]),
    ("release", &["in"]),
    ("call", &["path", "method", "headers", "body", "to", "cel"]),
    ("freeze", &["in"]),
    ("thaw", &["in"]),
    ("stop", &[]),
    ("start", &["with"]),
    ("restart", &["with"]),
    (
        "pod",
        &[
            "becomes",
            "message",
            "container",
            "selector",
            "namespace",
            "in",
        ],
    ),
    ("set", &["with"]),
    ("snapshot", &[]),
];

impl Context {
    pub fn step(self: &Arc<Self>, item: Item<'_>) -> Parsed<Step> {
        let lead = leading_entry(item)?;
        let (action, template) = if template::occurs(item.node) {
            let mut node = item.node.clone();
            let mut expressions = Vec::new();
            template::fill(&mut node, item.file, &mut |cel| {
                expressions.push(cel);
                Ok(PENDING.to_string().into())
            })?;
            let template = Template {
                node: item.node.clone(),
                expressions,
                context: self.clone(),
            };
            (self.action(item.child(&node))?, Some(template))
        } else {
            (self.action(item)?, None)
        };
        let is_short = !item.child(&lead.value).at().text().contains('\n');
        let end = if is_short {
            lead.value.span.end.max(lead.key_span.end)
        } else {
            lead.key_span.end
        };
        Ok(Step {
            title: format!("{}: {}", lead.key, summary(&lead.value.to_json())),
            action,
            cluster: item.optional("in", |name| self.cluster(&name.text()?, &name.at()))?,
            description: item.optional("description", Item::text)?,
            at: item.file.with_range(lead.key_span.start..end),
            template,
        })
    }

    pub fn action(&self, step: Item<'_>) -> Parsed<Action> {
        let lead = leading_entry(step)?;
        let value = step.child(&lead.value);
        let settings =
            || operator(value).and_then(|()| step.optional("with", |with| self.settings(with)));
        Ok(match lead.key.as_str() {
            "apply" => Action::Apply(
                value
                    .items()
                    .map(|item| self.manifests(item))
                    .collect::<Parsed<Vec<_>>>()?
                    .concat(),
            ),
            "patch" => {
                let target = self.changed(value, step)?;
                let with = step.need("with")?;
                self.check_fields(&target.kind, &with.json(), with, 0)?;
                self.refuse_status(&target, with)?;
                Action::Patch {
                    target,
                    with: with.object()?,
                }
            }
            "status" => {
                let target = self.changed(value, step)?;
                let with = step.need("with")?;
                self.refuse_whole_object(&target, with)?;
                self.check_fields(&target.kind, &json!({ "status": with.json() }), with, 1)?;
                Action::Status {
                    target,
                    with: with.object()?,
                }
            }
            "delete" => Action::Delete {
                target: self.changed(value, step)?,
                cascade: step
                    .optional("cascade", |item| item.word("cascade", Cascade::WORDS))?
                    .unwrap_or(Cascade::Background),
            },
            "expect" => expectation(self.condition(value, step)?, step)?,
            "absent" => expectation(Condition::Absent(self.target(value, step)?), step)?,
            "remember" => Action::Remember {
                target: self.target(value, step)?,
                name: variable(step.need("as")?)?,
            },
            "advance" => Action::Advance(value.duration()?),
            "fault" => Action::Fault {
                kind: value.word("fault", Fault::WORDS)?,
                when: self.when(step)?,
                times: step.optional("times", Item::times)?.unwrap_or(1),
            },
            "hold" => Action::Hold {
                name: value.text()?,
                when: self.when(step)?,
            },
            "release" => Action::Release {
                name: value.text()?,
            },
            "call" => Action::Call(self.call(value, step)?),
            "freeze" => Action::Freeze(self.kind(&value.text()?, &value.at())?),
            "thaw" => Action::Thaw(self.kind(&value.text()?, &value.at())?),
            "stop" => operator(value).map(|()| Action::Stop)?,
            "start" => Action::Start {
                settings: settings()?,
            },
            "restart" => Action::Restart {
                settings: settings()?,
            },
            "pod" => Action::Pod {
                target: self.pods(value, step)?,
                becomes: step.need("becomes")?.word("pod state", PodState::WORDS)?,
                message: step.optional("message", Item::text)?,
                container: step.optional("container", Item::text)?,
            },
            "set" => self.set(value, step.need("with")?)?,
            _ => Action::Snapshot {
                name: value.name()?,
            },
        })
    }

    /// The target of a write, which must say which objects it means.
    fn changed(&self, item: Item<'_>, step: Item<'_>) -> Parsed<Target> {
        let target = self.target(item, step)?;
        if target.name.is_none() && target.selector.is_none() {
            return Err(item
                .problem(format!("which {}?", target.kind.plural))
                .help("write `kind/name`, or add a `selector`; `selector: {}` selects them all"));
        }
        Ok(target)
    }

    /// Refuses `status` in a patch of a kind that has the subresource, since the server would drop
    /// it.
    fn refuse_status(&self, target: &Target, with: Item<'_>) -> Parsed<()> {
        match with
            .node
            .entry("status")
            .filter(|_| self.kinds.keeps_status_apart(&target.kind))
        {
            Some(entry) => {
                let message = format!(
                    "the cluster ignores `status` in a patch of a {}",
                    target.kind.kind
                );
                Err(Problem::new(&with.key_at(entry), message)
                    .help("write it with a `status` step"))
            }
            None => Ok(()),
        }
    }

    /// Refuses a whole object in a `status` step. A status that keeps unknown fields would take
    /// `spec` for one of its own.
    fn refuse_whole_object(&self, target: &Target, with: Item<'_>) -> Parsed<()> {
        let shape = self.kinds.shape(&target.kind, Side::Stored);
        let is_declared = |key: &str| {
            shape
                .under("status")
                .variants()
                .iter()
                .any(|status| match status {
                    Shape::Object(status) => status.fields.contains_key(key),
                    other => matches!(other, Shape::Map(..)),
                })
        };
        let mut misplaced = ["spec", "metadata"]
            .into_iter()
            .filter(|key| !is_declared(key))
            .filter_map(|key| with.node.entry(key));
        let nested = with
            .node
            .entry("status")
            .filter(|entry| with.child(&entry.value).is_map() && !is_declared("status"));
        match misplaced.next().or(nested) {
            Some(entry) => Err(Problem::new(
                &with.key_at(entry),
                format!("a `status` step cannot write `{}`", entry.key),
            )
            .help("its `with` is the content of `status`; a `patch` step writes the rest")),
            None => Ok(()),
        }
    }

    fn condition(&self, item: Item<'_>, step: Item<'_>) -> Parsed<Condition> {
        if item.node.as_str() == Some("requests") {
            refuse(
                step,
                &["to", "cel", "selector", "namespace"],
                "`expect: requests` takes `when` and `count`",
            )?;
            return Ok(Condition::Requests {
                when: self.when(step)?,
                count: context::count(step)?,
            });
        }
        let subject = self.subject(item, step)?;
        refuse(step, &["when"], "`when` goes with `expect: requests`")?;
        let shape = match &subject {
            Subject::Service(name) => self.state(name),
            Subject::Objects(target) => self.kinds.shape(&target.kind, Side::Stored),
        };
        if let (Subject::Objects(target), Some(to)) = (&subject, step.get("to")) {
            self.check_fields(&target.kind, &to.json(), to, 0)?;
        }
        let matcher = self.matcher(step, shape)?;
        match subject {
            Subject::Service(_)
                if matcher.cel.is_empty()
                    && matcher.to.as_ref().is_none_or(|to| to.value == json!({})) =>
            {
                Err(item
                    .problem("this check cannot fail")
                    .help("say in `to` or `cel` what the state must be"))
            }
            Subject::Service(name) => Ok(Condition::Service { name, matcher }),
            Subject::Objects(target) => {
                if target.is_one() && !item.is_pending() {
                    refuse(
                        step,
                        &["count"],
                        "`count` goes with a kind, not with one object",
                    )?;
                }
                Ok(Condition::Objects {
                    target: *target,
                    count: context::count(step)?,
                    matcher,
                })
            }
        }
    }

    /// Reads the target of a `pod` step: `NAME`, `NAMESPACE/NAME`, a target, or `pods` with a
    /// selector.
    fn pods(&self, item: Item<'_>, step: Item<'_>) -> Parsed<Target> {
        let text = item.text()?;
        let pod = self.kind("pod", &item.at())?;
        let is_pod = |kind| self.kinds.resolve(kind) == Some(&pod);
        let (namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [name] if step.get("selector").is_none() => {
                (step.optional("namespace", Item::text)?, name)
            }
            [namespace, name] if !is_pod(namespace) && !is_pod(name) => {
                (Some(namespace.into()), name)
            }
            _ => {
                let target = self.target(item, step)?;
                return if target.kind == pod {
                    Ok(target)
                } else {
                    Err(item.expected("the name of a pod"))
                };
            }
        };
        names::check(&pod, namespace.as_deref(), Some(name), &item.at())?;
        Ok(Target {
            kind: pod,
            namespace,
            name: Some(name.into()),
            selector: None,
            at: item.at(),
        })
    }

    fn set(&self, item: Item<'_>, with: Item<'_>) -> Parsed<Action> {
        let service = self.service(item)?;
        let keeps_state = self.stand_ins.contains_key(&service) || item.is_pending();
        if with.is_pending() || (keeps_state && !with.is_list()) {
            Ok(Action::SetState {
                service,
                with: with.located(with.object()?),
            })
        } else {
            Ok(Action::SetMocks {
                service,
                mocks: traffic::mocks(with)?,
            })
        }
    }
}

/// The one key that says what a step does, once the other keys are known to go with it.
fn leading_entry(step: Item<'_>) -> Parsed<&Entry> {
    let entries = step
        .entries()
        .map_err(|_| step.expected("a step, such as `expect: pod/a`"))?;
    let mut leads = entries
        .filter_map(|(entry, _)| Some((entry, STEPS.iter().find(|(key, _)| *key == entry.key)?.1)));
    let Some((lead, options)) = leads.next() else {
        let is_option = |key: &str| {
            key == "description" || STEPS.iter().any(|(_, options)| options.contains(&key))
        };
        return Err(
            match step
                .node
                .entries()
                .iter()
                .find(|entry| !is_option(&entry.key))
            {
                Some(entry) => Problem::unknown(
                    &step.key_at(entry),
                    "step",
                    &entry.key,
                    STEPS.iter().map(|(key, _)| *key),
                ),
                None => step
                    .problem("this step does nothing")
                    .help("if it belongs to the step above, remove its `-`"),
            },
        );
    };
    if let Some((second, _)) = leads.next() {
        return Err(Problem::new(
            &step.key_at(second),
            format!("`{}` and `{}` are two steps", lead.key, second.key),
        )
        .help("start each step with `-`; fields of an object go under `to` or `with`"));
    }
    step.with_keys(&[&[lead.key.as_str()], options, &["description"]].concat())?;
    // An option left empty would silently weaken its step.
    match step.entries()?.find(|(_, value)| value.is_null()) {
        Some((entry, _)) => Err(Problem::new(
            &step.key_at(entry),
            format!("`{}` has no value", entry.key),
        )
        .help(
            "check the indentation below it, and put a value that starts with `!` or `#` in quotes",
        )),
        None => Ok(lead),
    }
}

fn refuse(step: Item<'_>, keys: &[&str], help: &str) -> Parsed<()> {
    match keys.iter().find_map(|key| step.node.entry(key)) {
        Some(entry) => Err(Problem::new(
            &step.key_at(entry),
            format!("`{}` has no meaning here", entry.key),
        )
        .help(help)),
        None => Ok(()),
    }
}

fn expectation(condition: Condition, step: Item<'_>) -> Parsed<Action> {
    let within = step
        .optional("within", Item::duration)?
        .unwrap_or(DEFAULT_WITHIN);
    Ok(Action::Expect(Expect {
        condition,
        within,
        lasting: step.optional("for", Item::duration)?,
    }))
}

fn operator(item: Item<'_>) -> Parsed<()> {
    if item.node.as_str() == Some("operator") {
        Ok(())
    } else {
        Err(item.expected("`operator`"))
    }
}

/// The name under which an object is remembered.
fn variable(item: Item<'_>) -> Parsed<String> {
    let name = item.text()?;
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier {
        Err(item.expected("a name that CEL can use: letters, digits and `_`"))
    } else if ["self", "true", "false", "null", "in"].contains(&name.as_str()) {
        Err(item.problem(format!("`{name}` already has a meaning in CEL")))
    } else {
        Ok(name)
    }
}

/// The value of a leading key in a few words.
fn summary(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(summary).collect::<Vec<_>>().join(", "),
        Value::Object(_) => {
            let name = value["metadata"]["name"]
                .as_str()
                .or(value["metadata"]["generateName"].as_str());
            let kind = value["kind"].as_str().unwrap_or_default().to_lowercase();
            name.map_or_else(|| kind.clone(), |name| format!("{kind}/{name}"))
        }
        other => other.to_string(),
    }
}
