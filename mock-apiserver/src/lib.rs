//! x

#[doc(hidden)]
pub mod controllers;
