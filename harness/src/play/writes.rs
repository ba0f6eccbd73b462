//! The steps `patch`, `status` and `delete`, and writes that the cluster must refuse.

use std::borrow::Cow;

use http::Method;
use serde_json::{Value, json};
use understudy_apiserver::Status;

use super::{Player, ignored::Write};
use crate::{
    engine::{Engine, Flow, Written, path_of},
    model::{
        Location,
        json::{self, meta},
        outcome::{Failure, FailureKind, Mismatch},
    },
    scenario::{Action, Cascade, Refusal, Target},
};

/// The code with which the fake turns down what it does not implement.
const NOT_IMPLEMENTED: u16 = 501;

/// One `patch`, `status` or `delete` of one object.
pub(super) struct ObjectWrite<'a> {
    pub action: &'a Action,
    pub target: &'a Target,
    pub cluster: usize,
    /// The object before the write.
    pub object: &'a Value,
}

impl ObjectWrite<'_> {
    pub fn send(&self, engine: &mut Engine<'_>) -> Written {
        let path = path_of(
            &self.target.kind,
            meta(self.object, "namespace"),
            meta(self.object, "name"),
        );
        match self.action {
            Action::Status { with, .. } => write_status(engine, self.cluster, &path, with),
            Action::Delete { cascade, .. } => {
                engine.write(self.cluster, Method::DELETE, &path, &options(*cascade))
            }
            _ => engine.write(self.cluster, Method::PATCH, &path, &self.asked()),
        }
    }

    /// Fails if `stored`, the cluster's answer, shows that it ignored a field.
    pub fn check_effect(&self, engine: &Engine<'_>, stored: &Value, at: &Location) -> Flow {
        let write = Write {
            kind: &self.target.kind,
            cluster: self.cluster,
            asked: &self.asked(),
            is_patch: true,
            before: self.object,
            after: stored,
        };
        write.check_effect(engine, at)
    }

    /// The fields that the write is to set.
    fn asked(&self) -> Cow<'_, Value> {
        match self.action {
            Action::Patch { with, .. } => Cow::Borrowed(with),
            Action::Status { with, .. } => Cow::Owned(json!({ "status": with })),
            _ => Cow::Owned(json!({})),
        }
    }
}

/// Merge-patches `status`, through the subresource if the kind has one.
pub(super) fn write_status(
    engine: &mut Engine<'_>,
    cluster: usize,
    path: &str,
    status: &Value,
) -> Written {
    let patch = json!({ "status": status });
    match engine.write(cluster, Method::PATCH, &format!("{path}/status"), &patch)? {
        Err(refusal) if refusal.code == 404 => engine.write(cluster, Method::PATCH, path, &patch),
        written => Ok(written),
    }
}

impl Player<'_> {
    pub(super) fn write_each(&mut self, action: &Action, target: &Target, cluster: usize) -> Flow {
        for object in self.existing(target, cluster)? {
            let write = ObjectWrite {
                action,
                target,
                cluster,
                object: &object,
            };
            let stored = write
                .send(&mut self.engine)?
                .map_err(|status| self.engine.refused(&status))?;
            write.check_effect(&self.engine, &stored, self.engine.position.at)?;
        }
        Ok(())
    }

    /// Sends a write, which the cluster must refuse for each of its objects.
    pub(super) fn expect_refusal(
        &mut self,
        action: &Action,
        refusal: &Refusal,
        cluster: usize,
    ) -> Flow {
        if let Action::Apply(manifests) = action {
            for manifest in manifests {
                self.prepare_for(manifest, cluster)?;
                let answer = self.put(manifest, manifest.object.clone(), cluster)?;
                self.judge_refusal(refusal, &manifest.object, answer.err())?;
            }
        } else if let Some(target) = action.target() {
            for object in self.existing(target, cluster)? {
                let write = ObjectWrite {
                    action,
                    target,
                    cluster,
                    object: &object,
                };
                let answer = write.send(&mut self.engine)?;
                self.judge_refusal(refusal, &object, answer.err())?;
            }
        }
        Ok(())
    }

    fn judge_refusal(&self, wanted: &Refusal, object: &Value, answer: Option<Status>) -> Flow {
        let title = json::title(object, &self.engine.scenario.namespace);
        let Some(status) = answer else {
            let message = format!("the cluster accepted this write to {title}");
            return Err(Failure::new(FailureKind::Expectation, &wanted.at, message).into());
        };
        if status.code == NOT_IMPLEMENTED {
            return Err(self.engine.refused(&status).into());
        }
        let mismatch = |path: &str, expected: String, actual: String, at: &Location| Mismatch {
            path: path.into(),
            expected,
            actual,
            at: Some(at.clone()),
        };
        let code = status.code.to_string();
        let mut mismatches = Vec::new();
        match &wanted.code {
            Some(wanted) if wanted.value != status.code => {
                mismatches.push(mismatch("code", wanted.value.to_string(), code, &wanted.at));
            }
            // A server that fails, as when it cannot reach a webhook, has not judged the write.
            None if wanted.message.is_none() && status.code >= 500 => {
                mismatches.push(mismatch("code", "400 to 499".into(), code, &wanted.at));
            }
            _ => {}
        }
        if let Some(part) = &wanted.message
            && !status.message.contains(&part.value)
        {
            let expected = format!("a text with {}", json!(part.value));
            let actual = json!(status.message).to_string();
            mismatches.push(mismatch("message", expected, actual, &part.at));
        }
        if mismatches.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the cluster refused {title} for another reason ({}): {}",
            status.code, status.message
        );
        let mut failure = self.engine.failure(FailureKind::Expectation, message);
        failure.mismatches = mismatches;
        Err(failure.into())
    }
}

fn options(cascade: Cascade) -> Value {
    let policy = match cascade {
        Cascade::Background => "Background",
        Cascade::Foreground => "Foreground",
        Cascade::Orphan => "Orphan",
    };
    json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": policy})
}
