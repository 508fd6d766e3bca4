//! A copy that is under way.

use std::io::{self, Write};

use bytes::Bytes;
use futures::FutureExt;
use tokio::io::AsyncReadExt;
use tokio_util::io::SyncIoBridge;

use super::archive;
use super::header::Header;
use super::script_output::{ScriptEvent, ScriptOutput, unless_stalled};
use crate::error::ApiError;
use crate::exec::{Exec, ExecInput, Outcome};
use crate::token_finder::TokenFinder;

const MAX_HEADER_BYTES: usize = 2048;
const BUFFER_BYTES: usize = 128 << 10;
/// The scripts' exit code when the container lacks a tool.
const MISSING_TOOL: i32 = 127;

/// A copy whose script is ready. Read a download with [`Self::next`], or feed an upload with
/// [`Self::send`].
pub struct Stream {
    input: ExecInput,
    output: ScriptOutput,
    header: Header,
    /// Content that came with the header.
    unread: Option<Bytes>,
    /// Looks for the token that ends a download. None once that has been seen.
    end_finder: Option<TokenFinder>,
}

impl Stream {
    /// Reads the script's header line. None if the container lacks the tools.
    pub(super) async fn begin(
        exec: Exec,
        path: &str,
        token: &str,
    ) -> Result<Option<Self>, ApiError> {
        let mut output = ScriptOutput::new(exec.output, path);
        let mut line_end = TokenFinder::new("\n");
        let mut line = Vec::new();
        let unread = loop {
            let bytes = match unless_stalled(output.next()).await? {
                ScriptEvent::Printed(bytes) => bytes,
                ScriptEvent::Ended(Outcome::NoSuchProgram(_) | Outcome::Exited(MISSING_TOOL)) => {
                    return Ok(None);
                }
                ScriptEvent::Ended(outcome) => return Err(output.failure(outcome)),
            };
            let scanned = line_end.scan(bytes);
            line.extend(scanned.before);
            if scanned.after.is_some() || line.len() > MAX_HEADER_BYTES {
                break scanned.after;
            }
        };
        Ok(Some(Self {
            input: exec.input,
            output,
            header: Header::parse(&line),
            unread,
            end_finder: Some(TokenFinder::new(token)),
        }))
    }

    /// Whether a folder is being downloaded, so that the content is a tar archive.
    pub fn is_folder(&self) -> bool {
        self.header.is_folder
    }

    /// Whether an upload goes into its path under its own name, and not in the path's place.
    pub fn goes_inside(&self) -> bool {
        self.header.goes_inside
    }

    /// A file's size when the copy began.
    pub fn size(&self) -> Option<u64> {
        self.header.size
    }

    /// A file's permission bits.
    pub fn mode(&self) -> Option<u32> {
        self.header.mode
    }

    /// Reads a download's next bytes. None only when all have come, and the script has succeeded.
    pub async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        while let Some(end_finder) = &mut self.end_finder {
            let chunk = match self.unread.take() {
                Some(unread) => unread,
                None => next_content(&mut self.output).await?,
            };
            let scanned = end_finder.scan(chunk);
            if scanned.after.is_some() {
                self.end_finder = None;
            }
            if !scanned.before.is_empty() {
                return Ok(Some(scanned.before));
            }
        }
        // The script waits for this line before it exits.
        self.input.write(b"\n").await;
        self.finish().await?;
        Ok(None)
    }

    /// Uploads what `fill` adds to the archive, which it must name [`ITEM`](archive::ITEM). `fill`
    /// runs on a thread of its own, and `sent` hears of each piece's size. Returns warnings.
    pub async fn send(
        &mut self,
        fill: impl FnOnce(&mut tar::Builder<&mut dyn Write>) -> io::Result<()> + Send + 'static,
        sent: impl FnMut(usize),
    ) -> Result<Vec<String>, ApiError> {
        let written = tokio::select! {
            written = write_archive(&mut self.input, fill, sent) => written,
            () = self.output.until_input_is_unwanted() => Ok(()),
        };
        if let Err(error) = written {
            // Without the archive's end the script keeps nothing, so there is no verdict to wait for.
            self.input.close().now_or_never();
            return Err(error);
        }
        self.finish().await?;
        Ok(self.output.warnings())
    }

    /// Ends the script's input, and waits for its verdict. That can come while the input is blocked.
    async fn finish(&mut self) -> Result<(), ApiError> {
        let mut verdict = std::pin::pin!(self.output.until_success());
        tokio::select! {
            verdict = &mut verdict => verdict,
            () = self.input.close() => verdict.await,
        }
    }
}

/// Reads more of a download, which must not end before its token.
async fn next_content(output: &mut ScriptOutput) -> Result<Bytes, ApiError> {
    match unless_stalled(output.next()).await? {
        ScriptEvent::Printed(bytes) => Ok(bytes),
        ScriptEvent::Ended(outcome) => Err(output.failure(outcome)),
    }
}

/// Packs the archive on a blocking thread, and passes it to `input` as it comes.
async fn write_archive(
    input: &mut ExecInput,
    fill: impl FnOnce(&mut tar::Builder<&mut dyn Write>) -> io::Result<()> + Send + 'static,
    mut sent: impl FnMut(usize),
) -> Result<(), ApiError> {
    let (writer, mut reader) = tokio::io::duplex(BUFFER_BYTES);
    let mut writer = io::BufWriter::with_capacity(BUFFER_BYTES, SyncIoBridge::new(writer));
    let packing = tokio::task::spawn_blocking(move || archive::pack(&mut writer, fill));

    let mut buffer = vec![0; BUFFER_BYTES];
    while let Ok(length) = reader.read(&mut buffer).await
        && length > 0
    {
        unless_stalled(input.write(&buffer[..length])).await?;
        sent(length);
    }

    let packed = match packing.await {
        Ok(packed) => packed,
        Err(panicked) => Err(panicked.into()),
    };
    packed.map_err(|error| ApiError::new(400, format!("the copy was cut short: {error}")))
}
