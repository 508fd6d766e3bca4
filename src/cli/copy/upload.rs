//! Sending a local file or folder, or standard input, to a pod.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use stepshell_access::transfer::{ITEM, Stream, file_header};

use super::location::Local;
use super::progress_bar::progress_bar;
use crate::cli::messages::say;

/// What an upload sends.
#[derive(Clone)]
pub enum Content {
    File(PathBuf),
    Folder(PathBuf),
    /// All of standard input, in a temporary file: an archive gives a file's size before its content.
    Input(Arc<File>),
}

impl Content {
    pub fn open(local: &Local) -> anyhow::Result<Self> {
        let Local::Path(path) = local else {
            let input = save_input().context("cannot keep standard input in a temporary file")?;
            return Ok(Self::Input(Arc::new(input)));
        };
        let path = path
            .canonicalize()
            .with_context(|| format!("cannot read {}", path.display()))?;
        if path.is_file() {
            Ok(Self::File(path))
        } else {
            Ok(Self::Folder(path))
        }
    }

    fn file_size(&self) -> io::Result<Option<u64>> {
        match self {
            Self::File(path) => Ok(Some(path.metadata()?.len())),
            Self::Folder(_) => Ok(None),
            Self::Input(file) => Ok(Some(file.metadata()?.len())),
        }
    }

    fn pack(self, archive: &mut tar::Builder<&mut dyn Write>) -> io::Result<()> {
        match self {
            Self::File(path) => archive.append_file(ITEM, &mut File::open(path)?),
            Self::Folder(path) => archive.append_dir_all(ITEM, path),
            Self::Input(file) => {
                let mut header = file_header(file.metadata()?.len());
                archive.append_data(&mut header, ITEM, file)
            }
        }
    }
}

fn save_input() -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut io::stdin(), &mut file)?;
    file.rewind()?;
    Ok(file)
}

/// Returns a file's size, or that of the archive in which a folder went.
pub async fn run(mut stream: Stream, content: Content) -> anyhow::Result<u64> {
    let file_size = content.file_size()?;
    let progress = progress_bar(file_size)?;
    let sending = stream.send(
        move |archive| content.pack(archive),
        |bytes| progress.inc(bytes as u64),
    );
    for warning in sending.await? {
        progress.suspend(|| say(&format!("warning: {warning}")));
    }
    Ok(file_size.unwrap_or(progress.position()))
}
