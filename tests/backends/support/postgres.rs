//! A real PostgreSQL that takes only TLS connections with a password, as Spilo's does.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{Process, eventually, free_ports, output, provided};

/// The uid and gid of `nobody`.
const NOBODY: u32 = 65534;

/// Who runs the server, if not we: PostgreSQL refuses to run as root.
pub(super) fn server_user() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

pub struct Postgres {
    process: Process,
    pub port: u16,
}

impl Postgres {
    /// That of the role `postgres`.
    pub const PASSWORD: &str = r#"it's a "secret" \ $1"#;

    pub fn start() -> Self {
        let (folder, [port]) = (tempfile::tempdir().unwrap(), free_ports());
        let user = server_user();
        let identity = rcgen::generate_simple_self_signed(["spilo".to_owned()]).unwrap();
        for (name, text) in [
            ("password", Self::PASSWORD),
            ("hba", "hostssl all all 127.0.0.1/32 md5"),
            ("certificate", &identity.cert.pem()),
            ("key", &identity.signing_key.serialize_pem()),
        ] {
            let path = folder.path().join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            chown(&path, user, user).unwrap();
        }
        chown(&folder, user, user).unwrap();
        let server_program = |name| {
            let mut command = Self::program(name);
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
            command.current_dir(&folder).args(["-D", "data"]);
            command
        };
        let initdb = [
            "--username=postgres",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ];
        output(server_program("initdb").args(initdb), "").unwrap();

        let mut server = server_program("postgres");
        server.args([
            "-h",
            "127.0.0.1",
            "-p",
            &port.to_string(),
            "-k",
            "",
            "-F",
            "--ssl=on",
            "--hba-file=hba",
        ]);
        server.args([
            "--ssl-cert-file=../certificate",
            "--ssl-key-file=../key",
            "--log-statement=ddl",
        ]);
        let postgres = Self {
            process: Process::start(&mut server, folder),
            port,
        };
        eventually("PostgreSQL answers", || {
            postgres.admits("postgres", Self::PASSWORD)
        });
        postgres
    }

    /// Runs `statement` as the superuser. Each row is a line, with `|` between the columns.
    #[track_caller]
    pub fn sql(&self, statement: &str) -> String {
        self.psql("postgres", Self::PASSWORD, statement)
            .unwrap()
            .trim_end()
            .to_owned()
    }

    pub fn admits(&self, user: &str, password: &str) -> bool {
        self.psql(user, password, "SELECT current_user")
            .is_ok_and(|answer| answer.trim_end() == user)
    }

    /// It holds every statement that changed something.
    pub fn log(&self) -> String {
        self.process.log()
    }

    fn psql(&self, user: &str, password: &str, statement: &str) -> Result<String, String> {
        let mut psql = Self::program("psql");
        psql.env("PGPASSWORD", password).args([
            "-h",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-U",
            user,
        ]);
        output(
            psql.args(["-d", "postgres", "-XAtwq", "-v", "ON_ERROR_STOP=1"]),
            statement,
        )
    }

    fn program(name: &str) -> Command {
        let mut command = Command::new(format!("{}/{name}", provided("BACKENDS_POSTGRES")));
        command.env_clear();
        command
    }
}

impl Drop for Postgres {
    /// An immediate shutdown also ends the server's children and frees its shared memory, which a
    /// kill would not.
    fn drop(&mut self) {
        let server = rustix::process::Pid::from_child(&self.process.child);
        if rustix::process::kill_process(server, rustix::process::Signal::QUIT).is_ok() {
            _ = self.process.child.wait();
        }
    }
}
