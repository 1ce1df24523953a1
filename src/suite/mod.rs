//! Test runs: the real engine on a virtual clock and a store in memory, with a test case in place of people.
//!
//! A [`Finder`] pairs each [`Case`] with its document. A [`Setting`] prepares that document, and
//! [`Setting::test`] plays the case and gives its [`Report`].

mod answer;
mod case;
mod courses;
mod coverage;
mod crew;
mod explorer;
mod find;
mod gather;
mod generate;
mod judge;
pub mod junit;
mod ran;
mod repin;
mod report;
mod script;
mod setting;
pub mod text;
mod trial;

pub use case::{Case, Unread};
pub use coverage::{Aim, Coverage};
pub use crew::Live;
pub use find::{Finder, Subject};
pub use gather::{Gathered, Suite, gather};
pub use generate::{Gap, Generated, generate};
pub use repin::{Pin, repin};
pub use report::{Problem, Report, Verdict};
pub use setting::Setting;

use crate::{files, runner, store, workspace};

/// What keeps tests from being run at all. A case that fails is a [`Report`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("interrupted; every holder that the test started has been stopped")]
    Interrupted,
    #[error(transparent)]
    Unreadable(#[from] files::ReadError),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error(transparent)]
    Runner(#[from] runner::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}
