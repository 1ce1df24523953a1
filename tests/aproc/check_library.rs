//! `aproc check`.
