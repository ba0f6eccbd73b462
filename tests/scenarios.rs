//! One test for each file under `scenarios/`.
//!
//! `UNDERSTUDY_CLUSTER=kind`, or the path of a kubeconfig, runs them on a real cluster.

use understudy_harness::TestRunner;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    TestRunner::new(understudy::harness(), "scenarios")
        .require_snapshots()
        .run()
}
