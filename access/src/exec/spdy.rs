//! An exec over SPDY/3.1: as much of a client as that takes.
//!
//! Each channel is a stream. Kubernetes uses no flow control, and its replies' headers say nothing, so they are not unpacked.

use std::future::ready;
use std::io::{self, Write};
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use futures::{SinkExt, StreamExt};
use http::request::Builder;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use kube::api::AttachParams;
use tokio::io::AsyncWriteExt;
use tokio_util::codec::{Decoder, Encoder, Framed};

use super::{Exec, Outgoing, RESIZE, STATUS, STDERR, STDIN, STDOUT};
use crate::ApiError;

const CONTROL_VERSION_3: u32 = 0x8003_0000;
const SYN_STREAM: u32 = 1;
const SYN_REPLY: u32 = 2;
const RST_STREAM: u32 = 3;
const PING: u32 = 6;
const FIN: u8 = 1;
const HEADER_BYTES: usize = 8;
/// The other side sends 32 KiB at a time.
const MAX_FRAME_BYTES: usize = 1 << 20;
const REPLY_DEADLINE: Duration = Duration::from_secs(30);

pub(super) fn handshake(request: Builder) -> Builder {
    request
        .method(http::Method::POST)
        .header(http::header::UPGRADE, "SPDY/3.1")
        .header("x-stream-protocol-version", "v4.channel.k8s.io")
}

pub(super) async fn open(
    mut connection: TokioIo<Upgraded>,
    params: &AttachParams,
) -> Result<Exec, ApiError> {
    let wanted = [
        (STATUS, "error", true),
        (STDIN, "stdin", params.stdin),
        (STDOUT, "stdout", params.stdout),
        (STDERR, "stderr", params.stderr),
        (RESIZE, "resize", params.tty),
    ];
    let channels: Vec<(u8, &str)> = wanted
        .into_iter()
        .filter(|(.., is_wanted)| *is_wanted)
        .map(|(channel, kind, _)| (channel, kind))
        .collect();
    let opening = async {
        connection.write_all(&stream_requests(&channels)?).await?;
        connection.flush().await?;
        // Data for a stream that has not been answered is dropped, and the command starts only when all have been.
        let (mut frames, mut replies) = (Framed::new(connection, Codec::default()), 0);
        while replies < channels.len() {
            match frames.next().await.ok_or(io::ErrorKind::UnexpectedEof)?? {
                Frame::Control(SYN_REPLY) => replies += 1,
                Frame::Control(RST_STREAM) => return Err(io::Error::other("a stream was refused")),
                _ => {}
            }
        }
        Ok(frames)
    };
    let frames = tokio::time::timeout(REPLY_DEADLINE, opening)
        .await
        .unwrap_or_else(|late| Err(late.into()));
    let (sink, stream) = frames
        .map_err(|error| ApiError::new(502, format!("cannot open an exec over SPDY: {error}")))?
        .split();
    let route = move |frame| match frame {
        Ok(Frame::Data(stream, bytes)) => (STDIN..=RESIZE)
            .find(|channel| stream_id(*channel) == stream)
            .map(|channel| (channel, bytes)),
        _ => None,
    };
    Ok(Exec::over(
        sink.sink_map_err(drop),
        stream.take_while(|frame| ready(frame.is_ok())).map(route),
    ))
}

/// A client's streams have odd numbers, which rise in the order of their opening.
fn stream_id(channel: u8) -> u32 {
    if channel == STATUS {
        1
    } else {
        3 + 2 * u32::from(channel)
    }
}

/// The headers of all frames are one zlib stream. Stored blocks keep the server's reader exactly at each frame's end.
fn stream_requests(channels: &[(u8, &str)]) -> io::Result<BytesMut> {
    let (mut headers, mut wire) = (
        ZlibEncoder::new(Vec::new(), Compression::none()),
        BytesMut::new(),
    );
    for (channel, kind) in channels {
        headers.write_all(&1u32.to_be_bytes())?;
        for text in ["streamtype", kind] {
            headers.write_all(&[&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat())?;
        }
        headers.flush()?;
        let payload = [
            &stream_id(*channel).to_be_bytes()[..],
            &[0; 6],
            &std::mem::take(headers.get_mut()),
        ]
        .concat();
        put_frame(&mut wire, CONTROL_VERSION_3 | SYN_STREAM, 0, &payload);
    }
    Ok(wire)
}

fn put_frame(wire: &mut BytesMut, first_word: u32, flags: u8, payload: &[u8]) {
    wire.put_u32(first_word);
    wire.put_u32(u32::from(flags) << 24 | payload.len() as u32);
    wire.put_slice(payload);
}

#[derive(Clone, Debug, PartialEq)]
enum Frame {
    Data(u32, Bytes),
    Control(u32),
}

#[derive(Default)]
struct Codec {
    pings: u32,
}

impl Decoder for Codec {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, wire: &mut BytesMut) -> io::Result<Option<Frame>> {
        let Some(mut header) = wire.get(..HEADER_BYTES) else {
            return Ok(None);
        };
        let (first_word, length) = (header.get_u32(), (header.get_u32() & 0xff_ffff) as usize);
        if length > MAX_FRAME_BYTES {
            return Err(io::Error::other(format!(
                "a frame of {length} bytes is over the limit"
            )));
        }
        if wire.len() < HEADER_BYTES + length {
            return Ok(None);
        }
        let payload = wire
            .split_to(HEADER_BYTES + length)
            .freeze()
            .slice(HEADER_BYTES..);
        Ok(Some(if first_word >> 31 == 0 {
            Frame::Data(first_word, payload)
        } else {
            Frame::Control(first_word & 0xffff)
        }))
    }
}

impl Encoder<Outgoing> for Codec {
    type Error = io::Error;

    fn encode(&mut self, outgoing: Outgoing, wire: &mut BytesMut) -> io::Result<()> {
        match outgoing {
            Outgoing::Data(channel, bytes) => put_frame(wire, stream_id(channel), 0, &bytes),
            Outgoing::EndOfInput => put_frame(wire, stream_id(STDIN), FIN, &[]),
            Outgoing::Ping => {
                self.pings = self.pings.wrapping_add(2);
                put_frame(
                    wire,
                    CONTROL_VERSION_3 | PING,
                    0,
                    &(self.pings | 1).to_be_bytes(),
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decode_in_pieces(wire: &[u8], size: usize) -> io::Result<Vec<Frame>> {
        let (mut buffer, mut frames) = (BytesMut::new(), Vec::new());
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
        #[test]
        fn frames_come_back_however_the_wire_is_split(sent in prop::collection::vec((any::<bool>(), 0u32..12, any::<u8>(), any::<Vec<u8>>()), 0..8), size in 1usize..64) {
            let mut wire = BytesMut::new();
            let expected = Vec::from_iter(sent.into_iter().map(|(is_control, number, flags, payload)| {
                put_frame(&mut wire, if is_control { CONTROL_VERSION_3 | number } else { number }, flags, &payload);
                if is_control { Frame::Control(number) } else { Frame::Data(number, payload.into()) }
            }));
            prop_assert_eq!(decode_in_pieces(&wire, size).unwrap(), expected);
        }

        #[test]
        fn noise_is_read_the_same_however_it_is_split(wire in prop::collection::vec(prop_oneof![4 => Just(0u8), 1 => any::<u8>()], 1..200), size in 1usize..64) {
            prop_assert_eq!(decode_in_pieces(&wire, size).ok(), decode_in_pieces(&wire, wire.len()).ok());
        }
    }
}
