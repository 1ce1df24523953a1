//! `aproc fmt`.
