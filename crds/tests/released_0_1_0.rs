//! Uses each public item of release 0.1.0 as an outside program would. If this file stops compiling,
//! so does someone's program. Structs may gain fields and enums variants, so neither is spelt out whole.
#![cfg(test)]

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy as Policy, ValidatingAdmissionPolicyBinding as Binding,
};
use k8s_openapi::api::core::v1::EnvVarSource;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::NamespaceResourceScope;
use kube::core::object::{HasSpec, HasStatus};
use kube::{CustomResourceExt, Resource};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepshell_crds::guard::{self, Guard};
use stepshell_crds::*;
use strum::IntoEnumIterator;

/// Compiles only if each struct has these public fields, of exactly these types.
macro_rules! has_fields {
    ($($owner:ty { $($field:ident: $type:ty),* $(,)? })*) => {
        $($(const _: fn($owner) -> Option<$type> = |owner| Some(owner.$field);)*)*
    };
}

/// Compiles only if each type has these traits.
macro_rules! implements {
    ([$($type:ty),* $(,)?]: $($bounds:tt)*) => {
        const _: fn() = || {
            fn check<T: $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

/// Asserts that each variant exists, and that `$spell` gives its own name.
macro_rules! assert_spelt {
    ($spell:expr, $($owner:ident { $($variant:ident),* $(,)? })*) => {
        $($(assert_eq!($spell($owner::$variant), stringify!($variant));)*)*
    };
}

has_fields! {
    Progress {
        observed_generation: Option<i64>, message: Option<String>, finished_at: Option<Time>,
        conditions: Vec<Condition>,
    }
    Condition {
        type_: String, status: ConditionStatus, reason: String, message: String,
        last_transition_time: Time,
    }
    Requester { user: String, groups: Vec<String> }
    RunAs { service_account_name: String }
    ObjectReference { name: String, uid: Option<String> }
    Guard { vouches_from: Timestamp }

    DebugRun { metadata: ObjectMeta, spec: DebugRunSpec, status: Option<DebugRunStatus> }
    DebugRunSpec {
        requester: Option<Requester>, run_as: Option<RunAs>, workflow_ref: Option<ObjectReference>,
        workflow_template_ref: Option<TemplateOwner>,
        cron_workflow_ref: Option<CronWorkflowReference>, only_node: Option<String>,
        parameters: Vec<Parameter>, overrides: Option<Overrides>,
        template_source: Option<TemplateSource>, agent: Option<bool>, outputs: Option<Outputs>,
        exit_handlers: Option<ExitHandlers>, breakpoints: Vec<Breakpoint>,
        lifetime_seconds: Option<i32>, ttl_seconds_after_finished: Option<i32>,
    }
    CronWorkflowReference { name: String }
    Parameter { name: String, value: String }
    Breakpoint { when: When, templates: Vec<TemplateSelector>, containers: Vec<String> }
    TemplateSelector { name: String, template_ref: Option<TemplateOwner> }
    TemplateOwner { name: String, cluster_scope: bool }
    Overrides {
        container: Option<String>, image: Option<String>, resources: Option<Resources>,
        env: Vec<Variable>, inputs: Vec<Parameter>,
    }
    Resources { requests: BTreeMap<String, IntOrString>, limits: BTreeMap<String, IntOrString> }
    Variable { name: String, value: Option<String>, value_from: Option<EnvVarSource> }
    DebugRunStatus {
        phase: DebugRunPhase, workflow: Option<ObjectReference>, expires_at: Option<Time>,
        paused: Vec<PausedContainer>, differences: Vec<Warning>, warnings: Vec<Warning>,
        progress: Progress,
    }
    PausedContainer {
        node: String, template: Option<String>, pod: String, container: String, stage: Stage,
        exit_code: Option<i32>, url: Option<String>,
    }
    Warning { reason: String, message: String }

    ShellSession { metadata: ObjectMeta, spec: ShellSessionSpec, status: Option<ShellSessionStatus> }
    ShellSessionSpec {
        requester: Option<Requester>, pod_ref: ObjectReference, container: Option<String>,
        command: Vec<String>, tty: Option<bool>, client: Option<SessionClient>,
        lifetime_seconds: Option<i32>, debug: Option<DebugContainer>,
        ttl_seconds_after_finished: Option<i32>,
    }
    DebugContainer { image: Option<String> }
    ShellSessionStatus {
        phase: ShellSessionPhase, container: Option<String>, pod_uid: Option<String>,
        url: Option<String>, connection: Option<Connection>, progress: Progress,
    }
    Connection {
        claimed_at: Time, heartbeat_at: Time, holder: Option<String>, login: Option<String>,
        closed_at: Option<Time>, logged_out: bool, message: Option<String>, exit_code: Option<i32>,
        bytes_in: i64, bytes_out: i64,
    }

    StepRelease { metadata: ObjectMeta, spec: StepReleaseSpec, status: Option<StepReleaseStatus> }
    StepReleaseSpec {
        requester: Option<Requester>, run_as: Option<RunAs>, pod_ref: ObjectReference,
        container: Option<String>, stage: Option<Stage>, ttl_seconds_after_finished: Option<i32>,
    }
    StepReleaseStatus {
        phase: StepReleasePhase, pod_uid: Option<String>, targets: Vec<ReleaseTarget>,
        progress: Progress,
    }
    ReleaseTarget { container: String, stage: Stage, via: Option<ReleaseRoute> }
}

implements!([
    Progress, Condition, ConditionStatus, Requester, RunAs, ObjectReference, Stage, DebugRunSpec,
    CronWorkflowReference, Parameter, Outputs, ExitHandlers, TemplateSource, Breakpoint, When,
    TemplateSelector, TemplateOwner, Overrides, Resources, Variable, DebugRunStatus, DebugRunPhase,
    PausedContainer, Warning, ShellSessionSpec, SessionClient, DebugContainer, ShellSessionStatus,
    ShellSessionPhase, Connection, StepReleaseSpec, StepReleaseStatus, StepReleasePhase,
    ReleaseTarget, ReleaseRoute,
]: Clone + Debug + DeserializeOwned + JsonSchema + PartialEq + Send + Serialize + Sync);
implements!([
    Progress, ObjectReference, DebugRunSpec, Overrides, Resources, DebugRunPhase, ShellSessionSpec,
    DebugContainer, ShellSessionPhase, StepReleaseSpec, StepReleasePhase,
]: Default);
implements!([
    ConditionStatus, ConditionType, Reason, Stage, Outputs, ExitHandlers, TemplateSource, When,
    DebugRunPhase, SessionClient, ShellSessionPhase, StepReleasePhase, ReleaseRoute,
]: Copy + Debug + Eq);
implements!([Requester, RunAs, ObjectReference, CronWorkflowReference, Parameter, Warning]: Eq);
implements!([Stage, When, TemplateSelector, TemplateOwner]: Ord);
implements!([Stage]: Display);
implements!([Guard]: Copy + Debug + PartialEq);
implements!([DebugRun, ShellSession, StepRelease]: CustomResourceExt + HasSpec + HasStatus + JsonSchema);
implements!([DebugRun]: Request<Status = DebugRunStatus>);
implements!([ShellSession]: Request<Status = ShellSessionStatus>);
implements!([StepRelease]: Request<Status = StepReleaseStatus>);

const _: fn() -> [CustomResourceDefinition; 3] = definitions;
const _: fn(Timestamp) -> Time = whole_seconds;
const _: fn(&[u8], usize) -> String = short_hash;
const _: fn(&str, &str) -> String = name_after;
const _: fn(&str) -> ObjectReference = ObjectReference::named;

const _: fn(&Progress, ConditionType) -> Option<&Condition> = Progress::condition;
const _: fn(&Progress, ConditionType) -> bool = Progress::holds;
const _: fn(&Progress) -> Option<Result<(), &Condition>> = Progress::answer;
const _: fn(&mut Progress, ConditionType, bool, Reason, &str, Timestamp) = Progress::set;
const _: fn(&mut Progress, ConditionType) = Progress::clear;
const _: fn(&mut Progress, &str) = Progress::say;
const _: fn(&mut Progress, Reason, &str, Timestamp) = Progress::finish;

const _: fn(&str, DebugRunSpec) -> DebugRun = DebugRun::new;
const _: fn(&DebugRunSpec) -> bool = DebugRunSpec::uses_agent;
const _: fn(&DebugRunSpec) -> bool = DebugRunSpec::skips_exit_handlers;
const _: fn(&DebugRunSpec, i32) -> Result<SignedDuration, String> = DebugRunSpec::lifetime;
const _: fn(&str, String) -> Warning = Warning::new;
const _: fn(&str, &'static str) -> Warning = Warning::new;
const _: fn(Warning, &mut Vec<Warning>) = Warning::add_to;

const _: fn(&str, ShellSessionSpec) -> ShellSession = ShellSession::new;
const _: fn(&ShellSessionSpec) -> bool = ShellSessionSpec::has_tty;
const _: fn(&ShellSessionSpec) -> bool = ShellSessionSpec::is_direct;
const _: fn(Time) -> Connection = Connection::opened_at;
const _: fn(&str, StepReleaseSpec) -> StepRelease = StepRelease::new;

const _: fn() -> &'static str = guard::name;
const _: fn() -> Policy = guard::policy;
const _: fn() -> Binding = guard::binding;
const _: fn(Option<&Policy>, Option<&Binding>) -> Result<Guard, String> = Guard::inspect;
const _: fn(&Guard, &ObjectMeta) -> bool = Guard::vouches_for;

#[test]
fn constants_keep_their_types_and_values() {
    assert_eq!(GROUP, "stepshell.io");
    assert_eq!(RECORD_TTL_SECONDS, 3600_i32);
    assert_eq!(MAX_GROUPS, 1024_usize);
    assert_eq!(MAX_LISTED_PAUSES, 256_usize);
    assert_eq!(MAX_ARGUMENT_CHARS, 4096_usize);
    assert_eq!(MAX_CLOSE_MESSAGE_CHARS, 1024_usize);
    assert_eq!(HEARTBEAT_INTERVAL, Duration::from_secs(20));
}

#[test]
fn variants_keep_their_spelling() {
    fn in_json(variant: impl Serialize) -> serde_json::Value {
        json!(variant)
    }
    fn as_text(variant: impl AsRef<str>) -> String {
        variant.as_ref().to_owned()
    }
    assert_spelt! {
        in_json,
        ConditionStatus { True, False, Unknown }
        Stage { Before, After }
        When { Before, After, OnFailure }
        Outputs { Isolated, Original }
        ExitHandlers { Run, Skip }
        TemplateSource { Stored, Current }
        DebugRunPhase { Pending, Running, Paused, Succeeded, Failed, Expired }
        SessionClient { Web, Direct }
        ShellSessionPhase { Pending, Ready, Active, Ended, Failed }
        StepReleasePhase { Pending, Released, Failed }
        ReleaseRoute { Exec, DebugContainer }
    }
    assert_spelt! {
        as_text,
        ConditionType { Accepted, Ready, Paused, Finished, Stalled }
        Reason {
            Vouched, GuardMissing, GuardChanged, Forbidden, NotFound, Invalid, NotRunning,
            NotPaused, CannotStart, Waiting, Unavailable, TimedOut, Submitted, Running,
            AtBreakpoint, Succeeded, WorkflowFailed, Expired, Resolved, Closed, Unclaimed,
            HeartbeatLost, Released,
        }
    }
    assert_eq!(Stage::Before.to_string(), "Before");
    let reasons: Vec<String> = Reason::iter().map(as_text).collect();
    assert!(reasons.iter().all(|name| name.parse::<Reason>().is_ok()));
}

/// Names are derived again after an upgrade, and must find the objects that the release made.
#[test]
fn derived_names_stay_the_same() {
    assert_eq!(short_hash(b"seed", 10), "8vkhmg9r65");
    assert_eq!(name_after("pod.", "x"), "pod-x");
    assert_eq!(guard::name(), "stepshell-guard-mxghfcbzkh");
}

/// An outside program's own kind. It gives only the methods that had no default.
#[derive(Clone, Debug, Deserialize, Resource, Serialize)]
#[resource(inherit = DebugRun)]
struct Outside {
    metadata: ObjectMeta,
    status: OutsideStatus,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
struct OutsideStatus {
    has_failed: bool,
    progress: Progress,
}

impl Request for Outside {
    type Status = OutsideStatus;

    fn requester(&self) -> Option<&Requester> {
        None
    }

    fn ttl_seconds_after_finished(&self) -> Option<i32> {
        None
    }

    fn status(&self) -> Option<&OutsideStatus> {
        Some(&self.status)
    }
}

impl RequestStatus for OutsideStatus {
    fn progress(&self) -> &Progress {
        &self.progress
    }

    fn progress_mut(&mut self) -> &mut Progress {
        &mut self.progress
    }

    fn is_final(&self) -> bool {
        self.has_failed
    }

    fn fail(&mut self) {
        self.has_failed = true;
    }
}

/// Compiles only if code that is generic over `Request` can count on what it could.
fn _uses_the_supertraits<K: Request>() {
    fn object<K>()
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeserializeOwned + Send + Serialize + Sync + 'static,
    {
    }
    fn status<S>()
    where
        S: RequestStatus + Clone + Debug + Default + PartialEq + Send + Serialize + Sync,
    {
    }
    object::<K>();
    status::<K::Status>();
}

#[test]
fn an_outside_kind_can_be_a_request() {
    let outside = Outside {
        metadata: ObjectMeta {
            namespace: Some("etl".to_owned()),
            name: Some("one".to_owned()),
            ..ObjectMeta::default()
        },
        status: OutsideStatus::default(),
    };
    assert_eq!(outside.run_as(), None::<&RunAs>);
    assert_eq!(outside.audit_tag(), "debugrun/etl/one");
}
