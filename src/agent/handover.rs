//! A run that a platform hands over. Which platform is the agent's own setting, and never the message's.

use super::Reply;
use crate::client::{Access, Client, Token};
use crate::driver::{self, Driver};
use crate::event::RunId;
use crate::service::{Caller, Error, Service};

const PLATFORM: &str = "APROC_PLATFORM";
const TOKEN: &str = "APROC_PLATFORM_TOKEN";

fn platform() -> Result<Client, String> {
    let set = |name| std::env::var(name).map_err(|_| format!("this agent drives for no platform: {name} is not set"));
    let address = set(PLATFORM)?.parse().map_err(|why| format!("{PLATFORM}: {why}"))?;
    let access = Token::new(&set(TOKEN)?, TOKEN).and_then(|token| Access::with(address, token));
    access.and_then(Client::new).map_err(|error| error.to_string())
}

/// Takes one turn at the run. The reply speaks of the platform's runs, which no narrower right here covers.
pub async fn drive(service: &Service, caller: &Caller, run: RunId) -> Result<Reply, Error> {
    service.admit(caller)?;
    if !caller.rights.may_start.contains("*") {
        return Err(Error::Forbidden("only a sender who may start `*` hands a run over".into()));
    }
    let folder = service.site().workspace.state_folder().join("driver");
    let mut driver = Driver::open(platform().map_err(Error::Conflict)?, &folder).map_err(told)?;
    let turn = driver.turn(run).await.map_err(told)?;
    let mut reply = Reply::new(turn.to_string(), &turn)?;
    if turn.has_setback() {
        reply.data["refused"] = "the platform did not take a decision, which is offered again next turn".into();
    }
    Ok(reply)
}

fn told(error: driver::Error) -> Error {
    let is_the_platforms = error.declines() || matches!(error, driver::Error::Platform(_));
    if is_the_platforms { Error::Conflict(error.to_string()) } else { Error::Failed(error.to_string()) }
}
