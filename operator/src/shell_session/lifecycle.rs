//! Deciding when a session ends. No I/O.

use jiff::{SignedDuration, Timestamp};
use stepshell_crds::{
    ConditionType, HEARTBEAT_INTERVAL, Reason, ShellSessionPhase, ShellSessionSpec,
    ShellSessionStatus,
};

/// Long enough for a person to carry a session's name from kubectl to a browser.
const TIME_TO_CLAIM: SignedDuration = SignedDuration::from_mins(5);
const DEFAULT_DIRECT_LIFETIME: SignedDuration = SignedDuration::from_hours(12);
const MAX_MISSED_HEARTBEATS: u32 = 3;

/// When a session reaches its lifetime. A Web session need not have one, as it ends with its login.
pub(super) fn expiry(spec: &ShellSessionSpec, created: Timestamp) -> Option<Timestamp> {
    match spec.lifetime_seconds {
        Some(seconds) => Some(created + SignedDuration::from_secs(seconds.into())),
        None if spec.is_direct() => Some(created + DEFAULT_DIRECT_LIFETIME),
        None => None,
    }
}

/// Ends a session that has reached its lifetime.
pub(super) fn expire(status: &mut ShellSessionStatus, now: Timestamp) {
    end(
        status,
        Reason::Expired,
        "the session reached its lifetime",
        now,
    );
}

/// Ends a Direct session that its client has closed.
pub(super) fn close(status: &mut ShellSessionStatus, now: Timestamp) {
    end(status, Reason::Closed, "its client closed the session", now);
}

/// Brings a Web session's phase in line with what the web server has reported of its terminal.
/// Returns when the session lapses if nothing more is reported, or none if it has ended.
pub(super) fn follow_connection(
    status: &mut ShellSessionStatus,
    now: Timestamp,
) -> Option<Timestamp> {
    let Some(connection) = &status.connection else {
        return await_claim(status, now);
    };
    if connection.closed_at.is_some() {
        let message = connection.message.clone().unwrap_or_default();
        end(status, Reason::Closed, &message, now);
        return None;
    }
    // The half interval lets the last heartbeat be a little late.
    let max_silence = HEARTBEAT_INTERVAL * MAX_MISSED_HEARTBEATS + HEARTBEAT_INTERVAL / 2;
    let lapses_at = connection.heartbeat_at.0 + max_silence;
    if now >= lapses_at {
        let message = "the web server that held the terminal has gone";
        end(status, Reason::HeartbeatLost, message, now);
        return None;
    }
    status.phase = ShellSessionPhase::Active;
    Some(lapses_at)
}

/// Like `follow_connection`, for a session whose terminal nobody has opened yet.
fn await_claim(status: &mut ShellSessionStatus, now: Timestamp) -> Option<Timestamp> {
    let ready = status.progress.condition(ConditionType::Ready);
    let ready_since = ready.map_or(now, |ready| ready.last_transition_time.0);
    let lapses_at = ready_since + TIME_TO_CLAIM;
    if now >= lapses_at {
        let message = format!("no terminal was opened within {TIME_TO_CLAIM:#}");
        end(status, Reason::Unclaimed, &message, now);
        return None;
    }
    Some(lapses_at)
}

fn end(status: &mut ShellSessionStatus, reason: Reason, message: &str, now: Timestamp) {
    status.phase = ShellSessionPhase::Ended;
    let progress = &mut status.progress;
    progress.set(ConditionType::Ready, false, reason, message, now);
    progress.finish(reason, message, now);
}

#[cfg(test)]
mod tests {
    use stepshell_crds::{Connection, whole_seconds};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn after(
        second: i64,
        heartbeat: Option<i64>,
        closed: bool,
    ) -> (ShellSessionPhase, Option<String>) {
        let connection = heartbeat.map(|heartbeat| Connection {
            heartbeat_at: whole_seconds(at(heartbeat)),
            closed_at: closed.then(|| whole_seconds(at(heartbeat))),
            ..Connection::opened_at(whole_seconds(at(1)))
        });
        let mut status = ShellSessionStatus {
            phase: ShellSessionPhase::Ready,
            connection,
            ..Default::default()
        };
        status
            .progress
            .set(ConditionType::Ready, true, Reason::Resolved, "", at(0));
        follow_connection(&mut status, at(second));
        (
            status.phase,
            status
                .progress
                .condition(ConditionType::Finished)
                .map(|finished| finished.reason.clone()),
        )
    }

    #[test]
    fn a_session_ends_when_closed_unclaimed_or_silent() {
        use ShellSessionPhase::*;
        assert_eq!(after(299, None, false), (Ready, None));
        assert_eq!(after(300, None, false), (Ended, Some("Unclaimed".into())));
        assert_eq!(after(1069, Some(1000), false), (Active, None));
        assert_eq!(
            after(1070, Some(1000), false),
            (Ended, Some("HeartbeatLost".into()))
        );
        assert_eq!(
            after(1000, Some(1000), true),
            (Ended, Some("Closed".into()))
        );
    }
}
