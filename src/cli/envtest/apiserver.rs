//! The stand-in for kube-apiserver.

use std::{
    convert::Infallible,
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    net::{IpAddr, Ipv4Addr, SocketAddr},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::SystemTime,
};

use anyhow::{Context, Result, anyhow};
use tokio::signal::unix::{SignalKind, signal};
use understudy_apiserver::{
    self as fake, ApiServer, Method,
    internal::flags::{ClientAuthorities, Serving, ServingCertificate, new_certificate},
};

use super::{
    Controllers,
    assets::{API_SERVER, Folder, Options},
    expiry,
    flags::{Accepted, Flags, refuse},
    settings,
    storage::Storage,
};

const FLAGS: Accepted = Accepted {
    honoured: "allow-privileged? anonymous-auth? api-audiences authorization-mode bind-address cert-dir \
        client-ca-file default-not-ready-toleration-seconds default-unreachable-toleration-seconds \
        disable-admission-plugins disable-http2-serving? enable-admission-plugins etcd-servers feature-gates \
        runtime-config secure-port service-account-issuer service-account-key-file \
        service-account-max-token-expiration service-account-signing-key-file service-cluster-ip-range \
        service-node-port-range tls-cert-file tls-private-key-file token-auth-file",
    without_effect: "advertise-address contention-profiling? delete-collection-workers \
        enable-priority-and-fairness? endpoint-reconciler-type etcd-compaction-interval \
        etcd-count-metric-poll-period etcd-db-metric-poll-interval etcd-healthcheck-timeout etcd-prefix \
        etcd-readycheck-timeout external-hostname http2-max-streams-per-connection \
        kubelet-preferred-address-types kubelet-timeout lease-reuse-duration-seconds livez-grace-period \
        log-flush-frequency logging-format max-mutating-requests-inflight max-requests-inflight \
        permit-address-sharing? profiling? request-timeout shutdown-delay-duration shutdown-send-retry-after? \
        shutdown-watch-termination-grace-period storage-backend storage-initialization-timeout \
        storage-media-type v vmodule watch-cache? watch-cache-sizes",
};

pub fn main(folder: &Folder, arguments: Vec<OsString>) -> Result<()> {
    let flags = FLAGS.parse(arguments)?;
    if flags.text("help").is_some() {
        return Ok(io::stdout().write_all(FLAGS.help(API_SERVER).as_bytes())?);
    }
    if flags.text("version").is_some() {
        let version = ApiServer::new().send(Method::GET, "/version", None)?;
        let version = version["gitVersion"].as_str().unwrap_or_default();
        return Ok(writeln!(io::stdout(), "Kubernetes {version}")?);
    }
    let options = folder.options()?;
    if !options.is_virtual {
        folder.exit_with_run();
    }
    // Deep objects need a deep stack, which the main thread may not have.
    std::thread::scope(|scope| {
        let serving = std::thread::Builder::new()
            .stack_size(16 << 20)
            .spawn_scoped(scope, || {
                let runtime = tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()?;
                runtime.block_on(serve(folder, &flags, &options))
            })?;
        serving.join().map_err(|_| anyhow!("the server panicked"))?
    })
}

async fn serve(folder: &Folder, flags: &Flags, options: &Options) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // With one seed, a suite's clusters would give their objects the same uids and names.
    let seed = options.seed ^ folder.number_server().reverse_bits();
    let mut settings = settings::read(flags, seed)?;
    settings.certificates_last_from = options.is_virtual.then(SystemTime::now);
    let mut builder = ApiServer::builder()
        .seed(seed)
        .settings(settings)
        .controllers(match options.controllers {
            Controllers::None => fake::Controllers::None,
            Controllers::ControlPlane => fake::Controllers::ControlPlane,
            Controllers::All => fake::Controllers::All,
        });
    for (token, user) in settings::tokens(flags)? {
        builder = builder.token(&token, user);
    }
    // A real server listens on every interface unless it is told one. A test's needs only loopback.
    let ip = flags.parsed("bind-address")?;
    let address = SocketAddr::new(
        ip.unwrap_or(Ipv4Addr::LOCALHOST.into()),
        flags.parsed("secure-port")?.unwrap_or(6443),
    );
    let certificate = certificate(flags, address.ip())?;
    let serving = Serving {
        before_handshake: expiry::hold_off(folder, &certificate).filter(|_| options.is_virtual),
        certificate,
        clients: client_authorities(flags, options)?,
        http2: flags.switch("disable-http2-serving")? != Some(true),
        latency: true,
    };

    let mut storage = Storage::open(flags.list("etcd-servers").next()).await?;
    let server = match storage.read()? {
        Some(saved) => builder.restore(&saved)?,
        None => builder.build()?,
    };
    let listener = server.listen_as(address, serving).await;
    let listener = listener.with_context(|| format!("cannot serve on {address}"))?;
    storage.begin()?;
    tokio::select! {
        () = listener.serve() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    storage.write(|| server.save())
}

/// The certificate that the flags name, or that of `--cert-dir`, which is made if it is not there.
fn certificate(flags: &Flags, ip: IpAddr) -> Result<ServingCertificate> {
    let read = |name, path: &str| Flags::file(name, path, Ok::<_, Infallible>);
    if let Some(path) = flags.text("tls-cert-file") {
        let key = flags.text("tls-private-key-file");
        let key =
            key.ok_or_else(|| refuse("tls-cert-file", path, "it needs --tls-private-key-file"))?;
        return Ok(ServingCertificate {
            chain: read("tls-cert-file", path)?,
            key: read("tls-private-key-file", key)?,
        });
    }
    let new = || new_certificate(ip).map_err(|why| anyhow!("cannot make a certificate: {why}"));
    let Some(folder) = flags.text("cert-dir") else {
        return Ok(new()?.0);
    };
    let [chain, key] = ["crt", "key"].map(|end| format!("{folder}/apiserver.{end}"));
    if !Path::new(&chain).exists() && !Path::new(&key).exists() {
        let (certificate, authority) = new()?;
        let write = || {
            fs::create_dir_all(folder)?;
            let mut options = File::options();
            let mut file = options
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&key)?;
            file.write_all(certificate.key.as_bytes())?;
            fs::write(&chain, certificate.chain + &authority)
        };
        write().map_err(|why| refuse("cert-dir", folder, why))?;
    }
    Ok(ServingCertificate {
        chain: read("cert-dir", &chain)?,
        key: read("cert-dir", &key)?,
    })
}

fn client_authorities(flags: &Flags, options: &Options) -> Result<Option<ClientAuthorities>> {
    const NAME: &str = "client-ca-file";
    let Some(path) = flags.text(NAME) else {
        return Ok(None);
    };
    let clients = Flags::file(NAME, path, |pem| ClientAuthorities::new(pem.as_bytes()))?;
    Ok(Some(if options.is_virtual {
        clients.without_expiry()
    } else {
        clients
    }))
}
