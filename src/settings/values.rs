//! Tidying the values of flags, which often come from variables and Secrets.

use anyhow::bail;

use crate::flags::Groups;

/// The value without the space around it, or none if it is blank. An empty variable means "not set",
/// and a Secret made from a file often ends in a newline.
pub fn non_blank(value: Option<&str>) -> Option<String> {
    let text = value?.trim();
    if text.is_empty() {
        return None;
    }
    Some(text.to_owned())
}

pub fn without_blanks(items: &[String]) -> Vec<String> {
    items
        .iter()
        .filter_map(|item| non_blank(Some(item)))
        .collect()
}

/// All the groups of a flag that may be given several times.
pub fn groups(lists: &[Groups]) -> Vec<String> {
    lists
        .iter()
        .flat_map(|list| without_blanks(&list.0))
        .collect()
}

/// Splits the value of `--exec.default-command` into words, as a shell would.
pub fn default_command(text: &str) -> anyhow::Result<Vec<String>> {
    match shlex::split(text) {
        Some(words) if !words.is_empty() => Ok(words),
        _ => bail!("--exec.default-command is empty, or has an unclosed quote"),
    }
}
