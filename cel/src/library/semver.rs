//! Kubernetes' functions of semantic versions.
//!
//! Follows `k8s.io/apiserver/pkg/cel/library/semverlib.go`.

use crate::failure::{Outcome, fail};
use crate::opaque::Opaque;
use crate::scalars::semver::Version;
use crate::value::Val;

/// Calls a function of versions. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    let number = |value, index: usize| Some(Ok(Val::Int(version(value)?.numbers[index] as i64)));
    match (name, arguments) {
        ("isSemver", [Val::String(text), rest @ ..]) => Some(Ok(parse(text, rest).is_ok().into())),
        ("semver", [Val::String(text), rest @ ..]) => Some(
            parse(text, rest)
                .map(|version| Opaque::Semver(version).into())
                .or_else(fail),
        ),
        ("major", [value]) => number(value, 0),
        ("minor", [value]) => number(value, 1),
        ("patch", [value]) => number(value, 2),
        (_, [one, other]) => super::compare(name, version(one)?.cmp(version(other)?)).map(Ok),
        _ => None,
    }
}

/// Parses a version, normalizing it first if the optional argument in `rest` is true.
fn parse(text: &str, rest: &[Val]) -> Result<Version, String> {
    if matches!(rest, [Val::Bool(true)]) {
        Version::parse_normalized(text)
    } else {
        Version::parse(text)
    }
}

fn version(value: &Val) -> Option<&Version> {
    match value {
        Val::Opaque(opaque) if let Opaque::Semver(version) = &**opaque => Some(version),
        _ => None,
    }
}
