//! Reading the values of a run's flags.

use k8s_openapi::api::core::v1::{EnvVarSource, SecretKeySelector};
use stepshell_crds::{Parameter, TemplateOwner, TemplateSelector, Variable};

/// Reads `NAME`, `OWNER/NAME` or `cluster/OWNER/NAME`, where the owner is a WorkflowTemplate.
pub fn template(text: &str) -> Result<TemplateSelector, &'static str> {
    let owned_by = |owner: &str, cluster_scope: bool, name: &str| TemplateSelector {
        name: name.to_owned(),
        template_ref: Some(TemplateOwner {
            name: owner.to_owned(),
            cluster_scope,
        }),
    };
    let parts: Vec<&str> = text.trim().split('/').collect();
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

/// Reads `NAME=VALUE`, where the value is kept as it is. In `NAME = VALUE` the spaces are layout.
pub fn assignment(text: &str) -> Result<Parameter, &'static str> {
    let (name, mut value) = text.split_once('=').ok_or("give NAME=VALUE")?;
    if name.ends_with(char::is_whitespace) {
        value = value.trim();
    }
    Ok(Parameter {
        name: name.trim().to_owned(),
        value: value.to_owned(),
    })
}

/// Reads a variable as a line of a shell script or a `.env` file gives it. The page's form does the same.
pub fn variable(text: &str) -> Result<Variable, &'static str> {
    let Parameter { name, value } = assignment(text)?;
    let name = name.strip_prefix("export ").unwrap_or(&name).trim();
    Ok(Variable {
        name: name.to_owned(),
        value: Some(unquoted(&value).to_owned()),
        value_from: None,
    })
}

/// Takes off one pair of quotes, if it encloses the whole value.
fn unquoted(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = value.strip_prefix(quote)
            && let Some(inner) = rest.strip_suffix(quote)
            && !inner.contains(quote)
        {
            return inner;
        }
    }
    value
}

pub fn secret_variable(text: &str) -> Result<Variable, &'static str> {
    const FORM: &str = "give NAME=SECRET/KEY";
    let Parameter {
        name,
        value: source,
    } = assignment(text).map_err(|_| FORM)?;
    let (secret, key) = source.split_once('/').ok_or(FORM)?;
    let selector = SecretKeySelector {
        name: secret.to_owned(),
        key: key.to_owned(),
        optional: None,
    };
    Ok(Variable {
        name,
        value: None,
        value_from: Some(EnvVarSource {
            secret_key_ref: Some(selector),
            ..Default::default()
        }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The page's test reads the same lines.
    const VARIABLES: &str = include_str!("../../../ui/tests/variables.json");

    #[test]
    fn a_variable_is_read_as_it_is_meant() {
        let cases: Vec<[String; 3]> = serde_json::from_str(VARIABLES).unwrap();
        for [line, name, value] in cases {
            let read = variable(&line).unwrap();
            assert_eq!((read.name, read.value), (name, Some(value)), "{line}");
        }
        assert!(variable("FOO").is_err());
    }

    #[test]
    fn a_parameter_keeps_its_quotes_and_spaces_which_may_be_json() {
        assert_eq!(assignment(r#"list= "a" "#).unwrap().value, r#" "a" "#);
        assert_eq!(assignment(" memory=1Gi").unwrap().name, "memory");
    }
}
