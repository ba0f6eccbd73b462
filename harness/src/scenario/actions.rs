//! Reads steps.

use std::sync::Arc;

use serde_json::Value;
use understudy_yaml::Entry;

use super::{
    Action, Command, Condition, Parsed, PodState, Problem, Signal, Step, Target,
    context::Context,
    expectations::expectation,
    item::{Item, is_identifier},
    names,
    template::Template,
    traffic,
};

/// Each step's leading key, with the keys that may follow it.
pub(super) const STEPS: &[(&str, &[&str])] = &[
    ("apply", &["refused", "in"]),
    ("patch", &["with", "refused", "selector", "namespace", "in"]),
    (
        "status",
        &["with", "refused", "selector", "namespace", "in"],
    ),
    (
        "delete",
        &["cascade", "refused", "selector", "namespace", "in"],
    ),
    (
        "expect",
        &[
            "to",
            "cel",
            "count",
            "when",
            "inOrder",
            "contains",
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
    (
        "fault",
        &[
            "when",
            "times",
            "for",
            "fromStart",
            "target",
            "selector",
            "back",
            "in",
        ],
    ),
    ("hold", &["when", "in"]),
    ("release", &["in"]),
    ("call", &["path", "method", "headers", "body", "to", "cel"]),
    ("freeze", &["in"]),
    ("thaw", &["in"]),
    ("stop", &["signal"]),
    ("start", &["with", "command"]),
    ("restart", &["with", "command", "signal"]),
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
        let (action, template) = Template::read(self, item, |step| self.action(step))?;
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
        let signal = || -> Parsed<Signal> {
            operator(value)?;
            let signal = step.optional("signal", |item| item.word("signal", Signal::WORDS))?;
            Ok(signal.unwrap_or(Signal::Kill))
        };
        Ok(match lead.key.as_str() {
            "apply" | "patch" | "status" | "delete" => self.write(&lead.key, value, step)?,
            "expect" => expectation(self.condition(value, step)?, step)?,
            "absent" => expectation(Condition::Absent(self.target(value, step)?), step)?,
            "remember" => Action::Remember {
                target: self.target(value, step)?,
                name: variable(step.need("as")?)?,
            },
            "advance" => Action::Advance(value.duration()?),
            "fault" => self.fault(value, step)?,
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
            "stop" => Action::Stop(signal()?),
            "start" | "restart" => Action::Start {
                signal: signal()?,
                settings: step.optional("with", |with| self.settings(with))?,
                command: step.optional("command", command)?,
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
    step.with_keys(&[&[lead.key.as_str()], options, &["description"]].concat())?
        .with_values()?;
    Ok(lead)
}

fn operator(item: Item<'_>) -> Parsed<()> {
    if item.node.as_str() == Some("operator") {
        Ok(())
    } else {
        Err(item.expected("`operator`"))
    }
}

fn command(item: Item<'_>) -> Parsed<Command> {
    let text = item.text().map_err(|_| item.expected("a shell command"))?;
    match text.trim() {
        "" => Err(item.problem("the command is empty")),
        // The shell would run whatever text the cluster holds.
        _ if item.is_pending() => Err(item
            .problem("a `command` cannot have `${CEL}`")
            .help("pass values under `with`; for the shell's own `${`, write `$${`")),
        "default" => Ok(Command::Default),
        _ => Ok(Command::Shell(text)),
    }
}

/// The name under which an object is remembered.
fn variable(item: Item<'_>) -> Parsed<String> {
    let name = item.text()?;
    if !is_identifier(&name) {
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
