//! Flags for the fields of a DebugRun.

use clap::{Args, ValueEnum};
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::{EnvVarSource, SecretKeySelector};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use stepshell_argo::{ArgoKind, ArgoObject};
use stepshell_crds::{
    Breakpoint, CronWorkflowReference, DebugRunSpec, ExitHandlers, ObjectReference, Outputs,
    Overrides, Parameter, RECORD_TTL_SECONDS, Resources, RunAs, TemplateOwner, TemplateSelector,
    TemplateSource, Variable, When,
};

use crate::flags::duration;

#[derive(Args)]
#[command(next_help_heading = "The run")]
pub struct RunFlags {
    /// Where to stop; may be repeated [default: on-failure, or after when debugging a step that did not fail]
    #[arg(long, value_delimiter = ',')]
    when: Vec<WhenFlag>,
    /// Stop only in these templates, as NAME, OWNER/NAME or cluster/OWNER/NAME
    #[arg(long = "template", value_name = "NAME", value_delimiter = ',', value_parser = template)]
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
    /// Try another image in the one step
    #[arg(long)]
    image: Option<String>,
    /// Set a variable in the one step
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<Parameter>,
    /// Set a variable in the one step, from a Secret
    #[arg(long, value_name = "NAME=SECRET/KEY", value_parser = secret_variable)]
    secret_env: Vec<Variable>,
    /// Give an input parameter of the one step another value
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = assignment)]
    inputs: Vec<Parameter>,
    /// Change what the one step requests, such as cpu=2
    #[arg(long, value_name = "NAME=AMOUNT", value_delimiter = ',', value_parser = assignment)]
    requests: Vec<Parameter>,
    /// Change the one step's limits, such as memory=4Gi
    #[arg(long, value_name = "NAME=AMOUNT", value_delimiter = ',', value_parser = assignment)]
    limits: Vec<Parameter>,
    /// The container of a containerSet that those change
    #[arg(long, value_name = "NAME")]
    override_container: Option<String>,
    /// Use WorkflowTemplates as they ran, or as they are today [default: stored]
    #[arg(long, ignore_case = true)]
    template_source: Option<TemplateSourceFlag>,
    /// With false, use Argo's own pause and no init container [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    agent: Option<bool>,
    /// Where fixed artifact keys go [default: isolated]
    #[arg(long, ignore_case = true)]
    outputs: Option<OutputsFlag>,
    /// Whether exit handlers and hooks run [default: skip with --node, else run]
    #[arg(long, ignore_case = true)]
    exit_handlers: Option<ExitHandlersFlag>,
    /// Act as this ServiceAccount of the namespace
    #[arg(long, value_name = "NAME")]
    run_as: Option<String>,
    /// Delete the DebugRun this long after it finishes, in seconds or such as 1h
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value_t = RECORD_TTL_SECONDS)]
    ttl: i32,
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
enum TemplateSourceFlag {
    Stored,
    Current,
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
    pub fn into_spec(self, source: &ArgoObject, default_when: When) -> DebugRunSpec {
        let Self {
            when,
            templates,
            containers,
            node,
            parameters,
            image,
            env,
            secret_env,
            inputs,
            requests,
            limits,
            override_container,
            template_source,
            agent,
            outputs,
            exit_handlers,
            run_as,
            ttl,
            lifetime,
        } = self;
        let amounts = |list: Vec<Parameter>| {
            list.into_iter()
                .map(|amount| (amount.name, IntOrString::String(amount.value)))
                .collect()
        };
        let overrides = Overrides {
            container: override_container,
            image,
            resources: Some(Resources {
                requests: amounts(requests),
                limits: amounts(limits),
            })
            .filter(|given| *given != Resources::default()),
            env: env
                .into_iter()
                .map(|Parameter { name, value }| Variable {
                    name,
                    value: Some(value),
                    value_from: None,
                })
                .chain(secret_env)
                .collect(),
            inputs,
        };
        let fallback = when.is_empty().then_some(default_when);
        let when = when.into_iter().map(|when| match when {
            WhenFlag::Before => When::Before,
            WhenFlag::After => When::After,
            WhenFlag::OnFailure => When::OnFailure,
        });
        let breakpoint = |when| Breakpoint {
            when,
            templates: templates.clone(),
            containers: containers.clone(),
        };
        let mut spec = DebugRunSpec {
            breakpoints: when.chain(fallback).map(breakpoint).collect(),
            only_node: node,
            run_as: run_as.map(|service_account_name| RunAs {
                service_account_name,
            }),
            ttl_seconds_after_finished: Some(ttl),
            overrides: Some(overrides).filter(|given| *given != Overrides::default()),
            template_source: template_source.map(|choice| match choice {
                TemplateSourceFlag::Stored => TemplateSource::Stored,
                TemplateSourceFlag::Current => TemplateSource::Current,
            }),
            agent,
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
                spec.workflow_template_ref = Some(TemplateOwner {
                    name,
                    cluster_scope: kind == ArgoKind::ClusterWorkflowTemplate,
                })
            }
        }
        spec
    }
}

fn template(text: &str) -> Result<TemplateSelector, &'static str> {
    let owner = |name: &str, cluster_scope| {
        Some(TemplateOwner {
            name: name.to_owned(),
            cluster_scope,
        })
    };
    let (template_ref, name) = match Vec::from_iter(text.split('/'))[..] {
        [name] => (None, name),
        [of, name] => (owner(of, false), name),
        ["cluster", of, name] => (owner(of, true), name),
        _ => return Err("give NAME, OWNER/NAME or cluster/OWNER/NAME"),
    };
    Ok(TemplateSelector {
        name: name.to_owned(),
        template_ref,
    })
}

fn seconds(text: &str) -> Result<i32, &'static str> {
    text.parse().or_else(|_| {
        duration(text)?
            .as_secs()
            .try_into()
            .map_err(|_| "that is too long")
    })
}

fn assignment(text: &str) -> Result<Parameter, &'static str> {
    text.split_once('=')
        .map(|(name, value)| Parameter {
            name: name.to_owned(),
            value: value.to_owned(),
        })
        .ok_or("give NAME=VALUE")
}

fn secret_variable(text: &str) -> Result<Variable, &'static str> {
    let parts = text
        .split_once('=')
        .and_then(|(name, source)| Some((name, source.split_once('/')?)));
    let (name, (secret, key)) = parts.ok_or("give NAME=SECRET/KEY")?;
    let secret_key_ref = Some(SecretKeySelector {
        name: secret.to_owned(),
        key: key.to_owned(),
        optional: None,
    });
    Ok(Variable {
        name: name.to_owned(),
        value: None,
        value_from: Some(EnvVarSource {
            secret_key_ref,
            ..Default::default()
        }),
    })
}
