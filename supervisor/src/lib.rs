//! Stands between an operator under test and the machine that it runs on.

mod own_cluster;

pub use own_cluster::OwnClusterHidden;
