//! The wrapper around a step's command: waits for Argo's markers, runs the command, and exits with its last result.
//!
//! One thread owns the state. Signals, ended processes and requests reach it as events.

mod rerun;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGCONT, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::rerun::Rerun;
use crate::state::{Phase, State};
use crate::witness::{FORWARDED, Witness};
use crate::{command, frames, paths};

const MARKER_POLL: Duration = Duration::from_millis(50);
/// The kubelet may rotate a large log just after a pause begins, and only the newest file can be read.
const REPEAT_STATE_AFTER: Duration = Duration::from_secs(15);
/// Senders wait when it is full.
const EVENT_QUEUE: usize = 64;
const TERMINATED: u8 = 143;

#[derive(clap::Args)]
pub struct Flags {
    #[arg(long)]
    before: bool,
    #[arg(long)]
    after: bool,
    #[arg(long)]
    on_failure: bool,
    /// A containerSet's retries, which count the first attempt too.
    #[arg(long, default_value = "1")]
    attempts: String,
    #[arg(long, default_value = "0s")]
    retry_delay: String,
    /// Only for the rewriter, which has to know what to take out again.
    #[arg(long)]
    from_image: Option<String>,
    #[arg(last = true)]
    command: Vec<OsString>,
}

enum Event {
    /// With whether every process in the container got it.
    Signal(i32, bool),
    Exited(u8),
    Asked(UnixStream),
    /// The `stepshell again` of this rerun has gone.
    Abandoned(u64),
}

struct Supervisor {
    words: Vec<OsString>,
    events: Receiver<Event>,
    sender: SyncSender<Event>,
    state: State,
    sequence: u64,
    is_terminating: bool,
}

pub fn run(flags: Flags) -> anyhow::Result<u8> {
    let result =
        Supervisor::start(flags.command.clone()).map(|mut supervisor| supervisor.supervise(&flags));
    // Argo's own After pause is only for the case that we are killed.
    fs::write(paths::executors("after"), "").ok();
    result
}

impl Supervisor {
    fn start(words: Vec<OsString>) -> anyhow::Result<Self> {
        let (sender, events) = sync_channel(EVENT_QUEUE);
        let (mut signals, to_main) = (Signals::new(FORWARDED)?, sender.clone());
        let mut witness = Witness::start();
        thread::spawn(move || {
            signals
                .forever()
                .try_for_each(|signal| {
                    to_main.send(Event::Signal(signal, witness.also_got(signal)))
                })
                .ok()
        });
        fs::remove_file(paths::own("sock")).ok();
        let (listener, to_main) = (UnixListener::bind(paths::own("sock"))?, sender.clone());
        thread::spawn(move || {
            listener
                .incoming()
                .map_while(Result::ok)
                .try_for_each(|asker| to_main.send(Event::Asked(asker)))
                .ok()
        });

        let command = words
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let directory = std::env::current_dir()
            .unwrap_or_default()
            .display()
            .to_string();
        let state = State {
            phase: Phase::Running,
            runs: 0,
            exit_code: None,
            command,
            directory,
        };
        Ok(Self {
            words,
            events,
            sender,
            state,
            sequence: 0,
            is_terminating: false,
        })
    }

    fn supervise(&mut self, flags: &Flags) -> u8 {
        if flags.before {
            self.pause(Phase::Before, "before");
        }
        let delay = flags
            .retry_delay
            .parse::<jiff::SignedDuration>()
            .map_or(Duration::ZERO, |delay| delay.unsigned_abs());
        for attempt in 0..flags.attempts.parse().unwrap_or(1u32).max(1) {
            if attempt > 0 {
                self.idle(delay);
            }
            if self.is_terminating || self.run_once() == 0 {
                break;
            }
        }
        if flags.after || (flags.on_failure && self.state.exit_code != Some(0)) {
            self.pause(Phase::After, "after");
        }
        self.enter(Phase::Done);
        self.state.exit_code.unwrap_or(TERMINATED)
    }

    fn enter(&mut self, phase: Phase) {
        self.state.phase = phase;
        self.sequence += 1;
        self.state.publish(self.sequence);
    }

    fn record(&mut self, code: u8) -> u8 {
        self.state.runs += 1;
        *self.state.exit_code.insert(code)
    }

    fn run_once(&mut self) -> u8 {
        self.enter(Phase::Running);
        let child = match command::spawn(&self.words, Stdio::inherit) {
            Ok(child) => child,
            Err(error) => {
                let (code, message) = command::failure(&self.words, &error);
                std::io::stderr().write_all(message.as_bytes()).ok();
                return self.record(code);
            }
        };
        let group = Pid::from_child(&child);
        // With a terminal, only its foreground group may read. The command may have tried, and been stopped, already.
        if rustix::termios::tcsetpgrp(std::io::stdin(), group).is_ok() {
            signal(group, SIGCONT);
        }
        report_exit(child, self.sender.clone());
        loop {
            match self.next(Duration::MAX) {
                Some(Event::Exited(code)) => return self.record(code),
                Some(Event::Signal(number, false)) => signal(group, number),
                Some(Event::Asked(asker)) => refuse(asker, "the step's command is still running"),
                Some(Event::Abandoned(_) | Event::Signal(_, true)) | None => {}
            }
        }
    }

    fn idle(&mut self, delay: Duration) {
        let started = Instant::now();
        while let Some(left) = delay
            .checked_sub(started.elapsed())
            .filter(|_| !self.is_terminating)
        {
            if let Some(Event::Asked(asker)) = self.next(left) {
                refuse(asker, "the step is waiting to retry");
            }
        }
    }

    fn pause(&mut self, phase: Phase, marker: &str) {
        let is_over =
            |supervisor: &Self| supervisor.is_terminating || paths::executors(marker).exists();
        if is_over(self) {
            return;
        }
        make_script_editable();
        self.enter(phase);
        let mut repeat_at = Some(Instant::now() + REPEAT_STATE_AFTER);
        while !is_over(self) {
            match self.next(MARKER_POLL) {
                Some(Event::Asked(asker)) if phase == Phase::After => self.rerun(asker),
                Some(Event::Asked(asker)) => refuse(
                    asker,
                    "the command has not run yet; release the step to start it",
                ),
                _ => {}
            }
            if repeat_at.take_if(|time| *time <= Instant::now()).is_some() {
                self.enter(phase);
            }
        }
    }

    /// The marker is not looked at meanwhile, so a release waits for the result.
    fn rerun(&mut self, asker: UnixStream) {
        self.sequence += 1;
        let id = self.sequence;
        let mut rerun = Rerun::start(&self.words, asker, id, self.sender.clone());
        let code = loop {
            match self.next(MARKER_POLL) {
                Some(Event::Exited(code)) => break code,
                Some(Event::Asked(other)) => refuse(
                    other,
                    "another 'stepshell again' is running; wait for it, or interrupt it",
                ),
                Some(Event::Abandoned(which)) if which == id => rerun.interrupt(SIGINT),
                Some(Event::Signal(SIGTERM, _)) => rerun.interrupt(SIGTERM),
                _ => rerun.kill_if_overdue(),
            }
        };
        rerun.finish(code, || {
            self.record(code);
            self.enter(Phase::After);
        });
    }

    fn next(&mut self, patience: Duration) -> Option<Event> {
        let event = self.events.recv_timeout(patience).ok();
        self.is_terminating |= matches!(event, Some(Event::Signal(SIGTERM, _)));
        event
    }
}

fn report_exit(mut child: Child, events: SyncSender<Event>) {
    thread::spawn(move || {
        events
            .send(Event::Exited(command::exit_code(child.wait())))
            .ok()
    });
}

fn signal(group: Pid, number: i32) {
    Signal::from_named_raw(number).map(|signal| kill_process_group(group, signal));
}

fn refuse(mut asker: UnixStream, why: &str) {
    frames::write(&mut asker, frames::REFUSED, why.as_bytes()).ok();
}

/// Argo's init container writes the script as its own user, in a folder that anyone may write to.
fn make_script_editable() {
    if rustix::fs::access(paths::STAGED_SCRIPT, rustix::fs::Access::WRITE_OK).is_err() {
        let copy = format!("{}.{}", paths::STAGED_SCRIPT, paths::container());
        fs::copy(paths::STAGED_SCRIPT, &copy)
            .and_then(|_| fs::rename(copy, paths::STAGED_SCRIPT))
            .ok();
    }
}
