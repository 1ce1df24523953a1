//! `aproc init`.
