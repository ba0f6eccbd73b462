//! Two replicas of a command.

use rstest::rstest;

use crate::folder::{BINARY, Folder, Ran};

const HEAD: &str = "
description: The ConfigMap names the leader.
replicas: 2
given:
  - {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lock}, spec: {}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: leader}}
mocks: {audit-log: []}
never:
  - verb: update
    resource: configmaps
    cel: &is_stale request.body.data.identity != objects('leases')[0].spec.holderIdentity
steps:
";
const NAMES_THE_LEADER: &str = "
  - expect: configmap/leader
    cel: self.data.identity == objects('leases')[0].spec.holderIdentity
    within: 0s
";

fn understudy(term: u32, steps: &str, flags: &str) -> Ran {
    let folder = Folder::new()
        .with("elected.py", include_str!("elected.py"))
        .with("understudy.yaml", "operator: python3 -S elected.py")
        .with(
            "scenarios/a.yaml",
            format!("settings: {{term: {term}}}{HEAD}{steps}{NAMES_THE_LEADER}"),
        );
    let ran = folder.command(BINARY).args(flags.split(' ')).output();
    ran.unwrap().into()
}

#[rstest]
fn the_standby_takes_over_from_a_leader_that_crashes(#[values("virtual", "real")] time: &str) {
    let steps = "
  - {fault: crash, when: {verb: update, resource: configmaps}, fromStart: true}";
    understudy(4, steps, &format!("run --snapshots skip --time {time}")).exits(0);
}

#[test]
fn a_stalled_leader_may_give_up_long_before_its_lease_ends() {
    let steps = "
  - {fault: stall, when: {verb: update, resource: leases, skip: 2}, fromStart: true}
  - advance: 10m";
    let scenario = format!("settings: {{term: 60}}{HEAD}{steps}{NAMES_THE_LEADER}");
    Folder::new()
        .with(
            "elected.py",
            include_str!("elected.py").replace("0.75", "0.1"),
        )
        .with("understudy.yaml", "operator: python3 -S elected.py")
        .with("scenarios/a.yaml", scenario)
        .understudy("run")
        .exits(0);
}

#[test]
fn exploration_finds_the_write_of_a_stalled_leader() {
    understudy(240, "", "explore --time virtual")
        .says("the leader stalls past its Lease just before")
        .says("ends, having lost the lead")
        .says("- {fault: stall, when: {verb: update, resource: configmaps, name: leader}")
        .exits(1);
}

#[rstest]
#[case::takes_effect("", "that it never may", 1)]
#[case::is_refused(
    "  - {fault: conflict, when: {verb: update, resource: configmaps, cel: *is_stale}, fromStart: true}",
    "1 passed",
    0
)]
fn a_stalled_request_breaks_a_rule_only_if_it_takes_effect(
    #[case] refusal: &str,
    #[case] says: &str,
    #[case] code: i32,
) {
    let steps = format!(
        "  - {{fault: stall, when: {{verb: update, resource: configmaps}}, fromStart: true}}\n{refusal}"
    );
    let ran = understudy(240, &steps, "run --snapshots skip --time virtual");
    ran.says(says).exits(code);
}

#[test]
fn an_address_that_only_one_replica_has_is_refused() {
    let steps = "
  - patch: configmap/leader
    with: {data: {url: \"${mock('audit-log')}\"}}";
    understudy(240, steps, "run --time virtual")
        .says("each replica of a command has addresses of its own")
        .exits(1);
}
