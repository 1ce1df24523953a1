//! What `aproc catalog` works out.
