//! The one implementation of [`Rules`] for built-in kinds, driven by a description of the kind.
//!
//! The real server checks some things several times over and lists a cause for each time. Clients
//! can see that, so a kind also says which checks it repeats.

use serde_json::{Value, json};

use super::field::{self, Field};
use super::metadata;
use crate::meta::json::{Json, same};
use crate::meta::names::{self, Syntax};
use crate::meta::status::{FieldError, Qualified, Result, Status};
use crate::store::resource::Allocated;
use crate::strategy::{Context, Rules};

/// A step that may change the object. The last argument is the old object, absent in a create.
pub(super) type Change = fn(&Context<'_>, &mut Value, Option<&Value>) -> Result<()>;
/// Validates an object against the old one.
pub(super) type CheckUpdate = fn(Field<'_>, &Value);

/// What a status write keeps in the kinds that let it change no metadata either.
pub(super) const SPEC_AND_METADATA: &[&str] = &[
    "spec",
    "metadata.labels",
    "metadata.annotations",
    "metadata.finalizers",
    "metadata.ownerReferences",
];

/// What becomes of the `status` that a client sends to the resource itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SentStatus {
    /// The kind has no status.
    Absent,
    Ignored,
    KeptOnCreate,
}

/// Which checks a kind repeats on its metadata, after those of the pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MetadataRules {
    None,
    Common,
    /// The kind repeats them all, and also checks that finalizers have a domain.
    Strict,
}

/// When an update goes through the checks of a create, beside its own. Each pass lists its faults
/// again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Revalidation {
    Never,
    First,
    Last,
    FirstAndLast,
    TwiceFirst,
}

/// How a version differs from the stored one.
pub(super) struct Conversion {
    pub from_storage: fn(&mut Value),
    pub to_storage: fn(&mut Value),
}

/// A kind, as far as it differs from [`Kind::PLAIN`].
pub(super) struct Kind {
    pub default: fn(&mut Value),
    pub with_late_defaults: fn(&Value) -> Option<Value>,
    /// The mutating admission plugins.
    pub admit: Change,
    pub status: SentStatus,
    /// What a write to `status` leaves as it was.
    pub status_keeps: &'static [&'static str],
    /// By subresource, the paths that a write does not come to own, where those are more than it
    /// leaves as they were.
    pub unowned: &'static [(&'static str, &'static [&'static str])],
    /// The paths whose change raises the generation; none if the kind has no generation.
    pub generation: &'static [&'static str],
    /// Whether an empty list or map in place of none also raises the generation.
    pub exact_generation: bool,
    /// The kind's own changes to an object. They run for every subresource, after the status is
    /// settled and before the generation is.
    pub prepare: Change,
    pub metadata: MetadataRules,
    /// The subresource, or `""`, whose updates leave the check of changed metadata to the pipeline
    /// alone.
    pub plain_metadata_update: Option<&'static str>,
    pub name: Syntax,
    /// The checks that need other objects. They come before all others, in every kind of write.
    pub validate_in_cluster: fn(&Context<'_>, Field<'_>, Option<&Value>),
    /// Validates everything but the metadata.
    pub validate: fn(Field<'_>),
    pub revalidation: Revalidation,
    pub validate_update: CheckUpdate,
    pub validate_status: CheckUpdate,
    /// Validates a write to the subresource of that name, other than `status`.
    pub validate_subresource: &'static [(&'static str, CheckUpdate)],
    pub warn: fn(Field<'_>, Option<&Value>),
    pub warn_status: fn(Field<'_>),
    /// The validating admission plugins.
    pub review: fn(&Context<'_>, &Value, Option<&Value>) -> Result<()>,
    pub creates_on_update: bool,
    pub stored_incomplete: fn(&Value) -> bool,
    pub unconditional_update: bool,
    /// The values that an object holds, and no other may.
    pub allocated: Option<Allocated>,
    pub orphans_by_default: bool,
    pub returns_deleted_object: bool,
    pub grace_period: fn(&Value, Option<i64>) -> Option<i64>,
    /// Each field selector with the path that it reads from the stored object and its value where
    /// that is absent.
    pub selectable: &'static [(&'static str, &'static str, &'static str)],
    pub conversion: Option<Conversion>,
    pub act: Option<fn(&Context<'_>, &Value) -> Result<Value>>,
}

impl Kind {
    pub const PLAIN: Self = Self {
        default: |_| {},
        with_late_defaults: |_| None,
        admit: |_, _, _| Ok(()),
        status: SentStatus::Absent,
        status_keeps: &["spec"],
        unowned: &[],
        generation: &[],
        exact_generation: false,
        prepare: |_, _, _| Ok(()),
        metadata: MetadataRules::Strict,
        plain_metadata_update: None,
        name: names::dns_subdomain,
        validate_in_cluster: |_, _, _| {},
        validate: |_| {},
        revalidation: Revalidation::First,
        validate_update: |_, _| {},
        validate_status: |_, _| {},
        validate_subresource: &[],
        warn: |_, _| {},
        warn_status: |_| {},
        review: |_, _, _| Ok(()),
        creates_on_update: false,
        stored_incomplete: |_| false,
        unconditional_update: true,
        allocated: None,
        orphans_by_default: false,
        returns_deleted_object: false,
        grace_period: |_, _| None,
        selectable: &[],
        conversion: None,
        act: None,
    };

    /// A kind with a `spec` that a controller acts on and a `status` that it reports in.
    pub const CONTROLLED: Self = Self {
        status: SentStatus::Ignored,
        generation: &["spec"],
        ..Self::PLAIN
    };

    /// Runs `look` on the object in its stored version, which is the one that the real server's
    /// texts speak of.
    fn stored<T>(&self, object: &Value, look: impl FnOnce(&Value) -> T) -> T {
        let Some(conversion) = &self.conversion else {
            return look(object);
        };
        let mut object = object.clone();
        (conversion.to_storage)(&mut object);
        look(&object)
    }

    /// What a write to a subresource, or `""`, leaves as it was.
    fn kept(&self, subresource: &str) -> &'static [&'static str] {
        match (self.status, subresource) {
            (SentStatus::Absent, _) => &[],
            (_, "status" | "approval") => self.status_keeps,
            _ => &["status"],
        }
    }

    fn check(&self, object: Field<'_>) {
        match self.metadata {
            MetadataRules::None => {}
            MetadataRules::Common => metadata::common(
                object.child("metadata"),
                object.has("metadata.namespace"),
                self.name,
            ),
            MetadataRules::Strict => metadata::check(object, self.name),
        }
        (self.validate)(object);
    }

    fn check_update(&self, subresource: &str, object: Field<'_>, old: &Value) {
        match self.metadata {
            _ if self.plain_metadata_update == Some(subresource) => {}
            MetadataRules::None => {}
            MetadataRules::Common => {
                metadata::common_update(object.child("metadata"), &old["metadata"])
            }
            MetadataRules::Strict => metadata::check_update(object, old),
        }
        if subresource == "status" {
            (self.validate_status)(object, old);
        } else if let Some((_, check)) = self
            .validate_subresource
            .iter()
            .find(|(name, _)| *name == subresource)
        {
            check(object, old);
        } else {
            let (before, after) = match self.revalidation {
                Revalidation::Never => (0, 0),
                Revalidation::First => (1, 0),
                Revalidation::Last => (0, 1),
                Revalidation::FirstAndLast => (1, 1),
                Revalidation::TwiceFirst => (2, 0),
            };
            (0..before).for_each(|_| self.check(object));
            (self.validate_update)(object, old);
            (0..after).for_each(|_| self.check(object));
        }
    }
}

/// Raises the generation if an update changes what is at `path`. It is for the kinds that compare
/// before they drop fields.
pub(super) fn raise_generation_for(path: &str, object: &mut Value, old: Option<&Value>) {
    if let Some(old) = old.filter(|old| !same(object.at(path), old.at(path))) {
        object.put(
            "metadata.generation",
            old.int("metadata.generation").saturating_add(1),
        );
    }
}

impl Rules for &'static Kind {
    fn default(&self, object: &mut Value) {
        (self.default)(object);
    }

    fn with_late_defaults(&self, object: &Value) -> Option<Value> {
        (self.with_late_defaults)(object)
    }

    fn admit(&self, cx: &Context<'_>, object: &mut Value, old: Option<&Value>) -> Result<()> {
        (self.admit)(cx, object, old)
    }

    fn prepare_create(&self, cx: &Context<'_>, object: &mut Value) -> Result<()> {
        if self.status == SentStatus::Ignored {
            object.put("status", json!({}));
        }
        if !self.generation.is_empty() {
            object.put("metadata.generation", 1);
        }
        (self.prepare)(cx, object, None)
    }

    fn prepare_update(&self, cx: &Context<'_>, object: &mut Value, old: &Value) -> Result<()> {
        self.kept(cx.subresource)
            .iter()
            .for_each(|path| object.copy_from(old, path));
        (self.prepare)(cx, object, Some(old))?;
        if cx.subresource != "status" {
            for path in self.generation {
                raise_generation_for(path, object, Some(old));
            }
        }
        Ok(())
    }

    fn validate_create(&self, cx: &Context<'_>, object: &Value) -> Vec<FieldError> {
        self.stored(object, |object| {
            field::errors_of_write(cx, object, |object| {
                (self.validate_in_cluster)(cx, object, None);
                self.check(object);
                super::pod::check_privileges(cx, object);
            })
        })
    }

    fn validate_update(&self, cx: &Context<'_>, object: &Value, old: &Value) -> Vec<FieldError> {
        self.stored(object, |object| {
            self.stored(old, |old| {
                field::errors_of_write(cx, object, |object| {
                    (self.validate_in_cluster)(cx, object, Some(old));
                    self.check_update(cx.subresource, object, old);
                    super::pod::check_privileges(cx, object);
                })
            })
        })
    }

    fn warnings(&self, cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Vec<String> {
        field::warnings(object, |object| match cx.subresource {
            "" => (self.warn)(object, old),
            "status" => (self.warn_status)(object),
            _ => {}
        })
    }

    fn review(&self, cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Result<()> {
        (self.review)(cx, object, old)?;
        super::admission::quota::charge(cx, object, old)
    }

    fn is_stored_incomplete(&self, object: &Value) -> bool {
        (self.stored_incomplete)(object)
    }

    fn compared_exactly(&self) -> &[&str] {
        if self.exact_generation {
            self.generation
        } else {
            &[]
        }
    }

    fn creates_on_update(&self) -> bool {
        self.creates_on_update
    }

    fn allows_unconditional_update(&self) -> bool {
        self.unconditional_update
    }

    fn allocated(&self) -> Option<Allocated> {
        self.allocated
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        (self.grace_period)(object, requested)
    }

    fn orphans_by_default(&self) -> bool {
        self.orphans_by_default
    }

    fn returns_deleted_object(&self) -> bool {
        self.returns_deleted_object
    }

    fn reset_fields(&self, subresource: &str) -> &[&str] {
        let unowned = self.unowned.iter().find(|(name, _)| *name == subresource);
        unowned.map_or(self.kept(subresource), |(_, paths)| paths)
    }

    fn is_selectable(&self, label: &str) -> bool {
        self.selectable.iter().any(|(known, ..)| *known == label)
    }

    fn selectable_value(&self, object: &Value, label: &str) -> String {
        let Some((_, paths, absent)) = self.selectable.iter().find(|(known, ..)| *known == label)
        else {
            return String::new();
        };
        match paths
            .split('|')
            .map(|path| object.at(path))
            .find(|value| !value.is_null())
        {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => (*absent).to_owned(),
        }
    }

    fn converts(&self) -> bool {
        self.conversion.is_some()
    }

    fn convert_from_storage(&self, object: &mut Value) -> Result<()> {
        self.conversion
            .iter()
            .for_each(|conversion| (conversion.from_storage)(object));
        Ok(())
    }

    fn convert_to_storage(&self, object: &mut Value) -> Result<()> {
        self.conversion
            .iter()
            .for_each(|conversion| (conversion.to_storage)(object));
        Ok(())
    }

    fn scale(&self, object: &Value) -> Result<Value> {
        let mut scale = json!({
            "kind": "Scale",
            "apiVersion": "autoscaling/v1",
            "spec": {},
            "status": {"replicas": object.int("status.replicas")},
        });
        for name in [
            "name",
            "namespace",
            "uid",
            "resourceVersion",
            "creationTimestamp",
        ] {
            scale.slot("metadata").copy_from(&object["metadata"], name);
        }
        if object.int("spec.replicas") != 0 {
            scale.copy_from(object, "spec.replicas");
        }
        let selector = match object.str("kind") {
            "ReplicationController" => {
                metadata::selector_text(&json!({"matchLabels": object.at("spec.selector")}))
            }
            _ => metadata::selector_text(object.at("spec.selector")),
        };
        scale.put(
            "status.selector",
            Some(selector).filter(|selector| !selector.is_empty()),
        );
        Ok(scale)
    }

    fn set_scale(&self, object: &mut Value, scale: &Value) -> Result<()> {
        let errors = field::errors(scale, |scale| {
            metadata::check(scale, names::dns_subdomain);
            scale.child("spec.replicas").non_negative();
        });
        if !errors.is_empty() {
            return Err(Status::invalid(
                Qualified::new("autoscaling", "Scale"),
                scale.str("metadata.name"),
                &errors,
            ));
        }
        object.put("spec.replicas", scale.int("spec.replicas"));
        Ok(())
    }

    fn act(&self, cx: &Context<'_>, body: &Value) -> Result<Value> {
        let unimplemented =
            || Status::unimplemented(format!("{}/{}", cx.resource.plural, cx.subresource));
        self.act.ok_or_else(unimplemented)?(cx, body)
    }
}
