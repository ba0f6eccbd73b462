//! The `understudy` command, run as a user runs it, in a folder of its own.

mod access;
mod authoring;
mod bad_input;
mod clean_up;
mod documented_ids;
mod envtest;
mod folder;
mod given_cluster;
mod init;
mod manifests;
mod node_stand_ins;
mod nothing_dropped;
mod outside_operator;
mod replicas;
mod reports;
mod running;
mod saved_files;
mod signals;
mod tutorial;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod virtual_time;
