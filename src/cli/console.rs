//! The person's own terminal.

use std::io::{IsTerminal, Read, Write, stdin, stdout};

use anyhow::Context;
use rustix::termios::{self, OptionalActions, Termios};
use stepshell_access::Size;
use tokio::sync::mpsc;

use super::as_text;

const INPUT_CHUNK: usize = 32 << 10;

/// One reader for the life of the process: a read that was left waiting would swallow the answer to the next question.
#[derive(Default)]
pub struct Console(Option<mpsc::Receiver<Vec<u8>>>);

impl Console {
    pub fn is_interactive() -> bool {
        stdin().is_terminal() && stdout().is_terminal()
    }

    pub fn size() -> Option<Size> {
        termios::tcgetwinsize(stdout())
            .ok()
            .filter(|size| size.ws_col > 0)
            .map(|size| Size {
                cols: size.ws_col,
                rows: size.ws_row,
            })
    }

    /// None at the end of the input. Safe to cancel.
    pub async fn read(&mut self) -> Option<Vec<u8>> {
        let start = || {
            let (sender, receiver) = mpsc::channel(1);
            std::thread::spawn(move || {
                let mut buffer = vec![0; INPUT_CHUNK];
                while let Ok(length @ 1..) = stdin().read(&mut buffer)
                    && sender.blocking_send(buffer[..length].to_vec()).is_ok()
                {}
            });
            receiver
        };
        self.0.get_or_insert_with(start).recv().await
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

/// Dropping it gives the terminal its old settings back.
pub struct RawMode(Termios);

impl RawMode {
    pub fn enter() -> std::io::Result<Self> {
        let before = termios::tcgetattr(stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(before))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        termios::tcsetattr(stdin(), OptionalActions::Now, &self.0).ok();
    }
}
