//! Reads a kubeconfig. The errors of kube's parser and of credential plugins quote what they read,
//! which may be a token, so these are put into words that quote nothing.

use std::path::Path;

use kube::{
    client::AuthError,
    config::{Kubeconfig, KubeconfigError},
};
use understudy_yaml as yaml;

pub(super) fn read(path: &Path) -> Result<Kubeconfig, String> {
    if !path.is_file() {
        return Err(format!(
            "{} is not a file; a cluster is `fake`, `kind` or a kubeconfig file",
            path.display()
        ));
    }
    Kubeconfig::read_from(path).map_err(|error| {
        let cause = match error {
            KubeconfigError::Parse(error) => {
                let is_yaml = yaml::read_text(path, yaml::MAX_FILE_BYTES)
                    .is_ok_and(|text| yaml::parse(&text).is_ok());
                let cause = if is_yaml {
                    "a field is missing or has the wrong type"
                } else {
                    "invalid YAML"
                };
                let place = error
                    .location()
                    .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
                format!("{cause}{}", place.unwrap_or_default())
            }
            other => other.to_string(),
        };
        format!("{} is not a kubeconfig: {cause}", path.display())
    })
}

/// An error with those of its causes that it does not quote already.
pub(super) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    if let Some(failure) = plugin_failure(error) {
        return failure;
    }
    let mut text = error.to_string();
    for cause in
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string)
    {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// What went wrong with a credential plugin, if `error` is about one and would quote its command or
/// its output.
fn plugin_failure(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    let what = match std::iter::successors(Some(error), |error| error.source())
        .find_map(|error| error.downcast_ref())?
    {
        AuthError::AuthExecRun { out, .. } => {
            format!("failed ({}); run it by hand to see why", out.status)
        }
        AuthError::AuthExecParse(_) | AuthError::ParseTokenKey(_) => {
            "printed no valid credential".to_owned()
        }
        AuthError::AuthExec(_) => "gave no token".to_owned(),
        _ => return None,
    };
    Some(format!("the kubeconfig's credential plugin {what}"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(
        "users:\n- name: u\n  user:\n    token: CANARY\n   oops: 1\n",
        "invalid YAML at line 5"
    )]
    #[case("users:\n- name: u\n  user: CANARY\n", "wrong type at line 3")]
    #[case("users: [{name: u, user: {token: *CANARY}}]", "invalid YAML")]
    fn an_error_names_the_line_and_quotes_nothing(#[case] text: &str, #[case] cause: &str) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let error = read(file.path()).unwrap_err();
        assert!(
            error.contains(cause) && !error.contains("CANARY"),
            "{error}"
        );
    }

    #[test]
    fn what_a_plugin_printed_is_not_repeated() {
        let error = kube::Error::Auth(AuthError::AuthExec("no token in CANARY".into()));
        assert_eq!(
            causes(&error),
            "the kubeconfig's credential plugin gave no token"
        );
    }
}
