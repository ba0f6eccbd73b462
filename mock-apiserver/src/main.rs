//! The `mock-apiserver` binary.
fn main() {}
