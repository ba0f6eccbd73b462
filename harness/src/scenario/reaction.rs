//! `reactions`: writes that stand in for somebody else's controller or for a sidecar.

use std::{borrow::Cow, sync::Arc, time::Duration};

use serde_json::Value;
use understudy_yaml::{Content, Node};

use super::{
    Action, Cel, Parsed, Target,
    context::{self, Context},
    item::Item,
    template::{self, Template},
};
use crate::model::{Located, Location};

pub(super) const REACTION_KEYS: &[&str] = &[
    "description",
    "to",
    "selector",
    "namespace",
    "in",
    "cel",
    "after",
    "patch",
    "status",
];

/// Writes to an object once for each time that it comes to match.
#[derive(Clone, Debug)]
pub struct Reaction {
    pub target: Target,
    /// The `in` key: one of the scenario's further clusters.
    pub cluster: Option<String>,
    pub cel: Vec<Cel>,
    /// How long an object must have matched.
    pub after: Duration,
    /// A patch, a status or both, with placeholders where `${CEL}` stands. Send what
    /// [`resolve`](Self::resolve) returns instead.
    pub writes: Vec<Action>,
    pub at: Location,
    pub(super) template: Option<Template>,
}

impl Reaction {
    /// The writes with every `${CEL}` replaced by what `evaluate` makes of it.
    pub fn resolve(
        &self,
        evaluate: &mut dyn FnMut(&str) -> Result<Value, String>,
    ) -> Result<Cow<'_, [Action]>, Located<String>> {
        let Some(template) = &self.template else {
            return Ok(Cow::Borrowed(&self.writes));
        };
        template.resolve(evaluate, |context, item| {
            context.reaction_writes(&self.target, item).map(Cow::Owned)
        })
    }
}

impl Context {
    pub fn reaction(self: &Arc<Self>, item: Item<'_>) -> Parsed<Reaction> {
        item.with_keys(REACTION_KEYS)?.with_values()?;
        let (writes, others): (Vec<_>, Vec<_>) = item
            .node
            .entries()
            .iter()
            .cloned()
            .partition(|entry| matches!(entry.key.as_str(), "patch" | "status"));
        let mut fixed = others.iter().filter(|entry| entry.key != "description");
        if let Some(entry) = fixed.find(|entry| template::occurs(&entry.value)) {
            return Err(item
                .child(&entry.value)
                .problem(format!(
                    "a reaction's `{}` cannot have `${{CEL}}`",
                    entry.key
                ))
                .help("only its `patch` and its `status` can"));
        }
        let to = item.need("to")?;
        let target = self.target(to, item)?;
        let writes = Node {
            content: Content::Map(writes),
            span: item.node.span.clone(),
        };
        let (writes, template) = Template::read(self, item.child(&writes), |writes| {
            self.reaction_writes(&target, writes)
        })?;
        Ok(Reaction {
            target,
            cluster: item.optional("in", |name| self.cluster(&name.text()?, &name.at()))?,
            cel: item.list("cel").map(context::cel).collect::<Parsed<_>>()?,
            after: item.optional("after", Item::duration)?.unwrap_or_default(),
            writes,
            at: to.at(),
            template,
        })
    }

    fn reaction_writes(&self, target: &Target, item: Item<'_>) -> Parsed<Vec<Action>> {
        let patch = item.optional("patch", |with| self.patch(target.clone(), with))?;
        let status = item.optional("status", |with| self.status(target.clone(), with))?;
        if patch.is_none() && status.is_none() {
            return Err(item
                .problem("this reaction does nothing")
                .help("give it a `patch` or a `status`"));
        }
        Ok(patch.into_iter().chain(status).collect())
    }
}
