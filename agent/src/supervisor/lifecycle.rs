//! The supervisor's decisions, as a state machine with no I/O.
//!
//! ```text
//! paused before ──► attempting ──► paused after ──► done
//!                     ▲    │         ▲    │
//!                     │    ▼         │    ▼
//!                 waiting to retry  rerunning
//! ```
//!
//! An *attempt* is a run of the command that Argo would have made too. A *rerun* is one that an
//! *asker*, a `stepshell again`, wants. A pause is skipped if the plan does not have it or its
//! marker is there already. After SIGTERM nothing more is started, and there is no pause.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use stepshell_agent_protocol::Phase;
use stepshell_agent_protocol::paths::Marker;

use super::action::{Action, Refusal, Report, RerunAction};
use super::event::{Event, Observation, RerunId, SentTo};
use super::plan::Plan;

/// How often the marker and the clock are looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A pause is reported once more after this long. The kubelet may rotate a large log just after a
/// pause begins, and only the newest file can be read.
const REPEAT_REPORT_AFTER: Duration = Duration::from_secs(15);
/// Time for an interrupted rerun to tidy up, before it is killed.
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);
/// What a shell gives for SIGTERM. It is the result if that came before the first attempt.
const EXIT_TERMINATED: u8 = 143;

pub struct Lifecycle {
    plan: Plan,
    activity: Activity,
    /// How many attempts and reruns have counted.
    runs: u32,
    /// That of the last run that counted.
    exit_code: Option<u8>,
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
    WaitingToRetry { since: Instant },
    Rerunning(Rerunning),
    Done,
}

#[derive(Clone, Copy)]
struct Pause {
    marker: Marker,
    /// None once the report has been repeated.
    repeat_report_at: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Rerunning {
    id: RerunId,
    interrupted_at: Option<Instant>,
    /// The pause to go back to.
    pause: Pause,
}

impl Lifecycle {
    pub fn start(plan: Plan, observed: Observation) -> Self {
        let mut lifecycle = Self {
            plan,
            activity: Activity::Attempting,
            runs: 0,
            exit_code: None,
            sequence: 0,
            is_terminating: false,
            actions: VecDeque::new(),
        };
        if plan.pauses_before {
            lifecycle.begin_pause(Marker::Before, observed);
        } else {
            lifecycle.begin_attempt();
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
            Activity::Paused(_) | Activity::Rerunning(_) => POLL_INTERVAL,
            Activity::WaitingToRetry { since } => self.plan.retry_delay.saturating_sub(now - since),
            Activity::Attempting | Activity::Done => Duration::MAX,
        }
    }

    /// Decides on a `stepshell again`. If it is granted, the supervisor must start that rerun.
    pub fn request_rerun(&mut self) -> Result<RerunId, Refusal> {
        let pause = match self.activity {
            Activity::Paused(pause) if pause.marker == Marker::After => pause,
            Activity::Paused(_) => return Err(Refusal::NotStarted),
            Activity::Attempting => return Err(Refusal::StillRunning),
            Activity::WaitingToRetry { .. } => return Err(Refusal::WaitingToRetry),
            Activity::Rerunning(_) => return Err(Refusal::AnotherRerun),
            Activity::Done => return Err(Refusal::Ended),
        };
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
            Activity::WaitingToRetry { since } => self.wait_to_retry(since, observed),
            Activity::Rerunning(rerun) => self.continue_rerun(rerun, event, observed),
            Activity::Done => {}
        }
    }

    fn begin_pause(&mut self, marker: Marker, observed: Observation) {
        if self.is_terminating || observed.has(marker) {
            self.end_pause(marker);
            return;
        }
        self.actions.push_back(Action::MakeScriptEditable);
        self.report_pause(marker);
        self.activity = Activity::Paused(Pause {
            marker,
            repeat_report_at: Some(observed.now + REPEAT_REPORT_AFTER),
        });
    }

    fn continue_pause(&mut self, mut pause: Pause, observed: Observation) {
        if let Some(repeat_at) = pause.repeat_report_at
            && repeat_at <= observed.now
        {
            self.report_pause(pause.marker);
            pause.repeat_report_at = None;
        }
        if self.is_terminating || observed.has(pause.marker) {
            self.end_pause(pause.marker);
        } else {
            self.activity = Activity::Paused(pause);
        }
    }

    fn end_pause(&mut self, marker: Marker) {
        match marker {
            Marker::Before => self.begin_attempt(),
            Marker::After => self.finish(),
        }
    }

    fn begin_attempt(&mut self) {
        if self.is_terminating {
            self.finish();
            return;
        }
        self.report(Phase::Running);
        self.actions.push_back(Action::StartAttempt);
        self.activity = Activity::Attempting;
    }

    fn continue_attempt(&mut self, event: Event, observed: Observation) {
        match event {
            Event::Exited(code) => self.end_attempt(code, observed),
            Event::Signal {
                number,
                sent_to: SentTo::Agent,
            } => self.actions.push_back(Action::SignalAttempt(number)),
            _ => {}
        }
    }

    fn end_attempt(&mut self, code: u8, observed: Observation) {
        self.count_run(code);
        // Reruns come only after the last attempt, so every run so far was an attempt.
        if code != 0 && self.runs < self.plan.max_attempts {
            self.wait_to_retry(observed.now, observed);
        } else if self.plan.pauses_after(code) {
            self.begin_pause(Marker::After, observed);
        } else {
            self.finish();
        }
    }

    fn wait_to_retry(&mut self, since: Instant, observed: Observation) {
        if self.is_terminating {
            self.finish();
        } else if observed.now - since >= self.plan.retry_delay {
            self.begin_attempt();
        } else {
            self.activity = Activity::WaitingToRetry { since };
        }
    }

    /// Follows a rerun. The marker is not looked at meanwhile, so a release waits for the result.
    fn continue_rerun(&mut self, rerun: Rerunning, event: Event, observed: Observation) {
        let now = observed.now;
        match event {
            Event::Exited(code) => self.end_rerun(rerun, code, observed),
            Event::AskerLeft(id) if id == rerun.id => self.interrupt_rerun(rerun, SIGINT, now),
            _ if is_sigterm(event) => self.interrupt_rerun(rerun, SIGTERM, now),
            _ if rerun.is_overdue(now) => self.on_rerun(RerunAction::Kill),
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
            self.count_run(code);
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

    fn count_run(&mut self, code: u8) {
        self.runs += 1;
        self.exit_code = Some(code);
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
        }));
    }
}

impl Rerunning {
    /// Whether it was interrupted, and has had its time to end.
    fn is_overdue(self, now: Instant) -> bool {
        self.interrupted_at
            .is_some_and(|interrupted_at| now - interrupted_at > INTERRUPT_GRACE)
    }
}

fn is_sigterm(event: Event) -> bool {
    matches!(event, Event::Signal { number, .. } if number == SIGTERM)
}

#[cfg(test)]
mod tests;
