//! `stepshell again`: asks the waiting agent for another run, and shows it.
//!
//! To connect is to ask. Ending this process closes the connection, which interrupts that run.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use anyhow::{Context, bail};
use stepshell_agent_protocol::{Frame, FrameHeader, paths};

use crate::container;

/// Shows the run as it goes, and returns its exit code.
pub fn ask() -> anyhow::Result<u8> {
    let socket = paths::socket(&container::name());
    let mut agent = UnixStream::connect(socket).context("no agent is waiting in this container")?;
    let mut payload = Vec::new();
    loop {
        let frame =
            read_frame(&mut agent, &mut payload).context("the step ended before the run did")?;
        match frame {
            Frame::Stdout(output) => show(io::stdout(), output)?,
            Frame::Stderr(output) => show(io::stderr(), output)?,
            Frame::Refused(reason) => bail!("{reason}"),
            Frame::Exited(code) => {
                eprintln!("{}", verdict(code));
                return Ok(code);
            }
        }
    }
}

/// Reads the next frame, which borrows its bytes from `payload`.
fn read_frame<'a>(agent: &mut UnixStream, payload: &'a mut Vec<u8>) -> io::Result<Frame<'a>> {
    let mut header = [0; FrameHeader::LENGTH];
    agent.read_exact(&mut header)?;
    let header = FrameHeader::from_bytes(header);
    payload.resize(header.payload_length(), 0);
    agent.read_exact(payload)?;
    Frame::decode(header, payload).ok_or(io::ErrorKind::InvalidData.into())
}

fn show(mut stream: impl Write, output: &[u8]) -> io::Result<()> {
    stream.write_all(output)?;
    stream.flush()
}

fn verdict(code: u8) -> String {
    let outcome = if code == 0 {
        "pass, with these outputs"
    } else {
        "fail"
    };
    format!(
        "stepshell: exit code {code}. On release this step will {outcome}. \
         The original workflow stays as it was."
    )
}
