//! Which namespace and bucket belong to an object.

use std::fmt;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use crate::deletion::Infrastructure;
use crate::deletion::resource::{BOUND_TO, Kind, NamespaceCluster, OWNER, ROLE, ROLE_LABEL};
use crate::kit::Key;
use crate::store::Tags;

/// The part of the spec that must not change.
#[derive(Debug, PartialEq)]
pub(crate) struct Binding {
    pub seed: String,
    shoot_uid: String,
}

impl Binding {
    pub(crate) fn of_spec(object: &Infrastructure) -> Result<Self, String> {
        match object.spec.as_ref()? {
            spec if spec.seed.is_empty() => Err("spec.seed is empty".into()),
            spec if spec.seed.contains('/') => Err("spec.seed is not the name of a Seed".into()),
            spec if spec.shoot_uid.is_empty() => Err("spec.shootUID is empty".into()),
            spec => Ok(Self {
                seed: spec.seed.clone(),
                shoot_uid: spec.shoot_uid.clone(),
            }),
        }
    }

    /// What the object was first seen with. One that came with its finalizer and no note is taken
    /// at its word.
    pub(crate) fn bound(object: &Infrastructure) -> Result<Self, String> {
        let Some(note) = object.annotations().get(BOUND_TO) else {
            return Self::of_spec(object);
        };
        let (seed, shoot_uid) = note
            .split_once('/')
            .ok_or(format!("annotation {BOUND_TO} is not <seed>/<shootUID>"))?;
        Ok(Self {
            seed: seed.into(),
            shoot_uid: shoot_uid.into(),
        })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.seed, self.shoot_uid)
    }
}

/// The object's binding, unless its spec is invalid or has left it.
pub(crate) fn check(object: &Infrastructure) -> Result<Binding, String> {
    let spec = Binding::of_spec(object)?;
    let bound = Binding::bound(object)?;
    if spec.seed != bound.seed {
        return Err(format!(
            "spec.seed is immutable and must be {:?}",
            bound.seed
        ));
    }
    if spec.shoot_uid != bound.shoot_uid {
        return Err(format!(
            "spec.shootUID is immutable and must be {:?}",
            bound.shoot_uid
        ));
    }
    Ok(bound)
}

/// What runs may have made for an object, as its status records it. `None` means that it is not
/// known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Claims {
    pub bucket: Option<bool>,
    pub namespace: Option<NamespaceCluster>,
}

impl Claims {
    pub(crate) const NOTHING: Self = Self {
        bucket: Some(false),
        namespace: Some(NamespaceCluster::None),
    };

    pub(crate) fn recorded(object: &Infrastructure) -> Self {
        Self {
            bucket: object.status.bucket_claimed,
            namespace: object.status.namespace_cluster,
        }
    }

    /// The claims that the status records, or for a status that has none, what its last operation
    /// shows.
    pub(crate) fn of(object: &Infrastructure) -> Self {
        let recorded = Self::recorded(object);
        match &object.status.last_operation {
            None if object.metadata.deletion_timestamp.is_none() => Self::NOTHING,
            Some(last) if last.r#type != Kind::Delete && last.progress >= Some(50) => Self {
                bucket: recorded.bucket.or(Some(true)),
                ..recorded
            },
            _ => recorded,
        }
    }
}

/// The names and the owner mark of what an object stands for.
#[derive(Debug, PartialEq)]
pub(crate) struct Holdings {
    pub bucket: String,
    pub namespace: String,
    pub mark: String,
}

/// Whose something is.
#[derive(Debug, PartialEq)]
pub(crate) enum Owner {
    Ours,
    /// A claimed bucket with no tags: ours if it is empty, as after a crash between making and
    /// tagging it.
    OursIfEmpty,
    /// Somebody else's; the text says whose.
    Other(String),
}

pub(crate) const UNMARKED: &str = "it has no owner mark";

impl Holdings {
    pub(crate) fn of(key: &Key, binding: &Binding) -> Result<Self, String> {
        let bucket = key.name.clone();
        let namespace = format!("backup--{}", key.name);
        // An object's name is a DNS subdomain already, which leaves the length and dots to check.
        if namespace.len() > 63 || bucket.contains('.') {
            return Err(format!(
                "metadata.name gives {namespace:?}, which is no valid namespace name"
            ));
        }
        let reserved = ["xn--", "sthree-", "amzn-s3-demo-"]
            .iter()
            .any(|start| bucket.starts_with(start))
            || ["-s3alias", "--ol-s3", "--x-s3", "--table-s3"]
                .iter()
                .any(|end| bucket.ends_with(end));
        if bucket.len() < 3 || reserved {
            return Err(format!("metadata.name {bucket:?} is no valid bucket name"));
        }
        Ok(Self {
            bucket,
            namespace,
            mark: format!("{key}/{}", binding.shoot_uid),
        })
    }

    /// Whose a namespace is. One with no mark is ours only if it has the label that upstream gives
    /// it.
    pub(crate) fn owner_of_namespace(&self, namespace: &Namespace) -> Owner {
        match namespace.annotations().get(OWNER) {
            Some(mark) => self.owner(mark),
            None if has_role(namespace) => Owner::Ours,
            None => Owner::Other(UNMARKED.into()),
        }
    }

    pub(crate) fn is_marked(&self, namespace: &Namespace) -> bool {
        has_role(namespace) && namespace.annotations().contains_key(OWNER)
    }

    /// Whose a bucket is. One with no mark is ours if it has both of Gardener's tags. `Name` alone
    /// is a common convention.
    pub(crate) fn owner_of_bucket(&self, tags: &Tags, claims: Claims) -> Owner {
        match tags.get(OWNER) {
            Some(mark) => self.owner(mark),
            None if self
                .gardener_tags()
                .iter()
                .all(|(key, value)| tags.get(key) == Some(value)) =>
            {
                Owner::Ours
            }
            None if tags.is_empty() && claims.bucket == Some(true) => Owner::OursIfEmpty,
            None => Owner::Other(UNMARKED.into()),
        }
    }

    /// `tags` with ours among them, or `None` if they are there.
    pub(crate) fn retag(&self, tags: &Tags) -> Option<Tags> {
        let mut wanted = tags.clone();
        wanted.extend(self.gardener_tags());
        wanted.insert(OWNER.into(), self.mark.clone());
        (wanted != *tags).then_some(wanted)
    }

    /// The tags that Gardener's `aws-backup` Terraform chart gives a bucket.
    fn gardener_tags(&self) -> [(String, String); 2] {
        [
            ("Name".into(), self.bucket.clone()),
            (format!("kubernetes.io/cluster/{}", self.bucket), "1".into()),
        ]
    }

    fn owner(&self, mark: &str) -> Owner {
        if mark == self.mark {
            Owner::Ours
        } else {
            Owner::Other(format!("it belongs to {mark}"))
        }
    }
}

fn has_role(namespace: &Namespace) -> bool {
    namespace
        .labels()
        .get(ROLE_LABEL)
        .is_some_and(|role| role == ROLE)
}
