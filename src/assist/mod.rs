//! What an editor asks of a file, answered in spans. All of it works on a half-typed file.

mod complete;
mod glossary;
mod highlight;
mod hover;
mod layout;
mod mentions;
mod navigate;
mod outline;
mod prose;
mod rename;

use crate::library::{File, Library};

pub use complete::{Choice, ChoiceKind};
pub use highlight::{Colour, Patch, highlight};
pub use mentions::Thing;
pub use navigate::Place;
pub use outline::{Node, NodeKind, outline};
pub use rename::Edit;

/// One file of a library.
#[derive(Clone, Copy)]
pub struct View<'l, 'f> {
    pub library: &'l Library<'f>,
    pub index: usize,
}

impl<'f> View<'_, 'f> {
    pub fn file(self) -> &'f File {
        self.library.file(self.index)
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }
}
