//! `understudy envtest`, with its programs started as envtest starts them.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa, KeyPair,
};
use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned, pki_types::PrivatePkcs8KeyDer,
};
use serde_json::{Value, json};
use understudy_supervisor::Supervisor;

use crate::{
    folder::{BINARY, CATS, Folder, Ran},
    signals::Running,
};

const PODS: &str = "/api/v1/namespaces/default/pods";
const SERVICES: &str = "/api/v1/namespaces/default/services";
const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
const REVIEWS: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(
        params,
        KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap(),
    )
    .unwrap()
}

fn this_year() -> i16 {
    jiff::Timestamp::now()
        .to_zoned(jiff::tz::TimeZone::UTC)
        .year()
}

fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

fn wait_for(port: u16, child: &mut Child) {
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
}

/// The files and the processes of a control plane.
struct Plane {
    folder: Folder,
    authority: Authority,
    assets: String,
    port: u16,
    children: Vec<Child>,
}

impl Plane {
    fn new() -> Self {
        let (authority, key) = (authority(), KeyPair::generate().unwrap());
        let mut serving = CertificateParams::new(["localhost".to_owned()]).unwrap();
        serving
            .distinguished_name
            .push(DnType::CommonName, "localhost");
        serving.not_after = rcgen::date_time_ymd((this_year() + 2).into(), 1, 1);
        let accounts = self::authority();
        let folder = Folder::new()
            .with(
                "apiserver.crt",
                serving.signed_by(&key, &authority).unwrap().pem(),
            )
            .with("apiserver.key", key.serialize_pem())
            .with("clients.crt", authority.pem())
            .with("sa.crt", accounts.pem())
            .with("sa.key", accounts.key().serialize_pem());
        let mut command = folder.command(BINARY);
        command.env("XDG_CACHE_HOME", folder.path("cache"));
        let ran: Ran = command
            .args(["envtest", "--assets"])
            .output()
            .unwrap()
            .into();
        Self {
            assets: ran.exits(0).stdout.trim_end().into(),
            folder,
            authority,
            port: free_port(),
            children: Vec::new(),
        }
    }

    /// What envtest passes, and then `more`.
    fn flags(&self, more: &str) -> String {
        format!(
            "--allow-privileged=true --authorization-mode=RBAC --bind-address=127.0.0.1 --cert-dir=. \
             --client-ca-file=clients.crt --secure-port={} --service-account-issuer=https://issuer/ \
             --service-account-key-file=sa.crt --service-account-signing-key-file=sa.key \
             --service-cluster-ip-range=10.0.0.0/24 {more}",
            self.port
        )
    }

    fn command(&self, name: &str, flags: &str) -> std::process::Command {
        let mut command = self.folder.command(&format!("{}/{name}", self.assets));
        command.args(flags.split_whitespace());
        command
    }

    fn start(&mut self, name: &str, flags: &str, port: u16) {
        self.children
            .push(self.command(name, flags).spawn().unwrap());
        wait_for(port, self.children.last_mut().unwrap());
    }

    fn serving(mut self, more: &str) -> Self {
        self.start("kube-apiserver", &self.flags(more), self.port);
        self
    }

    fn stop_last(&mut self, signal: Signal) -> Option<i32> {
        let mut child = self.children.pop().unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap().code()
    }

    /// A client with a certificate from `issuer`, for a name and a group, that ends in `year`.
    fn client(&self, certified: Option<(&Authority, &str, &str, i32)>) -> Client {
        let mut roots = RootCertStore::empty();
        roots.add(self.authority.der().clone()).unwrap();
        #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let config = match certified {
            None => builder.with_no_client_auth(),
            Some((issuer, name, group, year)) => {
                let mut params = CertificateParams::default();
                params.distinguished_name = DistinguishedName::new();
                params.distinguished_name.push(DnType::CommonName, name);
                params
                    .distinguished_name
                    .push(DnType::OrganizationName, group);
                params.not_after = rcgen::date_time_ymd(year, 1, 1);
                let key = KeyPair::generate().unwrap();
                let chain = vec![params.signed_by(&key, issuer).unwrap().der().clone()];
                let key = PrivatePkcs8KeyDer::from(key.serialize_der());
                builder.with_client_auth_cert(chain, key.into()).unwrap()
            }
        };
        Client {
            config: config.into(),
            port: self.port,
            headers: String::new(),
        }
    }

    fn admin(&self) -> Client {
        self.client(Some((&self.authority, "admin", "system:masters", 4000)))
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        for child in &mut self.children {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

struct Client {
    config: Arc<ClientConfig>,
    port: u16,
    headers: String,
}

impl Client {
    fn with_token(mut self, token: &str) -> Self {
        self.headers = format!("Authorization: Bearer {token}\r\n");
        self
    }

    fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let tls = ClientConnection::new(self.config.clone(), "localhost".try_into().unwrap());
        let socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let mut stream = StreamOwned::new(tls.unwrap(), socket);
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{}\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (
            head[9..12].parse().unwrap(),
            body.parse().unwrap_or(body.into()),
        )
    }

    fn get(&self, path: &str) -> (u16, Value) {
        self.send("GET", path, &Value::Null)
    }

    #[track_caller]
    fn create(&self, path: &str, body: Value) -> Value {
        let (code, answer) = self.send("POST", path, &body);
        assert_eq!(code, 201, "{answer}");
        answer
    }

    #[track_caller]
    fn refusal(&self, path: &str, body: Value) -> String {
        let (code, answer) = self.send("POST", path, &body);
        assert!(code >= 400, "{answer}");
        answer["message"].as_str().unwrap().into()
    }

    fn identity(&self) -> Value {
        self.create(REVIEWS, json!({}))["status"]["userInfo"].take()
    }
}

fn pod(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "a", "image": "a"}]}})
}

fn envtest(folder: &Folder, flags: &str, script: &str) -> Ran {
    let mut command = folder.command(BINARY);
    command.arg("envtest").args(flags.split_whitespace());
    command
        .args(["--", "sh", "-c", script])
        .output()
        .unwrap()
        .into()
}

/// Where virtual time cannot be had, that is checked to be said, in place of what needs it.
fn has_virtual_time() -> bool {
    let Err(why) = Supervisor::probe() else {
        return true;
    };
    envtest(&Folder::new(), "--time virtual", ":")
        .exits(2)
        .says(&why.to_string());
    false
}

#[test]
fn certificates_and_tokens_sign_users_in() {
    let plane = Plane::new();
    plane.folder.write("tokens.csv", "sesame,ali,7,\"a,b\"\n");
    let plane = plane.serving("--token-auth-file tokens.csv");
    let anonymous = || plane.client(None);
    assert_eq!(anonymous().get("/healthz"), (200, "ok".into()));
    assert_eq!(anonymous().get(PODS).0, 403);

    let jane = plane.client(Some((&plane.authority, "jane", "devs", 4000)));
    assert_eq!(jane.get(PODS).0, 403);
    let identity = jane.with_token("sesame").identity();
    assert_eq!(identity["username"], "jane");
    assert_eq!(identity["groups"], json!(["devs", "system:authenticated"]));
    for (issuer, year) in [(&authority(), 4000), (&plane.authority, 2000)] {
        let client = plane.client(Some((issuer, "eve", "system:masters", year)));
        assert_eq!(client.get("/healthz").0, 401);
    }
    assert_eq!(
        anonymous().with_token("sesame").identity(),
        json!({"username": "ali", "uid": "7", "groups": ["a", "b", "system:authenticated"]})
    );

    let admin = plane.admin();
    admin.create(ACCOUNTS, json!({"metadata": {"name": "a"}}));
    let issued = admin.create(&format!("{ACCOUNTS}/a/token"), json!({}));
    assert_eq!(issued["spec"]["audiences"], json!(["https://issuer/"]));
    let token = issued["status"]["token"].as_str().unwrap();
    let header = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').next().unwrap());
    assert!(
        String::from_utf8(header.unwrap())
            .unwrap()
            .contains("ES256")
    );
    let identity = anonymous().with_token(token).identity();
    assert_eq!(identity["username"], "system:serviceaccount:default:a");
    let forged = format!("{}.{}", token.rsplit_once('.').unwrap().0, "A".repeat(86));
    assert_eq!(anonymous().with_token(&forged).get("/healthz").0, 401);
}

#[test]
fn flags_shape_the_cluster() {
    let plane = Plane::new().serving(
        "--service-cluster-ip-range=10.1.2.0/29 --service-node-port-range=2000-2000 --allow-privileged=false \
         --disable-admission-plugins=DefaultTolerationSeconds,NamespaceLifecycle --anonymous-auth=false \
         --enable-admission-plugins=OwnerReferencesPermissionEnforcement --feature-gates=WatchList=true",
    );
    assert_eq!(plane.client(None).get("/healthz").0, 401);
    let admin = plane.admin();
    let own = admin.get(&format!("{SERVICES}/kubernetes")).1;
    assert_eq!(own["spec"]["clusterIP"], "10.1.2.1");
    let service = |kind| json!({"metadata": {"generateName": "a"}, "spec": {"type": kind, "ports": [{"port": 1}]}});
    let first = admin.create(SERVICES, service("NodePort"));
    assert_eq!(first["spec"]["ports"][0]["nodePort"], 2000);
    for _ in 0..4 {
        let spec = &admin.create(SERVICES, service("ClusterIP"))["spec"];
        assert!(spec["clusterIP"].as_str().unwrap().starts_with("10.1.2."));
    }
    assert!(
        admin
            .refusal(SERVICES, service("ClusterIP"))
            .contains("range is full")
    );

    assert!(
        admin
            .refusal(PODS, pod("a"))
            .contains("serviceaccount \"default\" not found")
    );
    admin.create(ACCOUNTS, json!({"metadata": {"name": "default"}}));
    let stored = admin.create(PODS, pod("a"));
    assert_eq!(stored["spec"]["serviceAccountName"], "default");
    assert_eq!(
        stored["spec"]["volumes"][0]["name"],
        stored["spec"]["containers"][0]["volumeMounts"][0]["name"]
    );
    assert_eq!(stored["spec"]["tolerations"], Value::Null);
    let mut privileged = pod("b");
    privileged["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
    assert!(
        admin
            .refusal(PODS, privileged)
            .contains("disallowed by cluster policy")
    );
    admin.create(
        "/api/v1/namespaces/absent/configmaps",
        json!({"metadata": {"name": "a"}}),
    );

    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]});
    admin.create(
        &format!("{rbac}/clusterroles"),
        json!({"metadata": {"name": "a"}, "rules": [rule]}),
    );
    let binding = json!({
        "metadata": {"name": "a"}, "roleRef": {"kind": "ClusterRole", "name": "a"}, "subjects": [{"kind": "Group", "name": "devs"}],
    });
    admin.create(&format!("{rbac}/clusterrolebindings"), binding);
    let jane = plane.client(Some((&plane.authority, "jane", "devs", 4000)));
    let owned = |blocks| {
        let mut pod = pod("c");
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1", "blockOwnerDeletion": blocks}]);
        pod
    };
    assert!(
        jane.refusal(PODS, owned(true))
            .contains("can't set finalizers on")
    );
    jane.create(PODS, owned(false));
    let mut strange = owned(true);
    strange["metadata"]["name"] = "d".into();
    strange["metadata"]["ownerReferences"][0]["kind"] = "Unknown".into();
    assert!(
        jane.refusal(PODS, strange.clone())
            .contains("cannot find RESTMapping")
    );
    admin.create(PODS, strange);
}

#[rstest]
#[case(
    "kube-apiserver",
    "--audit-log-path - --oidc-issuer-url=x",
    "--oidc-issuer-url"
)]
#[case("kube-apiserver", "--insecure-port=0", "--insecure-port")]
#[case(
    "kube-apiserver",
    "--authorization-mode=RBAC,Webhook",
    "--authorization-mode=Webhook"
)]
#[case(
    "kube-apiserver",
    "--enable-admission-plugins=AlwaysPullImages",
    "AlwaysPullImages"
)]
#[case("kube-apiserver", "--disable-admission-plugins=Nonsense", "Nonsense")]
#[case(
    "kube-apiserver",
    "--feature-gates=WatchList=false",
    "--feature-gates=WatchList=false"
)]
#[case(
    "kube-apiserver",
    "--runtime-config=api/all=true",
    "--runtime-config=api/all=true"
)]
#[case(
    "kube-apiserver",
    "--service-cluster-ip-range=fd00::/108",
    "--service-cluster-ip-range"
)]
#[case("kube-apiserver", "--client-ca-file=absent", "--client-ca-file=absent")]
#[case("kube-apiserver", "--secure-port", "--secure-port needs a value")]
#[case("etcd", "--max-request-bytes=9", "--max-request-bytes")]
fn a_refusal_is_shown_once_although_envtest_hides_it(
    #[case] program: &str,
    #[case] flags: &str,
    #[case] named: &str,
) {
    let start = format!("\"$KUBEBUILDER_ASSETS/{program}\" {flags} 2>/dev/null");
    let ran = envtest(&Folder::new(), "--time real", &format!("{start}; {start}")).exits(1);
    assert_eq!(ran.text.matches(named).count(), 1, "{}", ran.text);
}

#[test]
fn help_lists_what_envtest_looks_for() {
    let plane = Plane::new();
    let help = |name| Ran::from(plane.command(name, "--help").output().unwrap()).exits(0);
    help("kube-apiserver")
        .says("  --secure-port\n")
        .never_says("--insecure-port");
    help("etcd").says("  --unsafe-no-fsync\n");
}

#[test]
fn two_clusters_share_no_uid() {
    let mut plane = Plane::new();
    let [first, second] = [(); 2].map(|()| {
        plane.port = free_port();
        plane.start("kube-apiserver", &plane.flags(""), plane.port);
        plane.admin().get("/api/v1/namespaces/kube-system").1["metadata"]["uid"].take()
    });
    assert_ne!(first, second);
}

#[test]
fn objects_outlive_a_restart_of_the_api_server() {
    const CAT_LIST: &str = "/apis/example.com/v1/namespaces/default/cats";
    let (mut plane, port) = (Plane::new(), free_port());
    let url = format!("http://127.0.0.1:{port}");
    plane.start(
        "etcd",
        &format!("--data-dir=data --listen-client-urls={url}"),
        port,
    );
    let etcd = format!("--etcd-servers={url}");
    let mut plane = plane.serving(&etcd);
    let admin = plane.admin();
    admin.create(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        understudy_yaml::parse(CATS).unwrap()[0].to_json(),
    );
    let cat = json!({"apiVersion": "example.com/v1", "kind": "Cat", "metadata": {"name": "a"}});
    let first = admin.create(CAT_LIST, cat.clone());
    let before = admin.get(CAT_LIST);
    let refused = |plane: &Plane| {
        let output = plane
            .command("kube-apiserver", &plane.flags(&etcd))
            .output();
        Ran::from(output.unwrap()).exits(1)
    };
    refused(&plane).says("another API server");

    assert_eq!(plane.stop_last(Signal::TERM), Some(0));
    let mut plane = plane.serving(&etcd);
    assert_eq!(admin.get(CAT_LIST), before);
    admin.send("DELETE", &format!("{CAT_LIST}/a"), &Value::Null);
    assert_ne!(
        admin.create(CAT_LIST, cat)["metadata"]["uid"],
        first["metadata"]["uid"]
    );

    plane.stop_last(Signal::KILL);
    refused(&plane).says("killed before it saved");
}

#[rstest]
fn the_command_keeps_its_status_input_and_signals(#[values("", "--time real")] flags: &str) {
    let folder = Folder::new();
    let ran = envtest(&folder, flags, "echo \"$TEST_ASSET_ETCD\"; exit 7").exits(7);
    let ran = ran.says("s of real time");
    assert!(ran.stdout.ends_with("/etcd\n"), "{}", ran.stdout);
    assert!(!std::path::Path::new(ran.stdout.trim_end()).exists());
    envtest(&folder, flags, "kill -KILL $$").exits(137);
    let arguments = |rest: &[&'static str]| {
        let mut all = vec!["envtest".to_owned()];
        all.extend(
            flags
                .split_whitespace()
                .chain(rest.iter().copied())
                .map(str::to_owned),
        );
        all
    };
    folder
        .understudy(&arguments(&["--", "./absent"]).join(" "))
        .exits(127)
        .says("./absent");

    let arguments = arguments(&[
        "--",
        "sh",
        "-c",
        "trap 'exit 5' TERM; echo ready; read line",
    ]);
    let running = Running::start(
        &folder,
        &Vec::from_iter(arguments.iter().map(String::as_str)),
    );
    running.until("ready");
    assert_eq!(running.end_with_input_open(Signal::TERM), Some(5));
}

#[test]
fn time_is_virtual_where_it_can_be_had() {
    if !has_virtual_time() {
        return;
    }
    let folder = Folder::new();
    envtest(&folder, "", "sleep 86400")
        .exits(0)
        .says("86400.0 s of virtual time");
    // A command that is traced already cannot be traced again.
    let inner = |flags| {
        envtest(
            &folder,
            "",
            &format!("'{BINARY}' envtest {flags} -- echo ran"),
        )
    };
    inner("")
        .exits(0)
        .says("running on real time, since")
        .ends_with("ran");
    inner("--time virtual")
        .exits(2)
        .says("virtual time cannot be had")
        .never_says("ran\n");
}

#[test]
fn a_list_waits_for_the_watch_cache() {
    const PROGRAM: &str = r#"
import http.client, ssl, sys, threading, time
def took(method, path, body=None):
    server = http.client.HTTPSConnection('localhost', int(sys.argv[1]), context=ssl._create_unverified_context())
    began = time.monotonic()
    headers = {'Authorization': 'Bearer t', 'Content-Type': 'application/json'}
    server.request(method, '/api/v1/namespaces/default/' + path, body, headers)
    assert server.getresponse().status < 300
    return int((time.monotonic() - began) / 0.04)
def create(resource):
    took('POST', resource, '{"metadata": {"generateName": "a"}}')
def after(written, listed):
    create(written)
    return took('GET', listed)
time.sleep(1)
print('first', after('configmaps', 'secrets'))
print('again', after('configmaps', 'secrets'))
print('no write', took('GET', 'secrets'))
print('own write', after('secrets', 'secrets'))
print('stale', after('configmaps', 'secrets?resourceVersion=0'))
threading.Timer(0.05, create, ['secrets']).start()
print('next event', took('GET', 'secrets'))
"#;
    if !has_virtual_time() {
        return;
    }
    let plane = Plane::new();
    plane.folder.write("lists.py", PROGRAM);
    plane.folder.write("tokens", "t,a,1,system:masters");
    let script = format!(
        "\"$TEST_ASSET_KUBE_APISERVER\" {} & python3 -S lists.py {}",
        plane.flags("--token-auth-file=tokens"),
        plane.port
    );
    // The unit is 40 ms of virtual time.
    assert_eq!(
        envtest(&plane.folder, "", &script).exits(0).stdout,
        "first 0\nagain 2\nno write 0\nown write 0\nstale 0\nnext event 1\n"
    );
}

#[test]
fn certificates_outlast_a_long_wait() {
    if !has_virtual_time() {
        return;
    }
    let mut plane = Plane::new();
    // Unlike this test, the program checks the serving certificate by the virtual clock.
    let program = format!(
        "import http.client, ssl, time
time.sleep(3 * 366 * 86400)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.load_verify_locations('clients.crt')
server = http.client.HTTPSConnection('localhost', {}, context=tls)
server.request('GET', '/healthz')
print(server.getresponse().status, time.gmtime().tm_year >= {})",
        plane.port,
        this_year() + 3
    );
    plane.folder.write("later.py", program);
    let script = format!(
        "\"$KUBEBUILDER_ASSETS/kube-apiserver\" {} & read line; python3 -S later.py || echo failed; read line",
        plane.flags("")
    );
    let mut command = plane.folder.command(BINARY);
    command.args(["envtest", "--", "sh", "-c", &script]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    plane.children.push(child);
    wait_for(plane.port, &mut plane.children[0]);
    writeln!(input).unwrap();
    assert_eq!(
        BufReader::new(output).lines().next().unwrap().unwrap(),
        "200 True"
    );

    let year = this_year();
    let until =
        |year: i16| plane.client(Some((&plane.authority, "a", "system:masters", year.into())));
    let account = until(year + 2).create(ACCOUNTS, json!({"metadata": {"name": "a"}}));
    let created = account["metadata"]["creationTimestamp"].as_str().unwrap();
    assert!(
        created[..4].parse::<i16>().unwrap() >= year + 3,
        "{created}"
    );
    assert_eq!(until(year - 1).get(PODS).0, 401);
    plane.stop_last(Signal::TERM);
}
