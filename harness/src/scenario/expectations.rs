//! Reads what `expect` and `absent` wait for.

use serde_json::json;

use super::{
    Action, Condition, Count, DEFAULT_WITHIN, Expect, Parsed, Subject, context::Context,
    item::Item, shape::Side,
};

impl Context {
    pub fn condition(&self, item: Item<'_>, step: Item<'_>) -> Parsed<Condition> {
        match item.node.as_str() {
            Some("requests") => return self.sent(step),
            // A kind or a stand-in of this name keeps it, unless the step looks for a text.
            Some(name @ "logs")
                if step.get("contains").is_some()
                    || (self.kinds.resolve(name).is_none()
                        && !self.stand_ins.contains_key(name)) =>
            {
                return logs(step);
            }
            _ => {}
        }
        let subject = self.subject(item, step)?;
        step.refuse(&["when"], "`when` goes with `expect: requests`")?;
        step.refuse(&["inOrder"], "`inOrder` goes with `expect: requests`")?;
        step.refuse(&["contains"], "`contains` goes with `expect: logs`")?;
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
                    step.refuse(&["count"], "`count` goes with a kind, not with one object")?;
                }
                Ok(Condition::Objects {
                    target: *target,
                    count: Count::of_step(step)?,
                    matcher,
                })
            }
        }
    }

    /// Reads `expect: requests`.
    fn sent(&self, step: Item<'_>) -> Parsed<Condition> {
        step.refuse(
            &["to", "cel", "contains", "selector", "namespace"],
            "`expect: requests` takes `when` and `count`, or `inOrder`",
        )?;
        let Some(order) = step.get("inOrder") else {
            return Ok(Condition::Requests {
                when: self.when(step)?,
                count: Count::of_step(step)?,
            });
        };
        step.refuse(&["when", "count"], "with `inOrder`, count in another step")?;
        if order.is_pending() {
            return Ok(Condition::Order(Vec::new()));
        } else if order.items().count() < 2 {
            return Err(order
                .problem("an order needs two requests or more")
                .help("for one, write `when`"));
        }
        let rules = order.items().map(|rule| self.requests(rule));
        Ok(Condition::Order(rules.collect::<Parsed<_>>()?))
    }
}

fn logs(step: Item<'_>) -> Parsed<Condition> {
    step.refuse(
        &[
            "to",
            "cel",
            "when",
            "inOrder",
            "selector",
            "namespace",
            "in",
        ],
        "`expect: logs` takes `contains` and `count`",
    )?;
    let contains = step.need("contains")?;
    let parts: Vec<_> = contains.items().map(Item::part).collect::<Parsed<_>>()?;
    if parts.is_empty() || parts.iter().any(|part| part.contains('\n')) {
        return Err(contains.expected("a text within one line, or a list of such texts"));
    }
    Ok(Condition::Logs {
        parts: contains.located(parts),
        count: Count::of_step(step)?,
    })
}

pub(super) fn expectation(condition: Condition, step: Item<'_>) -> Parsed<Action> {
    let within = step.optional("within", Item::duration)?;
    let is_an_upper_limit = match &condition {
        Condition::Requests { count, .. } | Condition::Logs { count, .. } => {
            count.as_ref().is_some_and(|count| count.min == 0)
        }
        _ => false,
    };
    // Such a limit holds at once, so `within` can only mean how long it is watched.
    let watched = within.filter(|within| is_an_upper_limit && !within.is_zero());
    Ok(Action::Expect(Expect {
        condition,
        within: within.unwrap_or(DEFAULT_WITHIN),
        lasting: step.optional("for", Item::duration)?.or(watched),
    }))
}
