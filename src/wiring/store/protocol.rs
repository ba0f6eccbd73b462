//! S3's answers, as XML.

use std::collections::BTreeSet;

use bytes::Bytes;
use http::{Response, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use quick_xml::escape::escape;
use serde::{Deserialize, de::DeserializeOwned};

use super::bucket::Row;
use super::{Bucket, Content, Route, Store};

const PAGE: usize = 1000;

/// A body, or an S3 error code.
type Answer = Result<String, String>;

pub(super) fn answer(store: &mut Store, route: &Route, body: &[u8]) -> Response<Bytes> {
    let region = store
        .buckets
        .get(&route.bucket)
        .and_then(|bucket| bucket.region.clone());
    let misdirected = region
        .as_ref()
        .and_then(|region| misdirection(route, region));
    let (status, text) = match misdirected.map_or_else(|| perform(store, route, body), Err) {
        Ok(_) if route.verb == "get-object" => return Response::new(content(store, route)),
        Ok(text) => (StatusCode::OK, text),
        Err(code) => (
            status_of(&code),
            format!("<Error>{}</Error>", refusal(&code)),
        ),
    };
    let mut response = Response::new(if route.verb.starts_with("head-") {
        Bytes::new()
    } else {
        text.into()
    });
    *response.status_mut() = status;
    if let Some(region) = region.and_then(|region| region.parse().ok()) {
        response.headers_mut().insert("x-amz-bucket-region", region);
    }
    response
}

/// The error code for an S3 request that was sent to, or signed for, another region than the
/// bucket's.
fn misdirection(route: &Route, region: &str) -> Option<String> {
    let signed_for = route.region()?;
    if route.host.contains(".amazonaws.com") && !route.host.contains(&format!(".{region}.")) {
        return Some("PermanentRedirect".into());
    }
    (signed_for != region).then(|| "AuthorizationQueryParametersError".into())
}

/// The bytes of an object that may be read. A filler has none.
fn content(store: &Store, route: &Route) -> Bytes {
    let object = store
        .buckets
        .get(&route.bucket)
        .and_then(|bucket| bucket.objects.get(&route.key));
    object.map(Content::bytes).unwrap_or_default()
}

fn perform(store: &mut Store, route: &Route, body: &[u8]) -> Answer {
    if let Some(code) = store.refuse.get(route.verb) {
        return Err(code.clone());
    }
    let token = route.parameter("X-Amz-Security-Token");
    if route.region().is_some()
        && store
            .session_token
            .as_deref()
            .is_some_and(|wanted| token != Some(wanted))
    {
        // A temporary key is unknown to S3 without its token.
        return Err(if token.is_some() {
            "InvalidToken"
        } else {
            "InvalidAccessKeyId"
        }
        .into());
    }
    let Some(bucket) = store.buckets.get_mut(&route.bucket) else {
        return match route.verb {
            "get-token" => Ok(
                r#"{"access_token": "stand-in", "token_type": "Bearer", "expires_in": 3600}"#
                    .into(),
            ),
            "create-bucket" => {
                let region = if body.is_empty() {
                    "us-east-1".into()
                } else {
                    parse::<Configuration>(body)?.location_constraint
                };
                store
                    .buckets
                    .insert(route.bucket.clone(), Bucket::in_region(region));
                Ok(String::new())
            }
            _ => Err("NoSuchBucket".into()),
        };
    };
    match route.verb {
        "head-object" | "get-object" if bucket.filler.contains(&route.key) => Ok(String::new()),
        "head-object" | "get-object" => bucket
            .objects
            .get(&route.key)
            .map(|_| String::new())
            .ok_or("NoSuchKey".into()),
        "get-tags" => tags(bucket),
        "put-tags" => {
            bucket.tags = parse::<Tagging>(body)?
                .tag_set
                .tag
                .into_iter()
                .map(|tag| (tag.key, tag.value))
                .collect();
            Ok(String::new())
        }
        "head-bucket" => Ok(String::new()),
        "list-objects" => Ok(list(&OBJECTS, bucket.objects().collect(), route)),
        "list-versions" => Ok(list(&VERSIONS, bucket.versions().collect(), route)),
        "list-uploads" => Ok(list(&UPLOADS, bucket.uploads().collect(), route)),
        "delete-objects" | "abort-upload" if store.locked.contains(&route.key) => {
            Err("AccessDenied".into())
        }
        "abort-upload" => {
            let existed =
                bucket.abort_upload(&route.key, route.parameter("uploadId").unwrap_or_default());
            existed.then(String::new).ok_or("NoSuchUpload".into())
        }
        "delete-objects" if !route.key.is_empty() => {
            delete(bucket, &route.key, route.parameter("versionId"));
            Ok(String::new())
        }
        "delete-objects" => delete_objects(bucket, &store.locked, parse(body)?),
        "create-bucket" => Err("BucketAlreadyOwnedByYou".into()),
        "delete-bucket" if bucket.is_empty() => {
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
    let tag = |(key, value): (&String, &String)| {
        format!(
            "<Tag>{}{}</Tag>",
            element("Key", key),
            element("Value", value)
        )
    };
    Ok(format!(
        "<Tagging><TagSet>{}</TagSet></Tagging>",
        bucket.tags.iter().map(tag).collect::<String>()
    ))
}

/// The names in which S3's listings differ.
struct Listing {
    document: &'static str,
    size: &'static str,
    /// The parameter that gives the last key of the previous page, and the element that reports it.
    key_marker: [&'static str; 2],
    /// The parameter and the element for the id of the previous page's last row, and then the
    /// element of each row's id.
    id_marker: Option<[&'static str; 3]>,
}

const OBJECTS: Listing = Listing {
    document: "ListBucketResult",
    size: "max-keys",
    key_marker: ["continuation-token", "NextContinuationToken"],
    id_marker: None,
};
const VERSIONS: Listing = Listing {
    document: "ListVersionsResult",
    size: "max-keys",
    key_marker: ["key-marker", "NextKeyMarker"],
    id_marker: Some(["version-id-marker", "NextVersionIdMarker", "VersionId"]),
};
const UPLOADS: Listing = Listing {
    document: "ListMultipartUploadsResult",
    size: "max-uploads",
    key_marker: ["key-marker", "NextKeyMarker"],
    id_marker: Some(["upload-id-marker", "NextUploadIdMarker", "UploadId"]),
};

/// One page of a listing. Keys are URL-encoded, as the operator's client asks; a continuation token
/// stays encoded.
fn list(listing: &Listing, mut rows: Vec<Row<'_>>, route: &Route) -> String {
    let Listing {
        document,
        key_marker: [key_parameter, next_key],
        id_marker,
        ..
    } = *listing;
    let size = route
        .parameter(listing.size)
        .and_then(|size| size.parse().ok())
        .unwrap_or(PAGE)
        .clamp(1, PAGE);
    let after_key = route.parameter(key_parameter).unwrap_or_default();
    let after_key = if id_marker.is_some() {
        after_key.into()
    } else {
        percent_decode_str(after_key).decode_utf8_lossy()
    };
    let after_id = id_marker
        .and_then(|[parameter, ..]| route.parameter(parameter))
        .unwrap_or_default();
    rows.retain(|row| (row.key, row.id) > (&*after_key, after_id));
    rows.sort();
    let is_truncated = rows.len() > size;
    rows.truncate(size);
    let fields = |row: &Row<'_>, key_name, id_name: Option<&str>| {
        let key = utf8_percent_encode(row.key, NON_ALPHANUMERIC).to_string();
        element(key_name, &key)
            + &id_name
                .map(|name| element(name, row.id))
                .unwrap_or_default()
    };
    let mut text =
        format!("<EncodingType>url</EncodingType><IsTruncated>{is_truncated}</IsTruncated>");
    for row in &rows {
        text += &format!(
            "<{0}>{1}</{0}>",
            row.kind,
            fields(row, "Key", id_marker.map(|[.., id]| id))
        );
    }
    if let Some(last) = rows.last().filter(|_| is_truncated) {
        text += &fields(last, next_key, id_marker.map(|[_, next, _]| next));
    }
    format!("<{document}>{text}</{document}>")
}

fn delete_objects(bucket: &mut Bucket, locked: &BTreeSet<String>, request: Delete) -> Answer {
    let is_no_xml = |entry: &Entry| {
        entry
            .key
            .chars()
            .any(|c| c < ' ' && !c.is_ascii_whitespace())
    };
    if request.object.len() > PAGE || request.object.iter().any(is_no_xml) {
        return Err("MalformedXML".into());
    }
    let mut failures = String::new();
    for Entry {
        key, version_id, ..
    } in request.object
    {
        if locked.contains(&key) {
            failures += &format!(
                "<Error>{}{}</Error>",
                element("Key", &key),
                refusal("AccessDenied")
            );
        } else {
            delete(bucket, &key, version_id.as_deref());
        }
    }
    Ok(format!("<DeleteResult>{failures}</DeleteResult>"))
}

fn delete(bucket: &mut Bucket, key: &str, version: Option<&str>) {
    match version {
        Some(id) => bucket.delete_version(key, id),
        None => bucket.delete(key),
    }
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
        "PermanentRedirect" => StatusCode::MOVED_PERMANENTLY,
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
    version_id: Option<String>,
    #[serde(default)]
    value: String,
}
