//! Reads label selectors, and refuses one that no object can meet.

use std::collections::BTreeMap;

use understudy_apiserver::internal::LabelSelector;

use super::{Parsed, item::Item, template::PENDING};

/// A label selector, written as kubectl's `-l`, as a map of labels, or as a `LabelSelector`.
pub(super) fn selector(item: Item<'_>) -> Parsed<String> {
    let equalities = |labels: Item<'_>| -> Parsed<Vec<String>> {
        Ok(labels
            .texts()?
            .into_iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect())
    };
    let terms = if !item.is_map() {
        vec![item.text()?]
    } else if item
        .get("matchLabels")
        .or(item.get("matchExpressions"))
        .is_none()
    {
        equalities(item)?
    } else {
        let labels = item
            .with_keys(&["matchLabels", "matchExpressions"])?
            .optional("matchLabels", equalities)?;
        labels
            .into_iter()
            .flatten()
            .map(Ok)
            .chain(item.list("matchExpressions").map(requirement))
            .collect::<Parsed<_>>()?
    };
    let text = terms.join(",");
    if text.contains(PENDING) {
        return Ok(text);
    }
    LabelSelector::parse(&text)
        .map_err(|cause| item.problem(format!("invalid selector: {cause}")))?;
    match contradicted_key(&text) {
        Some(key) => Err(item
            .problem(format!("no value of `{key}` meets this selector"))
            .help(format!(
                "all of its terms must hold; for one of several values, write `{key} in (a,b)`"
            ))),
        None => Ok(text),
    }
}

/// A key of a valid selector whose terms cannot all hold.
fn contradicted_key(selector: &str) -> Option<&str> {
    let mut is_in_set = false;
    let terms = selector.split(|c| {
        is_in_set = c == '(' || (is_in_set && c != ')');
        c == ',' && !is_in_set
    });
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for term in terms.filter(|term| !term.contains(['<', '>'])) {
        by_key.entry(words(term).next()?).or_default().push(term);
    }
    let can_hold = |terms: &[&str]| {
        let text = terms.join(",");
        // No term names `*`, which so stands for all other values.
        let mut values = words(&text).chain(["", "*"]).map(Some).chain([None]);
        LabelSelector::parse(&text)
            .is_ok_and(|selector| values.any(|value| selector.matches(&|_| value)))
    };
    by_key
        .into_iter()
        .find(|(_, terms)| !can_hold(terms))
        .map(|(key, _)| key)
}

fn words(terms: &str) -> impl Iterator<Item = &str> {
    terms
        .split(|c: char| c.is_whitespace() || "=!(),".contains(c))
        .filter(|word| !word.is_empty())
}

fn requirement(item: Item<'_>) -> Parsed<String> {
    const OPERATORS: [(&str, (&str, &str)); 4] = [
        ("In", ("", "in")),
        ("NotIn", ("", "notin")),
        ("Exists", ("", "")),
        ("DoesNotExist", ("!", "")),
    ];
    let key = item
        .with_keys(&["key", "operator", "values"])?
        .need("key")?
        .text()?;
    let values: Vec<_> = item.list("values").map(Item::text).collect::<Parsed<_>>()?;
    Ok(match item.need("operator")?.word("operator", &OPERATORS)? {
        (prefix, "") => format!("{prefix}{key}"),
        (_, operator) => format!("{key} {operator} ({})", values.join(",")),
    })
}
