//! Finds the operator's Deployment and container among its manifests.

use serde_json::{Value, json};

use super::manifests::place;
use crate::{
    model::{
        Located, Location,
        json::{self, items, meta, text},
    },
    scenario::Problem,
};

/// Containers that commonly stand beside an operator.
const SIDECARS: [&str; 2] = ["kube-rbac-proxy", "oauth-proxy"];

/// The Deployment and the container that the command stands for.
#[derive(Clone)]
pub(crate) struct Workload {
    /// The Deployment, with one replica.
    pub(super) deployment: Located<Value>,
    container: usize,
}

impl Workload {
    /// `wanted` is `NAME` or `NAME/CONTAINER`, and `source` names the manifests.
    pub(super) fn choose(
        objects: &[Located<Value>],
        wanted: Option<&str>,
        source: &str,
    ) -> Result<Self, Problem> {
        let nowhere = &Location::file("");
        let deployments: Vec<_> = (objects.iter())
            .filter(|object| object["kind"] == "Deployment" && json::group(object) == "apps")
            .collect();
        let names: Vec<_> = deployments.iter().map(|one| meta(one, "name")).collect();
        let (name, container) = match wanted.map(|wanted| (wanted, wanted.split_once('/'))) {
            Some((_, Some((name, container)))) => (Some(name), Some(container)),
            _ => (wanted, None),
        };
        let deployment = match (name, &deployments[..]) {
            (_, []) => {
                let message = format!("there is no Deployment in {source}");
                return Err(Problem::new(nowhere, message).help(
                    "add the file that has it with another `--manifests`, or use `--crds` and `--role` instead",
                ));
            }
            (Some(name), _) => *(deployments.iter())
                .find(|one| meta(one, "name") == name)
                .ok_or_else(|| Problem::unknown(nowhere, "Deployment", name, names))?,
            (None, [only]) => *only,
            (None, _) => {
                let names = names.join(", ");
                let message = format!("there are several Deployments in {source}: {names}");
                return Err(Problem::new(nowhere, message)
                    .help("name the operator's with `--deployment NAME`"));
            }
        };
        let container = choose_container(deployment, container)?;
        let mut deployment = deployment.clone();
        deployment.value["spec"]["replicas"] = 1.into();
        Ok(Self {
            deployment,
            container,
        })
    }

    pub fn name(&self) -> &str {
        meta(&self.deployment, "name")
    }

    pub fn namespace(&self) -> &str {
        meta(&self.deployment, "namespace")
    }

    /// The name of the pod's ServiceAccount.
    pub fn account(&self) -> &str {
        let names = ["serviceAccountName", "serviceAccount"].map(|key| text(&self.spec()[key]));
        let mut names = names.into_iter();
        names.find(|name| !name.is_empty()).unwrap_or("default")
    }

    /// The pod's spec.
    pub fn spec(&self) -> &Value {
        &self.template()["spec"]
    }

    pub fn container(&self) -> &Value {
        &self.spec()["containers"][self.container]
    }

    pub fn labels(&self) -> &Value {
        &self.template()["metadata"]["labels"]
    }

    fn template(&self) -> &Value {
        &self.deployment["spec"]["template"]
    }

    /// Whether an object is the Deployment, one of its ReplicaSets or one of their pods.
    pub fn includes(&self, object: &Value) -> bool {
        let owner = &object["metadata"]["ownerReferences"][0];
        let hash = text(&object["metadata"]["labels"]["pod-template-hash"]);
        meta(object, "namespace") == self.namespace()
            && match text(&object["kind"]) {
                "Deployment" => meta(object, "name") == self.name(),
                "ReplicaSet" => owner["kind"] == "Deployment" && owner["name"] == self.name(),
                _ => owner["name"] == format!("{}-{hash}", self.name()),
            }
    }

    /// A pod for a cluster that has made none, as under a quota.
    pub fn unscheduled_pod(&self) -> Value {
        let mut pod = json!({"metadata": self.template()["metadata"], "spec": self.spec()});
        pod["metadata"]["name"] = format!("{}-0", self.name()).into();
        pod["metadata"]["namespace"] = self.namespace().into();
        pod
    }
}

/// The index of the operator's container.
fn choose_container(deployment: &Located<Value>, wanted: Option<&str>) -> Result<usize, Problem> {
    let template = &deployment["spec"]["template"];
    let containers = items(&template["spec"]["containers"]);
    let names: Vec<_> = containers.iter().map(|one| text(&one["name"])).collect();
    let position = |name: &str| names.iter().position(|known| *known == name);
    let at = &place(deployment);
    if let Some(name) = wanted {
        return position(name)
            .ok_or_else(|| Problem::unknown(at, "container", name, names.iter().copied()));
    }
    let default = &template["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"];
    let others: Vec<_> = (names.iter().copied())
        .filter(|name| !SIDECARS.contains(name))
        .collect();
    let only = (others.len() == 1).then(|| others[0]);
    let likely = [default.as_str(), only, Some("manager"), Some("operator")];
    let name = meta(deployment, "name");
    likely
        .into_iter()
        .flatten()
        .find_map(position)
        .ok_or_else(|| {
            if names.is_empty() {
                return Problem::new(at, format!("the Deployment {name} has no container"));
            }
            let names = names.join(", ");
            let message = format!("the Deployment {name} has several containers: {names}");
            Problem::new(at, message).help(format!(
                "name the operator's with `--deployment {name}/CONTAINER`"
            ))
        })
}
