//! Carries a run as far as it can go, asking at a terminal on the way, and then says where it stands.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::prompt::Prompt;
use super::{progress, show};
use crate::cli::{Exit, Failure, print, print_error};
use crate::engine::{Heard, Refusal};
use crate::event::{Fact, RunId, Sender};
use crate::holder::Holders;
use crate::record::{self, Commitment};
use crate::report::json;
use crate::runner::{Desk, Error, Observer, Receipt, RunState, Runner, Status, wording};
use crate::workspace::Workspace;

/// How often `--wait` looks for what other processes have done.
const WAIT_POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Manner {
    /// Print the run's status as JSON, and ask nothing
    #[arg(long)]
    json: bool,
    /// Stay for the run's timers: delays, embargoes, deadlines and ticks
    #[arg(long)]
    wait: bool,
}

/// What the command's own request came to.
#[derive(Serialize)]
pub struct Begun {
    #[serde(skip)]
    pub run: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commitments: Option<Vec<Commitment>>,
}

impl Begun {
    pub fn at(run: RunId) -> Self {
        Self { run, refused: None, note: None, joined: false, commitments: None }
    }

    pub async fn after(Receipt { run, heard }: Receipt, runner: &Runner) -> Result<Self, Error> {
        Ok(match heard {
            Err(refusal) => Self { refused: Some(refusal), ..Self::at(run) },
            Ok(Heard::Noted(note)) => Self { note: Some(note), ..Self::at(run) },
            Ok(Heard::Commitments) => {
                Self { commitments: Some(runner.call(move |desk| desk.commitments(run)).await?), ..Self::at(run) }
            }
            Ok(Heard::Done | Heard::Status | Heard::Link { .. }) => Self::at(run),
        })
    }

    /// What there is to tell the sender, other than a refusal.
    pub fn text(&self) -> String {
        let note = self.note.iter().map(|note| format!("note: {}\n", record::quoted(note)));
        note.chain(self.commitments.iter().map(|sends| format!("Committed:\n{}", record::commitments(sends)))).collect()
    }
}

pub fn drive(
    workspace: &Workspace,
    desk: Desk,
    me: Sender,
    manner: &Manner,
    begin: impl AsyncFnOnce(&Runner) -> Result<Begun, Error>,
) -> Result<Exit, Failure> {
    let (asked, shows_progress) = (Arc::new(Notify::new()), !manner.json);
    let given_work = Arc::new(Mutex::new(BTreeSet::new()));
    let mut shown = progress::Progress::default();
    let observer: Observer = Box::new({
        let (asked, given_work) = (asked.clone(), given_work.clone());
        move |run, event| {
            if shows_progress {
                shown.show(run, event);
            }
            match event.fact {
                Fact::Asked(_) => asked.notify_one(),
                Fact::Sent(_) => _ = given_work.lock().map(|mut runs| runs.insert(run)),
                Fact::RunClosed(_) => _ = given_work.lock().map(|mut runs| runs.remove(&run)),
                _ => {}
            }
        }
    });
    let at_a_terminal = !manner.json && io::stdin().is_terminal() && io::stdout().is_terminal();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (begun, mut status) = runtime.block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let runner = Runner::spawn(desk, Holders::of(workspace, &workspace.state_folder()), Some(observer));
        let carried = async {
            let begun = begin(&runner).await?;
            let prompt = (at_a_terminal && begun.refused.is_none()).then(|| Prompt::new(me.clone()));
            let status = follow(&runner, begun.run, prompt, &asked, manner.wait && begun.refused.is_none()).await?;
            Ok::<_, Error>((begun, status))
        };
        let outcome = tokio::select! {
            outcome = carried => Some(outcome),
            _ = interrupt.recv() => None,
            _ = terminate.recv() => None,
        };
        runner.stop().await;
        let (exit, why) = match outcome {
            Some(Ok(outcome)) => return Ok(outcome),
            Some(Err(error)) => (Exit::Unusable, error.to_string()),
            None => (Exit::Waiting, "interrupted; nothing recorded is lost".into()),
        };
        let command = show::commands(workspace);
        let unfinished = given_work.lock().map(|runs| runs.clone()).unwrap_or_default();
        let carry_on: String = unfinished
            .iter()
            .map(|run| format!("\n`{}` carries run {run} on", command(&["continue", &run.to_string()])))
            .collect();
        Err(Failure::new(exit, why + &carry_on))
    })?;
    show::add_commands(&mut status, workspace);
    report(&begun, &status, manner.json)
}

async fn follow(
    runner: &Runner,
    run: RunId,
    mut prompt: Option<Prompt>,
    asked: &Notify,
    wait: bool,
) -> Result<Status, Error> {
    loop {
        if prompt.is_some() || wait {
            let status = runner.call(move |desk| desk.status(run)).await?;
            if let Some(prompt) = &mut prompt
                && prompt.ask(runner, &status).await?
            {
                continue;
            }
            let is_due = wait && (status.wake.is_some() || status.state == RunState::Queued);
            tokio::select! {
                biased;
                () = asked.notified() => continue,
                idle = runner.idle(), if !is_due => idle?,
                () = tokio::time::sleep(WAIT_POLL), if is_due => {
                    runner.carry_on(run).await?;
                    continue;
                }
            }
            if wait && runner.call(move |desk| desk.status(run)).await?.wake.is_some() {
                continue;
            }
        }
        runner.wind_down().await?;
        return runner.call(move |desk| desk.status(run)).await;
    }
}

fn report(begun: &Begun, status: &Status, as_json: bool) -> Result<Exit, Failure> {
    #[derive(Serialize)]
    struct Both<'a> {
        #[serde(flatten)]
        status: &'a Status,
        #[serde(flatten)]
        begun: &'a Begun,
    }
    match &begun.refused {
        _ if as_json => print(json::to_text(&Both { status, begun })?)?,
        Some(refusal) => print_error(format!("the message was refused: {refusal}")),
        None if status.state == RunState::Refused => print_error(wording::status(status).trim_end()),
        None => print(begun.text() + &wording::status(status))?,
    }
    Ok(if begun.refused.is_some() { Exit::Failed } else { show::exit(status) })
}
