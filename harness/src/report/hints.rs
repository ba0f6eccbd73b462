//! Suggests the typing mistake that may lie behind a failure.

use serde_json::Value;

use crate::{
    model::outcome::{Cause, Failure, Mismatch},
    scenario::nearest,
};

/// The likely fix, if the scenario looks mistyped.
pub(super) fn hint(failure: &Failure) -> Option<String> {
    failure
        .mismatches
        .iter()
        .find_map(lost_quotes)
        .or_else(|| misspelt_key(failure))
}

/// The hint for a string that lost its quotes: `status: True` against `"True"`, or `version: 16`
/// against `"16"`.
fn lost_quotes(
    Mismatch {
        expected, actual, ..
    }: &Mismatch,
) -> Option<String> {
    let is_same_text = actual
        .strip_prefix('"')?
        .strip_suffix('"')?
        .eq_ignore_ascii_case(expected);
    is_same_text.then(|| format!("the field is a string, so write it in quotes: {actual}"))
}

/// The hint for a key that the object lacks, where it has one of nearly that name.
fn misspelt_key(failure: &Failure) -> Option<String> {
    let in_cel = if let Cause::MissingKey(key) = &failure.cause {
        Some(key.as_str())
    } else {
        None
    };
    let unset = failure
        .mismatches
        .iter()
        .filter(|mismatch| mismatch.actual == "unset");
    let mut keys = Vec::new();
    collect_keys(failure.actual.as_ref()?, &mut keys);
    in_cel
        .into_iter()
        .chain(unset.filter_map(|mismatch| mismatch.path.rsplit('.').next()))
        .find_map(|missing| {
            let is_slip = |key: &&str| (1..=2).contains(&strsim::osa_distance(key, missing));
            let key = nearest(missing, keys.iter().copied()).filter(is_slip)?;
            Some(format!("there is no `{missing}`; did you mean `{key}`?"))
        })
}

fn collect_keys<'a>(value: &'a Value, keys: &mut Vec<&'a str>) {
    for (key, field) in value.as_object().into_iter().flatten() {
        keys.push(key);
        collect_keys(field, keys);
    }
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| collect_keys(item, keys));
}
