//! From a request to the code that answers it: authentication, authorization, then the path.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/installer.go` and
//! `k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go`.

use std::cell::RefCell;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response};

use crate::auth;
use crate::cluster::registry::{NAMESPACES, Registry, Target};
use crate::cluster::{Cluster, Deadline};
use crate::endpoints::body::Body;
use crate::endpoints::pipeline::{Operation, is_too_new};
use crate::endpoints::request::{Call, media};
use crate::endpoints::{discovery, respond};
use crate::meta::query::Query;
use crate::meta::request_info::RequestInfo;
use crate::meta::status::{Qualified, Result, Status, escape_html, quote};
use crate::meta::time;

/// The longest that a request may take, and that a write of one object may.
const LONGEST_REQUEST: Duration = Duration::from_secs(60);
const LONGEST_WRITE: Duration = Duration::from_secs(34);
/// No real server answers sooner than this.
const QUICKEST_ANSWER: Duration = Duration::from_micros(100);
/// How long the real server waits for a resourceVersion that it has not seen yet.
const WAIT_FOR_VERSION: Duration = Duration::from_secs(3);

pub(crate) fn answer(cluster: &Cluster, request: &Request<Bytes>) -> Response<Body> {
    let query = Query::of(request.uri());
    let info = RequestInfo::with_query(request.method(), request.uri(), &query);
    let warnings = RefCell::default();
    let call = Call {
        cluster,
        user: &cluster.user,
        method: request.method(),
        info: &info,
        query: &query,
        headers: request.headers(),
        body: request.body(),
        warnings: &warnings,
    };
    let refuse = |status: &Status| respond::failure_in(media::of_failure(&call), status);
    let timeout = match timeout(&info, &query) {
        Ok(timeout) if timeout < QUICKEST_ANSWER => return respond::timed_out(),
        Ok(timeout) => timeout,
        Err(status) => return refuse(&status),
    };
    let user = match auth::identify(cluster, request.extensions().get(), request.headers()) {
        Ok(user) => user,
        // The real server has no Status for a malformed impersonation.
        Err(status) if status.code == 500 => {
            let url = quote(&escape_html(&request.uri().to_string()));
            return respond::text(500, format!("Internal Server Error: {url}: {status}\n"));
        }
        Err(status) => return refuse(&status),
    };
    let allowed = match info.verb.as_str() {
        "watch" => None,
        "create" | "update" | "patch" | "delete" => Some(timeout.min(LONGEST_WRITE)),
        _ => Some(timeout),
    };
    let cluster = &cluster.within(allowed);
    let user = &user;
    let mut response = match route(&Call {
        cluster,
        user,
        ..call
    }) {
        _ if cluster.is_late() && allowed == Some(timeout) => return respond::timed_out(),
        _ if cluster.is_late() => refuse(&Deadline::refusal()),
        Err(status) if timeout < WAIT_FOR_VERSION && is_too_new(&status) => {
            return respond::timed_out();
        }
        outcome => outcome.unwrap_or_else(|status| refuse(&status)),
    };
    respond::add_warnings(&mut response, warnings.into_inner());
    response
}

/// The time that the client gives the request.
fn timeout(info: &RequestInfo, query: &Query<'_>) -> Result<Duration> {
    let timeout = query.text("timeout");
    if timeout.is_empty() || info.verb == "watch" {
        return Ok(LONGEST_REQUEST);
    }
    if let Some(given) = time::duration(timeout) {
        let positive = Duration::try_from(given)
            .ok()
            .filter(|given| !given.is_zero());
        return Ok(positive.map_or(LONGEST_REQUEST, |given| given.min(LONGEST_REQUEST)));
    }
    let why = if timeout.parse::<f64>().is_ok() {
        "missing unit in duration"
    } else {
        "invalid duration"
    };
    Err(Status::bad_request(format!(
        "invalid timeout specified in the request URL - time: {why} {}",
        quote(timeout)
    )))
}

fn route(call: &Call<'_>) -> Result<Response<Body>> {
    let info = call.info;
    auth::authorize(call.cluster, call.user, info)?;
    if info.resource.is_empty() {
        return discovery::answer(call);
    }
    let target = call
        .cluster
        .state()
        .registry
        .find(info.qualified(), &info.version)
        .cloned();
    let Some(target) = target.filter(|target| in_scope(target, info)) else {
        if is_aggregated(call) {
            return Err(Status::unimplemented(format!(
                "forwarding to the APIService {}.{}",
                info.version, info.group
            )));
        }
        return if Registry::is_builtin_group(&info.group) {
            Err(Status::generic(404))
        } else {
            Ok(respond::page_not_found())
        };
    };
    if target.resource.custom {
        check_custom_verb(&target, info)
    } else {
        check_builtin_verb(&target, call)
    }?;
    call.warnings
        .borrow_mut()
        .extend(target.resource.deprecation.clone());
    Operation::serve(call, &target)
}

/// Whether an APIService gives the request's group and version to another server.
fn is_aggregated(call: &Call<'_>) -> bool {
    let name = format!("{}.{}", call.info.version, call.info.group);
    let service = call.cluster.object(
        Qualified::new("apiregistration.k8s.io", "apiservices"),
        "",
        &name,
    );
    service.is_some_and(|service| service.value()["spec"]["service"].is_object())
}

/// Whether the path has a namespace exactly where the resource needs one.
fn in_scope(target: &Target, info: &RequestInfo) -> bool {
    let resource = &target.resource;
    match (resource.namespaced, info.namespace.is_empty()) {
        (true, true) if resource.custom => matches!(info.verb.as_str(), "list" | "watch"),
        (true, true) => info.depth == 1,
        (false, false) => resource.qualified() == NAMESPACES && !info.nested,
        _ => true,
    }
}

fn check_builtin_verb(target: &Target, call: &Call<'_>) -> Result<()> {
    let resource = &target.resource;
    let info = call.info;
    let verbs = match info.subresource.as_str() {
        "" if info.depth > 1 && !resource.verbs.contains(&"get") => None,
        "" => Some(resource.verbs),
        name if info.watch_path || (info.depth > 3 && name != "proxy") => None,
        name => resource
            .subresource(name)
            .map(|subresource| subresource.verbs),
    };
    let verbs = verbs.ok_or_else(|| Status::generic(404))?;
    let verb = if info.verb == "watch" && !info.watch_path {
        "list"
    } else {
        &info.verb
    };
    let fits_path = match (verb, info.depth) {
        ("list" | "watch", _) => true,
        ("create" | "deletecollection", 1) => !resource.namespaced || !info.namespace.is_empty(),
        ("create", 2) | (_, 1) => false,
        _ => true,
    };
    let fits_method =
        call.method != Method::HEAD && (!info.watch_path || call.method == Method::GET);
    if verbs.contains(&verb) && fits_path && fits_method {
        Ok(())
    } else {
        Err(Status::generic(405))
    }
}

fn check_custom_verb(target: &Target, info: &RequestInfo) -> Result<()> {
    let resource = &target.resource;
    let verbs = match info.subresource.as_str() {
        "" => resource.verbs,
        name => {
            resource
                .subresource(name)
                .ok_or_else(|| Status::not_found(resource.qualified(), &info.name))?
                .verbs
        }
    };
    if !verbs.contains(&info.verb.as_str()) {
        return Err(Status::method_not_supported(
            resource.qualified(),
            &info.verb,
        ));
    }
    match info.verb.as_str() {
        "update" | "patch" if info.name.is_empty() => {
            Err(Status::bad_request("name must be provided"))
        }
        _ => Ok(()),
    }
}
