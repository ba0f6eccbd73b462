//! The stand-in `s3`: an object store that the operator's real clients talk to over HTTP.

mod content;
mod protocol;
mod route;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use http::{Request, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use understudy_harness::{Call, Description, StandIn, Trouble};

use self::content::Content;
use self::route::Route;

/// Each call, whether it changes something, and what it does.
const CALLS: [(&str, bool, &str); 9] = [
    ("head-object", false, "checks that BUCKET/KEY exists"),
    ("get-object", false, "reads BUCKET/KEY"),
    ("get-tags", false, "reads a bucket's tags, which also tells whether it exists"),
    ("put-tags", true, "replaces a bucket's tags"),
    ("create-bucket", true, "makes a bucket"),
    ("list-objects", false, "lists up to 1,000 keys"),
    ("delete-objects", true, "deletes up to 1,000 keys"),
    ("delete-bucket", true, "deletes an empty bucket"),
    ("get-token", false, "trades a Google service account's assertion for a token"),
];
const MOST_FILLER: usize = 100_000;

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
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Bucket {
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<String>,
    tags: BTreeMap<String, String>,
    objects: BTreeMap<String, Content>,
    #[serde(with = "filler", skip_serializing_if = "BTreeSet::is_empty")]
    filler: BTreeSet<String>,
}

/// The types of [`Store`].
fn schema() -> Value {
    let texts = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let objects = json!({"type": "object", "additionalProperties": true});
    let bucket =
        json!({"filler": {"type": "integer"}, "objects": objects, "region": {"type": "string"}, "tags": texts});
    json!({"type": "object", "properties": {
        "breakAfter": {"type": "integer"},
        "buckets": {"type": "object", "additionalProperties": {"type": "object", "properties": bucket}},
        "locked": {"type": "array", "items": {"type": "string"}},
        "refuse": texts,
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
        .state("buckets.NAME.tags", "the bucket's tags")
        .state("buckets.NAME.region", "where it was made")
        .state("refuse", "by call, the S3 error code to answer with, as in {create-bucket: AccessDenied}")
        .state("locked", "keys that a batch delete reports as failed in a 200 answer")
        .state("silent", "true: no call is answered")
        .state("breakAfter", "get-object breaks off after this many bytes");
        CALLS.iter().fold(store.schema(schema()), |store, (verb, _, meaning)| store.call(*verb, *meaning))
    }

    fn start(state: &Value) -> Result<Self, String> {
        let store = Self::deserialize(state).map_err(|error| error.to_string())?;
        match store.refuse.keys().find(|verb| CALLS.iter().all(|(known, ..)| known != verb)) {
            Some(verb) => Err(format!("refuse: `{verb}` is none of {}", CALLS.map(|(verb, ..)| verb).join(", "))),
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
        let Route { verb, bucket, key, .. } = Route::of(request);
        let writes = CALLS.iter().any(|(known, writes, _)| *known == verb && *writes);
        let call = if writes { Call::write(verb) } else { Call::read(verb) };
        call.name(if key.is_empty() { bucket } else { format!("{bucket}/{key}") })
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
            response.extensions_mut().insert(Trouble::BreakAfter(length));
        }
        response
    }
}

/// Generated keys, which scenarios and snapshots see as their number.
mod filler {
    use std::collections::BTreeSet;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(keys: &BTreeSet<String>, serializer: S) -> Result<S::Ok, S::Error> {
        keys.len().serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<String>, D::Error> {
        match usize::deserialize(deserializer)? {
            count @ ..=super::MOST_FILLER => Ok((0..count).map(|n| format!("filler/{n:06}")).collect()),
            _ => Err(D::Error::custom(format!("filler is at most {}", super::MOST_FILLER))),
        }
    }
}
