//! The sidecar as a process, under the role that the operator gives it, with a stand-in for Scylla.

mod world;

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use self::world::{PROGRAM, World};

const FIRST: &str = "db-dc-a-0";
const SECOND: &str = "db-dc-a-1";

/// What Scylla did on a disk, and what was asked of it.
fn calls(node: &Path) -> Vec<String> {
    fs::read_to_string(node.join("calls"))
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect()
}

fn has_called(world: &World, member: &str, call: &str) -> bool {
    calls(&world.node(member))
        .iter()
        .any(|made| made.contains(call))
}

fn assert_one_ring_of(world: &World, members: &[&str]) {
    let nodes = world.nodes();
    let mut addresses: Vec<_> = members.iter().map(|member| world.address(member)).collect();
    addresses.sort();
    assert_eq!(nodes.keys().cloned().collect::<Vec<_>>(), addresses);
    let ring = &nodes[&addresses[0]]["ring"];
    assert!(
        nodes
            .values()
            .all(|node| node["ring"] == *ring && node["status"] == "NORMAL"),
        "{nodes:#?}"
    );
}

#[test]
fn the_installed_copy_runs() {
    let folder = tempfile::tempdir().unwrap();
    assert!(
        Command::new(PROGRAM)
            .arg("install-sidecar")
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let help = Command::new(folder.path().join("understudy-operator"))
        .args(["sidecar", "--help"])
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&help.stdout).contains("/docker-entrypoint.py"));

    let refused = Command::new(PROGRAM)
        .arg("install-sidecar")
        .arg(folder.path().join("missing"))
        .output()
        .unwrap();
    assert!(
        !refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("missing")
    );
}

#[test]
fn racks_that_start_together_form_one_ring() {
    let world = World::running(&[("a", 2), ("b", 1), ("c", 1)]);
    let members = [FIRST, SECOND, "db-dc-b-0", "db-dc-c-0"];
    assert_one_ring_of(&world, &members);
    for (member, rack) in members.into_iter().zip(["a", "a", "b", "c"]) {
        let address = world.address(member);
        let node = &world.nodes()[&address];
        assert_eq!(
            [&node["cluster"], &node["dc"], &node["rack"]],
            ["db", "dc", rack]
        );
        assert_eq!(node["flags"]["broadcast_rpc_address"], address);
        assert_eq!(
            [&node["flags"]["alternator_port"], &node["flags"]["smp"]],
            [8000, 2]
        );
        assert_eq!(calls(&world.node(member)), ["bootstrap"]);
    }
}

#[test]
fn members_join_one_at_a_time_and_are_ready_only_afterwards() {
    let mut world = World::running(&[("a", 1)]);
    let hold = world.hold("bootstrap");
    world.resize(&[("a", 2)]);
    world.until("the second member streams", |world| {
        has_called(world, SECOND, "bootstrap")
    });
    assert!(
        world.probe_says(SECOND, "/readyz", "not in the ring")
            && world.probe_says(SECOND, "/healthz", " 200 ")
    );

    world.resize(&[("a", 2), ("b", 1), ("c", 1)]);
    for waiting in ["db-dc-b-0", "db-dc-c-0"] {
        world.until("it waits its turn", |world| {
            world.probe_says(waiting, "/readyz", "db-dc-a-1 is joining")
        });
    }
    world.resize(&[("a", 2), ("b", 1), ("c", 0)]);
    world.until("the member that never ran is gone", |world| {
        world.get("services/db-dc-c-0").is_null()
    });
    fs::remove_file(hold).unwrap();
    world.await_ready(&[("a", 2), ("b", 1), ("c", 0)]);
    assert_one_ring_of(&world, &[FIRST, SECOND, "db-dc-b-0"]);
}

#[test]
fn the_founders_successor_takes_over_its_address_even_if_it_is_interrupted() {
    let mut world = World::running(&[("a", 2)]);
    let old_address = world.address(FIRST);
    let old_node = world.node(FIRST);
    let hold = world.hold("bootstrap");
    world.label(FIRST, "scylla/replace", Some(""));
    world.until("the successor streams", |world| {
        world.node(FIRST) != old_node && has_called(world, FIRST, "bootstrap")
    });
    assert!(world.signal(FIRST, Signal::TERM).success());
    fs::remove_file(hold).unwrap();
    world.await_ready(&[("a", 2)]);

    assert_one_ring_of(&world, &[FIRST, SECOND]);
    let flags = &world.nodes()[&world.address(FIRST)]["flags"];
    assert_eq!(flags["replace_address_first_boot"], old_address);
    assert_eq!(flags["seeds"], world.address(SECOND));
    assert!(!has_called(&world, FIRST, "refused"));
}

#[test]
fn the_successor_of_a_member_that_never_joined_joins_as_a_new_one() {
    let mut world = World::running(&[("a", 1)]);
    let hold = world.hold("bootstrap");
    world.resize(&[("a", 2)]);
    world.until("the second member streams", |world| {
        has_called(world, SECOND, "bootstrap")
    });
    let old_node = world.node(SECOND);
    world.label(SECOND, "scylla/replace", Some(""));
    world.until("its successor streams", |world| {
        world.node(SECOND) != old_node && has_called(world, SECOND, "bootstrap")
    });
    fs::remove_file(hold).unwrap();
    world.await_ready(&[("a", 2)]);
    assert_one_ring_of(&world, &[FIRST, SECOND]);
}

#[test]
fn a_member_says_that_it_left_only_when_its_data_is_handed_over() {
    let mut world = World::running(&[("a", 2)]);
    let node = world.node(SECOND);
    let hold = world.hold("decommission");
    world.resize(&[("a", 1)]);
    let is_leaving = |world: &World| world.nodes()[&world.address(SECOND)]["status"] == "LEAVING";
    world.until("the member streams", is_leaving);
    assert!(world.signal(SECOND, Signal::TERM).success());
    world.until("it streams again", |world| {
        calls(&node).len() == 4 && is_leaving(world)
    });
    assert_eq!(
        world.get("services/db-dc-a-1")["metadata"]["labels"]["scylla/decommissioned"],
        "false"
    );

    fs::remove_file(hold).unwrap();
    world.await_ready(&[("a", 1)]);
    assert_one_ring_of(&world, &[FIRST]);
    assert_eq!(
        calls(&node)[..4],
        ["bootstrap", "decommission", "SIGTERM", "decommission"]
    );
    assert_eq!(
        fs::read_to_string(node.join("disk/understudy-ring-state")).unwrap(),
        "left\n"
    );
}

#[test]
fn the_last_member_stays_when_scylla_refuses_to_let_it_go() {
    let mut world = World::running(&[("a", 1)]);
    world.resize(&[("a", 0)]);
    world.until("Scylla refuses", |world| {
        has_called(world, FIRST, "the last node cannot leave")
    });
    world.resize(&[("a", 2)]);
    world.await_ready(&[("a", 2)]);
    assert_one_ring_of(&world, &[FIRST, SECOND]);
}

#[test]
fn a_ring_that_was_stopped_whole_starts_again() {
    let mut world = World::running(&[("a", 2)]);
    for member in [FIRST, SECOND] {
        assert!(world.signal(member, Signal::TERM).success());
        assert_eq!(
            calls(&world.node(member)),
            ["bootstrap", "drain", "SIGTERM"]
        );
        world.delete(&format!("pods/{member}"));
    }
    world.until("both are back", |world| {
        [FIRST, SECOND]
            .iter()
            .all(|member| world.probe_says(member, "/readyz", " 200 "))
    });
    assert_one_ring_of(&world, &[FIRST, SECOND]);
    assert_eq!(calls(&world.node(FIRST)).len(), 3);
}

#[test]
fn a_founder_that_lost_its_disk_founds_no_second_ring() {
    let mut world = World::running(&[("a", 2)]);
    world.signal(FIRST, Signal::TERM);
    fs::remove_dir_all(world.node(FIRST)).unwrap();
    world.until("it asks to be replaced", |world| {
        world.probe_says(FIRST, "/readyz", "lost its data")
    });
    assert!(world.probe_says(FIRST, "/healthz", " 200 ") && calls(&world.node(FIRST)).is_empty());
}

#[test]
fn a_member_follows_its_service_through_maintenance_and_to_a_new_address() {
    let mut world = World::running(&[("a", 1)]);
    world.label(FIRST, "scylla/node-maintenance", Some(""));
    world.until("it is not ready", |world| {
        world.probe_says(FIRST, "/readyz", "maintenance")
    });

    let old_address = world.address(FIRST);
    world.delete("services/db-dc-a-0");
    world.until("it is ready at another address", |world| {
        !world.nodes().contains_key(&old_address) && world.probe_says(FIRST, "/readyz", " 200 ")
    });
    assert_one_ring_of(&world, &[FIRST]);
    assert_eq!(calls(&world.node(FIRST)), ["bootstrap", "drain", "SIGTERM"]);
}
