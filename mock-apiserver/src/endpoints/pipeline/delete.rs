//! Deletion: preconditions, grace periods, finalizers and propagation.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/delete.go` and
//! `k8s.io/apiserver/pkg/registry/generic/registry/store.go`.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Answer, Operation, definitions, with_internal_operation};
use crate::cluster::registry::{DEFINITIONS, NAMESPACES};
use crate::endpoints::request::Call;
use crate::endpoints::request::options::DeleteOptions;
use crate::meta::clock::format_time;
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{Details, Qualified, Result, Status};
use crate::store::{Mutation, Object};
use crate::strategy::Context;

const JOBS: Qualified<'_> = Qualified::new("batch", "jobs");
const SERVICES: Qualified<'_> = Qualified::new("", "services");
const ENDPOINTS: Qualified<'_> = Qualified::new("", "endpoints");
const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// What a deletion does to its object.
#[derive(PartialEq, Eq)]
enum Plan {
    /// Nothing changes, since the object is being deleted already.
    Leave,
    Mark,
    MarkThenRemove,
    Remove,
}

impl Operation<'_> {
    pub(super) fn delete(&self, options: DeleteOptions) -> Result<(u16, Answer)> {
        self.warn_of_orphans(&options);
        let operation = Operation {
            cx: Context {
                dry_run: options.dry_run,
                ..self.cx
            },
            ..*self
        };
        let (gone, answer) = operation.delete_object(&options)?;
        Ok((
            if !gone && options.orphan_dependents == Some(false) {
                202
            } else {
                200
            },
            answer,
        ))
    }

    pub(super) fn delete_collection(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        let page = self.list(call)?;
        let options = DeleteOptions::read(call)?;
        self.warn_of_orphans(&options);
        for object in &page.objects {
            let cx = Context {
                name: &object.name,
                dry_run: options.dry_run,
                ..self.cx
            };
            match (Operation { cx, ..*self }).delete_object(&options) {
                Err(status) if status.reason != "NotFound" => return Err(status),
                _ => {}
            }
        }
        Ok((200, Answer::List(page)))
    }

    fn warn_of_orphans(&self, options: &DeleteOptions) {
        if self.qualified() == JOBS
            && options.propagation.is_none()
            && options.orphan_dependents.is_none()
        {
            self.cx.warn(
                "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to \
                 remove them or set propagationPolicy=Orphan to suppress this warning",
            );
        }
    }

    /// Deletes one object. Returns whether it is gone, and the answer.
    pub(super) fn delete_object(&self, options: &DeleteOptions) -> Result<(bool, Answer)> {
        let mut options = options.clone();
        loop {
            let mut stored = self.stored().ok_or_else(|| self.not_found())?;
            self.check_preconditions(&options, &stored)?;
            let old = self.converter().read(&stored)?;
            let mut object = old.clone();
            let plan = self.plan(&mut object, &mut options);
            if plan == Plan::Leave {
                return Ok((false, self.farewell(stored)));
            }
            self.admit_deletion(&old, &options)?;
            if plan != Plan::Remove {
                let Some(marked) = self.commit(Mutation::Update(
                    &stored,
                    self.draft(object, Some(&stored))?,
                ))?
                else {
                    continue;
                };
                if plan == Plan::Mark || self.cx.dry_run {
                    return Ok((plan != Plan::Mark, Answer::Stored(marked)));
                }
                options.resource_version = None;
                stored = marked;
            }
            if let Some(last) = self.remove(&stored)? {
                return Ok((true, self.farewell(last)));
            }
        }
    }

    /// Takes an object out of the store. A Service takes the Endpoints of its name with it, whoever
    /// made them.
    pub(super) fn remove(&self, stored: &Arc<Object>) -> Result<Option<Arc<Object>>> {
        let last = self.commit(Mutation::Delete(stored))?;
        if last.is_some() && self.qualified() == SERVICES && !self.cx.dry_run {
            let delete =
                &mut |endpoints: &Operation<'_>| endpoints.delete_object(&DeleteOptions::default());
            // Most Services have no Endpoints.
            let _ = with_internal_operation(
                self.cluster,
                ENDPOINTS,
                (self.cx.namespace, self.cx.name),
                false,
                delete,
            );
        }
        Ok(last)
    }

    fn check_preconditions(&self, options: &DeleteOptions, stored: &Object) -> Result<()> {
        let version = stored.revision.to_string();
        let checks = [
            (
                "UID",
                &options.uid,
                &*stored.uid,
                "deleted and then recreated",
            ),
            (
                "ResourceVersion",
                &options.resource_version,
                &version,
                "modified",
            ),
        ];
        for (what, wanted, found, fate) in checks {
            let Some(wanted) = wanted.as_deref().filter(|&wanted| wanted != found) else {
                continue;
            };
            return Err(if self.has_own_deletion() {
                let why = format!(
                    "Precondition failed: {what} in precondition: {wanted}, {what} in object meta: {found}"
                );
                Status::conflict(self.qualified(), self.cx.name, why)
            } else {
                let why = format!(
                    "the {what} in the precondition ({wanted}) does not match the {what} in record ({found}). \
                     The object might have been {fate}"
                );
                Status::conflict(self.target.storage.qualified_kind(), self.cx.name, why)
            });
        }
        Ok(())
    }

    /// Whether the kind is first marked, whatever its finalizers, so that its content can go first.
    /// Namespaces and definitions are.
    fn has_own_deletion(&self) -> bool {
        [NAMESPACES, DEFINITIONS].contains(&self.qualified())
    }

    /// Decides what a deletion does, and marks `object` accordingly.
    fn plan(&self, object: &mut Value, options: &mut DeleteOptions) -> Plan {
        let deleting = !meta(object, "deletionTimestamp").is_empty();
        if self.has_own_deletion() && !deleting {
            self.begin_termination(object, options);
            return Plan::Mark;
        }
        if self.qualified() == NAMESPACES && !object.list("spec.finalizers").is_empty() {
            return Plan::Leave;
        }
        options.grace_period = options
            .grace_period
            .map(|seconds| if seconds < 0 { 1 } else { seconds });
        let running = object["metadata"]["deletionGracePeriodSeconds"]
            .as_i64()
            .unwrap_or(0);
        let grace = match options.grace_period {
            _ if !deleting => self.start_grace(object, options.grace_period),
            _ if running == 0 => None,
            Some(shorter) if shorter < running => {
                Some(self.shorten_grace(object, running, shorter))
            }
            _ => return Plan::Leave,
        };
        options.grace_period = grace.or(options.grace_period);
        self.set_propagation(object, options);
        match (grace, object.list("metadata.finalizers").is_empty()) {
            (None, true) => Plan::Remove,
            (None, false) => {
                let since = meta(object, "deletionTimestamp")
                    .parse()
                    .unwrap_or(self.cx.now);
                mark(object, since.min(self.cx.now), 0);
                Plan::Mark
            }
            (Some(0), true) => Plan::MarkThenRemove,
            (Some(_), _) => Plan::Mark,
        }
    }

    fn start_grace(&self, object: &mut Value, requested: Option<i64>) -> Option<i64> {
        let seconds = self.rules().grace_period(object, requested)?;
        mark(object, after(self.cx.now, seconds), seconds);
        Some(seconds)
    }

    fn shorten_grace(&self, object: &mut Value, running: i64, shorter: i64) -> i64 {
        let end = after(
            meta(object, "deletionTimestamp")
                .parse()
                .unwrap_or(self.cx.now),
            shorter - running,
        );
        mark(
            object,
            end.max(self.cx.now),
            if end < self.cx.now {
                shorter.min(1)
            } else {
                shorter
            },
        );
        shorter
    }

    fn begin_termination(&self, object: &mut Value, options: &DeleteOptions) {
        set_meta(object, "deletionTimestamp", format_time(self.cx.now));
        if self.qualified() == DEFINITIONS {
            return definitions::begin_termination(object, self.cx.now);
        }
        object["status"]["phase"] = "Terminating".into();
        let foreground = options.orphan_dependents == Some(false);
        let propagation = options
            .propagation
            .clone()
            .or_else(|| foreground.then(|| "Foreground".into()));
        let orphan_dependents = options.orphan_dependents.filter(|&orphan| orphan);
        self.set_propagation(
            object,
            &DeleteOptions {
                propagation,
                orphan_dependents,
                ..DeleteOptions::default()
            },
        );
    }

    /// Leaves the one finalizer, or none, that tells the garbage collector what becomes of the
    /// dependents.
    fn set_propagation(&self, object: &mut Value, options: &DeleteOptions) {
        let finalizers = object.strs("metadata.finalizers").into_iter();
        let (present, mut others): (Vec<&str>, Vec<&str>) =
            finalizers.partition(|name| [ORPHAN, FOREGROUND].contains(name));
        let wanted = match (options.orphan_dependents, options.propagation.as_deref()) {
            _ if self.target.storage.qualified() == Qualified::new("", "events") => None,
            (Some(true), _) | (None, Some("Orphan")) => Some(ORPHAN),
            (None, Some("Foreground")) => Some(FOREGROUND),
            (None, None) => present
                .first()
                .copied()
                .or(self.rules().orphans_by_default().then_some(ORPHAN)),
            _ => None,
        };
        if present != wanted.as_slice() {
            others.extend(wanted);
            let finalizers = (!others.is_empty()).then(|| Value::from(others));
            set_meta(object, "finalizers", finalizers);
        }
    }

    fn farewell(&self, object: Arc<Object>) -> Answer {
        if self.rules().returns_deleted_object() || self.qualified() == NAMESPACES {
            return Answer::Stored(object);
        }
        let group = self.cx.resource.group.clone();
        let kind = self.cx.resource.plural.clone();
        let details = Details {
            name: self.cx.name.into(),
            group,
            kind,
            uid: (*object.uid).into(),
            ..Details::default()
        };
        Answer::Value(json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details.to_json(),
        }))
    }
}

fn mark(object: &mut Value, end: Timestamp, grace_period: i64) {
    if let (Some(generation @ 1..), "") = (
        object["metadata"]["generation"].as_i64(),
        meta(object, "deletionTimestamp"),
    ) {
        set_meta(object, "generation", generation.saturating_add(1));
    }
    set_meta(object, "deletionTimestamp", format_time(end));
    set_meta(object, "deletionGracePeriodSeconds", grace_period);
}

fn after(time: Timestamp, seconds: i64) -> Timestamp {
    time.saturating_add(SignedDuration::from_secs(seconds))
        .unwrap_or(time)
}
