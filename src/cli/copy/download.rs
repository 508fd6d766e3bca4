//! Receiving a file or folder from a pod.

use std::path::Path;

use anyhow::Context;
use indicatif::ProgressBar;
use stepshell_access::ApiError;
use stepshell_access::transfer::Stream;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_util::io::SyncIoBridge;

use super::landing::{self, Landing};
use super::location::Local;
use super::progress_bar::progress_bar;
use crate::cli::messages::say;

/// What may wait between the pod and the disk.
const BUFFER_BYTES: usize = 256 << 10;

/// Returns how many bytes came. `item_name` is used if `local` is a folder.
pub async fn run(stream: Stream, local: &Local, item_name: &str) -> anyhow::Result<u64> {
    match local {
        Local::Standard => print(stream).await,
        Local::Path(path) => save(stream, path, item_name).await,
    }
}

/// Writes a file's content, or a folder's archive, to standard output.
async fn print(mut stream: Stream) -> anyhow::Result<u64> {
    let mut stdout = tokio::io::stdout();
    let mut total = 0;
    while let Some(bytes) = stream.next().await? {
        total += bytes.len() as u64;
        stdout.write_all(&bytes).await?;
    }
    stdout.flush().await?;
    Ok(total)
}

async fn save(mut stream: Stream, local: &Path, item_name: &str) -> anyhow::Result<u64> {
    let landing = Landing::prepare(local, item_name)?;
    let progress = progress_bar(stream.size())?;

    // The tar library blocks, so the disk's side has a thread of its own.
    let (to_disk, from_pod) = tokio::io::duplex(BUFFER_BYTES);
    let content = SyncIoBridge::new(from_pod);
    let draft = landing.draft();
    let writing = if stream.is_folder() {
        tokio::task::spawn_blocking(move || landing::unpack(content, &draft))
    } else {
        let mode = stream.mode();
        tokio::task::spawn_blocking(move || landing::write(content, &draft, mode))
    };

    let received = receive(&mut stream, to_disk, &progress).await;
    let written = writing.await?;
    // A failure in the pod cuts the archive short and so fails the disk's side too: it is the cause.
    received?;
    written.with_context(|| format!("cannot write {}", local.display()))?;
    for warning in landing.commit()? {
        progress.suspend(|| say(&format!("warning: {warning}")));
    }
    Ok(progress.position())
}

async fn receive(
    stream: &mut Stream,
    mut to_disk: DuplexStream,
    progress: &ProgressBar,
) -> Result<(), ApiError> {
    while let Some(bytes) = stream.next().await? {
        progress.inc(bytes.len() as u64);
        if to_disk.write_all(&bytes).await.is_err() {
            // The disk's side reads to the end unless it fails, and then it tells why.
            break;
        }
    }
    Ok(())
}
