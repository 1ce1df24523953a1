//! A toolchain for the Agent Processes language. `docs/architecture.md` is the map.

pub mod assist;
pub mod author;
pub mod check;
pub mod cli;
pub mod diagnostic;
pub mod digest;
pub mod files;
pub mod ir;
pub mod library;
pub mod message;
pub mod money;
pub mod plan;
pub mod report;
pub mod settings;
pub mod syntax;

#[cfg(feature = "lsp")]
pub mod lsp;

#[cfg(feature = "runner")]
pub mod engine;
#[cfg(feature = "runner")]
pub mod event;
#[cfg(feature = "runner")]
pub mod holder;
#[cfg(feature = "runner")]
mod lock;
#[cfg(feature = "runner")]
pub mod record;
#[cfg(feature = "runner")]
pub mod runner;
#[cfg(feature = "runner")]
pub mod store;
#[cfg(feature = "runner")]
pub mod suite;
#[cfg(feature = "runner")]
pub mod workspace;

#[cfg(feature = "server")]
pub mod agent;
#[cfg(feature = "server")]
pub mod client;
#[cfg(feature = "server")]
pub mod driver;
#[cfg(feature = "server")]
pub mod serve;
#[cfg(feature = "server")]
pub mod service;
