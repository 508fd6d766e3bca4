//! An exec over WebSocket, where each message starts with the number of its channel.

use std::future::ready;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use http::{Uri, header};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::frames::{Channel, Incoming, Outgoing};
use super::halves::Exec;

/// Only version 5 can end the input alone.
const PROTOCOL: &str = "v5.channel.k8s.io";
/// In place of a channel's number, it closes the channel whose number follows.
const CLOSE_CHANNEL: u8 = 255;
/// kube's own sockets take 128 KiB each, which would be most of an idle terminal's memory.
const READ_BUFFER_BYTES: usize = 16 << 10;
/// The API server sends 32 KiB at a time.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

pub(super) fn handshake(uri: &Uri) -> http::request::Builder {
    http::Request::get(uri)
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, generate_key())
        .header(header::SEC_WEBSOCKET_PROTOCOL, PROTOCOL)
}

pub(super) async fn open(connection: TokioIo<Upgraded>) -> Exec {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
        .max_message_size(Some(MAX_MESSAGE_BYTES));
    let socket = WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await;
    let (sink, stream) = socket.split();
    let outgoing = sink.with(|frame| ready(Ok::<_, Error>(encode(frame))));
    let incoming = stream
        .take_while(|message| ready(message.is_ok()))
        .filter_map(|message| ready(message.ok()))
        .map(decode);
    Exec::over(outgoing, incoming)
}

fn encode(frame: Outgoing) -> Message {
    match frame {
        Outgoing::Data(channel, bytes) => {
            Message::binary([&[channel.number()], &bytes[..]].concat())
        }
        Outgoing::EndOfInput => Message::binary(vec![CLOSE_CHANNEL, Channel::Stdin.number()]),
        Outgoing::Ping => Message::Ping(Bytes::new()),
    }
}

fn decode(message: Message) -> Incoming {
    let Message::Binary(bytes) = message else {
        return Incoming::SignOfLife;
    };
    for channel in Channel::ALL {
        if bytes.first() == Some(&channel.number()) {
            return Incoming::Data(channel, bytes.slice(1..));
        }
    }
    Incoming::SignOfLife
}
