//! How runs behave, on a virtual clock and with no processes.

mod after_close;
mod bench;
mod budgets;
mod detours;
mod driven;
mod failures;
mod gates;
mod going_back;
mod graph;
mod holders;
mod inner_runs;
mod line;
mod random;
mod roles;
mod scale;
mod starting;
mod terms;
mod time;
