//! What `aproc adopt` works out.
