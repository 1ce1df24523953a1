//! Keeps an agent's key out of its progress, wherever the text is cut.

use std::sync::{Arc, Mutex, PoisonError};

use super::Exchange;
use crate::lock::locked;

pub const REMOVED: &str = "[credential removed]";

pub struct Veil {
    key: String,
    /// The end of the text so far, while it could be the start of the key.
    held: Mutex<String>,
    exchange: Arc<dyn Exchange>,
}

impl Veil {
    pub fn new(key: &str, exchange: Arc<dyn Exchange>) -> Self {
        Self { key: key.into(), held: Mutex::default(), exchange }
    }

    pub fn progress(&self, more: &str) {
        let mut held = locked(&self.held);
        let mut text = (std::mem::take(&mut *held) + more).replace(&self.key, REMOVED);
        let opens_key = |&at: &usize| text.get(at..).is_some_and(|end| self.key.starts_with(end));
        let settled = (text.len().saturating_sub(self.key.len())..text.len()).find(opens_key);
        *held = text.split_off(settled.unwrap_or(text.len()));
        self.exchange.progress(&text);
    }
}

impl Drop for Veil {
    fn drop(&mut self) {
        let held = self.held.get_mut().unwrap_or_else(PoisonError::into_inner);
        // A stream may have been cut inside the key.
        self.exchange.progress(if held.len() > self.key.len() / 4 { REMOVED } else { held });
    }
}
