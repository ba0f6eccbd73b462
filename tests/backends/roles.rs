//! Roles and databases on a real PostgreSQL.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use understudy_operator::outside::sql::{
    self, Flag, Login, Password, Sql, SqlError, SslMode, Statement,
};

use crate::support::{Cluster, Operator, Postgres, eventually};

const MANIFEST: &str = "postgresql/acid-db";
const PHASE: &str = "/status/PostgresClusterStatus";
/// A role that exists already, since a manifest can only make those with plain names.
const ODD_OWNER: &str = r#"O'Neil "The Boss"; --"#;
const OWNERS: &str =
    "SELECT datname, pg_get_userbyid(datdba) FROM pg_database WHERE oid > 9999 ORDER BY 1";

#[test]
#[ignore = "needs a control plane and PostgreSQL; ci/backends runs it"]
fn the_operator_creates_and_repairs_roles_and_databases() {
    let (cluster, postgres) = (Cluster::new("roles"), Postgres::start());
    postgres.sql(r#"CREATE ROLE "O'Neil ""The Boss""; --""#);
    let address = format!("--set=postgresAddress=127.0.0.1:{}", postgres.port);
    let operator = Operator::start(
        &cluster,
        &[
            "--controllers=cluster-lifecycle",
            "--set=postgresResync=1s",
            &address,
        ],
    );
    let password = |user| {
        let stored = cluster.get(&format!("secret/{}", secret_name(user)));
        let bytes = BASE64_STANDARD
            .decode(stored["data"]["password"].as_str().unwrap_or_default())
            .unwrap();
        String::from_utf8(bytes).unwrap()
    };
    create_cluster(&cluster);

    let flags = "SELECT rolcanlogin, rolcreatedb, rolreplication FROM pg_roles WHERE rolname = 'shop-1.app'";
    let owners = format!("Ledger|{ODD_OWNER}\nselect|shop-1.app");
    assert_eq!(
        (postgres.sql(flags), postgres.sql(OWNERS)),
        ("t|t|f".into(), owners.clone())
    );
    assert!(postgres.admits("shop-1.app", &password("shop-1.app")));
    assert!(
        !postgres.admits("shop-1.app", "a guess") && !postgres.admits("group", &password("group"))
    );

    postgres.sql(
        r#"ALTER ROLE "shop-1.app" NOCREATEDB REPLICATION PASSWORD 'by hand';
           DROP DATABASE "Ledger"; ALTER DATABASE "select" OWNER TO postgres;"#,
    );
    eventually("the drift is repaired", || {
        postgres.sql(flags) == "t|t|t" && postgres.sql(OWNERS) == owners
    });
    assert!(
        postgres.admits("shop-1.app", &password("shop-1.app"))
            && !postgres.admits("shop-1.app", "by hand")
    );

    let lost = password("shop-1.app");
    cluster.kubectl(&[
        "delete",
        "secret",
        &secret_name("shop-1.app"),
        "--wait=false",
    ]);
    eventually("a new password works", || {
        let new = password("shop-1.app");
        new != lost && postgres.admits("shop-1.app", &new)
    });
    assert!(!postgres.admits("shop-1.app", &lost));

    // Neither a verifier nor an MD5 hash is replaced while it matches, so a pass with nothing to do
    // sends nothing.
    let hashed = password("group");
    postgres.sql(&format!(
        r#"SET password_encryption = md5; ALTER ROLE "group" PASSWORD '{hashed}'"#
    ));
    let statements = postgres.log().matches("statement:").count();
    cluster.patch(MANIFEST, &json!({"spec": {"databases": {"Ledger": null}}}));
    cluster.wait_for(MANIFEST, "/status/RunningGeneration", "2");
    assert_eq!(
        (
            postgres.log().matches("statement:").count(),
            postgres.sql(OWNERS)
        ),
        (statements, owners)
    );

    cluster.patch(MANIFEST, &json!({"spec": {"users": {"pg_mine": []}}}));
    cluster.wait_for(MANIFEST, PHASE, "UpdateFailed");
    let told = operator.process.log()
        + &cluster.get("events").to_string()
        + &cluster.get(MANIFEST).to_string();
    assert!(told.contains("is reserved (SQLSTATE 42939)"));
    for secret in [
        Postgres::PASSWORD,
        &lost,
        &hashed,
        &password("shop-1.app"),
        &password("pg-mine"),
        "SCRAM-SHA-256$",
    ] {
        assert!(
            !told.contains(secret),
            "{secret} is in a log, an event or the status"
        );
    }
    assert!(
        !postgres.log().contains(&lost),
        "a password reached the server as text"
    );
}

#[test]
#[ignore = "needs PostgreSQL; ci/backends runs it"]
fn any_name_and_any_password_stay_text() {
    let (postgres, runtime) = (Postgres::start(), tokio::runtime::Runtime::new().unwrap());
    let (database, secret) = (r#"My "Shop"'s \ é"#, r#"'; DROP ROLE postgres; -- \ é"#);
    let login = |password: &str, ssl_mode| Login {
        host: "127.0.0.1".into(),
        port: postgres.port,
        ssl_mode,
        user: "postgres".into(),
        password: Password::new(password),
    };
    for refused in [
        login("a guess", SslMode::Require),
        login(Postgres::PASSWORD, SslMode::Disable),
    ] {
        assert!(matches!(
            runtime.block_on(sql::Postgres.connect(&refused)).err(),
            Some(SqlError::Refused(_))
        ));
    }
    let mut session = runtime
        .block_on(sql::Postgres.connect(&login(Postgres::PASSWORD, SslMode::Require)))
        .unwrap();
    let (name, flags) = (
        ODD_OWNER.to_owned(),
        Flag::ALL.map(|flag| (flag, flag != Flag::Inherit)),
    );
    for create in [
        Statement::CreateRole {
            name: name.clone(),
            flags: flags.into(),
            password: Password::new("first"),
        },
        Statement::CreateDatabase {
            name: database.into(),
            owner: "postgres".into(),
        },
    ] {
        runtime.block_on(session.execute(&create)).unwrap();
        assert_eq!(
            runtime.block_on(session.execute(&create)),
            Err(SqlError::AlreadyExists)
        );
    }
    let changed = [(Flag::Superuser, false), (Flag::Replication, false)];
    for alter in [
        Statement::AlterRole {
            name: name.clone(),
            flags: changed.into(),
            password: Some(Password::new(secret)),
        },
        Statement::AlterDatabase {
            name: database.into(),
            owner: name,
        },
    ] {
        runtime.block_on(session.execute(&alter)).unwrap();
    }

    assert!(postgres.admits(ODD_OWNER, secret) && !postgres.admits(ODD_OWNER, "first"));
    assert_eq!(postgres.sql(OWNERS), format!("{database}|{ODD_OWNER}"));
    let catalogue = runtime.block_on(session.catalogue()).unwrap();
    let role = &catalogue.roles[ODD_OWNER];
    assert_eq!(role.flags, flags.into_iter().chain(changed).collect());
    assert!(
        role.password
            .as_ref()
            .unwrap()
            .matches(ODD_OWNER, &Password::new(secret))
    );
    assert_eq!(catalogue.databases[database], ODD_OWNER);
}

/// Applies a manifest whose superuser Secret holds the server's password, and plays Patroni until
/// it is running.
fn create_cluster(cluster: &Cluster) {
    cluster.apply(&json!({
        "apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": secret_name("postgres"), "labels": {"application": "spilo", "cluster-name": "acid-db"}},
        "stringData": {"username": "postgres", "password": Postgres::PASSWORD},
    }));
    cluster.apply(&json!({
        "apiVersion": "acid.zalan.do/v1", "kind": "postgresql", "metadata": {"name": "acid-db"},
        "spec": {
            "teamId": "acid", "numberOfInstances": 1, "postgresql": {"version": "14"}, "volume": {"size": "1Gi"},
            "users": {"shop-1.app": ["CreateDB"], "group": ["nologin"]},
            "databases": {"select": "shop-1.app", "Ledger": ODD_OWNER},
        },
    }));
    eventually("the pod exists", || !cluster.get("pod/acid-db-0").is_null());
    cluster.patch(
        "pod/acid-db-0",
        &json!({"metadata": {"labels": {"spilo-role": "master"}}}),
    );
    cluster.wait_for(MANIFEST, PHASE, "Running");
}

fn secret_name(user: &str) -> String {
    format!("{user}.acid-db.credentials.postgresql.acid.zalan.do")
}
