//! Runs small Python and shell programs under a supervisor.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[path = "."]
mod linux {
    mod isolation;
    mod network;
    mod processes;
    mod rest;
    mod run;
    mod signals;
    mod waits;
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[test]
fn other_platforms_are_told_why_there_is_no_virtual_time() {
    use understudy_supervisor::{Supervisor, Unavailable};

    assert!(matches!(Supervisor::probe(), Err(Unavailable::Platform)));
}
