//! What the user asked to have different from the original, for the status.

use serde_json::Value;
use stepshell_crds::{DebugRunSpec, Warning};

use super::only_node::OnlyNode;
use super::source::Source;
use super::{Objects, Warnings, calls, import, listing};
use crate::ArgoObject;
use crate::json::{Json, scalar_text};

/// Values are named in full in the spec.
const MAX_VALUE_CHARS: usize = 80;

pub(super) fn list(
    run: &DebugRunSpec,
    source: &Source,
    only_node: Option<&OnlyNode>,
    objects: &Objects,
) -> Vec<Warning> {
    let mut all = Warnings::default();
    let short = |value: &str| {
        format!(
            "{:?}",
            String::from_iter(value.chars().take(MAX_VALUE_CHARS))
        )
    };
    if let Some(only) = only_node {
        all.add(
            "OnlyNode",
            format!("only {} runs, once", only.node.display_name),
        );
    }
    for parameter in &run.parameters {
        let old = source
            .spec
            .items("/arguments/parameters")
            .iter()
            .find(|old| old.at("/name") == &parameter.name);
        let old = old
            .and_then(|old| scalar_text(old.at("/value")))
            .map(|old| format!(", not {}", short(&old)))
            .unwrap_or_default();
        all.add(
            "Parameter",
            format!(
                "parameter {} is {}{old}",
                parameter.name,
                short(&parameter.value)
            ),
        );
    }
    if let Some(fix) = &run.overrides {
        fix.image
            .iter()
            .for_each(|image| all.add("Image", format!("the step's image is {image}")));
        fix.resources.iter().for_each(|resources| {
            all.add(
                "Resources",
                format!("the step's resources have {}", serde_json::json!(resources)),
            )
        });
        fix.env.iter().for_each(|variable| {
            all.add(
                "Env",
                format!("the step's variable {} is set", variable.name),
            )
        });
        fix.inputs.iter().for_each(|input| {
            all.add(
                "Input",
                format!("the step's input {} is {}", input.name, short(&input.value)),
            )
        });
    }
    if source.set_aside.is_some() {
        all.add(
            "CurrentTemplates",
            format!(
                "templates are today's; those that have changed: {}",
                listing(changed_templates(source, objects))
            ),
        );
    }
    if run.skips_exit_handlers()
        && !calls::live_calls(&source.spec)
            .iter()
            .all(|call| !call.is_handler())
    {
        all.add("ExitHandlersSkipped", "exit handlers and hooks do not run");
    }
    all.0
}

fn changed_templates(source: &Source, objects: &Objects) -> Vec<String> {
    let Some((stored_spec, stored_templates)) = &source.set_aside else {
        return Vec::new();
    };
    let own = stored_spec.items("/templates").iter().filter_map(|stored| {
        let name = stored.text("/name")?;
        let current =
            calls::template_named(&source.spec, name).map(|pointer| source.spec.at(&pointer));
        current
            .is_none_or(|current| essence(current) != essence(stored))
            .then(|| name.to_owned())
    });
    let referenced = stored_templates.iter().filter_map(|(key, stored)| {
        let (owner, name) = key.rsplit_once('/')?;
        let current = import::current_template(
            &ArgoObject::from(&calls::parse_owner_key(owner)?),
            name,
            objects,
        )
        .ok()?;
        (essence(&current) != essence(stored)).then(|| name.to_owned())
    });
    own.chain(referenced).collect()
}

/// The controller stores empty fields that nobody wrote, and numbers as text.
fn essence(value: &Value) -> Option<Value> {
    match value {
        Value::Object(fields) => {
            Some(serde_json::Map::from_iter(fields.iter().filter_map(
                |(key, field)| Some((key.clone(), essence(field)?)),
            )))
            .filter(|kept| !kept.is_empty())
            .map(Value::from)
        }
        Value::Array(items) => Some(Vec::from_iter(items.iter().filter_map(essence)))
            .filter(|kept| !kept.is_empty())
            .map(Value::from),
        scalar => scalar_text(scalar)
            .filter(|text| !text.is_empty() && text != "false")
            .map(Value::from),
    }
}
