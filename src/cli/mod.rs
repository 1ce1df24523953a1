//! The command line.

#[cfg(feature = "server")]
mod admin;
mod adopt;
#[cfg(feature = "server")]
mod agent;
mod catalog;
mod check;
mod diff;
#[cfg(feature = "server")]
mod drive;
mod explain;
mod flow;
mod fmt;
mod graph;
#[cfg(feature = "runner")]
mod init;
mod input;
mod ir;
mod library;
mod processes;
mod role;
#[cfg(feature = "runner")]
mod runs;
#[cfg(feature = "server")]
mod serve;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write as _};
use std::process::ExitCode;

use clap::{CommandFactory as _, Parser, Subcommand};

use crate::report::printable;

/// Check and run Agent Processes documents.
#[derive(Parser)]
#[command(name = "aproc", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find the mistakes in documents and test cases
    Check(check::Args),
    /// Print how a document or a test case is understood, as JSON
    Ir(ir::Args),
    /// Say what a rule is for, and how to repair a document that breaks it
    Explain(explain::Args),
    /// Lay documents out in the standard way
    Fmt(fmt::Args),
    /// Turn a reference process into a team's own
    Adopt(adopt::Args),
    /// Start a workspace with a process that runs
    #[cfg(feature = "runner")]
    Init(init::Args),
    /// Say whether a process can finish, what it can cost, and which gates guard each phase
    Flow(flow::Args),
    /// Say what changed in meaning, and fail if a gate was lost
    Diff(diff::Args),
    /// Show a process as one role sees it
    Role(role::Args),
    /// Draw a process
    Graph(graph::Args),
    /// List the processes of a library
    Catalog(catalog::Args),
    /// Serve an editor, over the Language Server Protocol on standard input and output
    #[cfg(feature = "lsp")]
    Lsp {
        /// Editors pass this, and it changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    #[cfg(feature = "runner")]
    #[command(flatten)]
    Runs(Box<runs::Command>),
    /// Serve the workspace: pages for people, an API for programs, and its runs kept going
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// Say who may use the server, and what for
    #[cfg(feature = "server")]
    Admin(admin::Args),
    /// Decide what is sent next in runs that a platform keeps and sends for
    #[cfg(feature = "server")]
    Drive(drive::Args),
    /// Be the runner as an agent, which handles each message with one command
    #[cfg(feature = "server")]
    Agent(agent::Args),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Nothing is wrong, or the run completed.
    Clean = 0,
    /// Errors were found, a message was refused, or the run was abandoned.
    Failed = 1,
    /// Bad usage, or a file that cannot be read.
    Unusable = 2,
    /// The run is waiting.
    Waiting = 3,
}

/// Why a command stopped. Any error converts with `?`, and gives [`Exit::Unusable`].
#[derive(Debug)]
pub struct Failure {
    exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string() }
    }

    fn unusable(message: impl Display) -> Self {
        Self::new(Exit::Unusable, message)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::unusable(error)
    }
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Check(args) => check::run(&args),
        Command::Ir(args) => ir::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Fmt(args) => fmt::run(&args),
        Command::Adopt(args) => adopt::run(&args),
        #[cfg(feature = "runner")]
        Command::Init(args) => init::run(&args),
        #[cfg(feature = "server")]
        Command::Drive(args) => drive::run(&args),
        Command::Flow(args) => flow::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Role(args) => role::run(&args),
        Command::Graph(args) => graph::run(&args),
        Command::Catalog(args) => catalog::run(&args),
        #[cfg(feature = "lsp")]
        Command::Lsp { .. } => crate::lsp::serve()
            .map(|is_orderly| if is_orderly { Exit::Clean } else { Exit::Failed })
            .map_err(Into::into),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "aproc", &mut script);
            print(script).map(|()| Exit::Clean)
        }
        #[cfg(feature = "runner")]
        Command::Runs(command) => runs::run(*command),
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::run(args),
        #[cfg(feature = "server")]
        Command::Admin(args) => admin::run(args),
        #[cfg(feature = "server")]
        Command::Agent(args) => agent::run(args),
    };
    let exit = outcome.unwrap_or_else(|failure| {
        print_error(&failure.message);
        failure.exit
    });
    ExitCode::from(exit as u8)
}

/// Writes to standard output. A reader that has gone away is no error, so the exit code keeps its meaning.
pub fn print(output: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::unusable(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, with every later line indented. If that fails there is nowhere left to say so.
pub fn print_error(message: impl Display) {
    let message = message.to_string();
    _ = writeln!(io::stderr(), "error: {}", message.lines().map(printable).collect::<Vec<_>>().join("\n  "));
}

/// Writes one line to standard error.
fn note(line: &str) {
    _ = writeln!(io::stderr(), "{}", printable(line));
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// `text` as one word of a command that a person may paste into a shell.
fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| printable(text).into_owned(), Into::into)
}
