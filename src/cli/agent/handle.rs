//! `aproc agent handle`: the one command that a host runs for each message.

use std::path::{Path, PathBuf};

use a2a::{JsonRpcRequest, JsonRpcResponse, Message, Part, PartContent, Role, SendMessageResponse, Task};
use serde::Deserialize as _;
use serde_json::json;

use crate::agent::{self, Closing, Handled, Incoming, Reply, Report};
use crate::cli::runs::{self, Attachment, Speaker, Venue};
use crate::cli::{Exit, Failure, print};
use crate::client::{Address, Client};
use crate::files::{self, ReadError};
use crate::report::{json, printable};
use crate::runner::Status;
use crate::service::Service;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The message, as one argument [default: standard input]
    message: Option<String>,
    /// The message's id; the same message with the same id is not acted on twice
    #[arg(long)]
    id: Option<String>,
    /// A file that came with the message
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Print the reply as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    venue: Venue,
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    let (server, files) = (args.venue.server_for(&args.speaker)?, runs::attachments(&args.attach)?);
    let text = args.message.map_or_else(|| files::read_stream(std::io::stdin(), Path::new("standard input")), Ok)?;
    let message = Incoming { id: Some(args.id.unwrap_or_else(a2a::new_message_id)), text, ..Incoming::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let Reply { text, data } = match server {
        Some(address) => runtime.block_on(through(address, message, files)),
        None => runtime.block_on(here(args.venue.place.workspace()?, &args.speaker, message, files)),
    }?;
    print(if args.json { json::to_text(&data)? } else { text.lines().map(|line| printable(line) + "\n").collect() })?;
    Ok(match Status::deserialize(&data) {
        _ if data.get("refused").is_some() => Exit::Failed,
        Ok(status) => runs::exit(&status),
        // A turn at a platform's run has no status.
        Err(_) if data["is_closed"] == false => Exit::Waiting,
        Err(_) if data["outcome"] == "abandoned" => Exit::Failed,
        Err(_) => Exit::Clean,
    })
}

fn reply(report: &Report) -> Result<Reply, Failure> {
    Ok(Reply { text: report.text(), data: serde_json::to_value(report)? })
}

async fn here(
    workspace: Workspace,
    speaker: &Speaker,
    said: Incoming,
    files: Vec<Attachment>,
) -> Result<Reply, Failure> {
    let sender = speaker.sender(&workspace)?;
    let service = Service::open(workspace).await?;
    let (caller, pieces) = (service.local_caller(sender), service.pieces());
    let said = Incoming { files: pieces.keep_files(files)?, ..said };
    let handled = runs::unless_interrupted(async {
        let begun = match agent::handle(&service, &caller, said).await? {
            Handled::Told(reply) => return Ok(reply),
            Handled::Run(begun) => begun,
        };
        // The first try may have been cut off with work out.
        if begun.repeated {
            service.runner().carry_on(begun.run).await?;
        }
        service.runner().wind_down().await?;
        reply(&Report::of(&service, &caller, begun, |piece| pieces.path(piece.digest)).await?)
    });
    let handled = handled.await;
    service.runner().stop().await;
    let why = "interrupted; nothing recorded is lost, and the same message with the same --id carries on";
    handled?.unwrap_or_else(|| Err(Failure::new(Exit::Waiting, why)))
}

/// The server's agent reads the message, so that the reply is the same as over A2A.
async fn through(address: Address, said: Incoming, files: Vec<Attachment>) -> Result<Reply, Failure> {
    let mut parts = vec![Part::text(said.text)];
    for (name, path) in files {
        let bytes = std::fs::read(&path).map_err(|error| ReadError::other(&path, error))?;
        parts.push(Part::raw(bytes).with_filename(name.as_str()));
    }
    let message = Message { message_id: said.id.unwrap_or_default(), ..Message::new(Role::User, parts) };
    let request = JsonRpcRequest::new(1.into(), a2a::methods::SEND_MESSAGE, Some(json!({ "message": message })));
    let version = [(a2a::SVC_PARAM_VERSION, a2a::VERSION)];
    let JsonRpcResponse { result, error, .. } =
        Client::from_environment(address)?.post_to("a2a", &version, &request).await?;
    if let Some(error) = error {
        return Err(Failure::unusable(error.message));
    }
    match serde_json::from_value(result.unwrap_or_default())? {
        SendMessageResponse::Message(message) => read(Some(message)),
        SendMessageResponse::Task(Task { status, artifacts, .. }) => {
            let text = |id: &str| {
                let artifact = artifacts.iter().flatten().find(|artifact| artifact.artifact_id == id)?;
                artifact.parts.first()?.as_text().map(str::to_owned)
            };
            let closing = text("account").map(|account| Closing { account, record: text("record"), kept: Vec::new() });
            reply(&Report { answered: serde_json::from_value(read(status.message)?.data)?, closing })
        }
    }
}

fn read(message: Option<Message>) -> Result<Reply, Failure> {
    let parts: Vec<_> = message.into_iter().flat_map(|message| message.parts).map(|part| part.content).collect();
    match <[_; 2]>::try_from(parts) {
        Ok([PartContent::Text(text), PartContent::Data(data)]) => Ok(Reply { text, data }),
        _ => Err(Failure::unusable("the server does not answer as aproc's agent does")),
    }
}
