//! `stepshell again`: asks the waiting agent for another run, and shows it. Ending this process interrupts that run.

use std::io::Write;
use std::os::unix::net::UnixStream;

use anyhow::{Context, bail};

use crate::{frames, paths};

pub fn ask() -> anyhow::Result<u8> {
    let mut agent =
        UnixStream::connect(paths::own("sock")).context("no agent is waiting in this container")?;
    loop {
        let (kind, payload) =
            frames::read(&mut agent).context("the step ended before the run did")?;
        match (kind, payload.as_slice()) {
            (frames::STDOUT, _) => std::io::stdout()
                .write_all(&payload)
                .and_then(|()| std::io::stdout().flush())?,
            (frames::STDERR, _) => std::io::stderr().write_all(&payload)?,
            (frames::EXITED, &[code]) => {
                let verdict = if code == 0 {
                    "pass, with these outputs"
                } else {
                    "fail"
                };
                eprintln!(
                    "stepshell: exit code {code}. On release this step will {verdict}. The original workflow stays as it was."
                );
                return Ok(code);
            }
            _ => bail!("{}", String::from_utf8_lossy(&payload)),
        }
    }
}
