//! All that the other crates of Understudy use of the fake beyond its public API. It may change in
//! any release.
//!
//! The feature `internal` also adds the methods in `server/internal.rs` to
//! [`ApiServer`](crate::ApiServer).

pub use crate::cluster::webhooks::{WebhookCall, WebhookNetwork, WebhookPhase, WebhookService};
pub use crate::endpoints::respond::Unanswered;
pub use crate::meta::clock::format_time;
pub use crate::meta::quantity::{Quantity, canonical as canonical_quantity};
pub use crate::meta::request_info::RequestInfo;
pub use crate::meta::selector::{FieldSelector, LabelSelector};
pub use crate::meta::status::Qualified;
pub use crate::meta::version::split_api_version;
pub use crate::schema::patch::merge_patch;
pub use crate::server::{ControllerApi, Effects};
pub use crate::store::resource::Resource;
pub use crate::store::{Change, Commit, Feed, Object};

/// What a real server's flags decide.
pub mod flags {
    pub use crate::auth::ClientAuthorities;
    pub use crate::auth::tls::{ServingCertificate, new_certificate};
    pub use crate::meta::account_keys::AccountKeys;
    pub use crate::meta::cidr::Cidr;
    pub use crate::meta::settings::{Plugin, Settings};
    pub use crate::meta::time::duration;
    pub use crate::server::{BeforeHandshake, Serving};
}

/// Reading JSON with Go's zero values for what is absent.
pub mod json {
    pub use crate::meta::json::{Json, items, meta, text};
}

/// The fields of each kind.
pub mod schema {
    pub use crate::schema::{Document, ResourceFacts, Schema, Segment, UnknownField, resources};
}

/// The cluster's own controllers, for a caller that steps them itself.
pub mod controllers {
    pub use crate::controllers::{
        AGGREGATION_MANAGER, Api, COLLECTOR_AGENT, Change, ControllerDelta, Controllers, Deferred,
        Kubelet, NODE_PREFIX, PodState, PodStep, Roles, STAND_IN_LABEL, Scripted, Setup,
        UPKEEP_AGENT,
    };
}
