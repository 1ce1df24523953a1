//! The runner as an agent. One message from a known sender becomes one command to the service, and the reply is
//! worded from that command's result alone.

mod command;
mod handover;
mod lists;
pub mod package;
mod report;

use serde::Serialize;
use serde_json::{Value, json};

pub use command::Incoming;
pub use report::{Closing, Report};

use self::command::Command;
use crate::runner::Begun;
use crate::service::{Caller, Error, Service};
use crate::store::Filter;

const MOST_LISTED: u32 = 50;

pub const FORMS: &str = r#"This agent handles only these messages:
  processes                what you may start
  start PROCESS: WORDS     starts a run; the colon and the words are optional, and before them may come
                           carry KEY="WORDS", carry KEY=@FILE, cast ROLE=NAME, subject "S", budget "5 USD",
                           account NAME, driver NAME
  runs                     your latest runs
  inbox                    what waits on you
  run ID: status           where a run stands, and each message that would move it
  run ID: account          its report to its owner
  run ID: record           all that happened in it
  run ID: continue         carries it on after a crash, or when a timer is due
  run ID ask ASK: MESSAGE  an answer, such as `yes`, `changes: WORDS` or `reject: WORDS`
  run ID: MESSAGE          any other message to a run; `run ID phase NAME:` names a phase
  drive ID                 takes one turn at a run that this agent's platform hands over
"#;

/// What a command came to.
pub enum Handled {
    /// It went to a run, of which a [`Report`] is the reply.
    Run(Begun),
    Told(Reply),
}

/// A reply for a reader, and the same for a program.
pub struct Reply {
    pub text: String,
    pub data: Value,
}

impl Reply {
    fn new(text: String, data: impl Serialize) -> Result<Self, Error> {
        Ok(Self { text, data: serde_json::to_value(data)? })
    }

    /// It has the mark of a holder's refusal, so that another runner cannot take it for a delivery.
    pub fn refusal(why: &str) -> Self {
        Self { text: format!("[aproc: refused] {}\n", crate::record::quoted(why)), data: json!({"refused": why}) }
    }
}

/// What the sender may not do, or did not say properly, is a reply and no error.
pub async fn handle(service: &Service, caller: &Caller, message: Incoming) -> Result<Handled, Error> {
    let key = message.id.clone();
    let command = match Command::of(message) {
        Ok(command) => command,
        Err(why) => {
            let Reply { text, data } = Reply::refusal(&why);
            return Ok(Handled::Told(Reply { text: format!("{text}\n{FORMS}"), data }));
        }
    };
    match obey(service, caller, command, key.as_deref()).await {
        Ok(Handled::Run(Begun { refused: Some(why), .. })) => Ok(Handled::Told(Reply::refusal(&why))),
        Err(error @ (Error::Failed(_) | Error::Unidentified(_) | Error::TooMany(_))) => Err(error),
        Err(refusal) => Ok(Handled::Told(Reply::refusal(&refusal.to_string()))),
        handled => handled,
    }
}

async fn obey(service: &Service, caller: &Caller, command: Command, key: Option<&str>) -> Result<Handled, Error> {
    let reply = match command {
        Command::Start(request) => return service.start(caller, *request, key).await.map(Handled::Run),
        Command::Say(run, say) => return service.send(caller, run, say, key).await.map(Handled::Run),
        Command::Continue(run) => return service.carry_on(caller, run).await.map(Handled::Run),
        Command::Status(run) => return service.sight(caller, run).map(|_| Handled::Run(Begun::at(run))),
        Command::Drive(run) => handover::drive(service, caller, run).await,
        Command::Processes => lists::processes(service.processes(caller)?),
        Command::Runs => lists::runs(service.runs(caller, Filter { most: MOST_LISTED, ..Filter::default() }).await?),
        Command::Inbox => lists::inbox(service.inbox(caller, None, MOST_LISTED).await?),
        Command::Account(run) => {
            let account = service.account(caller, run).await?;
            Reply::new(account.clone(), json!({"run": run, "account": account}))
        }
        Command::Record(run) => {
            let record = service.record(caller, run).await?.0.text();
            Reply::new(record.clone(), json!({"run": run, "record": record}))
        }
    };
    reply.map(Handled::Told)
}
