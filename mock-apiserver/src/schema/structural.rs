//! A CRD's `openAPIV3Schema`, read once.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/convert.go`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde_json::Value;
use understudy_cel::{ListType, Program};

use super::FieldPath;
use super::types::{Field, List, Object, Scalar, Type};

/// One schema, with those nested in it.
#[derive(Default)]
pub(crate) struct Node {
    /// The schema's `type`, or empty.
    pub kind: String,
    pub format: String,
    pub nullable: bool,
    pub default: Option<Value>,
    /// The bytes of JSON that `default` expands to, with the defaults nested in it.
    pub default_size: usize,
    pub properties: BTreeMap<String, Node>,
    /// `additionalProperties`, where that is a schema.
    pub values: Option<Box<Node>>,
    /// `additionalProperties`, where that is a boolean.
    pub allows_more: Option<bool>,
    pub items: Option<Box<Node>>,
    pub preserves_unknown: bool,
    pub embedded: bool,
    pub int_or_string: bool,
    pub list_type: ListType,
    pub atomic_map: bool,
    pub limits: Limits,
    pub rules: Vec<Rule>,
    /// Whether this schema or one below it has a default, and a rule.
    pub has_defaults: bool,
    pub has_rules: bool,
}

/// OpenAPI's constraints on a value.
#[derive(Default)]
pub(crate) struct Limits {
    pub required: Vec<String>,
    pub allowed: Vec<Value>,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub exclusive_minimum: bool,
    pub exclusive_maximum: bool,
    pub multiple_of: Option<f64>,
    pub length: Bounds,
    pub items: Bounds,
    pub properties: Bounds,
    pub pattern: Option<Pattern>,
    pub all_of: Vec<Node>,
    pub any_of: Vec<Node>,
    pub one_of: Vec<Node>,
    pub not: Option<Box<Node>>,
}

#[derive(Default)]
pub(crate) struct Bounds {
    pub min: Option<i64>,
    pub max: Option<i64>,
}

pub(crate) struct Pattern {
    pub source: String,
    compiled: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub(crate) fn regex(&self) -> Result<&Regex, &String> {
        self.compiled
            .get_or_init(|| crate::meta::pattern::compile(&self.source))
            .as_ref()
    }
}

/// An item of `x-kubernetes-validations`.
pub(crate) struct Rule {
    pub rule: String,
    pub message: String,
    pub message_expression: String,
    pub reason: Option<String>,
    pub field_path: String,
    pub optional_old_self: Option<bool>,
    /// The compiled rule, and whether it reads `oldSelf`.
    compiled: OnceLock<Option<(Program, bool)>>,
}

fn text(schema: &Value, key: &str) -> String {
    schema[key].as_str().unwrap_or_default().to_owned()
}

fn list<T>(schema: &Value, key: &str, read: impl Fn(&Value) -> T) -> Vec<T> {
    schema[key]
        .as_array()
        .into_iter()
        .flatten()
        .map(read)
        .collect()
}

fn texts(schema: &Value, key: &str) -> Vec<String> {
    list(schema, key, |item| {
        item.as_str().unwrap_or_default().to_owned()
    })
}

fn nested(schema: &Value, key: &str) -> Option<Box<Node>> {
    schema[key]
        .is_object()
        .then(|| Box::new(Node::new(&schema[key])))
}

impl Node {
    pub(crate) fn new(schema: &Value) -> Node {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let mut node = Node {
            kind: text(schema, "type"),
            format: text(schema, "format"),
            nullable: schema["nullable"] == true,
            default: schema
                .get("default")
                .filter(|default| !default.is_null())
                .cloned(),
            properties: properties
                .map(|(name, property)| (name.clone(), Node::new(property)))
                .collect(),
            values: nested(schema, "additionalProperties"),
            allows_more: schema["additionalProperties"].as_bool(),
            items: nested(schema, "items"),
            preserves_unknown: schema["x-kubernetes-preserve-unknown-fields"] == true,
            embedded: schema["x-kubernetes-embedded-resource"] == true,
            int_or_string: schema["x-kubernetes-int-or-string"] == true,
            list_type: match schema["x-kubernetes-list-type"].as_str() {
                Some("set") => ListType::Set,
                Some("map") => ListType::Keyed(texts(schema, "x-kubernetes-list-map-keys")),
                _ => ListType::Atomic,
            },
            atomic_map: schema["x-kubernetes-map-type"] == "atomic",
            limits: Limits::new(schema),
            rules: list(schema, "x-kubernetes-validations", Rule::new),
            default_size: 0,
            has_defaults: false,
            has_rules: false,
        };
        node.has_defaults =
            node.default.is_some() || node.children().any(|child| child.has_defaults);
        node.default_size = super::defaults::expanded_size(&node);
        node.has_rules = !node.rules.is_empty() || node.children().any(|child| child.has_rules);
        node
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        self.properties
            .values()
            .chain(self.values.as_deref())
            .chain(self.items.as_deref())
    }

    /// The schema of a property or of a map's value.
    pub(crate) fn child(&self, name: &str) -> Option<&Node> {
        self.properties.get(name).or(self.values.as_deref())
    }

    /// The way from `trail` to a property, or to a map's value.
    pub(crate) fn step<'a>(&self, trail: &'a FieldPath<'a>, name: &'a str) -> FieldPath<'a> {
        if self.values.is_some() {
            FieldPath::Key(trail, name)
        } else {
            FieldPath::Field(trail, name)
        }
    }

    /// Calls `visitor` for `value` and every list and map within it that has a schema.
    pub(crate) fn visit(
        &self,
        value: &Value,
        trail: &FieldPath,
        visitor: &mut dyn FnMut(&Node, &Value, &FieldPath),
    ) {
        match (value, &self.items) {
            (Value::Object(fields), _) => {
                visitor(self, value, trail);
                for (name, value) in fields {
                    if let Some(child) = self.child(name) {
                        child.visit(value, &self.step(trail, name), visitor);
                    }
                }
            }
            (Value::Array(items), Some(child)) => {
                visitor(self, value, trail);
                for (index, item) in items.iter().enumerate() {
                    child.visit(item, &FieldPath::Index(trail, index), visitor);
                }
            }
            _ => {}
        }
    }

    /// The schema as server-side apply sees it. A `resource` has `apiVersion`, `kind` and
    /// `metadata` without saying so.
    pub(super) fn merging(&self, resource: bool) -> Type {
        self.merging_within(resource, false)
    }

    fn merging_within(&self, resource: bool, preserved: bool) -> Type {
        let preserved = preserved || self.preserves_unknown;
        let convert = |node: &Node| node.merging_within(node.embedded, preserved);
        let scalar = match self.kind.as_str() {
            "string" => Scalar::String,
            "boolean" => Scalar::Bool,
            "integer" | "number" => Scalar::Float,
            "array" => {
                let item = self.items.as_deref().map_or(Type::Deduced, convert);
                return Type::List(Box::new(List {
                    item,
                    list_type: self.list_type.clone(),
                    go_name: "",
                }));
            }
            _ if self.kind == "object" || resource || !self.properties.is_empty() => {
                let implied =
                    |name: &str| resource && matches!(name, "apiVersion" | "kind" | "metadata");
                let declared = self.properties.iter().filter(|(name, _)| !implied(name));
                let mut fields: Vec<_> = declared
                    .map(|(name, node)| Field::custom(name, convert(node), node.default.clone()))
                    .collect();
                if resource {
                    fields.extend(
                        ["apiVersion", "kind"].map(|name| {
                            Field::custom(name, Type::Scalar(Scalar::String, ""), None)
                        }),
                    );
                    fields.push(Field::custom("metadata", Type::object_meta(), None));
                }
                let open = self.allows_more.unwrap_or(preserved || fields.is_empty());
                let values = self
                    .values
                    .as_deref()
                    .map(convert)
                    .or(open.then_some(Type::Deduced));
                return Type::Object(Box::new(Object::new(fields, values, self.atomic_map)));
            }
            _ => return Type::Deduced,
        };
        Type::Scalar(scalar, "")
    }
}

impl Limits {
    fn new(schema: &Value) -> Limits {
        let bounds = |min: &str, max: &str| Bounds {
            min: schema[min].as_i64(),
            max: schema[max].as_i64(),
        };
        let pattern = schema["pattern"]
            .as_str()
            .filter(|source| !source.is_empty());
        Limits {
            required: texts(schema, "required"),
            allowed: list(schema, "enum", Value::clone),
            minimum: schema["minimum"].as_f64(),
            maximum: schema["maximum"].as_f64(),
            exclusive_minimum: schema["exclusiveMinimum"] == true,
            exclusive_maximum: schema["exclusiveMaximum"] == true,
            multiple_of: schema["multipleOf"].as_f64(),
            length: bounds("minLength", "maxLength"),
            items: bounds("minItems", "maxItems"),
            properties: bounds("minProperties", "maxProperties"),
            pattern: pattern.map(|source| Pattern {
                source: source.into(),
                compiled: OnceLock::new(),
            }),
            all_of: list(schema, "allOf", Node::new),
            any_of: list(schema, "anyOf", Node::new),
            one_of: list(schema, "oneOf", Node::new),
            not: nested(schema, "not"),
        }
    }
}

impl Rule {
    fn new(rule: &Value) -> Rule {
        Rule {
            rule: text(rule, "rule"),
            message: text(rule, "message"),
            message_expression: text(rule, "messageExpression"),
            reason: rule["reason"].as_str().map(str::to_owned),
            field_path: text(rule, "fieldPath"),
            optional_old_self: rule["optionalOldSelf"].as_bool(),
            compiled: OnceLock::new(),
        }
    }

    fn compiled(&self) -> Option<&(Program, bool)> {
        let compile = || {
            let program = Program::compile(&self.rule).ok()?;
            let transition = program.variables().iter().any(|name| name == "oldSelf");
            Some((program, transition))
        };
        self.compiled.get_or_init(compile).as_ref()
    }

    pub(crate) fn program(&self) -> Option<&Program> {
        self.compiled().map(|(program, _)| program)
    }

    /// Whether the rule reads `oldSelf`.
    pub(crate) fn is_transition(&self) -> bool {
        self.compiled().is_some_and(|(_, transition)| *transition)
    }
}
