//! The command line.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use clap::Parser;
use understudy_apiserver::{Controllers, User};

/// A fake Kubernetes API server that is checked against the real one.
#[derive(Parser)]
#[command(name = "mock-apiserver", version)]
pub struct Arguments {
    /// Where to listen: ADDRESS:PORT or a port. Port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0", value_parser = address)]
    pub listen: SocketAddr,
    /// Where to write the kubeconfig once the server is ready [default: a temporary file]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Which of the cluster's own controllers run
    #[arg(long, value_enum, default_value_t)]
    pub controllers: Controllers,
    /// The local zone of the controllers, in which a CronJob without a timeZone runs [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub time_zone: Option<String>,
    /// Install the CustomResourceDefinitions of a file or folder
    #[arg(long, value_name = "PATH")]
    pub crds: Vec<PathBuf>,
    /// Store the objects of a file or folder, with their status
    #[arg(long, value_name = "PATH")]
    pub load: Vec<PathBuf>,
    /// Serve HTTPS with a generated certificate, and require a token
    #[arg(long)]
    pub tls: bool,
    /// Accept client certificates from the authorities in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls")]
    pub client_ca: Option<PathBuf>,
    /// Accept a bearer token as a user
    #[arg(long, value_name = "TOKEN=USER[,GROUP...]", value_parser = token)]
    pub token: Vec<(String, User)>,
    /// Call the admission webhooks that name a Service at a loopback address
    #[arg(long, value_name = "NAMESPACE/NAME=ADDRESS", value_parser = service)]
    pub webhook_service: Vec<(String, String, SocketAddr)>,
    /// The seed of uids and generated names
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Run this with KUBECONFIG set, then exit with its status
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text
        .strip_prefix("localhost:")
        .or(text.strip_prefix(':'))
        .unwrap_or(text);
    let on_loopback = port
        .parse()
        .map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    let any_port = || text.parse().map(|ip: IpAddr| (ip, 0).into());
    on_loopback
        .or_else(|_| any_port())
        .or_else(|_| text.parse())
        .map_err(|_| "expected an address such as 127.0.0.1:8080".into())
}

fn token(text: &str) -> Result<(String, User), &'static str> {
    let (token, identity) = text.rsplit_once('=').unwrap_or_default();
    match identity.split(',').collect::<Vec<_>>()[..] {
        [name, ref groups @ ..] if !token.is_empty() && !name.is_empty() => {
            Ok((token.into(), User::new(name, groups)))
        }
        _ => Err("expected TOKEN=USER, then any groups after commas"),
    }
}

fn service(text: &str) -> Result<(String, String, SocketAddr), String> {
    let parts = text
        .split_once('=')
        .and_then(|(service, target)| Some((service.split_once('/')?, target)));
    let ((namespace, name), target) = parts.ok_or("expected NAMESPACE/NAME=ADDRESS")?;
    let target = Some(address(target)?)
        .filter(|target| target.ip().is_loopback())
        .ok_or("webhooks are called on loopback only")?;
    Ok((namespace.into(), name.into(), target))
}
