//! What runs inside a debugged step. It knows no cluster and holds no credential.
//!
//! An init container runs [`install`]. The step's command is then wrapped in the [`supervisor`],
//! which holds its pauses and is helped by a [`witness`]. A person comes in through [`shell`], and
//! there uses [`info`] and [`again`].

mod again;
mod banner;
mod command;
mod container;
mod info;
mod install;
mod shell;
mod state;
mod supervisor;
mod template;
mod witness;

use std::process::ExitCode;

use clap::Parser;
use stepshell_agent_protocol::arguments::Invocation;

fn main() -> ExitCode {
    match run(Invocation::parse()) {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            eprintln!("stepshell: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs a subcommand, and returns the code to exit with.
fn run(invocation: Invocation) -> anyhow::Result<u8> {
    match invocation {
        Invocation::Info => info::print().map(|()| 0),
        Invocation::Again => again::ask(),
        Invocation::Install => install::run().map(|()| 0),
        Invocation::Witness => witness::serve().map(|()| 0),
        Invocation::Run { options, command } => supervisor::run(&options, command),
        Invocation::Shell { banner, command } => {
            if banner {
                // A shell without its banner is better than none.
                info::print().ok();
            }
            Ok(shell::enter(&command))
        }
    }
}
