//! A stand-in's command line, as Go's `pflag` reads it. Any flag that is not listed is refused.

use std::{ffi::OsString, fmt::Display, str::FromStr};

use anyhow::{Result, anyhow, bail};

/// The flags that a program takes. Names are separated by white space, and `?` marks one that needs
/// no value.
pub struct Accepted {
    pub honoured: &'static str,
    /// Those that cannot change an answer.
    pub without_effect: &'static str,
}

impl Accepted {
    /// envtest looks in this for the flags that it may pass.
    pub fn help(&self, program: &str) -> String {
        let list = |names: &str| -> String {
            let names = names.split_whitespace();
            names
                .map(|name| format!("  --{}\n", name.trim_end_matches('?')))
                .collect()
        };
        format!(
            "Understudy's stand-in for {program}, as envtest starts it. It refuses any flag that is not listed.\n\n\
             Honoured:\n{}\nWithout effect:\n{}",
            list(self.honoured),
            list(self.without_effect)
        )
    }

    /// Whether a flag needs a value, if it is accepted.
    fn needs_value(&self, name: &str) -> Option<bool> {
        [self.honoured, self.without_effect, "help? version?"]
            .into_iter()
            .flat_map(str::split_whitespace)
            .find(|known| known.trim_end_matches('?') == name)
            .map(|known| known == name)
    }

    pub fn parse(&self, arguments: Vec<OsString>) -> Result<Flags> {
        let texts = arguments.into_iter().map(OsString::into_string);
        let texts: Result<Vec<_>, _> = texts.collect();
        let texts = texts.map_err(|text| anyhow!("{} is not UTF-8", text.display()))?;
        // envtest's older templates leave empty arguments.
        let mut texts = texts.into_iter().filter(|text| !text.is_empty());
        let (mut flags, mut refused) = (Vec::new(), Vec::new());
        while let Some(text) = texts.next() {
            let flag = match text.strip_prefix("--").or(text.strip_prefix('-')) {
                Some("h") => "help",
                Some(flag) => flag,
                // It may be the value of a refused flag.
                None if !refused.is_empty() => continue,
                None => bail!("`{text}` is not a flag"),
            };
            let (name, value) = flag
                .split_once('=')
                .map_or((flag, None), |(name, value)| (name, Some(value.to_owned())));
            let name = name.replace('_', "-");
            let value = match (self.needs_value(&name), value) {
                (None, _) => {
                    refused.push(format!("--{name}"));
                    continue;
                }
                (_, Some(value)) => value,
                (Some(false), None) => "true".into(),
                (Some(true), None) => texts
                    .next()
                    .ok_or_else(|| anyhow!("--{name} needs a value"))?,
            };
            flags.push((name, value));
        }
        if !refused.is_empty() {
            bail!("Understudy's stand-in cannot honour {}", refused.join(", "));
        }
        Ok(Flags(flags))
    }
}

pub struct Flags(Vec<(String, String)>);

impl Flags {
    /// Every value of a flag that may be repeated.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let given = self.0.iter().filter(move |(known, _)| known == name);
        given.map(|(_, value)| value.as_str())
    }

    /// The items of a flag that may be repeated and may hold commas.
    pub fn list<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let items = self.all(name).flat_map(|value| value.split(','));
        items.map(str::trim).filter(|item| !item.is_empty())
    }

    /// The last value, unless it is empty.
    pub fn text<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).last().filter(|value| !value.is_empty())
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &str| text.parse().map_err(|why| refuse(name, text, why));
        self.text(name).map(parse).transpose()
    }

    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        let parse = |text| boolean(text).ok_or_else(|| refuse(name, text, "it is not a boolean"));
        self.text(name).map(parse).transpose()
    }

    /// What `read` makes of the file that a flag names.
    pub fn file<T, E: Display>(
        name: &str,
        path: &str,
        read: impl FnOnce(String) -> Result<T, E>,
    ) -> Result<T> {
        let text = std::fs::read_to_string(path).map_err(|why| refuse(name, path, why))?;
        read(text).map_err(|why| refuse(name, path, why))
    }
}

/// Go's `strconv.ParseBool`.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

pub fn refuse(name: &str, value: &str, why: impl Display) -> anyhow::Error {
    anyhow!("Understudy's stand-in cannot honour --{name}={value}: {why}")
}
