//! Bearer tokens: fixed ones, and those that the server issues for service accounts.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/serviceaccount/storage/token.go` and
//! `k8s.io/kubernetes/pkg/serviceaccount/claims.go`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::Sha256;

use super::go_list;
use crate::cluster::Cluster;
use crate::meta::account_keys::AccountKeys;
use crate::meta::clock::format_time;
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{FieldError, Qualified, Result, Status, quote};
use crate::meta::user::{Identity, User};
use crate::strategy::Context;

const ACCOUNTS: Qualified<'_> = Qualified::new("", "serviceaccounts");
/// The kinds that a token can be bound to, with their claim and resource.
const BINDABLE: [(&str, &str, &str); 3] = [
    ("Pod", "pod", "pods"),
    ("Secret", "secret", "secrets"),
    ("Node", "node", "nodes"),
];

/// Whose token this is, and which of `audiences` it is meant for. No audiences means the API
/// server.
pub(super) fn authenticate<'a>(
    cluster: &'a Cluster,
    token: &str,
    audiences: &[&'a str],
) -> Result<(User, Vec<&'a str>), String> {
    let own = cluster.shared.settings.audiences.iter().map(String::as_str);
    let own: Vec<&str> = own.collect();
    let audiences = if audiences.is_empty() {
        &own
    } else {
        audiences
    };
    let among = |meant: &[&str]| -> Vec<&'a str> {
        let wanted = audiences.iter().copied();
        wanted.filter(|audience| meant.contains(audience)).collect()
    };
    if let Some(user) = cluster.shared.tokens.read().get(token)
        && let common = among(&own)
        && !common.is_empty()
    {
        return Ok((user.clone(), common));
    }
    let claims = verified_claims(cluster, token).ok_or("invalid bearer token")?;
    let invalid = |why: &str| format!("[invalid bearer token, {why}]");
    if claims.int("exp") < cluster.now().as_second() {
        return Err(invalid("service account token has expired"));
    }
    let meant = claims.strs("aud");
    let common = among(&meant);
    if common.is_empty() {
        let meant = go_list(&meant);
        let wanted = go_list(audiences);
        return Err(invalid(&format!(
            "token audiences {meant} is invalid for the target audiences {wanted}"
        )));
    }
    let user = account_of(cluster, &claims)
        .ok_or_else(|| invalid("service account token has been invalidated"))?;
    Ok((user, common))
}

/// The user that the claims name, while the account and what the token is bound to exist.
fn account_of(cluster: &Cluster, claims: &Value) -> Option<User> {
    let private = &claims["kubernetes.io"];
    let namespace = private.str("namespace");
    let mut extra = BTreeMap::new();
    let mut note = |key: &str, value: String| {
        extra.insert(format!("authentication.kubernetes.io/{key}"), vec![value])
    };
    note("credential-id", format!("JTI={}", claims.str("jti")));
    let bound = BINDABLE
        .iter()
        .map(|&(_, claim, plural)| (claim, plural))
        .chain([("serviceaccount", ACCOUNTS.name)]);
    for (claim, plural) in bound.filter(|(claim, _)| private.has(claim)) {
        let name = private[claim].str("name");
        let uid = private[claim].str("uid");
        let home = if claim == "node" { "" } else { namespace };
        cluster
            .object(Qualified::new("", plural), home, name)
            .filter(|object| *object.uid == *uid)?;
        if matches!(claim, "pod" | "node") {
            note(&format!("{claim}-name"), name.into());
            note(&format!("{claim}-uid"), uid.into());
        }
    }
    let account = User::service_account(namespace, private.str("serviceaccount.name"));
    Some(User(
        Identity {
            uid: private.str("serviceaccount.uid").into(),
            extra,
            ..(*account.0).clone()
        }
        .into(),
    ))
}

fn verified_claims(cluster: &Cluster, token: &str) -> Option<Value> {
    let (signed, signature) = token.rsplit_once('.')?;
    let signature = BASE64.decode(signature).ok()?;
    let settings = &cluster.shared.settings;
    match &settings.account_keys {
        Some(keys) => keys.verifies(signed, &signature).then_some(())?,
        None => mac(cluster, signed)?.verify_slice(&signature).ok()?,
    }
    let claims: Value =
        serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()?;
    let mut issuers = settings.former_issuers.iter().chain([&settings.issuer]);
    issuers
        .any(|issuer| issuer == claims.str("iss"))
        .then_some(claims)
}

fn sign(cluster: &Cluster, claims: &Value) -> Option<String> {
    let keys = cluster.shared.settings.account_keys.as_ref();
    let header = keys.map_or_else(|| json!({"alg": "HS256"}), AccountKeys::header);
    let signed = [&header, claims]
        .map(|part| BASE64.encode(part.to_string()))
        .join(".");
    let signature = match keys {
        Some(keys) => keys.sign(&signed)?,
        None => mac(cluster, &signed)?.finalize().into_bytes().to_vec(),
    };
    Some(format!("{signed}.{}", BASE64.encode(signature)))
}

/// The signature of a token. The key follows from the seed, so that runs repeat, and from the
/// listener's secret token, if there is one.
fn mac(cluster: &Cluster, text: &str) -> Option<Hmac<Sha256>> {
    let key = format!(
        "{}{}",
        cluster.shared.random.hash(&["tokens"]),
        cluster.shared.secret.get().map_or("", String::as_str)
    );
    Some(
        Hmac::<Sha256>::new_from_slice(key.as_bytes())
            .ok()?
            .chain_update(text),
    )
}

/// Answers a TokenRequest.
pub(crate) fn issue_token(
    cluster: &Cluster,
    cx: &Context<'_>,
    mut request: Value,
) -> Result<Value> {
    if !matches!(meta(&request, "name"), name if name.is_empty() || name == cx.name) {
        let error = FieldError::invalid(
            "metadata.name",
            meta(&request, "name"),
            "must match the service account name if specified",
        );
        return Err(Status::invalid(
            Qualified::new("authentication.k8s.io", "TokenRequest"),
            cx.name,
            &[error],
        ));
    }
    let account = cx
        .get(ACCOUNTS, cx.namespace, cx.name)
        .ok_or_else(|| Status::not_found(ACCOUNTS, cx.name))?;
    let settings = &cluster.shared.settings;
    let mut seconds = lifetime(&request["spec"])?;
    if let Some(longest) = settings.longest_token_seconds.filter(|&it| it < seconds) {
        cx.warn(format!(
            "requested expiration of {seconds} seconds shortened to {longest} seconds"
        ));
        seconds = longest;
    }
    request["spec"]["expirationSeconds"] = seconds.into();
    if request.list("spec.audiences").is_empty() {
        request["spec"]["audiences"] = json!(settings.audiences);
    }
    let mut private =
        json!({"namespace": cx.namespace, "serviceaccount": {"name": cx.name, "uid": account.uid}});
    if request.has("spec.boundObjectRef") {
        let (claim, object) = bound_object(cx, request.at("spec.boundObjectRef"))?;
        private[claim] = object;
    }
    let now = cx.now.as_second();
    let subject = User::service_account(cx.namespace, cx.name);
    let claims = json!({
        "iss": settings.issuer, "sub": subject.name(), "aud": request["spec"]["audiences"], "kubernetes.io": private,
        "iat": now, "nbf": now, "exp": now + seconds, "jti": cluster.shared.random.uid(&["token", subject.name()]),
    });
    let token = sign(cluster, &claims).ok_or_else(|| Status::internal("no signing key"))?;
    let expiry = format_time(Timestamp::from_second(now + seconds).unwrap_or(Timestamp::MAX));
    request["status"] = json!({"token": token, "expirationTimestamp": expiry});
    set_meta(&mut request, "name", cx.name);
    set_meta(&mut request, "uid", &*account.uid);
    set_meta(&mut request, "creationTimestamp", format_time(cx.now));
    Ok(request)
}

fn lifetime(spec: &Value) -> Result<i64> {
    let seconds = spec["expirationSeconds"].as_i64().unwrap_or(3600);
    let why = match seconds {
        ..600 => "may not specify a duration less than 10 minutes",
        600..=0x1_0000_0000 => return Ok(seconds),
        _ => "may not specify a duration larger than 2^32 seconds",
    };
    let error = FieldError::invalid("spec.expirationSeconds", seconds, why);
    Err(Status::invalid(
        Qualified::new("authentication.k8s.io", "TokenRequest"),
        "",
        &[error],
    ))
}

fn bound_object(cx: &Context<'_>, reference: &Value) -> Result<(&'static str, Value)> {
    let kind = reference.str("kind");
    let name = reference.str("name");
    let uid = reference.str("uid");
    let Some(&(_, claim, plural)) = BINDABLE.iter().find(|(bindable, ..)| *bindable == kind) else {
        return Err(Status::bad_request(format!(
            "cannot bind token to object of type /{}, Kind={kind}",
            reference.str("apiVersion")
        )));
    };
    let resource = Qualified::new("", plural);
    let object = cx.get(
        resource,
        if kind == "Node" { "" } else { cx.namespace },
        name,
    );
    let object = object.ok_or_else(|| Status::not_found(resource, name))?;
    if kind == "Pod" && object.value().str("spec.serviceAccountName") != cx.name {
        let account = quote(cx.name);
        let why = format!(
            "cannot bind token for serviceaccount {account} to pod running with different serviceaccount name."
        );
        return Err(Status::bad_request(why));
    }
    if !uid.is_empty() && *uid != *object.uid {
        let why = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. \
             The object might have been deleted and then recreated"
        );
        return Err(Status::conflict(Qualified::new("", kind), name, why));
    }
    Ok((claim, json!({"name": name, "uid": object.uid})))
}
