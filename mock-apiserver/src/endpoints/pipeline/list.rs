//! Get and list: selectors, versions and pages.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/get.go` and
//! `k8s.io/apiserver/pkg/storage/continue.go`.

use std::fmt::Display;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use serde::{Deserialize, Serialize};

use super::{Answer, Operation};
use crate::cluster::registry::Target;
use crate::endpoints::request::Call;
use crate::endpoints::request::options::{ListOptions, requested_revision};
use crate::meta::selector::{FieldSelector, LabelSelector};
use crate::meta::status::{Result, Status, quote};
use crate::schema::Document;
use crate::store::resource::Resource;
use crate::store::{Collection, Object, Store, key};
use crate::strategy::Rules;

const TOO_NEW: &str = "ResourceVersionTooLarge";
const TOKEN_VERSION: &str = "meta.k8s.io/v1";
/// Go's `base64.RawURLEncoding`, which ignores stray bits at the end.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    NO_PAD.with_decode_allow_trailing_bits(true),
);

/// Which objects a list or watch is about.
#[derive(Clone)]
pub(crate) struct Filter {
    resource: Arc<Resource>,
    rules: Arc<dyn Rules>,
    /// The namespace, which is empty for all.
    pub namespace: String,
    labels: LabelSelector,
    fields: FieldSelector,
}

impl Filter {
    pub fn new(
        operation: &Operation<'_>,
        labels: LabelSelector,
        fields: FieldSelector,
    ) -> Result<Self> {
        let Target {
            resource, rules, ..
        } = operation.target;
        if let Some(label) = fields
            .labels()
            .find(|label| !is_selectable(operation.target, label))
        {
            return Err(Status::bad_request(unsupported_field(resource, label)));
        }
        let namespace = match operation.cx.namespace {
            "" if resource.namespaced => fields.required("metadata.namespace").unwrap_or_default(),
            namespace => namespace,
        };
        Ok(Self {
            resource: resource.clone(),
            rules: rules.clone(),
            namespace: namespace.into(),
            labels,
            fields,
        })
    }

    /// Whether the object lies in the namespace and has the name, which no conversion changes.
    pub fn reaches(&self, object: &Object) -> bool {
        let name = self.fields.required("metadata.name");
        self.is_in_namespace(object) && name.is_none_or(|name| *object.name == *name)
    }

    fn is_in_namespace(&self, object: &Object) -> bool {
        self.namespace.is_empty() || *self.namespace == *object.namespace
    }

    pub fn selects(&self, object: &Object) -> bool {
        let mut parsed = None;
        self.is_in_namespace(object)
            && self.labels.matches(&|key| object.label(key))
            && self.fields.matches(&mut |label, wanted| match label {
                "metadata.name" => *object.name == *wanted,
                "metadata.namespace" => *object.namespace == *wanted,
                _ => {
                    self.rules
                        .selectable_value(parsed.get_or_insert_with(|| object.value()), label)
                        == wanted
                }
            })
    }

    /// Shows `visit` the objects that may be selected, from the key `start` on and as they were at
    /// `revision`, until it returns false.
    pub fn visit(
        &self,
        collection: &Collection,
        revision: u64,
        start: &str,
        visit: &mut dyn FnMut(&Arc<Object>) -> bool,
    ) {
        match self.fields.required("metadata.name") {
            Some(name) if !self.resource.namespaced || !self.namespace.is_empty() => {
                let key = key(&self.namespace, name);
                collection
                    .get_at(revision, &key)
                    .filter(|_| start <= key.as_str())
                    .map(visit);
            }
            _ => collection.visit_at(revision, &self.namespace, start, visit),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }
}

fn is_selectable(
    Target {
        resource, rules, ..
    }: &Target,
    label: &str,
) -> bool {
    match label {
        "metadata.name" => true,
        "metadata.namespace" => resource.namespaced || !has_own_fields(resource),
        _ => has_own_fields(resource) && rules.is_selectable(label),
    }
}

/// Whether the kind replaces the stock check of field labels with its own.
fn has_own_fields(resource: &Resource) -> bool {
    const KINDS: &str = "Pod Node ReplicationController Event Namespace Secret Service Job \
                         CertificateSigningRequest ResourceSlice";
    resource.custom || KINDS.split(' ').any(|kind| kind == resource.kind)
}

fn unsupported_field(resource: &Resource, label: &str) -> String {
    match resource.kind.as_str() {
        _ if !has_own_fields(resource) => {
            format!(
                r#"{} is not a known field selector: only "metadata.name", "metadata.namespace""#,
                quote(label)
            )
        }
        "Job" if !resource.custom => format!("field label {} not supported for Job", quote(label)),
        _ => format!("field label not supported: {label}"),
    }
}

/// A list, or one page of it.
pub(crate) struct Page {
    pub objects: Vec<Arc<Object>>,
    pub revision: u64,
    pub next: Option<String>,
    pub remaining: Option<usize>,
}

/// A continue token, which says where the next page starts. The real server's has no `left`, which
/// spares each page the counting of all later ones.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Token {
    v: String,
    rv: i64,
    start: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    left: Option<usize>,
}

impl Token {
    fn decode(text: &str) -> Result<Self> {
        let invalid = |why: &dyn Display| {
            Status::bad_request(format!(
                "invalid continue token: continue key is not valid: {why}"
            ))
        };
        let bytes = BASE64.decode(text).map_err(|_| {
            let stray = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
            invalid(&format_args!(
                "illegal base64 data at input byte {}",
                stray.unwrap_or(text.len() - 1)
            ))
        })?;
        let document = Document::parse(&bytes).map_err(|why| invalid(&why))?;
        let token: Self = serde_json::from_value(document.value).map_err(|why| invalid(&why))?;
        match token.v.as_str() {
            TOKEN_VERSION if token.rv == 0 => Err(invalid(
                &"incorrect encoded start resourceVersion (version meta.k8s.io/v1)",
            )),
            TOKEN_VERSION if token.start.is_empty() => {
                Err(invalid(&"encoded start key empty (version meta.k8s.io/v1)"))
            }
            TOKEN_VERSION
                if token
                    .start
                    .split('/')
                    .any(|part| matches!(part, "." | "..")) =>
            {
                Err(invalid(&token.start))
            }
            TOKEN_VERSION => Ok(token),
            other => Err(invalid(&format_args!(
                "server does not recognize this encoded version {other}"
            ))),
        }
    }

    fn encode(&self) -> String {
        BASE64.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    /// The refusal of a page whose snapshot is gone. It offers a token that goes on in the present.
    fn expired(self) -> Status {
        let mut status = Status::expired(
            "The provided continue parameter is too old to display a consistent list result. You can start a new list \
             without the continue parameter, or use the continue token in this response to retrieve the remainder of \
             the results. Continuing with the provided token results in an inconsistent list - objects that were \
             created, modified, or deleted between the time the first chunk was returned and now may show up in the list.",
        );
        status.next_page = Some(
            Self {
                rv: -1,
                left: None,
                ..self
            }
            .encode()
            .into(),
        );
        status
    }
}

pub(crate) fn too_new(wanted: u64, current: u64) -> Status {
    Status::new(
        504,
        "Timeout",
        format!("Timeout: Too large resource version: {wanted}, current: {current}"),
    )
    .with_cause(TOO_NEW, "Too large resource version", "")
    .retry_after(1)
}

pub(crate) fn is_too_new(status: &Status) -> bool {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    causes.any(|cause| cause.reason == TOO_NEW)
}

impl Operation<'_> {
    /// The revision that this handle takes for the present.
    pub(crate) fn present(&self, store: &Store) -> u64 {
        let oldest = store
            .compacted(self.target.storage.qualified())
            .max(store.opened);
        self.cluster.as_of.map_or(store.revision, |revision| {
            revision.clamp(oldest, store.revision)
        })
    }

    pub(super) fn get(&self, call: &Call<'_>) -> Result<Answer> {
        if call.query.flag("export") == Some(true) {
            return Err(Status::bad_request(
                "the export parameter, deprecated since v1.14, is no longer supported",
            ));
        }
        let wanted =
            requested_revision(call.query.text("resourceVersion")).map_err(Status::untyped)?;
        let state = self.cluster.state();
        if wanted > state.store.revision {
            return Err(too_new(wanted, state.store.revision));
        }
        let revision = self.present(&state.store).max(wanted);
        let key = key(self.cx.namespace, self.cx.name);
        let collection = state.store.collection(self.target.storage.qualified());
        let object = collection
            .and_then(|collection| collection.get_at(revision, &key))
            .cloned();
        drop(state);
        let mut object = object.ok_or_else(|| self.not_found())?;
        if !call.query.text("resourceVersion").is_empty() {
            object = self.converter().cached(&object)?;
        }
        match self.cx.subresource {
            "scale" => self
                .rules()
                .scale(&self.converter().read(&object)?)
                .map(Answer::Value),
            _ => Ok(Answer::Stored(object)),
        }
    }

    pub(super) fn list(&self, call: &Call<'_>) -> Result<Page> {
        let options = ListOptions::read(call.query)?;
        let filter = Filter::new(self, options.labels.clone(), options.fields.clone())?;
        let token = (!options.next_page.is_empty())
            .then(|| Token::decode(options.next_page))
            .transpose()?;
        let state = self.cluster.state();
        let revision = self.list_revision(&state.store, &options, token.as_ref())?;
        if revision < state.store.compacted(self.target.storage.qualified()) {
            let too_old =
                || Status::expired("The resourceVersion for the provided list is too old.");
            return Err(token.map_or_else(too_old, Token::expired));
        }
        let mut page = Page {
            objects: Vec::new(),
            revision,
            next: None,
            remaining: None,
        };
        let Some(collection) = state.store.collection(self.target.storage.qualified()) else {
            return Ok(page);
        };

        // "Any version" is answered from the watch cache, which does not page.
        let unpaged = options.limit <= 0 || (options.resource_version == "0" && token.is_none());
        let limit = if unpaged {
            usize::MAX
        } else {
            options.limit as usize
        };
        let converts = self.target.has_conversion_webhook();
        if token.is_none()
            && !converts
            && let Some(mut objects) =
                collection.labelled(revision, &filter.namespace, &filter.labels.required())
        {
            objects.retain(|object| filter.selects(object));
            // A full page needs to know what lies beyond it, selected or not.
            if objects.len() < limit {
                return Ok(Page { objects, ..page });
            }
        }
        let token = token.unwrap_or_default();
        let mut beyond = 0;
        let start = key(&filter.namespace, &token.start);
        let mut take = |objects: &mut Vec<Arc<Object>>, object: &Arc<Object>| {
            if objects.len() < limit {
                objects.extend(filter.selects(object).then(|| object.clone()));
                return true;
            }
            beyond += 1;
            filter.is_empty() && token.left.is_none()
        };
        if converts {
            // Selectors see what the webhook makes of an object, and it may call the server.
            let mut stored = Vec::new();
            filter.visit(collection, revision, &start, &mut |object| {
                stored.push(object.clone());
                true
            });
            drop(state);
            for object in stored {
                let object = match options.resource_version {
                    _ if page.objects.len() == limit => object,
                    "" => self.converter().served(&object)?,
                    _ => self.converter().cached(&object)?,
                };
                if !take(&mut page.objects, &object) {
                    break;
                }
            }
        } else {
            filter.visit(collection, revision, &start, &mut |object| {
                take(&mut page.objects, object)
            });
        }
        if let Some(last) = page.objects.last().filter(|_| beyond > 0) {
            page.remaining = filter
                .is_empty()
                .then(|| token.left.map_or(beyond, |left| left.saturating_sub(limit)));
            let start = if filter.namespace.is_empty() {
                last.key()
            } else {
                last.name.to_string()
            } + "\0";
            page.next = Some(
                Token {
                    v: TOKEN_VERSION.into(),
                    rv: revision as i64,
                    start,
                    left: page.remaining,
                }
                .encode(),
            );
        }
        Ok(page)
    }

    fn list_revision(
        &self,
        store: &Store,
        options: &ListOptions<'_>,
        token: Option<&Token>,
    ) -> Result<u64> {
        let (wanted, exact) = match token {
            Some(_) if !matches!(options.resource_version, "" | "0") => {
                return Err(Status::bad_request(
                    "specifying resource version is not allowed when using continue",
                ));
            }
            Some(token) => (token.rv.max(0) as u64, true),
            None => (
                requested_revision(options.resource_version).map_err(|why| {
                    Status::bad_request(format!("invalid resource version: {why}"))
                })?,
                options.version_match == "Exact"
                    || (options.version_match.is_empty() && options.limit > 0),
            ),
        };
        match wanted {
            // Only the watch cache, which serves no exact list, suggests trying again.
            wanted if wanted > store.revision => {
                Err(too_new(wanted, store.revision).retry_after(u32::from(!exact)))
            }
            1.. if exact => Ok(wanted),
            _ => Ok(self.present(store).max(wanted)),
        }
    }
}
