//! An interactive command that starts at the right size, loses no output, and leaves nothing behind.
//!
//! A plain exec gives none of those, so two small scripts go with it:
//! - The wrapper sets the size, marks the environment, and prints a token before and after the command. It then stays
//!   alive, because the cluster can drop what is still queued when an exec's process exits.
//! - The watchdog is a second exec that only waits for its input to end, which it does even if we are killed. It then
//!   hangs up every process with the mark. It makes no new call, so it works after the user's rights have gone.

use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use tokio::task::JoinHandle;
use tokio::time::{Instant, interval_at, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    ApiError, ContainerAddress, Exec, ExecEvent, ExecInput, ExecOutput, Marker, Outcome, UserClient, random_token,
};

const START_DEADLINE: Duration = Duration::from_secs(30);
const HANG_UP_DEADLINE: Duration = Duration::from_secs(5);
/// How long output that could be the start of the token is held back.
const HOLD_BACK: Duration = Duration::from_millis(20);
const MISSED_PINGS: u32 = 3;
const CODE_DIGITS: usize = 3;
const MAX_START_MESSAGE_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

pub struct Launch<'a> {
    pub target: ContainerAddress<'a>,
    /// A shell for our two scripts. Where it is missing, the command runs without them.
    pub sh: &'a str,
    pub command: &'a [String],
    pub size: Option<Size>,
    pub ping_interval: Duration,
}

pub struct Terminal {
    pub input: ExecInput,
    pub output: TerminalOutput,
}

/// Dropping it hangs up.
pub struct TerminalOutput {
    exec: ExecOutput,
    marker: Option<Marker>,
    /// Read already, and yet to be looked at.
    unread: Option<Bytes>,
    /// What has followed the last token.
    code: Option<Vec<u8>>,
    watchdog: Option<Watchdog>,
}

struct Watchdog {
    release: DropGuard,
    is_deaf: CancellationToken,
    task: JoinHandle<()>,
}

impl UserClient {
    /// Returns once the command is starting. The inner error is how it ended if it never did.
    pub async fn open_terminal(&self, launch: Launch<'_>) -> Result<Result<Terminal, Outcome>, ApiError> {
        let Launch { target, sh, command, size, .. } = launch;
        let (mark, Size { cols, rows }) = (random_token(20), size.unwrap_or(Size { cols: 0, rows: 0 }));
        let wrapper = [sh, "-c", include_str!("terminal/wrapper.sh"), &mark, &rows.to_string(), &cols.to_string()]
            .map(str::to_owned);
        let Exec { mut input, mut output } = self.open(target, &[&wrapper[..], command].concat(), true).await?;
        let has_started = CancellationToken::new();
        let watchdog = Watchdog::start(self.clone(), &launch, mark.clone(), has_started.clone());
        let starting = has_started.drop_guard();
        if let Some(size) = size {
            input.resize(size).await;
        }
        let mut marker = Marker::new(format!("\x1e{mark}"));
        let too_slow = |_| ApiError::new(504, format!("the command did not start within {START_DEADLINE:?}"));
        match timeout(START_DEADLINE, until_token(&mut output, &mut marker)).await.map_err(too_slow)? {
            Ok(unread) => Ok(Ok(Terminal {
                input,
                output: TerminalOutput {
                    exec: output,
                    marker: Some(marker),
                    unread: Some(unread),
                    code: None,
                    watchdog: Some(watchdog),
                },
            })),
            Err(outcome) => {
                watchdog.task.abort();
                drop(starting);
                if matches!(outcome, Outcome::NoSuchProgram(_)) && command.first().is_some_and(|program| program != sh)
                {
                    return Ok(Ok(self.open(target, command, true).await?.into()));
                }
                Ok(Err(outcome))
            }
        }
    }
}

/// Returns what follows the token. What comes before it is an error's text, if anything.
async fn until_token(output: &mut ExecOutput, marker: &mut Marker) -> Result<Bytes, Outcome> {
    let mut said = Vec::new();
    loop {
        match output.next().await {
            ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => match marker.feed(bytes) {
                (_, Some(rest)) => return Ok(rest),
                (before, None) => said.extend(before.iter().take(MAX_START_MESSAGE_BYTES - said.len())),
            },
            // Some runtimes say that a program is missing in its output, with an exit code.
            ExecEvent::Ended(Outcome::Exited(_)) => {
                return Err(Outcome::from_message(String::from_utf8_lossy(&said).trim().to_owned()));
            }
            ExecEvent::Ended(outcome) => return Err(outcome),
        }
    }
}

/// With no scripts: bytes pass as they come.
impl From<Exec> for Terminal {
    fn from(Exec { input, output }: Exec) -> Self {
        Self { input, output: TerminalOutput { exec: output, marker: None, unread: None, code: None, watchdog: None } }
    }
}

impl TerminalOutput {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Bytes, Outcome> {
        loop {
            if let Some(digits) = self.code.as_ref().and_then(|code| code.get(..CODE_DIGITS)) {
                return Err(String::from_utf8_lossy(digits).parse().map_or(Outcome::Lost, Outcome::Exited));
            }
            let bytes = match self.unread.take() {
                Some(bytes) => bytes,
                None => tokio::select! {
                    biased;
                    event = self.exec.next() => match event {
                        ExecEvent::Output(bytes) | ExecEvent::Errors(bytes) => bytes,
                        ExecEvent::Ended(outcome) => return Err(outcome),
                    },
                    () = sleep(HOLD_BACK), if self.marker.as_ref().is_some_and(Marker::is_holding) => return Ok(self.marker.as_mut().map(Marker::release).unwrap_or_default()),
                    Some(()) = futures::future::OptionFuture::from(self.watchdog.as_ref().map(|watchdog| watchdog.is_deaf.cancelled())) => return Err(Outcome::Lost),
                },
            };
            match (&mut self.code, &mut self.marker) {
                (Some(code), _) => code.extend(bytes),
                (None, None) => return Ok(bytes),
                (None, Some(marker)) => {
                    let (output, rest) = marker.feed(bytes);
                    self.code = rest.map(Vec::from);
                    if !output.is_empty() {
                        return Ok(output);
                    }
                }
            }
        }
    }

    /// Whether the command was seen to end, so that all of its output has come.
    pub fn is_whole(&self) -> bool {
        self.code.is_some()
    }

    /// For a process that is about to exit: the watchdog may not even be open yet.
    pub async fn hang_up(self) {
        if let Some(Watchdog { release, task, .. }) = self.watchdog {
            drop(release);
            timeout(HANG_UP_DEADLINE, task).await.ok();
        }
    }
}

impl Watchdog {
    /// It opens after the command has started, so as not to delay the first prompt.
    fn start(user: UserClient, launch: &Launch<'_>, mark: String, has_started: CancellationToken) -> Self {
        let (released, is_deaf, interval) = (CancellationToken::new(), CancellationToken::new(), launch.ping_interval);
        let [namespace, pod, container] =
            [launch.target.namespace, launch.target.pod, launch.target.container].map(str::to_owned);
        let command = [launch.sh, "-c", include_str!("terminal/watchdog.sh"), &mark].map(str::to_owned);
        let (release, tell_deaf) = (released.clone().drop_guard(), is_deaf.clone());
        let task = tokio::spawn(async move {
            has_started.cancelled().await;
            let Exec { mut input, mut output } = match user
                .open(ContainerAddress { namespace: &namespace, pod: &pod, container: &container }, &command, false)
                .await
            {
                Ok(exec) => exec,
                Err(error) => {
                    return tracing::warn!(pod, %error, "a terminal has no watchdog, so its processes may outlive it");
                }
            };
            // Nothing else uses this connection, so its pings are always answered, unless the way to the cluster is dead.
            let mut pings = interval_at(Instant::now() + interval, interval);
            loop {
                tokio::select! {
                    () = released.cancelled() => break,
                    event = output.next() => if matches!(event, ExecEvent::Ended(_)) { return },
                    _ = pings.tick() => {
                        if output.last_heard.elapsed() > interval * MISSED_PINGS {
                            return tell_deaf.cancel();
                        }
                        input.keep_alive().await;
                    }
                }
            }
            input.close().await;
            timeout(HANG_UP_DEADLINE, async { while !matches!(output.next().await, ExecEvent::Ended(_)) {} })
                .await
                .ok();
        });
        Self { release, is_deaf, task }
    }
}
