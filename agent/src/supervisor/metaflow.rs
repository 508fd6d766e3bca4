//! Metaflow's command cannot run twice in one place: it unpacks the flow into a folder that it must
//! be the first to make.

use std::path::Path;

const FOLDER: &str = "metaflow";
const MAKES_FOLDER: &str = "mkdir metaflow && cd metaflow";

/// Tells how to get past that folder, if it would fail a rerun. It may hold someone's edits, so it
/// is theirs to move.
pub fn obstacle(command: &[String], directory: &Path) -> Option<String> {
    let folder = directory.join(FOLDER);
    if !command.iter().any(|word| word.contains(MAKES_FOLDER)) || !folder.exists() {
        return None;
    }
    Some(format!(
        "Metaflow's command fails while its folder {folder:?} exists. Move or remove it, then run \
         'stepshell again'. The command downloads the flow's code anew, so edits there are not used"
    ))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_metaflows_command_with_its_folder_is_held_back() {
        let directory =
            std::env::temp_dir().join(format!("stepshell-metaflow-{}", std::process::id()));
        let metaflow = ["true && mkdir metaflow && cd metaflow && mkdir .metaflow".to_owned()];
        let tolerant = ["mkdir -p metaflow && cd metaflow".to_owned()];
        assert_eq!(obstacle(&metaflow, &directory), None);

        fs::create_dir_all(directory.join(FOLDER)).unwrap();
        assert!(
            obstacle(&metaflow, &directory)
                .unwrap()
                .contains("Move or remove it")
        );
        assert_eq!(obstacle(&tolerant, &directory), None);
        fs::remove_dir_all(directory).unwrap();
    }
}
