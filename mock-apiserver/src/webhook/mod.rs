//! Calling a webhook, for admission and for conversion.

mod answer;
mod client;
mod faults;
mod trust;
mod url;

pub(crate) use client::post;
