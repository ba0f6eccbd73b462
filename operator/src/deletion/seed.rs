//! From a Seed's name to its bucket and its cluster.

use k8s_openapi::api::core::v1::Secret;
use kube::config::Kubeconfig;

use super::decide::ownership::{Holdings, Owner, UNMARKED};
use super::decide::status::{failure, store_failure};
use super::resource::{LastError, Seed};
use crate::kit::{Context, Error, Key, Kube, Result};
use crate::outside::store::{Bucket, Credentials, Keys, StoreError, Tags};

/// Where an object's holdings are.
pub(super) struct Site {
    pub holdings: Holdings,
    pub bucket: Bucket,
    pub cluster: Kube,
}

/// What S3 says of the bucket.
pub(super) enum Found {
    Absent,
    Ours(Tags),
    /// The text says whose it is.
    Foreign(String),
}

impl Site {
    pub(super) async fn open(context: &Context, seed: &str, holdings: Holdings) -> Result<Self, LastError> {
        let opened = connect(context, seed, &holdings.bucket).await;
        let (bucket, cluster) = opened.map_err(|error| failure(&format!("use Seed {seed}"), error))?;
        Ok(Self { holdings, bucket, cluster })
    }

    pub(super) async fn find_bucket(&self) -> Result<Found, LastError> {
        let tags = self.bucket.tags().await.map_err(self.refused("check"))?;
        self.judge_bucket(tags).await
    }

    /// A 404 without S3's code is reason enough to create the bucket, though no proof that it was deleted.
    pub(super) async fn find_bucket_to_create(&self) -> Result<Found, LastError> {
        let tags = match self.bucket.tags().await {
            Err(error) if error.code == "Not Found" => None,
            answer => answer.map_err(self.refused("check"))?,
        };
        self.judge_bucket(tags).await
    }

    async fn judge_bucket(&self, tags: Option<Tags>) -> Result<Found, LastError> {
        let Some(tags) = tags else { return Ok(Found::Absent) };
        Ok(match self.holdings.owner_of_bucket(&tags) {
            Owner::Ours => Found::Ours(tags),
            Owner::OursIfEmpty if self.bucket.is_empty().await.map_err(self.refused("list"))? => Found::Ours(tags),
            Owner::OursIfEmpty => Found::Foreign(format!("{UNMARKED} and is not empty")),
            Owner::Other(whose) => Found::Foreign(whose),
        })
    }

    pub(super) fn refused(&self, verb: &'static str) -> impl Fn(StoreError) -> LastError {
        move |error| store_failure(&format!("{verb} bucket {}", self.holdings.bucket), &error)
    }

    pub(super) fn namespace_failure(&self, verb: &str, cause: impl std::fmt::Display) -> LastError {
        failure(&format!("{verb} namespace {}", self.holdings.namespace), cause)
    }
}

async fn connect(context: &Context, seed: &str, bucket: &str) -> Result<(Bucket, Kube)> {
    let seed: Seed = context.kube.get(&Key::cluster(seed)).await?.ok_or_else(|| Error::new("it does not exist"))?;
    let region =
        seed.spec.cloud.and_then(|cloud| cloud.region).ok_or_else(|| Error::new("spec.cloud.region is missing"))?;
    let reference = seed.spec.secret_ref.ok_or_else(|| Error::new("spec.secretRef is missing"))?;
    let key = Key::new(reference.namespace, reference.name);
    let secret: Secret =
        context.kube.get(&key).await?.ok_or_else(|| Error::new(format!("Secret {key} does not exist")))?;

    let keys = Keys(&secret);
    let credentials = Credentials::new(keys.required("accessKeyID")?, keys.required("secretAccessKey")?);
    let endpoint = keys.optional("endpoint")?;
    let bucket = Bucket::new(context, bucket, &region, endpoint, endpoint.is_some(), credentials)?;
    let Some(text) = keys.optional("kubeconfig")? else { return Ok((bucket, context.kube.clone())) };
    let kubeconfig = self_contained(text).map_err(|why| keys.fault("kubeconfig", why))?;
    // Errors in a kubeconfig can quote it, so their text is left out.
    let client = (context.services.connect)(kubeconfig).await;
    Ok((bucket, Kube::new(client.map_err(|_| keys.fault("kubeconfig", "has no usable current context"))?)))
}

/// Whoever writes the Secret must not get to run programs or read files as the operator.
fn self_contained(text: &str) -> Result<Kubeconfig, &'static str> {
    let kubeconfig = Kubeconfig::from_yaml(text).map_err(|_| "is not a kubeconfig")?;
    let mut clusters = kubeconfig.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let mut names_a_file = clusters.any(|cluster| cluster.certificate_authority.is_some());
    for user in kubeconfig.auth_infos.iter().filter_map(|named| named.auth_info.as_ref()) {
        if user.exec.is_some() {
            return Err("names an exec plugin, which is refused");
        }
        if user.auth_provider.is_some() {
            return Err("names an auth provider, which is refused");
        }
        names_a_file |=
            [&user.token_file, &user.client_certificate, &user.client_key].iter().any(|path| path.is_some());
    }
    if names_a_file { Err("names a local file, which is refused") } else { Ok(kubeconfig) }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::self_contained;

    #[rstest]
    #[case("users: [{name: a, user: {exec: {command: 'true'}}}]", "exec plugin")]
    #[case("users: [{name: a, user: {auth-provider: {name: gcp}}}]", "auth provider")]
    #[case("users: [{name: a, user: {tokenFile: token}}]", "local file")]
    #[case("users: [{name: a, user: {client-key: key}}]", "local file")]
    #[case("users: [{name: a, user: {client-certificate: cert}}]", "local file")]
    #[case("clusters: [{name: a, cluster: {certificate-authority: ca}}]", "local file")]
    #[case("[", "not a kubeconfig")]
    fn a_kubeconfig_must_stand_alone(#[case] text: &str, #[case] why: &str) {
        assert!(self_contained(text).unwrap_err().contains(why));
    }
}
