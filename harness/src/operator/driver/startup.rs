//! Tells from an operator's requests when it has finished starting, so that the steps may go on.

use std::time::Duration;

use crate::model::{RequestSummary, election};

/// An operator that has made requests but opened no watch counts as started after this much
/// silence.
pub(super) const WITHOUT_WATCH: Duration = Duration::from_secs(2);

/// How long an operator may only ask for a Lease, beyond the time for which an earlier life holds
/// it.
const ELECTION: Duration = Duration::from_secs(30);

/// The furthest that a starting operator has come, judged by its requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contact {
    Nothing,
    Lease,
    Request,
    Watch,
}

/// A life that is still starting.
struct Starting {
    /// When the life began, or took the lead.
    since: Duration,
    contact: Contact,
    is_candidate: bool,
    /// The duration of the Lease that an earlier life held, until this one leads.
    predecessor: Option<Duration>,
}

/// How far a life is with its start.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Progress {
    /// It has sent nothing since it began at this time.
    Silent(Duration),
    /// It counts as started from this time on, unless it comes further before.
    UpAt(Duration),
}

/// The start of each life of one run. All times are the driver's.
pub(super) struct Startup {
    starting: Option<Starting>,
    /// The longest wait for an earlier life's Lease.
    longest_election: Duration,
    /// Whether the operator has connected in any of its lives.
    pub has_connected: bool,
    /// The duration of the Lease that the operator last held, in any of its lives.
    pub lease: Option<Duration>,
}

impl Startup {
    pub fn new(longest_election: Duration) -> Self {
        Self {
            starting: None,
            longest_election: longest_election.max(ELECTION),
            has_connected: false,
            lease: None,
        }
    }

    pub fn begin(&mut self, now: Duration) {
        self.starting = Some(Starting {
            since: now,
            contact: Contact::Nothing,
            is_candidate: false,
            predecessor: self.lease,
        });
    }

    /// Says that the life has started or ended.
    pub fn finish(&mut self) {
        self.starting = None;
    }

    pub fn note_request(&mut self, request: &RequestSummary) {
        self.has_connected = true;
        let Some(starting) = &mut self.starting else {
            return;
        };
        starting.is_candidate |= election::is_request(request);
        starting.contact = starting.contact.max(match request.verb.as_str() {
            _ if election::is_for_leases(request) => Contact::Lease,
            "watch" => Contact::Watch,
            _ => Contact::Request,
        });
    }

    /// Says that the operator has taken or renewed a Lease. Returns whether it thereby succeeded an
    /// earlier life.
    pub fn note_lead(&mut self, lease: Duration, now: Duration) -> bool {
        self.lease = Some(lease);
        let Some(starting) = &mut self.starting else {
            return false;
        };
        let has_succeeded = starting.predecessor.take().is_some();
        if has_succeeded {
            starting.since = now;
        }
        has_succeeded
    }

    /// `last_active` is the time of the last work other than polling and leader election.
    pub fn progress(&self, last_active: Duration) -> Progress {
        let Some(starting) = &self.starting else {
            return Progress::UpAt(Duration::ZERO);
        };
        Progress::UpAt(match (starting.contact, starting.predecessor) {
            (Contact::Nothing, _) => return Progress::Silent(starting.since),
            // A candidate may fill its caches before it leads, so its watches say nothing. It
            // counts the Lease's time from when it first sees it.
            (_, Some(lease)) if starting.is_candidate => {
                starting.since + (lease * 2 + ELECTION).min(self.longest_election)
            }
            (Contact::Lease, _) => starting.since + ELECTION,
            (Contact::Watch, None) => Duration::ZERO,
            (Contact::Request | Contact::Watch, _) => last_active + WITHOUT_WATCH,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(uri: &str) -> RequestSummary {
        RequestSummary::of_api(0, &http::Request::get(uri).body("".into()).unwrap())
    }

    #[test]
    fn a_successor_that_watches_is_not_up_before_it_leads() {
        let seconds = Duration::from_secs;
        let mut startup = Startup::new(seconds(300));
        startup.begin(seconds(0));
        assert!(!startup.note_lead(seconds(15), seconds(0)));

        startup.begin(seconds(100));
        assert_eq!(
            startup.progress(seconds(100)),
            Progress::Silent(seconds(100))
        );
        startup.note_request(&get("/api/v1/pods?watch=true"));
        startup.note_request(&get("/apis/coordination.k8s.io/v1/namespaces/a/leases/b"));
        assert_eq!(startup.progress(seconds(100)), Progress::UpAt(seconds(160)));
        assert!(startup.note_lead(seconds(15), seconds(116)));
        assert_eq!(startup.progress(seconds(116)), Progress::UpAt(seconds(0)));
    }
}
