//! What a kind's rules may know of the request, and do to the cluster.

use std::cell::RefCell;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::meta::random::Random;
use crate::meta::settings::{Plugin, Settings};
use crate::meta::status::{Qualified, Result};
use crate::meta::user::User;
use crate::schema::Emptied;
use crate::store::Object;
use crate::store::resource::Resource;

/// All of a cluster that rules can reach. The request pipeline implements it, and rules call it
/// through the methods of [`Context`], which say what each does.
pub trait ClusterView {
    fn object(&self, resource: Qualified<'_>, namespace: &str, name: &str) -> Option<Arc<Object>>;

    fn objects(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>>;

    fn is_allocated(&self, resource: Qualified<'_>, value: &str) -> bool;

    fn random(&self) -> &Random;

    fn settings(&self) -> &Settings;

    fn modify(
        &self,
        cx: &Context<'_>,
        resource: Qualified<'_>,
        namespace: &str,
        name: &str,
        change: &mut dyn FnMut(&mut Value) -> Result<()>,
    ) -> Result<Value>;

    fn delete(&self, cx: &Context<'_>, options: &Value) -> Result<()>;
}

/// The request that a kind's rules are asked about.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cluster: &'a dyn ClusterView,
    pub resource: &'a Resource,
    /// The subresource, which is empty for the resource itself.
    pub subresource: &'a str,
    pub namespace: &'a str,
    /// The name in the URL, which is empty in a create.
    pub name: &'a str,
    pub user: &'a User,
    pub now: Timestamp,
    pub dry_run: bool,
    pub warnings: &'a RefCell<Vec<String>>,
    /// What was empty in the object as it was last decoded.
    pub emptied: &'a RefCell<Emptied>,
}

impl Context<'_> {
    /// Adds a `Warning` header to the answer, whether or not the request succeeds.
    pub fn warn(&self, text: impl Into<String>) {
        self.warnings.borrow_mut().push(text.into());
    }

    /// Whether an admission plugin is on.
    pub fn runs(&self, plugin: Plugin) -> bool {
        self.cluster.settings().plugins.contains(&plugin)
    }

    /// A random number that is a function of the seed, the resource, the namespace and `salt`.
    pub fn draw(&self, salt: &str) -> u64 {
        self.cluster
            .random()
            .hash(&[&self.resource.plural, self.namespace, salt])
    }

    /// A stored object of any resource. The namespace is empty for a cluster-scoped one.
    pub fn get(&self, resource: Qualified<'_>, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.cluster.object(resource, namespace, name)
    }

    /// The stored objects of a resource, by namespace and name. An empty namespace means all.
    pub fn list(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        self.cluster.objects(resource, namespace)
    }

    /// Whether a stored object of this resource holds an allocated value, such as an address.
    pub fn is_allocated(&self, value: &str) -> bool {
        self.cluster.is_allocated(self.resource.qualified(), value)
    }

    /// Changes a stored object with no admission or validation, calling `change` again if a race is
    /// lost. A dry run stores nothing.
    pub fn modify(
        &self,
        resource: Qualified<'_>,
        namespace: &str,
        name: &str,
        change: &mut dyn FnMut(&mut Value) -> Result<()>,
    ) -> Result<Value> {
        self.cluster.modify(self, resource, namespace, name, change)
    }

    /// Deletes the object that the URL names, under these `DeleteOptions`, without authorizing
    /// again.
    pub fn delete(&self, options: &Value) -> Result<()> {
        self.cluster.delete(self, options)
    }
}
