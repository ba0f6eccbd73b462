//! The statements that make the catalogue match the manifest.

use std::collections::BTreeMap;

use super::spec::Desired;
use crate::outside::sql::{Catalogue, Flags, Password, Role, Statement};

/// Passwords that were read from Secrets, by user.
pub(in crate::postgres) type Passwords = BTreeMap<String, Password>;

#[derive(Debug, Default, PartialEq)]
pub(in crate::postgres) struct Plan {
    /// The statements to run. Roles come first, as they own the databases.
    pub statements: Vec<Statement>,
    /// The databases that are skipped, and why.
    pub faults: Vec<String>,
}

pub(in crate::postgres) fn plan(
    desired: &Desired,
    passwords: &Passwords,
    catalogue: &Catalogue,
) -> Plan {
    let users = desired
        .users
        .iter()
        .filter_map(|(name, flags)| Some((name, flags, passwords.get(name)?)));
    let roles = users.filter_map(|(name, flags, password)| {
        role(name, flags, password, catalogue.roles.get(name))
    });
    let mut plan = Plan {
        statements: roles.collect(),
        faults: Vec::new(),
    };

    for (name, owner) in desired.databases.clone() {
        if !catalogue.roles.contains_key(&owner) && !desired.users.contains_key(&owner) {
            plan.faults.push(format!(
                "spec.databases.{name}: its owner {owner:?} is not a role"
            ));
            continue;
        }
        match catalogue.databases.get(&name) {
            None => plan
                .statements
                .push(Statement::CreateDatabase { name, owner }),
            Some(present) if *present != owner => plan
                .statements
                .push(Statement::AlterDatabase { name, owner }),
            Some(_) => {}
        }
    }
    plan
}

fn role(
    name: &str,
    flags: &Flags,
    password: &Password,
    present: Option<&Role>,
) -> Option<Statement> {
    let Some(present) = present else {
        return Some(Statement::CreateRole {
            name: name.into(),
            flags: flags.clone(),
            password: password.clone(),
        });
    };
    let mut flags = flags.clone();
    flags.retain(|flag, on| present.flags.get(flag) != Some(on));
    let works = present
        .password
        .as_ref()
        .is_some_and(|stored| stored.matches(name, password));
    let password = (!works).then(|| password.clone());
    (password.is_some() || !flags.is_empty()).then(|| Statement::AlterRole {
        name: name.into(),
        flags,
        password,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::desired;
    use super::*;
    use crate::outside::sql::{Flag, StoredPassword};

    #[test]
    fn a_role_is_altered_only_where_it_differs() {
        let listed = Flags::from([(Flag::Login, true), (Flag::CreateDb, false)]);
        let secret = Password::new("secret");
        let against = |createdb, stored: Option<&str>| {
            let flags = [
                (Flag::Login, true),
                (Flag::CreateDb, createdb),
                (Flag::Superuser, true),
            ]
            .into();
            role(
                "app",
                &listed,
                &secret,
                Some(&Role {
                    flags,
                    password: stored.map(StoredPassword::new),
                }),
            )
        };
        let alter = |flags, password| {
            Some(Statement::AlterRole {
                name: "app".into(),
                flags,
                password,
            })
        };
        assert_eq!(against(false, Some("secret")), None);
        assert_eq!(
            against(true, Some("secret")),
            alter([(Flag::CreateDb, false)].into(), None)
        );
        assert_eq!(
            against(false, Some("other")),
            alter(Flags::new(), Some(secret.clone()))
        );
        assert_eq!(
            against(false, None),
            alter(Flags::new(), Some(secret.clone()))
        );
    }

    #[test]
    fn databases_follow_roles_and_one_without_an_owner_is_skipped() {
        let databases =
            json!({"a_lost": "nobody", "kept": "postgres", "moved": "app", "new": "app"});
        let desired = desired(json!({"users": {"app": []}, "databases": databases}));
        let catalogue = Catalogue {
            roles: [("postgres".into(), Role::default())].into(),
            databases: ["kept", "moved", "unlisted"]
                .map(|name| (name.into(), "postgres".into()))
                .into(),
            version: None,
        };
        let plan = plan(
            &desired,
            &[("app".into(), Password::new("x"))].into(),
            &catalogue,
        );
        let said: Vec<_> = plan
            .statements
            .iter()
            .map(|statement| statement.to_string().replace('"', ""))
            .collect();
        assert_eq!(
            said,
            [
                "create role app",
                "change the owner of database moved",
                "create database new"
            ]
        );
        assert_eq!(
            plan.faults,
            ["spec.databases.a_lost: its owner \"nobody\" is not a role"]
        );
    }
}
