//! What an operator in another process gets on any kind of time: its ports, its environment and a
//! reader for its output.

mod output;
mod own_tmp;
mod proxy;

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Command, ExitStatus},
    sync::Arc,
};

use tempfile::NamedTempFile;
use understudy_supervisor::Clock;

use self::output::Output;
pub(super) use self::{
    output::{LoggedPanic, Reader},
    own_tmp::OwnTmp,
    proxy::Proxy,
};
use super::ports::CLUSTER_NETWORKS;
use crate::{
    install::{Container, Credentials},
    model::outcome::{Cause, Death},
    operator::World,
    system::WakeUp,
};

/// One life of a command, ready to start.
pub(super) struct Prepared {
    /// A shell in a process group of its own, without arguments. The reader ends only after this is
    /// dropped.
    pub shell: Command,
    /// What the shell is to run.
    pub script: String,
    pub files: Files,
    pub reader: Reader,
}

/// The files of a life, which end when this is dropped.
pub(super) struct Files {
    _kubeconfig: NamedTempFile,
    _container: Option<Arc<Container>>,
}

impl Prepared {
    /// `clock` is that of a command that will be traced.
    pub fn new(
        command: &str,
        clock: Option<&Clock>,
        own_tmp: Option<&OwnTmp>,
        world: &World,
        proxy: &mut Proxy,
        panic: LoggedPanic,
        wake_up: WakeUp,
    ) -> io::Result<Self> {
        let key = proxy.key()?;
        let (server, mocks) = proxy.admit(world)?;
        let container = world.container.as_deref();
        let namespace = container.map_or(&world.namespace, |container| &container.namespace);
        // A sandbox that an earlier life opened need not show what is new in the temporary folder.
        let folder =
            (container.map(|container| &container.folder)).or(own_tmp.map(|own| &own.folder));
        let folder = folder.map_or_else(std::env::temp_dir, Clone::clone);
        let kubeconfig = key.write_kubeconfig(&folder, &server, namespace)?;
        let mut shell = environment(world, kubeconfig.path(), mocks);
        if let Some(own_tmp) = own_tmp {
            own_tmp.enclose(&mut shell)?;
        }
        let script = match container {
            Some(container) => {
                let credentials = Credentials {
                    port: proxy.own_cluster_port()?,
                    token: key.token(),
                };
                container.apply(&mut shell, command, &credentials, clock)?
            }
            None => command.to_owned(),
        };
        let (pipe, writer) = io::pipe()?;
        shell
            .process_group(0)
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let output = Output {
            logs: world.logs.clone(),
            key,
            panic,
            wake_up,
        };
        Ok(Self {
            shell,
            script,
            files: Files {
                _kubeconfig: kubeconfig,
                _container: world.container.clone(),
            },
            reader: output.read_on_a_thread(pipe)?,
        })
    }
}

/// A shell whose only cluster and mocks are the scenario's.
fn environment(world: &World, kubeconfig: &Path, mocks: Vec<String>) -> Command {
    let mut shell = Command::new("sh");
    shell
        .env("KUBECONFIG", kubeconfig)
        .env("UNDERSTUDY_SETTINGS", world.settings.to_string());
    if let Some(replica) = world.replica {
        shell.env("UNDERSTUDY_REPLICA", replica.to_string());
    }
    // Inside a pod, clients would prefer the cluster that these name.
    shell
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("KUBERNETES_SERVICE_PORT");
    // A killed Python loses what it has buffered.
    shell.env("PYTHONUNBUFFERED", "1");
    for variable in ["NO_PROXY", "no_proxy"] {
        let direct = std::env::var(variable).unwrap_or_default();
        if direct != "*" {
            shell.env(
                variable,
                format!("127.0.0.1,{CLUSTER_NETWORKS},{direct}").trim_end_matches(','),
            );
        }
    }
    for (name, url) in world.services.iter().zip(mocks) {
        let name = name
            .to_ascii_uppercase()
            .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        shell.env(format!("UNDERSTUDY_MOCK_{name}"), url);
    }
    shell
}

/// How a command that ended with this status died.
pub(super) fn death(status: ExitStatus) -> Death {
    let Some(code) = status.code() else {
        let signal = status.signal().unwrap_or_default();
        return Death::new(
            Cause::Signal(signal),
            format!("was killed by signal {signal}"),
        );
    };
    let meaning = match code {
        127 => " (command not found)",
        126 => " (command not executable)",
        _ => "",
    };
    Death::new(
        Cause::Exit(code),
        format!("exited with status {code}{meaning}"),
    )
}
