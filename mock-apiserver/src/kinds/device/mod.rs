//! Dynamic resource allocation: device classes, and what its other kinds share. The fake allocates
//! no device.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/resource/validation/validation.go` and
//! `k8s.io/dynamic-resource-allocation/cel/compile.go`.

pub(super) mod claim;
pub(super) mod slice;
mod status;

use std::collections::BTreeSet;

use serde_json::Value;
use understudy_cel::{Environment, Type};

use super::field::Field;
use super::kind::Kind;
use super::storage::source::driver_name;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

/// The most items of most lists.
const ITEMS: usize = 32;
/// The most bytes of an expression, or of a driver's own JSON.
const TEXT: usize = 10 * 1024;
const MAX_COST: u64 = 1_000_000;

const RESOURCE: Kind = Kind {
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static CLASS: Kind = Kind {
    generation: &["spec"],
    prepare: |_, class, _| {
        // The feature gate of this field is off.
        class.remove("spec.extendedResourceName");
        Ok(())
    },
    validate: class,
    validate_update: |new, _| class(new),
    ..RESOURCE
};

fn class(class: Field) {
    list(class.child("spec.selectors"), ITEMS, selector);
    list(class.child("spec.config"), ITEMS, configuration);
}

/// Validates each item of a list, and then its length.
fn list(list: Field, limit: usize, check: impl FnMut(Field)) {
    list.each("").for_each(check);
    list.at_most_items(limit);
}

/// Validates a list whose items must differ in `key`, which is empty for the item itself.
fn set(set: Field, limit: usize, key: &str, check: impl FnMut(Field)) {
    list(set, limit, check);
    let mut seen = BTreeSet::new();
    set.each("")
        .for_each(|item| item.child(key).unique(&mut seen));
}

fn selector(selector: Field) {
    let Some(cel) = selector.opt("cel") else {
        return selector.child("cel").required("");
    };
    let expression = cel.child("expression");
    if expression.text().len() > TEXT {
        return expression.at_most_bytes(TEXT);
    }
    match environment().compile(expression.text()) {
        Err(why) => expression.invalid(why),
        Ok(checked) if !checked.of.is("bool") && checked.of.to_string() != "any" => expression
            .invalid(format_args!(
                "must evaluate to bool or the unknown type, not {}",
                checked.of.go_name()
            )),
        Ok(checked) if checked.cost > MAX_COST => {
            expression.forbidden("too complex, exceeds cost limit")
        }
        Ok(_) => {}
    }
}

fn environment() -> Environment<'static> {
    let text = |size| Type::named("string").within(size);
    let map = |key, value| Type::of("map", vec![text(key), value]).within(ITEMS as u64);
    let by_domain = |value| map(63, map(32, value));
    let device = Type::object(
        [
            ("driver".into(), text(63)),
            (
                "attributes".into(),
                by_domain(Type::named("dyn").labelled("any").within(64)),
            ),
            (
                "capacity".into(),
                by_domain(Type::named("kubernetes.Quantity").within(1)),
            ),
        ]
        .into(),
    );
    Environment {
        variables: vec![("device", device.labelled("kubernetes.DRADevice"))],
        bind: true,
    }
}

fn configuration(configuration: Field) {
    let Some(opaque) = configuration.opt("opaque") else {
        return configuration.child("opaque").required("");
    };
    driver_name(opaque.child("driver"));
    driver_data(opaque.child("parameters"));
}

/// Validates JSON that only a driver reads.
fn driver_data(data: Field) {
    match data.value {
        Value::Null => data.required(""),
        value if value.to_string().len() > TEXT => data.report(FieldError::too_long(data, TEXT)),
        Value::Object(_) => {}
        _ => data.invalid_as("<value omitted>", "must be a valid JSON object"),
    }
}

fn pool_name(name: Field) {
    if name.check_present() {
        name.at_most_bytes(253);
        name.text()
            .split('/')
            .for_each(|part| name.syntax_of(part, names::dns_subdomain));
    }
}

/// Validates the name of an attribute or a capacity, which `field` holds.
fn qualified_name(field: Field) {
    let identifier = |id: &str| {
        if id.len() > 32 {
            field.report(FieldError::too_long(field, 32));
        }
        field.syntax_of(id, names::c_identifier);
    };
    match field.text().split('/').collect::<Vec<_>>()[..] {
        [""] => field.required("name required"),
        [id] => identifier(id),
        [domain, id] => {
            match domain {
                "" => field.required("the domain must not be empty"),
                _ => driver_name(field.holding(&domain.into())),
            }
            match id {
                "" => field.required("the name must not be empty"),
                _ => identifier(id),
            }
        }
        _ => {}
    }
}
