use understudy_harness::Harness;
use widgets::Widget;

fn harness() -> Harness {
    Harness::new(|world| widgets::run(world.client())).crd::<Widget>()
}

#[test]
fn scenarios_pass() {
    harness().assert("scenarios");
}

#[test]
fn no_single_fault_breaks_them() {
    harness().explore("scenarios");
}
