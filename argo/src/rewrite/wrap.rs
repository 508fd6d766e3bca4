//! Putting the agent around the commands of the steps that stop, and taking it off again.

mod originals;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use stepshell_crds::{Stage, When};

pub(super) use self::originals::Originals;
use super::calls::{self, ROOT, Site};
use super::select::Plan;
use super::{Stop, Warnings, listing};
use crate::json::{Json, scalar_text};
use crate::{agent, pause};

/// The agent takes these out of the command's environment.
const OWN_VARIABLES: [&str; 3] = ["STEPSHELL_INPUT_", "STEPSHELL_POD_UID", "STEPSHELL_STEP"];
/// The banner shows this many input parameters, and this much of each.
const MAX_SHOWN_INPUTS: usize = 10;
const MAX_SHOWN_INPUT_BYTES: usize = 200;

/// What a container runs, where the template does not say it all.
struct Command {
    words: Vec<Value>,
    /// From the image.
    arguments: Option<Value>,
    is_borrowed: bool,
}

/// After the plain breakpoints are set: a container that cannot be wrapped keeps those.
pub(super) fn with_agent(
    spec: &mut Value,
    plan: &Plan,
    originals: &Originals,
    image: &str,
    warnings: &mut Warnings,
) -> Result<(), Stop> {
    let mut left_plain = Vec::new();
    for site in calls::sites(spec, None) {
        let Some(stops) = plan.stops.get(&site.pointer) else {
            continue;
        };
        // The executor would retry the agent, pauses and all, so a set's retries move into it, for every container.
        let retries = Some(
            spec.at(&site.pointer)
                .at("/containerSet/retryStrategy")
                .clone(),
        )
        .filter(|strategy| !strategy.at("/retries").is_null());
        let mut commands = Vec::new();
        for (pointer, name) in calls::main_containers(spec, &site.pointer)
            .into_iter()
            .filter(|(_, name)| retries.is_some() || stops.contains_key(name))
        {
            commands.push((
                command(spec, &site, &pointer, &name, originals)?,
                pointer,
                name,
            ));
        }
        if commands.iter().any(|(command, ..)| command.is_none()) || !plan.in_every_pod.is_empty() {
            left_plain.push(site.name);
            continue;
        }
        let variables = variables(spec, &site);
        for (command, pointer, name) in commands {
            if let Some((container, command)) = spec.pointer_mut(&pointer).zip(command) {
                wrap(
                    container,
                    command,
                    flags(stops, &name, retries.as_ref()),
                    stops.contains_key(&name),
                    &variables,
                );
            }
        }
        let init_container = init_container(spec, &site.pointer, image);
        if let Some(template) = spec.pointer_mut(&site.pointer) {
            template
                .get_mut("containerSet")
                .map(|set| set.remove("retryStrategy"));
            template.push_to("initContainers", init_container);
            template.push_to("volumes", json!({"name": agent::NAME, "emptyDir": {}}));
        }
    }
    if !left_plain.is_empty() {
        warnings.add(
            "PlainPause",
            format!(
                "these get Argo's own pause, without the agent, because their command is left to the image or to a patch: {}. \
                 They have no 'stepshell again', need a debug container if the image has no shell, and pass an OnFailure \
                 breakpoint only while the operator runs",
                listing(left_plain)
            ),
        );
    }
    Ok(())
}

fn command(
    spec: &Value,
    site: &Site,
    container: &str,
    name: &str,
    originals: &Originals,
) -> Result<Option<Command>, Stop> {
    let patches = [ROOT, "/templateDefaults", &site.pointer]
        .map(|holder| spec.at(holder).text("/podSpecPatch").unwrap_or_default());
    let patches_command = |text: &&str| match super::deadlines::parse_patch(text) {
        Some(patch) => patch
            .items("/containers")
            .iter()
            .any(|patched| patched.at("/name") == name && patched.get("command").is_some()),
        None => text.contains("command"),
    };
    if patches.iter().any(patches_command) {
        return Ok(None);
    }
    let (own, default) = (
        spec.at(container),
        spec.at("/templateDefaults")
            .at(&container[site.pointer.len()..]),
    );
    if let Some((holder, is_borrowed)) = [(own, false), (default, true)]
        .into_iter()
        .find(|(holder, _)| !holder.items("/command").is_empty())
    {
        return Ok(Some(Command {
            words: holder.items("/command").to_vec(),
            arguments: None,
            is_borrowed,
        }));
    }
    let Some([words, arguments]) = originals.command(spec, site, container, name)? else {
        return Ok(None);
    };
    // Argo appends a script's path by itself.
    let takes_arguments =
        own.get("args").or(default.get("args")).is_none() && !container.ends_with("/script");
    Ok(Some(Command {
        words,
        arguments: takes_arguments.then_some(arguments.into()),
        is_borrowed: true,
    }))
}

fn flags(
    stops: &BTreeMap<String, BTreeSet<When>>,
    container: &str,
    retries: Option<&Value>,
) -> Vec<String> {
    let flag = |when: &When| match when {
        When::Before => "--before".to_owned(),
        When::After => "--after".to_owned(),
        When::OnFailure => "--on-failure".to_owned(),
    };
    let setting = |(flag, field): (&str, &str)| {
        Some(format!("--{flag}={}", scalar_text(retries?.at(field))?))
    };
    stops
        .get(container)
        .into_iter()
        .flatten()
        .map(flag)
        .chain(
            [("attempts", "/retries"), ("retry-delay", "/duration")]
                .into_iter()
                .filter_map(setting),
        )
        .collect()
}

fn wrap(
    container: &mut Value,
    command: Command,
    mut flags: Vec<String>,
    stops: bool,
    variables: &[Value],
) {
    if command.is_borrowed {
        flags.push(format!(
            "--from-image={}",
            if command.arguments.is_some() {
                "all"
            } else {
                "command"
            }
        ));
    }
    let wrapper = [agent::PROGRAM, "run"]
        .into_iter()
        .chain(flags.iter().map(String::as_str))
        .chain(["--"])
        .map(Value::from);
    container.set(&["command"], Vec::from_iter(wrapper.chain(command.words)));
    if let Some(arguments) = command.arguments {
        container.set(&["args"], arguments);
    }
    // Argo's Before pause would hold the agent too. Its After pause stays, in case the agent is killed.
    retain(container, "env", |name| {
        name != pause::variable(Stage::Before) && name != pause::ON_FAILURE_VARIABLE
    });
    if stops {
        container
            .entry_named(&["env"], pause::variable(Stage::After))
            .set(&["value"], "true");
    }
    variables
        .iter()
        .for_each(|variable| container.push_to("env", variable.clone()));
    container.push_to(
        "volumeMounts",
        json!({"name": agent::NAME, "mountPath": agent::FOLDER}),
    );
}

/// A pod's own copy of its template leaves input parameters out. Those of an inline template would be read from its caller.
fn variables(spec: &Value, site: &Site) -> Vec<Value> {
    let names = spec
        .at(&site.pointer)
        .names("/inputs/parameters")
        .into_iter()
        .filter(|_| !site.pointer.ends_with("/inline"));
    let input = |(index, name)| {
        let shown = format!(
            "sprig.trunc({MAX_SHOWN_INPUT_BYTES}, replace(inputs.parameters['{name}'], '{{' + '{{', '{{ {{'))"
        );
        json!({"name": format!("STEPSHELL_INPUT_{index}"), "value": format!("{name} = {{{{={shown}}}}}")})
    };
    let own = [
        json!({"name": "STEPSHELL_POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}),
        json!({"name": "STEPSHELL_STEP", "value": site.name}),
    ];
    own.into_iter()
        .chain(names.take(MAX_SHOWN_INPUTS).enumerate().map(input))
        .collect()
}

/// It passes Pod Security `restricted` and a quota. It names a user only against a pod that says root, as some clusters assign their own.
fn init_container(spec: &Value, template: &str, image: &str) -> Value {
    let says_root = |holder: &&str| {
        spec.at(holder).at("/securityContext/runAsUser") == 0
            || spec
                .at(holder)
                .text("/podSpecPatch")
                .is_some_and(|patch| patch.contains("runAsUser"))
    };
    let mut container = json!({
        "name": agent::NAME,
        "image": image,
        "command": ["/stepshell-agent", "install"],
        "volumeMounts": [{"name": agent::NAME, "mountPath": agent::FOLDER}],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    });
    if [ROOT, "/templateDefaults", template].iter().any(says_root) {
        container.set(&["securityContext", "runAsUser"], 65532);
    }
    container
}

/// Makes a debug copy's templates what they were, so that a copy of it is not wrapped twice.
pub(super) fn undo(spec: &mut Value) {
    for site in calls::sites(spec, None) {
        let mut retries = Value::Null;
        for (pointer, _) in calls::main_containers(spec, &site.pointer) {
            let Some(container) = spec
                .pointer_mut(&pointer)
                .filter(|container| container.at("/command/0") == agent::PROGRAM)
            else {
                continue;
            };
            let mut words = container.items("/command").to_vec();
            let flags: Vec<Value> = words
                .drain(
                    ..words
                        .iter()
                        .position(|word| word == "--")
                        .map_or(0, |separator| separator + 1),
                )
                .collect();
            let setting = |name: &str| {
                flags
                    .iter()
                    .find_map(|flag| flag.as_str()?.strip_prefix(name))
            };
            container.set(&["command"], words);
            for field in ["command", "args"]
                .into_iter()
                .take(setting("--from-image=").map_or(0, |what| if what == "all" { 2 } else { 1 }))
            {
                container.remove(field);
            }
            for (flag, field) in [("--attempts=", "retries"), ("--retry-delay=", "duration")] {
                setting(flag).inspect(|value| retries.set(&[field], *value));
            }
            retain(container, "env", |name| {
                !OWN_VARIABLES.iter().any(|own| name.starts_with(own))
            });
            retain(container, "volumeMounts", |name| name != agent::NAME);
        }
        let Some(template) = spec.pointer_mut(&site.pointer) else {
            continue;
        };
        for list in ["initContainers", "volumes"] {
            retain(template, list, |name| name != agent::NAME);
        }
        if !retries.is_null() {
            template.set(&["containerSet", "retryStrategy"], retries);
        }
    }
}

/// Keeps a list's items by name, and removes a list that this empties.
fn retain(holder: &mut Value, list: &str, keep: impl Fn(&str) -> bool) {
    let Some(Value::Array(items)) = holder
        .get_mut(list)
        .filter(|items| items.as_array().is_some_and(|items| !items.is_empty()))
    else {
        return;
    };
    items.retain(|item| item.text("/name").is_none_or(&keep));
    if items.is_empty() {
        holder.remove(list);
    }
}
