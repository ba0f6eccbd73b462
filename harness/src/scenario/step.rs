//! The steps of a scenario.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use serde_json::Value;

use super::{
    Cel, Count, Kind, Manifest, Mock, Requests, Target, shape::Shape, template::Template,
    typing::Typing,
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

impl Step {
    /// Whether the step has a `${CEL}`.
    pub fn has_expressions(&self) -> bool {
        self.template.is_some()
    }

    /// The action with every `${CEL}` replaced by what `evaluate` makes of it.
    pub fn resolve(
        &self,
        evaluate: &mut dyn FnMut(&str) -> Result<Value, String>,
    ) -> Result<Cow<'_, Action>, Located<String>> {
        let Some(template) = &self.template else {
            return Ok(Cow::Borrowed(&self.action));
        };
        template.resolve(evaluate, |context, step| {
            let action = context.action(step)?;
            Typing::new(context).action(&action)?;
            Ok(Cow::Owned(action))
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
    /// One of the four writes above, with `refused`.
    Refused {
        write: Box<Action>,
        refusal: Refusal,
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
        /// The `for` key: how long the fault stays armed.
        lasting: Option<Duration>,
        /// Whether the fault is armed before the operator first starts, wherever its step stands.
        from_start: bool,
        /// What a `recreate` deletes and makes again.
        target: Option<Box<Target>>,
    },
    /// `fault: rewind`: the watches that `when` names go back by this many events.
    Rewind {
        when: Requests,
        back: usize,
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
    Stop(Signal),
    /// `start` and `restart`, which both stop an operator that is running.
    Start {
        signal: Signal,
        settings: Option<Value>,
        command: Option<Command>,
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
    /// What the step sends, whether or not the cluster is to refuse it.
    pub fn attempt(&self) -> &Self {
        match self {
            Self::Refused { write, .. } => write,
            other => other,
        }
    }

    /// The objects that the step acts on, which must exist.
    pub fn target(&self) -> Option<&Target> {
        match self.attempt() {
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

/// The `refused` key: how the cluster must answer a write.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: Option<Located<u16>>,
    /// A part of the server's message.
    pub message: Option<Located<String>>,
    pub at: Location,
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
        count: Option<Located<Count>>,
        matcher: Matcher,
    },
    /// Nothing is selected.
    Absent(Target),
    /// The requests since the last step that changed something: `count` of them, or without it at
    /// least one.
    Requests {
        when: Requests,
        count: Option<Located<Count>>,
    },
    /// `inOrder`: the same requests hold one for each rule, in this order.
    Order(Vec<Requests>),
    /// The lines of the operator's output over the same time that hold each of `parts`: `count` of
    /// them, or without it at least one.
    Logs {
        parts: Located<Vec<String>>,
        count: Option<Located<Count>>,
    },
    /// The state of a stand-in, which is `self` in CEL.
    Service { name: String, matcher: Matcher },
}

impl Condition {
    /// The rules by which the condition picks requests.
    pub fn rules(&self) -> &[Requests] {
        match self {
            Self::Requests { when, .. } => std::slice::from_ref(when),
            Self::Order(rules) => rules,
            _ => &[],
        }
    }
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
    PodState {
        Ready = "ready", Unready = "unready", Succeeded = "succeeded", Failed = "failed",
        CrashLooping = "crash-looping", ImagePullFailed = "image-pull-failed"
    }
}

words! {
    /// How a step stops the operator.
    Signal { Kill = "kill", Term = "term" }
}

/// The `command` of a step: what the operator is from then on.
#[derive(Clone, Debug)]
pub enum Command {
    /// The one that the run began with.
    Default,
    Shell(String),
}
