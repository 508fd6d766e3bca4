//! Holding a terminal while clients come and go.
//!
//! One loop owns the state, and never waits on one side alone: a flood of output cannot hold up a Ctrl-C, nor a paste
//! the acknowledgements behind it.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use actix_web::web::Bytes;
use futures::future::OptionFuture;
use kube::ResourceExt;
use stepshell_access::{ExecInput, Outcome, Size, Terminal};
use stepshell_crds::ShellSessionStatus;
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, sleep_until};

use super::backlog::Backlog;
use super::client::{Client, Heard};
use super::protocol::ServerMessage;
use crate::session::{Ending, Explainer, Session, Traffic};
use crate::settings::TerminalSettings;
use crate::shutdown::Shutdown;

/// Input that the command has not taken yet. Beyond it the client is not read.
const MAX_QUEUED_INPUT_BYTES: usize = 4 << 20;
/// What each queued message counts for besides its bytes.
const MESSAGE_OVERHEAD_BYTES: usize = 64;
/// After a Ctrl-C, this much silence means that the flood is over.
const QUIET: Duration = Duration::from_millis(30);
const MISSED_PINGS: u32 = 3;

enum ToPod {
    Input(Bytes),
    EndOfInput,
    Resize(Size),
}

impl ToPod {
    fn cost(&self) -> usize {
        MESSAGE_OVERHEAD_BYTES
            + if let Self::Input(bytes) = self {
                bytes.len()
            } else {
                0
            }
    }
}

struct State<'a> {
    limits: TerminalSettings,
    name: String,
    status: ShellSessionStatus,
    backlog: Backlog,
    client: Option<Client>,
    /// When the last client went, and how far it had come.
    vacated: (Instant, u64),
    furthest_sent: u64,
    to_pod: mpsc::UnboundedSender<ToPod>,
    /// It bounds that channel.
    queued_input: &'a Cell<usize>,
}

/// Returns how it ended, and the client to tell.
pub(super) async fn run(
    limits: TerminalSettings,
    shutdown: &Shutdown,
    session: &mut Session,
    terminal: Terminal,
    first: Client,
    mut arrivals: mpsc::Receiver<Client>,
) -> (Ending, Option<Client>) {
    let traffic: Traffic = session.traffic();
    let queued_input = Cell::new(0);
    let has_tty = session.object().spec.has_tty();
    let (to_pod, for_pod) = mpsc::unbounded_channel();
    let (name, status, now) = (
        session.object().name_any(),
        session.object().status.clone().unwrap_or_default(),
        Instant::now(),
    );
    let mut state = State {
        limits,
        name,
        status,
        backlog: Backlog::default(),
        client: None,
        vacated: (now, 0),
        furthest_sent: 0,
        to_pod,
        queued_input: &queued_input,
    };
    state.admit(first);

    let (mut output, mut explain) = (Some(terminal.output), Some(session.explainer()));
    let mut feeding = pin!(feed(
        terminal.input,
        for_pod,
        &queued_input,
        limits.ping_interval
    ));
    let mut interruption = pin!(session.interrupted());
    let mut pings = interval_at(now + limits.ping_interval, limits.ping_interval);
    let (mut last_activity, mut was_held_back, mut finished) = (now, false, None::<Ending>);
    let mut ending = loop {
        if let Some(ending) = finished.take_if(|_| state.is_delivered()) {
            break ending;
        }
        let takes_input = queued_input.get() < MAX_QUEUED_INPUT_BYTES;
        // Acknowledgements are stuck behind the input that we are not taking.
        let frame = state.client.as_ref().and_then(|client| {
            state.backlog.next_frame(if takes_input {
                client.window(state.backlog.sent)
            } else {
                u64::MAX
            })
        });
        let (length, mut socket) = (
            frame.as_ref().map_or(0, Bytes::len),
            state.client.as_ref().map(|client| client.socket.clone()),
        );
        let (is_vacant, has_room) = (state.client.is_none(), state.backlog.has_room());
        was_held_back |= !has_room;
        tokio::select! {
                    Some(sent) = OptionFuture::from(socket.as_mut().zip(frame).map(|(socket, frame)| socket.binary(frame))) => match sent {
                        Ok(()) => state.sent(length),
                        Err(_) => state.vacate(),
                    },
                    Some(read) = OptionFuture::from(output.as_mut().filter(|_| has_room).map(|output| output.next())) => {
                        last_activity = Instant::now();
                        match read {
                            Ok(bytes) => {
                                traffic.count_out(bytes.len());
                                state.backlog.push(&bytes, last_activity);
                            }
                            Err(outcome) => {
                                state.backlog.stop_skipping();
                                let is_whole = output.as_ref().is_some_and(|output| output.is_whole());
                                shutdown.spawn(OptionFuture::from(output.take().map(|output| output.hang_up())));
                                finished = Some(conclude(outcome, explain.take().filter(|_| !is_whole), was_held_back).await);
                            }
                        }
                    }
                    Some(heard) = OptionFuture::from(state.client.as_mut().filter(|_| takes_input).map(Client::hear)) => match heard {
                        Heard::Input(bytes) => {
                            last_activity = Instant::now();
                            traffic.count_in(bytes.len());
        if has_tty { state.backlog.note_input(&bytes, last_activity); }
                            state.queue(ToPod::Input(bytes));
                        }
                        Heard::Resize(size) => state.queue(ToPod::Resize(size)),
                        Heard::EndOfInput => state.queue(ToPod::EndOfInput),
                        Heard::Dropped => state.vacate(),
                        Heard::Left => break Ending::client_left(),
                        Heard::Misbehaved(why) => break Ending::broken(why),
                        Heard::Nothing => {}
                    },
                    Some(client) = arrivals.recv() => state.admit(client),
                    _ = pings.tick() => state.check_client(takes_input),
                    () = sleep_until(last_activity + QUIET), if state.backlog.is_skipping() => state.backlog.stop_skipping(),
                    () = sleep_until(Instant::now() + QUIET), if !takes_input => {}
                    () = sleep_until(state.vacated.0 + limits.grace), if is_vacant => {
                        break finished.unwrap_or_else(|| Ending::broken(format!("the client went away, and did not come back within {:?}", limits.grace)));
                    }
                    () = sleep_until(last_activity + limits.idle_timeout) => break Ending::broken(format!("nothing was typed or shown for {:?}", limits.idle_timeout)),
                    ending = &mut interruption => break ending,
                    () = &mut feeding => break Ending::broken("the terminal's input has closed"),
                }
    };
    shutdown.spawn(OptionFuture::from(output.map(|output| output.hang_up())));
    if state.backlog.unsent() > 0 {
        ending.add_remark("the rest of the output was cut");
    }
    (ending, state.client)
}

/// `explain` is given where the command was not seen to end by itself.
async fn conclude(outcome: Outcome, explain: Option<Explainer>, was_held_back: bool) -> Ending {
    let Some(explain) = explain else {
        return outcome.into();
    };
    let mut ending = explain.explain(outcome).await;
    if was_held_back {
        ending.add_remark("the end of the output may have been cut");
    }
    ending
}

async fn feed(
    mut input: ExecInput,
    mut messages: mpsc::UnboundedReceiver<ToPod>,
    queued: &Cell<usize>,
    ping_interval: Duration,
) {
    loop {
        match tokio::time::timeout(ping_interval, messages.recv()).await {
            Err(_) => input.keep_alive().await,
            Ok(None) => return,
            Ok(Some(message)) => {
                match &message {
                    ToPod::Input(bytes) => input.write(bytes).await,
                    ToPod::EndOfInput => input.close().await,
                    ToPod::Resize(size) => input.resize(*size).await,
                }
                queued.set(queued.get() - message.cost());
            }
        }
    }
}

impl State<'_> {
    fn admit(&mut self, mut client: Client) {
        if let Some(earlier) = self.client.take() {
            self.vacated.1 = self.backlog.sent;
            actix_web::rt::spawn(earlier.dismiss(Ending::superseded()));
        }
        self.backlog.rewind(client.offset.unwrap_or(self.vacated.1));
        let (container, message) = (
            self.status.container.as_deref().unwrap_or_default(),
            self.status.progress.message.as_deref().unwrap_or_default(),
        );
        let offset = self.backlog.sent;
        client.welcome(
            &ServerMessage::Ready {
                session: &self.name,
                container,
                offset,
                replayed_until: self.furthest_sent,
                message,
            },
            offset,
        );
        if let Some(size) = client.size {
            self.queue(ToPod::Resize(size));
        }
        self.client = Some(client);
    }

    /// A client that gives no offset goes on from what was sent or, if this one fell silent, from what it confirmed.
    fn vacate(&mut self) {
        self.vacated = (Instant::now(), self.backlog.sent);
        if let Some(client) = self.client.take() {
            client.drop_connection();
        }
    }

    /// What was only written to a dead connection has to stay for the client's return.
    fn is_delivered(&mut self) -> bool {
        self.backlog.unsent() == 0
            && self
                .client
                .as_mut()
                .is_some_and(|client| client.confirms(self.backlog.sent))
    }

    fn sent(&mut self, length: usize) {
        self.backlog.advance(length);
        self.furthest_sent = self.furthest_sent.max(self.backlog.sent);
        self.client
            .iter_mut()
            .for_each(|client| client.has_been_sent(self.backlog.sent));
    }

    fn queue(&self, message: ToPod) {
        self.queued_input
            .set(self.queued_input.get() + message.cost());
        self.to_pod.send(message).ok();
    }

    fn check_client(&mut self, is_being_read: bool) {
        let (Some(client), interval) = (&mut self.client, self.limits.ping_interval) else {
            return;
        };
        if is_being_read && client.last_heard.elapsed() > interval * MISSED_PINGS {
            let confirmed = client.acknowledged;
            self.vacate();
            self.vacated.1 = confirmed.unwrap_or(self.vacated.1);
        } else {
            client.ping(self.backlog.sent, interval);
        }
    }
}
