//! Passing a rerun's output on to the asker, and keeping a copy of its stdout.
//!
//! Reading goes on when the asker has gone, so that the command never blocks on a full pipe.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use stepshell_agent_protocol::Frame;

use crate::command::{self, StartFailure};

/// How long the pipes may be silent before we look whether the command has exited: 20 ms.
const POLL_TIMEOUT: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};
const READ_BYTES: usize = 32 << 10;
/// What pipes can hold when the command exits. More than that comes from something that it left
/// in the background.
const MAX_BYTES_AFTER_EXIT: usize = 2 << 20;

pub struct Relay {
    asker: Arc<UnixStream>,
    stdout_copy: Option<File>,
    buffer: Vec<u8>,
}

/// The reading end of one of the command's outputs.
struct Pipe {
    stream: Stream,
    file: File,
    state: PipeState,
}

#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, PartialEq)]
enum PipeState {
    Silent,
    /// A read will not block: there is output, or the end of it.
    Ready,
    Closed,
}

#[derive(PartialEq)]
enum Waited {
    TimedOut,
    /// By a pipe, or by a signal.
    Woken,
}

impl Relay {
    pub fn new(asker: Arc<UnixStream>, stdout_copy: Option<File>) -> Self {
        Self {
            asker,
            stdout_copy,
            buffer: vec![0; READ_BYTES],
        }
    }

    /// Shows why the command did not start, and returns the exit code for that.
    pub fn show_failure(self, failure: &StartFailure) -> u8 {
        send(&self.asker, Frame::Stderr(failure.message.as_bytes()));
        failure.exit_code
    }

    /// Shows the command's output until it has ended, and returns its exit code.
    ///
    /// A process that it left in the background can keep the pipes open, so silence after the exit
    /// counts as their end.
    pub fn show_run(mut self, mut child: Child) -> u8 {
        let mut pipes = take_pipes(&mut child);
        let mut bytes_after_exit = 0;
        while !pipes.is_empty() && bytes_after_exit < MAX_BYTES_AFTER_EXIT {
            // Asked before the wait, so that all that it wrote is in the pipes by then.
            let has_exited = !matches!(child.try_wait(), Ok(None));
            let waited = wait_for_output(&mut pipes);
            if has_exited && waited == Waited::TimedOut {
                break;
            }
            let bytes = self.pass_on_ready(&mut pipes);
            if has_exited {
                bytes_after_exit += bytes;
            }
            pipes.retain(|pipe| pipe.state != PipeState::Closed);
        }
        command::wait(child)
    }

    /// Reads once from each pipe that is ready, and returns how many bytes were passed on.
    fn pass_on_ready(&mut self, pipes: &mut [Pipe]) -> usize {
        let mut total = 0;
        for pipe in pipes {
            if pipe.state != PipeState::Ready {
                continue;
            }
            match pipe.file.read(&mut self.buffer) {
                Ok(0) | Err(_) => pipe.state = PipeState::Closed,
                Ok(length) => {
                    self.pass_on(pipe.stream, length);
                    total += length;
                }
            }
        }
        total
    }

    /// Passes on the first `length` bytes of the buffer.
    fn pass_on(&mut self, stream: Stream, length: usize) {
        let output = &self.buffer[..length];
        match stream {
            Stream::Stdout => {
                if let Some(copy) = &mut self.stdout_copy {
                    copy.write_all(output).ok();
                }
                send(&self.asker, Frame::Stdout(output));
            }
            Stream::Stderr => send(&self.asker, Frame::Stderr(output)),
        }
    }
}

impl Pipe {
    fn new(stream: Stream, descriptor: OwnedFd) -> Self {
        Self {
            stream,
            file: descriptor.into(),
            state: PipeState::Silent,
        }
    }
}

/// Sends a frame to an asker, who may have gone.
pub fn send(mut asker: &UnixStream, frame: Frame<'_>) {
    asker.write_all(&frame.encode()).ok();
}

fn take_pipes(child: &mut Child) -> Vec<Pipe> {
    let mut pipes = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        pipes.push(Pipe::new(Stream::Stdout, stdout.into()));
    }
    if let Some(stderr) = child.stderr.take() {
        pipes.push(Pipe::new(Stream::Stderr, stderr.into()));
    }
    pipes
}

/// Waits briefly for any pipe, and marks each as ready or silent.
fn wait_for_output(pipes: &mut [Pipe]) -> Waited {
    let mut polled: Vec<PollFd> = pipes
        .iter()
        .map(|pipe| PollFd::new(&pipe.file, PollFlags::IN))
        .collect();
    let waited = match poll(&mut polled, Some(&POLL_TIMEOUT)) {
        Ok(0) => Waited::TimedOut,
        _ => Waited::Woken,
    };
    let results: Vec<PollFlags> = polled.iter().map(PollFd::revents).collect();
    for (pipe, events) in pipes.iter_mut().zip(results) {
        pipe.state = if events.is_empty() {
            PipeState::Silent
        } else {
            PipeState::Ready
        };
    }
    waited
}
