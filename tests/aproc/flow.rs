//! `aproc flow`.
