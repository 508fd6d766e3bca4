//! A terminal's output: what waits to be sent, and enough of what was sent to bring a client back.
//!
//! Offsets count the bytes that clients are given. Nothing is dropped unsent, except after a Ctrl-C, with a notice.

use std::collections::VecDeque;
use std::time::Duration;

use actix_web::web::Bytes;
use tokio::time::Instant;

/// More than a client's window, so that whatever it has not acknowledged is still here.
const HISTORY_BYTES: usize = 256 << 10;
/// Beyond this the pod is not read, and its command waits.
const MAX_UNSENT_BYTES: usize = 128 << 10;
const MAX_FRAME_BYTES: usize = 32 << 10;
/// With less than this waiting there is no flood, and a Ctrl-C skips nothing.
const FLOOD_BYTES: usize = 16 << 10;
/// The end of a flood holds the prompt.
const KEPT_TAIL_BYTES: usize = 1024;
/// Some 13 MB queue up in the cluster, and take a fraction of this to read.
const SKIP_PERIOD: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Backlog {
    bytes: VecDeque<u8>,
    /// The offset of the first of them.
    start: u64,
    pub sent: u64,
    skip_until: Option<Instant>,
    skipped: Option<Skipped>,
}

#[derive(Default)]
struct Skipped {
    count: usize,
    tail: Vec<u8>,
}

impl Backlog {
    pub fn unsent(&self) -> usize {
        self.bytes.len() - (self.sent - self.start) as usize
    }

    pub fn has_room(&self) -> bool {
        self.is_skipping() || self.unsent() < MAX_UNSENT_BYTES
    }

    pub fn is_skipping(&self) -> bool {
        self.skipped.is_some()
    }

    pub fn push(&mut self, output: &[u8], now: Instant) {
        if self.skip_until.is_none_or(|end| now >= end) {
            self.stop_skipping();
        } else if self.is_skipping() || self.unsent() + output.len() > FLOOD_BYTES {
            return self.skip(output);
        }
        self.bytes.extend(output);
    }

    /// Whatever is typed after the Ctrl-C is a new command, whose output is wanted.
    pub fn note_input(&mut self, input: &[u8], now: Instant) {
        if input.ends_with(b"\x03") && (self.unsent() > FLOOD_BYTES || self.is_skipping()) {
            self.skip_until = Some(now + SKIP_PERIOD);
            let waiting = Vec::from(self.bytes.split_off(self.bytes.len() - self.unsent()));
            self.skip(&waiting);
        } else if !self.is_skipping() {
            self.skip_until = None;
        }
    }

    fn skip(&mut self, output: &[u8]) {
        let skipped = self.skipped.get_or_insert_default();
        skipped.count += output.len();
        skipped
            .tail
            .extend(&output[output.len().saturating_sub(KEPT_TAIL_BYTES)..]);
        skipped
            .tail
            .drain(..skipped.tail.len().saturating_sub(KEPT_TAIL_BYTES));
    }

    /// For when the output has gone quiet. The notice starts with CAN, which ends any half-sent escape sequence.
    pub fn stop_skipping(&mut self) {
        let Some(Skipped { count, tail }) = self.skipped.take() else {
            return;
        };
        let kept = &tail[tail
            .iter()
            .position(|byte| *byte == b'\n')
            .filter(|_| count > tail.len())
            .map_or(0, |end| end + 1)..];
        if count > kept.len() {
            self.bytes.extend(
                format!(
                    "\x18\x1b[0m\r\n[stepshell: skipped {} bytes of output after Ctrl-C]\r\n",
                    count - kept.len()
                )
                .as_bytes(),
            );
        }
        self.bytes.extend(kept);
    }

    pub fn next_frame(&self, window: u64) -> Option<Bytes> {
        let length = self
            .unsent()
            .min(MAX_FRAME_BYTES)
            .min(window.try_into().unwrap_or(usize::MAX));
        let (from, (front, back)) = (self.bytes.len() - self.unsent(), self.bytes.as_slices());
        let rest = front
            .get(from..)
            .filter(|rest| !rest.is_empty())
            .unwrap_or_else(|| &back[from - front.len()..]);
        (length > 0).then(|| Bytes::copy_from_slice(&rest[..length.min(rest.len())]))
    }

    pub fn advance(&mut self, length: usize) {
        self.sent += length as u64;
        let surplus = ((self.sent - self.start) as usize).saturating_sub(HISTORY_BYTES);
        self.bytes.drain(..surplus);
        self.start += surplus as u64;
    }

    /// Goes back as near to `offset` as the history reaches.
    pub fn rewind(&mut self, offset: u64) {
        self.sent = offset.clamp(self.start, self.start + self.bytes.len() as u64);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn drain(backlog: &mut Backlog, window: u64) -> Vec<u8> {
        std::iter::from_fn(|| {
            backlog
                .next_frame(window)
                .inspect(|frame| backlog.advance(frame.len()))
        })
        .collect::<Vec<_>>()
        .concat()
    }

    #[test]
    fn ctrl_c_in_a_flood_leaves_a_notice_and_the_prompt_and_otherwise_nothing_is_lost() {
        let (mut backlog, now, flood) =
            (Backlog::default(), Instant::now(), b"y\n".repeat(100_000));
        backlog.push(b"calm", now);
        backlog.note_input(b"\x03", now);
        backlog.push(&flood, now);
        assert!(!backlog.has_room() && drain(&mut backlog, u64::MAX).len() == 4 + flood.len());

        backlog.push(&flood, now);
        backlog.note_input(b"\x03", now);
        backlog.push(&flood, now);
        backlog.push(b"$ ", now);
        backlog.stop_skipping();
        let shown = String::from_utf8(drain(&mut backlog, u64::MAX)).unwrap();
        assert!(
            shown.contains("skipped 398980 bytes")
                && shown.ends_with("y\n$ ")
                && shown.len() < 1200,
            "{shown}"
        );

        backlog.note_input(b"cat big\r", now);
        backlog.push(&flood, now);
        assert_eq!(drain(&mut backlog, u64::MAX).len(), flood.len());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]

        #[test]
        fn a_client_that_comes_back_gets_each_byte_once(steps in prop::collection::vec((0usize..90_000, 1000u64..50_000, 0usize..100_000), 1..12)) {
            let (mut backlog, mut written, mut shown) = (Backlog::default(), Vec::new(), Vec::new());
            for (length, window, lost) in steps {
                let output = Vec::from_iter((written.len()..).take(length).map(|position| (position % 251) as u8));
                backlog.push(&output, Instant::now());
                written.extend(output);
                shown.extend(drain(&mut backlog, window));
                shown.truncate(shown.len().saturating_sub(lost));
                backlog.rewind(shown.len() as u64);
                shown.extend(drain(&mut backlog, window));
                prop_assert!(shown == written && backlog.bytes.len() <= HISTORY_BYTES);
            }
        }
    }
}
