//! The operator's SQL interface, on the stand-in.

use futures::future::BoxFuture;
use serde_json::json;
use understudy_harness::{Call, CallError, Service, World};
use understudy_operator::outside::sql::{
    Catalogue, Flags, Login, Session, Sql, SqlError, Statement,
};

use super::Postgres;
use super::server::{Server, Trouble, text};

pub(in crate::wiring) struct Client {
    service: Service<Postgres>,
    namespace: String,
}

impl Client {
    pub(in crate::wiring) fn new(world: &World) -> Self {
        Self {
            service: world.service("sql"),
            namespace: world.client().default_namespace().into(),
        }
    }
}

impl Sql for Client {
    fn connect<'a>(
        &'a self,
        login: &'a Login,
    ) -> BoxFuture<'a, Result<Box<dyn Session>, SqlError>> {
        let name = login
            .host
            .strip_suffix(".svc.cluster.local")
            .unwrap_or(&login.host);
        let name = name
            .strip_suffix(&format!(".{}", self.namespace))
            .unwrap_or(name);
        let session = Connection {
            service: self.service.clone(),
            server: name.into(),
        };
        let login = login.clone();
        Box::pin(async move {
            session
                .call(
                    Call::read("connect").name(&session.server),
                    None,
                    move |server| server.admit(&login),
                )
                .await?;
            Ok(Box::new(session) as Box<dyn Session>)
        })
    }
}

struct Connection {
    service: Service<Postgres>,
    server: String,
}

impl Connection {
    /// Runs `action` on the server. `password` is one that the call sets.
    async fn call<T: Send + 'static>(
        &self,
        call: Call,
        password: Option<String>,
        action: impl FnOnce(&mut Server) -> Result<T, SqlError> + Send + 'static,
    ) -> Result<T, SqlError> {
        let name = self.server.clone();
        let answer = self.service.call(call, move |postgres| {
            postgres.sent.extend(password);
            let server = postgres.setup.servers.entry(name).or_default();
            match server.trouble {
                Some(Trouble::Down) => Err(CallError::new("connection refused")),
                Some(Trouble::Silent) => Err(CallError::hang()),
                _ => Ok(action(server)),
            }
        });
        answer
            .await
            .map_err(|error| SqlError::Disconnected(error.to_string()))?
    }
}

impl Session for Connection {
    fn catalogue(&mut self) -> BoxFuture<'_, Result<Catalogue, SqlError>> {
        Box::pin(self.call(
            Call::read("read-catalogue").name(&self.server),
            None,
            |server| Ok(server.catalogue()),
        ))
    }

    fn execute<'a>(&'a mut self, statement: &'a Statement) -> BoxFuture<'a, Result<(), SqlError>> {
        let keywords = |flags: &Flags| {
            flags
                .iter()
                .map(|(flag, on)| flag.keyword(*on))
                .collect::<Vec<_>>()
        };
        let (verb, name, mut body, password) = match statement {
            Statement::CreateRole {
                name,
                flags,
                password,
            } => (
                "create-role",
                name,
                json!({"flags": keywords(flags)}),
                Some(password),
            ),
            Statement::AlterRole {
                name,
                flags,
                password,
            } => (
                "alter-role",
                name,
                json!({"flags": keywords(flags), "password": password.is_some()}),
                password.as_ref(),
            ),
            Statement::CreateDatabase { name, owner } => {
                ("create-database", name, json!({"owner": owner}), None)
            }
            Statement::AlterDatabase { name, owner } => {
                ("alter-database", name, json!({"owner": owner}), None)
            }
        };
        body["server"] = self.server.clone().into();
        let call = Call::write(verb).name(name).body(body);
        let statement = statement.clone();
        Box::pin(self.call(call, password.map(text), move |server| {
            server.execute(statement)
        }))
    }
}
