//! The options of each verb, and their validation.
//!
//! Follows `k8s.io/apimachinery/pkg/apis/meta/v1/validation/validation.go` and
//! `k8s.io/apimachinery/pkg/apis/meta/internalversion/validation/validation.go`.

use serde_json::{Value, json};

use super::{Call, body};
use crate::meta::query::{Query, number_error};
use crate::meta::selector::{FieldSelector, LabelSelector};
use crate::meta::status::{FieldError, Qualified, Result, Status};

const MANAGER_LIMIT: usize = 128;

/// What becomes of unknown and repeated fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum FieldValidation {
    Ignore,
    #[default]
    Warn,
    Strict,
}

/// `CreateOptions`, `UpdateOptions` or `PatchOptions`.
#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    pub dry_run: bool,
    /// The `fieldManager`, or else the start of the user agent.
    pub manager: String,
    pub validation: FieldValidation,
    pub force: bool,
    pub given_manager: bool,
    pub given_validation: bool,
}

impl WriteOptions {
    pub fn read(call: &Call<'_>, kind: &str, apply: bool) -> Result<Self> {
        let query = call.query;
        let manager = query.text("fieldManager");
        let force = query.flag("force");
        let mut errors = Vec::new();
        if apply && manager.is_empty() {
            errors.push(FieldError::required(
                "fieldManager",
                "is required for apply patch",
            ));
        } else if !apply && kind == "PatchOptions" && force.is_some() {
            errors.push(FieldError::forbidden(
                "force",
                "may not be specified for non-apply patch",
            ));
        }
        if manager.len() > MANAGER_LIMIT {
            errors.push(FieldError::too_long("fieldManager", MANAGER_LIMIT));
        }
        for (at, c) in manager.char_indices().filter(|(_, c)| !is_printable(*c)) {
            let why = format!("invalid character U+{:04X} (at position {at})", c as u32);
            errors.push(FieldError::invalid("fieldManager", manager, why));
        }
        let dry_run = dry_run(&query.all("dryRun").collect::<Vec<_>>(), &mut errors);
        let validation = match query.text("fieldValidation") {
            "" | "Warn" => FieldValidation::Warn,
            "Ignore" => FieldValidation::Ignore,
            "Strict" => FieldValidation::Strict,
            other => {
                errors.push(FieldError::not_supported(
                    "fieldValidation",
                    other,
                    &["", "Ignore", "Strict", "Warn"],
                ));
                FieldValidation::Warn
            }
        };
        refuse(kind, &errors)?;
        let given_manager = !manager.is_empty();
        let given_validation = !query.text("fieldValidation").is_empty();
        let manager = if manager.is_empty() {
            agent_name(call.header(http::header::USER_AGENT))
        } else {
            manager.into()
        };
        Ok(Self {
            dry_run,
            manager,
            validation,
            force: force == Some(true),
            given_manager,
            given_validation,
        })
    }
}

fn is_printable(c: char) -> bool {
    c == ' ' || !(c.is_control() || c.is_whitespace())
}

fn agent_name(agent: &str) -> String {
    let mut name: String = agent
        .chars()
        .take_while(|&c| c != '/')
        .filter(|&c| is_printable(c))
        .collect();
    name.truncate(name.floor_char_boundary(MANAGER_LIMIT));
    name
}

fn dry_run(values: &[&str], errors: &mut Vec<FieldError>) -> bool {
    if values.iter().any(|&value| value != "All") {
        errors.push(FieldError::not_supported("dryRun", values, &["All"]));
    }
    !values.is_empty()
}

fn refuse(kind: &str, errors: &[FieldError]) -> Result<()> {
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Status::invalid(
            Qualified::new("meta.k8s.io", kind),
            "",
            errors,
        ))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DeleteOptions {
    pub dry_run: bool,
    pub grace_period: Option<i64>,
    pub uid: Option<String>,
    pub resource_version: Option<String>,
    pub orphan_dependents: Option<bool>,
    pub propagation: Option<String>,
}

impl DeleteOptions {
    /// Reads the options from the body if there is one, else from the query.
    pub fn read(call: &Call<'_>) -> Result<Self> {
        if !call.body.is_empty() {
            return Self::from_json(&body::delete_options(call)?);
        }
        let query = call.query;
        Self::from_json(&json!({
            "dryRun": query.all("dryRun").collect::<Vec<_>>(),
            "gracePeriodSeconds": query.integer("gracePeriodSeconds")?,
            "preconditions": {"uid": query.get("uid"), "resourceVersion": query.get("resourceVersion")},
            "orphanDependents": query.flag("orphanDependents"),
            "propagationPolicy": query.get("propagationPolicy"),
        }))
    }

    pub fn from_json(options: &Value) -> Result<Self> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let orphan_dependents = options["orphanDependents"].as_bool();
        let propagation = text(&options["propagationPolicy"]);
        let mut errors = Vec::new();
        if let Some(policy) = &propagation {
            if orphan_dependents.is_some() {
                let why = "orphanDependents and deletionPropagation cannot be both set";
                errors.push(FieldError::invalid("propagationPolicy", policy, why));
            }
            let supported = ["Foreground", "Background", "Orphan", "nil"];
            if !supported[..3].contains(&policy.as_str()) {
                errors.push(FieldError::not_supported(
                    "propagationPolicy",
                    policy,
                    &supported,
                ));
            }
        }
        let modes: Vec<&str> = options["dryRun"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let dry_run = dry_run(&modes, &mut errors);
        refuse("DeleteOptions", &errors)?;
        Ok(Self {
            dry_run,
            grace_period: options["gracePeriodSeconds"].as_i64(),
            uid: text(&options["preconditions"]["uid"]),
            resource_version: text(&options["preconditions"]["resourceVersion"]),
            orphan_dependents,
            propagation,
        })
    }

    /// The options as an admission webhook is shown them.
    pub fn to_json(&self) -> Value {
        let preconditions = crate::meta::json::without_nulls(
            json!({"uid": self.uid, "resourceVersion": self.resource_version}),
        );
        crate::meta::json::without_nulls(json!({
            "kind": "DeleteOptions",
            "apiVersion": "meta.k8s.io/v1",
            "gracePeriodSeconds": self.grace_period,
            "preconditions": (preconditions != json!({})).then_some(preconditions),
            "orphanDependents": self.orphan_dependents,
            "propagationPolicy": self.propagation,
            "dryRun": self.dry_run.then_some(["All"]),
        }))
    }
}

/// The options of a list, a watch or the deletion of a collection.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListOptions<'a> {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    pub resource_version: &'a str,
    pub version_match: &'a str,
    pub limit: i64,
    pub next_page: &'a str,
    pub timeout_seconds: i64,
    pub bookmarks: bool,
    pub send_initial_events: Option<bool>,
}

impl<'a> ListOptions<'a> {
    pub fn read(query: &'a Query<'_>) -> Result<Self> {
        let timeout_seconds = query.integer("timeoutSeconds")?;
        let limit = query.integer("limit")?;
        let options = Self {
            labels: LabelSelector::parse(query.text("labelSelector"))
                .map_err(Status::bad_request)?,
            fields: FieldSelector::parse(query.text("fieldSelector"))
                .map_err(Status::bad_request)?,
            resource_version: query.text("resourceVersion"),
            version_match: query.text("resourceVersionMatch"),
            limit: limit.unwrap_or(0),
            next_page: query.text("continue"),
            timeout_seconds: timeout_seconds.unwrap_or(0),
            bookmarks: query.flag("allowWatchBookmarks") == Some(true),
            send_initial_events: query.flag("sendInitialEvents"),
        };
        let errors = if query.flag("watch") == Some(true) {
            options.watch_errors()
        } else {
            options.list_errors()
        };
        refuse("ListOptions", &errors)?;
        Ok(options)
    }

    fn list_errors(&self) -> Vec<FieldError> {
        let mut errors = Vec::new();
        if !self.version_match.is_empty() {
            if self.resource_version.is_empty() {
                errors.push(forbid_match(
                    "resourceVersionMatch is forbidden unless resourceVersion is provided",
                ));
            }
            if !self.next_page.is_empty() {
                errors.push(forbid_match(MATCH_WITH_CONTINUE));
            }
            let supported = ["Exact", "NotOlderThan", ""];
            if !supported.contains(&self.version_match) {
                errors.push(FieldError::not_supported(
                    "resourceVersionMatch",
                    self.version_match,
                    &supported,
                ));
            }
            if self.version_match == "Exact" && self.resource_version == "0" {
                errors.push(forbid_match(
                    r#"resourceVersionMatch "exact" is forbidden for resourceVersion "0""#,
                ));
            }
        }
        if self.send_initial_events.is_some() {
            errors.push(FieldError::forbidden(
                "sendInitialEvents",
                "sendInitialEvents is forbidden for list",
            ));
        }
        errors
    }

    fn watch_errors(&self) -> Vec<FieldError> {
        let mut errors = Vec::new();
        if self.send_initial_events.is_some() && self.version_match != "NotOlderThan" {
            errors.push(forbid_match(
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
            ));
        }
        if !self.version_match.is_empty() {
            if self.send_initial_events.is_none() {
                errors.push(forbid_match(
                    "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
                ));
            }
            if self.version_match != "NotOlderThan" {
                errors.push(FieldError::not_supported(
                    "resourceVersionMatch",
                    self.version_match,
                    &["NotOlderThan"],
                ));
            }
            if !self.next_page.is_empty() {
                errors.push(forbid_match(MATCH_WITH_CONTINUE));
            }
        }
        errors
    }
}

const MATCH_WITH_CONTINUE: &str = "resourceVersionMatch is forbidden when continue is provided";

fn forbid_match(why: &str) -> FieldError {
    FieldError::forbidden("resourceVersionMatch", why)
}

/// Reads a resourceVersion; none is 0. The error is Go's.
pub(crate) fn parse_revision(text: &str) -> Result<u64, String> {
    let digits = if text.is_empty() { "0" } else { text };
    // Rust would accept a leading plus sign.
    digits
        .replace('+', "-")
        .parse()
        .map_err(|error| number_error("Uint", text, &error))
}

/// Reads the `resourceVersion` parameter, failing as the storage layer does.
pub(crate) fn requested_revision(text: &str) -> Result<u64, FieldError> {
    parse_revision(text).map_err(|why| FieldError::invalid("resourceVersion", text, why))
}
