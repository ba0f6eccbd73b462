//! Reads the top-level keys of a scenario that hold no steps and no rules about requests.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::{Value, json};

use super::{
    Allow, Given, Mask, NameRule, Parsed, Problem, Scenario, context::Context, item::Item, traffic,
};

pub(super) const EXPLORE_KEYS: &[&str] = &["allow", "recreate"];
pub(super) const ALLOW_KEYS: &[&str] = &["target", "selector", "path", "reason"];
pub(super) const MASK_KEYS: &[&str] = &["pattern", "as"];

pub(super) fn given(item: Item<'_>, context: &Context) -> Parsed<Vec<Given>> {
    let Some(cluster) = item.get("in") else {
        return Ok(context
            .manifests(item)?
            .into_iter()
            .map(|manifest| Given {
                manifest,
                cluster: None,
            })
            .collect());
    };
    let cluster = Some(context.cluster(&cluster.text()?, &cluster.at())?);
    let items = item.with_keys(&["in", "given"])?.need("given")?.items();
    let manifests = items
        .map(|item| context.manifests(item))
        .collect::<Parsed<Vec<_>>>()?;
    Ok(manifests
        .into_iter()
        .flatten()
        .map(|manifest| Given {
            manifest,
            cluster: cluster.clone(),
        })
        .collect())
}

/// Where `given` has an object twice, the later takes the place of the earlier.
pub(super) fn drop_overridden(scenario: &mut Scenario) {
    let mut places = BTreeMap::new();
    for given in std::mem::take(&mut scenario.given) {
        let kind = &given.manifest.kind;
        let metadata = &given.manifest.object["metadata"];
        let namespace = metadata["namespace"]
            .as_str()
            .unwrap_or(&scenario.namespace);
        let key = metadata["name"].as_str().map(|name| {
            (
                given.cluster.clone(),
                format!(
                    "{}.{}/{}/{name}",
                    kind.plural,
                    kind.group,
                    if kind.namespaced { namespace } else { "" }
                ),
            )
        });
        let end = scenario.given.len();
        match key.map_or(end, |key| *places.entry(key).or_insert(end)) {
            place if place < end => scenario.given[place] = given,
            _ => scenario.given.push(given),
        }
    }
}

pub(super) fn read_services(
    services: Item<'_>,
    context: &Context,
    scenario: &mut Scenario,
) -> Parsed<()> {
    for (entry, item) in services.entries()? {
        context.stand_in(&entry.key, &services.key_at(entry))?;
        let mut value = scenario
            .services
            .remove(&entry.key)
            .map_or(json!({}), |state| state.value);
        if !item.is_null() {
            overlay(&mut value, item.json());
        }
        scenario
            .services
            .insert(entry.key.clone(), item.located(value));
    }
    Ok(())
}

pub(super) fn read_mocks(mocks: Item<'_>, scenario: &mut Scenario) -> Parsed<()> {
    for (entry, item) in mocks.entries()? {
        if entry.key.is_empty()
            || !entry
                .key
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        {
            return Err(
                Problem::new(&mocks.key_at(entry), "a mock's name becomes a host name")
                    .help("use letters, digits and `-`"),
            );
        }
        scenario
            .mocks
            .entry(entry.key.clone())
            .or_default()
            .splice(..0, traffic::mocks(item)?);
    }
    Ok(())
}

/// Merges maps key by key, where `null` removes a key of `base`. Anything else replaces.
pub(super) fn overlay(base: &mut Value, top: Value) {
    let (Value::Object(fields), Value::Object(_)) = (&mut *base, &top) else {
        return *base = top;
    };
    let Value::Object(top) = top else { return };
    for (key, value) in top {
        if !value.is_null() || fields.remove(&key).is_none() {
            overlay(fields.entry(key).or_insert(Value::Null), value);
        }
    }
}

/// The name of a namespace or a cluster.
pub(super) fn label(item: Item<'_>) -> Parsed<String> {
    let name = item.text()?;
    if NameRule::Label.admits(&name) {
        Ok(name)
    } else {
        Err(item.expected("a name of lower-case letters, digits and `-`"))
    }
}

pub(super) fn mask(item: Item<'_>) -> Parsed<Mask> {
    let pattern = item.with_keys(MASK_KEYS)?.need("pattern")?;
    let regex = Regex::new(&pattern.text()?).map_err(|error| {
        let error = error.to_string();
        pattern.problem(format!(
            "invalid regular expression: {}",
            error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
        ))
    })?;
    if regex.is_match("") {
        return Err(pattern.problem("this pattern matches the empty text"));
    }
    Ok(Mask {
        pattern: regex,
        label: item.need("as")?.name()?,
    })
}

pub(super) fn allow(item: Item<'_>, context: &Context) -> Parsed<Allow> {
    item.with_keys(ALLOW_KEYS)?;
    let reason = item
        .optional("reason", Item::text)?
        .filter(|reason| !reason.trim().is_empty());
    Ok(Allow {
        target: context.subject(item.need("target")?, item)?,
        path: item.optional("path", Item::text)?,
        reason: reason.ok_or_else(|| {
            item.problem("`reason` is missing")
                .help("say why the difference is legitimate")
        })?,
        at: item.at(),
    })
}

/// Refuses `${mock(…)}` in a part that stays literal, where it would reach the operator as text.
pub(super) fn refuse_mock_url(item: Item<'_>) -> Parsed<()> {
    const CALL: &str = "${mock(";
    if !item.at().text().contains(CALL) {
        return Ok(());
    }
    Err(Problem::new(
        &item.at().narrow(CALL),
        "`${CEL}` is evaluated only in steps",
    )
    .help("write this in an `apply` step, or in the `with` of a `restart`"))
}
