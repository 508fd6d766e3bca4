//! The wrapper around a step's command: it waits for Argo's markers, runs the command, and exits
//! with the result of its last run.
//!
//! One thread owns all the state. Other threads put what happens into its [`Inbox`]. The
//! [`Lifecycle`] decides what that means, with no I/O, and the [`Supervisor`] carries out the
//! [`Action`]s that it asks for.

mod action;
mod descendants;
mod event;
mod inbox;
mod lifecycle;
mod metaflow;
mod pause;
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
use stepshell_agent_protocol::{Frame, Phase, StatusLine};

use self::action::{Action, Report};
use self::descendants::{Descendants, Ending};
use self::event::{Event, Observation};
use self::inbox::{Inbox, Message};
use self::lifecycle::Lifecycle;
use self::plan::Plan;
use self::rerun::Rerun;
use crate::command::{self, Output};
use crate::state::State;
use crate::{container, template};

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
    /// As last published.
    state: State,
    /// Those of the run that ended last, even if it does not count.
    missing_outputs: Vec<String>,
    /// That of the last report.
    sequence: u64,
    /// Whether anything of the command's was running when the last line was logged.
    may_be_printed_over: bool,
    inbox: Inbox,
    lifecycle: Lifecycle,
    descendants: Descendants,
    /// The process group of the attempt that is under way.
    attempt: Option<Pid>,
    rerun: Option<Rerun>,
}

impl Supervisor {
    fn start(plan: Plan, words: Vec<OsString>) -> anyhow::Result<Self> {
        let inbox = Inbox::open()?;
        let directory = std::env::current_dir().unwrap_or_default();
        let state = State {
            phase: Phase::Running,
            runs: 0,
            exit_code: None,
            cause: None,
            missing_outputs: Vec::new(),
            deadline: plan.deadline,
            command: words
                .iter()
                .map(|word| word.display().to_string())
                .collect(),
            directory: directory.display().to_string(),
        };
        Ok(Self {
            words,
            lifecycle: Lifecycle::start(plan, observe(&[])),
            state,
            missing_outputs: Vec::new(),
            sequence: 0,
            may_be_printed_over: false,
            inbox,
            descendants: Descendants::adopt(),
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
            self.handle(event);
        }
    }

    fn handle(&mut self, event: Event) {
        if let Event::Exited(code) = event {
            self.missing_outputs = match code {
                0 => template::missing_outputs(),
                _ => Vec::new(),
            };
        }
        self.lifecycle.handle(event, observe(&self.missing_outputs));
    }

    fn next_event(&mut self) -> Event {
        let patience = self.lifecycle.patience(Instant::now());
        match self.inbox.receive(patience) {
            Some(Message::Event(event)) => event,
            Some(Message::Request(asker)) => {
                self.answer(asker);
                Event::Tick
            }
            Some(Message::AttemptEnded(code)) => match self.attempt.take() {
                Some(_) => Event::Exited(code),
                // We ended it, and it has been counted.
                None => Event::Tick,
            },
            Some(Message::ChildEnded) => {
                let rerun = self.rerun.as_ref().and_then(Rerun::process);
                self.descendants.reap(self.attempt.or(rerun));
                Event::Tick
            }
            None => Event::Tick,
        }
    }

    /// Starts a rerun for a `stepshell again` that has connected, or tells it why not.
    fn answer(&mut self, asker: UnixStream) {
        if self.lifecycle.can_rerun()
            && let Some(obstacle) =
                metaflow::obstacle(&self.state.command, Path::new(&self.state.directory))
        {
            relay::send(&asker, Frame::Refused(&obstacle));
            return;
        }
        match self.lifecycle.request_rerun() {
            Ok(id) => {
                if let Some(notice) = self.end_earlier_runs().notice() {
                    relay::send(&asker, Frame::Stderr(notice.as_bytes()));
                }
                let rerun = Rerun::start(&self.words, asker, id, self.inbox.sender());
                self.rerun = Some(rerun);
            }
            Err(refusal) => relay::send(&asker, Frame::Refused(refusal.reason())),
        }
    }

    fn end_earlier_runs(&mut self) -> Ending {
        self.attempt = None;
        self.descendants.end_all()
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Publish(report) => self.publish(report),
            Action::Remind => {
                if self.may_be_printed_over {
                    self.log_status();
                }
            }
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
            Action::EndAttempt => {
                self.end_earlier_runs();
            }
            Action::OnRerun(action) => {
                if let Some(rerun) = &self.rerun {
                    rerun.perform(action, &self.state);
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
    fn publish(&mut self, report: Report) {
        // An interrupted rerun changes nothing.
        if report.runs != self.state.runs {
            self.state.missing_outputs = self.missing_outputs.clone();
        }
        self.sequence = report.sequence;
        self.state.phase = report.phase;
        self.state.runs = report.runs;
        self.state.exit_code = report.exit_code;
        self.state.cause = report.cause;
        self.state.save().ok();
        self.log_status();
    }

    fn log_status(&mut self) {
        self.may_be_printed_over = self.descendants.exist();
        let line = StatusLine {
            pod_uid: &container::pod_uid(),
            container: &container::name(),
            sequence: self.sequence,
            unix_seconds: jiff::Timestamp::now().as_second(),
            runs: self.state.runs,
            phase: self.state.phase,
            exit_code: self.state.exit_code,
            cause: self.state.cause,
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
                    .send_when_done(move || Message::AttemptEnded(command::wait(child)));
            }
            Err(failure) => {
                log(&failure.message);
                self.handle(Event::Exited(failure.exit_code));
            }
        }
    }
}

fn observe(missing_outputs: &[String]) -> Observation {
    let container = container::name();
    let exists = |marker| Path::new(&paths::marker(&container, marker)).exists();
    Observation {
        now: Instant::now(),
        has_before_marker: exists(Marker::Before),
        has_after_marker: exists(Marker::After),
        lacks_output: !missing_outputs.is_empty(),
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
