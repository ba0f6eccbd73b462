//! Shapes: what a value that a scenario looks at can be. Checks are judged against them before
//! anything runs.

mod equality;
mod open_api;
mod subjects;

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

pub(crate) use self::equality::{is_zero, quantity};
pub(crate) use self::{equality::Comparison, open_api::Side};
use super::{NameRule, nearest, problem::alternatives};

/// A union of more shapes than this admits anything.
const WIDEST_UNION: usize = 32;

static ANY: Shape = Shape::Any;

/// The values that can stand in one place. Clones share their data.
#[derive(Clone, Debug, Default)]
pub(crate) enum Shape {
    #[default]
    Any,
    Scalar(Scalar),
    /// One scalar that a CEL expression spells out.
    Literal(Value),
    List(Arc<Shape>),
    Map(Keys, Arc<Shape>),
    Object(Arc<Object>),
    /// What CEL's `.?` gives.
    Optional(Arc<Shape>),
    /// A union of shapes. An empty one is the shape of the items of `[]`.
    OneOf(Arc<[Shape]>),
    /// A field that is declared and never set, with the reason.
    Unset(&'static str),
}

#[derive(Clone, Debug)]
pub(crate) struct Scalar {
    pub of: Type,
    /// The schema's `enum`, or empty if it has none.
    pub allowed: Arc<[Value]>,
    /// The schema's `pattern`.
    pub pattern: Option<Arc<str>>,
    /// Whether the server leaves the field out when it is `false`, `0` or `""`.
    pub omits_zero: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Bool,
    Integer,
    Number,
    Text,
    Base64,
    Time,
    Name(NameRule),
    Namespace,
    LabelValue,
    /// The `kind` in a reference to an object.
    Kind,
    /// The API group in a request's path.
    Group,
    /// The plural in a request's path.
    Resource,
    /// A number or a text, as somebody wrote it.
    Quantity,
    /// A quantity that the server has rewritten as canonical text.
    CanonicalQuantity,
    /// A type that CEL has and JSON lacks, such as `timestamp`.
    Cel(&'static str),
}

/// What the keys of a map can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keys {
    Any,
    /// The keys of labels, annotations and data.
    Qualified,
    Headers,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub fields: BTreeMap<String, Shape>,
    pub others: Others,
}

/// Whether an object can have fields beside its known ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Others {
    None,
    /// Other fields are not expected, but only a stand-in's description says so.
    Undescribed,
    /// The object's CRD keeps unknown fields.
    Kept,
}

/// Why a value or a field does not fit a shape.
#[derive(Debug)]
pub(crate) struct Misfit {
    pub cause: String,
    pub help: Option<String>,
}

impl Misfit {
    fn new(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            help: None,
        }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Suggests the nearest of `known`, or lists them if they are few.
    fn suggest(self, word: &str, known: &[&str]) -> Self {
        match nearest(word, known.iter().copied()) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")),
            None if (1..=32).contains(&known.len()) => {
                self.help(format!("expected {}", alternatives(known)))
            }
            None => self,
        }
    }
}

impl From<Type> for Shape {
    fn from(of: Type) -> Self {
        Self::Scalar(Scalar {
            of,
            allowed: Arc::default(),
            pattern: None,
            omits_zero: false,
        })
    }
}

impl Shape {
    pub fn list(item: Self) -> Self {
        Self::List(item.into())
    }

    pub fn optional(value: Self) -> Self {
        let is_nested = value
            .variants()
            .iter()
            .any(|variant| matches!(variant, Self::Optional(_)));
        Self::Optional(if is_nested { Self::Any } else { value }.into())
    }

    pub fn one_of(shapes: impl IntoIterator<Item = Self>) -> Self {
        let mut variants: Vec<_> = shapes
            .into_iter()
            .flat_map(|shape| shape.variants().to_vec())
            .collect();
        if variants.len() > WIDEST_UNION
            || variants.iter().any(|variant| matches!(variant, Self::Any))
        {
            Self::Any
        } else if variants.len() == 1 {
            variants.remove(0)
        } else {
            Self::OneOf(variants.into())
        }
    }

    pub fn variants(&self) -> &[Self] {
        if let Self::OneOf(variants) = self {
            variants
        } else {
            std::slice::from_ref(self)
        }
    }

    /// The union of what `part` makes of each variant. It is an error only if no variant has that
    /// part.
    pub fn part<E>(&self, part: impl Fn(&Self) -> Result<Self, E>) -> Result<Self, E> {
        let mut error = None;
        let parts = self
            .variants()
            .iter()
            .filter_map(|variant| match part(variant) {
                Ok(part) => Some(part),
                Err(cause) => {
                    error.get_or_insert(cause);
                    None
                }
            });
        let union = Self::one_of(parts);
        error
            .filter(|_| union.variants().is_empty())
            .map_or(Ok(union), Err)
    }

    /// The shape of a field or of a map's value.
    ///
    /// With `doubted`, the check would hold if the field were missing, so a name that merely looks
    /// wrong is refused too.
    pub fn field(&self, name: &str, doubted: bool) -> Result<Self, Misfit> {
        self.part(|variant| match variant {
            Self::Any => Ok(Self::Any),
            // The directives of a strategic merge patch.
            Self::Map(..) | Self::Object(_) if name.starts_with('$') => Ok(Self::Any),
            Self::Map(keys, values) => keys.check(name).map(|()| Self::clone(values)),
            Self::Object(object) => object.field(name, doubted),
            other => Err(Misfit::new(format!(
                "{} has no field `{name}`",
                other.noun()
            ))),
        })
    }

    /// The shape of a list's items.
    pub fn items(&self) -> Result<Self, Misfit> {
        self.part(|variant| match variant {
            Self::Any => Ok(Self::Any),
            Self::List(item) => Ok(Self::clone(item)),
            other => Err(Misfit::new(format!("this is {}, not a list", other.noun()))),
        })
    }

    /// The shape under a key, or `Any`. Unlike [`field`](Self::field), it judges nothing.
    pub fn under(&self, key: &str) -> &Self {
        let found = self.variants().iter().find_map(|variant| match variant {
            Self::Map(_, values) => Some(&**values),
            Self::Object(object) => object.fields.get(key),
            _ => None,
        });
        found.unwrap_or(&ANY)
    }

    /// The shape of a list's items, or `Any`. Unlike [`items`](Self::items), it judges nothing.
    pub fn inside(&self) -> &Self {
        let found = self.variants().iter().find_map(|variant| match variant {
            Self::List(item) => Some(&**item),
            _ => None,
        });
        found.unwrap_or(&ANY)
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        self.variants().iter().find_map(|variant| {
            if let Self::Scalar(scalar) = variant {
                Some(scalar)
            } else {
                None
            }
        })
    }

    /// The shape in a message, such as `a list`.
    pub fn noun(&self) -> String {
        match self {
            Self::Any => "anything".into(),
            Self::Scalar(scalar) => scalar.of.noun(),
            Self::Literal(Value::Null) => "null".into(),
            Self::Literal(_) => self.widened().noun(),
            Self::List(_) => "a list".into(),
            Self::Map(..) | Self::Object(_) => "a map".into(),
            Self::Optional(_) => "an optional".into(),
            Self::OneOf(variants) => {
                let nouns: std::collections::BTreeSet<_> =
                    variants.iter().map(Self::noun).collect();
                Vec::from_iter(nouns).join(" or ")
            }
            Self::Unset(_) => "unset".into(),
        }
    }

    /// The shape with each literal replaced by its type.
    pub fn widened(&self) -> Self {
        Self::one_of(self.variants().iter().map(|variant| match variant {
            Self::Literal(Value::Bool(_)) => Type::Bool.into(),
            Self::Literal(Value::Number(_)) => Type::Number.into(),
            Self::Literal(Value::String(_)) => Type::Text.into(),
            other => other.clone(),
        }))
    }
}

impl Type {
    fn noun(self) -> String {
        match self {
            Self::Bool => "a boolean".into(),
            Self::Integer => "an integer".into(),
            Self::Number => "a number".into(),
            Self::Quantity | Self::CanonicalQuantity => "a quantity".into(),
            Self::Cel(name) => format!("a value of type {name}"),
            _ => "a string".into(),
        }
    }
}

impl Keys {
    fn check(self, key: &str) -> Result<(), Misfit> {
        let is_qualified =
            |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '/');
        match self {
            Self::Qualified if !key.chars().all(is_qualified) => {
                Err(Misfit::new(format!("no key can be `{key}`"))
                    .help("a key has letters, digits, `-`, `_`, `.` and `/`"))
            }
            Self::Headers if key != key.to_lowercase() => {
                Err(Misfit::new(format!("no header is seen as `{key}`"))
                    .help("write its name in lower case"))
            }
            _ => Ok(()),
        }
    }
}

impl Object {
    fn field(&self, name: &str, doubted: bool) -> Result<Shape, Misfit> {
        let unknown = || Misfit::new(format!("unknown field `{name}`"));
        let known = || self.fields.keys().map(String::as_str);
        match (self.fields.get(name), self.others) {
            (Some(Shape::Unset(why)), _) => Err(Misfit::new(format!("`{name}` is never set")).help(*why)),
            (Some(field), _) => Ok(field.clone()),
            (None, Others::Undescribed | Others::Kept) if !doubted => Ok(Shape::Any),
            (None, Others::None | Others::Undescribed) => Err(unknown().suggest(name, &Vec::from_iter(known()))),
            (None, Others::Kept) => match known().find(|known| is_slip(name, known)) {
                Some(meant) => Err(unknown().help(format!(
                    "did you mean `{meant}`? For a field that the CRD leaves open, use `cel` with `dyn(…).{name}`"
                ))),
                None => Ok(Shape::Any),
            },
        }
    }
}

/// Whether `name` is too like `known` to be another field.
fn is_slip(name: &str, known: &str) -> bool {
    let slips = match known.len() {
        0..=3 => 0,
        4..=9 => 1,
        _ => 2,
    };
    name.len().abs_diff(known.len()) <= slips
        && strsim::osa_distance(&name.to_lowercase(), &known.to_lowercase()) <= slips
}
