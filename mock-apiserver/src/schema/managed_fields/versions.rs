//! Owners that wrote in another version of a custom resource. Their fields have that version's
//! paths, so objects are converted before they are compared or pruned.
//!
//! Follows `sigs.k8s.io/structured-merge-diff/v6/merge/update.go` and
//! `k8s.io/apimachinery/pkg/util/managedfields/internal/versionconverter.go`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::managers::Entry;
use super::set::Set;
use super::walk::{self, Difference};
use super::{Writer, merge};
use crate::schema::Schema;
use crate::schema::types::Type;

/// The versions of a custom resource, by `apiVersion`.
pub trait OtherVersions {
    fn schema(&self, api_version: &str) -> Option<&Schema>;

    fn convert(&self, object: &mut Value, api_version: &str) -> Result<(), String>;
}

/// What a write changes, in its own version and in those of the other owners.
pub(super) struct Differences {
    pub own: Difference,
    others: BTreeMap<String, Difference>,
}

impl Differences {
    pub(super) fn seen_by(&self, owner: &Entry) -> &Difference {
        self.others.get(&owner.api_version).unwrap_or(&self.own)
    }
}

impl Writer<'_> {
    /// The version whose paths an owner's fields have. For a built-in kind that is taken to be the
    /// writer's.
    fn version_of<'e>(&'e self, owner: &'e Entry) -> &'e str {
        self.versions
            .map_or(self.api_version, |_| &owner.api_version)
    }

    pub(super) fn root(&self, api_version: &str) -> &Type {
        let schema = self.versions.and_then(|all| all.schema(api_version));
        schema.unwrap_or(self.schema).root()
    }

    /// The object in a version whose schema must declare all of its fields.
    fn converted<'v>(&self, object: Cow<'v, Value>, to: &str) -> Result<Cow<'v, Value>, String> {
        let Some(versions) = self.versions.filter(|_| object["apiVersion"] != to) else {
            return Ok(object);
        };
        let mut object = object.into_owned();
        if to != self.api_version {
            versions.convert(&mut object, self.api_version)?;
        }
        versions.convert(&mut object, to)?;
        merge::verdict(self.root(to), &object).map(|()| Cow::Owned(object))
    }

    /// The live object in each version that is an owner's and not the writer's.
    pub(super) fn in_other_versions<'v>(
        &self,
        live: &'v Value,
        owners: &[Entry],
    ) -> Result<BTreeMap<String, Cow<'v, Value>>, String> {
        let mut all = BTreeMap::new();
        for version in owners.iter().map(|owner| self.version_of(owner)) {
            if version != self.api_version && !all.contains_key(version) {
                all.insert(
                    version.into(),
                    self.converted(Cow::Borrowed(live), version)?,
                );
            }
        }
        Ok(all)
    }

    /// Compares `new` with the live object, which is given in the writer's version and in others.
    pub(super) fn differences(
        &self,
        (live, elsewhere): (&Value, &BTreeMap<String, Cow<'_, Value>>),
        new: &Value,
        owners: &[Entry],
    ) -> Result<Differences, String> {
        let mut others = BTreeMap::new();
        for (version, live) in elsewhere {
            if owners.iter().any(|owner| owner.api_version == *version) {
                let new = self
                    .converted(Cow::Borrowed(new), version)
                    .map_err(|why| format!("failed to convert new object: {why}"))?;
                let difference = walk::compare(self.root(version), Some(live), Some(&new));
                others.insert(version.clone(), difference);
            }
        }
        let own = self.compare(live, new);
        Ok(Differences { own, others })
    }

    /// Removes what the manager applied last time, unless someone still owns it.
    pub(super) fn prune<'e>(
        &self,
        merged: &Value,
        previous: &Entry,
        owners: impl Iterator<Item = &'e Entry>,
    ) -> Result<Value, String> {
        let last = self.version_of(previous);
        let of = self.root(last);
        let present = |of: &Type, value: &Value| walk::owned(of, value).with_structs(of);
        let merged = self.converted(Cow::Borrowed(merged), last).map_err(|why| {
            format!("failed to convert merged object to last applied version: {why}")
        })?;
        let previous = previous.fields.clone().with_structs(of);
        let all = present(of, &merged);

        // The last version comes first, since the pruned object may lack what a conversion needs.
        let mut needed: BTreeMap<(bool, &str), Set> = BTreeMap::new();
        for owner in owners {
            let version = self.version_of(owner);
            let fields = needed.entry((version != last, version)).or_default();
            fields.add(owner.fields.clone());
        }
        let mut whole = Cow::Borrowed(&*merged);
        let mut pruned = walk::without(of, &merged, &previous);
        for ((is_other, version), needed) in needed {
            let of = self.root(version);
            let failed = |which: &str, why: String| {
                format!(
                    "failed add back owned items: failed to convert {which} object at version {version}: {why}"
                )
            };
            whole = self
                .converted(whole, version)
                .map_err(|why| failed("merged", why))?;
            let kept = self
                .converted(Cow::Borrowed(&pruned), version)
                .map_err(|why| failed("pruned", why))?;
            let mut unwanted = if is_other {
                present(of, &whole)
            } else {
                all.clone()
            };
            unwanted.subtract(&present(of, &kept));
            unwanted.subtract(&needed.with_structs(of));
            pruned = walk::without(of, &whole, &unwanted);
        }

        // Of that, defaults and other fields that nobody applied go only with the item that holds
        // them.
        let pruned = self.converted(Cow::Owned(pruned), last).map_err(|why| {
            format!("failed add back dangling items: failed to convert pruned object to last applied version: {why}")
        })?;
        let mut gone = all;
        gone.subtract(&present(of, &pruned));
        let rest = walk::without(of, &merged, &gone.intersection(&previous));
        self.converted(Cow::Owned(rest), self.api_version)
            .map(Cow::into_owned)
    }
}
