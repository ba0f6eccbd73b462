//! Refuses a text that fits the type of its field, and that the rest of the scenario shows to be
//! misspelt.

use base64::prelude::*;

use super::{
    context::Context,
    shape::{Misfit, Shape, Type},
};

impl Context {
    /// Judges a text that is compared with a value of this shape.
    pub fn check_literal(&self, shape: &Shape, text: &str) -> Result<(), Misfit> {
        match shape.scalar().map(|scalar| scalar.of) {
            Some(Type::Base64) => self.check_encoded(text),
            Some(Type::Kind) => self.check_kind(text),
            Some(Type::Resource) => self.check_plural(text),
            _ => Ok(()),
        }
    }

    /// Refuses a Secret's plain value where base64 is stored. Some passwords, such as `changeme`,
    /// are valid base64 too.
    fn check_encoded(&self, text: &str) -> Result<(), Misfit> {
        let is_held = |bytes: &[u8]| self.secret_values.contains(bytes);
        // A Secret may also hold text or a key in base64, for the operator to decode.
        let is_meant =
            |decoded: Vec<u8>| decoded.len() >= 16 || is_held(&decoded) || decoded.is_ascii();
        if !is_held(text.as_bytes()) || BASE64_STANDARD.decode(text).is_ok_and(is_meant) {
            return Ok(());
        }
        Err(Misfit {
            cause: "the value is always base64, and this is a Secret's value in plain text".into(),
            help: Some("in CEL, compare `string(base64.decode(…))`".into()),
        })
    }

    /// Refuses kubectl's spelling of a known kind. An unknown one passes, since a reference may be
    /// to any kind.
    fn check_kind(&self, text: &str) -> Result<(), Misfit> {
        let is_doubtful = !text.contains(char::is_uppercase) && !self.written.contains(text);
        match self
            .kinds
            .resolve(text)
            .filter(|known| is_doubtful && known.kind != text)
        {
            Some(known) => Err(Misfit {
                cause: format!("no object's kind is `{text}`"),
                help: Some(format!("did you mean `{}`?", known.kind)),
            }),
            None => Ok(()),
        }
    }

    /// Refuses another spelling of a known plural. An unknown one passes, since a request may be
    /// for any resource.
    fn check_plural(&self, text: &str) -> Result<(), Misfit> {
        match self
            .kinds
            .meant_plural(text.split('/').next().unwrap_or(text))
        {
            Some(plural) if plural != text => Err(Misfit {
                cause: format!("no request's resource is `{text}`"),
                help: Some(format!("did you mean `{plural}`?")),
            }),
            _ => Ok(()),
        }
    }
}
