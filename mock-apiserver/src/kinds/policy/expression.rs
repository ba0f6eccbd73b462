//! Compiling the CEL of webhooks and policies when it is stored.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/cel/compile.go`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use understudy_cel::{Environment, Type};

use crate::kinds::field::Field;
use crate::meta::names;

/// The variables that an expression has beside those of every request.
#[derive(Clone)]
pub(super) struct Compiler {
    pub has_params: bool,
    pub has_authorizer: bool,
    /// The fields of `variables`, in a policy that has any.
    pub variables: Option<BTreeMap<String, Type>>,
}

impl Compiler {
    /// Reports an expression that does not compile, or gives none of the `results` if any are
    /// named. Returns the type of one that compiles.
    pub fn check(&self, field: Field, results: &[&str]) -> Option<Type> {
        self.check_source(field, field.text(), results)
    }

    pub fn check_source(&self, field: Field, source: &str, results: &[&str]) -> Option<Type> {
        let compiled = self.environment().compile(source);
        let of = compiled.map_err(|why| field.invalid(why)).ok()?.of;
        let found = of.go_name();
        match results {
            _ if results.is_empty() || results.contains(&found.as_str()) => {}
            [only] => field.invalid(format_args!("must evaluate to {only} but got {found}")),
            _ => field.invalid(format_args!(
                "must evaluate to one of [{}] but got {found}",
                results.join(" ")
            )),
        }
        Some(of)
    }

    fn environment(&self) -> Environment<'static> {
        static TYPES: LazyLock<(Type, Type)> = LazyLock::new(|| (request(), namespace()));
        let mut variables = vec![
            ("object", Type::named("dyn")),
            ("oldObject", Type::named("dyn")),
            ("request", TYPES.0.clone()),
            ("namespaceObject", TYPES.1.clone()),
        ];
        variables.extend(self.has_params.then(|| ("params", Type::named("dyn"))));
        variables.extend(
            self.has_authorizer
                .then(|| ("authorizer", Type::authorizer())),
        );
        let own = self.variables.clone().map(Type::object);
        variables.extend(own.map(|own| ("variables", own.labelled("kubernetes.variables"))));
        Environment {
            variables,
            bind: false,
        }
    }
}

/// Validates the `matchConditions` of a webhook or of a policy's spec.
pub(in crate::kinds) fn match_conditions(holder: Field, has_params: bool) {
    let compiler = Compiler {
        has_params,
        has_authorizer: true,
        variables: None,
    };
    let mut seen = BTreeSet::new();
    holder.child("matchConditions").at_most_items(64);
    for condition in holder.each("matchConditions") {
        let trimmed = condition.child("expression").text().trim().into();
        let expression = condition.named("expression", &trimmed);
        if expression.check_present() {
            compiler.check(expression, &["bool"]);
        }
        condition
            .child("name")
            .required_syntax(names::qualified_name);
        condition.if_filled("name", |name| name.unique(&mut seen));
    }
}

/// An object type whose `texts`, separated by spaces, are strings.
fn object(label: &'static str, texts: &str, others: &[(&str, Type)]) -> Type {
    let texts = texts
        .split_whitespace()
        .map(|name| (name, Type::named("string")));
    let fields = texts.chain(others.iter().cloned());
    Type::object(fields.map(|(name, of)| (name.to_owned(), of)).collect()).labelled(label)
}

fn strings() -> Type {
    Type::of("list", vec![Type::named("string")])
}

fn map_of(values: Type) -> Type {
    Type::of("map", vec![Type::named("string"), values])
}

fn request() -> Type {
    let kind = object("kubernetes.GroupVersionKind", "group version kind", &[]);
    let resource = object(
        "kubernetes.GroupVersionResource",
        "group version resource",
        &[],
    );
    let user = object(
        "kubernetes.UserInfo",
        "username uid",
        &[("groups", strings()), ("extra", map_of(strings()))],
    );
    object(
        "kubernetes.AdmissionRequest",
        "subResource requestSubResource name namespace operation",
        &[
            ("kind", kind.clone()),
            ("requestKind", kind),
            ("resource", resource.clone()),
            ("requestResource", resource),
            ("userInfo", user),
            ("dryRun", Type::named("bool")),
            ("options", Type::named("dyn")),
        ],
    )
}

fn namespace() -> Type {
    let time = || Type::named("timestamp");
    let metadata = object(
        "kubernetes.NamespaceMetadata",
        "name generateName namespace UID resourceVersion",
        &[
            ("labels", map_of(Type::named("string"))),
            ("annotations", map_of(Type::named("string"))),
            ("creationTimestamp", time()),
            ("deletionTimestamp", time()),
            ("deletionGracePeriodSeconds", Type::named("int")),
            ("generation", Type::named("int")),
            ("finalizers", strings()),
        ],
    );
    let condition = object(
        "kubernetes.NamespaceCondition",
        "status type message reason",
        &[("lastTransitionTime", time())],
    );
    let conditions = Type::of("list", vec![condition]);
    let spec = object("kubernetes.NamespaceSpec", "", &[("finalizers", strings())]);
    let status = object(
        "kubernetes.NamespaceStatus",
        "phase",
        &[("conditions", conditions)],
    );
    object(
        "kubernetes.Namespace",
        "",
        &[("metadata", metadata), ("spec", spec), ("status", status)],
    )
}
