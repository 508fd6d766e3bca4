//! Packing an upload into the tar archive that is unpacked in the container.

use std::io::{self, Read, Write};
use std::path::{Component, Path};

use stepshell_access::transfer::{self, ITEM};

/// A file keeps its permissions, and never setuid, setgid or sticky.
const PERMISSION_BITS: u32 = 0o777;

type Builder<'a> = tar::Builder<&'a mut dyn Write>;

/// What an upload's body is.
#[derive(Clone, Copy)]
pub(super) enum UploadKind {
    File {
        size: u64,
    },
    /// A folder's content, as a tar archive.
    Folder,
}

/// Adds an upload's body to `archive`, as the one item that a transfer carries.
pub(super) fn pack(archive: &mut Builder, body: impl Read, kind: UploadKind) -> io::Result<()> {
    match kind {
        UploadKind::File { size } => {
            append(archive, transfer::file_header(size), Path::new(""), body)
        }
        UploadKind::Folder => repack(archive, body),
    }
}

/// Copies the files and folders of a client's archive, with headers of our own. Anything else in it is refused.
fn repack(archive: &mut Builder, body: impl Read) -> io::Result<()> {
    transfer::for_each_entry(body, |entry| {
        let path = entry.path()?.into_owned();
        let entry_type = entry.header().entry_type();
        let is_plain = entry_type.is_file() || entry_type.is_dir();
        if !is_plain || !stays_inside(&path) {
            let message = format!("{path:?} is not a plain file or folder within the archive");
            return Err(io::Error::other(message));
        }
        let mut header = transfer::file_header(entry.size());
        header.set_entry_type(entry_type);
        header.set_mode(entry.header().mode()? & PERMISSION_BITS);
        append(archive, header, &path, entry)
    })
}

fn stays_inside(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Adds one entry at `path` within the item, and fails if its content is shorter than its header says.
fn append(
    archive: &mut Builder,
    mut header: tar::Header,
    path: &Path,
    content: impl Read,
) -> io::Result<()> {
    let mut content = content.take(header.size()?);
    let full_path = Path::new(ITEM).join(path);
    let without_final_slash = full_path.components().as_path();
    archive.append_data(&mut header, without_final_slash, &mut content)?;
    if content.limit() > 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}
