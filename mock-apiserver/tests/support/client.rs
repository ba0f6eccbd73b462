//! A small HTTP/1.1 client. It shares the machine with the server that it measures, so it does as
//! little as it can, and it can misbehave in ways that a library would not.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::Result;

/// Where a server is, and how to log in.
#[derive(Clone)]
pub struct Endpoint {
    address: SocketAddr,
    tls: Option<TlsConnector>,
    pub token: Option<String>,
    /// The `Host` header.
    pub host: String,
}

impl Endpoint {
    /// Reads a kubeconfig in JSON, with a token and a loopback address.
    pub fn new(kubeconfig: &str) -> Result<Self> {
        let config: Value = kubeconfig.parse()?;
        let cluster = &config["clusters"][0]["cluster"];
        let url = cluster["server"]
            .as_str()
            .and_then(|url| url.split_once("://"));
        let address: SocketAddr = url.ok_or("the kubeconfig names no server")?.1.parse()?;
        if !address.ip().is_loopback() {
            return Err("load goes to loopback only".into());
        }
        let authority = match (
            &cluster["certificate-authority"],
            &cluster["certificate-authority-data"],
        ) {
            (Value::String(path), _) => Some(std::fs::read(path)?),
            (_, Value::String(data)) => Some(BASE64_STANDARD.decode(data)?),
            _ => None,
        };
        let token = config["users"][0]["user"]["token"]
            .as_str()
            .map(str::to_owned);
        Ok(Self {
            address,
            host: address.to_string(),
            tls: authority.as_deref().map(trusting).transpose()?,
            token,
        })
    }

    pub async fn connect(&self) -> Result<Connection> {
        let socket = TcpStream::connect(self.address).await?;
        socket.set_nodelay(true)?;
        let stream: Box<dyn Stream> = match &self.tls {
            Some(tls) => Box::new(
                tls.connect(ServerName::from(self.address.ip()), socket)
                    .await?,
            ),
            None => Box::new(socket),
        };
        let login = self
            .token
            .as_ref()
            .map(|token| format!("Authorization: Bearer {token}\r\n"))
            .unwrap_or_default();
        let headers = format!("Host: {}\r\nUser-Agent: load\r\n{login}", self.host);
        Ok(Connection {
            stream: BufReader::with_capacity(32 << 10, stream),
            headers,
            line: String::new(),
            body: Vec::new(),
        })
    }

    /// Opens a watch. The path carries `watch=true`.
    pub async fn watch(&self, path: &str) -> Result<Watch> {
        let mut connection = self.connect().await?;
        connection.request("GET", path, "").await?;
        match connection.head().await? {
            (200, length) => Ok(Watch {
                connection,
                length,
                taken: 0,
            }),
            (code, _) => Err(format!("GET {path}: {code}").into()),
        }
    }
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, which a test can do without"
)]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn trusting(pem: &[u8]) -> Result<TlsConnector> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
    let builder = rustls::ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    headers: String,
    line: String,
    body: Vec<u8>,
}

impl Connection {
    /// Returns the status code and the body. A PATCH is a merge patch.
    pub async fn send(&mut self, method: &str, path: &str, body: &str) -> Result<(u16, &[u8])> {
        self.request(method, path, body).await?;
        let (code, length) = self.head().await?;
        match length {
            Some(length) => self.read(length).await?,
            None => while self.chunk().await? {},
        }
        Ok((code, &self.body))
    }

    /// The body of a successful answer.
    pub async fn ok(&mut self, method: &str, path: &str, body: &str) -> Result<&[u8]> {
        match self.send(method, path, body).await? {
            (200..300, body) => Ok(body),
            (code, body) => {
                Err(format!("{method} {path}: {code} {}", String::from_utf8_lossy(body)).into())
            }
        }
    }

    pub async fn json(&mut self, method: &str, path: &str, body: &str) -> Result<Value> {
        Ok(str::from_utf8(self.ok(method, path, body).await?)?.parse()?)
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result {
        self.stream.write_all(bytes).await?;
        Ok(self.stream.flush().await?)
    }

    async fn request(&mut self, method: &str, path: &str, body: &str) -> Result {
        let media_type = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let headers = &self.headers;
        let length = body.len();
        let mut request = Vec::with_capacity(512 + length);
        write!(request, "{method} {path} HTTP/1.1\r\n{headers}")?;
        write!(
            request,
            "Content-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n{body}"
        )?;
        self.write(&request).await
    }

    /// The status code, and the length of the body unless it comes in chunks.
    async fn head(&mut self) -> Result<(u16, Option<usize>)> {
        let code = self
            .line()
            .await?
            .split(' ')
            .nth(1)
            .ok_or("the answer is not HTTP")?
            .parse()?;
        let mut length = None;
        while let Some((name, value)) = self.line().await?.split_once(": ") {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.parse()?);
            }
        }
        self.body.clear();
        Ok((code, length))
    }

    async fn line(&mut self) -> Result<&str> {
        self.line.clear();
        match self.stream.read_line(&mut self.line).await? {
            0 => Err("the server closed the connection".into()),
            _ => Ok(self.line.trim_end()),
        }
    }

    /// Adds a chunk to the body. False after the last.
    async fn chunk(&mut self) -> Result<bool> {
        let length = usize::from_str_radix(self.line().await?, 16)?;
        self.read(length).await?;
        self.line().await?;
        Ok(length > 0)
    }

    async fn read(&mut self, length: usize) -> Result {
        let end = self.body.len() + length;
        self.body.reserve(length);
        while self.body.len() < end {
            let missing = (end - self.body.len()) as u64;
            if (&mut self.stream)
                .take(missing)
                .read_buf(&mut self.body)
                .await?
                == 0
            {
                return Err("the server closed the connection".into());
            }
        }
        Ok(())
    }
}

pub struct Watch {
    connection: Connection,
    /// Of an answer that is one ERROR event and no stream.
    length: Option<usize>,
    taken: usize,
}

impl Watch {
    /// The text of the next event, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<&[u8]>> {
        self.connection.body.drain(..self.taken);
        loop {
            if let Some(end) = self.connection.body.iter().position(|&byte| byte == b'\n') {
                self.taken = end + 1;
                return Ok(Some(&self.connection.body[..end]));
            }
            self.taken = 0;
            match self.length {
                Some(0) => return Ok(None),
                Some(length) => {
                    self.connection.read(length).await?;
                    self.length = Some(0);
                }
                None if self.connection.chunk().await? => {}
                None => self.length = Some(0),
            }
        }
    }
}
