//! Puts the state machine's endings into the words that a client and the audit log are given.

use stepshell_session::Cause;

use crate::session::Ending;
use crate::settings::TerminalSettings;

pub(super) fn in_words(
    ended: stepshell_session::TerminalEnd<Ending>,
    settings: &TerminalSettings,
) -> Ending {
    let mut ending = match ended.cause {
        Cause::CommandEnded {
            mut report,
            may_have_lost_output,
        } => {
            if may_have_lost_output {
                report.add_remark("the end of the output may have been cut");
            }
            report
        }
        Cause::Interrupted(report) => report,
        Cause::ClientLeft => Ending::client_left(),
        Cause::Abandoned => Ending::broken(format!(
            "the client went away, and did not come back within {:?}",
            settings.grace
        )),
        Cause::Idle => Ending::broken(format!(
            "nothing was typed or shown for {:?}",
            settings.idle_timeout
        )),
    };
    if ended.has_unsent_output {
        ending.add_remark("the rest of the output was cut");
    }
    ending
}
