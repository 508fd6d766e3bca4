//! One more run of the command, shown to the asker: the `stepshell again` that wanted it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use rustix::process::Pid;
use signal_hook::consts::SIGKILL;
use stepshell_agent_protocol::{Frame, paths};

use super::action::RerunAction;
use super::event::{Event, RerunId};
use super::inbox::{EventSender, Message};
use super::relay::{self, Relay};
use crate::command::{self, Output};
use crate::state::State;
use crate::{banner, container};

pub struct Rerun {
    asker: Arc<UnixStream>,
    /// None if the command did not start.
    group: Option<Pid>,
}

impl Rerun {
    /// Starts the command. [`Event::Exited`] always follows, after the last of its output.
    pub fn start(words: &[OsString], asker: UnixStream, id: RerunId, events: EventSender) -> Self {
        let asker = Arc::new(asker);

        let watched = Arc::clone(&asker);
        events.send_when_done(move || {
            wait_until_closed(&watched);
            Message::Event(Event::AskerLeft(id))
        });

        let relay = Relay::new(Arc::clone(&asker), create_stdout_copy());
        let started = command::spawn(words, Output::Piped);
        let group = started.as_ref().ok().map(Pid::from_child);
        events.send_when_done(move || {
            let code = match started {
                Ok(child) => relay.show_run(child),
                Err(failure) => relay.show_failure(&failure),
            };
            Message::Event(Event::Exited(code))
        });

        Self { asker, group }
    }

    /// The command's process, which the relay waits for.
    pub fn process(&self) -> Option<Pid> {
        self.group
    }

    pub fn perform(&self, action: RerunAction, state: &State) {
        match action {
            RerunAction::Interrupt(signal) => {
                // An asker that has stopped reading must not hold up the end.
                self.hang_up();
                self.signal(signal);
            }
            RerunAction::Kill => self.signal(SIGKILL),
            RerunAction::AdoptOutput => {
                // There is nothing to adopt where Argo captures no stdout.
                replace_captured_stdout().ok();
            }
            RerunAction::TellExitCode(code) => {
                let verdict = banner::verdict(state);
                relay::send(&self.asker, Frame::Stderr(verdict.as_bytes()));
                relay::send(&self.asker, Frame::Exited(code));
            }
        }
    }

    pub fn close(self) {
        fs::remove_file(paths::rerun_stdout(&container::name())).ok();
        self.hang_up();
    }

    fn hang_up(&self) {
        self.asker.shutdown(Shutdown::Both).ok();
    }

    fn signal(&self, number: i32) {
        if let Some(group) = self.group {
            command::signal_group(group, number);
        }
    }
}

fn wait_until_closed(mut asker: &UnixStream) {
    io::copy(&mut asker, &mut io::sink()).ok();
}

/// Creates the file that collects a rerun's stdout, if Argo captures this container's at all.
fn create_stdout_copy() -> Option<File> {
    let container = container::name();
    if !Path::new(&paths::captured_stdout(&container)).exists() {
        return None;
    }
    File::create(paths::rerun_stdout(&container)).ok()
}

/// Overwrites Argo's captured stdout with the rerun's, in place: the executor holds the file open.
fn replace_captured_stdout() -> io::Result<()> {
    let container = container::name();
    let mut of_rerun = File::open(paths::rerun_stdout(&container))?;
    let mut captured = File::create(paths::captured_stdout(&container))?;
    io::copy(&mut of_rerun, &mut captured)?;
    Ok(())
}
