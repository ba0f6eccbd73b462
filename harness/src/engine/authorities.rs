//! Plays cert-manager's CA injector for the Secrets that are written during a run.

use http::Method;

use super::{Engine, Flow};
use crate::install::certificates;

impl Engine<'_> {
    /// Gives each webhook that asks for it the authority in its Secret, if a Secret has changed
    /// since the last time. Returns whether any `caBundle` did.
    pub(super) fn inject_authorities(&mut self) -> Flow<bool> {
        let has_changed = std::mem::take(&mut self.has_new_secrets);
        let (Some(installation), true) = (&self.job.wiring.installation, has_changed) else {
            return Ok(false);
        };
        let cluster = &self.clusters[0];
        let get = |path: &str| cluster.send(Method::GET, path, None).ok();
        let injected = |path: &str| {
            let owner = get(path)?;
            let (namespace, name) = certificates::injected_secret(&owner).split_once('/')?;
            let secret = get(&format!("/api/v1/namespaces/{namespace}/secrets/{name}"))?;
            let mut new = (*owner).clone();
            certificates::inject(&mut new, &secret);
            (new != *owner).then(|| cluster.send(Method::PUT, path, Some(&new)).ok())?
        };
        let owners = installation.webhooks.iter().map(|hook| &hook.owner);
        if owners.filter_map(|path| injected(path)).count() == 0 {
            return Ok(false);
        }
        self.catch_up().map(|_| true)
    }
}
