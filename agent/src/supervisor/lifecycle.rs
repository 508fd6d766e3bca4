//! The supervisor's decisions, as a state machine with no I/O.
//!
//! ```text
//!                       ┌──► overdue ──┐
//!                       │              ▼
//! paused before ──► attempting ──► paused after ──► done
//!                     ▲    │         ▲    │
//!                     │    ▼         │    ▼
//!                 waiting to retry  rerunning
//! ```
//!
//! An *attempt* is a run of the command that Argo would have made too. A *rerun* is one that an
//! *asker*, a `stepshell again`, wants. A pause is skipped if the plan does not have it or its
//! marker is there already. After SIGTERM nothing more is started, and there is no pause.
//!
//! A step is *overdue* while it is paused with an attempt that runs on past the original deadline.
//! A rerun or a release ends that attempt, which then counts as failed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use stepshell_agent_protocol::paths::Marker;
use stepshell_agent_protocol::{Cause, Phase};

use super::action::{Action, Refusal, Report, RerunAction};
use super::event::{Event, Observation, RerunId, SentTo};
use super::pause::{Pause, Repeat, Rerunning};
use super::plan::Plan;

/// How often the marker and the clock are looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// What a shell gives for SIGTERM. It is the result if that came before the first attempt, or if
/// we ended an overdue one.
const EXIT_TERMINATED: u8 = 143;

pub struct Lifecycle {
    plan: Plan,
    activity: Activity,
    /// How many attempts and reruns have counted.
    runs: u32,
    /// That of the last run that counted.
    exit_code: Option<u8>,
    cause: Option<Cause>,
    /// When the first attempt began, or the latest rerun. The deadline counts from there.
    started_at: Option<Instant>,
    /// Numbers both reports and reruns.
    sequence: u64,
    is_terminating: bool,
    /// The few that one event leads to. The supervisor takes them all before it waits again.
    actions: VecDeque<Action>,
}

#[derive(Clone, Copy)]
enum Activity {
    Paused(Pause),
    Attempting,
    Overdue(Pause),
    WaitingToRetry { since: Instant },
    Rerunning(Rerunning),
    Done,
}

impl Lifecycle {
    pub fn start(plan: Plan, observed: Observation) -> Self {
        let mut lifecycle = Self {
            plan,
            activity: Activity::Attempting,
            runs: 0,
            exit_code: None,
            cause: None,
            started_at: None,
            sequence: 0,
            is_terminating: false,
            actions: VecDeque::new(),
        };
        if plan.pauses_before {
            lifecycle.begin_pause(Marker::Before, observed);
        } else {
            lifecycle.begin_attempt(observed);
        }
        lifecycle
    }

    /// Takes the next thing that the supervisor has to do.
    pub fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The code to exit with, once the step is over.
    pub fn final_exit_code(&self) -> Option<u8> {
        match self.activity {
            Activity::Done => Some(self.exit_code.unwrap_or(EXIT_TERMINATED)),
            _ => None,
        }
    }

    /// How long the supervisor may wait for an event before it owes an [`Event::Tick`].
    pub fn patience(&self, now: Instant) -> Duration {
        match self.activity {
            Activity::Paused(_) | Activity::Overdue(_) | Activity::Rerunning(_) => POLL_INTERVAL,
            Activity::Attempting if self.plan.deadline.is_some() => POLL_INTERVAL,
            Activity::WaitingToRetry { since } => self.plan.retry_delay.saturating_sub(now - since),
            Activity::Attempting | Activity::Done => Duration::MAX,
        }
    }

    /// Whether a `stepshell again` would be granted.
    pub fn can_rerun(&self) -> bool {
        self.pause_for_rerun().is_ok()
    }

    /// Decides on a `stepshell again`. If it is granted, the supervisor must end all that is left
    /// of earlier runs, and start that rerun.
    pub fn request_rerun(&mut self) -> Result<RerunId, Refusal> {
        let pause = self.pause_for_rerun()?;
        if let Activity::Overdue(_) = self.activity {
            self.count_run(EXIT_TERMINATED, Some(Cause::Deadline));
            self.report(Phase::After);
        }
        self.started_at = None;
        self.sequence += 1;
        let id = RerunId(self.sequence);
        self.activity = Activity::Rerunning(Rerunning {
            id,
            interrupted_at: None,
            pause,
        });
        Ok(id)
    }

    pub fn handle(&mut self, event: Event, observed: Observation) {
        if is_sigterm(event) {
            self.is_terminating = true;
        }
        match self.activity {
            Activity::Paused(pause) => self.continue_pause(pause, observed),
            Activity::Attempting => self.continue_attempt(event, observed),
            Activity::Overdue(pause) => self.continue_overdue(pause, event, observed),
            Activity::WaitingToRetry { since } => self.wait_to_retry(since, observed),
            Activity::Rerunning(rerun) => self.continue_rerun(rerun, event, observed),
            Activity::Done => {}
        }
    }

    fn pause_for_rerun(&self) -> Result<Pause, Refusal> {
        match self.activity {
            Activity::Paused(pause) if pause.marker == Marker::Before => Err(Refusal::NotStarted),
            Activity::Paused(pause) | Activity::Overdue(pause) => Ok(pause),
            Activity::Attempting => Err(Refusal::StillRunning),
            Activity::WaitingToRetry { .. } => Err(Refusal::WaitingToRetry),
            Activity::Rerunning(_) => Err(Refusal::AnotherRerun),
            Activity::Done => Err(Refusal::Ended),
        }
    }

    fn begin_pause(&mut self, marker: Marker, observed: Observation) {
        if self.is_terminating || observed.has(marker) {
            self.end_pause(marker, observed);
            return;
        }
        self.activity = Activity::Paused(self.announce_pause(marker, observed.now));
    }

    fn announce_pause(&mut self, marker: Marker, now: Instant) -> Pause {
        self.actions.push_back(Action::MakeScriptEditable);
        self.report_pause(marker);
        Pause::begin(marker, now)
    }

    fn continue_pause(&mut self, mut pause: Pause, observed: Observation) {
        self.repeat_report(&mut pause, observed.now);
        if self.is_terminating || observed.has(pause.marker) {
            self.end_pause(pause.marker, observed);
        } else {
            self.activity = Activity::Paused(pause);
        }
    }

    fn repeat_report(&mut self, pause: &mut Pause, now: Instant) {
        match pause.take_due_repeat(now) {
            Some(Repeat::Report) => self.report_pause(pause.marker),
            Some(Repeat::Reminder) => self.actions.push_back(Action::Remind),
            None => {}
        }
    }

    fn end_pause(&mut self, marker: Marker, observed: Observation) {
        match marker {
            Marker::Before => self.begin_attempt(observed),
            Marker::After => self.finish(),
        }
    }

    fn begin_attempt(&mut self, observed: Observation) {
        if self.is_terminating {
            self.finish();
            return;
        }
        self.started_at.get_or_insert(observed.now);
        self.report(Phase::Running);
        self.actions.push_back(Action::StartAttempt);
        self.activity = Activity::Attempting;
    }

    fn continue_attempt(&mut self, event: Event, observed: Observation) {
        if let Event::Exited(code) = event {
            self.end_attempt(code, observed);
            return;
        }
        self.forward_signal(event);
        if self.is_late(observed.now) && !self.is_terminating && !observed.has(Marker::After) {
            self.exit_code = None;
            self.cause = Some(Cause::Deadline);
            self.activity = Activity::Overdue(self.announce_pause(Marker::After, observed.now));
        }
    }

    fn continue_overdue(&mut self, mut pause: Pause, event: Event, observed: Observation) {
        self.forward_signal(event);
        if let Event::Exited(code) = event {
            self.count_run(code, self.cause_of(code, observed));
            self.report(Phase::After);
            self.continue_pause(pause, observed);
        } else if self.is_terminating {
            self.activity = Activity::Attempting;
        } else if observed.has(Marker::After) {
            self.actions.push_back(Action::EndAttempt);
            self.count_run(EXIT_TERMINATED, Some(Cause::Deadline));
            self.finish();
        } else {
            self.repeat_report(&mut pause, observed.now);
            self.activity = Activity::Overdue(pause);
        }
    }

    fn forward_signal(&mut self, event: Event) {
        if let Event::Signal { number, sent_to } = event
            && sent_to == SentTo::Agent
        {
            self.actions.push_back(Action::SignalAttempt(number));
        }
    }

    fn end_attempt(&mut self, code: u8, observed: Observation) {
        self.count_run(code, self.cause_of(code, observed));
        // Reruns come only after the last attempt, so every run so far was an attempt.
        if code != 0 && self.runs < self.plan.max_attempts {
            self.wait_to_retry(observed.now, observed);
        } else if self.plan.pauses_after(code, self.cause) {
            self.begin_pause(Marker::After, observed);
        } else {
            self.finish();
        }
    }

    fn wait_to_retry(&mut self, since: Instant, observed: Observation) {
        if self.is_terminating {
            self.finish();
        } else if observed.now - since >= self.plan.retry_delay {
            self.begin_attempt(observed);
        } else {
            self.activity = Activity::WaitingToRetry { since };
        }
    }

    /// Follows a rerun. The marker is not looked at meanwhile, so a release waits for the result.
    fn continue_rerun(&mut self, rerun: Rerunning, event: Event, observed: Observation) {
        let now = observed.now;
        self.started_at.get_or_insert(now);
        match event {
            Event::Exited(code) => self.end_rerun(rerun, code, observed),
            Event::AskerLeft(id) if id == rerun.id => self.interrupt_rerun(rerun, SIGINT, now),
            _ if is_sigterm(event) => self.interrupt_rerun(rerun, SIGTERM, now),
            _ if rerun.has_had_its_grace(now) => self.on_rerun(RerunAction::Kill),
            _ => {}
        }
    }

    fn interrupt_rerun(&mut self, mut rerun: Rerunning, signal: i32, now: Instant) {
        self.on_rerun(RerunAction::Interrupt(signal));
        if rerun.interrupted_at.is_none() {
            rerun.interrupted_at = Some(now);
        }
        self.activity = Activity::Rerunning(rerun);
    }

    /// Makes a rerun the step's result, unless it was interrupted. Only then is the asker told.
    fn end_rerun(&mut self, rerun: Rerunning, code: u8, observed: Observation) {
        if rerun.interrupted_at.is_none() {
            self.on_rerun(RerunAction::AdoptOutput);
            self.count_run(code, self.cause_of(code, observed));
            self.report(Phase::After);
            self.on_rerun(RerunAction::TellExitCode(code));
        }
        self.actions.push_back(Action::CloseRerun);
        self.continue_pause(rerun.pause, observed);
    }

    fn finish(&mut self) {
        self.report(Phase::Done);
        self.activity = Activity::Done;
    }

    fn count_run(&mut self, code: u8, cause: Option<Cause>) {
        self.runs += 1;
        self.exit_code = Some(code);
        self.cause = cause;
    }

    /// What is wrong with a run that has just ended, beyond its exit code.
    fn cause_of(&self, code: u8, observed: Observation) -> Option<Cause> {
        if code == 0 && observed.lacks_output {
            Some(Cause::MissingOutput)
        } else if self.is_late(observed.now) {
            Some(Cause::Deadline)
        } else {
            None
        }
    }

    fn is_late(&self, now: Instant) -> bool {
        match (self.started_at, self.plan.deadline) {
            (Some(started_at), Some(deadline)) => now - started_at >= deadline,
            _ => false,
        }
    }

    fn on_rerun(&mut self, action: RerunAction) {
        self.actions.push_back(Action::OnRerun(action));
    }

    fn report_pause(&mut self, marker: Marker) {
        match marker {
            Marker::Before => self.report(Phase::Before),
            Marker::After => self.report(Phase::After),
        }
    }

    fn report(&mut self, phase: Phase) {
        self.sequence += 1;
        self.actions.push_back(Action::Publish(Report {
            sequence: self.sequence,
            phase,
            runs: self.runs,
            exit_code: self.exit_code,
            cause: self.cause,
        }));
    }
}

fn is_sigterm(event: Event) -> bool {
    matches!(event, Event::Signal { number, .. } if number == SIGTERM)
}

#[cfg(test)]
mod tests;
