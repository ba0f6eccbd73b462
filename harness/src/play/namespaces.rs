//! Fails the checks about a namespace that never existed. Nothing can be found there, so they could
//! not fail.

use crate::{
    engine::Flow,
    model::outcome::{Failure, FailureKind},
    play::Player,
    scenario::{NamedNamespace, name_matches, nearest},
};

const IN_EVERY_CLUSTER: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

impl Player<'_> {
    /// Checks that each named namespace has existed. Call it after the last step, since a namespace
    /// may be made late.
    pub(super) fn check_namespaces(&self) -> Flow {
        for NamedNamespace { name, clusters } in &self.engine.scenario.namespaces {
            let clusters: Vec<_> = clusters
                .iter()
                .map(|cluster| self.engine.cluster_index(cluster.as_deref()))
                .collect();
            let seen = clusters
                .iter()
                .flat_map(|&cluster| &self.engine.clusters[cluster].namespaces);
            let made = self
                .engine
                .history
                .namespaces
                .iter()
                .filter(|(cluster, _)| clusters.contains(cluster))
                .map(|(_, name)| name);
            let known: Vec<_> = seen
                .chain(made)
                .map(String::as_str)
                .chain(IN_EVERY_CLUSTER)
                .collect();
            if known.iter().any(|known| name_matches(name, known)) {
                continue;
            }
            let message = format!(
                "the namespace `{}` never existed, so this check could not fail",
                name.value
            );
            let help = match nearest(name, known) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!(
                    "put the namespace under `given`, or check `absent: namespace/{}`",
                    name.value
                ),
            };
            return Err(Failure::new(FailureKind::Unfired, &name.at, message)
                .with_help(help)
                .into());
        }
        Ok(())
    }
}
