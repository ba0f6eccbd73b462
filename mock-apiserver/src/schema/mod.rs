//! What each kind's objects look like, and reading objects as kube-apiserver reads them.
//!
//! Built-in kinds come from two generated tables, `resources.txt` and `types.txt`. A custom kind
//! comes from its CRD. Either is compiled only when, and as far as, it is used.

pub(crate) mod defaults;
mod document;
mod emptied;
pub(crate) mod encode;
pub(crate) mod go;
pub(crate) mod managed_fields;
mod order;
mod outline;
pub(crate) mod patch;
mod path;
pub(crate) mod protobuf;
pub(crate) mod prune;
mod resources;
pub(crate) mod spew;
pub(crate) mod structural;
mod table;
pub(crate) mod typed;
pub(crate) mod types;
pub(crate) mod verbatim;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

pub use document::Document;
pub(crate) use document::MAX_DEPTH;
pub use emptied::Emptied;
pub(crate) use path::FieldPath;
pub use path::Segment;
use prune::Pruner;
pub use resources::{ResourceFacts, SubresourceFacts, resources};
use structural::Node;
use typed::Decoder;
use types::{Named, Type};

/// The fields of one version of one kind. Clones share their data.
#[derive(Clone)]
pub struct Schema(Source);

#[derive(Clone)]
enum Source {
    Builtin(&'static Named),
    Custom(Arc<Custom>),
}

struct Custom {
    root: Node,
    merging: OnceLock<Type>,
}

/// An object as the server would hold it.
#[derive(Debug)]
pub struct Decoded {
    /// The object, without unknown fields.
    pub object: Value,
    /// What `fieldValidation` warns of or refuses: `unknown field "spec.x"`,
    /// `duplicate field "data.k"`.
    pub strict: Vec<String>,
    /// The lists and maps of a built-in object that were empty, and so are not in it.
    pub emptied: Emptied,
}

/// A field that the server would drop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownField {
    /// The path from the root of the object to the field itself.
    pub path: Vec<Segment>,
    /// The names that would have been understood in its place.
    pub known: Vec<String>,
}

impl UnknownField {
    /// The path as the server prints it: `spec.containers[0].imag`.
    pub fn dotted(&self) -> String {
        path::dotted(&self.path)
    }
}

impl Schema {
    /// The schema of a built-in kind. `DeleteOptions` and `Status` are kinds of `v1`.
    pub fn builtin(api_version: &str, kind: &str) -> Option<Schema> {
        table::kind(api_version, kind).map(|named| Schema(Source::Builtin(named)))
    }

    /// The schema of a custom kind, from the `openAPIV3Schema` of one version of its CRD.
    pub fn custom(open_api: &Value) -> Schema {
        Schema(Source::Custom(Arc::new(Custom {
            root: Node::new(open_api),
            merging: OnceLock::new(),
        })))
    }

    /// The schema of a custom kind that keeps every field.
    pub fn open() -> Schema {
        Schema::custom(
            &serde_json::json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        )
    }

    /// Reads a request body as a round trip through Go's types would, or prunes and defaults a
    /// custom resource.
    ///
    /// The error is Go's text for the first value of the wrong type.
    pub fn decode(&self, document: Document) -> Result<Decoded, String> {
        self.decode_with(Decoder::json(), Pruner::default(), document)
    }

    /// Reads the result of a strategic merge or an apply, which Go converts from maps rather than
    /// from text.
    pub(crate) fn convert(&self, object: Value) -> Result<Decoded, String> {
        self.decode_with(
            Decoder::unstructured(),
            Pruner::keeping_nulls(),
            object.into(),
        )
    }

    fn decode_with(
        &self,
        decoder: Decoder,
        pruner: Pruner,
        mut document: Document,
    ) -> Result<Decoded, String> {
        let mut object = std::mem::take(&mut document.value);
        let mut emptied = Emptied::default();
        let strict = match &self.0 {
            Source::Builtin(named) => {
                let mut decoder = round_trip(decoder, named, &mut object);
                emptied = std::mem::take(&mut decoder.emptied);
                decoder.verdict(&document)?
            }
            Source::Custom(custom) => {
                let unknown = prune::coerce(&custom.root, &mut object, pruner).verdict()?;
                defaults::apply(&custom.root, &mut object).map_err(|error| error.to_string())?;
                document.duplicate_messages().chain(unknown).collect()
            }
        };
        Ok(Decoded {
            object,
            strict,
            emptied,
        })
    }

    /// Gives a built-in object that the server itself changed the form that Go would write: no
    /// empty values where they are omitted, and zero values where they are not.
    pub fn normalize(&self, object: &mut Value) {
        if let Source::Builtin(named) = &self.0 {
            round_trip(Decoder::json(), named, object);
        }
    }

    /// The fields of a whole or partial object that this kind does not have. Values are not judged.
    pub fn unknown_fields(&self, object: &Value) -> Vec<UnknownField> {
        let mut object = object.clone();
        match &self.0 {
            Source::Builtin(named) => {
                Decoder::json()
                    .suggesting()
                    .run(&named.reference, &mut object)
                    .unknown
            }
            Source::Custom(custom) => {
                prune::coerce(&custom.root, &mut object, Pruner::suggesting()).unknown
            }
        }
    }

    /// Reads a body of type `application/vnd.kubernetes.protobuf`.
    pub fn decode_protobuf(&self, body: &[u8]) -> Result<Document, String> {
        protobuf::decode(self.root(), body).map(Document::from)
    }

    /// Whether this is the schema of a custom resource.
    pub fn is_custom(&self) -> bool {
        self.structural().is_some()
    }

    pub(crate) fn structural(&self) -> Option<&Node> {
        match &self.0 {
            Source::Builtin(_) => None,
            Source::Custom(custom) => Some(&custom.root),
        }
    }

    /// How lists and maps merge, and for a built-in kind its Go types.
    pub(crate) fn root(&self) -> &Type {
        match &self.0 {
            Source::Builtin(named) => &named.reference,
            Source::Custom(custom) => custom.merging.get_or_init(|| custom.root.merging(true)),
        }
    }
}

/// Passes an object through Go's types. An empty `managedFields` is kept, since it asks for
/// ownership to be forgotten.
fn round_trip(decoder: Decoder, named: &Named, object: &mut Value) -> Decoder {
    let resets = object["metadata"]["managedFields"]
        .as_array()
        .is_some_and(Vec::is_empty);
    let decoder = decoder.run(&named.reference, object);
    if let Some(Value::Object(metadata)) = object.get_mut("metadata").filter(|_| resets) {
        metadata.insert("managedFields".into(), Value::Array(Vec::new()));
    }
    decoder
}

impl std::fmt::Debug for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Source::Builtin(named) => write!(f, "Schema({})", named.name),
            Source::Custom(_) => f.write_str("Schema(custom)"),
        }
    }
}
