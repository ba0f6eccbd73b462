//! Who sends a request.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::meta::json::without_empty;

/// An authenticated identity. Cheap to clone.
///
/// ```
/// use understudy_apiserver::User;
///
/// let operator = User::service_account("tools", "operator");
/// assert_eq!(operator.name(), "system:serviceaccount:tools:operator");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User(pub(crate) Arc<Identity>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    pub name: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

pub(crate) const MASTERS: &str = "system:masters";
pub(crate) const AUTHENTICATED: &str = "system:authenticated";
pub(crate) const UNAUTHENTICATED: &str = "system:unauthenticated";
pub(crate) const ANONYMOUS: &str = "system:anonymous";

impl User {
    /// A user in these groups and in `system:authenticated`.
    pub fn new(name: &str, groups: &[&str]) -> Self {
        let mut groups: Vec<String> = groups.iter().map(|&group| group.to_owned()).collect();
        if !groups.iter().any(|group| group == AUTHENTICATED) {
            groups.push(AUTHENTICATED.into());
        }
        Self(Arc::new(Identity {
            name: name.into(),
            groups,
            ..Identity::default()
        }))
    }

    /// `admin`, who may do anything.
    pub fn admin() -> Self {
        Self::new("admin", &[MASTERS]).with_uid("admin")
    }

    /// A service account. It needs role bindings, but no ServiceAccount object.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups = [
            "system:serviceaccounts",
            &format!("system:serviceaccounts:{namespace}"),
        ];
        Self::new(
            &format!("system:serviceaccount:{namespace}:{name}"),
            &groups,
        )
    }

    /// The same user with a uid.
    #[must_use]
    pub fn with_uid(&self, uid: &str) -> Self {
        Self(Arc::new(Identity {
            uid: uid.into(),
            ..(*self.0).clone()
        }))
    }

    pub(crate) fn anonymous() -> Self {
        Self(Arc::new(Identity {
            name: ANONYMOUS.into(),
            groups: vec![UNAUTHENTICATED.into()],
            ..Identity::default()
        }))
    }

    pub(crate) fn is_anonymous(&self) -> bool {
        self.name() == ANONYMOUS
    }

    /// The API's `UserInfo`.
    pub(crate) fn to_json(&self) -> Value {
        let Identity {
            name,
            uid,
            groups,
            extra,
        } = &*self.0;
        without_empty(
            json!({"username": name, "uid": uid, "groups": groups, "extra": (!extra.is_empty()).then_some(extra)}),
        )
    }

    /// The user name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The groups.
    pub fn groups(&self) -> &[String] {
        &self.0.groups
    }
}
