//! Turning a DebugRun and its source into the Workflow to submit.
//!
//! [`rewrite`] lists the steps. Each edits the spec as untyped JSON, so that fields we do not know survive.

mod breakpoints;
mod calls;
mod deadlines;
mod differences;
mod import;
mod isolate;
mod metadata;
mod only_node;
mod overrides;
mod parameters;
mod readable;
mod select;
mod side_effects;
mod source;
mod wrap;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use stepshell_crds::{DebugRunSpec, TemplateSelector, Warning};

use self::only_node::OnlyNode;
pub use self::source::source_of;
use crate::{ArgoKind, ArgoObject, Workflow};

/// A workflow that draws on more objects than this is refused, to bound the calls made for it.
const MAX_OBJECTS: usize = 64;
/// A message lists at most this many names.
const MAX_LISTED: usize = 40;

/// The Argo objects at hand. A pod that cannot be had is null.
pub type Objects = BTreeMap<ArgoObject, Value>;

/// What the copy needs besides the DebugRun's spec.
#[derive(Clone, Debug)]
pub struct Settings {
    pub name: String,
    pub requested_by: Option<String>,
    pub now: Timestamp,
    /// What is left of the run's lifetime.
    pub deadline_seconds: i64,
    /// How long Argo keeps the finished copy.
    pub ttl_seconds: i32,
    pub agent_image: String,
}

#[derive(Debug)]
pub struct Rewritten {
    pub workflow: Value,
    pub warnings: Vec<Warning>,
    pub differences: Vec<Warning>,
}

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("{0} is needed")]
    Needs(ArgoObject),
    #[error("{0}")]
    Refused(String),
}

#[derive(Debug)]
pub enum PrepareError<E> {
    Fetch(E),
    Refused(String),
}

/// [`rewrite`], with each object fetched when it turns out to be needed.
pub async fn prepare<E, Fetching: Future<Output = Result<Value, E>>>(
    run: &DebugRunSpec,
    settings: &Settings,
    fetch: impl Fn(ArgoObject) -> Fetching,
) -> Result<Rewritten, PrepareError<E>> {
    let mut objects = Objects::new();
    while objects
        .keys()
        .filter(|object| object.kind != ArgoKind::Pod)
        .count()
        <= MAX_OBJECTS
    {
        let object = match rewrite(run, settings, &objects) {
            Ok(rewritten) => return Ok(rewritten),
            Err(Stop::Refused(why)) => return Err(PrepareError::Refused(why)),
            Err(Stop::Needs(object)) => object,
        };
        let content = match object.kind {
            ArgoKind::Pod if objects.len() > MAX_OBJECTS => Value::Null,
            ArgoKind::Pod => fetch(object.clone()).await.unwrap_or_default(),
            _ => fetch(object.clone()).await.map_err(PrepareError::Fetch)?,
        };
        objects.insert(object, content);
    }
    Err(PrepareError::Refused(format!(
        "the workflow draws on more than {MAX_OBJECTS} WorkflowTemplates, which is the limit"
    )))
}

pub fn rewrite(
    run: &DebugRunSpec,
    settings: &Settings,
    objects: &Objects,
) -> Result<Rewritten, Stop> {
    let mut warnings = Warnings::default();
    let source = source::load(run, objects, settings.now)?;
    let mut spec = source.spec.clone();
    wrap::undo(&mut spec);
    parameters::apply(&mut spec, &source, &run.parameters, &mut warnings)?;
    let only_node = run
        .only_node
        .as_deref()
        .map(|wanted| OnlyNode::enter(&mut spec, &source, wanted))
        .transpose()?;
    import::referenced_templates(&mut spec, &source, objects, &mut warnings)?;
    if run.skips_exit_handlers() {
        side_effects::remove_handlers(&mut spec);
    }
    if let Some(node) = &only_node {
        node.reproduce(&mut spec, &source, run, &mut warnings)?;
    }
    parameters::require_values(&spec)?;
    let plan = select::plan(&mut spec, source.owner.as_ref(), &run.breakpoints)?;
    let overridden = run
        .overrides
        .as_ref()
        .map(|fix| overrides::apply(&mut spec, fix, &plan, only_node.is_some(), &mut warnings))
        .transpose()?;
    breakpoints::arm(&mut spec, &plan, &mut warnings)?;
    if run.uses_agent() {
        let originals = wrap::Originals::new(
            &source,
            only_node.as_ref(),
            objects,
            run.overrides
                .as_ref()
                .filter(|fix| fix.image.is_some())
                .and(overridden),
        );
        wrap::with_agent(
            &mut spec,
            &plan,
            &originals,
            &settings.agent_image,
            &mut warnings,
        )?;
    }
    isolate::outputs(&mut spec, &source, run.outputs, &mut warnings);
    side_effects::warn(&spec, &mut warnings);
    deadlines::lift(&mut spec, &plan, settings, &mut warnings);
    let metadata = metadata::for_copy(&source, &mut spec, settings);
    readable::require(&spec)?;
    let workflow = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": metadata, "spec": spec});
    let differences = differences::list(run, &source, only_node.as_ref(), objects);
    Ok(Rewritten {
        workflow,
        warnings: warnings.0,
        differences,
    })
}

/// The templates of a workflow that can take a breakpoint, as far as the workflow itself tells.
pub fn pausable_templates(workflow: &Workflow) -> Vec<TemplateSelector> {
    let objects = Objects::new();
    let Ok(source) = source::from_workflow(workflow.without_nodes(), &objects) else {
        return Vec::new();
    };
    let mut spec = source.spec.clone();
    // An import that stops halfway still leaves the templates found so far.
    import::referenced_templates(&mut spec, &source, &objects, &mut Warnings::default()).ok();
    select::pausable(&spec, source.owner.as_ref())
}

#[derive(Default)]
struct Warnings(Vec<Warning>);

impl Warnings {
    fn add(&mut self, reason: &str, message: impl AsRef<str>) {
        Warning::new(reason, message).add_to(&mut self.0);
    }
}

/// "a, b, c", each once and in order, for messages.
fn listing(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: std::collections::BTreeSet<String> =
        names.into_iter().map(|name| name.to_string()).collect();
    let rest = names
        .len()
        .checked_sub(MAX_LISTED + 1)
        .map(|more| format!("and {} more", more + 1));
    let shown: Vec<String> = names.into_iter().take(MAX_LISTED).chain(rest).collect();
    if shown.is_empty() {
        "none".to_owned()
    } else {
        shown.join(", ")
    }
}
