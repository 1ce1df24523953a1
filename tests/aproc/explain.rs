//! `aproc explain`.
