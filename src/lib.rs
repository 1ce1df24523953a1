//! A toolchain for the Agent Processes language. `docs/architecture.md` is the map.

pub mod digest;
pub mod plan;
