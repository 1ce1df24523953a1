//! Events → the hash chain, the record's text, the history and the account.

mod account;
mod chain;
mod close;
mod history;
mod text;

pub use account::{account, commitments};
pub use chain::{Break, Head, Record, pieces_in};
pub use close::{OwnerKey, SignedClose};
pub use history::{Commitment, History, Stint};
pub use text::{Lines, brief, quoted, render, took};
