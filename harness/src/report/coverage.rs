//! What the runs of a command reached, summed over its scenarios.

use std::{cmp::Reverse, collections::BTreeMap};

use serde_json::{Value, json};

use super::{Case, Results};
use crate::model::{
    outcome::{Exploration, Verdict},
    reach::{IdleCheck, Permission, Reach},
};

pub(super) struct SuiteCoverage<'r> {
    by_fault: BTreeMap<&'r str, usize>,
    by_request: BTreeMap<&'r str, usize>,
    reach: Reach,
}

/// A list of the coverage: its title, and rows of a subject and a remark.
pub(super) struct Table {
    pub title: &'static str,
    pub rows: Vec<(String, String)>,
    /// Whether the remarks are counts.
    pub counts: bool,
}

impl<'r> SuiteCoverage<'r> {
    /// A scenario that ended early says nothing about what it would have reached, and is left out.
    pub fn of(results: &'r Results) -> Self {
        let mut reach = Reach::default();
        let baselines = results.cases.iter().map(Case::baseline);
        for outcome in baselines.filter(|outcome| matches!(outcome.verdict, Verdict::Passed)) {
            reach.add(&outcome.reach);
        }
        let sum = |counts: fn(&Exploration) -> &BTreeMap<String, usize>| {
            let mut sums = BTreeMap::new();
            for (key, count) in results
                .cases
                .iter()
                .filter_map(Case::exploration)
                .flat_map(counts)
            {
                *sums.entry(key.as_str()).or_default() += count;
            }
            sums
        };
        Self {
            by_fault: sum(|found| &found.by_fault),
            by_request: sum(|found| &found.by_request),
            reach,
        }
    }

    pub fn to_json(&self) -> Value {
        let idle = self.reach.idle_checks().map(|idle| {
            super::json::located(
                &idle.at,
                json!({"check": idle.check, "nearest": idle.nearest}),
            )
        });
        json!({
            "plansByFault": self.by_fault,
            "plansByRequest": self.by_request,
            "unusedPermissions": self.reach.unused,
            "idleChecks": idle.collect::<Value>(),
        })
    }

    /// The lists that are not empty.
    pub fn tables(&self) -> Vec<Table> {
        let counted = |title, counts: &BTreeMap<&str, usize>| {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|(_, count)| Reverse(**count));
            let rows = counts
                .iter()
                .map(|(key, count)| (key.to_string(), count.to_string()));
            Table {
                title,
                rows: rows.collect(),
                counts: true,
            }
        };
        let unused: Vec<_> = self.reach.unused.iter().flatten().collect();
        let by_resource = unused
            .chunk_by(|one, other| resource(one) == resource(other))
            .map(|same| {
                let verbs: Vec<_> = same
                    .iter()
                    .map(|permission| permission.verb.as_str())
                    .collect();
                (resource(same[0]), verbs.join(", "))
            });
        let tables = [
            counted("plans by fault", &self.by_fault),
            counted("plans by kind of request", &self.by_request),
            Table {
                title: "permissions of the operator's role that it never used",
                rows: by_resource.collect(),
                counts: false,
            },
            Table {
                title: "checks that met nothing like what they name",
                rows: self.reach.idle_checks().map(idle_row).collect(),
                counts: false,
            },
        ];
        tables
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .collect()
    }
}

/// A resource as `kubectl auth can-i --list` writes it, such as `deployments.apps/scale`.
fn resource(
    Permission {
        group,
        resource,
        names,
        ..
    }: &Permission,
) -> String {
    let (plural, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
    let dot = if group.is_empty() { "" } else { "." };
    let names = if names.is_empty() {
        String::new()
    } else {
        format!(" [{}]", names.join(" "))
    };
    format!("{plural}{dot}{group}{subresource}{names}")
}

fn idle_row(IdleCheck { at, check, nearest }: &IdleCheck) -> (String, String) {
    let nearest = nearest
        .as_ref()
        .map(|nearest| format!("; the nearest is `{nearest}`"));
    (
        format!("{}:{}", at.path().display(), at.line()),
        format!("`{check}`{}", nearest.unwrap_or_default()),
    )
}
