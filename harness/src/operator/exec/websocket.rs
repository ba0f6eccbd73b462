//! An `exec` over WebSocket, where the first byte of each message is its stream.
//!
//! Follows `k8s.io/kubelet/pkg/cri/streaming/remotecommand/websocket.go`.

use futures::{SinkExt, StreamExt};
use http::{HeaderMap, HeaderValue, header};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::derive_accept_key,
        protocol::{CloseFrame, Role, frame::coding::CloseCode},
    },
};

use super::{CHUNK, Protocol, STDIN_PATIENCE, Stream, V4, offers};
use crate::model::BoxError;

const V5: &str = "v5.channel.k8s.io";
/// The message with which a client of version 5 ends its input.
const END_OF_STDIN: [u8; 2] = [255, Stream::Stdin as u8];

/// The protocol and the headers of the answer, if the request asks for a WebSocket that is served.
pub(super) fn accept(asked: &HeaderMap) -> Option<(Protocol, HeaderMap)> {
    let key = asked.get(header::SEC_WEBSOCKET_KEY)?;
    let mut versions = [V5, V4].into_iter();
    let version = versions.find(|it| offers(asked, &header::SEC_WEBSOCKET_PROTOCOL, it))?;
    let headers = [
        (header::UPGRADE, HeaderValue::from_static("websocket")),
        (
            header::SEC_WEBSOCKET_PROTOCOL,
            HeaderValue::from_static(version),
        ),
        (
            header::SEC_WEBSOCKET_ACCEPT,
            derive_accept_key(key.as_bytes()).parse().ok()?,
        ),
    ];
    let can_close_stdin = version == V5;
    Some((
        Protocol::WebSocket { can_close_stdin },
        headers.into_iter().collect(),
    ))
}

pub(super) async fn serve(
    io: impl AsyncRead + AsyncWrite + Unpin,
    streams: &[(Stream, String)],
    can_close_stdin: bool,
) -> Result<(), BoxError> {
    let socket = WebSocketStream::from_raw_socket(io, Role::Server, None).await;
    let (mut sink, mut source) = socket.split();
    let message = |stream: Stream, bytes: &[u8]| Message::binary([&[stream as u8], bytes].concat());
    let [(_, status), others @ ..] = streams else {
        return Ok(());
    };
    let print = async {
        for (stream, text) in others {
            for chunk in text.as_bytes().chunks(CHUNK) {
                sink.send(message(*stream, chunk)).await?;
            }
        }
        Ok::<_, BoxError>(())
    };
    let read_input = async {
        let mut is_open = can_close_stdin && others.iter().any(|(it, _)| *it == Stream::Stdin);
        while is_open {
            let next = tokio::time::timeout(STDIN_PATIENCE, source.next()).await;
            is_open =
                matches!(next, Ok(Some(Ok(input))) if *input.clone().into_data() != END_OF_STDIN);
        }
    };
    tokio::join!(print, read_input).0?;
    sink.send(message(Stream::Status, status.as_bytes()))
        .await?;
    let normal = CloseFrame {
        code: CloseCode::Normal,
        reason: "".into(),
    };
    sink.send(Message::Close(Some(normal))).await?;
    // Closing with unread input would reset the connection, and lose the output.
    while let Some(Ok(_)) = source.next().await {}
    Ok(())
}
