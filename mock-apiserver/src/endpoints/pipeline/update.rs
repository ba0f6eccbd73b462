//! Replacing an object: the common end of PUT, PATCH and the subresources.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/update.go` and
//! `k8s.io/apiserver/pkg/registry/generic/registry/store.go`.

use std::sync::Arc;

use serde_json::Value;

use super::{Answer, Operation};
use crate::cluster::registry::NAMESPACES;
use crate::endpoints::request::options::parse_revision;
use crate::endpoints::request::{Call, body};
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{FieldError, Result, Status};
use crate::schema::{go, managed_fields};
use crate::store::{Mutation, Object};
use crate::{auth, kinds};

/// Makes the new object from the stored one, if there is one. It is called again when a race is
/// lost.
pub(super) type MakeObject<'a> = &'a mut dyn FnMut(Option<&Value>) -> Result<Value>;

impl Operation<'_> {
    pub(super) fn put(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        let mut given = body::object(call, self)?;
        self.target.default(&mut given);
        self.set_namespace(&mut given)?;
        self.check_name(&given)?;
        self.drop_repeated_owners(&mut given, "");
        self.update(meta(&given, "uid"), false, &mut |old| {
            let mut object = given.clone();
            self.track(&self.field_writer(), old, &mut object);
            self.restore_floats(&mut object);
            self.admit_mutating(&mut object, old)?;
            auth::check_escalation(self.cluster, &self.cx, &object, old)?;
            Ok(object)
        })
    }

    /// Updates the object, again and again while another write comes first. `uid`, unless empty, is
    /// a precondition. `may_create` lets any kind be created.
    pub(super) fn update(
        &self,
        uid: &str,
        may_create: bool,
        make_object: MakeObject<'_>,
    ) -> Result<(u16, Answer)> {
        let may_create =
            (may_create && self.cx.subresource.is_empty()) || self.rules().creates_on_update();
        loop {
            let stored = self.stored();
            let stored_uid = stored.as_ref().map_or("", |stored| &stored.uid);
            if !uid.is_empty() && uid != stored_uid && (stored.is_some() || may_create) {
                return Err(self.other_uid(uid, stored_uid));
            }
            let outcome = match &stored {
                Some(stored) => self
                    .replace(stored, make_object)?
                    .map(|answer| (200, answer)),
                None if may_create => self
                    .insert(make_object(None)?, true)?
                    .map(|stored| (201, Answer::Stored(stored))),
                None => return Err(self.not_found()),
            };
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
        }
    }

    /// Tries once to replace a stored object. `None` if another write came first.
    fn replace(&self, stored: &Arc<Object>, make_object: MakeObject<'_>) -> Result<Option<Answer>> {
        let cx = &self.cx;
        let rules = self.rules();
        let old = self.converter().read(&*self.converter().cached(stored)?)?;
        let mut object = make_object(Some(&old))?;
        object = rules.with_late_defaults(&object).unwrap_or(object);
        self.check_version(&mut object, stored)?;
        self.set_namespace(&mut object)?;

        let _guard = cx
            .resource
            .allocated
            .is_some()
            .then(|| self.cluster.shared.allocating.lock());
        set_meta(
            &mut object,
            "generation",
            old["metadata"]["generation"].clone(),
        );
        rules.prepare_update(cx, &mut object, &old)?;
        keep_server_metadata(&mut object, &old);
        cx.resource.schema.normalize(&mut object);
        if self.forces_generation(&object) {
            let generation = old["metadata"]["generation"].as_i64().unwrap_or(0);
            set_meta(&mut object, "generation", generation.saturating_add(1));
        }
        let mut errors = kinds::metadata::validate(&object, cx.resource.namespaced);
        errors.extend(kinds::metadata::validate_update(&object, &old));
        errors.extend(self.faults(&object, &|object| rules.validate_update(cx, object, &old)));
        self.refuse(&object, errors)?;
        let warnings = rules.warnings(cx, &object, Some(&old));
        cx.warnings.borrow_mut().extend(warnings);
        managed_fields::keep_times(&old, &mut object);
        self.admit_validating(&object, Some(&old))?;

        if stored.deleting && self.is_finalized(&object, &old) {
            go::normalize_numbers(&mut object);
            return Ok(self.remove(stored)?.map(|_| Answer::Value(object)));
        }
        let incomplete = self.complete(&mut object) || self.stores_empty_metadata(&object);
        let mut draft = self.draft(object, Some(stored))?;
        draft.incomplete |= incomplete;
        Ok(self
            .commit(Mutation::Update(stored, draft))?
            .map(Answer::Stored))
    }

    fn check_version(&self, object: &mut Value, stored: &Object) -> Result<()> {
        match parse_revision(meta(object, "resourceVersion")).map_err(Status::untyped)? {
            0 if self.rules().allows_unconditional_update() => {
                set_meta(object, "resourceVersion", stored.revision.to_string());
                Ok(())
            }
            0 => {
                let error = FieldError::invalid(
                    "metadata.resourceVersion",
                    0,
                    "must be specified for an update",
                );
                Err(Status::invalid(self.qualified(), self.cx.name, &[error]))
            }
            given if given == stored.revision => Ok(()),
            _ => Err(Status::modified(self.qualified(), self.cx.name)),
        }
    }

    /// Whether nothing holds back an object that is being deleted.
    fn is_finalized(&self, object: &Value, old: &Value) -> bool {
        object.list("metadata.finalizers").is_empty()
            && old["metadata"]["deletionGracePeriodSeconds"]
                .as_i64()
                .unwrap_or(0)
                == 0
            && (self.qualified() != NAMESPACES || object.list("spec.finalizers").is_empty())
    }

    fn other_uid(&self, wanted: &str, found: &str) -> Status {
        let storage = &self.target.storage;
        let folder = match (storage.group.as_str(), storage.plural.as_str()) {
            ("", "services") => "services/specs".into(),
            ("", "endpoints") => "services/endpoints".into(),
            ("", "nodes") => "minions".into(),
            ("", "replicationcontrollers") => "controllers".into(),
            ("networking.k8s.io", "ingresses") => "ingress".into(),
            (group, plural)
                if storage.custom
                    || matches!(plural, "customresourcedefinitions" | "apiservices") =>
            {
                format!("{group}/{plural}")
            }
            (_, plural) => plural.to_owned(),
        };
        let key = crate::store::key(self.cx.namespace, self.cx.name);
        let root = if self.cx.dry_run { "" } else { "/registry" };
        let why = format!(
            "StorageError: invalid object, Code: 4, Key: {root}/{folder}/{key}, ResourceVersion: 0, \
             AdditionalErrorMsg: Precondition failed: UID in precondition: {wanted}, UID in object meta: {found}"
        );
        Status::conflict(self.qualified(), self.cx.name, why)
    }
}

fn keep_server_metadata(object: &mut Value, old: &Value) {
    let fields = [
        ("creationTimestamp", true),
        ("deletionTimestamp", true),
        ("uid", false),
        ("deletionGracePeriodSeconds", false),
    ];
    for (key, always) in fields {
        let before = &old["metadata"][key];
        let after = &object["metadata"][key];
        if !before.is_null() && before != after && (always || after.is_null()) {
            set_meta(object, key, before.clone());
        }
    }
    set_meta(object, "selfLink", Value::Null);
}
