//! The one queue that the supervisor waits on, and the threads that fill it.

use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;
use std::{fs, io, thread};

use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;
use stepshell_agent_protocol::paths;

use super::event::{Event, SentTo};
use crate::container;
use crate::witness::{FORWARDED, Witness};

/// Senders wait when this many are queued.
const MAX_QUEUED_MESSAGES: usize = 64;

pub enum Message {
    Event(Event),
    /// A `stepshell again` has connected.
    Request(UnixStream),
    /// An attempt has ended with this exit code, perhaps because we ended it.
    AttemptEnded(u8),
    /// Some child has ended, and may have to be reaped.
    ChildEnded,
}

pub struct Inbox {
    receiver: Receiver<Message>,
    sender: SyncSender<Message>,
}

/// Lets work on another thread report to the [`Inbox`].
pub struct EventSender(SyncSender<Message>);

impl Inbox {
    /// Starts to listen for signals and for `stepshell again`.
    pub fn open() -> io::Result<Self> {
        let (sender, receiver) = sync_channel(MAX_QUEUED_MESSAGES);
        listen_for_signals(sender.clone())?;
        listen_for_children(sender.clone())?;
        listen_for_requests(sender.clone())?;
        Ok(Self { receiver, sender })
    }

    /// Waits for the next message; none if `patience` runs out.
    pub fn receive(&self, patience: Duration) -> Option<Message> {
        self.receiver.recv_timeout(patience).ok()
    }

    pub fn sender(&self) -> EventSender {
        EventSender(self.sender.clone())
    }
}

impl EventSender {
    /// Runs blocking work on a thread of its own, and sends the message that it returns.
    pub fn send_when_done(&self, work: impl FnOnce() -> Message + Send + 'static) {
        let sender = self.0.clone();
        thread::spawn(move || sender.send(work()).ok());
    }
}

fn listen_for_signals(sender: SyncSender<Message>) -> io::Result<()> {
    let mut signals = Signals::new(FORWARDED)?;
    let mut witness = Witness::start();
    thread::spawn(move || {
        for number in signals.forever() {
            let sent_to = who_got(number, witness.as_mut());
            let event = Event::Signal { number, sent_to };
            if sender.send(Message::Event(event)).is_err() {
                return;
            }
        }
    });
    Ok(())
}

fn listen_for_children(sender: SyncSender<Message>) -> io::Result<()> {
    let mut signals = Signals::new([SIGCHLD])?;
    thread::spawn(move || {
        for _ in signals.forever() {
            if sender.send(Message::ChildEnded).is_err() {
                return;
            }
        }
    });
    Ok(())
}

/// Asks the witness who a signal was sent to. Without one, every signal is passed on.
fn who_got(signal: i32, witness: Option<&mut Witness>) -> SentTo {
    if witness.is_some_and(|witness| witness.also_got(signal)) {
        SentTo::Everyone
    } else {
        SentTo::Agent
    }
}

fn listen_for_requests(sender: SyncSender<Message>) -> io::Result<()> {
    let socket = paths::socket(&container::name());
    // An earlier agent in this container may have left its own.
    fs::remove_file(&socket).ok();
    let listener = UnixListener::bind(socket)?;
    thread::spawn(move || {
        while let Ok((asker, _)) = listener.accept() {
            if sender.send(Message::Request(asker)).is_err() {
                return;
            }
        }
    });
    Ok(())
}
