//! Makes the roles and databases.

use super::decide::sql::{self, Passwords};
use super::resource::{PORT, SUPERUSER};
use super::turn::{Halt, Turn};
use crate::kit::Next;
use crate::outside::sql::{Login, Password, Session, SqlError};

/// How often to read the catalogue in one pass, when others keep creating what it lacked.
const MOST_READS: usize = 3;

impl Turn<'_> {
    pub(super) async fn apply_sql(&self, passwords: &Passwords) -> Result<(), Halt> {
        let settings = &self.context.settings;
        if !settings.postgres_database_access || self.desired.instances == 0 {
            return Ok(());
        }
        let stuck = |fault| Halt::Stuck(fault, Next::After(settings.postgres_sql_retry));
        let login = self.login(&passwords[SUPERUSER]);
        let session = self.in_time(self.context.services.sql.connect(&login)).await;
        let mut session = session.map_err(|error| stuck(format!("cannot connect to Postgres: {error}")))?;
        for _ in 0..MOST_READS {
            match self.mend_catalogue(&mut *session, passwords).await {
                Some(faults) if faults.is_empty() => return Ok(()),
                Some(faults) => return Err(stuck(faults.join("; "))),
                None => {}
            }
        }
        Err(stuck("a role or database that the catalogue lacks is said to exist".into()))
    }

    fn login(&self, password: &Password) -> Login {
        let (settings, key) = (&self.context.settings, &self.desired.key);
        let service = || (format!("{}.{}.svc.cluster.local", key.name, key.namespace), PORT);
        let (host, port) = settings.postgres_address.clone().unwrap_or_else(service);
        Login { host, port, ssl_mode: settings.postgres_ssl_mode, user: SUPERUSER.into(), password: password.clone() }
    }

    /// Returns what could not be done, or `None` if the catalogue turned out to be out of date.
    async fn mend_catalogue(&self, session: &mut dyn Session, passwords: &Passwords) -> Option<Vec<String>> {
        let mut plan = match self.in_time(session.catalogue()).await {
            Ok(catalogue) => sql::plan(self.desired, passwords, &catalogue),
            Err(error) => return Some(vec![format!("cannot read the roles and databases: {error}")]),
        };
        for statement in &plan.statements {
            let Err(error) = self.in_time(session.execute(statement)).await else { continue };
            plan.faults.push(format!("cannot {statement}: {error}"));
            match error {
                SqlError::AlreadyExists => return None,
                SqlError::Refused(_) => {}
                SqlError::Disconnected(_) => break,
            }
        }
        Some(plan.faults)
    }

    async fn in_time<T>(&self, call: impl Future<Output = Result<T, SqlError>>) -> Result<T, SqlError> {
        let limit = self.context.settings.postgres_sql_timeout;
        let late = |_| Err(SqlError::Disconnected(format!("no answer within {limit:?}")));
        tokio::time::timeout(limit, call).await.unwrap_or_else(late)
    }
}
