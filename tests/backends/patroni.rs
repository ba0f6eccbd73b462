//! Two real Patronis with real PostgreSQL, run from the operator's pods and under the role that it
//! makes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::{Client, Config, NoTls};

use crate::support::spilo::{Node, secret_value};
use crate::support::{Cluster, Operator, eventually};

const MANIFEST: &str = "postgresql/acid-db";

#[test]
#[ignore = "needs a control plane, Patroni and PostgreSQL; ci/backends runs it"]
fn patroni_takes_parameters_and_loses_no_row_in_a_roll_or_a_drain() {
    let mut database = Database::start();
    database.await_running(1, "max_connections", "60");
    assert_eq!(database.master(), Some(0));
    database.runtime.block_on(async {
        connect(&database.any_master())
            .await
            .unwrap()
            .batch_execute("CREATE TABLE ledger (id int)")
            .await
            .unwrap();
    });
    let writer = Arc::new(Writer::default());
    let writing = database
        .runtime
        .spawn(writer.clone().run(database.any_master()));
    writer.await_progress();

    database.edit(json!({"postgresql": {"parameters": {"max_connections": "80"}}}));
    database.await_running(2, "max_connections", "80");
    assert_eq!(database.master(), Some(1));
    writer.await_progress();

    // No replica starts with a lower limit than its master has, so this needs restarts in place
    // after the roll.
    let lower = json!({"parameters": {"max_connections": "40"}});
    database.edit(json!({"postgresql": lower, "patroni": {"synchronous_mode": true}}));
    database.await_running(3, "max_connections", "40");
    assert_eq!(database.master(), Some(0));
    database.cluster.wait_for(
        "endpoints/acid-db-sync",
        "/metadata/annotations/sync_standby",
        "acid-db-1",
    );
    writer.await_progress();

    database
        .cluster
        .kubectl(&["cordon", &database.nodes[0].name]);
    eventually("the master has left the cordoned node", || {
        database.master() == Some(1)
    });
    writer.await_progress();

    writer.is_done.store(true, SeqCst);
    let acknowledged = database.runtime.block_on(writing).unwrap();
    let rows = database.runtime.block_on(async {
        connect(&database.any_master())
            .await
            .unwrap()
            .query("SELECT id FROM ledger", &[])
            .await
    });
    let stored: BTreeSet<i32> = rows.unwrap().iter().map(|row| row.get(0)).collect();
    assert_eq!(
        acknowledged.difference(&stored).collect::<Vec<_>>(),
        [&0; 0],
        "of {} rows",
        acknowledged.len()
    );
}

struct Database {
    runtime: Runtime,
    nodes: [Node; 2],
    _operator: Operator,
    cluster: Cluster,
    password: String,
}

impl Database {
    fn start() -> Self {
        let cluster = Cluster::new("patroni");
        // The master's Service has no address that a process here could reach.
        let settings = [
            "--controllers=cluster-lifecycle",
            "--set=databaseAccess=false",
            "--set=postgresReadyCheck=1s",
        ];
        let operator = Operator::start(&cluster, &settings);
        let nodes =
            [0, 1].map(|n| Node::new(&cluster, &format!("acid-db-{n}"), &format!("127.0.0.1{n}")));
        cluster.apply(&json!({
            "apiVersion": "acid.zalan.do/v1", "kind": "postgresql", "metadata": {"name": "acid-db"},
            "spec": {
                "teamId": "acid", "numberOfInstances": 2, "volume": {"size": "1Gi"},
                "postgresql": {"version": "18", "parameters": {"max_connections": "60", "fsync": "off"}},
                "patroni": {
                    // A long lease, so that a busy machine causes no failover.
                    "loop_wait": 1, "retry_timeout": 60, "ttl": 180,
                    "initdb": {"no-sync": "true"},
                    "pg_hba": ["host all all 127.0.0.0/8 md5", "host replication all 127.0.0.0/8 md5"],
                },
            },
        }));
        eventually("the first pod exists", || {
            !cluster.get("pod/acid-db-0").is_null()
        });
        let password = secret_value(
            &cluster,
            "postgres.acid-db.credentials.postgresql.acid.zalan.do",
            "password",
        );
        Self {
            runtime: Runtime::new().unwrap(),
            nodes,
            _operator: operator,
            cluster,
            password,
        }
    }

    fn edit(&self, spec: Value) {
        self.cluster.patch(MANIFEST, &json!({"spec": spec}));
    }

    /// Runs the pods until `generation` is running, and both servers show `value` for `parameter`.
    #[track_caller]
    fn await_running(&mut self, generation: u32, parameter: &str, value: &str) {
        // Each new pod and each change of role gets the whole time limit.
        let mut seen = String::new();
        let mut is_done = false;
        for step in 0.. {
            assert!(step < 40, "the pods do not settle");
            eventually(
                &format!("generation {generation} runs, or there is progress from {seen}"),
                || {
                    let pods = self.cluster.get("pods");
                    self.nodes
                        .iter_mut()
                        .for_each(|node| node.sync(&self.cluster, &pods));
                    let status = &self.cluster.get(MANIFEST)["status"];
                    is_done = status["PostgresClusterStatus"] == "Running"
                        && status["RunningGeneration"] == *generation.to_string()
                        && self
                            .nodes
                            .iter()
                            .all(|node| self.show(node, parameter).as_deref() == Some(value));
                    let listed = pods["items"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|pod| &pod["metadata"]);
                    let now: String = listed
                        .map(|pod| format!("{} {} ", pod["uid"], pod["labels"]["spilo-role"]))
                        .collect();
                    is_done || std::mem::replace(&mut seen, now.clone()) != now
                },
            );
            if is_done {
                break;
            }
        }
    }

    /// The ordinal of the pod that holds Patroni's lock.
    fn master(&self) -> Option<u32> {
        let endpoints = self.cluster.get("endpoints/acid-db");
        endpoints["metadata"]["annotations"]["leader"]
            .as_str()?
            .strip_prefix("acid-db-")?
            .parse()
            .ok()
    }

    fn show(&self, node: &Node, parameter: &str) -> Option<String> {
        self.runtime.block_on(async {
            let client = connect(&self.login([node])).await?;
            Some(
                client
                    .query_one("SELECT current_setting($1)", &[&parameter])
                    .await
                    .ok()?
                    .get(0),
            )
        })
    }

    fn any_master(&self) -> Config {
        self.login(&self.nodes)
            .target_session_attrs(TargetSessionAttrs::ReadWrite)
            .clone()
    }

    fn login<'a>(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Config {
        let mut config = Config::new();
        config.user("postgres").password(&self.password);
        for node in nodes {
            config.host(&node.address).port(node.port);
        }
        config
    }
}

async fn connect(config: &Config) -> Option<Client> {
    let (client, socket) = config.connect(NoTls).await.ok()?;
    tokio::spawn(socket);
    Some(client)
}

/// Inserts rows, one to a transaction, through whichever server takes writes.
#[derive(Default)]
struct Writer {
    acknowledged: AtomicI32,
    is_done: AtomicBool,
}

impl Writer {
    /// Returns the rows whose commit was acknowledged.
    async fn run(self: Arc<Self>, config: Config) -> BTreeSet<i32> {
        let mut rows = BTreeSet::new();
        let mut client = None;
        for id in (0..).take_while(|_| !self.is_done.load(SeqCst)) {
            tokio::time::sleep(Duration::from_millis(if client.is_some() {
                2
            } else {
                200
            }))
            .await;
            match &client {
                None => client = connect(&config).await,
                Some(open)
                    if open
                        .execute("INSERT INTO ledger VALUES ($1)", &[&id])
                        .await
                        .is_ok() =>
                {
                    rows.insert(id);
                    self.acknowledged.fetch_add(1, SeqCst);
                }
                Some(_) => client = None,
            }
        }
        rows
    }

    #[track_caller]
    fn await_progress(&self) {
        let before = self.acknowledged.load(SeqCst);
        eventually("more rows are written", || {
            self.acknowledged.load(SeqCst) > before + 20
        });
    }
}
