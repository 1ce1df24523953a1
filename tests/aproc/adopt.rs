//! `aproc adopt`.
