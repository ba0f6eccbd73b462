//! Field selectors, parsed with the grammar and the error texts of Kubernetes'
//! `fields.ParseSelector`.
//!
//! Follows `k8s.io/apimachinery/pkg/fields/selector.go`.

/// Comparisons that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSelector(Vec<Term>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Term {
    label: String,
    equal: bool,
    value: String,
}

impl FieldSelector {
    /// Reads the text of a `fieldSelector` parameter.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut escaped = false;
        let separates = |c| {
            let separates = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            separates
        };
        let mut parts: Vec<&str> = text
            .split(separates)
            .filter(|part| !part.is_empty())
            .collect();
        parts.sort_unstable();
        let mut terms = Vec::new();
        for part in parts {
            let (label, operator, value) = split(part)
                .ok_or_else(|| format!("invalid selector: '{text}'; can't understand '{part}'"))?;
            let value = unescape(value)?;
            if !(label.is_empty() && value.is_empty()) {
                terms.push(Term {
                    label: label.into(),
                    equal: operator != "!=",
                    value,
                });
            }
        }
        Ok(Self(terms))
    }

    /// Selects one name.
    pub fn name(name: &str) -> Self {
        Self(vec![Term {
            label: "metadata.name".into(),
            equal: true,
            value: name.into(),
        }])
    }

    /// Whether the selector selects everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The fields that the selector compares.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|term| term.label.as_str())
    }

    /// The value that `label` must have, if there is one.
    pub fn required(&self, label: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|term| term.equal && term.label == label)
            .map(|term| term.value.as_str())
    }

    /// Whether an object is selected, given a test of whether its field has a value.
    pub fn matches(&self, has: &mut dyn FnMut(&str, &str) -> bool) -> bool {
        self.0
            .iter()
            .all(|term| has(&term.label, &term.value) == term.equal)
    }
}

fn split(term: &str) -> Option<(&str, &str, &str)> {
    term.char_indices().find_map(|(at, _)| {
        let operator = ["!=", "==", "="]
            .into_iter()
            .find(|operator| term[at..].starts_with(operator))?;
        Some((&term[..at], operator, &term[at + operator.len()..]))
    })
}

fn unescape(text: &str) -> Result<String, String> {
    let mut value = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        value.push(match c {
            '\\' => match chars.next() {
                Some(c @ ('\\' | ',' | '=')) => c,
                other => {
                    return Err(format!(
                        "invalid field selector: invalid escape sequence: \\{}",
                        String::from_iter(other)
                    ));
                }
            },
            ',' | '=' => {
                return Err(format!(
                    "invalid field selector: unescaped character in value: {}",
                    c as u32
                ));
            }
            c => c,
        });
    }
    Ok(value)
}
