//! Evaluating the CEL of webhooks and policies, with its `authorizer`.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/cel/activation.go` and
//! `k8s.io/apiserver/pkg/cel/library/authz.go`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use understudy_cel::{Program, Scope, Val};

use super::Admission;
use crate::auth;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::user::{Identity, User};

const COST_LIMIT: u64 = 1_000_000;
/// The key of the one entry in the authorizer's values, which are maps. A question holds the spec
/// of an access review so far, and a decision its status.
const REVIEW: &str = "@review";

/// What an expression sees of one request.
pub(super) struct Activation<'a> {
    pub admission: &'a Admission<'a>,
    pub variables: BTreeMap<String, Val>,
}

impl Activation<'_> {
    pub fn evaluate(&self, expression: &str) -> Result<Val, String> {
        let program = Program::compile(expression).map_err(|error| error.to_string());
        let result = program.and_then(|program| {
            let (result, _) = program.eval_within(self, COST_LIMIT);
            result.map_err(|failure| failure.to_string())
        });
        result.map_err(|why| format!("expression '{expression}' resulted in error: {why}"))
    }

    fn authorizer(&self) -> Val {
        let cx = self.admission.cx;
        let own = json!({
            "group": cx.resource.group,
            "resource": cx.resource.plural,
            "subresource": cx.subresource,
            "namespace": cx.namespace,
            "name": self.variables.get("request").and_then(|request| request.get("name")?.as_str()),
        });
        Val::from(&json!({REVIEW: {}, "requestResource": {REVIEW: {"resourceAttributes": own}}}))
    }

    fn check(&self, mut spec: Value, verb: &str) -> Value {
        let attributes = if spec.has("resourceAttributes") {
            "resourceAttributes"
        } else {
            "nonResourceAttributes"
        };
        spec.put_key(attributes, "verb", verb);
        let user = match spec.strs("account")[..] {
            [namespace, name] => {
                let groups = [
                    "system:serviceaccounts",
                    &format!("system:serviceaccounts:{namespace}"),
                ];
                in_groups(User::service_account(namespace, name).name(), &groups)
            }
            _ => self.admission.cx.user.clone(),
        };
        auth::decide(self.admission.cluster, &user, &spec)
    }
}

/// A user who is in just these groups, and so not among the authenticated.
fn in_groups(name: &str, groups: &[&str]) -> User {
    User(
        Identity {
            name: name.into(),
            groups: groups.iter().map(|&group| group.into()).collect(),
            ..Identity::default()
        }
        .into(),
    )
}

impl Scope for Activation<'_> {
    fn variable(&self, name: &str) -> Option<Val> {
        match name {
            "authorizer" => Some(self.authorizer()),
            _ => self.variables.get(name).cloned(),
        }
    }

    fn call_member(&self, name: &str, arguments: &[Val]) -> Option<Result<Val, String>> {
        let (receiver, rest) = arguments.split_first()?;
        let mut review = receiver.get(REVIEW)?.to_json();
        let texts: Vec<&str> = rest.iter().map(Val::as_str).collect::<Option<_>>()?;
        match (name, &texts[..]) {
            ("allowed" | "errored", []) => return Some(Ok(review.flag(name).into())),
            ("reason" | "error", []) => return Some(Ok(review.str(name).into())),
            ("path" | "resource", [text]) if text.trim().is_empty() => {
                return Some(Err(format!("{name} must not be empty")));
            }
            ("serviceAccount", [_, name]) if !names::dns_subdomain(name).is_empty() => {
                return Some(Err("Invalid service account name".into()));
            }
            ("serviceAccount", [namespace, _]) if !names::dns_label(namespace).is_empty() => {
                return Some(Err("Invalid service account namespace".into()));
            }
            ("serviceAccount", [_, _]) => review.put("account", texts.clone()),
            ("path", [path]) => review.put("nonResourceAttributes.path", *path),
            ("group" | "resource" | "subresource" | "namespace" | "name", [text]) => {
                review.put_key("resourceAttributes", name, *text)
            }
            // RBAC does not look at selectors.
            ("fieldSelector" | "labelSelector", [_]) => {}
            ("check", [verb]) => review = self.check(review, verb),
            _ => return None,
        }
        Some(Ok(Val::from(&json!({REVIEW: review}))))
    }
}
