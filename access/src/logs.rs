//! Reading the end of a container's log with flat memory.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::pin::pin;
use std::time::Duration;

use futures::AsyncBufReadExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;

use crate::address::ContainerAddress;
use crate::error::{ApiError, within_deadline};
use crate::user_client::UserClient;

/// How far back to read. A step's stdout can reach the log after the executor's last line, by up to
/// a pipe's worth (64 KiB).
const TAIL_LINES: usize = 40_000;
const BACKLOG_DEADLINE: Duration = Duration::from_secs(30);
const MAX_TEXT_BYTES: usize = 1 << 20;

impl UserClient {
    /// Reads the log's last `lines`, to show to a person. Bytes that are not UTF-8 are replaced.
    pub async fn log_text(
        &self,
        target: ContainerAddress<'_>,
        lines: usize,
    ) -> Result<String, ApiError> {
        // The API's own `limitBytes` would keep the start of those lines, and lose the last words.
        let mut end = VecDeque::new();
        self.read_log_end(target, lines, |chunk| {
            keep_end(&mut end, chunk);
            ControlFlow::Continue(())
        })
        .await?;
        Ok(String::from_utf8_lossy(end.make_contiguous()).into_owned())
    }

    /// Passes to `reader`, in chunks, as much of the log's end as could hide a line of the executor's.
    pub async fn read_log(
        &self,
        target: ContainerAddress<'_>,
        reader: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        self.read_log_end(target, TAIL_LINES, reader).await
    }

    /// Passes the log's last `lines` to `reader`, in chunks.
    pub async fn read_log_end(
        &self,
        target: ContainerAddress<'_>,
        lines: usize,
        reader: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        let reading = self.stream_log(target, tail_of(target, lines), reader);
        match tokio::time::timeout(BACKLOG_DEADLINE, reading).await {
            Ok(result) => result,
            Err(_) => Err(ApiError::timed_out(format!(
                "the log of pod {} did not arrive within {BACKLOG_DEADLINE:?}",
                target.pod
            ))),
        }
    }

    /// Passes the log's last lines, then each new one, until `reader` has seen enough or the
    /// container ends.
    pub async fn follow_log(
        &self,
        target: ContainerAddress<'_>,
        reader: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        let params = LogParams {
            follow: true,
            ..tail_of(target, TAIL_LINES)
        };
        self.stream_log(target, params, reader).await
    }

    async fn stream_log(
        &self,
        target: ContainerAddress<'_>,
        params: LogParams,
        mut reader: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        let pods = self.api::<Pod>(target.namespace);
        let mut log = pin!(within_deadline(pods.log_stream(target.pod, &params)).await?);
        loop {
            let chunk = log.fill_buf().await.map_err(|error| {
                ApiError::new(
                    502,
                    format!("the log of pod {} broke off: {error}", target.pod),
                )
            })?;
            let length = chunk.len();
            if length == 0 || reader(chunk).is_break() {
                return Ok(());
            }
            log.consume_unpin(length);
        }
    }
}

fn tail_of(target: ContainerAddress<'_>, lines: usize) -> LogParams {
    LogParams {
        container: Some(target.container.to_owned()),
        tail_lines: Some(lines.try_into().unwrap_or(i64::MAX)),
        ..Default::default()
    }
}

fn keep_end(end: &mut VecDeque<u8>, chunk: &[u8]) {
    end.extend(chunk);
    let excess = end.len().saturating_sub(MAX_TEXT_BYTES);
    end.drain(..excess);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_loses_its_start() {
        let mut end = VecDeque::new();
        for chunk in [b"first".as_slice(), &vec![b'x'; MAX_TEXT_BYTES], b"last"] {
            keep_end(&mut end, chunk);
        }
        let text = end.make_contiguous();
        assert_eq!(text.len(), MAX_TEXT_BYTES);
        assert!(text.starts_with(b"xx") && text.ends_with(b"last"));
    }
}
