//! The stand-in `sql`: the roles and databases of every Postgres cluster.

mod client;
mod server;

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use understudy_harness::{Change, Description, StandIn};
use understudy_operator::outside::sql::{Password, StoredPassword};

pub(super) use self::client::Client;
use self::server::Server;

/// What a scenario can set.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Setup {
    servers: BTreeMap<String, Server>,
}

#[derive(Default)]
pub(super) struct Postgres {
    setup: Setup,
    /// The credentials that Secrets hold now, by the Secret's namespace and name.
    secrets: BTreeMap<String, Credentials>,
    /// Every password that a Secret has held. `sent` has every one that the operator has set.
    stored: BTreeSet<String>,
    sent: BTreeSet<String>,
}

struct Credentials {
    cluster: String,
    user: String,
    password: String,
}

/// The types of the state that scenarios see.
fn schema() -> Value {
    let text = json!({"type": "string"});
    let role = json!({"type": "object", "properties": {"flags": {"type": "array", "items": text}, "password": text}});
    let server = json!({"type": "object", "properties": {
        "databases": {"type": "object", "additionalProperties": text},
        "roles": {"type": "object", "additionalProperties": role},
        "trouble": text,
        "version": text,
    }});
    json!({"type": "object", "properties": {
        "servers": {"type": "object", "additionalProperties": server},
        "strayPasswords": {"type": "integer"},
    }})
}

impl StandIn for Postgres {
    fn describe() -> Description {
        Description::new(
            "Postgres servers. One that is not listed starts empty but for Spilo's own roles, and accepts any password \
             for postgres",
        )
        .state("servers.NAME", "by the cluster's name; NAME.NAMESPACE outside the scenario's namespace")
        .state("servers.NAME.roles.ROLE.flags", "the flags that differ from those of a bare CREATE ROLE, as [login]")
        .state(
            "servers.NAME.roles.ROLE.password",
            "set it as text or as a hash; it reads as `secret` while the role's Secret would log in, else as `other`",
        )
        .state("servers.NAME.databases.DATABASE", "its owner")
        .state(
            "servers.NAME.trouble",
            "`down` refuses connections, `silent` never answers, `read-only` refuses changes",
        )
        .state("servers.NAME.version", "the major version that it reports, as text; none unless given")
        .state("strayPasswords", "how many passwords the operator set that no Secret has held; cannot be set")
        .schema(schema())
        .without_http()
        .call("connect", "opens a session; the name is the server's")
        .call("read-catalogue", "reads the roles and databases; the name is the server's")
        .call("create-role", "the name is the role's; the body has server and flags")
        .call("alter-role", "the name is the role's; the body has server, flags, and password: true if it is set")
        .call("create-database", "the name is the database's; the body has server and owner")
        .call("alter-database", "the name is the database's; the body has server and owner")
    }

    fn start(state: &Value) -> Result<Self, String> {
        Ok(Self {
            setup: Setup::deserialize(state).map_err(|error| error.to_string())?,
            ..Self::default()
        })
    }

    fn set(&mut self, with: &Value) -> Result<(), String> {
        let mut setup = json!(self.setup);
        json_patch::merge(&mut setup, with);
        self.setup = Self::start(&setup)?.setup;
        Ok(())
    }

    fn state(&self) -> Value {
        json!({"servers": self.shown(), "strayPasswords": self.sent.difference(&self.stored).count()})
    }

    /// The servers that hold anything. Whether an empty one was merely reached is a matter of
    /// timing.
    fn snapshot(&self) -> Value {
        let mut servers = self.shown();
        servers.retain(|_, server| *server != Server::default());
        if servers.is_empty() {
            json!({})
        } else {
            json!({"servers": servers})
        }
    }

    fn follows(&self, kind: &str) -> bool {
        kind == "Secret"
    }

    fn observe(&mut self, change: &Change) {
        let metadata = &change.object()["metadata"];
        let key = format!("{}/{}", metadata["namespace"], metadata["name"]);
        self.secrets.remove(&key);
        if let Some(credentials) = change.new.as_deref().and_then(Credentials::of) {
            self.stored.insert(credentials.password.clone());
            self.secrets.insert(key, credentials);
        }
    }
}

impl Postgres {
    /// The servers, with a word in place of each password.
    fn shown(&self) -> BTreeMap<String, Server> {
        let mut servers = self.setup.servers.clone();
        for (name, server) in &mut servers {
            let cluster = name.split('.').next().unwrap_or_default();
            for (user, role) in &mut server.roles {
                let Some(stored) = role.password.take().map(StoredPassword::new) else {
                    continue;
                };
                let mut held = self
                    .secrets
                    .values()
                    .filter(|held| held.cluster == cluster && held.user == *user);
                let works = held.any(|held| stored.matches(user, &Password::new(&*held.password)));
                role.password = Some(if works { "secret" } else { "other" }.into());
            }
        }
        servers
    }
}

impl Credentials {
    fn of(secret: &Value) -> Option<Self> {
        let text = |key: &str| {
            let bytes = BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let name = secret["metadata"]["name"]
            .as_str()?
            .strip_suffix(".credentials.postgresql.acid.zalan.do")?;
        let (user, cluster) = name.rsplit_once('.')?;
        Some(Self {
            cluster: cluster.into(),
            user: text("username").unwrap_or(user.into()),
            password: text("password")?,
        })
    }
}
