//! What `aproc flow` works out.
