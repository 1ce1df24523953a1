//! Holders behind a protocol, and the line to a holder at work.

mod a2a;
pub mod acp;
mod http;
mod line;
mod mock;
mod model;
