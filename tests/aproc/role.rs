//! `aproc role`.
