//! What `aproc fmt` works out.
