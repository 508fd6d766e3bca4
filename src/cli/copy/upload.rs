//! Sending a local file or folder to a pod.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use stepshell_access::transfer::{ITEM, Stream};

use super::progress_bar::progress_bar;

/// Returns a file's size, or that of the archive in which a folder went.
pub async fn run(mut stream: Stream, local: PathBuf) -> anyhow::Result<u64> {
    let metadata = local.metadata()?;
    let is_file = metadata.is_file();
    let file_size = is_file.then_some(metadata.len());
    let progress = progress_bar(file_size)?;

    let pack = move |archive: &mut tar::Builder<&mut dyn Write>| {
        if is_file {
            archive.append_file(ITEM, &mut File::open(&local)?)
        } else {
            archive.append_dir_all(ITEM, &local)
        }
    };
    stream
        .send(pack, |bytes| progress.inc(bytes as u64))
        .await?;
    Ok(file_size.unwrap_or(progress.position()))
}
