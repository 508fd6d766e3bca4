//! SPDY's frames, as bytes.
//!
//! ```text
//! data frame:     0 | stream id (31 bits)           | flags (8) | length (24) | payload
//! control frame:  1 | version (15) | kind (16 bits) | flags (8) | length (24) | payload
//! ```

use std::io::{self, Write};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use tokio_util::codec::{Decoder, Encoder};

use crate::exec::frames::{Channel, Outgoing};

const HEADER_BYTES: usize = 8;
const CONTROL_BIT: u32 = 1 << 31;
/// A control frame's first word, before its kind is added.
const CONTROL_VERSION_3: u32 = CONTROL_BIT | (3 << 16);
const KIND_MASK: u32 = 0xffff;
const LENGTH_BITS: u32 = 24;
const LENGTH_MASK: u32 = (1 << LENGTH_BITS) - 1;

// The kinds of control frame.
const SYN_STREAM: u32 = 1;
pub(super) const SYN_REPLY: u32 = 2;
pub(super) const RST_STREAM: u32 = 3;
const PING: u32 = 6;

const NO_FLAGS: u8 = 0;
/// The flag on a stream's last frame.
const FIN: u8 = 1;

/// The other side sends 32 KiB at a time.
const MAX_FRAME_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Frame {
    Data { stream: u32, payload: Bytes },
    Control { kind: u32 },
}

/// The number of a channel's stream. A client's streams have odd numbers, which rise in the order
/// of their opening.
pub(super) fn stream_id(channel: Channel) -> u32 {
    match channel {
        Channel::Status => 1,
        Channel::Stdin => 3,
        Channel::Stdout => 5,
        Channel::Stderr => 7,
        Channel::Resize => 11,
    }
}

/// What Kubernetes calls a channel's stream.
fn stream_type(channel: Channel) -> &'static str {
    match channel {
        Channel::Status => "error",
        Channel::Stdin => "stdin",
        Channel::Stdout => "stdout",
        Channel::Stderr => "stderr",
        Channel::Resize => "resize",
    }
}

/// Encodes the frames that ask for a stream for each channel.
///
/// The headers of all frames are one zlib stream. Stored blocks keep the server's reader exactly at
/// each frame's end.
pub(super) fn stream_requests(channels: &[Channel]) -> io::Result<BytesMut> {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::none());
    let mut wire = BytesMut::new();
    for &channel in channels {
        zlib.write_all(&header_block("streamtype", stream_type(channel)))?;
        zlib.flush()?;

        let mut payload = Vec::new();
        payload.put_u32(stream_id(channel));
        payload.put_u32(0); // No associated stream.
        payload.put_u16(0); // The priority and the slot.
        payload.append(zlib.get_mut());
        put_frame(
            &mut wire,
            CONTROL_VERSION_3 | SYN_STREAM,
            NO_FLAGS,
            &payload,
        );
    }
    Ok(wire)
}

/// Encodes a list of one header: the count, then the name and the value, each after its length.
fn header_block(name: &str, value: &str) -> Vec<u8> {
    let mut block = Vec::new();
    block.put_u32(1);
    for text in [name, value] {
        block.put_u32(text.len() as u32);
        block.put_slice(text.as_bytes());
    }
    block
}

fn put_frame(wire: &mut BytesMut, first_word: u32, flags: u8, payload: &[u8]) {
    wire.put_u32(first_word);
    wire.put_u32((u32::from(flags) << LENGTH_BITS) | payload.len() as u32);
    wire.put_slice(payload);
}

#[derive(Default)]
pub(super) struct Codec {
    pings_sent: u32,
}

impl Codec {
    /// A client's pings have odd numbers.
    fn next_ping_id(&mut self) -> u32 {
        self.pings_sent = self.pings_sent.wrapping_add(1);
        self.pings_sent.wrapping_mul(2) + 1
    }
}

impl Decoder for Codec {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, wire: &mut BytesMut) -> io::Result<Option<Frame>> {
        let Some(mut header) = wire.get(..HEADER_BYTES) else {
            return Ok(None);
        };
        let first_word = header.get_u32();
        let length = (header.get_u32() & LENGTH_MASK) as usize;
        if length > MAX_FRAME_BYTES {
            return Err(io::Error::other(format!(
                "a frame of {length} bytes is over the limit"
            )));
        }
        if wire.len() < HEADER_BYTES + length {
            return Ok(None);
        }
        wire.advance(HEADER_BYTES);
        let payload = wire.split_to(length).freeze();
        let frame = if first_word & CONTROL_BIT == 0 {
            Frame::Data {
                stream: first_word,
                payload,
            }
        } else {
            Frame::Control {
                kind: first_word & KIND_MASK,
            }
        };
        Ok(Some(frame))
    }
}

impl Encoder<Outgoing> for Codec {
    type Error = io::Error;

    fn encode(&mut self, outgoing: Outgoing, wire: &mut BytesMut) -> io::Result<()> {
        match outgoing {
            Outgoing::Data(channel, bytes) => put_frame(wire, stream_id(channel), NO_FLAGS, &bytes),
            Outgoing::EndOfInput => put_frame(wire, stream_id(Channel::Stdin), FIN, &[]),
            Outgoing::Ping => {
                let id = self.next_ping_id().to_be_bytes();
                put_frame(wire, CONTROL_VERSION_3 | PING, NO_FLAGS, &id);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn decode_in_pieces(wire: &[u8], size: usize) -> io::Result<Vec<Frame>> {
        let mut buffer = BytesMut::new();
        let mut frames = Vec::new();
        for piece in wire.chunks(size) {
            buffer.put_slice(piece);
            while let Some(frame) = Codec::default().decode(&mut buffer)? {
                frames.push(frame);
            }
        }
        Ok(frames)
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        assert!(decode_in_pieces(&[0, 0, 0, 1, 0, 0xff, 0xff, 0xff], 8).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_wire_is_read_in_any_pieces_and_never_hoarded(
            payloads in vec(any::<Vec<u8>>(), 1..6),
            damage in vec(any::<(Index, u8)>(), 0..8),
            noise in any::<Vec<u8>>(),
            sizes in vec(1usize..40, 1..8),
        ) {
            let mut wire = stream_requests(&[Channel::Stdout]).unwrap();
            for payload in payloads {
                put_frame(&mut wire, 5, NO_FLAGS, &payload);
            }
            wire.put_slice(&noise);
            for (place, byte) in damage {
                *place.get_mut(&mut wire) = byte;
            }

            let mut unsent = &wire[..];
            let mut buffer = BytesMut::new();
            let mut frames = Vec::new();
            let mut sizes = sizes.iter().cycle();
            let outcome = loop {
                match Codec::default().decode(&mut buffer) {
                    Ok(Some(frame)) => frames.push(frame),
                    Ok(None) if unsent.is_empty() => break Some(frames),
                    Ok(None) => buffer.put((&mut unsent).take(*sizes.next().unwrap())),
                    Err(_) => break None,
                }
                // Memory follows the bytes that came, not the length that a header claims.
                prop_assert!(buffer.capacity() <= 4 * wire.len());
            };
            prop_assert_eq!(outcome, decode_in_pieces(&wire, wire.len()).ok());
        }

        #[test]
        fn frames_come_back_however_the_wire_is_split(
            sent in vec((any::<bool>(), 0u32..12, any::<u8>(), any::<Vec<u8>>()), 0..8),
            size in 1usize..64,
        ) {
            let mut wire = BytesMut::new();
            let mut expected = Vec::new();
            for (is_control, number, flags, payload) in sent {
                if is_control {
                    put_frame(&mut wire, CONTROL_VERSION_3 | number, flags, &payload);
                    expected.push(Frame::Control { kind: number });
                } else {
                    put_frame(&mut wire, number, flags, &payload);
                    expected.push(Frame::Data { stream: number, payload: payload.into() });
                }
            }
            prop_assert_eq!(decode_in_pieces(&wire, size).unwrap(), expected);
        }

        #[test]
        fn noise_is_read_the_same_however_it_is_split(
            wire in vec(prop_oneof![4 => Just(0u8), 1 => any::<u8>()], 1..200),
            size in 1usize..64,
        ) {
            let in_pieces = decode_in_pieces(&wire, size).ok();
            let at_once = decode_in_pieces(&wire, wire.len()).ok();
            prop_assert_eq!(in_pieces, at_once);
        }
    }
}
