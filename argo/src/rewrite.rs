//! Turning a DebugRun and its source into the Workflow to submit.
//!
//! The steps, in order: find the spec that really ran, import the templates that it refers to, choose those that
//! stop, arm them, lift what would cut a pause short, and give the copy metadata of its own.

mod breakpoints;
mod calls;
mod deadlines;
mod import;
mod metadata;
mod select;
mod source;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stepshell_crds::{DebugRunSpec, MAX_WARNINGS, TemplateSelector, Warning};

pub use self::source::source_of;
use crate::{ArgoObject, Workflow};

/// A workflow that draws on more objects than this is refused, to bound the calls made for it.
const MAX_OBJECTS: usize = 64;
const MAX_WARNING_CHARS: usize = 2048;

/// The Argo objects at hand.
pub type Objects = BTreeMap<ArgoObject, Value>;

/// What the copy needs besides the DebugRun's spec.
#[derive(Clone, Debug)]
pub struct Settings {
    pub name: String,
    pub requested_by: Option<String>,
    /// What is left of the run's lifetime.
    pub deadline_seconds: i64,
    /// How long Argo keeps the finished copy.
    pub ttl_seconds: i32,
}

#[derive(Debug)]
pub struct Rewritten {
    pub workflow: Value,
    pub warnings: Vec<Warning>,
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
    for _ in 0..=MAX_OBJECTS {
        match rewrite(run, settings, &objects) {
            Ok(rewritten) => return Ok(rewritten),
            Err(Stop::Refused(why)) => return Err(PrepareError::Refused(why)),
            Err(Stop::Needs(object)) => {
                objects.insert(object.clone(), fetch(object).await.map_err(PrepareError::Fetch)?)
            }
        };
    }
    Err(PrepareError::Refused(format!(
        "the workflow draws on more than {MAX_OBJECTS} WorkflowTemplates, which is the limit"
    )))
}

pub fn rewrite(run: &DebugRunSpec, settings: &Settings, objects: &Objects) -> Result<Rewritten, Stop> {
    let mut warnings = Warnings::default();
    let source = source::load(run, objects)?;
    let mut spec = source.spec.clone();
    import::referenced_templates(&mut spec, &source, objects, &mut warnings)?;
    let plan = select::plan(&mut spec, source.owner.as_ref(), &run.breakpoints)?;
    breakpoints::arm(&mut spec, &plan, &mut warnings)?;
    deadlines::lift(&mut spec, &plan, settings, &mut warnings);
    let metadata = metadata::for_copy(&source, &mut spec, settings);
    let workflow =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": metadata, "spec": spec});
    Ok(Rewritten { workflow, warnings: warnings.0 })
}

/// The templates of a workflow that can take a breakpoint, as far as the workflow itself tells.
pub fn pausable_templates(workflow: &Workflow) -> Vec<TemplateSelector> {
    let objects = Objects::new();
    let Ok(source) = source::from_workflow(workflow, &objects) else { return Vec::new() };
    let mut spec = source.spec.clone();
    // An import that stops halfway still leaves the templates found so far.
    import::referenced_templates(&mut spec, &source, &objects, &mut Warnings::default()).ok();
    select::pausable(&spec, source.owner.as_ref())
}

#[derive(Default)]
struct Warnings(Vec<Warning>);

impl Warnings {
    fn add(&mut self, reason: &str, message: impl AsRef<str>) {
        let warning =
            Warning { reason: reason.to_owned(), message: message.as_ref().chars().take(MAX_WARNING_CHARS).collect() };
        if self.0.len() < MAX_WARNINGS && !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }
}

/// "a, b, c", each once and in order, for messages.
fn listing(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: std::collections::BTreeSet<String> = names.into_iter().map(|name| name.to_string()).collect();
    if names.is_empty() { "none".to_owned() } else { Vec::from_iter(names).join(", ") }
}
