//! The `mock-apiserver` binary.

mod arguments;
mod cluster;
mod kubeconfig;
mod signals;

use std::error::Error;
use std::io::Write;
use std::process::{ExitCode, ExitStatus};

use arguments::Arguments;
use clap::Parser;
use signals::Signals;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(16 << 20)
        .enable_all()
        .build();
    runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(run(arguments)))
        .unwrap_or_else(|error| {
            eprintln!("mock-apiserver: {error}");
            ExitCode::from(2)
        })
}

async fn run(arguments: Arguments) -> Result<ExitCode> {
    let server = cluster::start(&arguments)?;
    let listener = if let Some(path) = &arguments.client_ca {
        let bundle = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        server
            .listen_tls_with_client_ca(arguments.listen, &bundle)
            .await
    } else if arguments.tls {
        server.listen_tls(arguments.listen).await
    } else {
        server.listen(arguments.listen).await
    };
    let listener =
        listener.map_err(|error| format!("cannot listen on {}: {error}", arguments.listen))?;
    let mut signals = Signals::new()?;

    let folder = arguments
        .kubeconfig
        .is_none()
        .then(|| tempfile::TempDir::with_prefix("mock-apiserver-"))
        .transpose()?;
    let kubeconfig = arguments
        .kubeconfig
        .or(folder
            .as_ref()
            .map(|folder| folder.path().join("kubeconfig")))
        .unwrap_or_default();
    kubeconfig::write(&kubeconfig, &listener.kubeconfig())
        .map_err(|error| format!("{}: {error}", kubeconfig.display()))?;
    let kubeconfig = std::path::absolute(kubeconfig)?;
    let url = listener.url();
    tokio::spawn(listener.serve());

    let Some((program, rest)) = arguments.command.split_first() else {
        eprintln!("mock-apiserver: serving {url}");
        _ = writeln!(
            std::io::stdout(),
            "export KUBECONFIG='{}'",
            kubeconfig.to_string_lossy().replace('\'', r"'\''")
        );
        signals.next().await;
        return Ok(ExitCode::SUCCESS);
    };
    let mut child = match tokio::process::Command::new(program)
        .args(rest)
        .env("KUBECONFIG", &kubeconfig)
        .spawn()
    {
        Ok(child) => child,
        Err(error) => {
            eprintln!("mock-apiserver: cannot run {}: {error}", program.display());
            return Ok(ExitCode::from(
                if error.kind() == std::io::ErrorKind::NotFound {
                    127
                } else {
                    126
                },
            ));
        }
    };
    // The server stays up while the command reacts to a signal, since it may have cleaning up to
    // do.
    loop {
        tokio::select! {
            status = child.wait() => return Ok(exit_code(status?)),
            signal = signals.next() => Signals::pass_on(signal, &mut child),
        }
    }
}

fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(status.code().map_or(1, |code| code as u8))
}
