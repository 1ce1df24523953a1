//! `aproc role`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::processes::Processes;
use super::{Exit, Failure, print};
use crate::author::role::{self, View};
use crate::check::{Checked, FileKind, Flow};
use crate::diagnostic::wording::{listed, quote};
use crate::ir::Document;
use crate::report::{json, printable};

/// How many roles an error lists.
const MOST_LISTED: usize = 20;
/// The most to show of one process.
const MOST_BYTES: usize = 64 << 20;

#[derive(clap::Args)]
#[command(override_usage = "aproc role [OPTIONS] [PATH]... [ROLE]")]
pub struct Args {
    /// Files and folders [default: the current folder], and then a role. With no role, the roles are listed
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The role, so that every other argument is a path
    #[arg(long)]
    role: Option<String>,
    /// Print the views as JSON
    #[arg(long)]
    json: bool,
}

struct Seen {
    roles: Vec<String>,
    /// `None` when the process lacks the role.
    shown: Option<Shown>,
}

enum Shown {
    Text(String),
    Json(serde_json::Value),
}

#[derive(Serialize)]
struct Process<'a> {
    path: &'a str,
    id: Option<String>,
    version: Option<u32>,
    roles: &'a [View<'a>],
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let look = |paths: &[PathBuf], wanted: Option<&str>| {
        Processes::each(paths, |path, checked, document, flow| see(path, checked, (document, flow), wanted, args.json))
    };
    let has_role = |found: &Processes<Seen>| found.done.iter().any(|seen| seen.shown.is_some());
    let (found, wanted) = match args.paths.split_last() {
        Some((last, paths)) if args.role.is_none() && may_be_role(last, paths) => {
            let wanted = last.to_string_lossy();
            // A role may have the name of a folder, as `finance` may.
            match look(paths, Some(&wanted)) {
                found if has_role(&found) || !last.exists() => (found, Some(wanted.into_owned())),
                _ => (look(&args.paths, None), None),
            }
        }
        _ => (look(&args.paths, args.role.as_deref()), args.role.clone()),
    };
    let exit = found.report()?;
    if let Some(wanted) = wanted.filter(|_| !has_role(&found) && !found.done.is_empty()) {
        return Err(unknown(&wanted, args.role.is_none(), &found.done));
    }
    let (mut texts, mut values) = (Vec::new(), Vec::new());
    for shown in found.done.into_iter().filter_map(|seen| seen.shown) {
        match shown {
            Shown::Text(text) => texts.push(text),
            Shown::Json(value) => values.push(value),
        }
    }
    print(if args.json { json::to_text(&serde_json::json!({ "processes": values }))? } else { texts.join("\n") })?;
    Ok(exit)
}

fn may_be_role(last: &Path, before: &[PathBuf]) -> bool {
    FileKind::by_name(last).is_none() && !(before.is_empty() && last.exists())
}

fn see(
    path: &Path,
    checked: &Checked<'_>,
    (document, flow): (&Document<'_>, &Flow),
    wanted: Option<&str>,
    as_json: bool,
) -> Result<Seen, Failure> {
    let mut views = role::views(document, flow, checked.lines());
    let roles = views.iter().map(|view| view.role.clone()).collect();
    views.retain(|view| wanted.is_none_or(|wanted| view.is_called(wanted)));
    let path = path.to_string_lossy();
    if (as_json || wanted.is_some()) && views.iter().map(View::bulk).sum::<usize>() > MOST_BYTES {
        let message = format!("the views of {path} come to more than {} MiB; ask for one role", MOST_BYTES >> 20);
        return Err(Failure::unusable(message));
    }
    let shown = if views.is_empty() {
        None
    } else if as_json {
        let process = Process { path: &path, id: checked.id(), version: checked.version(), roles: &views };
        Some(Shown::Json(serde_json::to_value(process)?))
    } else {
        let name = document.header.name.unwrap_or_default().normalised();
        let body = if wanted.is_some() { views.iter().map(role::show).collect() } else { role::list(&views) };
        let warnings: String = views.iter().map(|view| role::warnings(&path, view)).collect();
        let gap = if warnings.is_empty() { "" } else { "\n" };
        Some(Shown::Text(format!("Process: {} ({})\n{body}{gap}{warnings}", printable(&name), printable(&path))))
    };
    Ok(Seen { roles, shown })
}

fn unknown(wanted: &str, may_be_path: bool, seen: &[Seen]) -> Failure {
    let roles: BTreeSet<_> = seen.iter().flat_map(|seen| &seen.roles).map(String::as_str).collect();
    let hint = match role::nearest(wanted, roles.iter().copied()) {
        Some(meant) => format!("did you mean {}?", quote(meant)),
        None => format!("the roles are {}", listed(roles.into_iter(), MOST_LISTED)),
    };
    let sought = if may_be_path { "role, file or folder" } else { "role" };
    Failure::unusable(format!("there is no {sought} called {}; {hint}", quote(wanted)))
}
