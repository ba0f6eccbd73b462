//! A member's pod: its metadata, placement and volumes.

use serde_json::{Value, json};

use super::{Children, Start, template, without_nulls};

impl Children<'_> {
    pub(super) fn pod(&self, name: &str, start: &Start) -> Value {
        let mut labels = self.policy.labels.clone().unwrap_or_default();
        labels.extend(self.labels());
        labels.insert("etcd_node".into(), name.into());
        let mut metadata = self.metadata(name, &labels);
        metadata["annotations"] = json!(self.policy.annotations);
        metadata["annotations"][template::VERSION] = self.version.into();
        metadata["annotations"][template::HASH] = template::hash(self.spec).into();

        let mut init_containers = vec![self.check_dns(name)];
        if let Start::Backup(download) = start {
            metadata["annotations"][template::CURL_IMAGE] = download.curl_image.as_str().into();
            init_containers.extend([
                self.fetch_backup(download),
                self.restore_datadir(name, &download.cluster_token),
            ]);
        }
        let spec = json!({
            "hostname": name,
            "subdomain": self.key.name,
            "restartPolicy": "Never",
            "automountServiceAccountToken": false,
            "initContainers": init_containers,
            "containers": [self.etcd_container(name, start)],
            "volumes": self.volumes(name),
            "nodeSelector": self.policy.node_selector,
            "affinity": self.affinity(),
            "tolerations": self.policy.tolerations,
            "securityContext": self.policy.security_context,
        });
        json!({"metadata": metadata, "spec": without_nulls(spec)})
    }

    fn affinity(&self) -> Value {
        if self.policy.affinity.is_some() || self.policy.anti_affinity != Some(true) {
            return json!(self.policy.affinity);
        }
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{
            "labelSelector": {"matchLabels": {"etcd_cluster": self.key.name}},
            "topologyKey": "kubernetes.io/hostname",
        }]}})
    }

    fn volumes(&self, member: &str) -> Vec<Value> {
        let data = match self.policy.persistent_volume_claim_spec {
            Some(_) => json!({"name": "etcd-data", "persistentVolumeClaim": {"claimName": member}}),
            None => json!({"name": "etcd-data", "emptyDir": {}}),
        };
        let secrets = self
            .secrets()
            .map(|(name, secret, _)| json!({"name": name, "secret": {"secretName": secret}}));
        [data].into_iter().chain(secrets).collect()
    }
}
