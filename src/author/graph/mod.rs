//! What `aproc graph` works out.
