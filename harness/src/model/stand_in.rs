//! Stand-ins for outside systems that keep state, such as an object store or a database.

use std::{any::Any, fmt};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use serde_json::Value;
use understudy_apiserver::internal::merge_patch;

use super::Change;

/// An outside system that scenarios can set up, change, fault and check.
///
/// One value lives for a whole run, so its state survives the operator's crashes. The operator
/// reaches it over HTTP at `http://NAME.mock.test` (implement [`respond`](Self::respond)), or
/// through [`Service::call`](crate::Service::call). Runs repeat only if a stand-in uses no clock or
/// randomness of its own.
///
/// ```
/// use serde_json::{Value, json};
/// use understudy_harness::{Description, StandIn};
///
/// struct Dns(Vec<String>);
///
/// impl StandIn for Dns {
///     fn describe() -> Description {
///         Description::new("A DNS zone").state("records", "the names in the zone").call("add", "adds a name")
///     }
///     fn start(state: &Value) -> Result<Self, String> {
///         let records = state.get("records").cloned().unwrap_or(json!([]));
///         serde_json::from_value(records).map(Dns).map_err(|error| error.to_string())
///     }
///     fn state(&self) -> Value {
///         json!({ "records": self.0 })
///     }
/// }
/// ```
pub trait StandIn: Any + Send {
    /// The stand-in's entry in the listing for scenario authors.
    fn describe() -> Description
    where
        Self: Sized;

    /// Makes the stand-in from its entry in a scenario's `services`, which is `{}` when there is
    /// none.
    fn start(state: &Value) -> Result<Self, String>
    where
        Self: Sized;

    /// What `expect: NAME` and `service(NAME)` see. It must hold no secret.
    fn state(&self) -> Value;

    /// Carries out a `set` step. By default, starts afresh from the present state with `with`
    /// merge-patched into it.
    fn set(&mut self, with: &Value) -> Result<(), String>
    where
        Self: Sized,
    {
        let mut state = self.state();
        merge_patch(&mut state, with);
        Self::start(&state).map(|changed| *self = changed)
    }

    /// The part of the state that goes into snapshots, and that exploration compares between runs.
    /// Leave out what faults may change harmlessly, such as counters and ids.
    fn snapshot(&self) -> Value {
        self.state()
    }

    /// Whether [`observe`](Self::observe) is to see the objects of a kind, such as `Pod`.
    ///
    /// After each change that the stand-in sees, checks have to read its state again, so return
    /// false where you can.
    fn follows(&self, _kind: &str) -> bool {
        true
    }

    /// Sees every change to an object of the first cluster that it follows, in order, the
    /// scenario's `given` included.
    fn observe(&mut self, _change: &Change) {}

    /// Whether HTTP requests for `host` come here too, beside those for `NAME.mock.test`.
    fn serves(&self, _host: &str) -> bool {
        false
    }

    /// Names an HTTP request for `when`, `never` and the record.
    fn name_call(&self, request: &Request<Bytes>) -> Call {
        Call::of_http(request)
    }

    /// Answers an HTTP request, whose URI is absolute. The answer may carry [`Trouble`] as an
    /// extension.
    fn respond(&mut self, _request: &Request<Bytes>) -> Response<Bytes> {
        let mut response = Response::new(Bytes::from_static(b"this stand-in does not speak HTTP"));
        *response.status_mut() = StatusCode::NOT_IMPLEMENTED;
        response
    }
}

/// A way for an HTTP answer to go wrong on the wire. Insert it in the response's extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trouble {
    /// The answer never comes.
    Hang,
    /// The connection closes before any answer.
    Close,
    /// The connection closes after this many bytes of the body.
    BreakAfter(usize),
}

/// A stand-in's entry in the listing for scenario authors.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// What the stand-in stands in for.
    pub summary: String,
    /// The keys of its state, each with its meaning.
    pub state: Vec<(String, String)>,
    /// The verbs of its calls, each with its meaning.
    pub calls: Vec<(String, String)>,
    pub(crate) schema: Value,
    pub(crate) speaks_http: bool,
}

impl Description {
    /// Starts a description with one sentence.
    pub fn new(summary: impl Into<String>) -> Self {
        Self {
            summary: summary.into(),
            state: Vec::new(),
            calls: Vec::new(),
            schema: Value::Null,
            speaks_http: true,
        }
    }

    /// Describes a key of the state. In a path such as `zones.NAME.records`, a word in capitals
    /// stands for any key.
    ///
    /// A check for the absence of a key that is not described is refused as misspelt.
    #[must_use]
    pub fn state(mut self, key: impl Into<String>, meaning: impl Into<String>) -> Self {
        self.state.push((key.into(), meaning.into()));
        self
    }

    /// Gives the types of the state, as a CRD's `openAPIV3Schema` would, so that checks are judged
    /// against them.
    #[must_use]
    pub fn schema(self, schema: Value) -> Self {
        Self { schema, ..self }
    }

    /// Declares that the operator reaches the stand-in only through
    /// [`Service::call`](crate::Service::call), so that a rule about HTTP is refused.
    #[must_use]
    pub fn without_http(self) -> Self {
        Self {
            speaks_http: false,
            ..self
        }
    }

    /// Describes a call.
    #[must_use]
    pub fn call(mut self, verb: impl Into<String>, meaning: impl Into<String>) -> Self {
        self.calls.push((verb.into(), meaning.into()));
        self
    }
}

/// How a call to a stand-in is matched and recorded. Put no secret in it.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub(crate) verb: String,
    pub(crate) name: String,
    pub(crate) body: Value,
    pub(crate) writes: bool,
}

impl Call {
    /// A call that changes nothing.
    pub fn read(verb: impl Into<String>) -> Self {
        Self {
            verb: verb.into(),
            ..Self::default()
        }
    }

    /// A call that changes something: it matches the verb `write`, and shows in snapshots.
    pub fn write(verb: impl Into<String>) -> Self {
        Self {
            writes: true,
            ..Self::read(verb)
        }
    }

    /// Says what the call is about: a bucket, a role, a cluster.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Adds the arguments, which CEL sees as `request.body`.
    #[must_use]
    pub fn body(self, body: Value) -> Self {
        Self { body, ..self }
    }

    /// The call for an HTTP request: its method is the verb, and its path the name.
    pub(crate) fn of_http(request: &Request<Bytes>) -> Self {
        Self {
            verb: request.method().as_str().to_ascii_lowercase(),
            name: request.uri().path().to_owned(),
            body: Value::Null,
            writes: ![Method::GET, Method::HEAD, Method::OPTIONS].contains(request.method()),
        }
    }
}

/// Why a call to a stand-in failed: the stand-in refused it, or it met a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError {
    message: String,
    pub(crate) hangs: bool,
}

impl CallError {
    /// The call fails with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            hangs: false,
        }
    }

    /// The call never returns, so that the operator's own time limit has to end it.
    pub fn hang() -> Self {
        Self {
            message: "no answer".into(),
            hangs: true,
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for CallError {}

/// A running stand-in as a trait object.
pub(crate) trait Running: Send {
    fn get(&self) -> &dyn StandIn;
    fn get_mut(&mut self) -> &mut dyn StandIn;
    fn change(&mut self, with: &Value) -> Result<(), String>;
}

impl<S: StandIn> Running for S {
    fn get(&self) -> &dyn StandIn {
        self
    }

    fn get_mut(&mut self) -> &mut dyn StandIn {
        self
    }

    fn change(&mut self, with: &Value) -> Result<(), String> {
        self.set(with)
    }
}

/// A stand-in as the wiring registered it.
#[derive(Clone)]
pub(crate) struct Registration {
    pub description: Description,
    pub start: fn(&Value) -> Result<Box<dyn Running>, String>,
}

impl Registration {
    pub fn of<S: StandIn>() -> Self {
        Self {
            description: S::describe(),
            start: |state| Ok(Box::new(S::start(state)?)),
        }
    }
}
