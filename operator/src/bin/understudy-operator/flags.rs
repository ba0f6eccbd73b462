//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use serde_json::{Map, Value, json};
use understudy_operator::Settings;

/// Runs Understudy's controllers against the cluster of KUBECONFIG, or the one that it runs in.
#[derive(Parser)]
#[command(version)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The controllers to run, of restore, etcd-cluster, upgrade-backup, member-replacement,
    /// deletion and cluster-lifecycle [default: each one whose CRDs exist]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    controllers: Vec<String>,
    /// The namespaces to serve [default: all]
    #[arg(long, alias = "namespace", value_delimiter = ',', value_name = "NAME")]
    namespaces: Vec<String>,
    /// A YAML file of settings
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// One setting, which overrides the file
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Work only while holding a Lease, so that several replicas can run
    #[arg(long)]
    pub leader_elect: bool,
    /// The Lease's name
    #[arg(long, default_value = "understudy-operator", value_name = "NAME")]
    pub lease_name: String,
    /// The Lease's namespace [default: the client's]
    #[arg(long, value_name = "NAME")]
    pub lease_namespace: Option<String>,
    /// How long a dead leader is waited for
    #[arg(long, default_value_t = 15, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..))]
    pub lease_seconds: u16,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    pub health_address: SocketAddr,
    /// Where seed members fetch their backup
    #[arg(long, default_value = "127.0.0.1:19999", value_name = "ADDRESS")]
    pub backup_address: SocketAddr,
    /// The image that takes the backup before an upgrade [default: that of the cluster's etcd]
    #[arg(long, env = "IMAGE", value_name = "IMAGE")]
    etcd_image: Option<String>,
    /// The image that checks the disk before that backup [default: that of the cluster's etcd
    /// operator]
    #[arg(long, env = "OPERATOR_IMAGE", value_name = "IMAGE")]
    operator_image: Option<String>,
    /// How log lines are written
    #[arg(long, value_enum, default_value_t = LogFormat::Json)]
    pub log_format: LogFormat,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prints the CustomResourceDefinitions to install
    Crds {
        /// Print stand-ins for OpenShift's own instead, to try the upgrade backup on a cluster that
        /// is not OpenShift
        #[arg(long)]
        openshift: bool,
    },
    /// Runs Scylla as one member of a ring, inside Scylla's image
    Sidecar(Box<crate::sidecar::Flags>),
    /// Copies this program into a folder, from which a Scylla container runs it
    InstallSidecar { folder: PathBuf },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Json,
    Text,
}

/// What the flags and the settings file ask for.
pub struct Choice {
    pub settings: Settings,
    /// Whether the controllers were named. If not, each runs while its CRDs exist.
    pub names_controllers: bool,
}

impl Flags {
    /// The file's settings under those of the flags.
    pub fn choice(&self) -> Result<Choice> {
        let mut settings = Map::new();
        if let Some(path) = &self.settings {
            let text = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
            // Read as `Settings` first, for an error that has the line.
            serde_saphyr::from_str::<Option<Settings>>(&text)
                .with_context(|| path.display().to_string())?;
            settings = serde_saphyr::from_str::<Option<_>>(&text)?.unwrap_or_default();
        }
        for (key, image) in [
            ("etcdImage", &self.etcd_image),
            ("operatorImage", &self.operator_image),
        ] {
            settings.extend(image.as_ref().map(|image| (key.into(), json!(image))));
        }
        for pair in &self.set {
            let (key, value) = pair
                .split_once('=')
                .with_context(|| format!("--set {pair}: expected KEY=VALUE"))?;
            settings.insert(
                key.into(),
                serde_json::from_str(value).unwrap_or_else(|_| value.into()),
            );
        }
        for (key, names) in [
            ("controllers", &self.controllers),
            ("namespaces", &self.namespaces),
        ] {
            if !names.is_empty() {
                settings.insert(key.into(), json!(names));
            }
        }
        let names_controllers = settings.contains_key("controllers");
        let settings: Settings = serde_path_to_error::deserialize(Value::Object(settings))?;
        ensure!(
            !settings.controllers.is_empty(),
            "controllers: none is chosen"
        );
        Ok(Choice {
            settings,
            names_controllers,
        })
    }
}

#[cfg(test)]
mod tests {
    use understudy_operator::ControllerName;

    use super::*;

    fn settings(line: &str) -> Result<Settings> {
        Flags::parse_from(line.split(' '))
            .choice()
            .map(|choice| choice.settings)
    }

    #[test]
    fn flags_choose_controllers_and_namespaces() {
        let settings =
            settings("op --controllers deletion,restore --namespaces a --set concurrentSyncs=3")
                .unwrap();
        assert_eq!(
            settings.controllers,
            [ControllerName::Restore, ControllerName::Deletion].into()
        );
        assert_eq!(settings.namespaces, ["a".to_owned()].into());
    }

    #[test]
    fn controllers_count_as_named_only_if_a_flag_or_a_setting_names_them() {
        let named = |line: &str| {
            Flags::parse_from(line.split(' '))
                .choice()
                .unwrap()
                .names_controllers
        };
        let lines = [
            "op",
            "op --controllers deletion",
            r#"op --set controllers=["deletion"]"#,
        ];
        assert_eq!(lines.map(named), [false, true, true]);
    }

    #[test]
    fn a_bad_setting_is_named() {
        for (line, text) in [
            ("op --controllers restor", "unknown variant `restor`"),
            (
                "op --set syncPeriod=soon",
                "syncPeriod: \"soon\" is not a period",
            ),
            ("op --set sync=1s", "unknown field `sync`"),
            ("op --set controllers=[]", "none is chosen"),
            ("op --settings no-such-file.yaml", "no-such-file.yaml"),
        ] {
            let error = format!("{:#}", settings(line).unwrap_err());
            assert!(error.contains(text), "{line}: {error}");
        }
    }
}
