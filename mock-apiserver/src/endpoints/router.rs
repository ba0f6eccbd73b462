//! From a request to the code that answers it: authentication, authorization, then the path.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/installer.go` and
//! `k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go`.

use std::cell::RefCell;

use bytes::Bytes;
use http::{Method, Request, Response};

use crate::auth;
use crate::cluster::Cluster;
use crate::cluster::registry::{NAMESPACES, Registry, Target};
use crate::endpoints::body::Body;
use crate::endpoints::pipeline::Operation;
use crate::endpoints::request::{Call, media};
use crate::endpoints::{discovery, respond};
use crate::meta::query::Query;
use crate::meta::request_info::RequestInfo;
use crate::meta::status::{Qualified, Result, Status, escape_html, quote};
use crate::meta::time;

pub(crate) fn answer(cluster: &Cluster, request: &Request<Bytes>) -> Response<Body> {
    let query = Query::of(request.uri());
    let info = RequestInfo::with_query(request.method(), request.uri(), &query);
    let user = match check_timeout(&info, &query)
        .and_then(|()| auth::identify(cluster, request.extensions().get(), request.headers()))
    {
        Ok(user) => user,
        // The real server has no Status for a malformed impersonation.
        Err(status) if status.code == 500 => {
            let url = quote(&escape_html(&request.uri().to_string()));
            return respond::text(500, format!("Internal Server Error: {url}: {status}\n"));
        }
        Err(status) => return respond::failure(&status),
    };
    let warnings = RefCell::default();
    let method = request.method();
    let headers = request.headers();
    let body = request.body();
    let call = Call {
        cluster,
        user: &user,
        method,
        info: &info,
        query: &query,
        headers,
        body,
        warnings: &warnings,
    };
    let mut response = route(&call).unwrap_or_else(|status| {
        respond::failure_in(
            media::negotiate(&call, false).unwrap_or_default().0,
            &status,
        )
    });
    respond::add_warnings(&mut response, warnings.into_inner());
    response
}

/// Checks that a timeout is well formed. The fake answers at once, so none ever passes.
fn check_timeout(info: &RequestInfo, query: &Query<'_>) -> Result<()> {
    let timeout = query.text("timeout");
    if timeout.is_empty() || info.verb == "watch" || time::duration(timeout).is_some() {
        return Ok(());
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
