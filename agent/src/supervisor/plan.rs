//! What the agent's flags ask for: where to pause, and how often to try the command.

use std::time::Duration;

use jiff::SignedDuration;
use stepshell_agent_protocol::arguments::RunOptions;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub pauses_before: bool,
    pause_after: PauseAfter,
    /// The first one included.
    pub max_attempts: u32,
    pub retry_delay: Duration,
}

#[derive(Clone, Copy, Debug)]
enum PauseAfter {
    Always,
    OnFailure,
    Never,
}

impl Plan {
    /// Reads the flags. A retry setting that makes no sense is ignored, so the step still runs.
    pub fn new(options: &RunOptions) -> Self {
        let pause_after = if options.after {
            PauseAfter::Always
        } else if options.on_failure {
            PauseAfter::OnFailure
        } else {
            PauseAfter::Never
        };
        let attempts = options.attempts.as_deref().unwrap_or_default();
        let delay = options.retry_delay.as_deref().unwrap_or_default();
        let delay: SignedDuration = delay.parse().unwrap_or_default();
        Self {
            pauses_before: options.before,
            pause_after,
            max_attempts: attempts.parse().unwrap_or(1).max(1),
            retry_delay: delay.unsigned_abs(),
        }
    }

    /// Whether the step pauses once its last attempt has ended with this code.
    pub fn pauses_after(self, exit_code: u8) -> bool {
        match self.pause_after {
            PauseAfter::Always => true,
            PauseAfter::OnFailure => exit_code != 0,
            PauseAfter::Never => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(flag: &str) -> Plan {
        Plan::new(&RunOptions::from_wrapper([flag]))
    }

    #[test]
    fn the_command_is_tried_at_least_once() {
        for (text, expected) in [("3", 3), ("0", 1), ("-2", 1), ("{{n}}", 1), ("", 1)] {
            assert_eq!(plan(&format!("--attempts={text}")).max_attempts, expected);
        }
    }

    #[test]
    fn a_delay_that_makes_no_sense_is_none() {
        for (text, seconds) in [("1m30s", 90), ("-2s", 2), ("soon", 0), ("", 0)] {
            let delay = plan(&format!("--retry-delay={text}")).retry_delay;
            assert_eq!(delay, Duration::from_secs(seconds));
        }
    }
}
