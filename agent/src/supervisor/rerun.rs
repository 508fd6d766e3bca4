//! One more run of the command, shown to whoever asked for it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;
use signal_hook::consts::SIGKILL;

use super::{Event, signal};
use crate::{command, frames, paths};

/// Time for an interrupted command to tidy up.
const INTERRUPT_GRACE: Duration = Duration::from_secs(3);
const POLL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};
/// What pipes can hold when the command exits. More than that comes from something it left in the background.
const MAX_OUTPUT_AFTER_EXIT: usize = 2 << 20;

pub(super) struct Rerun {
    asker: Arc<UnixStream>,
    group: Option<Pid>,
    interrupted_at: Option<Instant>,
}

impl Rerun {
    /// `Exited` always follows, after the last output.
    pub fn start(
        words: &[OsString],
        asker: UnixStream,
        id: u64,
        events: SyncSender<Event>,
    ) -> Self {
        let asker = Arc::new(asker);
        let (listening, to_main) = (asker.clone(), events.clone());
        thread::spawn(move || {
            io::copy(&mut &*listening, &mut io::sink()).ok();
            to_main.send(Event::Abandoned(id)).ok();
        });
        // Argo keeps stdout only where something uses it.
        let captured = paths::executors("stdout")
            .exists()
            .then(|| File::create(paths::own("stdout")).ok())
            .flatten();
        let child =
            command::spawn(words, Stdio::piped).map_err(|error| command::failure(words, &error));
        let group = child.as_ref().ok().map(Pid::from_child);
        let showing = asker.clone();
        thread::spawn(move || {
            let code = child.map_or_else(
                |(code, message)| {
                    frames::write(&mut &*showing, frames::STDERR, message.as_bytes()).ok();
                    code
                },
                |child| relay(child, &showing, captured),
            );
            events.send(Event::Exited(code)).ok();
        });
        Self {
            asker,
            group,
            interrupted_at: None,
        }
    }

    pub fn interrupt(&mut self, number: i32) {
        self.interrupted_at.get_or_insert_with(Instant::now);
        // An asker that has stopped reading must not hold up the end.
        self.asker.shutdown(Shutdown::Both).ok();
        self.group.inspect(|group| signal(*group, number));
    }

    pub fn kill_if_overdue(&self) {
        self.group
            .filter(|_| {
                self.interrupted_at
                    .is_some_and(|time| time.elapsed() > INTERRUPT_GRACE)
            })
            .inspect(|group| signal(*group, SIGKILL));
    }

    /// Unless the run was interrupted, it becomes the step's result, and only then is the asker told.
    pub fn finish(self, code: u8, adopt: impl FnOnce()) {
        if self.interrupted_at.is_none() {
            // In place: the executor still holds the file open.
            File::open(paths::own("stdout"))
                .and_then(|mut new| {
                    io::copy(&mut new, &mut File::create(paths::executors("stdout"))?)
                })
                .ok();
            adopt();
            frames::write(&mut &*self.asker, frames::EXITED, &[code]).ok();
        }
        fs::remove_file(paths::own("stdout")).ok();
        self.asker.shutdown(Shutdown::Both).ok();
    }
}

/// Goes on reading when the asker has gone, so that the command never blocks on a full pipe.
fn relay(mut child: Child, mut asker: &UnixStream, mut captured: Option<File>) -> u8 {
    let outputs = [
        (frames::STDOUT, child.stdout.take().map(OwnedFd::from)),
        (frames::STDERR, child.stderr.take().map(OwnedFd::from)),
    ];
    let mut pipes: Vec<(u8, File)> = outputs
        .into_iter()
        .filter_map(|(kind, pipe)| Some((kind, pipe?.into())))
        .collect();
    let (mut buffer, mut allowance) = (vec![0; 32 << 10], MAX_OUTPUT_AFTER_EXIT);
    while !pipes.is_empty() && allowance > 0 {
        let has_exited = !matches!(child.try_wait(), Ok(None));
        let mut polled = Vec::from_iter(
            pipes
                .iter()
                .map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)),
        );
        if poll(&mut polled, Some(&POLL)) == Ok(0) && has_exited {
            break;
        }
        let mut ready =
            Vec::from_iter(polled.iter().map(|pipe| !pipe.revents().is_empty())).into_iter();
        pipes.retain_mut(|(kind, pipe)| {
            if ready.next() != Some(true) {
                return true;
            }
            let length = pipe.read(&mut buffer).unwrap_or(0);
            captured
                .as_mut()
                .filter(|_| *kind == frames::STDOUT)
                .map(|file| file.write_all(&buffer[..length]));
            frames::write(&mut asker, *kind, &buffer[..length]).ok();
            allowance = allowance.saturating_sub(if has_exited { length } else { 0 });
            length > 0
        });
    }
    command::exit_code(child.wait())
}
