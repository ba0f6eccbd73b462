//! The functions that exist, and the types that they take.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Val;

/// A type in a signature: `int`, `A`, `list<A>`.
#[derive(Clone)]
pub(super) struct TypePattern {
    pub name: &'static str,
    pub parameters: Vec<TypePattern>,
}

pub(super) struct Overload {
    pub member: bool,
    /// Whether the rules of a CRD may use this overload.
    pub in_rules: bool,
    pub arguments: Vec<TypePattern>,
    pub result: TypePattern,
}

const TABLE: &str = include_str!("signatures.txt");

fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = TABLE
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(' '));
    lines.flat_map(|(names, types)| names.split(',').map(move |name| (name, types)))
}

/// The name without its marks, whether it is a member, and whether rules may use it.
fn marks(marked: &'static str) -> (&'static str, bool, bool) {
    let unmarked = marked.strip_prefix('!').filter(|rest| *rest != "_");
    let name = unmarked.unwrap_or(marked);
    (
        name.trim_start_matches('.'),
        name.starts_with('.'),
        unmarked.is_none(),
    )
}

pub(super) fn overloads(name: &str) -> &'static [Overload] {
    static OVERLOADS: LazyLock<BTreeMap<&str, Vec<Overload>>> = LazyLock::new(|| {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (marked, types) in lines() {
            let (name, member, in_rules) = marks(marked);
            for choice in types
                .split(' ')
                .find(|text| text.contains('|'))
                .unwrap_or_default()
                .split('|')
            {
                let chosen = types.split(' ').map(|text| {
                    if text == "T" || text.contains('|') {
                        choice
                    } else {
                        text
                    }
                });
                let mut arguments: Vec<TypePattern> = chosen.map(shape).collect();
                let result = arguments.remove(arguments.len() - 1);
                all.entry(name).or_default().push(Overload {
                    member,
                    in_rules,
                    arguments,
                    result,
                });
            }
        }
        all
    });
    OVERLOADS.get(name).map_or(&[], Vec::as_slice)
}

fn shape(text: &'static str) -> TypePattern {
    let Some((name, inner)) = text.split_once('<') else {
        return TypePattern {
            name: text,
            parameters: Vec::new(),
        };
    };
    let inner = &inner[..inner.len() - 1];
    TypePattern {
        name,
        parameters: inner
            .splitn(if name == "map" { 2 } else { 1 }, ',')
            .map(shape)
            .collect(),
    }
}

/// The outermost type that every overload of a function gives, such as `string` or `list`.
pub fn result_type(name: &str) -> Option<&'static str> {
    let result = overloads(name).first()?.result.name;
    let is_fixed = !matches!(result, "A" | "B" | "dyn");
    (is_fixed
        && overloads(name)
            .iter()
            .all(|overload| overload.result.name == result))
    .then_some(result)
}

pub(super) fn is_defined(name: &str) -> bool {
    !overloads(name).is_empty()
}

/// Whether some overload takes these values, judged by their outermost types.
pub(super) fn accepts(name: &str, member: bool, arguments: &[Val]) -> bool {
    let fits = |(shape, value): (&TypePattern, &Val)| {
        matches!(shape.name, "A" | "B" | "dyn") || shape.name == value.type_name()
    };
    overloads(name).iter().any(|overload| {
        overload.member == member
            && overload.arguments.len() == arguments.len()
            && overload.arguments.iter().zip(arguments).all(fits)
    })
}
