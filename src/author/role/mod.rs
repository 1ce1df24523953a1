//! What `aproc role` works out.
