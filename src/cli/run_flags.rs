//! Flags for the fields of a DebugRun.

use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use stepshell_argo::{ArgoKind, ArgoObject};
use stepshell_crds::{
    Breakpoint, CronWorkflowReference, DebugRunSpec, ExitHandlers, ObjectReference, Outputs, Parameter, TemplateOwner,
    TemplateSelector, When,
};

use crate::flags::duration;

#[derive(Args)]
#[command(next_help_heading = "The run")]
pub struct RunFlags {
    /// Where to stop; may be repeated
    #[arg(long, value_delimiter = ',', default_value = "on-failure")]
    when: Vec<WhenFlag>,
    /// Stop only in these templates, as NAME, OWNER/NAME or cluster/OWNER/NAME
    #[arg(long = "template", value_name = "NAME", num_args = 1.., value_parser = template)]
    templates: Vec<TemplateSelector>,
    /// Stop only in these containers of a containerSet
    #[arg(long = "container", value_name = "NAME")]
    containers: Vec<String>,
    /// Run just this node, with the inputs that it had
    #[arg(long, alias = "only-node", value_name = "NODE")]
    pub node: Option<String>,
    /// A new value for one of the workflow's parameters
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<Parameter>,
    /// Where fixed artifact keys go [default: isolated]
    #[arg(long, ignore_case = true)]
    outputs: Option<OutputsFlag>,
    /// Whether exit handlers and hooks run [default: skip with --node, else run]
    #[arg(long, ignore_case = true)]
    exit_handlers: Option<ExitHandlersFlag>,
    /// How long until the run is ended, paused or not [default: 4h]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    lifetime: Option<SignedDuration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum WhenFlag {
    Before,
    After,
    OnFailure,
}

#[derive(Clone, Copy, ValueEnum)]
enum OutputsFlag {
    Isolated,
    Original,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExitHandlersFlag {
    Run,
    Skip,
}

impl RunFlags {
    pub fn into_spec(self, source: &ArgoObject) -> DebugRunSpec {
        let Self { when, templates, containers, node, parameters, outputs, exit_handlers, lifetime } = self;
        let breakpoint = |when| {
            let when = match when {
                WhenFlag::Before => When::Before,
                WhenFlag::After => When::After,
                WhenFlag::OnFailure => When::OnFailure,
            };
            Breakpoint { when, templates: templates.clone(), containers: containers.clone() }
        };
        let mut spec = DebugRunSpec {
            breakpoints: when.into_iter().map(breakpoint).collect(),
            only_node: node,
            parameters,
            outputs: outputs.map(|choice| match choice {
                OutputsFlag::Isolated => Outputs::Isolated,
                OutputsFlag::Original => Outputs::Original,
            }),
            exit_handlers: exit_handlers.map(|choice| match choice {
                ExitHandlersFlag::Run => ExitHandlers::Run,
                ExitHandlersFlag::Skip => ExitHandlers::Skip,
            }),
            lifetime_seconds: lifetime.and_then(|lifetime| lifetime.as_secs().try_into().ok()),
            ..Default::default()
        };
        let name = source.name.clone();
        match source.kind {
            ArgoKind::Workflow => spec.workflow_ref = Some(ObjectReference { name, uid: None }),
            ArgoKind::CronWorkflow => spec.cron_workflow_ref = Some(CronWorkflowReference { name }),
            kind => {
                spec.workflow_template_ref =
                    Some(TemplateOwner { name, cluster_scope: kind == ArgoKind::ClusterWorkflowTemplate })
            }
        }
        spec
    }
}

fn template(text: &str) -> Result<TemplateSelector, &'static str> {
    let owner = |name: &str, cluster_scope| Some(TemplateOwner { name: name.to_owned(), cluster_scope });
    let (template_ref, name) = match Vec::from_iter(text.split('/'))[..] {
        [name] => (None, name),
        [of, name] => (owner(of, false), name),
        ["cluster", of, name] => (owner(of, true), name),
        _ => return Err("give NAME, OWNER/NAME or cluster/OWNER/NAME"),
    };
    Ok(TemplateSelector { name: name.to_owned(), template_ref })
}

fn assignment(text: &str) -> Result<Parameter, &'static str> {
    text.split_once('=')
        .map(|(name, value)| Parameter { name: name.to_owned(), value: value.to_owned() })
        .ok_or("give NAME=VALUE")
}
