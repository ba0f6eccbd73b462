//! The statements that the operator can send. None of them drops anything.

use std::collections::BTreeMap;
use std::fmt;

use postgres_protocol::escape::{escape_identifier, escape_literal};

use super::Password;

/// An attribute of a role that is on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is named after its SQL keyword")]
pub enum Flag {
    Superuser,
    CreateDb,
    CreateRole,
    Inherit,
    Login,
    Replication,
    BypassRls,
}

/// Flags with their values. One that is absent is left as it is.
pub type Flags = BTreeMap<Flag, bool>;

impl Flag {
    /// Every flag.
    pub const ALL: [Self; 7] = [
        Self::Superuser,
        Self::CreateDb,
        Self::CreateRole,
        Self::Inherit,
        Self::Login,
        Self::Replication,
        Self::BypassRls,
    ];

    /// The keyword that gives the flag this value, in lower case: `login` or `nologin`.
    pub fn keyword(self, on: bool) -> &'static str {
        let off = match self {
            Self::Superuser => "nosuperuser",
            Self::CreateDb => "nocreatedb",
            Self::CreateRole => "nocreaterole",
            Self::Inherit => "noinherit",
            Self::Login => "nologin",
            Self::Replication => "noreplication",
            Self::BypassRls => "nobypassrls",
        };
        if on { &off["no".len()..] } else { off }
    }

    /// Reads a keyword in any case.
    pub fn parse(keyword: &str) -> Option<(Self, bool)> {
        let mut all = Self::ALL
            .into_iter()
            .flat_map(|flag| [(flag, true), (flag, false)]);
        all.find(|(flag, on)| flag.keyword(*on).eq_ignore_ascii_case(keyword))
    }
}

/// A change to the catalogue. `Display` says what it does, without its password.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the statement's own parts")]
pub enum Statement {
    /// `CREATE ROLE`.
    CreateRole {
        name: String,
        flags: Flags,
        password: Password,
    },
    /// `ALTER ROLE`, which leaves alone what is not given.
    AlterRole {
        name: String,
        flags: Flags,
        password: Option<Password>,
    },
    /// `CREATE DATABASE`.
    CreateDatabase { name: String, owner: String },
    /// `ALTER DATABASE … OWNER TO`.
    AlterDatabase { name: String, owner: String },
}

impl Statement {
    /// The SQL text. Postgres takes no parameters in these statements, so names are quoted, and a
    /// password is sent only as a verifier.
    pub(super) fn sql(&self) -> String {
        let quote = escape_identifier;
        match self {
            Self::CreateRole {
                name,
                flags,
                password,
            } => {
                format!(
                    "CREATE ROLE {}{}",
                    quote(name),
                    options(flags, Some(password))
                )
            }
            Self::AlterRole {
                name,
                flags,
                password,
            } => {
                format!(
                    "ALTER ROLE {}{}",
                    quote(name),
                    options(flags, password.as_ref())
                )
            }
            Self::CreateDatabase { name, owner } => {
                format!("CREATE DATABASE {} OWNER {}", quote(name), quote(owner))
            }
            Self::AlterDatabase { name, owner } => {
                format!("ALTER DATABASE {} OWNER TO {}", quote(name), quote(owner))
            }
        }
    }
}

fn options(flags: &Flags, password: Option<&Password>) -> String {
    let flags = flags
        .iter()
        .map(|(flag, on)| format!(" {}", flag.keyword(*on).to_uppercase()));
    flags
        .chain(
            password.map(|password| format!(" PASSWORD {}", escape_literal(&password.verifier()))),
        )
        .collect()
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CreateRole { name, .. } => write!(f, "create role {name:?}"),
            Self::AlterRole { name, .. } => write!(f, "alter role {name:?}"),
            Self::CreateDatabase { name, .. } => write!(f, "create database {name:?}"),
            Self::AlterDatabase { name, .. } => write!(f, "change the owner of database {name:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_names() {
        let name = "Shop".to_owned();
        let owner = r#"x"; DROP ROLE "y"#.to_owned();
        let statement = Statement::CreateDatabase {
            name: name.clone(),
            owner: owner.clone(),
        };
        assert_eq!(
            statement.sql(),
            r#"CREATE DATABASE "Shop" OWNER "x""; DROP ROLE ""y""#
        );
        let statement = Statement::AlterDatabase { name, owner };
        assert_eq!(
            statement.sql(),
            r#"ALTER DATABASE "Shop" OWNER TO "x""; DROP ROLE ""y""#
        );
    }

    #[test]
    fn a_password_travels_as_a_verifier_and_is_never_displayed() {
        let flags = Flags::from([(Flag::Login, true), (Flag::CreateDb, false)]);
        let statement = Statement::CreateRole {
            name: "app".into(),
            flags,
            password: Password::new("open sesame"),
        };
        let sql = statement.sql();
        assert!(
            sql.starts_with(r#"CREATE ROLE "app" NOCREATEDB LOGIN PASSWORD 'SCRAM-SHA-256$4096:"#),
            "{sql}"
        );
        assert!(!format!("{sql} {statement} {statement:?}").contains("sesame"));
    }

    #[test]
    fn an_alteration_names_only_what_changes() {
        let flags = Flags::from([(Flag::BypassRls, true)]);
        assert_eq!(
            Statement::AlterRole {
                name: "a".into(),
                flags,
                password: None
            }
            .sql(),
            r#"ALTER ROLE "a" BYPASSRLS"#
        );
    }

    #[test]
    fn keywords_are_read_in_any_case() {
        assert_eq!(Flag::parse("CreateDB"), Some((Flag::CreateDb, true)));
        assert_eq!(Flag::parse("NOLOGIN"), Some((Flag::Login, false)));
        assert_eq!(Flag::parse("nonologin"), None);
    }
}
