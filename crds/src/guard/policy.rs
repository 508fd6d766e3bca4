//! The admission policy and its binding, as we ship them.
//!
//! The policy is named by its content. Changing it fails every unfinished object at upgrade, so it
//! holds no setting and names as few fields as it can. A cluster that needs other rules gets another
//! [`Variant`].

use std::collections::BTreeMap;
use std::sync::LazyLock;

use k8s_openapi::api::admissionregistration::v1::{
    MatchResources, NamedRuleWithOperations, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding, ValidatingAdmissionPolicyBindingSpec,
    ValidatingAdmissionPolicySpec, Validation, Variable,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};

use crate::names::short_hash;
use crate::request::GROUP;

const NAME_HASH_CHARS: usize = 10;

/// Which policy an installation has. They differ only in the scopes that a caller's token may have.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Variant {
    /// Refuses every token that has scopes.
    #[default]
    Standard,
    /// Also admits OpenShift's ordinary token, whose one scope, `user:full`, narrows nothing.
    OpenShift,
}

/// One rule of the policy, as two CEL expressions.
struct Rule {
    must_hold: &'static str,
    /// Gives the message for a request that breaks the rule.
    refusal: &'static str,
}

const HAS_NO_SCOPES: &str = "!variables.creating || !request.userInfo.?extra.orValue({}).exists(key, \
    key in ['scopes.authorization.openshift.io', 'authentication.kcp.io/scopes'])";
const HAS_NO_SCOPE_BUT_USER_FULL: &str = "!variables.creating || !request.userInfo.?extra.orValue({}).exists(key, \
    key == 'authentication.kcp.io/scopes' \
    || (key == 'scopes.authorization.openshift.io' && request.userInfo.extra[key] != ['user:full']))";

/// The cost limit of a policy allows one authorizer check in each expression.
fn rules(variant: Variant) -> [Rule; 8] {
    [
        // A new object names a requester.
        Rule {
            must_hold: "!variables.creating || has(variables.spec.requester)",
            refusal: "'spec.requester is missing, and no stepshell webhook filled it in. Set spec.requester.user to ' + variables.caller \
                        + ' and spec.requester.groups to your groups (kubectl auth whoami), or ask an administrator to check the operator'",
        },
        // That requester is the caller.
        Rule {
            must_hold: "!variables.creating || !has(variables.spec.requester) || variables.spec.requester.user == variables.caller",
            refusal: "'spec.requester.user must be the caller, ' + variables.caller",
        },
        // Its groups are among the caller's. Fewer groups can only give fewer rights.
        Rule {
            must_hold: "!variables.creating || object.spec.?requester.?groups.orValue([]).all(group, group in request.userInfo.?groups.orValue([]))",
            refusal: "'spec.requester.groups may hold only groups of the caller (kubectl auth whoami)'",
        },
        // The caller's token is not narrowed by scopes, which impersonation would drop.
        Rule {
            must_hold: match variant {
                Variant::Standard => HAS_NO_SCOPES,
                Variant::OpenShift => HAS_NO_SCOPE_BUT_USER_FULL,
            },
            refusal: "'a token narrowed by scopes cannot be a requester, because acting as its user would widen it'",
        },
        // The caller could impersonate the `runAs` account by itself.
        Rule {
            must_hold: "!variables.creating || !has(variables.spec.runAs) || authorizer.group('').resource('serviceaccounts')\
                        .namespace(request.namespace).name(variables.spec.runAs.serviceAccountName).check('impersonate').allowed()",
            refusal: "'spec.runAs needs the right to impersonate that ServiceAccount, which ' + variables.caller + ' does not have'",
        },
        // An account from another namespace, such as a GitOps tool's, gives `runAs`, so that a commit
        // cannot borrow its power.
        Rule {
            must_hold: "!variables.creating || has(variables.spec.runAs) || !variables.caller.startsWith('system:serviceaccount:') \
                        || variables.caller.startsWith('system:serviceaccount:' + request.namespace + ':')",
            refusal: "'a ServiceAccount from another namespace must set spec.runAs.serviceAccountName to an account in ' + request.namespace",
        },
        // An update does not change, add or remove `requester` or `runAs`.
        Rule {
            must_hold: "variables.creating || ['requester', 'runAs'].all(field, field in variables.spec \
                        ? field in variables.oldSpec && variables.spec[field] == variables.oldSpec[field] : !(field in variables.oldSpec))",
            refusal: "'who an object acts as is immutable: spec.requester and spec.runAs cannot change'",
        },
        // Status is written only by those who may do that in every namespace. The check names no
        // namespace, so only a ClusterRoleBinding passes it.
        Rule {
            must_hold: "!variables.statusWrite || authorizer.group(request.resource.group).resource(request.resource.resource)\
                        .subresource('status').check('patch').allowed()",
            refusal: "'only stepshell writes status'",
        },
    ]
}

/// The values that the rules read as `variables.NAME`.
fn variables() -> Vec<Variable> {
    let variable = |name: &str, expression: &str| Variable {
        name: name.to_owned(),
        expression: expression.to_owned(),
    };
    vec![
        variable("creating", "request.operation == 'CREATE'"),
        variable(
            "statusWrite",
            "request.?subResource.orValue('') == 'status'",
        ),
        variable("caller", "request.userInfo.username"),
        variable("spec", "dyn(object.spec)"),
        variable("oldSpec", "dyn(oldObject.spec)"),
    ]
}

impl Variant {
    /// The name of both the policy and its binding. It ends in a hash of the policy's spec.
    pub fn name(self) -> &'static str {
        static STANDARD: LazyLock<String> = LazyLock::new(|| name_by_content(Variant::Standard));
        static OPENSHIFT: LazyLock<String> = LazyLock::new(|| name_by_content(Variant::OpenShift));
        match self {
            Self::Standard => &STANDARD,
            Self::OpenShift => &OPENSHIFT,
        }
    }

    /// The policy, which holds the rules.
    pub fn policy(self) -> ValidatingAdmissionPolicy {
        ValidatingAdmissionPolicy {
            metadata: metadata(self),
            spec: Some(policy_spec(self)),
            status: None,
        }
    }

    /// The binding, which makes the API server enforce the policy in every namespace.
    pub fn binding(self) -> ValidatingAdmissionPolicyBinding {
        let spec = ValidatingAdmissionPolicyBindingSpec {
            policy_name: Some(self.name().to_owned()),
            validation_actions: Some(vec!["Deny".to_owned()]),
            ..Default::default()
        };
        ValidatingAdmissionPolicyBinding {
            metadata: metadata(self),
            spec: Some(spec),
        }
    }
}

/// The name of the standard policy and its binding.
pub fn name() -> &'static str {
    Variant::Standard.name()
}

/// The standard policy.
pub fn policy() -> ValidatingAdmissionPolicy {
    Variant::Standard.policy()
}

/// The standard policy's binding.
pub fn binding() -> ValidatingAdmissionPolicyBinding {
    Variant::Standard.binding()
}

fn name_by_content(variant: Variant) -> String {
    let content = serde_json::json!(policy_spec(variant)).to_string();
    let hash = short_hash(content.as_bytes(), NAME_HASH_CHARS);
    format!("stepshell-guard-{hash}")
}

fn metadata(variant: Variant) -> ObjectMeta {
    // AKS may edit admission objects that lack this, and an edited guard is not trusted.
    let mut annotations = BTreeMap::new();
    annotations.insert("admissions.enforcer/disabled".to_owned(), "true".to_owned());
    ObjectMeta {
        name: Some(variant.name().to_owned()),
        annotations: Some(annotations),
        ..Default::default()
    }
}

// The API server's defaults are written out from here on, so that the stored policy equals ours.

fn policy_spec(variant: Variant) -> ValidatingAdmissionPolicySpec {
    ValidatingAdmissionPolicySpec {
        failure_policy: Some("Fail".to_owned()),
        match_constraints: Some(every_write_to_our_kinds()),
        variables: Some(variables()),
        validations: Some(rules(variant).iter().map(validation).collect()),
        ..Default::default()
    }
}

fn every_write_to_our_kinds() -> MatchResources {
    let writes = NamedRuleWithOperations {
        api_groups: Some(vec![GROUP.to_owned()]),
        api_versions: Some(vec!["*".to_owned()]),
        operations: Some(vec!["CREATE".to_owned(), "UPDATE".to_owned()]),
        resources: Some(vec!["*/*".to_owned()]),
        scope: Some("*".to_owned()),
        resource_names: None,
    };
    MatchResources {
        match_policy: Some("Equivalent".to_owned()),
        namespace_selector: Some(LabelSelector::default()),
        object_selector: Some(LabelSelector::default()),
        resource_rules: Some(vec![writes]),
        exclude_resource_rules: None,
    }
}

fn validation(rule: &Rule) -> Validation {
    Validation {
        expression: rule.must_hold.to_owned(),
        message_expression: Some(rule.refusal.to_owned()),
        reason: Some("Forbidden".to_owned()),
        message: None,
    }
}
