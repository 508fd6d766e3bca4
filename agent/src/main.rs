//! What runs inside a debugged step. It knows no cluster and holds no credential.
//!
//! `run` wraps the step's command and holds its pauses. People in the step's shell use `info` and `again`.

mod again;
mod command;
mod frames;
mod info;
mod install;
mod paths;
mod shell;
mod state;
mod supervisor;
mod witness;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

/// Tools for a step that stepshell has paused.
#[derive(Parser)]
#[command(name = "stepshell", version)]
enum Cli {
    /// Show this step: its result, command, inputs and outputs, and the time left
    Info,
    /// Run the step's command again. Its result becomes the step's
    Again,
    #[command(hide = true)]
    Install,
    #[command(hide = true)]
    Witness,
    #[command(hide = true)]
    Run(supervisor::Flags),
    #[command(hide = true)]
    Shell {
        #[arg(long)]
        banner: bool,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let result = match Cli::parse() {
        Cli::Info => info::print().map(|()| 0),
        Cli::Again => again::ask(),
        Cli::Install => install::run().map(|()| 0),
        Cli::Witness => witness::serve().map(|()| 0).map_err(Into::into),
        Cli::Run(flags) => supervisor::run(flags),
        Cli::Shell { banner, command } => Ok(shell::enter(banner, &command)),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        eprintln!("stepshell: {error:#}");
        1
    }))
}
