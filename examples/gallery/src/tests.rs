//! The same claims about each exhibit.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

use tempfile::TempDir;
use understudy_harness::Harness;

use crate::kit::{App, Cluster, controller};

/// Defines an exhibit's tests. `says` is a part of the report that names the broken promise.
macro_rules! exhibit {
    ($name:ident, says $says:literal) => {
        exhibit!($name, says $says, controller(crate::$name::flawed));
    };
    ($name:ident, says $says:literal, $flawed:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn the_flaw_passes_its_scenario_and_is_caught_and_kept_as_steps() {
                $flawed.assert(scenario(stringify!($name)));
                // The panic prints the story.
                let report = failure(|| $flawed.explore(scenario(stringify!($name))));
                assert!(report.contains($says), "{report}");

                for finding in report.split("keep it as steps\n").skip(1) {
                    let kept = paste(stringify!($name), finding);
                    let report = failure(|| $flawed.assert(kept.path()));
                    assert!(!report.contains("never fired"), "{report}");
                    controller(crate::$name::repaired).assert(kept.path());
                }
                assert!(report.contains("keep it as steps"), "{report}");
            }

            #[test]
            fn the_saved_plan_fails_again() {
                replay(&$flawed, stringify!($name), $says, 2);
            }

            #[test]
            #[ignore = "slow; ci/repeat runs it"]
            fn the_saved_plan_fails_on_a_hundred_replays() {
                replay(&$flawed, stringify!($name), $says, 100);
            }

            #[test]
            fn the_twin_raises_no_alarm() {
                controller(crate::$name::repaired).explore(scenario(stringify!($name)));
            }

            #[test]
            #[ignore = "slow; `ci/explore --gallery` runs it"]
            fn all_plans_of_two_faults_tell_the_flaw_from_its_twin() {
                let report = failure(|| $flawed.explore_to(scenario(stringify!($name)), 2, None));
                assert!(report.contains($says), "{report}");
                let twin = controller(crate::$name::repaired);
                twin.explore_to(scenario(stringify!($name)), 2, None);
            }
        }
    };
}

exhibit!(dropped_retry, says "app/a does not match");
exhibit!(early_finalizer, says "configmap/a exists");
exhibit!(early_status, says "configmap/a-config does not exist");
exhibit!(hot_loop, says "the operator is in a hot loop");
exhibit!(lost_spec, says "configmap/a does not exist");
exhibit!(missed_deletion, says "configmap/a exists", watching());
exhibit!(stale_claim, says "persistentvolumeclaim/a-data is deleted more often");
exhibit!(stale_leader, says "configmap/a-table does not match");
exhibit!(stale_result, says "this invariant does not hold");
exhibit!(twin_child, says "the number of configmaps is 2, not 1");
exhibit!(wrong_object, says "this invariant does not hold");

#[test]
fn a_saved_plan_passes_once_the_flaw_is_repaired() {
    controller(crate::lost_spec::repaired).assert_replay(saved_plan("lost_spec"));
}

fn watching() -> Harness {
    Harness::new(|world| crate::missed_deletion::flawed(Cluster::new(world.client()))).crd::<App>()
}

fn scenario(name: &str) -> String {
    format!("scenarios/{}.yaml", name.replace('_', "-"))
}

/// A folder with an exhibit's scenario, into which the steps of a finding are pasted where its
/// comments say.
fn paste(name: &str, finding: &str) -> TempDir {
    let text = fs::read_to_string(scenario(name)).unwrap();
    // The steps that go before each line, and those that follow the last.
    let mut added = vec![String::new(); text.lines().count() + 1];
    let mut place = 0;
    for line in finding.lines().take_while(|line| !line.is_empty()) {
        if let Some(step) = line.strip_prefix("  # before the step at ") {
            let (_, number) = step.trim_end_matches(", add").rsplit_once(':').unwrap();
            place = number.parse::<usize>().unwrap() - 1;
        } else if line == "  # after the last step, add" {
            place = added.len() - 1;
        } else if !line.contains("time to recover") {
            assert!(line.starts_with("  - "), "{line}");
            added[place] += &format!("{line}\n");
        }
    }
    let lines = added.iter().zip(text.lines().chain([""]));
    let pasted: Vec<_> = lines.map(|(added, line)| added.clone() + line).collect();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kept.yaml"), pasted.join("\n")).unwrap();
    folder
}

/// These files were written by `explore`, and stay as they are: every later release must read them.
fn saved_plan(name: &str) -> PathBuf {
    let path = PathBuf::from(format!("plans/{}.replay", name.replace('_', "-")));
    assert!(fs::exists(&path).unwrap(), "{} is missing", path.display());
    path
}

fn replay(flawed: &Harness, name: &str, says: &str, times: usize) {
    for _ in 0..times {
        let report = failure(|| flawed.assert_replay(saved_plan(name)));
        assert!(report.contains(says), "{report}");
    }
}

/// The report of a test that must fail.
fn failure(test: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(test))
        .expect_err("no failure was found")
        .downcast()
        .unwrap()
}
