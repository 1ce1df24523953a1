//! Makes the holder that an agent's entry describes.

use std::sync::Arc;

use super::a2a::A2a;
use super::acp::Acp;
use super::http::Http;
use super::model::Model;
use super::remote::Remote;
use super::{Command, Holder, Jobs};
use crate::plan::Name;
use crate::store::Pieces;
use crate::workspace::{Backend, Program, Workspace};

/// The holder of each agent that has an entry. Nothing is started or connected to until there is work.
pub fn holders<'a>(
    workspace: &'a Workspace,
    jobs: &'a Jobs,
    pieces: &'a Pieces,
) -> impl Iterator<Item = (Name, Arc<dyn Holder>)> {
    workspace.agents.iter().map(|(name, setup)| {
        let command =
            |program: &Program| Command { program: program.clone(), jobs: jobs.clone(), pieces: pieces.clone() };
        let remote = |endpoint| Remote::new(name, endpoint, pieces.clone(), workspace.fetchable.clone());
        let holder: Arc<dyn Holder> = match &setup.backend {
            Backend::Command(program) => Arc::new(command(program)),
            Backend::Acp(program) => Arc::new(Acp(command(program))),
            Backend::Http(endpoint) => Arc::new(Http(remote(endpoint))),
            Backend::A2a(endpoint) => Arc::new(A2a::new(remote(endpoint))),
            Backend::Model(model) => Arc::new(Model { remote: remote(&model.endpoint), model: model.clone() }),
        };
        (name.clone(), holder)
    })
}
