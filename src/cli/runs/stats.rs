//! `aproc stats`.

use std::fmt::Write as _;

use jiff::SignedDuration;
use serde_json::json;

use super::local::failure;
use super::place::{Place, existing_desk};
use crate::cli::{Exit, Failure, print};
use crate::event::{RunId, spelling};
use crate::record::took;
use crate::report::{json, printable};
use crate::runner::ProcessStats;

#[derive(clap::Args)]
pub struct Args {
    /// A process's id, or one run's [default: every run]
    #[arg(value_name = "PROCESS|RUN")]
    of: Option<String>,
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let workspace = args.place.workspace()?;
    let wanted = |run: RunId, process: &str| args.of.as_ref().is_none_or(|of| of == process || *of == run.to_string());
    let processes = match existing_desk(&workspace)? {
        Some(mut desk) => desk.inspect(|desk| desk.stats(wanted)).map_err(failure)?,
        None => Vec::new(),
    };
    let text = match (&args.of, processes.is_empty()) {
        (Some(of), true) => {
            return Err(Failure::new(
                Exit::Unusable,
                format!("there is no run `{of}`, and no run of a process with that id"),
            ));
        }
        _ if args.json => json::to_text(&json!({ "processes": processes }))?,
        (None, true) => "no runs\n".into(),
        _ => processes.iter().map(table).collect::<Vec<_>>().join("\n"),
    };
    print(text).map(|()| Exit::Clean)
}

fn table(stats: &ProcessStats) -> String {
    let ProcessStats { runs, open, completed, goal_reached, abandoned, refused, send_backs, missed_bounds, .. } = stats;
    let time = |seconds| took(SignedDuration::from_secs_f64(seconds));
    let mut text = format!(
        "{}\n  runs: {runs} ({completed} completed, {goal_reached} of them with the goal reached; {abandoned} abandoned; {open} open; {refused} refused)\n",
        printable(&stats.process)
    );
    stats.mean_seconds.iter().for_each(|&mean| _ = writeln!(text, "  mean time to complete: {}", time(mean)));
    _ = writeln!(text, "  send-backs: {send_backs}\n  missed bounds: {missed_bounds}");
    stats
        .missed_deadlines
        .iter()
        .for_each(|(phase, count)| _ = writeln!(text, "  missed deadlines at {phase}: {count}"));
    stats
        .deviations
        .iter()
        .for_each(|edge| _ = writeln!(text, "  {} ({}): {}", edge.edge, spelling(&edge.direction), edge.taken));
    let rows = stats.phases.iter().map(|held| {
        let (mean, holder) = (held.total_seconds / f64::from(held.turns), printable(&held.holder).into_owned());
        [
            held.phase.to_string(),
            holder,
            held.turns.to_string(),
            time(mean),
            time(held.longest_seconds),
            time(held.total_seconds),
        ]
    });
    let rows: Vec<_> =
        [["phase", "holder", "turns", "mean", "longest", "total"].map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; 6] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in rows.iter().filter(|_| !stats.phases.is_empty()) {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
        _ = writeln!(text, "{}", cells.trim_end());
    }
    text
}
