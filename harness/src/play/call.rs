//! The `call` step: a request to an endpoint that the operator serves.

use std::{sync::Arc, time::Duration};

use http::{HeaderName, HeaderValue, Request, Response};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Player, conditions::Unmet};
use crate::{
    engine::Flow,
    model::{Body, json, outcome::FailureKind},
    operator::world::Endpoint,
    scenario::Call,
};

/// How long an endpoint may take to answer.
const LIMIT: Duration = Duration::from_secs(120);

impl Player<'_> {
    /// Carries out a `call` step. Under a plan, whose fault may have met this very call, it retries
    /// for a while.
    pub(super) fn call(&mut self, call: &Call) -> Flow {
        let began = self.engine.now;
        loop {
            let answer = self.ask_endpoint(call)?;
            let Some(failure) = self.judge_answer(call, answer) else {
                return Ok(());
            };
            if self.engine.now >= began + self.pacing.extra_time(&self.engine) {
                return Err(failure.into());
            }
            self.engine
                .pass_time(Duration::from_secs(1).max((self.engine.now - began) / 2))?;
        }
    }

    fn endpoint(&self, name: &str) -> Flow<Endpoint> {
        let endpoints = self
            .engine
            .world()
            .map(|world| world.endpoints.lock().clone())
            .unwrap_or_default();
        endpoints.get(name).cloned().ok_or_else(|| {
            let known: Vec<_> = endpoints.keys().map(String::as_str).collect();
            let failure = self.engine.failure(
                FailureKind::Step,
                format!("the operator serves no endpoint `{name}`"),
            );
            failure
                .with_help(format!("it serves: [{}]", known.join(", ")))
                .into()
        })
    }

    fn ask_endpoint(&mut self, call: &Call) -> Flow<Value> {
        let Endpoint { runtime, handler } = self.endpoint(&call.endpoint)?;
        let request = Request::builder()
            .method(call.method.as_str())
            .uri(&call.path);
        let request = call.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        let request = request.body(json::body_bytes(call.body.as_ref()));
        let request = request.map_err(|error| {
            self.engine
                .failure(FailureKind::Step, format!("unusable request: {error}"))
        })?;
        let slot = Arc::new(Mutex::new(None));
        let filled = slot.clone();
        let wake_up = self.engine.wake_up.clone();
        let task = runtime.spawn(async move {
            let answer = read_answer(handler(request).await).await;
            *filled.lock() = Some(answer);
            wake_up.signal();
        });
        self.wait_for(LIMIT, &mut |_| {
            Ok(slot.lock().is_some() || task.is_finished())
        })?;
        let answer = slot.lock().take();
        Ok(answer.unwrap_or_else(|| json!({"broken": true, "error": "no answer"})))
    }

    /// Checks an endpoint's answer. A broken answer fails unless the step expects it, and an
    /// unchecked one must be a 2xx.
    fn judge_answer(&self, call: &Call, mut answer: Value) -> Unmet {
        let pattern = call
            .matcher
            .to
            .as_ref()
            .map_or(&Value::Null, |pattern| &pattern.value);
        if pattern["body"].is_object() || pattern["body"].is_array() {
            answer["body"] = json::body_value(json::text(&answer["body"]).as_bytes());
        }
        let title = || format!("the answer of `{}`", call.endpoint);
        let unmet = self.inspect().compare(
            &call.matcher,
            &answer.clone().into(),
            title,
            0,
            &mut Vec::new(),
        );
        let foreseen = !call.matcher.cel.is_empty()
            || !pattern["error"].is_null()
            || pattern["broken"] == true;
        let succeeded = answer["status"]
            .as_u64()
            .is_some_and(|status| (200..300).contains(&status));
        let problem = match answer["error"].as_str() {
            Some(error) if !foreseen => format!("{} broke off: {error}", title()),
            None if pattern.is_null() && !foreseen && !succeeded => {
                format!("{} is {}", title(), answer["status"])
            }
            _ => return unmet,
        };
        let mut failure = self.engine.failure(FailureKind::Expectation, problem);
        failure.actual = Some(answer);
        unmet.or(Some(failure))
    }
}

/// Reads a response as `{status, headers, body, broken}`, with an `error` if the body broke off.
async fn read_answer(response: Response<Body>) -> Value {
    let (parts, mut body) = response.into_parts();
    let header = |(name, value): (&HeaderName, &HeaderValue)| {
        (
            name.to_string(),
            String::from_utf8_lossy(value.as_bytes()).into_owned(),
        )
    };
    let headers: Value = parts.headers.iter().map(header).collect();
    let mut answer = json!({"status": parts.status.as_u16(), "headers": headers, "broken": false});
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        match frame {
            Ok(frame) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
            Err(error) => {
                answer["broken"] = true.into();
                answer["error"] = error.to_string().into();
                break;
            }
        }
    }
    answer["body"] = String::from_utf8_lossy(&bytes).into();
    answer
}
