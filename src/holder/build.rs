//! Makes the holder that an agent's entry describes.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::acp::Acp;
use super::{Command, Holder, Jobs};
use crate::store::Pieces;
use crate::workspace::Backend;

/// What all of a runner's holders use.
pub struct Shared {
    pub jobs: Jobs,
    pub pieces: Pieces,
    /// One for each program that may be going at once.
    pub slots: Arc<Semaphore>,
}

pub fn holder(backend: &Backend, shared: &Shared) -> Option<Arc<dyn Holder>> {
    let (jobs, pieces, slots) = (shared.jobs.clone(), shared.pieces.clone(), shared.slots.clone());
    match backend {
        Backend::Command(program) => Some(Arc::new(Command { program: program.clone(), jobs, pieces, slots })),
        Backend::Acp(program) => Some(Arc::new(Acp(Command { program: program.clone(), jobs, pieces, slots }))),
        Backend::Http(_) | Backend::A2a(_) | Backend::Model(_) => None,
    }
}
