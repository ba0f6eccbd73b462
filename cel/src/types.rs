//! Static types, each with a bound on the size of its values.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::signatures::TypePattern;

/// The size of what nothing bounds.
pub(super) const UNBOUNDED: u64 = u64::MAX;
const SCALARS: [&str; 6] = ["bool", "int", "uint", "double", "timestamp", "duration"];

/// A static type, with a bound on the size of its values.
#[derive(Clone)]
pub struct Type {
    /// The type's name as signatures spell it, or `object`.
    pub(super) name: &'static str,
    /// What messages call the type, where that is not its name.
    pub(super) label: Option<&'static str>,
    pub(super) parameters: Vec<Type>,
    pub(super) fields: Option<Arc<BTreeMap<String, Type>>>,
    /// The most bytes, items or entries that a value of the type has.
    pub(super) size: u64,
}

/// What the `A` and `B` of a signature stand for.
pub(super) type Bindings = BTreeMap<&'static str, Type>;

impl Type {
    /// A type without parameters, such as `int`.
    pub fn named(name: &'static str) -> Type {
        Type::of(name, Vec::new())
    }

    /// A type with parameters, such as a `list` of `int`.
    pub fn of(name: &'static str, parameters: Vec<Type>) -> Type {
        Type {
            name,
            label: None,
            parameters,
            fields: None,
            size: if SCALARS.contains(&name) {
                1
            } else {
                UNBOUNDED
            },
        }
    }

    /// The type of an object with these fields.
    pub fn object(fields: BTreeMap<String, Type>) -> Type {
        Type {
            fields: Some(Arc::new(fields)),
            ..Type::named("object")
        }
        .within(0)
    }

    /// This type, for values of at most `size` bytes, items or entries.
    pub fn within(self, size: u64) -> Type {
        Type { size, ..self }
    }

    /// This type, which messages call `label`.
    pub fn labelled(self, label: &'static str) -> Type {
        Type {
            label: Some(label),
            ..self
        }
    }

    /// The type of admission's `authorizer`, which also has the check of the request's own resource.
    pub fn authorizer() -> Type {
        let own = Type::named("ResourceCheck");
        Type {
            name: "Authorizer",
            ..Type::object([("requestResource".into(), own)].into())
        }
    }

    /// This type as Kubernetes declares a policy's variable of it: `dyn` for all but plain values
    /// and their lists and maps.
    pub fn declared(&self) -> Type {
        match self.name {
            "list" | "map" => Type::of(
                self.name,
                self.parameters.iter().map(Type::declared).collect(),
            ),
            "string" | "bytes" | "null" => Type::named(self.name),
            name if SCALARS.contains(&name) => Type::named(name),
            _ => Type::named("dyn"),
        }
    }

    /// The type's name outside the checker's own messages.
    pub fn go_name(&self) -> String {
        match self.name {
            "null" => "null_type".into(),
            "timestamp" => "google.protobuf.Timestamp".into(),
            "duration" => "google.protobuf.Duration".into(),
            "dyn" if self.label.is_some() => "google.protobuf.Any".into(),
            "list" | "map" => {
                let parameters: Vec<String> = self.parameters.iter().map(Type::go_name).collect();
                format!("{}({})", self.name, parameters.join(", "))
            }
            _ => self.to_string(),
        }
    }

    /// Whether the type has this name, whatever its parameters.
    pub fn is(&self, name: &str) -> bool {
        self.name == name
    }

    /// The same type, with nothing known of sizes.
    pub(super) fn unbounded(&self) -> Type {
        Type {
            label: self.label,
            fields: self.fields.clone(),
            ..Type::of(
                self.name,
                self.parameters.iter().map(Type::unbounded).collect(),
            )
        }
    }

    pub(super) fn parameter(&self, index: usize) -> Type {
        self.parameters
            .get(index)
            .cloned()
            .unwrap_or_else(|| Type::named("dyn"))
    }

    /// The type that covers both, if there is one. `any` is that of the items of an empty literal.
    pub(super) fn join(&self, other: &Type) -> Option<Type> {
        let is_nullable = |of: &Type| {
            matches!(of.name, "object" | "optional" | "timestamp" | "duration")
                || of.name.contains('.')
                || of.name.starts_with(char::is_uppercase)
        };
        let same_fields =
            self.fields.as_ref().map(Arc::as_ptr) == other.fields.as_ref().map(Arc::as_ptr);
        let joined = match (self.name, other.name) {
            ("any", _) => return Some(other.clone()),
            (_, "any") => return Some(self.clone()),
            ("dyn", _) => self.unbounded(),
            (_, "dyn") => other.unbounded(),
            ("null", _) if is_nullable(other) => other.clone(),
            (_, "null") if is_nullable(self) => self.clone(),
            (ours, theirs) if ours == theirs && same_fields => {
                let parameters = self
                    .parameters
                    .iter()
                    .zip(&other.parameters)
                    .map(|(a, b)| a.join(b));
                Type {
                    parameters: parameters.collect::<Option<_>>()?,
                    ..self.clone()
                }
            }
            _ => return None,
        };
        Some(joined.within(self.size.max(other.size)))
    }

    /// Whether the two are one type, as the items of a literal must be.
    pub(super) fn equals(&self, other: &Type) -> bool {
        let mut parameters = self.parameters.iter().zip(&other.parameters);
        self.is("any")
            || other.is("any")
            || (self.name, self.label) == (other.name, other.label)
                && parameters.all(|(ours, theirs)| ours.equals(theirs))
    }

    /// Whether a value of this type can be passed as `shape`.
    pub(super) fn fits(&self, shape: &TypePattern, bindings: &mut Bindings) -> bool {
        match (shape.name, self.name) {
            (variable @ ("A" | "B"), _) => {
                let joined = bindings
                    .get(variable)
                    .map_or(Some(self.clone()), |bound| bound.join(self));
                joined
                    .map(|joined| bindings.insert(variable, joined))
                    .is_some()
            }
            ("dyn", _) | (_, "dyn" | "any") => true,
            (wanted, given) => {
                wanted == given
                    && self
                        .parameters
                        .iter()
                        .zip(&shape.parameters)
                        .all(|(of, shape)| of.fits(shape, bindings))
            }
        }
    }

    pub(super) fn from_shape(shape: &TypePattern, bindings: &Bindings) -> Type {
        match shape.name {
            "A" | "B" => bindings
                .get(shape.name)
                .cloned()
                .unwrap_or_else(|| Type::named("dyn")),
            name => Type::of(
                name,
                shape
                    .parameters
                    .iter()
                    .map(|shape| Type::from_shape(shape, bindings))
                    .collect(),
            ),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<String> = self.parameters.iter().map(Type::to_string).collect();
        match self.name {
            _ if let Some(label) = self.label => f.write_str(label),
            name if name.starts_with(char::is_uppercase) => {
                write!(f, "kubernetes.authorization.{name}")
            }
            "any" => f.write_str("dyn"),
            "optional" => write!(f, "optional_type({})", parameters.concat()),
            name if parameters.is_empty() => f.write_str(name),
            name => write!(f, "{name}({})", parameters.join(", ")),
        }
    }
}
