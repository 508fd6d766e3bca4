//! The person's own terminal.

use std::io::{IsTerminal, Read, Write, stdin, stdout};

use anyhow::Context;
use rustix::termios::{self, OptionalActions, Termios};
use stepshell_access::Size;
use tokio::sync::mpsc;

use super::messages::as_text;

const INPUT_CHUNK_BYTES: usize = 32 << 10;

/// The one reader of stdin, for the life of the process. With one for each shell, a read that was
/// left waiting would swallow the answer to the next question.
#[derive(Default)]
pub struct Console {
    /// None until the first read, so that a command that needs no input takes none.
    input: Option<mpsc::Receiver<Vec<u8>>>,
}

impl Console {
    pub fn is_interactive() -> bool {
        stdin().is_terminal() && stdout().is_terminal()
    }

    /// None if stdout is no terminal, or one that has not been given a size.
    pub fn size() -> Option<Size> {
        let size = termios::tcgetwinsize(stdout()).ok()?;
        if size.ws_col == 0 {
            return None;
        }
        Some(Size {
            cols: size.ws_col,
            rows: size.ws_row,
        })
    }

    /// The next piece of input; none at its end. Safe to cancel.
    pub async fn read(&mut self) -> Option<Vec<u8>> {
        self.input.get_or_insert_with(start_reader).recv().await
    }

    /// Asks until `understand` makes something of the answer.
    pub async fn ask<T>(
        &mut self,
        question: &str,
        understand: impl Fn(&str) -> Option<T>,
    ) -> anyhow::Result<T> {
        loop {
            write!(std::io::stderr(), "{} ", as_text(question))?;
            let line = self
                .read()
                .await
                .context("the input ended with no answer")?;
            if let Some(answer) = understand(String::from_utf8_lossy(&line).trim()) {
                return Ok(answer);
            }
        }
    }
}

/// Reads stdin on a plain thread, which unlike the runtime's does not keep the process from exiting.
fn start_reader() -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut buffer = vec![0; INPUT_CHUNK_BYTES];
        while let Ok(length) = stdin().read(&mut buffer) {
            if length == 0 || sender.blocking_send(buffer[..length].to_vec()).is_err() {
                break;
            }
        }
    });
    receiver
}

/// While this lives, each key goes to the pod as it is typed, Ctrl-C included.
pub struct RawMode {
    earlier_settings: Termios,
}

impl RawMode {
    pub fn enter() -> std::io::Result<Self> {
        let earlier_settings = termios::tcgetattr(stdin())?;
        let mut raw = earlier_settings.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(Self { earlier_settings })
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        termios::tcsetattr(stdin(), OptionalActions::Now, &self.earlier_settings).ok();
    }
}
