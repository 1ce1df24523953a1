//! A toolchain for the Agent Processes language. `docs/architecture.md` is the map.

pub mod check;
pub mod cli;
pub mod diagnostic;
pub mod digest;
pub mod files;
pub mod ir;
pub mod plan;
pub mod report;
pub mod syntax;
