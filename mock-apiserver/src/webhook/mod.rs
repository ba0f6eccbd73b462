//! Calling a webhook, for admission and for conversion.

mod client;
mod url;

pub(crate) use client::post;
