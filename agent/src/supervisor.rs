//! The wrapper around a step's command: it waits for Argo's markers, runs the command, and exits
//! with the result of its last run.
//!
//! One thread owns all the state. Other threads put what happens into its [`Inbox`]. The
//! [`Lifecycle`] decides what that means, with no I/O, and the [`Supervisor`] carries out the
//! [`Action`]s that it asks for.

mod action;
mod event;
mod inbox;
mod lifecycle;
mod plan;
mod relay;
mod rerun;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Instant;

use rustix::fs::Access;
use rustix::process::Pid;
use signal_hook::consts::SIGCONT;
use stepshell_agent_protocol::arguments::RunOptions;
use stepshell_agent_protocol::paths::{self, Marker};
use stepshell_agent_protocol::{Frame, StatusLine};

use self::action::{Action, Report};
use self::event::{Event, Observation};
use self::inbox::{Inbox, Message};
use self::lifecycle::Lifecycle;
use self::plan::Plan;
use self::rerun::Rerun;
use crate::command::{self, Output};
use crate::container;
use crate::state::State;

/// Supervises the command to the end of the step, and returns the code to exit with.
pub fn run(options: &RunOptions, words: Vec<OsString>) -> anyhow::Result<u8> {
    let result = Supervisor::start(Plan::new(options), words).map(Supervisor::supervise);
    // Argo's own After pause is only for the case that we are killed, so any exit of ours ends it.
    fs::write(paths::marker(&container::name(), Marker::After), "").ok();
    result
}

struct Supervisor {
    /// The step's command.
    words: Vec<OsString>,
    directory: String,
    inbox: Inbox,
    lifecycle: Lifecycle,
    /// The process group of the latest attempt.
    attempt: Option<Pid>,
    rerun: Option<Rerun>,
}

impl Supervisor {
    fn start(plan: Plan, words: Vec<OsString>) -> anyhow::Result<Self> {
        let inbox = Inbox::open()?;
        let directory = std::env::current_dir().unwrap_or_default();
        Ok(Self {
            words,
            directory: directory.display().to_string(),
            inbox,
            lifecycle: Lifecycle::start(plan, observe()),
            attempt: None,
            rerun: None,
        })
    }

    fn supervise(mut self) -> u8 {
        loop {
            while let Some(action) = self.lifecycle.next_action() {
                self.perform(action);
            }
            if let Some(code) = self.lifecycle.final_exit_code() {
                return code;
            }
            let event = self.next_event();
            self.lifecycle.handle(event, observe());
        }
    }

    fn next_event(&mut self) -> Event {
        let patience = self.lifecycle.patience(Instant::now());
        match self.inbox.receive(patience) {
            Some(Message::Event(event)) => event,
            Some(Message::Request(asker)) => {
                self.answer(asker);
                Event::Tick
            }
            None => Event::Tick,
        }
    }

    /// Starts a rerun for a `stepshell again` that has connected, or tells it why not.
    fn answer(&mut self, asker: UnixStream) {
        match self.lifecycle.request_rerun() {
            Ok(id) => {
                let rerun = Rerun::start(&self.words, asker, id, self.inbox.sender());
                self.rerun = Some(rerun);
            }
            Err(refusal) => relay::send(&asker, Frame::Refused(refusal.reason())),
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Publish(report) => self.publish(report),
            Action::MakeScriptEditable => {
                // Most steps have no script.
                make_script_editable().ok();
            }
            Action::StartAttempt => self.start_attempt(),
            Action::SignalAttempt(number) => {
                if let Some(group) = self.attempt {
                    command::signal_group(group, number);
                }
            }
            Action::OnRerun(action) => {
                if let Some(rerun) = &self.rerun {
                    rerun.perform(action);
                }
            }
            Action::CloseRerun => {
                if let Some(rerun) = self.rerun.take() {
                    rerun.close();
                }
            }
        }
    }

    /// Tells shells by a file, and the operator by a line in the log. Neither failure may stop the
    /// step.
    fn publish(&self, report: Report) {
        let words = self.words.iter();
        let state = State {
            phase: report.phase,
            runs: report.runs,
            exit_code: report.exit_code,
            command: words.map(|word| word.display().to_string()).collect(),
            directory: self.directory.clone(),
        };
        state.save().ok();

        let line = StatusLine {
            pod_uid: &container::pod_uid(),
            container: &container::name(),
            sequence: report.sequence,
            unix_seconds: jiff::Timestamp::now().as_second(),
            runs: report.runs,
            phase: report.phase,
            exit_code: report.exit_code,
        };
        log(&format!("{line}\n"));
    }

    fn start_attempt(&mut self) {
        match command::spawn(&self.words, Output::Inherited) {
            Ok(child) => {
                let group = Pid::from_child(&child);
                bring_to_foreground(group);
                self.attempt = Some(group);
                self.inbox
                    .sender()
                    .send_when_done(move || Event::Exited(command::wait(child)));
            }
            Err(failure) => {
                log(&failure.message);
                self.lifecycle
                    .handle(Event::Exited(failure.exit_code), observe());
            }
        }
    }
}

fn observe() -> Observation {
    let container = container::name();
    let exists = |marker| Path::new(&paths::marker(&container, marker)).exists();
    Observation {
        now: Instant::now(),
        has_before_marker: exists(Marker::Before),
        has_after_marker: exists(Marker::After),
    }
}

/// Writes to the container's log in one piece, so that the command's output cannot split the text.
fn log(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Lets the command read from the container's terminal, if there is one.
fn bring_to_foreground(group: Pid) {
    if rustix::termios::tcsetpgrp(io::stdin(), group).is_ok() {
        // It may have tried to read already, and been stopped for it.
        command::signal_group(group, SIGCONT);
    }
}

/// Replaces the staged script with a copy that the step's user owns.
///
/// Argo's init container writes it as its own user, in a folder that anyone may write to.
fn make_script_editable() -> io::Result<()> {
    if rustix::fs::access(paths::ARGO_SCRIPT, Access::WRITE_OK).is_ok() {
        return Ok(());
    }
    let copy = format!("{}.{}", paths::ARGO_SCRIPT, container::name());
    fs::copy(paths::ARGO_SCRIPT, &copy)?;
    fs::rename(copy, paths::ARGO_SCRIPT)
}
