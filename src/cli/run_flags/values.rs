//! Reading the values of a run's flags.

use k8s_openapi::api::core::v1::{EnvVarSource, SecretKeySelector};
use stepshell_crds::{Parameter, TemplateOwner, TemplateSelector, Variable};

use crate::duration::duration;

/// Reads `NAME`, `OWNER/NAME` or `cluster/OWNER/NAME`, where the owner is a WorkflowTemplate.
pub fn template(text: &str) -> Result<TemplateSelector, &'static str> {
    let owned_by = |owner: &str, cluster_scope: bool, name: &str| TemplateSelector {
        name: name.to_owned(),
        template_ref: Some(TemplateOwner {
            name: owner.to_owned(),
            cluster_scope,
        }),
    };
    let parts: Vec<&str> = text.split('/').collect();
    match parts[..] {
        [name] => Ok(TemplateSelector {
            name: name.to_owned(),
            template_ref: None,
        }),
        [owner, name] => Ok(owned_by(owner, false, name)),
        ["cluster", owner, name] => Ok(owned_by(owner, true, name)),
        _ => Err("give NAME, OWNER/NAME or cluster/OWNER/NAME"),
    }
}

/// Reads a number of seconds, or a duration such as `1h`.
pub fn seconds(text: &str) -> Result<i32, &'static str> {
    if let Ok(seconds) = text.parse() {
        return Ok(seconds);
    }
    i32::try_from(duration(text)?.as_secs()).map_err(|_| "that is too long")
}

pub fn assignment(text: &str) -> Result<Parameter, &'static str> {
    let (name, value) = text.split_once('=').ok_or("give NAME=VALUE")?;
    Ok(Parameter {
        name: name.to_owned(),
        value: value.to_owned(),
    })
}

pub fn secret_variable(text: &str) -> Result<Variable, &'static str> {
    const FORM: &str = "give NAME=SECRET/KEY";
    let (name, source) = text.split_once('=').ok_or(FORM)?;
    let (secret, key) = source.split_once('/').ok_or(FORM)?;
    let selector = SecretKeySelector {
        name: secret.to_owned(),
        key: key.to_owned(),
        optional: None,
    };
    Ok(Variable {
        name: name.to_owned(),
        value: None,
        value_from: Some(EnvVarSource {
            secret_key_ref: Some(selector),
            ..Default::default()
        }),
    })
}
