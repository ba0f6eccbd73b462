//! The etcd client against real members, with certificates that it reads under the shipped role.

use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use tokio::runtime::Runtime;
use understudy_operator::outside::etcd::{self, Credentials, Error, Etcd as _, Gateway, within};

use crate::support::{Cluster, Etcd, eventually};

#[test]
#[ignore = "needs a control plane and etcd; ci/backends runs it"]
fn members_are_added_and_removed() {
    let (cluster, runtime) = (Cluster::new("members"), Runtime::new().unwrap());
    let gateway = runtime.block_on(gateway(&cluster));
    let [a, b, c, never_started] = ["a", "b", "c", "d"].map(|name| Etcd::new(name, "http"));
    let endpoints = [&never_started, &a, &b].map(|member| member.client_url.clone()).to_vec();
    let etcd = etcd::Cluster { endpoints, ..Default::default() };
    let names = || {
        let mut names: Vec<_> = runtime.block_on(gateway.members(&etcd)).ok()?.into_iter().map(|it| it.name).collect();
        names.sort();
        Some(names.join(","))
    };
    // etcd refuses a change until its members have been connected for five seconds.
    let add =
        |new: &Etcd| eventually("it is added", || runtime.block_on(gateway.add_member(&etcd, &new.peer_url)).is_ok());

    let _a = a.start(&[], &[]);
    a.ctl(&["put", "key", "value"]);
    add(&b);
    assert_eq!(names().unwrap(), ",a", "the list needs no quorum, and an unstarted member has no name");
    let _b = b.start(&[&a], &[]);
    assert_eq!(b.ctl(&["get", "key"]), "key\nvalue\n");
    add(&c);
    let process_of_c = c.start(&[&a, &b], &[]);
    eventually("all have started", || names().unwrap() == "a,b,c");
    let repeated = runtime.block_on(gateway.add_member(&etcd, &c.peer_url));
    assert!(matches!(repeated, Err(Error::Refused(_))), "{repeated:?}");

    let member = runtime.block_on(gateway.find_member(&etcd, "c")).unwrap();
    eventually("c is healthy", || runtime.block_on(gateway.is_healthy(&etcd, &member)).unwrap());
    drop(process_of_c);
    assert!(!runtime.block_on(gateway.is_healthy(&etcd, &member)).unwrap());

    eventually("c is removed", || runtime.block_on(gateway.remove_member(&etcd, member.id)).is_ok());
    eventually("c is not listed", || names().unwrap() == "a,b");
    runtime.block_on(gateway.remove_member(&etcd, member.id)).expect("already removed is fine");
    assert!(matches!(runtime.block_on(gateway.find_member(&etcd, "c")), Err(Error::UnknownMember(_))));
}

#[test]
#[ignore = "needs a control plane and etcd; ci/backends runs it"]
fn the_client_certificate_comes_from_the_cluster() {
    let (cluster, runtime) = (Cluster::new("members-tls"), Runtime::new().unwrap());
    let gateway = runtime.block_on(gateway(&cluster));
    let ([ca, certificate, key], [other_ca, other_certificate, other_key]) = (issue(), issue());
    let object = |kind, name, field: &str, data| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data});
    for (name, ca, certificate, key) in [
        ("right", &ca, &certificate, &key),
        ("unknown-client", &ca, &other_certificate, &other_key),
        ("unknown-server", &other_ca, &certificate, &key),
    ] {
        let data = json!({"etcd-client-ca.crt": ca, "etcd-client.crt": certificate, "etcd-client.key": key});
        cluster.apply(&object("Secret", name, "stringData", data));
    }
    cluster.apply(&object("Secret", "etcd-client", "stringData", json!({"tls.crt": certificate, "tls.key": key})));
    cluster.apply(&object("ConfigMap", "etcd-ca-bundle", "data", json!({"ca-bundle.crt": ca})));

    let (member, folder) = (Etcd::new("a", "https"), tempfile::tempdir().unwrap());
    let mut flags = vec!["--client-cert-auth".to_owned()];
    for (flag, pem) in [("trusted-ca-file", &ca), ("cert-file", &certificate), ("key-file", &key)] {
        std::fs::write(folder.path().join(flag), pem).unwrap();
        flags.push(format!("--{flag}={}", folder.path().join(flag).display()));
    }
    let _process = member.start(&[], &flags);
    let is_healthy = |credentials| {
        let (namespace, endpoints) = (cluster.namespace.clone(), vec![member.client_url.clone()]);
        let etcd = etcd::Cluster { namespace, name: None, endpoints, credentials: Some(credentials) };
        let check = async { gateway.is_healthy(&etcd, &gateway.find_member(&etcd, "a").await?).await };
        runtime.block_on(within(Duration::from_secs(15), check))
    };
    let with_secret = |name: &str| is_healthy(Credentials::OperatorSecret(name.into()));

    eventually("etcd accepts the right certificate", || with_secret("right").is_ok_and(|healthy| healthy));
    assert!(is_healthy(Credentials::OpenShift).unwrap());
    assert!(matches!(with_secret("unknown-client"), Err(Error::Unreachable(_))));
    assert!(with_secret("unknown-server").unwrap_err().to_string().contains("invalid peer certificate"));
    assert!(with_secret("etcd-client").unwrap_err().to_string().ends_with("secret etcd-client has no etcd-client.crt"));
}

async fn gateway(cluster: &Cluster) -> Gateway {
    let kubeconfig: Kubeconfig = serde_json::from_value(cluster.operator_kubeconfig()).unwrap();
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    Gateway::new(config.try_into().unwrap())
}

/// A new authority, and a certificate and key of its making for loopback, as PEM.
fn issue() -> [String; 3] {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    [authority.pem(), certificate.pem(), key.serialize_pem()]
}
