//! The integration tests: one binary, with a module for each feature.

mod check;
mod check_corpus;
mod check_files;
mod check_plan;
mod check_prose;
mod check_real_documents;
mod check_scale;
mod check_slips;
mod check_values;
mod ir;
mod layers;
mod manual;
#[cfg(feature = "runner")]
mod running;
#[cfg(feature = "runner")]
mod site;
#[cfg(feature = "runner")]
mod suite;
#[cfg(feature = "runner")]
mod suite_files;
#[cfg(feature = "runner")]
mod suite_real_documents;
mod support;

#[cfg(feature = "runner")]
mod examples;
#[cfg(feature = "runner")]
mod run_closing;
#[cfg(feature = "runner")]
mod run_crashes;
#[cfg(feature = "runner")]
mod run_errors;
#[cfg(feature = "runner")]
mod run_gates;
#[cfg(feature = "runner")]
mod run_graph;
#[cfg(feature = "runner")]
mod run_holders;
#[cfg(feature = "runner")]
mod run_real_documents;
#[cfg(feature = "runner")]
mod run_record;
#[cfg(feature = "runner")]
mod run_typed;
