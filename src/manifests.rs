//! `stepshell manifests`.

use std::io::Write;

use serde_json::json;
use stepshell_crds::guard;

#[derive(Clone, Copy, clap::ValueEnum, PartialEq)]
pub enum Part {
    /// The three CustomResourceDefinitions
    Crds,
    /// The ValidatingAdmissionPolicy and its binding
    Policy,
}

pub fn print(only: Option<Part>) -> anyhow::Result<()> {
    let definitions =
        stepshell_crds::definitions().map(|definition| (Part::Crds, json!(definition)));
    let policy = [
        (Part::Policy, json!(guard::policy())),
        (Part::Policy, json!(guard::binding())),
    ];
    let mut output = std::io::stdout().lock();
    for (_, object) in definitions
        .into_iter()
        .chain(policy)
        .filter(|(part, _)| only.is_none_or(|only| only == *part))
    {
        write!(output, "---\n{}", serde_saphyr::to_string(&object)?)?;
    }
    Ok(())
}
