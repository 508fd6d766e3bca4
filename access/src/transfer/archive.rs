//! The tar archive that an upload sends: the item, and then a file that says that it is whole.

use std::io::{self, Write};

/// In an upload's archive, the name of the file or folder itself.
pub const ITEM: &str = "item";
/// The empty last entry, without which the script keeps nothing.
const COMPLETE: &str = "complete";

/// Makes the tar header of an ordinary file that was written just now.
pub fn file_header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    header
}

/// Writes the archive to `writer`, with `fill` adding the item. It blocks.
pub(super) fn pack(
    writer: &mut dyn Write,
    fill: impl FnOnce(&mut tar::Builder<&mut dyn Write>) -> io::Result<()>,
) -> io::Result<()> {
    let mut archive = tar::Builder::new(writer);
    archive.follow_symlinks(false);
    archive.sparse(false);
    fill(&mut archive)?;
    archive.append_data(&mut file_header(0), COMPLETE, io::empty())?;
    archive.into_inner()?.flush()
}
