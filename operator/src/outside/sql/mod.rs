//! Roles and databases of a Postgres server.

mod client;
mod password;
mod statement;

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::Deserialize;

pub use self::client::Postgres;
pub use self::password::{Password, StoredPassword};
pub use self::statement::{Flag, Flags, Statement};

/// The way to Postgres servers. Callers set their own time limits.
pub trait Sql: Send + Sync {
    /// Opens a session on the database `postgres`.
    fn connect<'a>(&'a self, login: &'a Login)
    -> BoxFuture<'a, Result<Box<dyn Session>, SqlError>>;
}

/// One connection, which closes when it is dropped.
pub trait Session: Send {
    /// Reads all roles and databases.
    fn catalogue(&mut self) -> BoxFuture<'_, Result<Catalogue, SqlError>>;

    /// Runs one statement, outside any transaction.
    fn execute<'a>(&'a mut self, statement: &'a Statement) -> BoxFuture<'a, Result<(), SqlError>>;
}

/// Where to connect, and as whom.
#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    /// A host name or an IP address.
    pub host: String,
    /// The TCP port.
    pub port: u16,
    /// Whether to encrypt.
    pub ssl_mode: SslMode,
    /// The role, which must be a superuser to read passwords.
    pub user: String,
    /// The role's password.
    pub password: Password,
}

/// libpq's `sslmode`. As there, none of these checks the server's certificate.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SslMode {
    /// Never encrypt.
    Disable,
    /// Encrypt if the server can.
    Prefer,
    /// Encrypt, or fail.
    Require,
}

/// What a server holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalogue {
    /// The roles, by name.
    pub roles: BTreeMap<String, Role>,
    /// The owner of each database.
    pub databases: BTreeMap<String, String>,
    /// The major version of Postgres, such as `9.6` or `14`, if it is known.
    pub version: Option<String>,
}

/// A row of `pg_authid`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    /// The value of every flag.
    pub flags: Flags,
    /// The role's password, if it has one.
    pub password: Option<StoredPassword>,
}

/// Why a call failed. The text never quotes a statement, a password or a hash.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SqlError {
    /// The role or database to be created is there.
    #[error("it already exists")]
    AlreadyExists,
    /// The server refused this call, and may accept others.
    #[error("{0}")]
    Refused(String),
    /// There is no usable connection.
    #[error("{0}")]
    Disconnected(String),
}
