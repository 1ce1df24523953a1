//! `aproc graph`.
