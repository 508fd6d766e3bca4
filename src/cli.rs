//! The commands that people run.
//!
//! Each command has a module with its flags. It reads them, acts through the `client` crate, and
//! prints: results to stdout, and everything else to stderr.

// The commands.
mod copy;
mod debug;
mod doctor;
mod release;
mod rerun;
mod shell;

// What they share.
mod cluster;
mod console;
mod direct_session;
mod exit;
mod messages;
mod objects;
mod output;
mod run_flags;
mod run_start;
mod signals;
mod source;
mod targets;
mod terminal;

pub use self::cluster::is_cluster_flag;
pub use self::exit::report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Re-run a workflow's failed step alone, and open a shell in it
    Debug(debug::DebugFlags),
    /// Run a copy of a workflow that stops at breakpoints
    Rerun(rerun::RerunFlags),
    /// Open a shell in a pod, or run a command there
    Shell(shell::ShellFlags),
    /// Let a paused step go on
    Release(release::ReleaseFlags),
    /// Copy a file or a folder into or out of a pod, on any image
    Cp(copy::CopyFlags),
    /// Check the installation and your rights, and say how to mend each fault
    Doctor(cluster::ClusterFlags),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Debug(flags) => debug::debug(flags).await,
            Self::Rerun(flags) => rerun::rerun(flags).await,
            Self::Shell(flags) => shell::shell(flags).await,
            Self::Release(flags) => release::release(flags).await,
            Self::Cp(flags) => copy::copy(flags).await,
            Self::Doctor(flags) => doctor::doctor(flags).await,
        }
    }
}
