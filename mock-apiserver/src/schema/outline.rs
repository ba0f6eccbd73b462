//! A built-in kind's fields, written as a CRD would declare them.

use serde_json::{Map, Value, json};

use super::types::{Field, Scalar, Type};
use super::{Schema, Source};

impl Schema {
    /// The `openAPIV3Schema` of a built-in kind, with types, formats and enums only.
    ///
    /// A quantity has `x-canonical-quantity`. A scalar whose zero value is never written has
    /// `x-omit-empty`. A type that contains itself admits anything from there on.
    pub fn outline(&self) -> Option<Value> {
        let Source::Builtin(named) = &self.0 else {
            return None;
        };
        Some(of_type(&named.reference, &mut Vec::new()))
    }
}

fn of_type(of: &Type, enclosing: &mut Vec<&'static str>) -> Value {
    match (of, of.object()) {
        (Type::Scalar(_, "v1.ConditionStatus"), _) => {
            json!({"type": "string", "enum": ["True", "False", "Unknown"]})
        }
        (Type::Scalar(scalar, _), _) => of_scalar(*scalar),
        (Type::List(list), _) => json!({"type": "array", "items": of_type(&list.item, enclosing)}),
        (_, None) => json!({}),
        (_, Some(object)) => {
            if let Some(values) = &object.values {
                return json!({"type": "object", "additionalProperties": of_type(values, enclosing)});
            }
            let name = of.named().map_or("", |named| named.name);
            if enclosing.contains(&name) {
                return json!({});
            }
            enclosing.push(name);
            let fields = object
                .fields
                .iter()
                .map(|field| (field.name.to_string(), of_field(field, enclosing)));
            let properties: Map<_, _> = fields.collect();
            enclosing.pop();
            Map::from_iter([
                ("type".into(), "object".into()),
                ("properties".into(), properties.into()),
            ])
            .into()
        }
    }
}

fn of_field(field: &Field, enclosing: &mut Vec<&'static str>) -> Value {
    let mut schema = of_type(&field.of, enclosing);
    if matches!(field.of, Type::Scalar(..)) {
        let allowed: Vec<_> = field.attributes.list("enum").collect();
        if !allowed.is_empty() {
            schema["enum"] = allowed.into();
        }
        if !field.pointer && !field.is_written_when_unset() {
            schema["x-omit-empty"] = true.into();
        }
    }
    schema
}

fn of_scalar(scalar: Scalar) -> Value {
    match scalar {
        Scalar::Bool => json!({"type": "boolean"}),
        Scalar::Int32 | Scalar::Int64 => json!({"type": "integer"}),
        Scalar::Float => json!({"type": "number"}),
        Scalar::String => json!({"type": "string"}),
        Scalar::Bytes => json!({"type": "string", "format": "byte"}),
        Scalar::Time | Scalar::MicroTime => json!({"type": "string", "format": "date-time"}),
        Scalar::Quantity => json!({"type": "string", "x-canonical-quantity": true}),
        Scalar::IntOrString => json!({"x-kubernetes-int-or-string": true}),
        _ => json!({}),
    }
}
