//! Turning a DebugRun and its source into the Workflow to submit, which is called the *copy*.
//!
//! The source's spec is parsed into a `TemplateGraph`, which each *pass* then reads or edits, once.
//! [`prepare`] lists the passes in order: a new one is a function in a module here, and a line
//! there. A pass does no I/O. It may add warnings, or end the rewrite with a [`Refusal`]. The
//! objects that it reads have been fetched before it by the `Gatherer`.
//!
//! A copy can be the source of another, so a pass has to give the same result on its own output.
//! One that cannot has an `undo`, which runs before anything reads what it changed.
//!
//! The groups of passes run in this order because each needs the one before it to be final: which
//! templates run, then which of them stop, then what they write and how long they may take.

mod breakpoints;
mod budget;
mod deadlines;
mod differences;
mod estimate;
mod gather;
mod import;
mod isolate;
mod messages;
mod metadata;
mod only_node;
mod overrides;
mod parameters;
mod patch_expression;
mod plan;
mod platforms;
mod pod_patch;
mod readable;
mod refusal;
mod replaced;
mod restate;
mod select;
mod settings;
mod side_effects;
mod source;
mod template_limit;
mod typos;
mod wrap;

use serde_json::{Value, json};
use stepshell_crds::{DebugRunSpec, TemplateSelector, Warning};

use self::budget::Budget;
use self::gather::Gatherer;
pub use self::gather::{FetchError, Objects, PrepareError};
use self::import::Import;
use self::messages::Warnings;
pub use self::refusal::Refusal;
use self::restate::Overridden;
pub use self::settings::{AgentResources, AgentSettings, Seccomp, Settings};
use self::source::Source;
pub use self::source::source_of;
use self::wrap::OriginalPods;
use crate::graph::TemplateGraph;
use crate::object::ArgoObject;
use crate::workflow::Workflow;

/// The copy, and what the user should know about it.
#[derive(Debug)]
pub struct Rewritten {
    pub workflow: Value,
    /// How it may behave in ways that the user did not ask for.
    pub warnings: Vec<Warning>,
    /// How it differs from the original because the user asked.
    pub differences: Vec<Warning>,
}

/// Makes the copy that a run asks for. `fetch` is called once for each object that is needed.
///
/// It may compute for a second or so without yielding, so a server runs it on a thread of its own.
pub async fn prepare<E, Fetching: Future<Output = Result<Value, FetchError<E>>>>(
    run: &DebugRunSpec,
    settings: &Settings,
    fetch: impl Fn(ArgoObject) -> Fetching,
) -> Result<Rewritten, PrepareError<E>> {
    if let Some(overrides) = &run.overrides {
        typos::refuse(overrides)?;
    }
    let budget = Budget::new();
    let mut gatherer = Gatherer::new(fetch, &budget);
    let mut warnings = Warnings::new();
    let source = gatherer.source(run, settings.now).await?;
    let mut graph = TemplateGraph::parse(source.spec.clone());

    // What runs.
    wrap::undo(&mut graph);
    replaced::undo(&mut graph);
    parameters::check_names_early(&graph, &source, &run.parameters)?;
    let mut only_node = None;
    if let Some(wanted) = &run.only_node {
        only_node = Some(only_node::add_entrypoint(&mut graph, &source, wanted)?);
    }
    let only_node = only_node.as_ref();
    let import = Import::start(&graph);
    gatherer
        .supply(import, &mut graph, &source, &mut warnings)
        .await?;
    parameters::apply(&mut graph, &source, &run.parameters, &mut warnings)?;
    side_effects::forget_metrics(&mut graph, &mut warnings);
    if run.skips_exit_handlers() {
        graph.remove_handlers();
    }
    if let Some(only_node) = only_node {
        only_node::reproduce(&mut graph, only_node, &source, run, &budget, &mut warnings)?;
    }
    parameters::require_values(&graph)?;
    platforms::detach(&mut graph, run, &mut warnings);

    // Where it stops, and with which fix.
    let base = source.owner.as_ref();
    select::separate_shared_templates(&mut graph, base, &run.breakpoints, &budget)?;
    estimate::pay_for_containers(&graph, &source, run, &budget)?;
    let plan = select::plan(&graph, base, &run.breakpoints)?;
    let mut overridden = None;
    let mut with_new_image = None;
    if let Some(overrides) = &run.overrides {
        let container = overrides::apply(&mut graph, overrides, &plan, only_node)?;
        overridden = Some(Overridden {
            container,
            overrides,
        });
        if overrides.image.is_some() {
            with_new_image = Some(container);
        }
    }
    restate::spell_out_known_patch(&mut graph, only_node);
    breakpoints::arm(&mut graph, &plan, &mut warnings)?;
    if run.uses_agent() {
        let originals = OriginalPods::choose(&graph, &plan, &source, only_node, with_new_image);
        gatherer.pods(originals.addresses()).await?;
        let commands = originals.image_commands(&graph, &gatherer.objects);
        wrap::with_agent(&mut graph, &plan, &commands, settings, &mut warnings);
    }
    deadlines::warn_of_unwatched(&graph, &plan, &mut warnings);
    restate::over_patches(&mut graph, &plan, overridden, &mut warnings);

    // What keeps it from harming the original, or others.
    isolate::undo(&mut graph);
    isolate::spell_out_fixed_repository(&mut graph, &source, &mut warnings);
    isolate::switch_off_collection(&mut graph, &mut warnings);
    isolate::move_fixed_keys(&mut graph, run.outputs, &budget, &mut warnings)?;
    side_effects::warn(&graph, &mut warnings);
    deadlines::limit_workflow(graph.spec_mut(), settings);
    let defaults = deadlines::ControllerDefaults::of(run, &source);
    deadlines::lift_from_templates(&mut graph, &plan, defaults, settings, &mut warnings);
    side_effects::forget_memoization(&mut graph, &mut warnings);

    // What makes it a Workflow of its own.
    template_limit::fit(&mut graph, &mut warnings);
    let mut spec = graph.into_spec();
    metadata::forget_old_run(&mut spec, &source, &budget)?;
    readable::require(&spec)?;
    let workflow = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": metadata::for_copy(&source, settings),
        "spec": spec,
    });
    Ok(Rewritten {
        workflow,
        warnings: warnings.into_list(),
        differences: differences::list(run, &source, only_node, &gatherer.objects),
    })
}

/// Lists the templates that can take a breakpoint, as far as the workflow itself tells.
pub fn pausable_templates(workflow: &Workflow) -> Vec<TemplateSelector> {
    if source::missing_base(workflow).is_some() {
        return Vec::new();
    }
    let Ok(source) = Source::new(workflow.without_nodes(), None, None) else {
        return Vec::new();
    };
    let mut graph = TemplateGraph::parse(source.spec.clone());
    // An import that stops halfway still leaves the templates found so far.
    let mut import = Import::start(&graph);
    while let Some(reference) = import.next_missing(&mut graph)
        && let Some(template) = source.stored_template(&reference)
    {
        import.add(&mut graph, reference, template.clone());
    }
    select::pausable(&graph, source.owner.as_ref())
}
