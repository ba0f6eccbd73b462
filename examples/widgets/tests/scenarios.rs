use understudy_harness::Harness;
use widgets::Widget;

/// The operator's own binary, whatever it does.
fn binary() -> Harness {
    Harness::command(env!("CARGO_BIN_EXE_widgets")).crd::<Widget>()
}

/// The controller alone, which is faster and repeats exactly.
fn in_process() -> Harness {
    Harness::new(|world| widgets::run(world.client())).crd::<Widget>()
}

#[test]
fn scenarios_pass() {
    binary().assert("scenarios");
    in_process().assert("scenarios");
}

#[test]
fn scenarios_pass_as_the_operator_is_installed() {
    binary().manifests("deploy.yaml").assert("scenarios");
    in_process().manifests("deploy.yaml").assert("scenarios");
}

#[test]
fn no_single_fault_breaks_the_binary() {
    binary().explore("scenarios/recolour.yaml");
}

#[test]
fn no_single_fault_breaks_the_controller() {
    in_process().explore("scenarios");
}
