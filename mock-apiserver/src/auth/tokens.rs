//! Bearer tokens: fixed ones, and those that the server issues for service accounts.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::Sha256;

use crate::clock::format_time;
use crate::error::{FieldError, Qualified, Result, Status};
use crate::json::{meta, set_meta};
use crate::kinds::json::Json;
use crate::rules::Context;
use crate::user::Identity;
use crate::{ApiServer, User};

pub(super) const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";
const ACCOUNTS: Qualified<'_> = Qualified::new("", "serviceaccounts");
/// The kinds that a token can be bound to, with their claim and resource.
const BINDABLE: [(&str, &str, &str); 3] = [("Pod", "pod", "pods"), ("Secret", "secret", "secrets"), ("Node", "node", "nodes")];

pub(crate) type Tokens = BTreeMap<String, User>;

/// Whose token this is. It must be meant for one of `audiences`, or if there are none for the API server.
pub(super) fn authenticate(server: &ApiServer, token: &str, audiences: &[&str]) -> Result<User, &'static str> {
    if let Some(user) = server.shared.tokens.read().get(token) {
        return Ok(user.clone());
    }
    let claims = verified_claims(server, token).ok_or("invalid bearer token")?;
    if claims.int("exp") < server.now().as_second() {
        return Err("[invalid bearer token, service account token has expired]");
    }
    let audiences = if audiences.is_empty() { &[ISSUER] } else { audiences };
    if !claims.strs("aud").iter().any(|audience| audiences.contains(audience)) {
        return Err("[invalid bearer token, token audiences are invalid for the target audiences]");
    }
    let private = &claims["kubernetes.io"];
    let namespace = private.str("namespace");
    let bound = BINDABLE.iter().map(|&(_, claim, plural)| (claim, plural)).chain([("serviceaccount", ACCOUNTS.name)]);
    for (claim, plural) in bound.filter(|(claim, _)| private.has(claim)) {
        let home = if claim == "node" { "" } else { namespace };
        let object = server.object(Qualified::new("", plural), home, private[claim].str("name"));
        if object.is_none_or(|object| *object.uid != *private[claim].str("uid")) {
            return Err("[invalid bearer token, service account token has been invalidated]");
        }
    }
    let account = User::service_account(namespace, private.str("serviceaccount.name"));
    let extra = [("authentication.kubernetes.io/credential-id".into(), vec![format!("JTI={}", claims.str("jti"))])].into();
    Ok(User(Identity { uid: private.str("serviceaccount.uid").into(), extra, ..(*account.0).clone() }.into()))
}

fn verified_claims(server: &ApiServer, token: &str) -> Option<Value> {
    let (signed, signature) = token.rsplit_once('.')?;
    mac(server, signed)?.verify_slice(&BASE64.decode(signature).ok()?).ok()?;
    serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()
}

/// The key follows from the seed, so that runs repeat, and from the listener's secret token, if there is one.
fn mac(server: &ApiServer, text: &str) -> Option<Hmac<Sha256>> {
    let key = format!("{}{}", server.shared.random.hash(&["tokens"]), server.shared.secret.get().map_or("", String::as_str));
    Some(Hmac::<Sha256>::new_from_slice(key.as_bytes()).ok()?.chain_update(text))
}

/// Answers a TokenRequest.
pub(crate) fn issue_token(cx: &Context<'_>, mut request: Value) -> Result<Value> {
    if !matches!(meta(&request, "name"), name if name.is_empty() || name == cx.name) {
        let error = FieldError::invalid("metadata.name", meta(&request, "name"), "must match the service account name if specified");
        return Err(Status::invalid(Qualified::new("authentication.k8s.io", "TokenRequest"), cx.name, &[error]));
    }
    let account = cx.get(ACCOUNTS, cx.namespace, cx.name).ok_or_else(|| Status::not_found(ACCOUNTS, cx.name))?;
    let seconds = lifetime(&request["spec"])?;
    request["spec"]["expirationSeconds"] = seconds.into();
    if request.list("spec.audiences").is_empty() {
        request["spec"]["audiences"] = json!([ISSUER]);
    }
    let mut private = json!({"namespace": cx.namespace, "serviceaccount": {"name": cx.name, "uid": account.uid}});
    if request.has("spec.boundObjectRef") {
        let (claim, object) = bound_object(cx, request.at("spec.boundObjectRef"))?;
        private[claim] = object;
    }
    let (now, subject) = (cx.now.as_second(), User::service_account(cx.namespace, cx.name));
    let claims = json!({
        "iss": ISSUER, "sub": subject.name(), "aud": request["spec"]["audiences"], "kubernetes.io": private,
        "iat": now, "nbf": now, "exp": now + seconds, "jti": cx.server.shared.random.uid(&["token", subject.name()]),
    });
    let signed = format!("{}.{}", BASE64.encode(r#"{"alg":"HS256"}"#), BASE64.encode(claims.to_string()));
    let signature = mac(cx.server, &signed).ok_or_else(|| Status::internal("no signing key"))?.finalize().into_bytes();
    let expiry = format_time(Timestamp::from_second(now + seconds).unwrap_or(Timestamp::MAX));
    request["status"] = json!({"token": format!("{signed}.{}", BASE64.encode(signature)), "expirationTimestamp": expiry});
    set_meta(&mut request, "name", cx.name);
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
    Err(Status::invalid(Qualified::new("authentication.k8s.io", "TokenRequest"), "", &[error]))
}

fn bound_object(cx: &Context<'_>, reference: &Value) -> Result<(&'static str, Value)> {
    let (kind, name, uid) = (reference.str("kind"), reference.str("name"), reference.str("uid"));
    let Some(&(_, claim, plural)) = BINDABLE.iter().find(|(bindable, ..)| *bindable == kind) else {
        return Err(Status::bad_request(format!("cannot bind token to object of type /{}, Kind={kind}", reference.str("apiVersion"))));
    };
    let resource = Qualified::new("", plural);
    let object = cx.get(resource, if kind == "Node" { "" } else { cx.namespace }, name);
    let object = object.ok_or_else(|| Status::not_found(resource, name))?;
    if !uid.is_empty() && *uid != *object.uid {
        let why = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. \
             The object might have been deleted and then recreated"
        );
        return Err(Status::conflict(Qualified::new("", kind), name, why));
    }
    Ok((claim, json!({"name": name, "uid": object.uid})))
}
