//! Fails the checks about a namespace that never existed. Nothing can be found there, so they could not fail.

use super::{Flow, Run};
use crate::{
    outcome::{Failure, FailureKind},
    scenario::{NamedNamespace, name_matches, nearest},
};

const IN_EVERY_CLUSTER: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

impl Run<'_> {
    /// Runs after the last step, since a namespace may be made after a check has named it.
    pub(super) fn check_namespaces(&self) -> Flow {
        for NamedNamespace { name, clusters } in &self.scenario.namespaces {
            let sites: Vec<_> = clusters.iter().map(|cluster| self.site_index(cluster.as_deref())).collect();
            let seen = sites.iter().flat_map(|&site| &self.sites[site].namespaces);
            let made = self.history.namespaces.iter().filter(|(site, _)| sites.contains(site)).map(|(_, name)| name);
            let known: Vec<_> = seen.chain(made).map(String::as_str).chain(IN_EVERY_CLUSTER).collect();
            if known.iter().any(|known| name_matches(name, known)) {
                continue;
            }
            let message = format!("the namespace `{}` never existed, so this check could not fail", name.value);
            let help = match nearest(name, known) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("put the namespace under `given`, or check `absent: namespace/{}`", name.value),
            };
            return Err(Failure::new(FailureKind::Unfired, &name.at, message).with_help(help).into());
        }
        Ok(())
    }
}
