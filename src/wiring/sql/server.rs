//! One Postgres server's catalogue, with the refusals of the real one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use understudy_operator::outside::sql::{
    self, Catalogue, Flag, Flags, Login, Password, SqlError, Statement, StoredPassword,
};

/// The roles that Spilo makes before the operator can connect.
const SYSTEM_ROLES: [&str; 4] = ["postgres", "standby", "admin", "cron_admin"];

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Server {
    pub roles: BTreeMap<String, Role>,
    databases: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Trouble {
    Down,
    Silent,
    ReadOnly,
}

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Role {
    flags: Changed,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
}

/// The flags that differ from those of a bare `CREATE ROLE`, which has `inherit` alone.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(try_from = "Vec<String>", into = "Vec<&str>")]
struct Changed(BTreeSet<Flag>);

impl Changed {
    fn value(&self, flag: Flag) -> bool {
        self.0.contains(&flag) != (flag == Flag::Inherit)
    }

    fn set(&mut self, flags: &Flags) {
        for (flag, on) in flags {
            self.0.remove(flag);
            if self.value(*flag) != *on {
                self.0.insert(*flag);
            }
        }
    }
}

impl TryFrom<Vec<String>> for Changed {
    type Error = String;

    fn try_from(keywords: Vec<String>) -> Result<Self, String> {
        let flags = keywords
            .iter()
            .map(|keyword| Flag::parse(keyword).ok_or(format!("unknown flag {keyword:?}")));
        let mut changed = Self::default();
        changed.set(&flags.collect::<Result<_, _>>()?);
        Ok(changed)
    }
}

impl From<Changed> for Vec<&'static str> {
    fn from(changed: Changed) -> Self {
        changed
            .0
            .iter()
            .map(|flag| flag.keyword(changed.value(*flag)))
            .collect()
    }
}

pub(super) fn text(password: &Password) -> String {
    String::from_utf8_lossy(password.expose()).into_owned()
}

impl Server {
    pub(super) fn admit(&self, login: &Login) -> Result<(), SqlError> {
        match self
            .roles
            .get(&login.user)
            .and_then(|role| role.password.as_ref())
        {
            Some(stored) if !StoredPassword::new(stored).matches(&login.user, &login.password) => {
                Err(SqlError::Refused(format!(
                    "password authentication failed for user {:?}",
                    login.user
                )))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn catalogue(&self) -> Catalogue {
        let mut catalogue = Catalogue {
            version: self.version.clone(),
            roles: SYSTEM_ROLES
                .map(|name| (name.into(), sql::Role::default()))
                .into(),
            databases: [("postgres".into(), "postgres".into())].into(),
        };
        catalogue.databases.extend(self.databases.clone());
        for (name, role) in &self.roles {
            let flags = Flag::ALL.map(|flag| (flag, role.flags.value(flag))).into();
            let password = role.password.as_ref().map(StoredPassword::new);
            catalogue
                .roles
                .insert(name.clone(), sql::Role { flags, password });
        }
        catalogue
    }

    pub(super) fn execute(&mut self, statement: Statement) -> Result<(), SqlError> {
        self.check(&statement)?;
        let (name, flags, password) = match statement {
            Statement::CreateRole {
                name,
                flags,
                password,
            } => (name, flags, Some(password)),
            Statement::AlterRole {
                name,
                flags,
                password,
            } => (name, flags, password),
            Statement::CreateDatabase { name, owner }
            | Statement::AlterDatabase { name, owner } => {
                self.databases.insert(name, owner);
                return Ok(());
            }
        };
        let role = self.roles.entry(name).or_default();
        role.flags.set(&flags);
        role.password = password.as_ref().map(text).or(role.password.take());
        Ok(())
    }

    fn check(&self, statement: &Statement) -> Result<(), SqlError> {
        let Catalogue {
            roles, databases, ..
        } = self.catalogue();
        let refusal = match statement {
            _ if self.trouble == Some(Trouble::ReadOnly) => {
                "cannot execute this in a read-only transaction".into()
            }
            Statement::CreateRole { name, .. } if roles.contains_key(name) => {
                return Err(SqlError::AlreadyExists);
            }
            Statement::CreateRole { name, .. }
                if name.starts_with("pg_") || name == "public" || name == "none" =>
            {
                format!("role name {name:?} is reserved")
            }
            Statement::AlterRole { name: role, .. }
            | Statement::CreateDatabase { owner: role, .. }
            | Statement::AlterDatabase { owner: role, .. }
                if !roles.contains_key(role) =>
            {
                format!("role {role:?} does not exist")
            }
            Statement::CreateDatabase { name, .. } if databases.contains_key(name) => {
                return Err(SqlError::AlreadyExists);
            }
            Statement::AlterDatabase { name, .. } if !databases.contains_key(name) => {
                format!("database {name:?} does not exist")
            }
            _ => return Ok(()),
        };
        Err(SqlError::Refused(refusal))
    }
}
