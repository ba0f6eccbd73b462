//! Passwords, and the forms in which Postgres stores them.

use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroU32;

use base64::prelude::{BASE64_STANDARD, Engine};
use postgres_protocol::password::{md5, scram_sha_256};
use ring::{digest, hmac, pbkdf2};

/// The most iterations of a verifier that is checked. Any role can store a verifier of its own
/// making, and checking one costs us its iterations.
const MOST_ITERATIONS: u32 = 100_000;

/// A password. `Debug` does not show it.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(Vec<u8>);

impl Password {
    /// Takes the bytes as they are.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// The password itself.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }

    /// A SCRAM-SHA-256 verifier with a fresh salt.
    pub(super) fn verifier(&self) -> String {
        scram_sha_256(&self.0)
    }

    /// The form that SCRAM hashes: SASLprep where that is possible, as in libpq.
    fn prepared(&self) -> Cow<'_, [u8]> {
        let prepared = str::from_utf8(&self.0)
            .ok()
            .and_then(|text| stringprep::saslprep(text).ok());
        prepared.map_or(Cow::Borrowed(&self.0), |text| {
            Cow::Owned(text.into_owned().into_bytes())
        })
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

/// A `rolpassword`: a SCRAM-SHA-256 verifier, an MD5 hash, or else the password itself. `Debug`
/// does not show it.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredPassword(String);

impl StoredPassword {
    /// Takes the column's text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Whether `role` could log in with `password`.
    pub fn matches(&self, role: &str, password: &Password) -> bool {
        let is_md5 =
            |hex: &str| hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(verifier) = self.0.strip_prefix("SCRAM-SHA-256$") {
            verifies(verifier, password).unwrap_or(false)
        } else if self.0.strip_prefix("md5").is_some_and(is_md5) {
            self.0 == md5(password.expose(), role)
        } else {
            self.0.as_bytes() == password.expose()
        }
    }
}

impl fmt::Debug for StoredPassword {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StoredPassword(..)")
    }
}

/// Checks `ITERATIONS:SALT$STOREDKEY:SERVERKEY` (RFC 5803). `None` if it is malformed.
fn verifies(verifier: &str, password: &Password) -> Option<bool> {
    let (parameters, keys) = verifier.split_once('$')?;
    let (iterations, salt) = parameters.split_once(':')?;
    let (stored_key, server_key) = keys.split_once(':')?;
    let iterations = iterations
        .parse::<NonZeroU32>()
        .ok()
        .filter(|count| count.get() <= MOST_ITERATIONS)?;
    let salt = BASE64_STANDARD.decode(salt).ok()?;

    let mut salted = [0; digest::SHA256_OUTPUT_LEN];
    pbkdf2::derive(
        pbkdf2::PBKDF2_HMAC_SHA256,
        iterations,
        &salt,
        &password.prepared(),
        &mut salted,
    );
    let key = hmac::Key::new(hmac::HMAC_SHA256, &salted);
    let stored = digest::digest(&digest::SHA256, hmac::sign(&key, b"Client Key").as_ref());
    let server = hmac::sign(&key, b"Server Key");
    Some(
        BASE64_STANDARD.encode(stored) == stored_key
            && BASE64_STANDARD.encode(server) == server_key,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verifier_matches_its_own_password_alone() {
        // The ligature and the no-break space change under SASLprep; the last one is not UTF-8.
        for text in [
            "pencil".as_bytes(),
            "\u{fb01}ne\u{a0}day".as_bytes(),
            b"\xff\xfe",
        ] {
            let stored = StoredPassword::new(Password::new(text).verifier());
            assert!(stored.matches("any", &Password::new(text)));
            assert!(!stored.matches("any", &Password::new("other")));
        }
    }

    #[test]
    fn an_md5_hash_is_salted_with_the_role() {
        let hash = md5(b"secret", "app");
        let stored = StoredPassword::new(&hash);
        assert!(stored.matches("app", &Password::new("secret")));
        assert!(!stored.matches("other", &Password::new("secret")));
        assert!(!stored.matches("app", &Password::new(hash)));
    }

    #[test]
    fn anything_else_is_the_password_itself() {
        assert!(StoredPassword::new("md5-is-old").matches("app", &Password::new("md5-is-old")));
        assert!(!StoredPassword::new("one").matches("app", &Password::new("two")));
    }

    #[test]
    fn a_malformed_or_costly_verifier_matches_nothing() {
        for rest in [
            "",
            "0:c2FsdA==$a:b",
            "4096:!$a:b",
            "4000000000:c2FsdA==$a:b",
        ] {
            assert!(
                !StoredPassword::new(format!("SCRAM-SHA-256${rest}"))
                    .matches("app", &Password::new("x"))
            );
        }
    }

    #[test]
    fn debug_output_hides_both() {
        assert!(
            !format!("{:?}", (Password::new("abc"), StoredPassword::new("abc"))).contains("abc")
        );
    }
}
