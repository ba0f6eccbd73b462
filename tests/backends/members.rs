//! The etcd client against real members, with certificates that it reads under the shipped role.

use std::path::Path;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use understudy_operator::outside::etcd::{
    self, Credentials, Error, Etcd as _, Gateway, Member, within,
};

use crate::support::{Cluster, Etcd, eventually, output};

#[test]
#[ignore = "needs a control plane and etcd; ci/backends runs it"]
fn members_are_added_and_removed() {
    let (cluster, runtime) = (Cluster::new("members"), Runtime::new().unwrap());
    let gateway = runtime.block_on(gateway(&cluster));
    let [a, b, c, never_started] = ["a", "b", "c", "d"].map(|name| Etcd::new(name, "http"));
    let endpoints = [&never_started, &a, &b]
        .map(|member| member.client_url.clone())
        .to_vec();
    let etcd = etcd::Cluster {
        endpoints,
        ..Default::default()
    };
    let names = || {
        let mut names: Vec<_> = runtime
            .block_on(gateway.members(&etcd))
            .ok()?
            .into_iter()
            .map(|it| it.name)
            .collect();
        names.sort();
        Some(names.join(","))
    };
    let add = |new: &Etcd| add(&runtime, &gateway, &etcd, new);

    let _a = a.start(&[], &[]);
    a.ctl(&["put", "key", "value"]);
    add(&b);
    eventually(
        "the list, which needs no quorum, has a member with no name",
        || names().as_deref() == Some(",a"),
    );
    let _b = b.start(&[&a], &[]);
    assert_eq!(b.ctl(&["get", "key"]), "key\nvalue\n");
    add(&c);
    let process_of_c = c.start(&[&a, &b], &[]);
    eventually("all have started", || names().as_deref() == Some("a,b,c"));
    eventually("adding c again is refused", || {
        matches!(
            runtime
                .block_on(gateway.add_member(&etcd, &c.peer_url))
                .unwrap_err(),
            Error::Refused(_)
        )
    });

    let member = find(&runtime, &gateway, &etcd, "c");
    eventually("c is healthy", || {
        runtime
            .block_on(gateway.is_healthy(&etcd, &member))
            .unwrap()
    });
    drop(process_of_c);
    assert!(
        !runtime
            .block_on(gateway.is_healthy(&etcd, &member))
            .unwrap()
    );

    eventually("c is removed", || {
        runtime
            .block_on(gateway.remove_member(&etcd, member.id))
            .is_ok()
    });
    eventually("c is not listed", || names().as_deref() == Some("a,b"));
    eventually("removing c again is fine", || {
        runtime
            .block_on(gateway.remove_member(&etcd, member.id))
            .is_ok()
    });
    eventually("c is unknown", || {
        matches!(
            runtime.block_on(gateway.find_member(&etcd, "c")),
            Err(Error::UnknownMember(_))
        )
    });
}

#[test]
#[ignore = "needs a control plane and etcd; ci/backends runs it"]
fn a_cluster_whose_server_certificate_has_server_auth_alone_grows_and_heals() {
    let cluster = Cluster::new("members-server-auth");
    let runtime = Runtime::new().unwrap();
    let gateway = runtime.block_on(gateway(&cluster));
    let issued = Issued::new();
    let folder = tempfile::tempdir().unwrap();
    let [flags, client_flags] = issued.flags(folder.path());
    cluster.apply(&secret("client", &issued.authority, &issued.client));
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| Etcd::new(name, "https"));
    let etcd = etcd::Cluster {
        namespace: cluster.namespace.clone(),
        name: None,
        endpoints: vec![a.client_url.clone(), b.client_url.clone()],
        credentials: Some(Credentials::OperatorSecret("client".into())),
    };
    let ctl = |member: &Etcd, arguments: &[&str]| {
        output(
            Etcd::program("etcdctl")
                .args(&client_flags)
                .args(["--endpoints", &member.client_url])
                .args(arguments),
            "",
        )
    };
    let join = |new: &Etcd, others: &[&Etcd]| {
        add(&runtime, &gateway, &etcd, new);
        let process = new.start(others, &flags);
        eventually("it has the data", || {
            ctl(new, &["get", "key"]).is_ok_and(|text| text == "key\nvalue\n")
        });
        process
    };

    let _a = a.start(&[], &flags);
    eventually("the first member takes a key", || {
        ctl(&a, &["put", "key", "value"]).is_ok()
    });
    let _b = join(&b, &[&a]);
    drop(join(&c, &[&a, &b]));
    let dead = find(&runtime, &gateway, &etcd, "c");
    eventually("the dead member is removed", || {
        runtime
            .block_on(gateway.remove_member(&etcd, dead.id))
            .is_ok()
    });
    let _d = join(&d, &[&a, &b]);

    eventually("a, b and d are the members, and healthy", || {
        let members = runtime.block_on(gateway.members(&etcd)).unwrap_or_default();
        let mut names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
        names.sort();
        names == ["a", "b", "d"]
            && members
                .iter()
                .all(|it| runtime.block_on(gateway.is_healthy(&etcd, it)).unwrap())
    });
}

#[test]
#[ignore = "needs a control plane and etcd; ci/backends runs it"]
fn the_client_certificate_comes_from_the_cluster() {
    let (cluster, runtime) = (Cluster::new("members-tls"), Runtime::new().unwrap());
    let gateway = runtime.block_on(gateway(&cluster));
    let ours = Issued::new();
    let other = Issued::new();
    cluster.apply(&secret("right", &ours.authority, &ours.client));
    cluster.apply(&secret("unknown-client", &ours.authority, &other.client));
    cluster.apply(&secret("unknown-server", &other.authority, &ours.client));
    let object = |kind, name, field: &str, data| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data});
    let client = json!({"tls.crt": ours.client.certificate, "tls.key": ours.client.key});
    cluster.apply(&object("Secret", "etcd-client", "stringData", client));
    cluster.apply(&object(
        "ConfigMap",
        "etcd-ca-bundle",
        "data",
        json!({"ca-bundle.crt": ours.authority}),
    ));

    let member = Etcd::new("a", "https");
    let folder = tempfile::tempdir().unwrap();
    let [flags, _] = ours.flags(folder.path());
    let _process = member.start(&[], &flags);
    let is_healthy = |credentials| {
        let (namespace, endpoints) = (cluster.namespace.clone(), vec![member.client_url.clone()]);
        let etcd = etcd::Cluster {
            namespace,
            name: None,
            endpoints,
            credentials: Some(credentials),
        };
        let check = async {
            gateway
                .is_healthy(&etcd, &gateway.find_member(&etcd, "a").await?)
                .await
        };
        runtime.block_on(within(Duration::from_secs(15), check))
    };
    let with_secret = |name: &str| is_healthy(Credentials::OperatorSecret(name.into()));

    eventually("etcd accepts the right certificate", || {
        with_secret("right").is_ok_and(|healthy| healthy)
    });
    eventually("etcd accepts OpenShift's", || {
        is_healthy(Credentials::OpenShift).is_ok_and(|healthy| healthy)
    });
    assert!(matches!(
        with_secret("unknown-client"),
        Err(Error::Unreachable(_))
    ));
    eventually("the server's certificate is refused", || {
        with_secret("unknown-server")
            .unwrap_err()
            .to_string()
            .contains("invalid peer certificate")
    });
    assert!(
        with_secret("etcd-client")
            .unwrap_err()
            .to_string()
            .ends_with("secret etcd-client has no etcd-client.crt")
    );
}

/// Adds a member. etcd refuses that until its members have been connected for five seconds, and on
/// a busy machine it may carry out a call that timed out, so the list decides.
fn add(runtime: &Runtime, gateway: &Gateway, etcd: &etcd::Cluster, new: &Etcd) {
    eventually("it is added", || {
        runtime
            .block_on(gateway.add_member(etcd, &new.peer_url))
            .is_ok()
            || runtime
                .block_on(gateway.members(etcd))
                .is_ok_and(|members| {
                    members
                        .iter()
                        .any(|member| member.peer_urls.contains(&new.peer_url))
                })
    });
}

/// Waits for a started member to be listed: on a busy machine a list can time out, or come from a
/// member that lags.
fn find(runtime: &Runtime, gateway: &Gateway, etcd: &etcd::Cluster, name: &str) -> Member {
    let mut found = None;
    eventually("the member is listed", || {
        found = runtime.block_on(gateway.find_member(etcd, name)).ok();
        found.is_some()
    });
    found.unwrap()
}

async fn gateway(cluster: &Cluster) -> Gateway {
    let kubeconfig: Kubeconfig = serde_json::from_value(cluster.operator_kubeconfig()).unwrap();
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
        .await
        .unwrap();
    Gateway::new(config.try_into().unwrap())
}

/// Certificates of one new authority, as PEM.
struct Issued {
    authority: String,
    /// For loopback, with `serverAuth` alone.
    server: Pair,
    /// With `clientAuth` alone.
    client: Pair,
}

struct Pair {
    certificate: String,
    key: String,
}

impl Issued {
    fn new() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let pair = |usage| {
            let key = KeyPair::generate().unwrap();
            let mut parameters = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
            parameters.extended_key_usages = vec![usage];
            Pair {
                certificate: parameters.signed_by(&key, &authority).unwrap().pem(),
                key: key.serialize_pem(),
            }
        };
        Self {
            authority: authority.pem(),
            server: pair(ServerAuth),
            client: pair(ClientAuth),
        }
    }

    /// Writes the files into `folder`, and returns the flags of etcd and those of `etcdctl`.
    fn flags(&self, folder: &Path) -> [Vec<String>; 2] {
        let file = |(flag, pem): (&str, &String)| {
            std::fs::write(folder.join(flag), pem).unwrap();
            format!("--{flag}={}", folder.join(flag).display())
        };
        let Self {
            authority,
            server,
            client,
        } = self;
        let serving = [
            ("trusted-ca-file", authority),
            ("cert-file", &server.certificate),
            ("key-file", &server.key),
        ];
        let calling = [
            ("cacert", authority),
            ("cert", &client.certificate),
            ("key", &client.key),
        ];
        [
            [&serving.map(file)[..], &["--client-cert-auth".to_owned()]].concat(),
            calling.map(file).to_vec(),
        ]
    }
}

/// An `operatorSecret`.
fn secret(name: &str, authority: &str, client: &Pair) -> Value {
    let data = json!({"etcd-client-ca.crt": authority, "etcd-client.crt": client.certificate, "etcd-client.key": client.key});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}
