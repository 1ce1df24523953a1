//! Files outlive a refused form. A browser cannot fill a file control again, so the page names what the server has.
//!
//! The name is sealed, since whoever could make one up could attach, and then read, any piece whose digest they knew.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signature, Signer as _, SigningKey};

use crate::event::Piece;

/// Opens the name of a control that keeps a file for the control named by the rest.
pub const PREFIX: &str = "kept:";

/// Lasts as long as the server runs. With no randomness there is none, and files must be chosen again.
static KEY: LazyLock<Option<SigningKey>> = LazyLock::new(|| {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).ok().map(|()| SigningKey::from_bytes(&seed))
});

pub fn token(piece: &Piece) -> String {
    let (Some(key), Ok(json)) = (&*KEY, serde_json::to_vec(piece)) else { return String::new() };
    URL_SAFE_NO_PAD.encode([&key.sign(&json).to_bytes()[..], &json].concat())
}

pub fn piece(token: &str) -> Option<Piece> {
    let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
    let (signature, json) = bytes.split_first_chunk()?;
    KEY.as_ref()?.verify_strict(json, &Signature::from_bytes(signature)).ok()?;
    serde_json::from_slice(json).ok()
}
