//! Reads an OpenAPI schema, as a CRD has it, into a shape.

use std::sync::{Arc, LazyLock};

use serde_json::Value;
use understudy_apiserver::internal::schema::Schema;

use super::{Keys, Object, Others, Scalar, Shape, Type};
use crate::{
    model::json::{items, text},
    scenario::{Kind, NameRule},
};

/// On which side of the API server an object is seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    /// In the body of a request.
    Sent,
    Stored,
}

/// The part of a quantity's `pattern` by which the CRD generators' quantities are known.
const QUANTITY_PATTERN: &str = "[KMGTPE]i";

static METADATA: LazyLock<Shape> = LazyLock::new(|| {
    let outline = Schema::builtin("v1", "Binding")
        .and_then(|schema| schema.outline())
        .unwrap_or_default();
    Shape::of_schema(&outline["properties"]["metadata"], Side::Stored)
});

impl Shape {
    pub(super) fn of_schema(schema: &Value, side: Side) -> Self {
        let scalar = |of| {
            let allowed = items(&schema["enum"]).into();
            // An operator may send what the server will refuse.
            let pattern = schema["pattern"]
                .as_str()
                .filter(|_| side == Side::Stored)
                .map(Arc::from);
            Self::Scalar(Scalar {
                of,
                allowed,
                pattern,
                omits_zero: schema["x-omit-empty"] == true,
            })
        };
        match (text(&schema["type"]), text(&schema["format"])) {
            _ if schema["x-canonical-quantity"] == true => scalar(if side == Side::Stored {
                Type::CanonicalQuantity
            } else {
                Type::Quantity
            }),
            (_, "quantity") => scalar(Type::Quantity),
            ("" | "string", _) if text(&schema["pattern"]).contains(QUANTITY_PATTERN) => {
                scalar(Type::Quantity)
            }
            _ if schema["x-kubernetes-int-or-string"] == true => {
                Self::one_of([Type::Text, Type::Integer].map(scalar))
            }
            ("boolean", _) => scalar(Type::Bool),
            ("integer", _) => scalar(Type::Integer),
            ("number", _) => scalar(Type::Number),
            ("string", "byte") => scalar(Type::Base64),
            ("string", "date-time") => scalar(Type::Time),
            ("string", _) => scalar(Type::Text),
            ("array", _) => Self::list(Self::of_schema(&schema["items"], side)),
            ("object", _) if schema["x-kubernetes-embedded-resource"] == true => {
                Self::Object(resource(schema, side).into())
            }
            ("object", _) => match &schema["additionalProperties"] {
                values @ (Value::Object(_) | Value::Bool(true))
                    if schema["properties"].is_null() =>
                {
                    Self::Map(Keys::Any, Self::of_schema(values, side).into())
                }
                _ => Self::Object(object(schema, side).into()),
            },
            _ => Self::Any,
        }
    }

    /// The objects of a kind, given its `openAPIV3Schema`, with what the server adds to every
    /// schema.
    pub(in crate::scenario) fn of_kind(kind: &Kind, schema: &Value, side: Side) -> Self {
        let mut root = resource(schema, side);
        if schema["type"] != "object" {
            root.others = Others::Kept;
        }
        let mut root = Self::Object(root.into());
        let map = |values: Type| Self::Map(Keys::Qualified, Arc::new(values.into()));
        root.replace(&["metadata", "labels"], map(Type::LabelValue));
        root.replace(&["metadata", "annotations"], map(Type::Text));
        root.replace(&["metadata", "name"], Type::Name(NameRule::of(kind)).into());
        root.replace(&["metadata", "namespace"], Type::Namespace.into());
        root.replace(
            &["metadata", "ownerReferences", "name"],
            Type::Name(NameRule::PathSegment).into(),
        );
        root.replace(&["metadata", "ownerReferences", "kind"], Type::Kind.into());
        if side == Side::Sent {
            root.replace(&["kind"], Type::Kind.into());
            return root;
        }
        // An Event is served in two groups.
        if kind.kind != "Event" {
            root.replace(&["apiVersion"], Self::of_api_versions(&kind.group));
        }
        root.replace(&["kind"], Self::of_words([kind.kind.as_str()]));
        root.replace(
            &["metadata", "selfLink"],
            Self::Unset("the server no longer fills it in"),
        );
        if !kind.namespaced {
            root.replace(
                &["metadata", "namespace"],
                Self::Unset("objects of this kind are not in a namespace"),
            );
        }
        match (kind.group.as_str(), kind.kind.as_str()) {
            ("", "ConfigMap") => root.replace(&["data"], map(Type::Text)),
            ("", "PersistentVolume" | "PersistentVolumeClaim") => {
                let modes = Self::of_words([
                    "ReadOnlyMany",
                    "ReadWriteMany",
                    "ReadWriteOnce",
                    "ReadWriteOncePod",
                ]);
                root.replace(&["spec", "accessModes"], Self::list(modes));
            }
            ("", "Secret") => {
                root.replace(&["data"], map(Type::Base64));
                root.replace(
                    &["stringData"],
                    Self::Unset("it can only be written; its values are in `data`, as base64"),
                );
            }
            ("" | "events.k8s.io", "Event") => {
                root.replace(&["type"], Self::of_words(["Normal", "Warning"]));
                for about in ["involvedObject", "regarding"] {
                    root.replace(&[about, "kind"], Type::Kind.into());
                    root.replace(&[about, "name"], Type::Name(NameRule::PathSegment).into());
                    root.replace(&[about, "namespace"], Type::Name(NameRule::Label).into());
                }
            }
            _ => {}
        }
        root
    }

    /// The `apiVersion` of a group's objects, in any version.
    fn of_api_versions(group: &str) -> Self {
        let pattern = match group {
            "" => "^v1$".to_owned(),
            _ => format!("^{}/", regex::escape(group)),
        };
        Self::Scalar(Scalar {
            of: Type::Text,
            allowed: Arc::default(),
            pattern: Some(pattern.into()),
            omits_zero: false,
        })
    }

    /// Gives the field at `path` another shape, if there is such a field. Lists on the way are
    /// passed through.
    fn replace(&mut self, path: &[&str], shape: Self) {
        match (self, path) {
            (this, []) => *this = shape,
            (Self::List(item), _) => Arc::make_mut(item).replace(path, shape),
            (Self::Object(object), [key, rest @ ..]) => {
                if let Some(field) = Arc::make_mut(object).fields.get_mut(*key) {
                    field.replace(rest, shape);
                }
            }
            _ => {}
        }
    }
}

fn object(schema: &Value, side: Side) -> Object {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true
        || matches!(
            schema["additionalProperties"],
            Value::Object(_) | Value::Bool(true)
        );
    Object {
        fields: properties
            .map(|(name, field)| (name.clone(), Shape::of_schema(field, side)))
            .collect(),
        others: if is_open { Others::Kept } else { Others::None },
    }
}

/// An object that has `apiVersion`, `kind` and `metadata`, whatever its schema says of them.
fn resource(schema: &Value, side: Side) -> Object {
    let mut object = object(schema, side);
    let implied = [
        ("apiVersion", Type::Text.into()),
        ("kind", Type::Text.into()),
        ("metadata", METADATA.clone()),
    ];
    object
        .fields
        .extend(implied.map(|(name, shape)| (name.to_owned(), shape)));
    object
}
