//! The server, driven as its users drive it.

mod access;
mod agent;
mod api;
mod client;
mod keeping;
mod pages;
mod platform;
pub mod server;
mod watch;
