//! Deletes a finished Job once its `ttlSecondsAfterFinished` have passed.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/ttlafterfinished/ttlafterfinished_controller.go`.

use std::sync::Arc;

use serde_json::json;

use crate::controllers::conditions::condition;
use crate::controllers::context::{Context, Result};
use crate::controllers::object::Object;
use crate::controllers::queue::Worker;
use crate::meta::json::Json;

pub(in crate::controllers) fn sync(cx: &mut Context, job: &Arc<Object>) -> Result {
    let Some(seconds) = job.spec()["ttlSecondsAfterFinished"].as_i64() else {
        return Ok(());
    };
    let finished = ["Complete", "Failed"]
        .into_iter()
        .filter_map(|kind| condition(job.status(), kind))
        .find(|end| end["status"] == "True")
        .and_then(|end| end.time("lastTransitionTime"));
    if !job.terminating() && finished.is_some_and(|at| cx.waited(at, seconds, Worker::JobTtl, job))
    {
        cx.delete_with(job, json!({"propagationPolicy": "Foreground"}))?;
    }
    Ok(())
}
