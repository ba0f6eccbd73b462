//! Reads the default profile from AWS's `credentials` and `config` files, kept in a Secret.

use super::{Credentials, Keys};
use crate::kit::Result;

/// Settings that make AWS's own clients sign in some other way than with the profile's keys, and
/// that way.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("web_identity_token_file", "web identity"),
    ("role_arn", "assuming a role"),
    ("sso_session", "single sign-on"),
    ("sso_start_url", "single sign-on"),
];
/// Unsupported ways of signing in, whose settings AWS's own clients read only if the profile has no
/// keys.
const UNSUPPORTED_FALLBACKS: [(&str, &str); 2] = [
    ("credential_process", "a credential process"),
    ("credential_source", "the machine's own credentials"),
];

/// The credentials and the region.
pub(super) fn read(keys: Keys<'_>) -> Result<(Credentials, String)> {
    let files = [
        ("credentials", keys.optional("credentials")?),
        ("config", keys.optional("config")?),
    ];
    let find = |name: &str| {
        files
            .iter()
            .find_map(|(key, file)| Some((*key, default_profile((*file)?, name)?)))
    };
    let setting = |name: &str| find(name).map(|(_, value)| value);
    let fallbacks = UNSUPPORTED_FALLBACKS
        .iter()
        .filter(|_| setting("aws_access_key_id").is_none());
    for (name, way) in UNSUPPORTED.iter().chain(fallbacks) {
        if let Some((key, _)) = find(name) {
            return Err(keys.unsupported(key, &format!("{way} ({name})")));
        }
    }
    keys.required("credentials")?;
    let required = |name: &str| {
        setting(name)
            .ok_or_else(|| keys.fault("credentials", &format!("has no {name} under [default]")))
    };
    let id = required("aws_access_key_id")?;
    let secret = required("aws_secret_access_key")?;
    let credentials = match setting("aws_session_token") {
        Some(token) => Credentials::new_with_token(id, secret, token),
        None => Credentials::new(id, secret),
    };
    Ok((credentials, setting("region").unwrap_or("us-east-1").into()))
}

fn default_profile<'a>(file: &'a str, name: &str) -> Option<&'a str> {
    let lines = file.trim_start_matches('\u{feff}').lines().map(str::trim);
    let section = lines
        .skip_while(|line| !line.starts_with("[default]") && !line.starts_with("[profile default]"))
        .skip(1);
    let mut settings = section
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='));
    settings
        .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?
        .1
        .split_whitespace()
        .next()
}

#[cfg(test)]
mod tests {
    use super::super::secret;
    use super::*;

    #[test]
    fn only_the_default_profile_counts() {
        let credentials = "[other]\r\naws_access_key_id=no\r\n[default]\r\n# note\r\naws_access_key_id = id ; mine\r\n\
            aws_secret_access_key=a=b\r\n[last]\r\naws_session_token=no";
        let files = secret(&[
            ("credentials", credentials),
            ("config", "[default]\nregion = eu-west-1"),
        ]);
        let (credentials, region) = read(Keys(&files)).unwrap();
        assert_eq!(
            (credentials.key(), credentials.secret(), credentials.token()),
            ("id", "a=b", None)
        );
        assert_eq!(region, "eu-west-1");
    }

    #[rstest::rstest]
    #[case(
        "role_arn=a\nweb_identity_token_file=/t",
        "web identity (web_identity_token_file)"
    )]
    #[case(
        "role_arn=a\naws_access_key_id=id\naws_secret_access_key=key",
        "assuming a role (role_arn)"
    )]
    #[case("sso_session=s", "single sign-on (sso_session)")]
    #[case(
        "credential_process=/bin/keys",
        "a credential process (credential_process)"
    )]
    fn other_ways_to_sign_in_are_refused_by_name(#[case] profile: &str, #[case] way: &str) {
        let error = read(Keys(&secret(&[(
            "config",
            &format!("[default]\n{profile}"),
        )])))
        .unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("key config of Secret n/s asks for {way}, which is not supported")
        );
    }

    #[test]
    fn a_missing_setting_is_named_and_no_value_is_quoted() {
        let error = read(Keys(&secret(&[(
            "credentials",
            "[default]\naws_access_key_id=id",
        )])))
        .unwrap_err();
        assert_eq!(
            error.to_string(),
            "key credentials of Secret n/s has no aws_secret_access_key under [default]"
        );
    }
}
