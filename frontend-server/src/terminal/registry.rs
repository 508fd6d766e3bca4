//! The terminals that this replica holds, and the way to each for a client that comes back.

use std::collections::HashMap;

use kube::ResourceExt;
use parking_lot::Mutex;
use stepshell_crds::ShellSession;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::SendError;

use super::command::exec_size;
use super::driver::{Driver, Finished};
use super::socket::ClientSocket;
use crate::error::HttpError;
use crate::session::Session;
use crate::settings::TerminalSettings;
use crate::shutdown::Shutdown;

/// A driver takes each arrival at once, and a further one waits in its own task.
const ARRIVALS_QUEUE: usize = 1;

pub(crate) struct Terminals {
    settings: TerminalSettings,
    shutdown: Shutdown,
    /// By their session's UID.
    open: Mutex<HashMap<String, OpenTerminal>>,
}

impl Terminals {
    pub fn new(settings: TerminalSettings, shutdown: Shutdown) -> Self {
        Self {
            settings,
            shutdown,
            open: Mutex::default(),
        }
    }

    pub(super) fn shutdown(&self) -> &Shutdown {
        &self.shutdown
    }

    /// The terminal of this ShellSession, if this replica holds it.
    pub(super) fn find(&self, object: &ShellSession) -> Option<OpenTerminal> {
        let uid = object.uid().unwrap_or_default();
        self.open.lock().get(&uid).cloned()
    }

    /// Starts the session's command for its first client, and holds the terminal until it ends.
    pub(super) async fn serve(&self, mut session: Session, client: ClientSocket) {
        let uid = session.object().uid().unwrap_or_default();
        let (sender, arrivals) = mpsc::channel(ARRIVALS_QUEUE);
        let terminal = OpenTerminal { arrivals: sender };
        self.open.lock().insert(uid.clone(), terminal);
        let finished = self.run(&mut session, client, arrivals).await;
        self.open.lock().remove(&uid);

        session.end(finished.ending.clone());
        if let Some(client) = finished.last_client {
            client.dismiss(finished.ending).await;
        }
    }

    async fn run(
        &self,
        session: &mut Session,
        mut client: ClientSocket,
        arrivals: mpsc::Receiver<ClientSocket>,
    ) -> Finished {
        let size = client.first_size().map(exec_size);
        let command = match session.open_terminal(size).await {
            Ok(command) => command,
            Err(ending) => {
                return Finished {
                    ending,
                    last_client: Some(client),
                };
            }
        };
        let mut driver = Driver::new(self.settings, &self.shutdown, session, command);
        driver.admit(client).await;
        driver.run(arrivals, session.interrupted()).await
    }
}

/// The way to a terminal's driver, which may be on another worker's thread.
#[derive(Clone)]
pub(super) struct OpenTerminal {
    arrivals: mpsc::Sender<ClientSocket>,
}

impl OpenTerminal {
    pub async fn hand_over(self, client: ClientSocket) {
        if let Err(SendError(client)) = self.arrivals.send(client).await {
            let refusal = HttpError::new(404, "the session has just ended");
            client.dismiss(refusal.into()).await;
        }
    }
}
