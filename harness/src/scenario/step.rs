//! The steps of a scenario.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::Value;
use understudy_yaml::Node;

use super::{
    Cel, Kind, Manifest, Mock, Problem, Requests, Target, context::Context, item::Item,
    shape::Shape, template, typing::Typing,
};
use crate::model::Fault;
use crate::model::{Located, Location};

/// How long an expectation may take unless it says otherwise.
pub const DEFAULT_WITHIN: Duration = Duration::from_secs(10);

/// One item of `steps`.
#[derive(Clone, Debug)]
pub struct Step {
    /// The action, with placeholders where `${CEL}` stands. Run what [`resolve`](Self::resolve)
    /// returns instead.
    pub action: Action,
    /// The `in` key: one of the scenario's further clusters.
    pub cluster: Option<String>,
    /// One line for reports, such as `expect: widget/a`.
    pub title: String,
    pub description: Option<String>,
    /// The place of the step's leading key and its value.
    pub at: Location,
    /// The step as written, if it has a `${CEL}`.
    pub(super) template: Option<Template>,
}

#[derive(Clone, Debug)]
pub(super) struct Template {
    pub node: Node,
    pub expressions: Vec<Cel>,
    pub context: Arc<Context>,
}

impl Step {
    /// The action with every `${CEL}` replaced by what `evaluate` makes of it.
    pub fn resolve(
        &self,
        evaluate: &mut dyn FnMut(&str) -> Result<Value, String>,
    ) -> Result<Cow<'_, Action>, Located<String>> {
        let Some(Template { node, context, .. }) = &self.template else {
            return Ok(Cow::Borrowed(&self.action));
        };
        let mut node = node.clone();
        let mut evaluate =
            |cel: Cel| evaluate(&cel).map_err(|message| Problem::new(&cel.at, message));
        template::fill(&mut node, &self.at, &mut evaluate)
            .and_then(|()| {
                context.action(Item {
                    node: &node,
                    file: &self.at,
                })
            })
            .and_then(|action| Typing::new(context).action(&action).map(|()| action))
            .map(Cow::Owned)
            .map_err(|problem| Located {
                value: problem.message,
                at: problem.at,
            })
    }
}

/// What a step does.
#[derive(Clone, Debug)]
pub enum Action {
    Apply(Vec<Manifest>),
    Patch {
        target: Target,
        with: Value,
    },
    /// A `status` step, whose `with` is the content of `status`.
    Status {
        target: Target,
        with: Value,
    },
    Delete {
        target: Target,
        cascade: Cascade,
    },
    /// `expect` and `absent`.
    Expect(Expect),
    /// A `remember` step. A target that can name several objects is remembered as a list.
    Remember {
        target: Target,
        name: String,
    },
    Advance(Duration),
    Fault {
        kind: Fault,
        when: Requests,
        times: usize,
    },
    Hold {
        name: String,
        when: Requests,
    },
    Release {
        name: String,
    },
    Call(Call),
    Freeze(Kind),
    Thaw(Kind),
    Stop,
    Start {
        settings: Option<Value>,
    },
    Restart {
        settings: Option<Value>,
    },
    Pod {
        target: Target,
        becomes: PodState,
        message: Option<String>,
        /// The container that ends, which may be an init container.
        container: Option<String>,
    },
    /// `set` with a map: a change to a stand-in's state.
    SetState {
        service: String,
        with: Located<Value>,
    },
    /// `set` with a list: the mock's replies from here on.
    SetMocks {
        service: String,
        mocks: Vec<Mock>,
    },
    Snapshot {
        name: String,
    },
}

impl Action {
    /// The objects that the step acts on, which must exist.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Patch { target, .. }
            | Self::Status { target, .. }
            | Self::Delete { target, .. }
            | Self::Remember { target, .. }
            | Self::Pod { target, .. } => Some(target),
            _ => None,
        }
    }

    /// Whether the step changes something, as opposed to looking or waiting.
    pub fn changes_something(&self) -> bool {
        !matches!(
            self,
            Self::Expect(_)
                | Self::Remember { .. }
                | Self::Advance(_)
                | Self::Call(_)
                | Self::Snapshot { .. }
        )
    }
}

/// A condition to wait for.
#[derive(Clone, Debug)]
pub struct Expect {
    pub condition: Condition,
    pub within: Duration,
    /// The `for` key: how long the condition must then stay true.
    pub lasting: Option<Duration>,
}

/// What an expectation is about.
#[derive(Clone, Debug)]
pub enum Condition {
    /// With `count`, that many selected objects match. Without, at least one is selected and all
    /// match.
    Objects {
        target: Target,
        count: Option<Located<usize>>,
        matcher: Matcher,
    },
    /// Nothing is selected.
    Absent(Target),
    /// The requests since the last step that changed something: exactly `count`, or without it at
    /// least one.
    Requests {
        when: Requests,
        count: Option<Located<usize>>,
    },
    /// The state of a stand-in, which is `self` in CEL.
    Service { name: String, matcher: Matcher },
}

/// The `to` and `cel` keys; all must hold.
#[derive(Clone, Debug, Default)]
pub struct Matcher {
    pub to: Option<Pattern>,
    pub cel: Vec<Cel>,
    /// The shape of the values that `to` and `cel` are applied to.
    pub(crate) shape: Shape,
}

/// A partial object.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub value: Value,
    pub at: Location,
    /// Where each field stands, by JSON pointer.
    pub(crate) fields: BTreeMap<String, Location>,
}

impl Pattern {
    /// Where the field at a JSON pointer (`/status/conditions/0/type`) was written, or else its
    /// nearest parent.
    pub fn locate(&self, mut pointer: &str) -> &Location {
        loop {
            match (self.fields.get(pointer), pointer.rsplit_once('/')) {
                (Some(at), _) => return at,
                (None, Some((parent, _))) => pointer = parent,
                (None, None) => return &self.at,
            }
        }
    }
}

/// A request to an endpoint that the operator serves.
#[derive(Clone, Debug)]
pub struct Call {
    pub endpoint: String,
    /// The method in upper case, which is `GET` unless given.
    pub method: String,
    /// The path, which starts with a slash, and the query.
    pub path: String,
    pub headers: BTreeMap<String, String>,
    /// The body. A string is sent as it is, anything else as JSON.
    pub body: Option<Value>,
    /// The check of `{status, headers, body, error}`. If it is empty, the status must be 2xx.
    pub matcher: Matcher,
}

/// Defines an enum whose variants are written as fixed words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $(#[doc = concat!("`", $word, "`")] $variant),+ }

        impl $name {
            /// Each variant with its word.
            pub const WORDS: &[(&str, Self)] = &[$(($word, Self::$variant)),+];

            /// The word in a scenario file.
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }
    };
}

words! {
    /// What happens to the dependents of a deleted object.
    Cascade { Background = "background", Foreground = "foreground", Orphan = "orphan" }
}

words! {
    /// What a `pod` step turns a pod into.
    PodState { Ready = "ready", Unready = "unready", Succeeded = "succeeded", Failed = "failed" }
}
