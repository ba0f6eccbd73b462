//! Creating objects, and the POSTs that act without storing anything.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/create.go` and
//! `k8s.io/apiserver/pkg/registry/generic/registry/store.go`.

use std::sync::Arc;

use serde_json::Value;

use super::{Answer, Operation};
use crate::endpoints::request::options::parse_revision;
use crate::endpoints::request::{Call, body};
use crate::meta::clock::format_time;
use crate::meta::json::{meta, set_meta};
use crate::meta::status::{FieldError, Qualified, Result, Status};
use crate::schema::{defaults, prune};
use crate::store::{Mutation, Object};
use crate::strategy::Context;
use crate::{auth, kinds};

const NAME_ATTEMPTS: usize = 8;

impl Operation<'_> {
    pub(super) fn create(&self, call: &Call<'_>) -> Result<Answer> {
        let mut object = body::object(call, self)?;
        self.target.default(&mut object);
        clear_server_metadata(&mut object);
        self.set_namespace(&mut object)?;
        self.drop_repeated_owners(&mut object, "");
        self.track(&self.field_writer(), None, &mut object);
        self.restore_floats(&mut object);
        self.admit_mutating(&mut object, None)?;
        auth::check_escalation(self.cluster, &self.cx, &object, None)?;
        if meta(&object, "name").is_empty() && !meta(&object, "generateName").is_empty() {
            return self.insert_with_generated_name(&object).map(Answer::Stored);
        }
        let name = meta(&object, "name").to_owned();
        self.insert(object, false)?
            .map(Answer::Stored)
            .ok_or_else(|| self.already_exists(&name))
    }

    fn insert_with_generated_name(&self, template: &Value) -> Result<Arc<Object>> {
        let mut name = String::new();
        for _ in 0..NAME_ATTEMPTS {
            let random = &self.cluster.shared.random;
            name = random.name(
                &self.cx.resource.plural,
                self.cx.namespace,
                meta(template, "generateName"),
            );
            let mut object = template.clone();
            set_meta(&mut object, "name", name.as_str());
            if let Some(stored) = self.insert(object, false)? {
                return Ok(stored);
            }
        }
        let mut status = Status::already_exists(self.qualified(), &name).retry_after(1);
        status
            .message
            .push_str(", the server was not able to generate a unique name for the object");
        Err(status)
    }

    fn already_exists(&self, name: &str) -> Status {
        let mut status = Status::already_exists(self.qualified(), name);
        if self
            .cx
            .get(self.qualified(), self.cx.namespace, name)
            .is_some_and(|stored| stored.deleting)
        {
            status.message.insert_str(0, "object is being deleted: ");
        }
        status
    }

    /// Prepares, validates and stores a new object. `None` if its name is taken.
    pub(super) fn insert(&self, mut object: Value, by_update: bool) -> Result<Option<Arc<Object>>> {
        let cx = &self.cx;
        let rules = self.rules();
        let storage = &self.target.storage;
        let uid = self.cluster.shared.random.uid(&[
            &storage.group,
            &storage.plural,
            cx.namespace,
            meta(&object, "name"),
        ]);
        set_meta(&mut object, "uid", uid);
        set_meta(&mut object, "selfLink", Value::Null);
        set_meta(&mut object, "creationTimestamp", format_time(cx.now));
        self.set_namespace(&mut object)?;

        let _guard = cx
            .resource
            .allocated
            .is_some()
            .then(|| self.cluster.shared.allocating.lock());
        rules.prepare_create(cx, &mut object)?;
        cx.resource.schema.normalize(&mut object);
        let errors = self.faults(&object, &|object| rules.validate_create(cx, object));
        self.refuse(&object, errors)?;
        self.refuse(
            &object,
            kinds::metadata::validate(&object, cx.resource.namespaced),
        )?;
        let warnings = rules.warnings(cx, &object, None);
        cx.warnings.borrow_mut().extend(warnings);
        if by_update {
            auth::authorize_create(self.cluster, cx)?;
        }
        self.admit_validating(&object, None)?;
        let given = if by_update && !cx.dry_run {
            0
        } else {
            parse_revision(meta(&object, "resourceVersion")).unwrap_or(0)
        };
        if given != 0 && !cx.dry_run {
            return Err(Status::untyped(
                "resourceVersion should not be set on objects to be created",
            ));
        }
        let incomplete = self.complete(&mut object)
            || rules.is_stored_incomplete(&object)
            || self.stores_empty_metadata(&object)
            || self.lacks_stored_defaults(&object);
        let mut draft = self.draft(object, None)?;
        draft.incomplete |= incomplete;
        let stored = self.commit(Mutation::Create(draft))?;
        Ok(if given == 0 {
            stored
        } else {
            stored.map(|shown| Arc::new(shown.at(given)))
        })
    }

    /// Adds the defaults that a built-in object still lacks as it is stored, and tells whether there
    /// were any. The real server adds them on reading, so the next update is a write in any case.
    pub(super) fn complete(&self, object: &mut Value) -> bool {
        let complete = self.rules().with_late_defaults(object);
        complete.map(|complete| *object = complete).is_some()
    }

    /// Whether the storage version has a default that a custom resource lacks, and that its own
    /// version would show. The real server adds that on reading.
    fn lacks_stored_defaults(&self, object: &Value) -> bool {
        let (storage, own) = (&self.target.storage, self.cx.resource);
        let roots = storage.schema.structural().zip(own.schema.structural());
        let Some((stored, shown)) = roots.filter(|_| storage.version != own.version) else {
            return false;
        };
        let mut read = object.clone();
        let fits = defaults::apply(stored, &mut read).is_ok();
        prune::fields(shown, &mut read);
        fits && read != *object
    }

    pub(super) fn refuse(&self, object: &Value, errors: Vec<FieldError>) -> Result<()> {
        if errors.is_empty() {
            return Ok(());
        }
        let resource = self.cx.resource;
        let kind = object["kind"]
            .as_str()
            .filter(|_| resource.custom)
            .unwrap_or(&resource.kind);
        Err(Status::invalid(
            Qualified::new(&self.target.storage.group, kind),
            meta(object, "name"),
            &errors,
        ))
    }

    /// Serves a POST that stores nothing: a review, a token request, an eviction or a binding.
    pub(super) fn act(&self, call: &Call<'_>) -> Result<Value> {
        let mut body = body::object(call, self)?;
        if self.cx.subresource.is_empty() {
            clear_server_metadata(&mut body);
        }
        self.set_namespace(&mut body)?;
        if matches!(
            self.cx.resource.group.as_str(),
            "authorization.k8s.io" | "authentication.k8s.io"
        ) {
            self.field_writer().track(None, &mut body);
            self.call_mutators(&mut body, None)?;
            self.call_validators(&body, None)?;
            return auth::review(self.cluster, &self.cx, body);
        }
        self.check_namespace(&body, true)?;
        self.call_mutators(&mut body, None)?;
        self.call_validators(&body, None)?;
        match self.cx.subresource {
            "token" => auth::issue_token(self.cluster, &self.cx, body),
            "" => self.rules().act(
                &Context {
                    name: meta(&body, "name"),
                    ..self.cx
                },
                &body,
            ),
            _ => self.rules().act(&self.cx, &body),
        }
    }
}

fn clear_server_metadata(object: &mut Value) {
    for key in [
        "creationTimestamp",
        "uid",
        "selfLink",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
    ] {
        set_meta(object, key, Value::Null);
    }
}
