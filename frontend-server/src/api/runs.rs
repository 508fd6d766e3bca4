//! Starting a DebugRun as the caller, and showing beforehand what it would submit.

use actix_web::{Either, web};
use jiff::Timestamp;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepshell_access::fresh_name;
use stepshell_argo::rewrite::{self, PrepareError, Settings};
use stepshell_argo::{ArgoObject, debug_workflow_name};
use stepshell_crds::{
    Breakpoint, DebugRun, DebugRunSpec, ExitHandlers, Outputs, Overrides, Parameter,
    TemplateSelector, TemplateSource, Warning, When,
};

use super::common::ObjectPath;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::Name;
use crate::requests::Board;
use crate::settings::ArgoSettings;

/// The short form of a DebugRun's spec, for one workflow and one set of templates.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct RerunBody {
    stage: RerunStage,
    #[serde(default)]
    templates: Vec<TemplateChoice>,
    only_node: Option<String>,
    #[serde(default)]
    parameters: Vec<Parameter>,
    overrides: Option<Overrides>,
    template_source: Option<TemplateSource>,
    agent: Option<bool>,
    outputs: Option<Outputs>,
    exit_handlers: Option<ExitHandlers>,
    lifetime_seconds: Option<i32>,
    ttl_seconds_after_finished: Option<i32>,
    /// Answers with the preview, and starts nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum RerunStage {
    Before,
    After,
    Both,
    OnFailure,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a template is a name, or an object with name and templateRef"
)]
enum TemplateChoice {
    Name(String),
    Selector(TemplateSelector),
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Submitted {
    /// The debug workflow's.
    name: Option<String>,
    namespace: String,
    debug_run: String,
    warnings: Vec<Warning>,
}

#[derive(JsonSchema, Serialize)]
pub(super) struct Preview {
    /// The Workflow that would be submitted.
    workflow: Value,
    differences: Vec<Warning>,
    warnings: Vec<Warning>,
}

pub(super) async fn rerun(
    argo: web::Data<ArgoSettings>,
    runs: web::Data<Board<DebugRun>>,
    caller: Caller,
    path: web::Path<ObjectPath>,
    web::Json(body): web::Json<RerunBody>,
) -> Result<Either<web::Json<Preview>, web::Json<Submitted>>, HttpError> {
    let RerunBody {
        stage,
        templates,
        only_node,
        parameters,
        overrides,
        template_source,
        agent,
        outputs,
        exit_handlers,
        lifetime_seconds,
        ttl_seconds_after_finished,
        dry_run,
    } = body;
    let selector = |choice| match choice {
        TemplateChoice::Name(name) => TemplateSelector {
            name,
            template_ref: None,
        },
        TemplateChoice::Selector(selector) => selector,
    };
    let templates: Vec<TemplateSelector> = templates.into_iter().map(selector).collect();
    let whens: &[When] = match stage {
        RerunStage::Before => &[When::Before],
        RerunStage::After => &[When::After],
        RerunStage::Both => &[When::Before, When::After],
        RerunStage::OnFailure => &[When::OnFailure],
    };
    let spec = web::Json(DebugRunSpec {
        workflow_ref: Some(path.reference()),
        breakpoints: whens
            .iter()
            .map(|when| Breakpoint {
                when: *when,
                templates: templates.clone(),
                containers: Vec::new(),
            })
            .collect(),
        only_node,
        parameters,
        overrides,
        template_source,
        agent,
        outputs,
        exit_handlers,
        lifetime_seconds,
        ttl_seconds_after_finished,
        ..Default::default()
    });
    let namespace = web::Path::from(path.namespace.clone());
    Ok(if dry_run {
        Either::Left(preview(argo, caller, namespace, spec).await?)
    } else {
        Either::Right(create(argo, runs, caller, namespace, spec).await?)
    })
}

pub(super) async fn create(
    argo: web::Data<ArgoSettings>,
    runs: web::Data<Board<DebugRun>>,
    caller: Caller,
    namespace: web::Path<Name>,
    web::Json(mut spec): web::Json<DebugRunSpec>,
) -> Result<web::Json<Submitted>, HttpError> {
    let source = source_of(&argo, &spec)?;
    spec.requester = Some(caller.identity.to_requester());
    spec.ttl_seconds_after_finished
        .get_or_insert(argo.debug_ttl_seconds);
    let run = runs
        .submit(
            &caller,
            &namespace,
            DebugRun::new(&fresh_name(&source.name), spec),
        )
        .await?
        .latest();
    let debug_run = run.name_any();
    let status = run.status.unwrap_or_default();
    let name = status.workflow.map(|workflow| workflow.name);
    Ok(web::Json(Submitted {
        name,
        namespace: namespace.to_string(),
        debug_run,
        warnings: status.warnings,
    }))
}

pub(super) async fn preview(
    argo: web::Data<ArgoSettings>,
    caller: Caller,
    namespace: web::Path<Name>,
    spec: web::Json<DebugRunSpec>,
) -> Result<web::Json<Preview>, HttpError> {
    let (source, server) = (source_of(&argo, &spec)?, &argo);
    let settings = Settings {
        name: debug_workflow_name(&source.name, &stepshell_access::random_token(8)),
        requested_by: Some(caller.identity.user().to_owned()),
        agent_image: server.agent_image.clone(),
        now: Timestamp::now(),
        deadline_seconds: spec
            .lifetime(server.max_lifetime_seconds)
            .map_err(|why| HttpError::new(422, why))?
            .as_secs(),
        ttl_seconds: server.debug_ttl_seconds,
    };
    let (user, namespace) = (&caller.client(), &namespace);
    let fetch = |object: ArgoObject| async move {
        user.get(&object.kind.collection(namespace), &object.name)
            .await
    };
    match rewrite::prepare(&spec, &settings, fetch).await {
        Ok(prepared) => Ok(web::Json(Preview {
            workflow: prepared.workflow,
            differences: prepared.differences,
            warnings: prepared.warnings,
        })),
        Err(PrepareError::Fetch(error)) => Err(error.into()),
        Err(PrepareError::Refused(why)) => Err(HttpError::new(422, why)),
    }
}

fn source_of(argo: &ArgoSettings, spec: &DebugRunSpec) -> Result<ArgoObject, HttpError> {
    argo.require_enabled()?;
    let source =
        rewrite::source_of(spec).map_err(|refusal| HttpError::new(422, refusal.to_string()))?;
    Name::try_from(source.name.clone()).map_err(|why| HttpError::new(400, why))?;
    Ok(source)
}
