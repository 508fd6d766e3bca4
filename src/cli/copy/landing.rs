//! Where a download lands. It gets its final name only when it is whole, and a pod's archive cannot reach outside it.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;

/// Dropping it removes the draft.
pub(super) struct Landing {
    work: TempDir,
    target: PathBuf,
}

impl Landing {
    /// `name` comes from the user's own argument, never from the pod.
    pub fn prepare(local: &Path, name: &str) -> anyhow::Result<Self> {
        let is_folder = local.is_dir() || local.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (parent, target) = if is_folder {
            (local, local.join(name))
        } else {
            (local.parent().unwrap_or(local), local.to_owned())
        };
        let parent = Path::new(".").join(parent);
        let work = fs::create_dir_all(&parent)
            .and_then(|()| TempDir::with_prefix_in(".stepshell-", &parent));
        Ok(Self {
            work: work.with_context(|| format!("cannot write in {}", parent.display()))?,
            target,
        })
    }

    pub fn draft(&self) -> PathBuf {
        self.work.path().join("draft")
    }

    pub fn commit(self) -> anyhow::Result<()> {
        merge(&self.draft(), &self.target)
            .with_context(|| format!("cannot write {}", self.target.display()))
    }
}

pub(super) fn write(mut content: impl Read, draft: &Path, mode: Option<u32>) -> io::Result<()> {
    io::copy(
        &mut content,
        &mut OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode.unwrap_or(0o644) | 0o600)
            .open(draft)?,
    )
    .map(drop)
}

/// The library refuses to write through a link that leaves the folder. Devices and their like are left out.
pub(super) fn unpack(content: impl Read, draft: &Path) -> io::Result<()> {
    fs::create_dir(draft)?;
    let mut archive = tar::Archive::new(content);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (kind, path) = (entry.header().entry_type(), entry.path()?.into_owned());
        if (kind.is_file() || kind.is_dir() || kind.is_symlink() || kind.is_hard_link())
            && !entry.unpack_in(draft)?
        {
            return Err(io::Error::other(format!(
                "the pod's archive names {path:?}, which is outside the folder"
            )));
        }
        // A read-only folder has yet to be filled, and moved.
        let folder = draft.join(path.strip_prefix("/").unwrap_or(&path));
        if let Some(metadata) = folder
            .symlink_metadata()
            .ok()
            .filter(|metadata| kind.is_dir() && metadata.is_dir())
        {
            use std::os::unix::fs::PermissionsExt;
            fs::set_permissions(
                folder,
                fs::Permissions::from_mode(metadata.permissions().mode() | 0o700),
            )?;
        }
    }
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

/// Moves `from` over `to`, folder by folder. A link on either side is replaced or moved, never followed.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    let is_folder = |path: &Path| {
        path.symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
    };
    if !(is_folder(from) && is_folder(to)) {
        return fs::rename(from, to);
    }
    fs::read_dir(from)?.try_for_each(|entry| {
        entry.and_then(|entry| merge(&entry.path(), &to.join(entry.file_name())))
    })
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
