//! Drives a run through a platform's record.
