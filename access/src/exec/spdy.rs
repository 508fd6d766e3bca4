//! An exec over SPDY/3.1: as much of a client as that takes.
//!
//! Each channel is a SPDY stream, which we ask for and the server answers. Kubernetes uses no flow
//! control, and its replies' headers say nothing, so they are not unpacked.

mod codec;

use std::future::ready;
use std::io;
use std::time::Duration;

use futures::StreamExt;
use http::{Uri, header};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use kube::api::AttachParams;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_util::codec::Framed;

use self::codec::{Codec, Frame, RST_STREAM, SYN_REPLY, stream_id, stream_requests};
use super::frames::{Channel, Incoming};
use super::halves::Exec;
use crate::error::ApiError;

const REPLY_DEADLINE: Duration = Duration::from_secs(30);

pub(super) fn handshake(uri: &Uri) -> http::request::Builder {
    http::Request::post(uri)
        .header(header::UPGRADE, "SPDY/3.1")
        .header("x-stream-protocol-version", "v4.channel.k8s.io")
}

pub(super) async fn open(
    connection: TokioIo<Upgraded>,
    params: &AttachParams,
) -> Result<Exec, ApiError> {
    let channels = wanted_channels(params);
    let opened = match timeout(REPLY_DEADLINE, open_streams(connection, &channels)).await {
        Ok(opened) => opened,
        Err(elapsed) => Err(elapsed.into()),
    };
    let frames = opened
        .map_err(|error| ApiError::new(502, format!("cannot open an exec over SPDY: {error}")))?;
    let (outgoing, stream) = frames.split();
    let incoming = stream
        .take_while(|frame| ready(frame.is_ok()))
        .filter_map(|frame| ready(frame.ok()))
        .map(to_incoming);
    Ok(Exec::over(outgoing, incoming))
}

/// The channels to open, in the order of their stream ids.
fn wanted_channels(params: &AttachParams) -> Vec<Channel> {
    let mut channels = vec![Channel::Status];
    if params.stdin {
        channels.push(Channel::Stdin);
    }
    if params.stdout {
        channels.push(Channel::Stdout);
    }
    if params.stderr {
        channels.push(Channel::Stderr);
    }
    if params.tty {
        channels.push(Channel::Resize);
    }
    channels
}

/// Asks for a stream for each channel, and waits for every answer.
///
/// Data for a stream that has not been answered is dropped, and the command starts only when all
/// have been.
async fn open_streams(
    mut connection: TokioIo<Upgraded>,
    channels: &[Channel],
) -> io::Result<Framed<TokioIo<Upgraded>, Codec>> {
    connection.write_all(&stream_requests(channels)?).await?;
    connection.flush().await?;
    let mut frames = Framed::new(connection, Codec::default());
    let mut replies = 0;
    while replies < channels.len() {
        let Some(frame) = frames.next().await else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        match frame? {
            Frame::Control { kind: SYN_REPLY } => replies += 1,
            Frame::Control { kind: RST_STREAM } => {
                return Err(io::Error::other("a stream was refused"));
            }
            _ => {}
        }
    }
    Ok(frames)
}

fn to_incoming(frame: Frame) -> Incoming {
    let Frame::Data { stream, payload } = frame else {
        return Incoming::SignOfLife;
    };
    for channel in Channel::ALL {
        if stream_id(channel) == stream {
            return Incoming::Data(channel, payload);
        }
    }
    Incoming::SignOfLife
}
