//! `containers`: what `exec` and `log` are answered with.

use serde_json::Value;
use understudy_apiserver::internal::LabelSelector;

use super::{NameRule, Parsed, item::Item, name_matches, selector::selector};
use crate::model::{ExecResult, json::meta};

pub(super) const CONTAINER_KEYS: &[&str] = &[
    "description",
    "pod",
    "selector",
    "namespace",
    "container",
    "command",
    "stdout",
    "stderr",
    "exit",
    "log",
];

/// The answers of some containers. In names and in the command, `*` stands for any text.
#[derive(Clone, Debug)]
pub struct ContainerRule {
    pod: Option<String>,
    selector: Option<String>,
    namespace: Option<String>,
    container: Option<String>,
    command: Command,
    /// The answer to an `exec`, unless the rule is for `log` alone.
    pub(crate) exec: Option<ExecResult>,
    pub log: Option<String>,
}

#[derive(Clone, Debug)]
enum Command {
    Any,
    /// A pattern for the arguments, joined by spaces.
    Line(String),
    /// A pattern for each argument.
    Arguments(Vec<String>),
}

impl ContainerRule {
    /// Whether the rule is about this container of this pod.
    pub fn covers(&self, pod: &Value, container: &str) -> bool {
        let labels = &pod["metadata"]["labels"];
        let selects = |selector: &str| {
            LabelSelector::parse(selector)
                .is_ok_and(|selector| selector.matches(&|key| labels[key].as_str()))
        };
        let names = [
            (&self.pod, meta(pod, "name")),
            (&self.namespace, meta(pod, "namespace")),
            (&self.container, container),
        ];
        names
            .iter()
            .all(|(pattern, name)| pattern.as_ref().is_none_or(|it| name_matches(it, name)))
            && self.selector.as_deref().is_none_or(selects)
    }

    pub fn runs(&self, arguments: &[&str]) -> bool {
        match &self.command {
            Command::Any => true,
            Command::Line(pattern) => name_matches(pattern, &arguments.join(" ")),
            Command::Arguments(patterns) => {
                patterns.len() == arguments.len()
                    && patterns
                        .iter()
                        .zip(arguments)
                        .all(|(it, argument)| name_matches(it, argument))
            }
        }
    }

    /// The texts that the rule answers with.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let printed = self.exec.iter().flat_map(|it| [&it.stdout, &it.stderr]);
        printed.chain(&self.log).map(String::as_str)
    }
}

/// The rules in one file of a scenario.
pub(super) fn rules(item: Item<'_>) -> Parsed<Vec<ContainerRule>> {
    item.items().map(rule).collect()
}

fn rule(item: Item<'_>) -> Parsed<ContainerRule> {
    item.with_keys(CONTAINER_KEYS)?.with_values()?;
    let has_any = |keys: &[&str]| keys.iter().any(|key| item.get(key).is_some());
    if !has_any(&["pod", "selector"]) {
        return Err(item
            .problem("this rule names no pod")
            .help("give it a `pod` or a `selector`; `pod: \"*\"` stands for all"));
    }
    let answers_exec = has_any(&["command", "stdout", "stderr", "exit"]);
    if !answers_exec && !has_any(&["log"]) {
        return Err(item
            .problem("this rule answers nothing")
            .help("give it a `command`, `stdout`, `stderr` or `exit` for `exec`, or a `log`"));
    }
    let name = |key: &str, rule: NameRule| {
        item.optional(key, |name| {
            let text = name.text()?;
            rule.check(&text, key, &name.at()).map(|()| text)
        })
    };
    let exit = |code: Item<'_>| {
        code.count()
            .map_err(|_| code.expected("an exit code from 0 to 255"))
    };
    let exec = ExecResult {
        stdout: item.optional("stdout", output)?.unwrap_or_default(),
        stderr: item.optional("stderr", output)?.unwrap_or_default(),
        exit: item.optional("exit", exit)?.unwrap_or_default(),
    };
    Ok(ContainerRule {
        pod: name("pod", NameRule::Subdomain)?,
        selector: item.optional("selector", selector)?,
        namespace: name("namespace", NameRule::Label)?,
        container: name("container", NameRule::Label)?,
        command: item.optional("command", command)?.unwrap_or(Command::Any),
        exec: answers_exec.then_some(exec),
        log: item.optional("log", output)?,
    })
}

fn command(item: Item<'_>) -> Parsed<Command> {
    if !item.is_list() {
        return item.text().map(Command::Line);
    }
    let arguments: Vec<_> = item.items().map(Item::text).collect::<Parsed<_>>()?;
    if arguments.is_empty() {
        return Err(item
            .problem("no command is empty")
            .help("leave `command` out to answer any"));
    }
    Ok(Command::Arguments(arguments))
}

/// A scalar as it is written, and a map or a list as JSON.
fn output(item: Item<'_>) -> Parsed<String> {
    if item.is_map() || item.is_list() {
        Ok(item.json().to_string())
    } else {
        item.text()
    }
}
