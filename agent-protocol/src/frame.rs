//! What the waiting agent sends to `stepshell again`, which sends nothing back.
//!
//! On the wire a frame is a [`FrameHeader`] and a payload. Both ends are the same binary.

const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const EXITED: u8 = 3;
const REFUSED: u8 = 4;

/// The most that a header's two bytes of length can announce.
const MAX_PAYLOAD_BYTES: usize = u16::MAX as usize;

/// One piece of the answer to `stepshell again`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Frame<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    /// The run has ended with this exit code, and has become the step's result.
    Exited(u8),
    /// There will be no run, for this reason.
    Refused(&'a str),
}

/// The start of a frame: its kind in one byte, then the length of its payload in two, big-endian.
#[derive(Clone, Copy, Debug)]
pub struct FrameHeader {
    kind: u8,
    payload_length: u16,
}

impl<'a> Frame<'a> {
    /// The bytes to send. Long output becomes several frames, and empty output none.
    pub fn encode(self) -> Vec<u8> {
        match self {
            Self::Stdout(output) => encode(STDOUT, output),
            Self::Stderr(output) => encode(STDERR, output),
            Self::Exited(code) => encode(EXITED, &[code]),
            Self::Refused(reason) => encode(REFUSED, reason.as_bytes()),
        }
    }

    /// The frame that a header and its payload stand for; none if they make no sense.
    pub fn decode(header: FrameHeader, payload: &'a [u8]) -> Option<Self> {
        match (header.kind, payload) {
            (STDOUT, _) => Some(Self::Stdout(payload)),
            (STDERR, _) => Some(Self::Stderr(payload)),
            (EXITED, &[code]) => Some(Self::Exited(code)),
            (REFUSED, _) => str::from_utf8(payload).ok().map(Self::Refused),
            _ => None,
        }
    }
}

impl FrameHeader {
    pub const LENGTH: usize = 3;

    pub fn from_bytes([kind, high, low]: [u8; Self::LENGTH]) -> Self {
        Self {
            kind,
            payload_length: u16::from_be_bytes([high, low]),
        }
    }

    pub fn payload_length(self) -> usize {
        self.payload_length.into()
    }
}

fn encode(kind: u8, payload: &[u8]) -> Vec<u8> {
    let mut wire = Vec::with_capacity(FrameHeader::LENGTH + payload.len());
    for chunk in payload.chunks(MAX_PAYLOAD_BYTES) {
        wire.push(kind);
        wire.extend((chunk.len() as u16).to_be_bytes());
        wire.extend(chunk);
    }
    wire
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decode_all(mut wire: &[u8]) -> Vec<Option<Frame<'_>>> {
        let mut frames = Vec::new();
        while let Some((header, rest)) = wire.split_first_chunk() {
            let header = FrameHeader::from_bytes(*header);
            let (payload, rest) = rest.split_at(header.payload_length());
            frames.push(Frame::decode(header, payload));
            wire = rest;
        }
        frames
    }

    #[test]
    fn each_kind_comes_back() {
        for frame in [
            Frame::Stdout(b"out"),
            Frame::Stderr(b"\xff"),
            Frame::Exited(3),
            Frame::Refused("busy"),
        ] {
            assert_eq!(decode_all(&frame.encode()), [Some(frame)]);
        }
    }

    #[test]
    fn nonsense_is_no_frame() {
        assert_eq!(decode_all(&[9, 0, 0]), [None]);
        assert_eq!(decode_all(&[EXITED, 0, 2, 1, 1]), [None]);
    }

    proptest! {
        #[test]
        fn a_payload_of_any_size_comes_back_whole(size in 0usize..200_000, byte: u8) {
            let sent = vec![byte; size];
            let wire = Frame::Stdout(&sent).encode();
            let mut received = Vec::new();
            for frame in decode_all(&wire) {
                let Some(Frame::Stdout(output)) = frame else {
                    panic!("{frame:?}");
                };
                received.extend_from_slice(output);
            }
            prop_assert!(received == sent);
        }
    }
}
