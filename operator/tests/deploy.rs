//! The shipped manifests match the code, and the pods that the operator makes run.

mod sidecar;

use std::process::Command;

#[test]
fn the_shipped_crds_are_current() {
    let generated = Command::new(env!("CARGO_BIN_EXE_understudy-operator"))
        .arg("crds")
        .output()
        .unwrap();
    assert!(generated.status.success());
    let is_current = generated.stdout == include_bytes!("../deploy/crds.yaml");
    assert!(
        is_current,
        "operator/deploy/crds.yaml is out of date: run `just generate`"
    );
}
