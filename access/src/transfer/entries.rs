//! Reading a tar archive that someone else made, in flat memory.
//!
//! The tar library holds all that describes an entry in memory: long names, PAX headers and sparse
//! maps. So it gets only an allowance of bytes with which to find each entry.

use std::cell::Cell;
use std::io::{self, Read};

/// Linux allows a path 4 KiB.
const MAX_DESCRIPTION_BYTES: u64 = 64 << 10;

/// Calls `visit` with each entry of the archive in `content`, and reads no further than its end.
pub fn for_each_entry(
    content: impl Read,
    mut visit: impl FnMut(&mut tar::Entry<&mut dyn Read>) -> io::Result<()>,
) -> io::Result<()> {
    let allowance = Cell::new(MAX_DESCRIPTION_BYTES);
    let mut rationed = Rationed {
        content,
        allowance: &allowance,
    };
    let mut archive = tar::Archive::new(&mut rationed as &mut dyn Read);
    for entry in archive.entries()? {
        let mut entry = entry?;
        // A few bytes of such an entry can stand for terabytes.
        if entry.header().entry_type().is_gnu_sparse() {
            let message = "the archive holds a sparse file; make it without --sparse";
            return Err(io::Error::other(message));
        }
        allowance.set(u64::MAX);
        visit(&mut entry)?;
        io::copy(&mut entry, &mut io::sink())?;
        allowance.set(MAX_DESCRIPTION_BYTES);
    }
    Ok(())
}

/// A reader that fails once its allowance is used up.
struct Rationed<'a, R> {
    content: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowance = self.allowance.get();
        if allowance == 0 {
            return Err(io::Error::other(format!(
                "an entry of the archive has over {MAX_DESCRIPTION_BYTES} bytes of names and attributes"
            )));
        }
        let length = self.content.by_ref().take(allowance).read(buffer)?;
        self.allowance.set(allowance - length as u64);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use tar::EntryType::{GNULongLink, GNULongName, XHeader};

    use super::super::archive::file_header;
    use super::*;

    #[test]
    fn a_huge_name_is_refused_unread() {
        const SIZE: u64 = 1 << 24;
        for kind in [GNULongName, GNULongLink, XHeader] {
            let mut header = file_header(SIZE);
            header.set_entry_type(kind);
            header.set_cksum();
            let mut name = io::repeat(b'a').take(SIZE);
            let archive = Read::chain(&header.as_bytes()[..], &mut name);
            let error = for_each_entry(archive, |_| Ok(())).unwrap_err();
            assert!(error.to_string().contains("bytes of names"), "{error}");
            assert!(SIZE - name.limit() <= MAX_DESCRIPTION_BYTES);
        }
    }

    #[test]
    fn long_paths_and_large_files_pass_even_if_left_unread() {
        let paths = ["a/".repeat(2000) + "b", "c".to_owned()];
        let mut builder = tar::Builder::new(Vec::new());
        for path in &paths {
            let content = io::repeat(0).take(1 << 20);
            let mut header = file_header(content.limit());
            builder.append_data(&mut header, path, content).unwrap();
        }
        let mut seen = Vec::new();
        let read = for_each_entry(builder.into_inner().unwrap().as_slice(), |entry| {
            seen.push(entry.path()?.display().to_string());
            Ok(())
        });
        read.unwrap();
        assert_eq!(seen, paths);
    }
}
