//! The one path that every kind takes, in the real server's order.
//!
//! Decode, read, patch or apply, default, track field owners, mutating admission, preconditions, validation,
//! validating admission, commit. No lock is held before the commit, and a write that loses the race goes round again.

mod admission;
mod connect;
mod create;
mod definitions;
mod delete;
mod list;
mod patch;
mod scale;
mod sent;
mod update;
pub(crate) mod view;

use std::cell::RefCell;
use std::sync::Arc;

use http::Response;
pub(crate) use list::{Filter, too_new};
use serde_json::Value;

use crate::error::{Qualified, Result, Status, quote};
use crate::json::{self, meta, set_meta};
use crate::kinds::names;
use crate::registry::Target;
use crate::request::options::{DeleteOptions, WriteOptions};
use crate::request::{BODY_LIMIT, Call, media};
use crate::rules::{Context, Rules};
use crate::store::{Draft, Object, Swap};
use crate::{ApiServer, Body, fields, respond, watch};

/// What etcd accepts in one write, and what its client is willing to send.
const STORAGE_LIMIT: usize = 3 << 19;
const MESSAGE_LIMIT: usize = 2 << 20;
/// serde_json, here and in clients, reads 128 levels, and a list puts two around an object.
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
    pub cx: Context<'a>,
    pub target: &'a Target,
    pub options: &'a WriteOptions,
    /// False for what the server does of its own accord.
    webhooks: bool,
    sent: sent::Sent<'a>,
}

impl<'a> Operation<'a> {
    pub fn serve(call: &Call<'_>, target: &Target) -> Result<Response<Body>> {
        let (info, resource) = (call.info, &target.resource);
        let verb = info.verb.as_str();
        if matches!(info.subresource.as_str(), "log" | "exec" | "attach" | "portforward" | "proxy") {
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
            server: call.server,
            resource,
            subresource: &info.subresource,
            namespace: if resource.namespaced { &info.namespace } else { "" },
            name: if info.depth > 1 { &info.name } else { "" },
            user: call.user,
            now: call.server.now(),
            dry_run: options.dry_run,
            warnings: call.warnings,
        };
        let presenter = view::Presenter::new(call, target, view)?;
        let sent = sent::Sent { body: call.body, applies: verb == "patch" && patch::is_apply(call, resource)? };
        let operation = Operation { cx, target, options: &options, webhooks: true, sent };
        let (code, answer) = match verb {
            "watch" => return watch::open(call, &operation, presenter, syntax),
            "get" => (200, operation.get(call)?),
            "list" => (200, Answer::List(operation.list(call)?)),
            _ => {
                let outcome = operation.write(call);
                let name = if let Ok((_, Answer::Stored(object))) = &outcome { &object.name } else { cx.name };
                definitions::after_write(call.server, target, name);
                outcome?
            }
        };
        Ok(respond::encoded(code, syntax, presenter.answer(answer, cx.now)?))
    }

    fn write(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        match (call.info.verb.as_str(), self.cx.subresource) {
            ("create", "") if self.cx.resource.verbs.contains(&"get") => Ok((201, self.create(call)?)),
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
        &*self.cx.resource.rules
    }

    fn qualified(&self) -> Qualified<'a> {
        self.cx.resource.qualified()
    }

    fn stored(&self) -> Option<Arc<Object>> {
        self.cx.get(self.target.storage.qualified(), self.cx.namespace, self.cx.name)
    }

    fn not_found(&self) -> Status {
        Status::not_found(self.qualified(), self.cx.name)
    }

    /// Completes a decoded or edited object.
    pub fn default(&self, object: &mut Value) {
        self.rules().default(object);
        self.cx.resource.schema.normalize(object);
    }

    fn field_writer(&self) -> fields::Writer<'a> {
        fields::Writer {
            schema: &self.cx.resource.schema,
            api_version: &self.target.api_version,
            kind: &self.cx.resource.kind,
            manager: &self.options.manager,
            subresource: self.cx.subresource,
            now: self.cx.now,
            ignored: self.rules().reset_fields(self.cx.subresource),
        }
    }

    /// Records who owns what a create, update or patch changes.
    fn track(&self, writer: &fields::Writer<'_>, old: Option<&Value>, object: &mut Value) {
        match self.rules().with_late_defaults(object) {
            Some(mut complete) => {
                writer.track(old, &mut complete);
                set_meta(object, "managedFields", complete["metadata"]["managedFields"].clone());
            }
            None => writer.track(old, object),
        }
    }

    /// Fills in the namespace of the URL, and refuses any other.
    fn place(&self, object: &mut Value) -> Result<()> {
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

    /// Serializes an object for the store. One that is too large goes without its managedFields, if that is enough.
    fn draft(&self, mut object: Value) -> Result<Draft> {
        if json::is_deeper_than(&object, DEPTH_LIMIT) {
            let why = Status::unimplemented(format!("storing an object of more than {DEPTH_LIMIT} levels"));
            return Err(Status::bad_request(why));
        }
        self.target.enter_storage(&mut object)?;
        let draft = Draft::new(&mut object);
        if draft.size() <= STORAGE_LIMIT || self.cx.dry_run {
            return Ok(draft);
        }
        set_meta(&mut object, "managedFields", Value::Null);
        let draft = Draft::new(&mut object);
        match draft.size() {
            ..=STORAGE_LIMIT => Ok(draft),
            size if size <= MESSAGE_LIMIT => Err(Status::untyped("etcdserver: request is too large")),
            size => {
                let why = format!("trying to send message larger than max ({size} vs. {MESSAGE_LIMIT})");
                Err(Status::untyped(format!("rpc error: code = ResourceExhausted desc = {why}")))
            }
        }
    }

    /// Commits, or in a dry run only shows what would be stored. `None` if another write came first.
    fn commit(&self, swap: Swap<'_>) -> Result<Option<Arc<Object>>> {
        let (cx, storage) = (&self.cx, &self.target.storage);
        match swap {
            Swap::Update(old, draft) if draft.repeats(old) => Ok(Some(old.clone())),
            Swap::Update(old, draft) if cx.dry_run => Ok(Some(Arc::new(draft.seal(old.revision)))),
            Swap::Delete(old) if cx.dry_run => Ok(Some(old.clone())),
            Swap::Create(draft) if cx.dry_run => {
                let object = draft.seal(0);
                let taken = cx.get(storage.qualified(), &object.namespace, &object.name).is_some();
                Ok((!taken).then(|| Arc::new(object)))
            }
            swap => cx.server.change(|state, wakers| {
                // The definition may have gone since the request was routed.
                state.registry.stored(storage.qualified()).ok_or_else(|| Status::generic(404))?;
                Ok(state.store.commit(storage, swap, (cx.user, cx.now), wakers))
            }),
        }
    }

    fn modify(&self, change: &mut dyn FnMut(&mut Value) -> Result<()>) -> Result<Arc<Object>> {
        loop {
            let stored = self.stored().ok_or_else(|| self.not_found())?;
            let mut object = self.target.read(&stored)?;
            change(&mut object)?;
            self.cx.resource.schema.normalize(&mut object);
            if let Some(committed) = self.commit(Swap::Update(&stored, self.draft(object)?))? {
                return Ok(committed);
            }
        }
    }
}

/// Runs `work` on a stored object of any resource, outside of any request for it.
fn internally<T>(
    server: &ApiServer,
    resource: Qualified<'_>,
    (namespace, name): (&str, &str),
    dry_run: bool,
    work: &mut dyn FnMut(&Operation<'_>) -> Result<T>,
) -> Result<T> {
    let target = server.state().registry.stored(resource).cloned().ok_or_else(|| Status::generic(404))?;
    let (user, now, warnings) = (&server.user, server.now(), &RefCell::default());
    let cx =
        Context { server, resource: &target.resource, subresource: "", namespace, name, user, now, dry_run, warnings };
    let sent = sent::Sent::default();
    work(&Operation { cx, target: &target, options: &WriteOptions::default(), webhooks: false, sent })
}

/// Changes a stored object with no admission or validation, calling `change` again if a race is lost.
pub(crate) fn modify(
    server: &ApiServer,
    resource: Qualified<'_>,
    place: (&str, &str),
    dry_run: bool,
    change: &mut dyn FnMut(&mut Value) -> Result<()>,
) -> Result<Value> {
    internally(server, resource, place, dry_run, &mut |operation| operation.target.read(&*operation.modify(change)?))
}

/// Deletes the object of `cx` with no authorization or admission.
pub(crate) fn delete(cx: &Context<'_>, options: &Value) -> Result<()> {
    let options = DeleteOptions::from_json(options)?;
    let (server, dry_run) = (cx.server.as_user(cx.user.clone()), cx.dry_run || options.dry_run);
    internally(&server, cx.resource.qualified(), (cx.namespace, cx.name), dry_run, &mut |operation| {
        operation.delete_object(&options).map(drop)
    })
}
