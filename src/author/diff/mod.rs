//! What `aproc diff` works out.
