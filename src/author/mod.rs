//! Tools for those who write and keep documents. Each works on a checked document, a reference process included.

pub mod adopt;
pub mod catalog;
pub mod diff;
pub mod edit;
pub mod fix;
pub mod flow;
pub mod fmt;
pub mod graph;
mod phrases;
pub mod role;
