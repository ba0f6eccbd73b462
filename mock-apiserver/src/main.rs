//! The `mock-apiserver` binary.

use std::error::Error;
use std::ffi::OsString;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use clap::Parser;
use serde_json::{Value, json};
use understudy_apiserver::{ApiServer, Controllers, User, yaml};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A fake Kubernetes API server that is checked against the real one.
#[derive(Parser)]
#[command(name = "mock-apiserver", version)]
struct Arguments {
    /// Where to listen: ADDRESS:PORT or a port. Port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0", value_parser = address)]
    listen: SocketAddr,
    /// Where to write the kubeconfig once the server is ready [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Which of the cluster's own controllers run
    #[arg(long, value_enum, default_value_t)]
    controllers: Controllers,
    /// Install the CustomResourceDefinitions of a file or folder
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Store the objects of a file or folder, with their status
    #[arg(long, value_name = "PATH")]
    load: Vec<PathBuf>,
    /// Serve HTTPS with a generated certificate, and require a token
    #[arg(long)]
    tls: bool,
    /// Accept a bearer token as a user
    #[arg(long, value_name = "TOKEN=USER[,GROUP...]", value_parser = token)]
    token: Vec<(String, User)>,
    /// Call the admission webhooks that name a Service at a loopback address
    #[arg(long, value_name = "NAMESPACE/NAME=ADDRESS", value_parser = service)]
    webhook_service: Vec<(String, String, SocketAddr)>,
    /// The seed of uids and generated names
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run this with KUBECONFIG set, then exit with its status
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn address(text: &str) -> std::result::Result<SocketAddr, String> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    let any_port = || text.parse().map(|ip: IpAddr| (ip, 0).into());
    on_loopback
        .or_else(|_| any_port())
        .or_else(|_| text.parse())
        .map_err(|_| "expected an address such as 127.0.0.1:8080".into())
}

fn token(text: &str) -> std::result::Result<(String, User), &'static str> {
    let (token, identity) = text.rsplit_once('=').unwrap_or_default();
    match identity.split(',').collect::<Vec<_>>()[..] {
        [name, ref groups @ ..] if !token.is_empty() && !name.is_empty() => Ok((token.into(), User::new(name, groups))),
        _ => Err("expected TOKEN=USER, then any groups after commas"),
    }
}

fn service(text: &str) -> std::result::Result<(String, String, SocketAddr), String> {
    let parts = text.split_once('=').and_then(|(service, target)| Some((service.split_once('/')?, target)));
    let ((namespace, name), target) = parts.ok_or("expected NAMESPACE/NAME=ADDRESS")?;
    let target = Some(address(target)?)
        .filter(|target| target.ip().is_loopback())
        .ok_or("webhooks are called on loopback only")?;
    Ok((namespace.into(), name.into(), target))
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(16 << 20).enable_all().build();
    runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(arguments))).unwrap_or_else(|error| {
        eprintln!("mock-apiserver: {error}");
        ExitCode::from(2)
    })
}

async fn run(arguments: Arguments) -> Result<ExitCode> {
    let server = start(&arguments)?;
    let listener =
        if arguments.tls { server.listen_tls(arguments.listen).await } else { server.listen(arguments.listen).await };
    let listener = listener.map_err(|error| format!("cannot listen on {}: {error}", arguments.listen))?;
    let mut signals = Signals::new()?;

    let folder =
        arguments.kubeconfig.is_none().then(|| tempfile::TempDir::with_prefix("mock-apiserver-")).transpose()?;
    let kubeconfig =
        arguments.kubeconfig.or(folder.as_ref().map(|folder| folder.path().join("kubeconfig"))).unwrap_or_default();
    write_kubeconfig(&kubeconfig, &listener.kubeconfig())
        .map_err(|error| format!("{}: {error}", kubeconfig.display()))?;
    let (kubeconfig, url) = (std::path::absolute(kubeconfig)?, listener.url());
    tokio::spawn(listener.serve());

    let Some((program, rest)) = arguments.command.split_first() else {
        eprintln!("mock-apiserver: serving {url}");
        _ = writeln!(std::io::stdout(), "export KUBECONFIG='{}'", kubeconfig.to_string_lossy().replace('\'', r"'\''"));
        signals.next().await;
        return Ok(ExitCode::SUCCESS);
    };
    let mut child = match tokio::process::Command::new(program).args(rest).env("KUBECONFIG", &kubeconfig).spawn() {
        Ok(child) => child,
        Err(error) => {
            eprintln!("mock-apiserver: cannot run {}: {error}", program.display());
            return Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    // The server stays up while the command reacts to a signal, since it may have cleaning up to do.
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            signal = signals.next() => Signals::pass_on(signal, &mut child),
        }
    }
}

fn start(arguments: &Arguments) -> Result<ApiServer> {
    let mut builder = ApiServer::builder().seed(arguments.seed).controllers(arguments.controllers);
    for (token, user) in &arguments.token {
        builder = builder.token(token, user.clone());
    }
    for (namespace, name, address) in &arguments.webhook_service {
        builder = builder.webhook_service(namespace, name, *address);
    }
    let server = builder.build()?;
    let mut objects = Vec::new();
    for path in &arguments.crds {
        let found = read(path)?.into_iter().filter(|(_, object)| object["kind"] == "CustomResourceDefinition");
        let found: Vec<_> = found.collect();
        if found.is_empty() {
            return Err(format!("{}: no CustomResourceDefinition is here", path.display()).into());
        }
        objects.extend(found);
    }
    for path in &arguments.load {
        objects.extend(read(path)?);
    }
    // What other objects need comes first, and webhooks last, since nothing serves them yet.
    objects.sort_by_key(|(_, object)| match object["kind"].as_str().unwrap_or_default() {
        "CustomResourceDefinition" | "Namespace" | "PriorityClass" | "StorageClass" | "RuntimeClass" => 0,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => 2,
        _ => 1,
    });
    for (file, object) in &objects {
        let (kind, name) = (object["kind"].as_str().unwrap_or("object"), &object["metadata"]["name"]);
        load(&server, object).map_err(|error| format!("{}: {kind} {name}: {error}", file.display()))?;
    }
    Ok(server)
}

fn read(path: &Path) -> Result<Vec<(PathBuf, Value)>> {
    let mut objects = Vec::new();
    for file in yaml::manifest_files(path)? {
        objects.extend(yaml::read_objects(&file)?.into_iter().map(|object| (file.clone(), object)));
    }
    Ok(objects)
}

/// Stores an object, first making its namespace if need be.
fn load(server: &ApiServer, object: &Value) -> Result<Value> {
    match server.load(object) {
        Err(status) if status.code == 404 && status.message.starts_with("namespaces ") => {
            server.load(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": object["metadata"]["namespace"]}}))?;
            Ok(server.load(object)?)
        }
        outcome => Ok(outcome?),
    }
}

/// Writes the file whole or not at all, since its appearance tells others that the server is ready. A file that
/// holds anyone else's clusters is left alone.
fn write_kubeconfig(path: &Path, text: &str) -> Result<()> {
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return Ok(std::fs::write(path, text)?);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing =
        yaml::parse_body(&std::fs::read(&path).unwrap_or_default()).map(|body| body.value).unwrap_or_default();
    if existing["clusters"].as_array().into_iter().flatten().any(|cluster| cluster["name"] != "mock-apiserver") {
        return Err("it holds other clusters, and would be replaced; name a file of its own".into());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(&path)?;
    Ok(())
}

fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().map_or(1, |code| code as u8))
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) -> rustix::process::Signal {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => rustix::process::Signal::INT,
            _ = terminate.recv() => rustix::process::Signal::TERM,
        }
    }

    fn pass_on(signal: rustix::process::Signal, child: &mut tokio::process::Child) {
        if let Some(pid) = child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32)) {
            _ = rustix::process::kill_process(pid, signal);
        }
    }
}

#[cfg(not(unix))]
struct Signals;

#[cfg(not(unix))]
impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self)
    }

    async fn next(&mut self) {
        _ = tokio::signal::ctrl_c().await;
    }

    fn pass_on((): (), child: &mut tokio::process::Child) {
        _ = child.start_kill();
    }
}
