//! S3's answers, as XML.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::{Response, StatusCode};
use quick_xml::escape::escape;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Bucket, Content, Route, Store};

const PAGE: usize = 1000;

/// A body, or an S3 error code.
type Answer = Result<String, String>;

pub(super) fn answer(store: &mut Store, route: &Route, body: &[u8]) -> Response<Bytes> {
    let (status, text) = match perform(store, route, body) {
        Ok(_) if route.verb == "get-object" => return Response::new(content(store, route)),
        Ok(text) => (StatusCode::OK, text),
        Err(code) => (status_of(&code), format!("<Error>{}</Error>", refusal(&code))),
    };
    let mut response = Response::new(if route.verb == "head-object" { Bytes::new() } else { text.into() });
    *response.status_mut() = status;
    response
}

/// The bytes of an object that may be read. A filler has none.
fn content(store: &Store, route: &Route) -> Bytes {
    let object = store.buckets.get(&route.bucket).and_then(|bucket| bucket.objects.get(&route.key));
    object.map(Content::bytes).unwrap_or_default()
}

fn perform(store: &mut Store, route: &Route, body: &[u8]) -> Answer {
    if let Some(code) = store.refuse.get(route.verb) {
        return Err(code.clone());
    }
    let Some(bucket) = store.buckets.get_mut(&route.bucket) else {
        return match route.verb {
            "get-token" => Ok(r#"{"access_token": "stand-in", "token_type": "Bearer", "expires_in": 3600}"#.into()),
            "create-bucket" => {
                let region = if body.is_empty() {
                    "us-east-1".into()
                } else {
                    parse::<Configuration>(body)?.location_constraint
                };
                store.buckets.insert(route.bucket.clone(), Bucket { region: Some(region), ..Bucket::default() });
                Ok(String::new())
            }
            _ => Err("NoSuchBucket".into()),
        };
    };
    match route.verb {
        "head-object" | "get-object" if bucket.filler.contains(&route.key) => Ok(String::new()),
        "head-object" | "get-object" => bucket.objects.get(&route.key).map(|_| String::new()).ok_or("NoSuchKey".into()),
        "get-tags" => tags(bucket),
        "put-tags" => {
            bucket.tags = parse::<Tagging>(body)?.tag_set.tag.into_iter().map(|tag| (tag.key, tag.value)).collect();
            Ok(String::new())
        }
        "list-objects" => Ok(list(bucket, route)),
        "delete-objects" => delete_objects(bucket, &store.locked, parse(body)?),
        "create-bucket" => Err("BucketAlreadyOwnedByYou".into()),
        "delete-bucket" if bucket.objects.is_empty() && bucket.filler.is_empty() => {
            store.buckets.remove(&route.bucket);
            Ok(String::new())
        }
        "delete-bucket" => Err("BucketNotEmpty".into()),
        _ => Err("NotImplemented".into()),
    }
}

fn tags(bucket: &Bucket) -> Answer {
    if bucket.tags.is_empty() {
        return Err("NoSuchTagSet".into());
    }
    let tag =
        |(key, value): (&String, &String)| format!("<Tag>{}{}</Tag>", element("Key", key), element("Value", value));
    Ok(format!("<Tagging><TagSet>{}</TagSet></Tagging>", bucket.tags.iter().map(tag).collect::<String>()))
}

fn list(bucket: &Bucket, route: &Route) -> String {
    let size = route.parameter("max-keys").and_then(|size| size.parse().ok()).unwrap_or(PAGE).clamp(1, PAGE);
    let after = route.parameter("continuation-token").unwrap_or_default();
    let mut keys: Vec<_> = bucket.objects.keys().chain(&bucket.filler).filter(|key| key.as_str() > after).collect();
    keys.sort();
    let is_truncated = keys.len() > size;
    keys.truncate(size);
    let token =
        keys.last().filter(|_| is_truncated).map(|key| element("NextContinuationToken", key)).unwrap_or_default();
    let contents: String = keys.iter().map(|key| format!("<Contents>{}</Contents>", element("Key", key))).collect();
    format!("<ListBucketResult><IsTruncated>{is_truncated}</IsTruncated>{contents}{token}</ListBucketResult>")
}

fn delete_objects(bucket: &mut Bucket, locked: &BTreeSet<String>, request: Delete) -> Answer {
    if request.object.len() > PAGE {
        return Err("MalformedXML".into());
    }
    let mut failures = String::new();
    for Entry { key, .. } in request.object {
        if locked.contains(&key) {
            failures += &format!("<Error>{}{}</Error>", element("Key", &key), refusal("AccessDenied"));
        } else if !bucket.filler.remove(&key) {
            bucket.objects.remove(&key);
        }
    }
    Ok(format!("<DeleteResult>{failures}</DeleteResult>"))
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}

fn refusal(code: &str) -> String {
    element("Code", code) + &element("Message", "The request was refused")
}

fn status_of(code: &str) -> StatusCode {
    match code {
        "AccessDenied" | "InvalidAccessKeyId" | "SignatureDoesNotMatch" => StatusCode::FORBIDDEN,
        "InternalError" => StatusCode::INTERNAL_SERVER_ERROR,
        "NotImplemented" => StatusCode::NOT_IMPLEMENTED,
        "SlowDown" => StatusCode::SERVICE_UNAVAILABLE,
        _ if code.starts_with("NoSuch") => StatusCode::NOT_FOUND,
        _ if code.starts_with("Bucket") => StatusCode::CONFLICT,
        _ => StatusCode::BAD_REQUEST,
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    quick_xml::de::from_reader(body).map_err(|_| "MalformedXML".into())
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Configuration {
    location_constraint: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tagging {
    tag_set: TagSet,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagSet {
    tag: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Delete {
    object: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    #[serde(default)]
    value: String,
}
