//! The stand-in `s3`: an object store that the operator's real clients talk to over HTTP.

mod bucket;
mod content;
mod protocol;
mod route;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use http::{Request, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use understudy_harness::{Call, Description, StandIn, Trouble};

use self::bucket::Bucket;
use self::content::Content;
use self::route::Route;

/// Each call, whether it changes something, and what it does.
const CALLS: [(&str, bool, &str); 13] = [
    ("head-object", false, "checks that BUCKET/KEY exists"),
    ("get-object", false, "reads BUCKET/KEY"),
    ("head-bucket", false, "asks for a bucket's region"),
    (
        "get-tags",
        false,
        "reads a bucket's tags, which also tells whether it exists",
    ),
    ("put-tags", true, "replaces a bucket's tags"),
    ("create-bucket", true, "makes a bucket"),
    ("list-objects", false, "lists up to 1,000 keys"),
    (
        "list-versions",
        false,
        "lists up to 1,000 versions and delete markers",
    ),
    (
        "list-uploads",
        false,
        "lists up to 1,000 unfinished uploads",
    ),
    (
        "delete-objects",
        true,
        "deletes up to 1,000 keys or versions",
    ),
    (
        "abort-upload",
        true,
        "drops an unfinished upload of BUCKET/KEY",
    ),
    ("delete-bucket", true, "deletes an empty bucket"),
    (
        "get-token",
        false,
        "trades a Google service account's assertion for a token",
    ),
];

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Store {
    buckets: BTreeMap<String, Bucket>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    refuse: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    locked: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    silent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    break_after: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_token: Option<String>,
}

/// The types of [`Store`].
fn schema() -> Value {
    let texts = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let objects = json!({"type": "object", "additionalProperties": true});
    let ids = json!({"type": "object", "additionalProperties": {"type": "array", "items": {"type": "string"}}});
    let bucket = json!({
        "deleteMarkers": ids,
        "filler": {"type": "integer"},
        "objects": objects,
        "region": {"type": "string"},
        "tags": texts,
        "uploads": ids,
        "versioned": {"type": "boolean"},
        "versions": {"type": "object", "additionalProperties": objects},
    });
    json!({"type": "object", "properties": {
        "breakAfter": {"type": "integer"},
        "buckets": {"type": "object", "additionalProperties": {"type": "object", "properties": bucket}},
        "locked": {"type": "array", "items": {"type": "string"}},
        "refuse": texts,
        "sessionToken": {"type": "string"},
        "silent": {"type": "boolean"},
    }})
}

impl StandIn for Store {
    fn describe() -> Description {
        let store = Description::new(
            "An object store at http://s3.mock.test, which also answers for the public S3, Azure, GCS and OSS hosts. \
             It does not check signatures",
        )
        .state("buckets.NAME.objects", "by key: text, for a sound etcd snapshot that holds it, or {base64: BYTES}")
        .state("buckets.NAME.filler", "a number of further, empty objects")
        .state("buckets.NAME.versioned", "true: deleting a key keeps its object as a version, under a delete marker")
        .state("buckets.NAME.versions", "by key and version id: the objects that are not current")
        .state("buckets.NAME.deleteMarkers", "by key: a list of their version ids")
        .state("buckets.NAME.uploads", "by key: a list of the ids of unfinished uploads")
        .state("buckets.NAME.tags", "the bucket's tags")
        .state("buckets.NAME.region", "where it is; an S3 request for another region is refused with this one's name")
        .state("sessionToken", "the token that every S3 request must carry")
        .state("refuse", "by call, the S3 error code to answer with, as in {create-bucket: AccessDenied}")
        .state("locked", "keys that cannot be deleted, which a batch delete reports in a 200 answer")
        .state("silent", "true: no call is answered")
        .state("breakAfter", "get-object breaks off after this many bytes");
        CALLS
            .iter()
            .fold(store.schema(schema()), |store, (verb, _, meaning)| {
                store.call(*verb, *meaning)
            })
    }

    fn start(state: &Value) -> Result<Self, String> {
        let store = Self::deserialize(state).map_err(|error| error.to_string())?;
        match store
            .refuse
            .keys()
            .find(|verb| CALLS.iter().all(|(known, ..)| known != verb))
        {
            Some(verb) => Err(format!(
                "refuse: `{verb}` is none of {}",
                CALLS.map(|(verb, ..)| verb).join(", ")
            )),
            None => Ok(store),
        }
    }

    fn state(&self) -> Value {
        json!(self)
    }

    fn follows(&self, _kind: &str) -> bool {
        false
    }

    fn serves(&self, host: &str) -> bool {
        route::is_store(host)
    }

    fn name_call(&self, request: &Request<Bytes>) -> Call {
        let Route {
            verb, bucket, key, ..
        } = Route::of(request);
        let writes = CALLS
            .iter()
            .any(|(known, writes, _)| *known == verb && *writes);
        let call = if writes {
            Call::write(verb)
        } else {
            Call::read(verb)
        };
        call.name(if key.is_empty() {
            bucket
        } else {
            format!("{bucket}/{key}")
        })
    }

    fn respond(&mut self, request: &Request<Bytes>) -> Response<Bytes> {
        if self.silent {
            let mut response = Response::default();
            response.extensions_mut().insert(Trouble::Hang);
            return response;
        }
        let route = Route::of(request);
        let mut response = protocol::answer(self, &route, request.body());
        if let Some(length) = self.break_after.filter(|_| route.verb == "get-object") {
            response
                .extensions_mut()
                .insert(Trouble::BreakAfter(length));
        }
        response
    }
}
