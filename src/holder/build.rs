//! Makes the holder that an agent's entry describes.

use std::sync::Arc;

use super::acp::Acp;
use super::{Command, Holder, Jobs};
use crate::store::Pieces;
use crate::workspace::Backend;

/// What all of a runner's holders use.
pub struct Shared {
    pub jobs: Jobs,
    pub pieces: Pieces,
}

pub fn holder(backend: &Backend, shared: &Shared) -> Option<Arc<dyn Holder>> {
    let (jobs, pieces) = (shared.jobs.clone(), shared.pieces.clone());
    match backend {
        Backend::Command(program) => Some(Arc::new(Command { program: program.clone(), jobs, pieces })),
        Backend::Acp(program) => Some(Arc::new(Acp(Command { program: program.clone(), jobs, pieces }))),
        Backend::Http(_) | Backend::A2a(_) | Backend::Model(_) => None,
    }
}
