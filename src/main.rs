//! The `stepshell` binary: flags, subcommands and wiring.

mod cli;
mod defaults;
mod duration;
mod flags;
mod listen;
mod manifests;
mod monitor;
mod serve;
mod settings;

use std::process::ExitCode;

use crate::flags::{Cli, Command};

#[tokio::main]
async fn main() -> ExitCode {
    // Fails only if a provider is already installed.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it is what kube is built with"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let Cli {
        command,
        shared,
        web,
        operator,
    } = Cli::from_process();
    let result = match command {
        None => serve::run(shared, Some(web), Some(operator)).await,
        Some(Command::FrontendServer { shared, web }) => serve::run(shared, Some(web), None).await,
        Some(Command::Operator { shared, operator }) => {
            serve::run(shared, None, Some(operator)).await
        }
        Some(Command::Personal(command)) => command.run().await,
        Some(Command::Completion { shell }) => {
            clap_complete::generate(
                shell,
                &mut Cli::definition(),
                "stepshell",
                &mut std::io::stdout(),
            );
            Ok(())
        }
        Some(Command::Manifests { only }) => manifests::print(only),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => cli::report(&error),
    }
}
