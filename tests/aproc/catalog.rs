//! `aproc catalog`.
