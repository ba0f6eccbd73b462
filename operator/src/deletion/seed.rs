//! From a Seed's name to its bucket and its cluster. Each needs only its own keys of the Seed's
//! Secret.

use k8s_openapi::api::core::v1::Secret;
use kube::config::Kubeconfig;

use super::decide::status::failure;
use super::resource::{LastError, NamespaceCluster, Seed};
use crate::kit::{Context, Error, Key, Kube, Result};
use crate::store::{Bucket, Credentials, Keys};

/// Keys that ask for another identity than that of the access key, and how.
const UNSUPPORTED: [(&str, &str); 3] = [
    ("workloadIdentityTokenFile", "web identity"),
    ("webIdentityTokenFile", "web identity"),
    ("roleARN", "web identity or assuming a role"),
];

/// A Seed with its Secret.
pub(super) struct Account {
    seed: String,
    region: Option<String>,
    secret: Secret,
}

/// Why there is no [`Account`].
pub(super) struct Unread {
    pub failure: LastError,
    /// The Seed or the Secret does not exist, as opposed to a read that failed.
    pub is_missing: bool,
}

impl Account {
    pub(super) async fn read(context: &Context, name: &str) -> Result<Self, Unread> {
        let failed = |error: Error| Unread {
            failure: unusable(name, &error),
            is_missing: false,
        };
        let missing = |why: &str| Unread {
            failure: unusable(name, &Error::new(why)),
            is_missing: true,
        };
        let seed: Option<Seed> = context
            .kube
            .get(&Key::cluster(name))
            .await
            .map_err(failed)?;
        let spec = seed.ok_or_else(|| missing("it does not exist"))?.spec;
        let reference = spec
            .secret_ref
            .ok_or_else(|| missing("spec.secretRef is missing"))?;
        let key = Key::new(reference.namespace, reference.name);
        let secret = context.kube.get(&key).await.map_err(failed)?;
        let secret = secret.ok_or_else(|| missing(&format!("Secret {key} does not exist")))?;
        Ok(Self {
            seed: name.into(),
            region: spec.cloud.and_then(|cloud| cloud.region),
            secret,
        })
    }

    pub(super) fn bucket(&self, context: &Context, name: &str) -> Result<Bucket, LastError> {
        self.address_bucket(context, name)
            .map_err(|error| unusable(&self.seed, &error))
    }

    /// The cluster that holds the backup namespace.
    pub(super) async fn cluster(
        &self,
        context: &Context,
    ) -> Result<(NamespaceCluster, Kube), LastError> {
        self.connect(context)
            .await
            .map_err(|error| unusable(&self.seed, &error))
    }

    fn address_bucket(&self, context: &Context, name: &str) -> Result<Bucket> {
        let region = self
            .region
            .as_ref()
            .ok_or_else(|| Error::new("spec.cloud.region is missing"))?;
        let keys = Keys(&self.secret);
        for (key, way) in UNSUPPORTED {
            if keys.optional(key)?.is_some() {
                return Err(keys.unsupported(key, way));
            }
        }
        let id = keys.required("accessKeyID")?;
        let secret = keys.required("secretAccessKey")?;
        let credentials = match keys.optional("sessionToken")? {
            Some(token) => Credentials::new_with_token(id, secret, token),
            None => Credentials::new(id, secret),
        };
        let endpoint = keys.optional("endpoint")?;
        Bucket::new(
            context,
            name,
            region,
            endpoint,
            endpoint.is_some(),
            credentials,
        )
    }

    async fn connect(&self, context: &Context) -> Result<(NamespaceCluster, Kube)> {
        let keys = Keys(&self.secret);
        let Some(text) = keys.optional("kubeconfig")? else {
            return Ok((NamespaceCluster::Garden, context.kube.clone()));
        };
        let kubeconfig = self_contained(text).map_err(|why| keys.fault("kubeconfig", why))?;
        // Errors in a kubeconfig can quote it, so their text is left out.
        let client = (context.services.connect)(kubeconfig).await;
        let client =
            client.map_err(|_| keys.fault("kubeconfig", "has no usable current context"))?;
        Ok((NamespaceCluster::Seed, Kube::new(client)))
    }
}

pub(super) fn unusable(seed: &str, error: &Error) -> LastError {
    failure(&format!("use Seed {seed}"), error)
}

/// Parses a kubeconfig that names no program or file. Whoever writes the Secret must not get to run
/// programs or read files as the operator.
fn self_contained(text: &str) -> Result<Kubeconfig, &'static str> {
    let kubeconfig = Kubeconfig::from_yaml(text).map_err(|_| "is not a kubeconfig")?;
    let mut clusters = kubeconfig
        .clusters
        .iter()
        .filter_map(|named| named.cluster.as_ref());
    let mut names_a_file = clusters.any(|cluster| cluster.certificate_authority.is_some());
    for user in kubeconfig
        .auth_infos
        .iter()
        .filter_map(|named| named.auth_info.as_ref())
    {
        if user.exec.is_some() {
            return Err("names an exec plugin, which is refused");
        }
        if user.auth_provider.is_some() {
            return Err("names an auth provider, which is refused");
        }
        names_a_file |= [&user.token_file, &user.client_certificate, &user.client_key]
            .iter()
            .any(|path| path.is_some());
    }
    if names_a_file {
        Err("names a local file, which is refused")
    } else {
        Ok(kubeconfig)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::self_contained;

    #[rstest]
    #[case("users: [{name: a, user: {exec: {command: 'true'}}}]", "exec plugin")]
    #[case(
        "users: [{name: a, user: {auth-provider: {name: gcp}}}]",
        "auth provider"
    )]
    #[case("users: [{name: a, user: {tokenFile: token}}]", "local file")]
    #[case("users: [{name: a, user: {client-key: key}}]", "local file")]
    #[case("users: [{name: a, user: {client-certificate: cert}}]", "local file")]
    #[case(
        "clusters: [{name: a, cluster: {certificate-authority: ca}}]",
        "local file"
    )]
    #[case("[", "not a kubeconfig")]
    fn a_kubeconfig_must_stand_alone(#[case] text: &str, #[case] why: &str) {
        assert!(self_contained(text).unwrap_err().contains(why));
    }
}
