//! Reading the end of a container's log with flat memory.

use std::ops::ControlFlow;
use std::pin::pin;
use std::time::Duration;

use futures::{AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;

use crate::address::ContainerAddress;
use crate::error::{ApiError, within_deadline};
use crate::user_client::UserClient;

/// How far back to read. A step's stdout can reach the log after the executor's last line, by up to
/// a pipe's worth (64 KiB).
const TAIL_LINES: i64 = 40_000;
const BACKLOG_DEADLINE: Duration = Duration::from_secs(30);
const MAX_TEXT_BYTES: i64 = 1 << 20;

impl UserClient {
    /// Reads the log's last `lines`, to show to a person. Bytes that are not UTF-8 are replaced.
    pub async fn log_text(
        &self,
        target: ContainerAddress<'_>,
        lines: i64,
    ) -> Result<String, ApiError> {
        let params = LogParams {
            container: Some(target.container.to_owned()),
            tail_lines: Some(lines),
            limit_bytes: Some(MAX_TEXT_BYTES),
            ..Default::default()
        };
        let pods = self.api::<Pod>(target.namespace);
        let mut bytes = Vec::new();
        within_deadline(async {
            let mut log = pin!(pods.log_stream(target.pod, &params).await?);
            log.read_to_end(&mut bytes)
                .await
                .map_err(kube::Error::ReadEvents)
        })
        .await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Passes the log's last lines to `reader`, in chunks.
    pub async fn read_log(
        &self,
        target: ContainerAddress<'_>,
        reader: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), ApiError> {
        let reading = self.stream_log(target, tail_of(target), reader);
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
            ..tail_of(target)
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

fn tail_of(target: ContainerAddress<'_>) -> LogParams {
    LogParams {
        container: Some(target.container.to_owned()),
        tail_lines: Some(TAIL_LINES),
        ..Default::default()
    }
}
