//! What a command in a container comes to.

use serde_json::{Value, json};

/// The output and the exit code of a command. The engine answers an `exec` with this among the
/// response's extensions, and the transport speaks the client's protocol.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExecResult {
    /// What the command prints on its standard output.
    pub stdout: String,
    /// What the command prints on its standard error.
    pub stderr: String,
    /// The command's exit code.
    pub exit: u8,
}

impl ExecResult {
    /// The `Status` that ends the session.
    ///
    /// Follows `k8s.io/kubelet/pkg/cri/streaming/remotecommand/exec.go`.
    pub(crate) fn status(&self) -> Value {
        match self.exit {
            0 => json!({"metadata": {}, "status": "Success"}),
            code => json!({
                "metadata": {}, "status": "Failure", "reason": "NonZeroExitCode",
                "message": format!("command terminated with non-zero exit code: exit code {code}"),
                "details": {"causes": [{"reason": "ExitCode", "message": code.to_string()}]},
            }),
        }
    }
}
