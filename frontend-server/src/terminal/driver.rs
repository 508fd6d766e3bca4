//! One terminal's loop: it waits on the client, the command and the clock, and tells the state
//! machine what happened. The machine makes every decision.

use std::future::pending;
use std::pin::pin;
use std::time::Instant;

use futures::future::LocalBoxFuture;
use kube::ResourceExt;
use stepshell_access::Outcome;
use stepshell_session::{AttachmentId, FromClient, Mode, OutputEnd, Settings, Terminal, ToClient};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::command::{CommandInput, CommandOutput};
use super::endings;
use super::protocol::ServerMessage;
use super::socket::{ClientEvent, ClientSocket, Heard, Interest};
use crate::session::{Ending, Explainer, Session, Traffic};
use crate::settings::TerminalSettings;
use crate::shutdown::Shutdown;

pub(super) struct Driver {
    terminal: Terminal<Ending>,
    attached: Option<AttachedClient>,
    input: CommandInput,
    output: CommandOutput,
    settings: TerminalSettings,
    greeting: Greeting,
    traffic: Traffic,
    explainer: Explainer,
    /// Why a command that was cut off has ended. Finding out takes seconds, in which pings go on.
    explanation: Option<LocalBoxFuture<'static, Ending>>,
}

struct AttachedClient {
    id: AttachmentId,
    client: ClientSocket,
}

/// What each client is told about the session.
struct Greeting {
    session: String,
    container: String,
    message: String,
}

/// How a terminal ended, and the client to tell.
pub(super) struct Finished {
    pub ending: Ending,
    pub last_client: Option<ClientSocket>,
}

impl Driver {
    pub fn new(
        settings: TerminalSettings,
        shutdown: &Shutdown,
        session: &Session,
        command: stepshell_access::RunningCommand,
    ) -> Self {
        let object = session.object();
        let mode = if object.spec.has_tty() {
            Mode::Tty
        } else {
            Mode::Pipes
        };
        let rules = Settings {
            mode,
            grace: settings.grace,
            idle_timeout: settings.idle_timeout,
            ping_interval: settings.ping_interval,
        };
        let status = object.status.clone().unwrap_or_default();
        Self {
            terminal: Terminal::new(rules, Instant::now()),
            attached: None,
            input: CommandInput::new(command.input),
            output: CommandOutput::new(command.output, shutdown.clone()),
            settings,
            greeting: Greeting {
                session: object.name_any(),
                container: status.container.unwrap_or_default(),
                message: status.progress.message.unwrap_or_default(),
            },
            traffic: session.traffic(),
            explainer: session.explainer(),
            explanation: None,
        }
    }

    /// Runs until the terminal ends. `arrivals` brings the clients that come back.
    pub async fn run(
        &mut self,
        mut arrivals: mpsc::Receiver<ClientSocket>,
        interruption: impl Future<Output = Ending>,
    ) -> Finished {
        let mut interruption = pin!(interruption);
        let mut timer = pin!(sleep_until(self.terminal.deadline().into()));
        loop {
            if let Some(ended) = self.terminal.take_ending() {
                return self.finish(ended);
            }
            if let Some(message) = self.terminal.start_write() {
                self.input.start_write(message);
            }
            let deadline = self.terminal.deadline().into();
            if timer.deadline() != deadline {
                timer.as_mut().reset(deadline);
            }
            let is_explaining = self.explanation.is_some();
            tokio::select! {
                event = client_event(&mut self.attached, &self.terminal) => self.serve_client(event),
                read = self.output.next(), if self.terminal.wants_output() => match read {
                    Ok(bytes) => self.take_output(&bytes),
                    Err(outcome) => self.command_ended(outcome),
                },
                report = explained(&mut self.explanation) => {
                    self.terminal.command_ended(report, OutputEnd::NotSeen, Instant::now());
                }
                () = self.input.written() => self.terminal.finish_write(Instant::now()),
                Some(client) = arrivals.recv() => self.admit(client).await,
                () = &mut timer => self.tick(),
                // The command's own end came first, so it has the first word.
                ending = &mut interruption, if !is_explaining => self.terminal.interrupt(ending),
            }
        }
    }

    /// Attaches a client, in the place of any other.
    pub async fn admit(&mut self, mut client: ClientSocket) {
        let attached = self.terminal.attach(client.request, Instant::now());
        if let Some(superseded) = attached.superseded
            && let Some(earlier) = self.take_client(superseded)
        {
            actix_web::rt::spawn(earlier.dismiss(Ending::superseded()));
        }
        let ready = ServerMessage::Ready {
            session: &self.greeting.session,
            container: &self.greeting.container,
            offset: attached.offset,
            replayed_until: attached.replayed_until,
            message: &self.greeting.message,
        };
        client.greet(&ready).await;
        self.attached = Some(AttachedClient {
            id: attached.id,
            client,
        });
    }

    fn serve_client(&mut self, event: ClientEvent) {
        let Some(attached) = &self.attached else {
            return;
        };
        let id = attached.id;
        match event {
            ClientEvent::Writable => self.send_next_message(),
            ClientEvent::Heard(Heard::Message(message)) => {
                if let FromClient::Input(bytes) = &message {
                    self.traffic.count_in(bytes.len());
                }
                self.terminal.hear(id, message, Instant::now());
            }
            ClientEvent::Heard(Heard::Dropped) => {
                self.terminal.detach(id, Instant::now());
                self.disconnect(id);
            }
            ClientEvent::Heard(Heard::Misbehaved(why)) => {
                self.terminal.interrupt(Ending::broken(why));
            }
        }
    }

    fn send_next_message(&mut self) {
        let Some(AttachedClient { id, client }) = &mut self.attached else {
            return;
        };
        match self.terminal.take_message(*id) {
            Some(ToClient::Output(bytes)) => client.send_output(bytes),
            Some(ToClient::Ping(offset)) => client.send_ping(offset),
            Some(ToClient::Alive) => client.send_text(&ServerMessage::Alive {
                seconds: self.settings.ping_interval.as_secs(),
            }),
            None => {}
        }
    }

    fn take_output(&mut self, bytes: &[u8]) {
        self.traffic.count_out(bytes.len());
        self.terminal.output(bytes, Instant::now());
    }

    fn command_ended(&mut self, outcome: Outcome) {
        let output_end = self.output.end();
        self.output.hang_up();
        match output_end {
            OutputEnd::Seen => {
                self.terminal
                    .command_ended(outcome.into(), output_end, Instant::now());
            }
            OutputEnd::NotSeen => {
                let explainer = self.explainer.clone();
                self.explanation = Some(Box::pin(async move { explainer.explain(outcome).await }));
            }
        }
    }

    fn tick(&mut self) {
        if let Some(silent) = self.terminal.tick(Instant::now()) {
            self.disconnect(silent);
        }
    }

    fn finish(&mut self, ended: stepshell_session::TerminalEnd<Ending>) -> Finished {
        self.output.hang_up();
        Finished {
            ending: endings::in_words(ended, &self.settings),
            last_client: self.attached.take().map(|attached| attached.client),
        }
    }

    fn disconnect(&mut self, id: AttachmentId) {
        if let Some(client) = self.take_client(id) {
            client.disconnect();
        }
    }

    fn take_client(&mut self, id: AttachmentId) -> Option<ClientSocket> {
        let attached = self.attached.take_if(|attached| attached.id == id)?;
        Some(attached.client)
    }
}

/// Waits for the explanation and takes it, or forever if none is under way. Safe to cancel.
async fn explained(explanation: &mut Option<LocalBoxFuture<'static, Ending>>) -> Ending {
    let Some(under_way) = explanation else {
        return pending().await;
    };
    let ending = under_way.await;
    *explanation = None;
    ending
}

/// Waits for what the terminal wants of its client, or forever if it has none.
async fn client_event(
    attached: &mut Option<AttachedClient>,
    terminal: &Terminal<Ending>,
) -> ClientEvent {
    let Some(attached) = attached else {
        return pending().await;
    };
    let interest = Interest {
        reads: terminal.wants_input(),
        writes: terminal.has_message(attached.id),
    };
    attached.client.next_event(interest).await
}
