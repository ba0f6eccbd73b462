//! Built-in values as the text that Kubernetes hashes: a dump of their Go structs, with every field
//! and its type.
//!
//! Follows `k8s.io/apimachinery/pkg/util/dump/dump.go` and
//! `github.com/davecgh/go-spew/spew/format.go`.

use std::fmt::Write;

use serde_json::Value;

use super::go;
use super::types::{Field, Object, Scalar, Type};
use crate::meta::json::Json;
use crate::meta::quantity;

const NIL: &str = "<nil>";
/// The seconds from Go's zero time to 1970.
const UNIX_EPOCH: i64 = 62_135_596_800;

/// The dump of a value of a struct of the table, such as `core.v1.PodTemplateSpec`.
pub(crate) fn dump(name: &str, value: &Value) -> String {
    let mut text = String::new();
    typed(&mut text, &Type::well_known(name), false, value);
    text
}

fn typed(text: &mut String, of: &Type, is_pointer: bool, value: &Value) {
    let name = match of {
        Type::Scalar(Scalar::Time, _) => "v1.Time".into(),
        Type::Scalar(Scalar::Quantity, _) => "resource.Quantity".into(),
        Type::Scalar(Scalar::IntOrString, _) => "intstr.IntOrString".into(),
        Type::Scalar(Scalar::Fields, _) => "v1.FieldsV1".into(),
        _ => of.go_name(),
    };
    text.extend([if is_pointer { "(*" } else { "(" }, &name, ")"]);
    if is_pointer && value.is_null() {
        text.push_str(NIL);
    } else {
        bare(text, of, value);
    }
}

fn bare(text: &mut String, of: &Type, value: &Value) {
    match (of, of.object()) {
        (Type::Scalar(of, _), _) => scalar(text, *of, value),
        (Type::List(list), _) if !value.list("").is_empty() => {
            enclosed(text, ["[", "]"], value.list(""), |text, item| {
                bare(text, &list.item, item)
            });
        }
        (_, Some(object @ Object { values: None, .. })) => structure(text, object, value),
        (
            _,
            Some(Object {
                values: Some(values),
                ..
            }),
        ) if !value.map("").is_empty() => {
            enclosed(
                text,
                ["map[", "]"],
                value.sorted(""),
                |text, (key, entry)| {
                    text.extend([key, ":"]);
                    bare(text, values, entry);
                },
            );
        }
        _ => text.push_str(NIL),
    }
}

/// The struct that a field is promoted from, if any, and the field's name in Go, if that is not its
/// key with a capital.
fn place(field: &Field) -> (&'static str, &'static str) {
    (
        field.attributes.text("embedded"),
        field.attributes.text("go"),
    )
}

fn structure(text: &mut String, object: &Object, value: &Value) {
    let member = |text: &mut String, field: &Field| {
        match place(field) {
            (_, "") => text.extend([&field.name[..1].to_ascii_uppercase(), &field.name[1..]]),
            (_, name) => text.push_str(name),
        }
        text.push(':');
        typed(text, &field.of, field.pointer, &value[&*field.name]);
    };
    let parts = object
        .fields
        .chunk_by(|one, next| !place(one).0.is_empty() && place(one).0 == place(next).0);
    enclosed(text, ["{", "}"], parts, |text, fields| {
        match place(&fields[0]).0 {
            "" => member(text, &fields[0]),
            embedded => {
                _ = write!(text, "{embedded}:(v1.{embedded})");
                enclosed(text, ["{", "}"], fields, member);
            }
        }
    });
}

fn scalar(text: &mut String, of: Scalar, value: &Value) {
    _ = match of {
        Scalar::Bool => write!(text, "{}", value.flag("")),
        Scalar::Int32 | Scalar::Int64 => write!(text, "{}", value.int("")),
        Scalar::String => text.write_str(value.str("")),
        Scalar::Quantity => text.write_str(&quantity::go_struct(value.str(""))),
        Scalar::IntOrString => write!(
            text,
            "{{Type:(intstr.Type){} IntVal:(int32){} StrVal:(string){}}}",
            u8::from(value.is_string()),
            value.int(""),
            value.str("")
        ),
        // A time that is set would also show the zone database of the real controller's machine.
        Scalar::Time => write!(
            text,
            "{{Time:(time.Time){{wall:(uint64)0 ext:(int64){} loc:(*time.Location){NIL}}}}}",
            value
                .time("")
                .map_or(0, |time| time.as_second() + UNIX_EPOCH)
        ),
        _ => text.write_str(&go::plain(value)),
    };
}

fn enclosed<T>(
    text: &mut String,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut String, T),
) {
    text.push_str(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            text.push(' ');
        }
        write(text, item);
    }
    text.push_str(close);
}
