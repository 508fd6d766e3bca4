//! Moving a download's draft over what is there already.
//!
//! All the moves are planned before the first is made, so a refusal changes nothing. A file that is
//! replaced keeps its mode and owner.

use std::collections::HashSet;
use std::fs::{self, Metadata, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

/// A mode without the set-id and sticky bits, which a pod's content must never get.
const PERMISSION_BITS: u32 = 0o777;

struct Move {
    from: PathBuf,
    to: PathBuf,
    /// The file that is at `to`, if a file replaces it.
    replaced: Option<Metadata>,
}

/// Moves `draft` over `target`, folder by folder, and returns warnings.
pub fn merge(draft: &Path, target: &Path) -> anyhow::Result<Vec<String>> {
    let mut moves = Vec::new();
    plan(draft, target, target, &mut moves)?;
    require_distinct_places(&moves)?;

    let mut warnings = Vec::new();
    for Move { from, to, replaced } in moves {
        if let Some(old) = replaced {
            if chown(&from, Some(old.uid()), Some(old.gid())).is_err() {
                let owner = format!("{}:{}", old.uid(), old.gid());
                warnings.push(format!(
                    "{} could not keep its owner, {owner}",
                    to.display()
                ));
            }
            fs::set_permissions(&from, Permissions::from_mode(old.mode() & PERMISSION_BITS))?;
        }
        fs::rename(from, &to).with_context(|| format!("cannot replace {}", to.display()))?;
    }
    Ok(warnings)
}

/// Gives what `path` leads to if it is a link, and refuses one that leaves `folder`: an earlier
/// download may have brought it.
pub fn follow_within(path: &Path, folder: &Path) -> anyhow::Result<PathBuf> {
    if !path.is_symlink() {
        return Ok(path.to_owned());
    }
    let target = follow(path)?;
    if !target.starts_with(folder.canonicalize()?) {
        bail!(
            "{} is a link to {}, outside the folder; remove it, or give it as the destination",
            path.display(),
            target.display()
        );
    }
    Ok(target)
}

pub fn follow(link: &Path) -> anyhow::Result<PathBuf> {
    link.canonicalize()
        .with_context(|| format!("cannot follow the link {}", link.display()))
}

fn plan(from: &Path, to: &Path, folder: &Path, moves: &mut Vec<Move>) -> anyhow::Result<()> {
    let new = from.symlink_metadata()?;
    let to = if new.is_symlink() {
        to.to_owned()
    } else {
        follow_within(to, folder)?
    };
    let replaced = match to.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error.into()),
        Ok(old) if old.is_dir() && new.is_dir() => {
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                plan(&entry.path(), &to.join(entry.file_name()), folder, moves)?;
            }
            return Ok(());
        }
        Ok(old) if old.is_file() && new.is_file() => Some(old),
        Ok(old) if new.is_symlink() && (old.is_file() || old.is_symlink()) => None,
        Ok(old) => bail!(
            "{} is {}, and {} cannot replace it",
            to.display(),
            kind_of(&old),
            kind_of(&new)
        ),
    };
    let from = from.to_owned();
    moves.push(Move { from, to, replaced });
    Ok(())
}

/// An old link can lead two new things to one place, where the second would destroy the first.
fn require_distinct_places(moves: &[Move]) -> anyhow::Result<()> {
    let mut places = HashSet::new();
    for Move { to, .. } in moves {
        // The parent of a bare name is the empty path.
        let folder = Path::new(".")
            .join(to.parent().unwrap_or(to))
            .canonicalize()?;
        if !places.insert((folder, to.file_name())) {
            bail!(
                "a link leads two of the files to {}; remove the link first",
                to.display()
            );
        }
    }
    Ok(())
}

fn kind_of(metadata: &Metadata) -> &'static str {
    if metadata.is_dir() {
        "a folder"
    } else if metadata.is_file() {
        "a file"
    } else if metadata.is_symlink() {
        "a link"
    } else {
        "a device or a pipe"
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    /// A draft with the files `a` and `link`, and a target whose `link` leads to `leads_to`.
    fn folders(leads_to: &str) -> TempDir {
        let root = TempDir::new().unwrap();
        for (file, content) in [
            ("draft/a", "new"),
            ("draft/link", "new"),
            ("target/a", "old"),
            ("target/inside", "old"),
            ("outside", "old"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        }
        symlink(leads_to, root.path().join("target/link")).unwrap();
        root
    }

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_link() {
        let root = folders("inside");
        let target = root.path().join("target");
        let inside = target.join("inside");
        fs::set_permissions(&inside, Permissions::from_mode(0o710)).unwrap();
        let warnings = merge(&root.path().join("draft"), &target).unwrap();
        assert!(warnings.is_empty() && target.join("link").is_symlink());
        assert_eq!(fs::read_to_string(&inside).unwrap(), "new");
        assert_eq!(inside.metadata().unwrap().mode() & 0o7777, 0o710);
    }

    #[test]
    fn a_refusal_changes_nothing() {
        for (leads_to, words) in [
            ("../outside", "outside the folder"),
            ("../absent", "cannot follow"),
            (".", "a file cannot replace it"),
            ("a", "leads two of the files to"),
        ] {
            let root = folders(leads_to);
            let error = merge(&root.path().join("draft"), &root.path().join("target")).unwrap_err();
            assert!(error.to_string().contains(words), "{error}");
            for file in ["target/a", "outside"] {
                assert_eq!(fs::read_to_string(root.path().join(file)).unwrap(), "old");
            }
        }
    }
}
