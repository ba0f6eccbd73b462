//! The scheduler, kubelet and provisioner stand-ins, whose tests are the scenarios in
//! `tests/node-stand-ins`.

use crate::folder::{BINARY, Folder, Ran};

#[test]
fn their_scenarios_pass() {
    let scenarios = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/node-stand-ins");
    let output = Folder::new()
        .command(BINARY)
        .args([
            "run",
            "--operator",
            "none",
            "--snapshots",
            "skip",
            scenarios,
        ])
        .output();
    Ran::from(output.unwrap()).exits(0).says(" 0 skipped");
}
