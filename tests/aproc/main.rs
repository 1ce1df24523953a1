//! The integration tests: one binary, with a module for each feature.

mod adopt;
mod catalog;
mod check;
mod check_ci;
mod check_corpus;
mod check_files;
mod check_fix;
mod check_form;
mod check_library;
mod check_mutations;
mod check_plan;
mod check_prose;
mod check_real_documents;
mod check_rules;
mod check_scale;
mod check_settings;
mod check_slips;
mod check_values;
mod check_variants;
mod diff;
#[cfg(feature = "lsp")]
mod editing;
mod explain;
mod flow;
mod fmt;
mod fmt_command;
mod graph;
#[cfg(feature = "runner")]
mod init;
mod ir;
mod layers;
mod manual;
mod role;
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
mod holding;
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

#[cfg(feature = "server")]
mod serving;
