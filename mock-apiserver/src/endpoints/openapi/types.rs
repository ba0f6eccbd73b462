//! The schemas that a document refers to.

use serde_json::{Map, Value, json};

use crate::meta::json::{Json, without_empty};
use crate::meta::version::split_api_version;
use crate::schema::Schema;
use crate::schema::types::{Field, Named, Object, Scalar, Type};
use crate::store::resource::Resource;

const KIND: &str = "x-kubernetes-group-version-kind";

/// Gathers every schema that is referred to, by its published name.
pub(super) struct Components {
    pub schemas: Map<String, Value>,
    v3: bool,
}

impl Components {
    pub(super) fn v2() -> Components {
        Components {
            schemas: Map::new(),
            v3: false,
        }
    }

    pub(super) fn v3() -> Components {
        Components {
            schemas: Map::new(),
            v3: true,
        }
    }

    /// A reference to a built-in kind, or to a custom one that has been added.
    pub(super) fn kind(&mut self, api_version: &str, kind: &str) -> Option<Value> {
        match Schema::builtin(api_version, kind) {
            Some(schema) => Some(self.schema(schema.root())),
            None => {
                let name = custom_name(api_version, kind);
                self.schemas
                    .contains_key(&name)
                    .then(|| self.reference(&name))
            }
        }
    }

    /// Adds a custom kind and its list, with the fields that every object has.
    pub(super) fn add_custom(&mut self, resource: &Resource, schema: &Value) {
        let api_version = resource.api_version();
        let item = self.reference(&custom_name(&api_version, &resource.kind));
        let list = json!({"type": "object", "required": ["items"], "properties": {"items": {"type": "array", "items": item}}});
        for (kind, mut schema, metadata) in [
            (&resource.kind, schema.clone(), "meta.v1.ObjectMeta"),
            (&resource.list_kind, list, "meta.v1.ListMeta"),
        ] {
            schema.put("properties.apiVersion.type", "string");
            schema.put("properties.kind.type", "string");
            schema.put(
                "properties.metadata",
                json!({"allOf": [self.schema(&Type::well_known(metadata))]}),
            );
            schema.put(KIND, group_version_kind(&api_version, kind));
            self.schemas.insert(custom_name(&api_version, kind), schema);
        }
    }

    fn reference(&self, name: &str) -> Value {
        json!({"$ref": format!("#/{}/{name}", if self.v3 { "components/schemas" } else { "definitions" })})
    }

    fn schema(&mut self, of: &Type) -> Value {
        match (of, of.named(), of.object()) {
            (_, Some(named), _) => self.structure(named),
            (Type::Scalar(scalar, _), ..) => self.scalar(*scalar),
            (Type::List(list), ..) => json!({"type": "array", "items": self.schema(&list.item)}),
            (
                _,
                _,
                Some(Object {
                    values: Some(values),
                    ..
                }),
            ) => {
                json!({"type": "object", "additionalProperties": self.schema(values)})
            }
            _ => json!({}),
        }
    }

    fn structure(&mut self, named: &Named) -> Value {
        if !self.schemas.contains_key(named.published) {
            // Holds the place while a type that contains itself is described.
            self.schemas.insert(named.published.into(), Value::Null);
            let fields = &named.object().fields;
            let properties: Map<_, _> = fields
                .iter()
                .map(|field| (field.name.to_string(), self.property(field)))
                .collect();
            let required: Value = fields
                .iter()
                .filter(|field| field.attributes.flag("required"))
                .map(|field| &*field.name)
                .collect();
            let api_version =
                Some(named.attributes.text("kind")).filter(|api_version| !api_version.is_empty());
            self.schemas[named.published] = without_empty(json!({
                "type": "object",
                "properties": Some(properties).filter(|properties| !properties.is_empty()),
                "required": required,
                "x-kubernetes-map-type": named.attributes.text("map"),
                KIND: api_version.map(|api_version| group_version_kind(api_version, named.go_name())),
            }));
        }
        self.reference(named.published)
    }

    fn property(&mut self, field: &Field) -> Value {
        let has = field.attributes;
        let mut schema = self.schema(&field.of);
        if self.v3 && schema.has("$ref") {
            schema = json!({"allOf": [schema]});
        }
        if self.v3
            && let Some(default) = &field.default
        {
            schema["default"] = default.clone();
        }
        schema["enum"] = has.list("enum").filter(|_| self.v3).collect();
        schema["x-kubernetes-list-map-keys"] = has.list("keys").collect();
        for (attribute, extension) in [
            ("list", "list-type"),
            ("map", "map-type"),
            ("mergekey", "patch-merge-key"),
            ("strategy", "patch-strategy"),
        ] {
            schema[format!("x-kubernetes-{extension}")] = has.text(attribute).into();
        }
        without_empty(schema)
    }

    fn scalar(&mut self, scalar: Scalar) -> Value {
        const META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1";
        const EXTENSIONS: &str = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1";
        let typed =
            |kind: &str, format: &str| without_empty(json!({"type": kind, "format": format}));
        let string_or = |kind: &str, format: &str| match self.v3 {
            true => without_empty(
                json!({"oneOf": [{"type": "string"}, {"type": kind}], "format": format}),
            ),
            false => typed("string", format),
        };
        let (package, name, schema) = match scalar {
            Scalar::Bool => return typed("boolean", ""),
            Scalar::Int32 => return typed("integer", "int32"),
            Scalar::Int64 => return typed("integer", "int64"),
            Scalar::Float => return typed("number", "double"),
            Scalar::String => return typed("string", ""),
            Scalar::Bytes => return typed("string", "byte"),
            Scalar::Time => (META, "Time", typed("string", "date-time")),
            Scalar::MicroTime => (META, "MicroTime", typed("string", "date-time")),
            Scalar::Fields => (META, "FieldsV1", typed("object", "")),
            Scalar::Quantity => (
                "io.k8s.apimachinery.pkg.api.resource",
                "Quantity",
                string_or("number", ""),
            ),
            Scalar::IntOrString => (
                "io.k8s.apimachinery.pkg.util.intstr",
                "IntOrString",
                string_or("integer", "int-or-string"),
            ),
            Scalar::Raw => (
                "io.k8s.apimachinery.pkg.runtime",
                "RawExtension",
                typed("object", ""),
            ),
            Scalar::Json => (EXTENSIONS, "JSON", json!({})),
            Scalar::SchemaOrSchemas => (EXTENSIONS, "JSONSchemaPropsOrArray", json!({})),
            Scalar::SchemaOrBool => (EXTENSIONS, "JSONSchemaPropsOrBool", json!({})),
            Scalar::SchemaOrStrings => (EXTENSIONS, "JSONSchemaPropsOrStringArray", json!({})),
        };
        let name = format!("{package}.{name}");
        self.schemas.insert(name.clone(), schema);
        self.reference(&name)
    }
}

/// The name of a custom kind in OpenAPI, such as `com.example.v1.Widget`.
fn custom_name(api_version: &str, kind: &str) -> String {
    let (group, version) = split_api_version(api_version);
    group
        .rsplit('.')
        .chain([version, kind])
        .collect::<Vec<_>>()
        .join(".")
}

fn group_version_kind(api_version: &str, kind: &str) -> Value {
    let (group, version) = split_api_version(api_version);
    json!([{"group": group, "kind": kind, "version": version}])
}
