//! Where the API server's objects stay while it is stopped, since a suite may restart it: a file in
//! the data folder of the stand-in for etcd.

use std::{
    fs::{self, File, TryLockError},
    io::Read,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::{Request, header::HOST};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use url::{Host, Url};

/// Where the stand-in for etcd answers with its data folder.
pub const DATA_DIR_PATH: &str = "/understudy/data-dir";
const PATIENCE: Duration = Duration::from_secs(10);
/// What the file holds while a server has the objects in its memory.
const IN_USE: &str = "in use";

/// The file, locked. There is none beside an etcd that is not ours.
pub struct Storage(Option<(PathBuf, File)>);

impl Storage {
    pub async fn open(etcd: Option<&str>) -> Result<Self> {
        let Ok(Some(folder)) = tokio::time::timeout(PATIENCE, data_dir(etcd)).await else {
            return Ok(Self(None));
        };
        let path = folder.join("understudy-objects.json");
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o600);
        let file = fs::create_dir_all(&folder).and_then(|()| options.open(&path));
        let file = file.with_context(|| path.display().to_string())?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!("another API server uses the same --etcd-servers, and two cannot share objects");
        }
        Ok(Self(Some((path, file))))
    }

    /// What an earlier server saved.
    pub fn read(&mut self) -> Result<Option<String>> {
        let Some((path, file)) = &mut self.0 else {
            return Ok(None);
        };
        let mut text = String::new();
        file.read_to_string(&mut text)
            .with_context(|| path.display().to_string())?;
        if text == IN_USE {
            bail!(
                "the last API server was killed before it saved its objects; delete {} to start with none",
                path.display()
            );
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// Marks what was saved as out of date.
    pub fn begin(&self) -> Result<()> {
        self.write(|| IN_USE.into())
    }

    pub fn write(&self, text: impl FnOnce() -> String) -> Result<()> {
        let Some((path, file)) = &self.0 else {
            return Ok(());
        };
        let text = text();
        file.write_all_at(text.as_bytes(), 0)
            .and_then(|()| file.set_len(text.len() as u64))
            .with_context(|| path.display().to_string())
    }
}

async fn data_dir(etcd: Option<&str>) -> Option<PathBuf> {
    let address = loopback_address(etcd?)?;
    let stream = TokioIo::new(TcpStream::connect(address).await.ok()?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.ok()?;
    tokio::spawn(connection);
    let request = Request::get(DATA_DIR_PATH).header(HOST, address.to_string());
    let request = request.body(Empty::<Bytes>::new()).ok()?;
    let (head, body) = sender.send_request(request).await.ok()?.into_parts();
    let body = Limited::new(body, 4096).collect().await.ok()?.to_bytes();
    Some(PathBuf::from(str::from_utf8(&body).ok()?))
        .filter(|folder| head.status.is_success() && folder.is_absolute())
}

/// The address of a plain HTTP URL on loopback.
pub fn loopback_address(url: &str) -> Option<SocketAddr> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "http")?;
    let ip: IpAddr = match url.host()? {
        Host::Domain("localhost") | Host::Ipv4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        Host::Domain(_) => return None,
        Host::Ipv4(ip) => ip.into(),
        Host::Ipv6(ip) => ip.into(),
    };
    let address = SocketAddr::new(ip, url.port_or_known_default()?);
    ip.is_loopback().then_some(address)
}
