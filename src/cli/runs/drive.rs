//! Carries a run on this machine as far as it can go, asking at a terminal on the way.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, broadcast};

use super::backend::Backend as _;
use super::carry::{Manner, Say, is_due, unless_interrupted};
use super::local::{Local, tell};
use super::progress::Progress;
use super::prompt::Prompt;
use super::show::Commands;
use crate::cli::{Exit, Failure, note};
use crate::event::{Ask, AskKind, Content, Fact, RunId, Sender};
use crate::holder::Holders;
use crate::runner::{self, AskRef, Begun, Desk, Error, Observer, Runner, Status};

/// How often a prompt or `--wait` looks for what other processes have done.
const WAIT_POLL: Duration = Duration::from_millis(250);

pub fn drive(
    local: &Local,
    desk: Desk,
    me: Sender,
    manner: &Manner,
    begin: impl AsyncFnOnce(&Runner) -> Result<Begun, Error>,
) -> Result<(Begun, Status), Failure> {
    let workspace = &local.workspace;
    let (asked, shows_progress) = (Arc::new(Notify::new()), !manner.json);
    let given_work = Arc::new(Mutex::new(BTreeSet::new()));
    let (shown, commands) = (Arc::new(Mutex::new(Progress::default())), local.commands());
    let observer: Observer = Box::new({
        let (asked, given_work, shown, commands) = (asked.clone(), given_work.clone(), shown.clone(), commands.clone());
        move |run, event| {
            if shows_progress {
                _ = shown.lock().map(|mut shown| shown.show(run, event));
            }
            match &event.fact {
                Fact::Asked(ask) => {
                    if ask.kind == AskKind::Permission {
                        announce(run, ask, &commands);
                    }
                    asked.notify_one();
                }
                Fact::Sent(_) => _ = given_work.lock().map(|mut runs| runs.insert(run)),
                Fact::RunClosed(_) => _ = given_work.lock().map(|mut runs| runs.remove(&run)),
                _ => {}
            }
        }
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let runner = Runner::spawn(desk, Holders::of(workspace, &workspace.state_folder()), Some(observer));
        if shows_progress {
            tokio::spawn(relay(runner.progress().subscribe(), shown));
        }
        let carried = async {
            let begun = begin(&runner).await?;
            let prompt = (Prompt::is_wanted(manner) && begun.refused.is_none()).then(|| Prompt::new(me.name.clone()));
            let status =
                follow(&runner, begun.run, &me, prompt, &asked, manner.wait && begun.refused.is_none()).await?;
            Ok::<_, Error>((begun, status))
        };
        let outcome = unless_interrupted(carried).await?;
        runner.stop().await;
        let (exit, why) = match outcome {
            Some(Ok(outcome)) => return Ok(outcome),
            Some(Err(error)) => (Exit::Unusable, error.to_string()),
            None => (Exit::Waiting, "interrupted; nothing recorded is lost".into()),
        };
        let unfinished = given_work.lock().map(|runs| runs.clone()).unwrap_or_default();
        let carry_on: String = unfinished
            .iter()
            .map(|run| format!("\n`{}` carries run {run} on", commands.line(&["continue", &run.to_string()])))
            .collect();
        Err(Failure::new(exit, why + &carry_on))
    })
}

/// The command stays for a holder that asks permission, so it must say how another can answer.
fn announce(run: RunId, ask: &Ask, commands: &Commands) {
    note(&format!("  {} is asked: {}", ask.on, ask.question));
    let id = AskRef { run: Some(run), number: ask.ask };
    ask.choices
        .iter()
        .for_each(|choice| note(&format!("    {}", commands.answer(run, id, &choice.say, &ask.on.names))));
}

async fn relay(mut said: broadcast::Receiver<runner::Progress>, shown: Arc<Mutex<Progress>>) {
    loop {
        match said.recv().await {
            Ok(more) => _ = shown.lock().map(|mut shown| shown.relay(more)),
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}

async fn follow(
    runner: &Runner,
    run: RunId,
    me: &Sender,
    mut prompt: Option<Prompt>,
    asked: &Notify,
    wait: bool,
) -> Result<Status, Error> {
    loop {
        if prompt.is_some() || wait {
            let status = runner.call(move |desk| desk.status(run)).await?;
            let later = async || {
                tokio::time::sleep(WAIT_POLL).await;
                runner.call(move |desk| desk.status(run)).await
            };
            let answer = async |say: Say| {
                let content = Content::words(&say.content.words);
                tell(runner, run, me.clone(), say, content).await
            };
            if let Some(prompt) = &mut prompt
                && prompt.ask(&status, later, answer).await?
            {
                continue;
            }
            let is_due = wait && is_due(&status);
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
