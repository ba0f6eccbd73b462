//! Reads the steps that write: `apply`, `patch`, `status` and `delete`.

use serde_json::json;

use super::{
    Action, Cascade, Parsed, Problem, Refusal, Target,
    context::Context,
    item::Item,
    shape::{Shape, Side},
};

pub(super) const REFUSAL_KEYS: &[&str] = &["code", "message"];

impl Context {
    /// Reads the step whose leading `key` has this `value`.
    pub fn write(&self, key: &str, value: Item<'_>, step: Item<'_>) -> Parsed<Action> {
        let write = match key {
            "apply" => {
                let manifests = value.items().map(|item| self.manifests(item));
                Action::Apply(manifests.collect::<Parsed<Vec<_>>>()?.concat())
            }
            "patch" => self.patch(self.changed(value, step)?, step.need("with")?)?,
            "status" => self.status(self.changed(value, step)?, step.need("with")?)?,
            _ => Action::Delete {
                target: self.changed(value, step)?,
                cascade: step
                    .optional("cascade", |item| item.word("cascade", Cascade::WORDS))?
                    .unwrap_or(Cascade::Background),
            },
        };
        let Some(refusal) = step.optional("refused", refusal)?.flatten() else {
            return Ok(write);
        };
        if value.items().next().is_none() {
            return Err(value
                .problem("this check cannot fail")
                .help("there is no object to refuse"));
        }
        Ok(Action::Refused {
            write: Box::new(write),
            refusal,
        })
    }

    pub fn patch(&self, target: Target, with: Item<'_>) -> Parsed<Action> {
        self.check_fields(&target.kind, &with.json(), with, 0)?;
        self.refuse_status(&target, with)?;
        Ok(Action::Patch {
            target,
            with: with.object()?,
        })
    }

    pub fn status(&self, target: Target, with: Item<'_>) -> Parsed<Action> {
        self.refuse_whole_object(&target, with)?;
        self.check_fields(&target.kind, &json!({ "status": with.json() }), with, 1)?;
        Ok(Action::Status {
            target,
            with: with.object()?,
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
}

/// Reads `refused`. `true` stands for `{}`, and `false` for a write that must succeed.
fn refusal(item: Item<'_>) -> Parsed<Option<Refusal>> {
    match item.json().as_bool() {
        Some(false) => return Ok(None),
        None if item.is_map() => drop(item.with_keys(REFUSAL_KEYS)?.with_values()?),
        None if !item.is_pending() => return Err(item.expected("`{code, message}` or `true`")),
        _ => {}
    }
    let code = |item: Item<'_>| {
        let code = item.count::<u16>().ok();
        let code = code.filter(|code| (400..600).contains(code) || item.is_pending());
        let code = code.ok_or_else(|| item.expected("an HTTP status from 400 to 599"))?;
        Ok(item.located(code))
    };
    Ok(Some(Refusal {
        code: item.optional("code", code)?,
        message: item.optional("message", |item| Ok(item.located(item.part()?)))?,
        at: item.at(),
    }))
}
