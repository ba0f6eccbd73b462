//! Makes the roles and databases, and checks which version of Postgres serves them.

use super::decide::image::Software;
use super::decide::sql::{self, Passwords};
use super::reconcile::{Halt, Reconcile};
use super::resource::{PORT, SUPERUSER};
use crate::kit::Next;
use crate::outside::sql::{Catalogue, Login, Password, Session, SqlError};

/// How often to read the catalogue in one reconcile, when others keep creating what it lacked.
const MOST_READS: usize = 3;

impl Reconcile<'_> {
    pub(super) async fn apply_sql(
        &mut self,
        passwords: &Passwords,
        software: &Software,
    ) -> Result<(), Halt> {
        let settings = &self.context.settings;
        if !settings.postgres_database_access || self.desired.instances == 0 {
            return Ok(());
        }
        let stuck = |fault| Halt::Stuck(fault, Next::After(settings.postgres_sql_retry));
        let login = self.login(&passwords[SUPERUSER]);
        let session = self
            .in_time(self.context.services.sql.connect(&login))
            .await;
        let mut session =
            session.map_err(|error| stuck(format!("cannot connect to Postgres: {error}")))?;
        for _ in 0..MOST_READS {
            let catalogue = self.in_time(session.catalogue()).await;
            let catalogue = catalogue
                .map_err(|error| stuck(format!("cannot read the roles and databases: {error}")))?;
            if let Some(running) = catalogue
                .version
                .as_ref()
                .filter(|_| software.is_unproven())
            {
                self.check_version(software, running).await?;
            }
            match self
                .correct_catalogue(&mut *session, passwords, &catalogue)
                .await
            {
                Some(faults) if faults.is_empty() => return Ok(()),
                Some(faults) => return Err(stuck(faults.join("; "))),
                None => {}
            }
        }
        Err(stuck(
            "a role or database that the catalogue lacks is said to exist".into(),
        ))
    }

    /// Checks the version that runs. The stored version follows the server's once the manifest asks
    /// for that one.
    async fn check_version(&mut self, software: &Software, running: &str) -> Result<(), Halt> {
        if running == software.version {
            return Ok(());
        }
        if running == self.desired.version {
            self.record(|status| status.postgres_version = Some(running.into()))
                .await?;
            return Err(Halt::Superseded);
        }
        let Software { image, version, .. } = software;
        let fault = format!(
            "spec.postgresql.version: the image {image} runs Postgres {running}, not {version}"
        );
        Err(Halt::Stuck(fault, Next::Idle))
    }

    fn login(&self, password: &Password) -> Login {
        let settings = &self.context.settings;
        let key = &self.desired.key;
        let service = || {
            (
                format!("{}.{}.svc.cluster.local", key.name, key.namespace),
                PORT,
            )
        };
        let (host, port) = settings.postgres_address.clone().unwrap_or_else(service);
        Login {
            host,
            port,
            ssl_mode: settings.postgres_ssl_mode,
            user: SUPERUSER.into(),
            password: password.clone(),
        }
    }

    /// Corrects the roles and databases. Returns what could not be done, or `None` if the catalogue
    /// turned out to be out of date.
    async fn correct_catalogue(
        &self,
        session: &mut dyn Session,
        passwords: &Passwords,
        catalogue: &Catalogue,
    ) -> Option<Vec<String>> {
        let mut plan = sql::plan(self.desired, passwords, catalogue);
        for statement in &plan.statements {
            let Err(error) = self.in_time(session.execute(statement)).await else {
                continue;
            };
            plan.faults.push(format!("cannot {statement}: {error}"));
            match error {
                SqlError::AlreadyExists => return None,
                SqlError::Refused(_) => {}
                SqlError::Disconnected(_) => break,
            }
        }
        Some(plan.faults)
    }

    async fn in_time<T>(
        &self,
        call: impl Future<Output = Result<T, SqlError>>,
    ) -> Result<T, SqlError> {
        let limit = self.context.settings.postgres_sql_timeout;
        let late = |_| {
            Err(SqlError::Disconnected(format!(
                "no answer within {limit:?}"
            )))
        };
        tokio::time::timeout(limit, call).await.unwrap_or_else(late)
    }
}
