//! The integration tests: one binary, with a module for each feature.

mod check;
mod check_corpus;
mod check_files;
mod check_plan;
mod check_real_documents;
mod check_scale;
mod check_slips;
mod check_values;
mod ir;
#[cfg(feature = "runner")]
mod site;
mod support;
