//! How the controllers are fitted to the cluster that they run in.

use jiff::tz::TimeZone;

use super::object::Kind;

/// What the controllers must know of their surroundings.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The objects whose controller the caller plays itself.
    pub scripted: Vec<Scripted>,
    /// Whether a real scheduler runs beside the stand-ins, and must be kept off their Nodes.
    pub has_real_scheduler: bool,
    /// The PEM of the authority that signed the server's certificate, if it has one.
    pub root_ca: Option<String>,
    /// The local zone of the controllers' machine, if that is not UTC.
    pub time_zone: Option<TimeZone>,
}

/// Objects that the controllers leave as the caller writes them, in every namespace.
///
/// It is heeded for Endpoints, the status and pods of a DaemonSet, the status and Jobs of a CronJob,
/// the status of a ResourceQuota, `kube-root-ca.crt` and a Node's `not-ready` taint. EndpointSlices
/// go by their Service's name.
#[derive(Clone, Debug)]
pub struct Scripted {
    /// The plural name of the resource.
    pub plural: String,
    /// The name of the object, or `None` for all.
    pub name: Option<String>,
}

impl Setup {
    pub(super) fn leaves_alone(&self, kind: &Kind, name: &str) -> bool {
        self.scripted.iter().any(|scripted| {
            scripted.plural == kind.plural && scripted.name.as_ref().is_none_or(|it| it == name)
        })
    }
}
