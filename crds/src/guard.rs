//! The guard: the admission policy that makes `spec.requester` trustworthy, and the test of whether it did.
//!
//! The policy is named by its content. Changing it fails every unfinished object at upgrade, so it holds
//! no setting and names as few fields as it can.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::{
    MatchResources, NamedRuleWithOperations, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding, ValidatingAdmissionPolicyBindingSpec,
    ValidatingAdmissionPolicySpec, Validation, Variable,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};

use crate::{GROUP, short_hash};

/// A new policy takes about 2 s to be enforced, and timestamps have whole seconds.
const SETTLING_TIME: SignedDuration = SignedDuration::from_secs(5);

const VARIABLES: [(&str, &str); 5] = [
    ("creating", "request.operation == 'CREATE'"),
    (
        "statusWrite",
        "request.?subResource.orValue('') == 'status'",
    ),
    ("caller", "request.userInfo.username"),
    ("spec", "dyn(object.spec)"),
    ("oldSpec", "dyn(oldObject.spec)"),
];

/// Pairs of what must hold and an expression for the refusal. The cost limit allows one authorizer check in each.
const RULES: [(&str, &str); 8] = [
    (
        "!variables.creating || has(variables.spec.requester)",
        "'spec.requester is missing, and no stepshell webhook filled it in. Set spec.requester.user to ' + variables.caller \
         + ' and spec.requester.groups to your groups (kubectl auth whoami), or ask an administrator to check the operator'",
    ),
    (
        "!variables.creating || !has(variables.spec.requester) || variables.spec.requester.user == variables.caller",
        "'spec.requester.user must be the caller, ' + variables.caller",
    ),
    (
        "!variables.creating || object.spec.?requester.?groups.orValue([]).all(group, group in request.userInfo.?groups.orValue([]))",
        "'spec.requester.groups may hold only groups of the caller (kubectl auth whoami)'",
    ),
    (
        "!variables.creating || !request.userInfo.?extra.orValue({}).exists(key, \
         key in ['scopes.authorization.openshift.io', 'authentication.kcp.io/scopes'])",
        "'a token narrowed by scopes cannot be a requester, because acting as its user would widen it'",
    ),
    (
        "!variables.creating || !has(variables.spec.runAs) || authorizer.group('').resource('serviceaccounts')\
         .namespace(request.namespace).name(variables.spec.runAs.serviceAccountName).check('impersonate').allowed()",
        "'spec.runAs needs the right to impersonate that ServiceAccount, which ' + variables.caller + ' does not have'",
    ),
    (
        "!variables.creating || has(variables.spec.runAs) || !variables.caller.startsWith('system:serviceaccount:') \
         || variables.caller.startsWith('system:serviceaccount:' + request.namespace + ':')",
        "'a ServiceAccount from another namespace must set spec.runAs.serviceAccountName to an account in ' + request.namespace",
    ),
    (
        "variables.creating || ['requester', 'runAs'].all(field, field in variables.spec \
         ? field in variables.oldSpec && variables.spec[field] == variables.oldSpec[field] : !(field in variables.oldSpec))",
        "'who an object acts as is immutable: spec.requester and spec.runAs cannot change'",
    ),
    // The check names no namespace, so only a ClusterRoleBinding passes it.
    (
        "!variables.statusWrite || authorizer.group(request.resource.group).resource(request.resource.resource)\
         .subresource('status').check('patch').allowed()",
        "'only stepshell writes status'",
    ),
];

/// The name of both the policy and its binding.
pub fn name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let content = serde_json::json!(policy_spec()).to_string();
        format!("stepshell-guard-{}", short_hash(content.as_bytes(), 10))
    });
    &NAME
}

pub fn policy() -> ValidatingAdmissionPolicy {
    ValidatingAdmissionPolicy {
        metadata: metadata(),
        spec: Some(policy_spec()),
        status: None,
    }
}

pub fn binding() -> ValidatingAdmissionPolicyBinding {
    let spec = ValidatingAdmissionPolicyBindingSpec {
        policy_name: Some(name().to_owned()),
        validation_actions: Some(vec!["Deny".to_owned()]),
        ..Default::default()
    };
    ValidatingAdmissionPolicyBinding {
        metadata: metadata(),
        spec: Some(spec),
    }
}

fn metadata() -> ObjectMeta {
    // AKS may edit admission objects that lack this, and an edited guard is not trusted.
    let annotations = Some([("admissions.enforcer/disabled".to_owned(), "true".to_owned())].into());
    ObjectMeta {
        name: Some(name().to_owned()),
        annotations,
        ..Default::default()
    }
}

/// The server's defaults are written out, so that the stored policy equals this one.
fn policy_spec() -> ValidatingAdmissionPolicySpec {
    let list = |items: &[&str]| Some(items.iter().map(|item| (*item).to_owned()).collect());
    let variable = |(name, expression): (&str, &str)| Variable {
        name: name.to_owned(),
        expression: expression.to_owned(),
    };
    let validation = |(expression, refusal): (&str, &str)| Validation {
        expression: expression.to_owned(),
        message_expression: Some(refusal.to_owned()),
        reason: Some("Forbidden".to_owned()),
        message: None,
    };
    ValidatingAdmissionPolicySpec {
        failure_policy: Some("Fail".to_owned()),
        match_constraints: Some(MatchResources {
            match_policy: Some("Equivalent".to_owned()),
            namespace_selector: Some(LabelSelector::default()),
            object_selector: Some(LabelSelector::default()),
            resource_rules: Some(vec![NamedRuleWithOperations {
                api_groups: list(&[GROUP]),
                api_versions: list(&["*"]),
                operations: list(&["CREATE", "UPDATE"]),
                resources: list(&["*/*"]),
                scope: Some("*".to_owned()),
                resource_names: None,
            }]),
            exclude_resource_rules: None,
        }),
        variables: Some(VARIABLES.map(variable).into()),
        validations: Some(RULES.map(validation).into()),
        ..Default::default()
    }
}

/// Proof that the guard has been as shipped, without a break, since a known time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guard {
    pub vouches_from: Timestamp,
}

impl Guard {
    /// Judges what the cluster holds. The error says what is wrong and how to mend it.
    pub fn inspect(
        live_policy: Option<&ValidatingAdmissionPolicy>,
        live_binding: Option<&ValidatingAdmissionPolicyBinding>,
    ) -> Result<Self, String> {
        let policy_since = intact_since(
            "ValidatingAdmissionPolicy",
            live_policy.map(|live| (&live.metadata, live.spec == policy().spec)),
        )?;
        let binding_since = intact_since(
            "ValidatingAdmissionPolicyBinding",
            live_binding.map(|live| (&live.metadata, live.spec == binding().spec)),
        )?;
        Ok(Self {
            vouches_from: policy_since.max(binding_since) + SETTLING_TIME,
        })
    }

    pub fn vouches_for(&self, object: &ObjectMeta) -> bool {
        object
            .creation_timestamp
            .as_ref()
            .is_some_and(|created| created.0 >= self.vouches_from)
    }
}

fn intact_since(kind: &str, live: Option<(&ObjectMeta, bool)>) -> Result<Timestamp, String> {
    let name = name();
    let Some((metadata, as_shipped)) = live else {
        return Err(format!(
            "{kind} {name} is missing, so no requester can be trusted; run helm upgrade to put it back"
        ));
    };
    // An edit that was undone leaves the content, UID and creation time as they were, but not the generation.
    let untouched =
        as_shipped && metadata.generation == Some(1) && metadata.deletion_timestamp.is_none();
    match &metadata.creation_timestamp {
        Some(created) if untouched => Ok(created.0),
        _ => Err(format!(
            "{kind} {name} has been edited, so no requester can be trusted; delete it and run helm upgrade"
        )),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;

    fn created_at(second: i64) -> ObjectMeta {
        ObjectMeta {
            creation_timestamp: Some(Time(Timestamp::from_second(second).unwrap())),
            generation: Some(1),
            ..metadata()
        }
    }

    fn installed() -> (ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding) {
        (
            ValidatingAdmissionPolicy {
                metadata: created_at(100),
                ..policy()
            },
            ValidatingAdmissionPolicyBinding {
                metadata: created_at(110),
                ..binding()
            },
        )
    }

    #[test]
    fn it_vouches_only_for_objects_made_after_its_younger_half_settled() {
        let (policy, binding) = installed();
        let guard = Guard::inspect(Some(&policy), Some(&binding)).unwrap();
        assert_eq!(
            [50, 105, 114, 115].map(|second| guard.vouches_for(&created_at(second))),
            [false, false, false, true]
        );
        assert!(!guard.vouches_for(&ObjectMeta::default()));
    }

    /// A new name fails every unfinished object at upgrade, so it needs a documented upgrade step.
    #[test]
    fn the_policy_is_the_one_that_was_released() {
        assert_eq!(name(), "stepshell-guard-mxghfcbzkh");
    }

    #[test]
    fn a_missing_half_is_named() {
        let (policy, binding) = installed();
        assert!(
            Guard::inspect(None, Some(&binding))
                .unwrap_err()
                .starts_with("ValidatingAdmissionPolicy stepshell-guard-")
        );
        assert!(
            Guard::inspect(Some(&policy), None)
                .unwrap_err()
                .contains("Binding")
        );
    }

    #[test]
    fn any_edit_breaks_it() {
        type Edit = fn(&mut ValidatingAdmissionPolicy, &mut ValidatingAdmissionPolicyBinding);
        let edits: [Edit; 5] = [
            |policy, _| policy.spec.as_mut().unwrap().failure_policy = Some("Ignore".into()),
            |policy, _| policy.metadata.generation = Some(3),
            |_, binding| {
                binding.spec.as_mut().unwrap().validation_actions = Some(vec!["Warn".into()])
            },
            |_, binding| {
                binding.spec.as_mut().unwrap().match_resources = Some(MatchResources::default())
            },
            |_, binding| {
                binding.metadata.deletion_timestamp = binding.metadata.creation_timestamp.clone()
            },
        ];
        for edit in edits {
            let (mut policy, mut binding) = installed();
            edit(&mut policy, &mut binding);
            assert!(
                Guard::inspect(Some(&policy), Some(&binding))
                    .unwrap_err()
                    .contains("has been edited")
            );
        }
    }
}
