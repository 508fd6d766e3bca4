//! Where a download lands. It is written as a draft beside its target, and gets its final name only
//! when it is whole. A pod's archive cannot reach outside it.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use stepshell_access::transfer::for_each_entry;
use tempfile::TempDir;

use super::merge::{follow, follow_within, merge};

const DEFAULT_FILE_MODE: u32 = 0o644;
const OWNER_READS_AND_WRITES: u32 = 0o600;
const OWNER_HAS_ALL_RIGHTS: u32 = 0o700;

/// Dropping it removes the draft.
pub struct Landing {
    work_folder: TempDir,
    target: PathBuf,
}

impl Landing {
    /// If `local` is a folder, the download goes into it as `name`, which comes from the user's own
    /// argument and never from the pod.
    pub fn prepare(local: &Path, name: &str) -> anyhow::Result<Self> {
        let is_folder = local.is_dir() || local.as_os_str().as_encoded_bytes().ends_with(b"/");
        let target = if is_folder {
            follow_within(&local.join(name), local)?
        } else if local.is_symlink() {
            follow(local)?
        } else {
            local.to_owned()
        };
        // The draft has to be on the target's disk, and a folder can be a disk of its own.
        let parent = if target.is_dir() {
            &target
        } else if is_folder && name == "." {
            local
        } else {
            target.parent().unwrap_or(&target)
        };
        // The parent of a bare name is the empty path.
        let parent = Path::new(".").join(parent);

        let cannot_write = || format!("cannot write in {}", parent.display());
        fs::create_dir_all(&parent).with_context(cannot_write)?;
        let work_folder =
            TempDir::with_prefix_in(".stepshell-", &parent).with_context(cannot_write)?;
        Ok(Self {
            work_folder,
            target,
        })
    }

    pub fn draft(&self) -> PathBuf {
        self.work_folder.path().join("draft")
    }

    /// Moves the draft to its target, and returns warnings.
    pub fn commit(self) -> anyhow::Result<Vec<String>> {
        merge(&self.draft(), &self.target)
            .with_context(|| format!("cannot write {}", self.target.display()))
    }
}

/// Writes a single file as the draft.
pub fn write(mut content: impl Read, draft: &Path, mode: Option<u32>) -> io::Result<()> {
    let mut file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode.unwrap_or(DEFAULT_FILE_MODE) | OWNER_READS_AND_WRITES)
        .open(draft)?;
    io::copy(&mut content, &mut file)?;
    Ok(())
}

/// Unpacks a folder's archive as the draft. Devices and their like are left out.
pub fn unpack(mut content: impl Read, draft: &Path) -> io::Result<()> {
    fs::create_dir(draft)?;
    for_each_entry(&mut content, |entry| {
        let kind = entry.header().entry_type();
        if !(kind.is_file() || kind.is_dir() || kind.is_symlink() || kind.is_hard_link()) {
            return Ok(());
        }
        let path = entry.path()?.into_owned();
        // The library also refuses to write through a link that leaves the folder.
        let is_inside = entry.unpack_in(draft)?;
        if !is_inside {
            return Err(io::Error::other(format!(
                "the pod's archive names {path:?}, which is outside the folder"
            )));
        }
        if kind.is_dir() {
            let relative_path = path.strip_prefix("/").unwrap_or(&path);
            make_writable(&draft.join(relative_path))?;
        }
        Ok(())
    })?;
    // The sender is still waiting to hand over the archive's padding.
    io::copy(&mut content, &mut io::sink())?;
    Ok(())
}

/// A folder that is read-only in the pod has yet to be filled here, and moved.
fn make_writable(folder: &Path) -> io::Result<()> {
    match folder.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => {
            let mode = metadata.permissions().mode() | OWNER_HAS_ALL_RIGHTS;
            fs::set_permissions(folder, Permissions::from_mode(mode))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use tar::EntryType::{Link, Regular, Symlink};

    use super::*;

    fn archive(entries: &[(tar::EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (kind, path, target) in entries {
            let mut header = stepshell_access::transfer::file_header(0);
            header.set_entry_type(*kind);
            // The builder's own setters refuse such names.
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    #[test]
    fn a_link_that_leaves_the_folder_is_followed_only_if_it_is_the_destination() {
        let root = TempDir::new().unwrap();
        let folder = root.path().join("folder");
        let outside = root.path().join("outside");
        fs::create_dir(&folder).unwrap();
        fs::write(&outside, "old").unwrap();
        std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
        assert!(Landing::prepare(&folder, "link").is_err());

        let landing = Landing::prepare(&folder.join("link"), "any").unwrap();
        write(&b"new"[..], &landing.draft(), None).unwrap();
        landing.commit().unwrap();
        assert_eq!(fs::read_to_string(outside).unwrap(), "new");
    }

    #[test]
    fn no_archive_writes_outside_its_folder() {
        let root = TempDir::new().unwrap();
        let (outside, target) = (root.path().join("outside"), root.path().join("target"));
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("kept"), "precious").unwrap();
        let (away, kept) = (outside.to_str().unwrap(), outside.join("kept"));
        let absolute = format!("{away}/kept");
        let archives: [&[_]; 7] = [
            &[(Regular, "../../outside/kept", "")],
            &[(Regular, &absolute, "")],
            &[(Symlink, "link", away), (Regular, "link/kept", "")],
            &[(Symlink, "file", &absolute), (Regular, "file", "")],
            &[(Link, "hard", &absolute), (Regular, "hard", "")],
            // The first copy leaves a link, and the second tries to go through it.
            &[(Symlink, "left", away)],
            &[(Regular, "left/kept", "")],
        ];
        let landed = archives.map(|entries| {
            let landing = Landing::prepare(root.path(), "target").unwrap();
            unpack(archive(entries).as_slice(), &landing.draft()).is_ok()
                && landing.commit().is_ok()
        });
        assert_eq!(landed, [false, true, false, true, false, true, false]);
        assert_eq!(
            (
                fs::read_to_string(kept).unwrap().as_str(),
                fs::read_dir(&outside).unwrap().count()
            ),
            ("precious", 1)
        );
        assert!(
            target.join("left").is_symlink() && fs::read_dir(root.path()).unwrap().count() == 2
        );
    }
}
