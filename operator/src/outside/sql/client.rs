//! The real client, on tokio-postgres.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Row, config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    Catalogue, Flag, Login, Role, Session, Sql, SqlError, SslMode, Statement, StoredPassword,
};
use crate::outside::http::tls_builder;

/// The query for all roles. The flags come first, in the order of [`Flag::ALL`].
const ROLES: &str = "SELECT rolsuper, rolcreatedb, rolcreaterole, rolinherit, rolcanlogin, rolreplication, \
    rolbypassrls, rolname, rolpassword FROM pg_catalog.pg_authid";
const DATABASES: &str =
    "SELECT datname, pg_catalog.pg_get_userbyid(datdba) FROM pg_catalog.pg_database";
const VERSION: &str = "SELECT pg_catalog.current_setting('server_version_num')::integer";
/// How long a dropped connection may take to say goodbye.
const LINGER: Duration = Duration::from_secs(1);

/// Reaches Postgres over TCP.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postgres;

impl Sql for Postgres {
    fn connect<'a>(
        &'a self,
        login: &'a Login,
    ) -> BoxFuture<'a, Result<Box<dyn Session>, SqlError>> {
        Box::pin(async move {
            let mut config = Config::new();
            config
                .host(&login.host)
                .port(login.port)
                .user(&login.user)
                .password(login.password.expose());
            config
                .dbname("postgres")
                .application_name("understudy-operator")
                .ssl_mode(match login.ssl_mode {
                    SslMode::Disable => config::SslMode::Disable,
                    SslMode::Prefer => config::SslMode::Prefer,
                    SslMode::Require => config::SslMode::Require,
                });
            let (client, socket) = config.connect(tls()).await?;
            let connection = Connection {
                client,
                socket: tokio::spawn(socket).abort_handle(),
            };
            // Otherwise a commit would wait for a synchronous standby that may not be there.
            connection
                .client
                .batch_execute("SET synchronous_commit = local")
                .await?;
            Ok(Box::new(connection) as Box<dyn Session>)
        })
    }
}

struct Connection {
    client: Client,
    socket: AbortHandle,
}

impl Drop for Connection {
    /// The socket's task ends by itself unless it still waits for an answer, which may never come.
    fn drop(&mut self) {
        let socket = self.socket.clone();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                tokio::time::sleep(LINGER).await;
                socket.abort();
            });
        }
    }
}

impl Session for Connection {
    fn catalogue(&mut self) -> BoxFuture<'_, Result<Catalogue, SqlError>> {
        Box::pin(async move {
            let roles = self.client.query(ROLES, &[]).await?;
            let databases = self.client.query(DATABASES, &[]).await?;
            let version = self.client.query_one(VERSION, &[]).await?;
            Ok(Catalogue {
                version: Some(major_version(version.try_get(0)?)),
                roles: roles.iter().map(role).collect::<Result<_, _>>()?,
                databases: databases.iter().map(database).collect::<Result<_, _>>()?,
            })
        })
    }

    fn execute<'a>(&'a mut self, statement: &'a Statement) -> BoxFuture<'a, Result<(), SqlError>> {
        Box::pin(async move { Ok(self.client.batch_execute(&statement.sql()).await?) })
    }
}

/// Before 10, a major version has two numbers.
fn major_version(number: i32) -> String {
    match number / 10_000 {
        first @ ..10 => format!("{first}.{}", number / 100 % 100),
        major => major.to_string(),
    }
}

fn role(row: &Row) -> Result<(String, Role), SqlError> {
    let flags = Flag::ALL
        .into_iter()
        .enumerate()
        .map(|(column, flag)| row.try_get(column).map(|on| (flag, on)));
    let password = row
        .try_get::<_, Option<String>>("rolpassword")?
        .map(StoredPassword::new);
    Ok((
        row.try_get("rolname")?,
        Role {
            flags: flags.collect::<Result<_, _>>()?,
            password,
        },
    ))
}

fn database(row: &Row) -> Result<(String, String), SqlError> {
    Ok((row.try_get(0)?, row.try_get(1)?))
}

impl From<tokio_postgres::Error> for SqlError {
    fn from(error: tokio_postgres::Error) -> Self {
        // Two sessions that create one name at the same moment meet in the catalogue's unique
        // index.
        const TAKEN: [SqlState; 3] = [
            SqlState::DUPLICATE_OBJECT,
            SqlState::DUPLICATE_DATABASE,
            SqlState::UNIQUE_VIOLATION,
        ];
        match error.as_db_error() {
            Some(refusal) if TAKEN.contains(refusal.code()) => Self::AlreadyExists,
            // A syntax error quotes a piece of the statement, and so could an extension that checks
            // passwords.
            Some(refusal) if refusal.message().contains("SCRAM-SHA-256$") => {
                Self::Refused(format!("SQLSTATE {}", refusal.code().code()))
            }
            Some(refusal) => Self::Refused(format!(
                "{} (SQLSTATE {})",
                refusal.message(),
                refusal.code().code()
            )),
            None => Self::Disconnected(
                error
                    .source()
                    .map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")),
            ),
        }
    }
}

fn tls() -> MakeRustlsConnect {
    let builder = tls_builder();
    let algorithms = builder.crypto_provider().signature_verification_algorithms;
    let config = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)));
    MakeRustlsConnect::new(config.with_no_client_auth())
}

/// `sslmode=require`: Spilo makes its own certificate at start-up, so there is no issuer to check
/// it against. The server must still hold the certificate's key, which SCRAM's channel binding
/// relies on.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
