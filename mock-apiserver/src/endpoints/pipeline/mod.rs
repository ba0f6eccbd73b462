//! The one path that every kind takes, in the real server's order.
//!
//! Decode, read, patch or apply, default, track field owners, mutating admission, preconditions,
//! validation, validating admission, commit. No lock is held before the commit, and a write that
//! loses the race goes round again.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/rest.go` and
//! `k8s.io/apiserver/pkg/registry/generic/registry/store.go`.

mod admission;
mod cluster_view;
mod connect;
mod create;
mod definitions;
mod delete;
mod list;
mod patch;
mod raw_body;
mod scale;
mod update;
mod versions;
pub(crate) mod view;

use std::cell::RefCell;
use std::sync::Arc;

pub(crate) use definitions::establish_definitions;
use http::Response;
pub(crate) use list::{Filter, is_too_new, too_new};
use serde_json::Value;

use crate::cluster::registry::Target;
use crate::cluster::{Cluster, Deadline};
use crate::endpoints::body::Body;
use crate::endpoints::request::options::{DeleteOptions, WriteOptions};
use crate::endpoints::request::{Call, media};
use crate::endpoints::{respond, watch};
use crate::meta::json::{self, meta, set_meta};
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::meta::{BODY_LIMIT, names};
use crate::schema::managed_fields;
use crate::store::{Draft, Mutation, Object};
use crate::strategy::{Context, Rules};

/// The bytes that etcd accepts in one write. Its client is willing to send [`MESSAGE_LIMIT`].
const STORAGE_LIMIT: usize = 3 << 19;
const MESSAGE_LIMIT: usize = 2 << 20;
/// The deepest object that is stored. serde_json, here and in clients, reads 128 levels, and a list
/// puts two around an object.
const DEPTH_LIMIT: usize = 125;

/// What a verb answers with, before it is shown in the form that the client accepts.
pub(crate) enum Answer {
    Stored(Arc<Object>),
    /// An object of the requested version, or of a subresource's kind, or a `Status`.
    Value(Value),
    List(list::Page),
}

/// One verb on one resource.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub cluster: &'a Cluster,
    pub cx: Context<'a>,
    pub target: &'a Target,
    pub options: &'a WriteOptions,
    /// Whether webhooks are called. They are not for what the server does of its own accord.
    webhooks: bool,
    sent: raw_body::RawBody<'a>,
}

impl<'a> Operation<'a> {
    pub fn serve(call: &Call<'_>, target: &Target) -> Result<Response<Body>> {
        let info = call.info;
        let resource = &target.resource;
        let verb = info.verb.as_str();
        if matches!(
            info.subresource.as_str(),
            "log" | "exec" | "attach" | "portforward" | "proxy"
        ) {
            return connect::answer(call, resource);
        }
        let (syntax, view) = media::negotiate(call, resource.custom)?;
        if let faults @ [_, ..] = &names::path_segment(&info.name)[..] {
            return Err(Status::bad_request(format!(
                "Name parameter invalid: {}: {}",
                quote(&info.name),
                faults.join(";")
            )));
        }
        if call.body.len() > BODY_LIMIT {
            return Err(Status::too_large(format!("limit is {BODY_LIMIT}")));
        }
        let options = match verb {
            "create" => WriteOptions::read(call, "CreateOptions", false)?,
            "update" => WriteOptions::read(call, "UpdateOptions", false)?,
            "patch" => WriteOptions::read(call, "PatchOptions", patch::is_apply(call, resource)?)?,
            _ => WriteOptions::default(),
        };
        let cx = Context {
            cluster: call.cluster,
            resource,
            subresource: &info.subresource,
            namespace: if resource.namespaced {
                &info.namespace
            } else {
                ""
            },
            name: if info.depth > 1 { &info.name } else { "" },
            user: call.user,
            now: call.cluster.now(),
            dry_run: options.dry_run,
            warnings: call.warnings,
            emptied: &RefCell::default(),
        };
        let presenter = view::Presenter::new(call, target, view)?;
        let sent = raw_body::RawBody {
            body: call.body,
            applies: verb == "patch" && patch::is_apply(call, resource)?,
            media_type: media::content_type(call),
            deletes_collection: verb == "deletecollection",
        };
        let operation = Operation {
            cluster: call.cluster,
            cx,
            target,
            options: &options,
            webhooks: true,
            sent,
        };
        let (code, answer) = match verb {
            "watch" => return watch::open(call, &operation, presenter, syntax),
            "get" => (200, operation.get(call)?),
            "list" => (200, Answer::List(operation.list(call)?)),
            _ => {
                let outcome = operation.write(call);
                let name = if let Ok((_, Answer::Stored(object))) = &outcome {
                    &object.name
                } else {
                    cx.name
                };
                definitions::after_write(call.cluster, target, name);
                outcome?
            }
        };
        Ok(respond::encoded(
            code,
            syntax,
            presenter.answer(answer, cx.now)?,
        ))
    }

    fn write(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        match (call.info.verb.as_str(), self.cx.subresource) {
            ("create", "") if self.cx.resource.verbs.contains(&"get") => {
                Ok((201, self.create(call)?))
            }
            ("create", _) => Ok((201, Answer::Value(self.act(call)?))),
            ("update", "scale") => self.put_scale(call),
            ("update", _) => self.put(call),
            ("patch", "scale") => self.patch_scale(call),
            ("patch", _) => self.patch(call),
            ("delete", _) => self.delete(DeleteOptions::read(call)?),
            _ => self.delete_collection(call),
        }
    }

    fn rules(&self) -> &'a dyn Rules {
        &*self.target.rules
    }

    fn qualified(&self) -> Qualified<'a> {
        self.cx.resource.qualified()
    }

    fn stored(&self) -> Option<Arc<Object>> {
        self.cx.get(
            self.target.storage.qualified(),
            self.cx.namespace,
            self.cx.name,
        )
    }

    fn not_found(&self) -> Status {
        Status::not_found(self.qualified(), self.cx.name)
    }

    fn field_writer(&self) -> managed_fields::Writer<'_> {
        managed_fields::Writer {
            schema: &self.cx.resource.schema,
            api_version: &self.target.api_version,
            kind: &self.cx.resource.kind,
            manager: &self.options.manager,
            subresource: self.cx.subresource,
            now: self.cx.now,
            ignored: self.rules().reset_fields(self.cx.subresource),
            versions: self.cx.resource.custom.then_some(self),
        }
    }

    /// Records who owns what a create, update or patch changes.
    fn track(&self, writer: &managed_fields::Writer<'_>, old: Option<&Value>, object: &mut Value) {
        let complete = self.rules().with_late_defaults(object);
        match self
            .with_sent_empty_lists(complete.as_ref().unwrap_or(object))
            .or(complete)
        {
            Some(mut complete) => {
                writer.track(old, &mut complete);
                set_meta(
                    object,
                    "managedFields",
                    complete["metadata"]["managedFields"].clone(),
                );
            }
            None => writer.track(old, object),
        }
    }

    /// Fills in the namespace of the URL, and refuses any other.
    fn set_namespace(&self, object: &mut Value) -> Result<()> {
        match (self.cx.namespace, meta(object, "namespace")) {
            (wanted, given) if wanted == given => {}
            ("", _) => set_meta(object, "namespace", Value::Null),
            (wanted, "") => set_meta(object, "namespace", wanted),
            _ => {
                let why = "the namespace of the provided object does not match the namespace sent on the request";
                return Err(Status::bad_request(why));
            }
        }
        Ok(())
    }

    fn check_name(&self, object: &Value) -> Result<()> {
        let wanted = self.cx.name;
        match meta(object, "name") {
            given if given == wanted => Ok(()),
            "" => Err(Status::bad_request(format!(
                "the name of the object ({wanted} based on URL) was undeterminable: name must be provided"
            ))),
            given => Err(Status::bad_request(format!(
                "the name of the object ({given}) does not match the name on the URL ({wanted})"
            ))),
        }
    }

    /// Serializes an object for the store. One that is too large goes without its managedFields, if
    /// that is enough.
    fn draft(&self, mut object: Value, stored: Option<&Object>) -> Result<Draft> {
        if json::is_deeper_than(&object, DEPTH_LIMIT) {
            let why = Status::unimplemented(format!(
                "storing an object of more than {DEPTH_LIMIT} levels"
            ));
            return Err(Status::bad_request(why));
        }
        let unstored = self.converter().enter_storage(&mut object)?;
        let sources = self.sources(stored);
        let serialize = |object: &mut Value| {
            let mut draft = Draft::from_sources(&self.target.storage.schema, object, &sources);
            draft.unstored_defaults = unstored.defaults as u32;
            draft.incomplete = unstored.has_undeclared_fields;
            draft
        };
        let draft = serialize(&mut object);
        if draft.size <= STORAGE_LIMIT || self.cx.dry_run {
            return Ok(draft);
        }
        set_meta(&mut object, "managedFields", Value::Null);
        let draft = serialize(&mut object);
        match draft.size {
            ..=STORAGE_LIMIT => Ok(draft),
            size if size <= MESSAGE_LIMIT => {
                Err(Status::untyped("etcdserver: request is too large"))
            }
            size => {
                let why =
                    format!("trying to send message larger than max ({size} vs. {MESSAGE_LIMIT})");
                Err(Status::untyped(format!(
                    "rpc error: code = ResourceExhausted desc = {why}"
                )))
            }
        }
    }

    /// Commits, or in a dry run only shows what would be stored. `None` if another write came
    /// first.
    fn commit(&self, mutation: Mutation<'_>) -> Result<Option<Arc<Object>>> {
        let cx = &self.cx;
        let storage = &self.target.storage;
        match mutation {
            _ if self.cluster.is_late() => Err(Deadline::refusal()),
            Mutation::Update(old, draft) if draft.repeats(old) => Ok(Some(old.clone())),
            Mutation::Update(old, draft) if cx.dry_run => {
                Ok(Some(Arc::new(draft.into_object(old.revision))))
            }
            Mutation::Delete(old) if cx.dry_run => Ok(Some(old.clone())),
            Mutation::Create(draft) if cx.dry_run => {
                let object = draft.into_object(0);
                let taken = cx
                    .get(storage.qualified(), &object.namespace, &object.name)
                    .is_some();
                Ok((!taken).then(|| Arc::new(object)))
            }
            mutation => {
                if let Some(delay) = self.cluster.commit_delay {
                    std::thread::sleep(delay);
                }
                self.cluster.change(|state, wakers| {
                    // The definition may have gone since the request was routed.
                    state
                        .registry
                        .stored(storage.qualified())
                        .ok_or_else(|| Status::generic(404))?;
                    Ok(state
                        .store
                        .commit(storage, mutation, (cx.user, cx.now), wakers))
                })
            }
        }
    }

    fn modify(&self, change: &mut dyn FnMut(&mut Value) -> Result<()>) -> Result<Arc<Object>> {
        loop {
            let stored = self.stored().ok_or_else(|| self.not_found())?;
            let mut object = self.converter().read(&stored)?;
            change(&mut object)?;
            self.cx.resource.schema.normalize(&mut object);
            if let Some(committed) = self.commit(Mutation::Update(
                &stored,
                self.draft(object, Some(&stored))?,
            ))? {
                return Ok(committed);
            }
        }
    }
}

/// Runs `work` on a stored object of any resource, outside of any request for it.
fn with_internal_operation<T>(
    cluster: &Cluster,
    resource: Qualified<'_>,
    (namespace, name): (&str, &str),
    dry_run: bool,
    work: &mut dyn FnMut(&Operation<'_>) -> Result<T>,
) -> Result<T> {
    let target = cluster
        .state()
        .registry
        .stored(resource)
        .cloned()
        .ok_or_else(|| Status::generic(404))?;
    let user = &cluster.user;
    let now = cluster.now();
    let warnings = &RefCell::default();
    let cx = Context {
        cluster,
        resource: &target.resource,
        subresource: "",
        namespace,
        name,
        user,
        now,
        dry_run,
        warnings,
        emptied: &RefCell::default(),
    };
    let sent = raw_body::RawBody::default();
    work(&Operation {
        cluster,
        cx,
        target: &target,
        options: &WriteOptions::default(),
        webhooks: false,
        sent,
    })
}

/// Changes a stored object with no admission or validation, calling `change` again if a race is
/// lost.
pub(crate) fn modify(
    cluster: &Cluster,
    resource: Qualified<'_>,
    place: (&str, &str),
    dry_run: bool,
    change: &mut dyn FnMut(&mut Value) -> Result<()>,
) -> Result<Value> {
    with_internal_operation(cluster, resource, place, dry_run, &mut |operation| {
        operation.converter().read(&*operation.modify(change)?)
    })
}
