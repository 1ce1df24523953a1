//! The signed close of §13.5.1: the owner's attestation of every event, by its digest.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Record;
use crate::digest::Digest;
use crate::engine::Run;
use crate::event::Outcome;

const TAG: &str = "agent-process-close-v1";
const ALGORITHM: &str = "ed25519";

pub struct OwnerKey(pub SigningKey);

impl OwnerKey {
    /// The 32 bytes of the public key, in base64.
    pub fn public(&self) -> String {
        STANDARD.encode(self.0.verifying_key())
    }
}

#[derive(Serialize, Deserialize)]
pub struct SignedClose {
    #[serde(flatten)]
    subject: Subject,
    records: Vec<Digest>,
    produced_at: Timestamp,
    by: String,
    signatures: Vec<Signed>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Subject {
    format: String,
    role: String,
    act: String,
    process: ProcessVersion,
    run: String,
    outcome: Outcome,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ProcessVersion {
    id: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Signed {
    tag: String,
    by: String,
    sig: String,
    alg: String,
}

impl Subject {
    fn of(run: &Run) -> Option<Self> {
        let start = &run.state.start;
        Some(Self {
            format: TAG.into(),
            role: "process-owner".into(),
            act: "close".into(),
            process: ProcessVersion { id: start.process.clone(), version: start.version },
            run: format!("run {}", run.id),
            outcome: run.state.close.as_ref()?.outcome,
        })
    }
}

/// The tag, a newline, and the canonical JSON of every member but `signatures`, known or not.
fn signed_bytes(json: &[u8]) -> serde_json::Result<Vec<u8>> {
    let mut members: Map<String, Value> = serde_json::from_slice(json)?;
    members.remove("signatures");
    Ok([format!("{TAG}\n").into_bytes(), serde_json_canonicalizer::to_vec(&members)?].concat())
}

impl SignedClose {
    /// The close of a closed run, as JSON.
    pub fn of(run: &Run, lines: &[Vec<u8>], now: Timestamp, key: &OwnerKey) -> Option<String> {
        let records = lines.iter().map(Digest::of).collect();
        let mut close =
            Self { subject: Subject::of(run)?, records, produced_at: now, by: key.public(), signatures: Vec::new() };
        let signature = key.0.sign(&signed_bytes(&serde_json::to_vec(&close).ok()?).ok()?);
        close.signatures.push(Signed {
            tag: TAG.into(),
            by: key.public(),
            sig: STANDARD.encode(signature.to_bytes()),
            alg: ALGORITHM.into(),
        });
        serde_json::to_string_pretty(&close).ok()
    }

    /// The key that signed exactly this record, or what is wrong, worded to follow "its signed close".
    pub fn check(json: &[u8], record: &Record, run: Option<&Run>) -> Result<String, String> {
        let unreadable = |error| format!("cannot be read: {error}");
        let (close, bytes) =
            (serde_json::from_slice::<Self>(json).map_err(unreadable)?, signed_bytes(json).map_err(unreadable)?);
        let is_sound = |signed: &Signed| {
            let key = VerifyingKey::try_from(&STANDARD.decode(&signed.by).ok()?[..]).ok()?;
            key.verify_strict(&bytes, &Signature::from_slice(&STANDARD.decode(&signed.sig).ok()?).ok()?).ok()?;
            (signed.by == close.by && signed.tag == TAG && signed.alg == ALGORITHM).then_some(())
        };
        if close.signatures.is_empty() || !close.signatures.iter().all(|signed| is_sound(signed).is_some()) {
            return Err("has a signature that does not verify".into());
        }
        let differs = |index: &usize| close.records.get(*index).copied() != record.lines.get(*index).map(Digest::of);
        if let Some(index) = (0..close.records.len().max(record.lines.len())).find(differs) {
            return Err(format!("does not match from event {}: the record was changed after it was signed", index + 1));
        }
        if run.and_then(Subject::of) == Some(close.subject) {
            Ok(close.by)
        } else {
            Err("names another run, process or outcome".into())
        }
    }
}
