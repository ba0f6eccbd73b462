//! An `exec` over SPDY/3.1, as far as client-go uses it.
//!
//! A stream's type stands in a compressed header. client-go opens its streams in a fixed order, so
//! they are told apart by that, and no header is read.
//!
//! Follows `k8s.io/client-go/tools/remotecommand/v4.go` and `github.com/moby/spdystream/spdy/write.go`.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::{CHUNK, Protocol, STDIN_PATIENCE, Stream, V4, offers};
use crate::model::BoxError;

const NAME: &str = "SPDY/3.1";
const VERSION: HeaderName = HeaderName::from_static("x-stream-protocol-version");

/// The first words of control frames. That of a data frame is its stream's id.
const SYN_STREAM: u32 = 0x8003_0001;
const SYN_REPLY: u32 = 0x8003_0002;
const PING: u32 = 0x8003_0006;
/// The flag on the last frame of a stream.
const FIN: u32 = 1 << 24;
/// The bits of a frame's second word that hold its length. The others are flags.
const LENGTH: u32 = FIN - 1;

/// The start of the zlib stream that all header blocks share.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// A block of no headers: a count of 0 stored without compression, and then a flush.
const NO_HEADERS: [u8; 14] = [0, 4, 0, !4, !0, 0, 0, 0, 0, 0, 0, 0, !0, !0];

/// The protocol and the headers of the answer, if the request asks for SPDY in a version that is
/// served.
pub(super) fn accept(asked: &HeaderMap) -> Option<(Protocol, HeaderMap)> {
    let headers = [(header::UPGRADE, NAME), (VERSION, V4)];
    let is_offered = headers.iter().all(|(name, word)| offers(asked, name, word));
    let headers = headers.map(|(name, word)| (name, HeaderValue::from_static(word)));
    is_offered.then(|| (Protocol::Spdy, headers.into_iter().collect()))
}

fn frame(first_word: u32, flags: u32, payload: &[u8]) -> Vec<u8> {
    let second_word = flags | payload.len() as u32;
    [
        &first_word.to_be_bytes(),
        &second_word.to_be_bytes(),
        payload,
    ]
    .concat()
}

/// The first word, the flags and the payload of the next frame.
async fn read_frame(input: &mut (impl AsyncRead + Unpin)) -> io::Result<(u32, u32, Vec<u8>)> {
    let (first_word, second_word) = (input.read_u32().await?, input.read_u32().await?);
    let mut payload = vec![0; (second_word & LENGTH) as usize];
    input.read_exact(&mut payload).await?;
    Ok((first_word, second_word & !LENGTH, payload))
}

/// Sends all that a stream carries, and ends it.
async fn send(output: &mut (impl AsyncWrite + Unpin), id: u32, text: &str) -> io::Result<()> {
    for chunk in text.as_bytes().chunks(CHUNK) {
        output.write_all(&frame(id, 0, chunk)).await?;
    }
    output.write_all(&frame(id, FIN, &[])).await?;
    output.flush().await
}

pub(super) async fn serve(
    io: impl AsyncRead + AsyncWrite + Unpin,
    streams: &[(Stream, String)],
) -> Result<(), BoxError> {
    let (mut input, mut output) = io::split(io);
    let mut opened = Vec::new();
    while let Some((stream, text)) = streams.get(opened.len()) {
        let (kind, _, payload) = read_frame(&mut input).await?;
        let answer = match (kind, payload.first_chunk()) {
            (SYN_STREAM, Some(id)) => {
                let start = if opened.is_empty() {
                    &ZLIB_HEADER[..]
                } else {
                    &[]
                };
                opened.push((u32::from_be_bytes(*id), *stream, text));
                frame(SYN_REPLY, 0, &[&id[..], start, &NO_HEADERS].concat())
            }
            (PING, _) => frame(PING, 0, &payload),
            _ => continue,
        };
        output.write_all(&answer).await?;
        output.flush().await?;
    }
    let stdin = opened
        .iter()
        .find(|(_, stream, _)| *stream == Stream::Stdin);
    let mut unended = stdin.map(|(id, ..)| *id);
    while let Some(stdin) = unended {
        let next = tokio::time::timeout(STDIN_PATIENCE, read_frame(&mut input)).await;
        unended.take_if(
            |_| !matches!(next, Ok(Ok((id, flags, _))) if id != stdin || flags & FIN == 0),
        );
    }
    let print = async {
        // In reverse, so that the status comes last.
        for (id, _, text) in opened.iter().rev() {
            send(&mut output, *id, text).await?;
        }
        Ok(())
    };
    // The client closes the connection. Until then its input is read, so that no write of it fails.
    let mut nowhere = io::sink();
    tokio::try_join!(print, io::copy(&mut input, &mut nowhere))?;
    Ok(())
}
