//! An exec over WebSocket, where each frame starts with the number of its channel.

use std::future::ready;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use http::header;
use http::request::Builder;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::{Exec, Outgoing, STDIN};

const CLOSE: u8 = 255;
/// kube's own sockets take 128 KiB each, which would be most of an idle terminal's memory.
const READ_BUFFER_BYTES: usize = 16 << 10;
/// The API server sends 32 KiB at a time.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// Only version 5 can end the input alone.
pub(super) fn handshake(request: Builder) -> Builder {
    request
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, generate_key())
        .header(header::SEC_WEBSOCKET_PROTOCOL, "v5.channel.k8s.io")
}

pub(super) async fn open(connection: TokioIo<Upgraded>) -> Exec {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
        .max_message_size(Some(MAX_MESSAGE_BYTES));
    let (sink, stream) = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config))
        .await
        .split();
    let encode = |outgoing| {
        ready(Ok::<_, Error>(match outgoing {
            Outgoing::Data(channel, bytes) => {
                Message::Binary([&[channel], &bytes[..]].concat().into())
            }
            Outgoing::EndOfInput => Message::Binary(Bytes::from_static(&[CLOSE, STDIN])),
            Outgoing::Ping => Message::Ping(Bytes::new()),
        }))
    };
    let decode = |message| match message {
        Ok(Message::Binary(frame)) => frame.first().map(|channel| (*channel, frame.slice(1..))),
        _ => None,
    };
    Exec::over(
        sink.with(encode).sink_map_err(drop),
        stream
            .take_while(|message| ready(message.is_ok()))
            .map(decode),
    )
}
