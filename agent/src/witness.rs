//! Telling a signal that was sent to the agent from one that was sent to everyone.
//!
//! Argo's executor means to signal its child's group, but v4.0.5 signals every process in the container. Passing that on
//! would deliver it twice. The witness is a process in a group of its own, so it gets only signals of the second kind.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use signal_hook::consts::signal::*;
use signal_hook::iterator::Signals;

pub const FORWARDED: [i32; 12] = [
    SIGABRT, SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2,
    SIGWINCH, SIGXCPU,
];

pub struct Witness(Option<(ChildStdin, ChildStdout)>);

impl Witness {
    /// Returns once it is listening. Without one, every signal is passed on.
    pub fn start() -> Self {
        let spawn = |own| {
            Command::new(own)
                .arg("witness")
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
        };
        let mut witness = Self(
            std::env::current_exe()
                .and_then(spawn)
                .ok()
                .and_then(|child| child.stdin.zip(child.stdout)),
        );
        witness.also_got(0);
        witness
    }

    pub fn also_got(&mut self, signal: i32) -> bool {
        let mut answer = [0];
        self.0.as_mut().is_some_and(|(ask, hear)| {
            ask.write_all(&[signal as u8])
                .and_then(|()| hear.read_exact(&mut answer))
                .is_ok()
        }) && answer == [1]
    }
}

/// The witness's own process. It ends with the agent.
pub fn serve() -> io::Result<()> {
    let (mut signals, mut seen) = (Signals::new(FORWARDED)?, HashSet::new());
    for question in io::stdin().lock().bytes() {
        let question = question?.into();
        seen.extend(signals.pending());
        io::stdout()
            .write_all(&[seen.remove(&question).into()])
            .and_then(|()| io::stdout().flush())?;
    }
    Ok(())
}
