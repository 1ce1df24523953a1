//! `aproc serve`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpSocket;
use tokio::signal::unix::{SignalKind, signal};

use super::runs::Place;
use super::{Exit, Failure, print};
use crate::holder::enclosing_job;
use crate::serve::{self, App, Options};
use crate::service::Service;
use crate::workspace::Workspace;

const BACKLOG: u32 = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; port 0 takes any that is free
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7377", value_parser = address)]
    listen: SocketAddr,
    /// Where people reach the server, such as https://aproc.example.com [default: the address listened on]
    #[arg(long, value_name = "URL", value_parser = origin)]
    public_url: Option<Url>,
    /// The most files that one request may bring, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 1024)]
    max_upload: u32,
    /// How long jobs that are out may take to finish once the server is told to stop
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    grace: u32,
    /// The least grave lines to log: error, warn or info
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: tracing::Level,
    #[command(flatten)]
    pub(super) place: Place,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.strip_prefix("localhost:").map_or(text.to_owned(), |port| format!("127.0.0.1:{port}"));
    text.parse().map_err(|_| "write an address and a port, such as 127.0.0.1:7377")
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.filter(|url| url.as_str() == url.origin().ascii_serialization() + "/")
        .ok_or("write a scheme and a host with no path, such as https://aproc.example.com")
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    let workspace = args.place.workspace_of(".".as_ref())?;
    if let Some(agent) = enclosing_job(&workspace.state_folder()) {
        return Err(Failure::unusable(format!("a server cannot be started from inside the job of {agent}")));
    } else if !args.listen.ip().is_loopback() && args.public_url.is_none() {
        return Err(Failure::unusable(format!(
            "{} can be reached from other machines, and the server speaks plain HTTP; put a TLS proxy before it, and \
             give the proxy's address as --public-url",
            args.listen
        )));
    }
    let log = tracing_subscriber::fmt().json().flatten_event(true).with_target(false).with_max_level(args.log);
    log.with_writer(std::io::stderr).log_internal_errors(false).init();
    // The usual soft limit of 1,024 is soon reached by connections and jobs together.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum.map(|most| most.min(65_536)), ..files });
    return_memory_soon();
    tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(serve(args, workspace))
}

/// Much that one thread allocates is freed by another. By default a busy server keeps a fifth of its memory unused.
fn return_memory_soon() {
    use mimalloc::{option_set, sys};
    option_set(sys::mi_option_purge_delay, 25);
    option_set(sys::mi_option_arena_purge_mult, 1);
    option_set(sys::mi_option_page_full_retain, 0);
    option_set(sys::mi_option_generic_collect, 500);
}

async fn serve(args: Args, workspace: Workspace) -> Result<Exit, Failure> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut told_to_stop = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    let socket = if args.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    let listener = (socket.set_reuseaddr(true).and_then(|()| socket.bind(args.listen)))
        .and_then(|()| socket.listen(BACKLOG))
        .map_err(|error| Failure::unusable(format!("cannot listen on {}: {error}", args.listen)))?;
    let local = format!("http://{}", listener.local_addr()?);
    let options = Options {
        public_url: args.public_url.map_or_else(|| local.parse(), Ok)?,
        most_uploaded: u64::from(args.max_upload) << 20,
    };
    let service = Service::open(workspace).await?;
    let app = App { service: service.clone(), options: Arc::new(options) };
    service.set_public_address(app.origin()).await?;
    service.keep().await?;
    tracing::info!(listen = local, public_url = app.origin(), "the server has started");
    print(format!("listening on {local}\n"))?;
    if !service.has_admin()? {
        print("Nobody is an admin yet. `aproc admin invite NAME --role admin` prints a link that signs one in.\n")?;
    }

    let serving = tokio::spawn(serve::serve(listener, app));
    let failure = tokio::select! {
        () = told_to_stop() => None,
        why = service.runner().stopped() => Some(why),
    };
    tracing::info!(why = failure.as_ref().map(ToString::to_string), "the server is stopping");
    service.close();
    let finished = async {
        let _ = serving.await;
        let _ = tokio::time::timeout(Duration::from_secs(args.grace.into()), service.runner().drain()).await;
    };
    tokio::select! {
        () = finished => {}
        () = told_to_stop() => {}
    }
    service.runner().stop().await;
    failure.map_or(Ok(Exit::Clean), |why| Err(why.into()))
}
