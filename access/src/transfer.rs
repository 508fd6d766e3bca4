//! Copying a file or a folder out of a container, or into one, with flat memory.
//!
//! Both directions are a shell script behind an exec. Each says first whether it can work, so that the caller can turn
//! to a debug container before any data has moved.

use std::io::{self, Write};
use std::time::Duration;

use bytes::Bytes;
use stepshell_crds::{DebugContainer, ObjectReference, ShellSessionSpec};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;
use tokio_util::io::SyncIoBridge;

use crate::{ApiError, Exec, ExecEvent, ExecOutput, Marker, Outcome, random_token};

/// In an upload's archive, the file or folder itself.
pub const ITEM: &str = "item";

const STALL_DEADLINE: Duration = Duration::from_secs(120);
const MAX_MESSAGE_BYTES: usize = 2048;
const BUFFER_BYTES: usize = 128 << 10;
const MISSING_TOOL: i32 = 127;

#[derive(Clone, Debug)]
pub struct Transfer {
    pub path: String,
    /// For an upload, what the item is called if `path` is a folder.
    upload_name: Option<String>,
    token: String,
}

impl Transfer {
    pub fn download(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            upload_name: None,
            token: random_token(24),
        }
    }

    pub fn upload(path: &str, name: &str) -> Self {
        Self {
            upload_name: Some(name.to_owned()),
            ..Self::download(path)
        }
    }

    /// The sessions to try in turn, each with its command: the container itself, then a debug container beside it.
    /// A session's own command only describes the copy, for the audit lines.
    pub fn attempts(
        &self,
        pod: &str,
        container: Option<&str>,
    ) -> [(ShellSessionSpec, Vec<String>); 2] {
        let direction = if self.upload_name.is_some() {
            "upload"
        } else {
            "download"
        };
        [false, true].map(|is_beside_target| {
            let spec = ShellSessionSpec {
                pod_ref: ObjectReference::named(pod),
                container: container.map(str::to_owned),
                command: ["stepshell-cp", direction, &self.path]
                    .map(str::to_owned)
                    .into(),
                tty: Some(false),
                debug: is_beside_target.then(DebugContainer::default),
                ..Default::default()
            };
            (spec, self.command(is_beside_target))
        })
    }

    fn command(&self, is_beside_target: bool) -> Vec<String> {
        let script = if self.upload_name.is_some() {
            include_str!("transfer/upload.sh")
        } else {
            include_str!("transfer/download.sh")
        };
        let place = if is_beside_target { "beside" } else { "within" };
        [
            "sh",
            "-c",
            &[include_str!("transfer/locate.sh"), script].concat(),
            "sh",
            place,
            &self.path,
            &self.token,
            self.upload_name.as_deref().unwrap_or_default(),
        ]
        .map(str::to_owned)
        .into()
    }

    /// None if the container lacks the tools.
    pub async fn begin(&self, mut exec: Exec) -> Result<Option<Stream>, ApiError> {
        let (mut line, mut header, mut errors) = (
            Marker::new("\n"),
            Vec::new(),
            Errors {
                path: self.path.clone(),
                text: Vec::new(),
            },
        );
        loop {
            match errors.next(&mut exec.output).await? {
                Ok(bytes) => {
                    let (start, rest) = line.feed(bytes);
                    header.extend(start);
                    if rest.is_some() || header.len() > MAX_MESSAGE_BYTES {
                        let header = String::from_utf8_lossy(&header)
                            .split(' ')
                            .map(str::to_owned)
                            .collect();
                        return Ok(Some(Stream {
                            exec,
                            errors,
                            header,
                            early: rest,
                            end: Some(Marker::new(self.token.clone())),
                        }));
                    }
                }
                Err(Outcome::NoSuchProgram(_) | Outcome::Exited(MISSING_TOOL)) => return Ok(None),
                Err(outcome) => return Err(errors.explain(outcome)),
            }
        }
    }
}

/// A copy that is under way.
pub struct Stream {
    exec: Exec,
    errors: Errors,
    header: Vec<String>,
    /// What came with the header.
    early: Option<Bytes>,
    /// None once it has been seen.
    end: Option<Marker>,
}

impl Stream {
    /// Then the content is a tar archive.
    pub fn is_folder(&self) -> bool {
        self.header[0] == "folder"
    }

    /// A file's size when the copy began.
    pub fn size(&self) -> Option<u64> {
        self.header.get(1)?.parse().ok()
    }

    pub fn mode(&self) -> Option<u32> {
        u32::from_str_radix(self.header.get(2)?, 8)
            .ok()
            .map(|mode| mode & 0o777)
    }

    /// A download's next bytes. None only when all have come, and the command has succeeded.
    pub async fn next(&mut self) -> Result<Option<Bytes>, ApiError> {
        while let Some(end) = &mut self.end {
            let chunk = match self.early.take() {
                Some(early) => early,
                None => self
                    .errors
                    .next(&mut self.exec.output)
                    .await?
                    .map_err(|outcome| self.errors.explain(outcome))?,
            };
            let (content, rest) = end.feed(chunk);
            self.end.take_if(|_| rest.is_some());
            if !content.is_empty() {
                return Ok(Some(content));
            }
        }
        self.exec.input.close().await;
        self.errors
            .until_success(&mut self.exec.output)
            .await
            .map(|()| None)
    }

    /// Uploads what `fill` adds, as [`ITEM`], on a thread of its own. `sent` hears of each piece's size.
    pub async fn send(
        &mut self,
        fill: impl FnOnce(&mut tar::Builder<&mut dyn Write>) -> io::Result<()> + Send + 'static,
        mut sent: impl FnMut(usize),
    ) -> Result<(), ApiError> {
        let (writer, mut reader) = tokio::io::duplex(BUFFER_BYTES);
        let mut writer = io::BufWriter::with_capacity(BUFFER_BYTES, SyncIoBridge::new(writer));
        let packing = tokio::task::spawn_blocking(move || {
            let mut archive = tar::Builder::new(&mut writer as &mut dyn Write);
            archive.follow_symlinks(false);
            archive.sparse(false);
            fill(&mut archive)?;
            archive.append_data(&mut file_header(0), "complete", io::empty())?;
            archive.into_inner()?.flush()
        });
        let Self {
            exec: Exec { input, output },
            errors,
            ..
        } = self;
        let feeding = async {
            let mut buffer = vec![0; BUFFER_BYTES];
            while let Ok(length @ 1..) = reader.read(&mut buffer).await {
                timeout(STALL_DEADLINE, input.write(&buffer[..length]))
                    .await
                    .map_err(|_| stalled())?;
                sent(length);
            }
            input.close().await;
            packing
                .await
                .unwrap_or_else(|error| Err(error.into()))
                .map_err(|error| ApiError::new(400, format!("the copy was cut short: {error}")))
        };
        tokio::select! {
            fed = feeding => fed?,
            outcome = errors.until_end(output) => return errors.verdict(outcome),
        }
        errors.until_success(output).await
    }
}

pub fn file_header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    header
}

/// The start of what the script said on stderr.
struct Errors {
    path: String,
    text: Vec<u8>,
}

impl Errors {
    async fn next(&mut self, output: &mut ExecOutput) -> Result<Result<Bytes, Outcome>, ApiError> {
        timeout(STALL_DEADLINE, self.next_output(output))
            .await
            .map_err(|_| stalled())
    }

    async fn next_output(&mut self, output: &mut ExecOutput) -> Result<Bytes, Outcome> {
        loop {
            match output.next().await {
                ExecEvent::Output(bytes) => return Ok(bytes),
                ExecEvent::Errors(bytes) => self
                    .text
                    .extend(bytes.iter().take(MAX_MESSAGE_BYTES - self.text.len())),
                ExecEvent::Ended(outcome) => return Err(outcome),
            }
        }
    }

    async fn until_end(&mut self, output: &mut ExecOutput) -> Outcome {
        loop {
            if let Err(outcome) = self.next_output(output).await {
                return outcome;
            }
        }
    }

    async fn until_success(&mut self, output: &mut ExecOutput) -> Result<(), ApiError> {
        let outcome = timeout(STALL_DEADLINE, self.until_end(output))
            .await
            .map_err(|_| stalled())?;
        self.verdict(outcome)
    }

    fn verdict(&self, outcome: Outcome) -> Result<(), ApiError> {
        if outcome == Outcome::Exited(0) {
            Ok(())
        } else {
            Err(self.explain(outcome))
        }
    }

    fn explain(&self, outcome: Outcome) -> ApiError {
        let said = String::from_utf8_lossy(&self.text).trim().to_owned();
        let (code, why) = match outcome {
            Outcome::Exited(_) if !said.is_empty() => (
                if said.starts_with("there is no such") {
                    404
                } else {
                    422
                },
                said,
            ),
            Outcome::Failed(why) | Outcome::NoSuchProgram(why) => (502, why),
            Outcome::Exited(_) | Outcome::Lost => (502, "the copy was cut short".to_owned()),
        };
        ApiError::new(code, format!("{}: {why}", self.path))
    }
}

fn stalled() -> ApiError {
    ApiError::new(
        504,
        format!("the copy made no progress for {STALL_DEADLINE:?}"),
    )
}
