//! `aproc diff`.
