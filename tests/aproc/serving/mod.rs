//! The server, driven as its users drive it.

mod access;
mod admin;
mod agent;
mod api;
mod client;
mod client_faults;
mod keeping;
mod pages;
mod platform;
pub mod server;
mod watch;
