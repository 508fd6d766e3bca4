//! The guard: the admission policy that makes `spec.requester` trustworthy, with its binding.
//!
//! Each [`Variant`] is a policy and binding that we ship. A [`Guard`] is the proof that a cluster holds
//! just that, and tells which objects were created under it.

mod policy;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

pub use self::policy::{Variant, binding, name, policy};

/// A new policy takes about 2 s to be enforced, and timestamps have whole seconds.
const SETTLING_TIME: SignedDuration = SignedDuration::from_secs(5);

/// Proof that the guard has been as shipped, without a break, since a known time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guard {
    /// Every object created since this time has passed the policy.
    pub vouches_from: Timestamp,
}

impl Guard {
    /// Like [`Self::inspect_variant`], for the standard policy.
    pub fn inspect(
        live_policy: Option<&ValidatingAdmissionPolicy>,
        live_binding: Option<&ValidatingAdmissionPolicyBinding>,
    ) -> Result<Self, String> {
        Self::inspect_variant(Variant::Standard, live_policy, live_binding)
    }

    /// Judges the policy and binding that a cluster holds. The error says what is wrong, and how to
    /// mend it.
    pub fn inspect_variant(
        variant: Variant,
        live_policy: Option<&ValidatingAdmissionPolicy>,
        live_binding: Option<&ValidatingAdmissionPolicyBinding>,
    ) -> Result<Self, String> {
        let policy_since = policy_intact_since(variant, live_policy)?;
        let binding_since = binding_intact_since(variant, live_binding)?;
        Ok(Self {
            vouches_from: policy_since.max(binding_since) + SETTLING_TIME,
        })
    }

    /// Whether an object was created under this guard, so that its requester can be trusted.
    pub fn vouches_for(&self, object: &ObjectMeta) -> bool {
        object
            .creation_timestamp
            .as_ref()
            .is_some_and(|created| created.0 >= self.vouches_from)
    }
}

fn policy_intact_since(
    variant: Variant,
    live: Option<&ValidatingAdmissionPolicy>,
) -> Result<Timestamp, String> {
    let kind = "ValidatingAdmissionPolicy";
    let live = live.ok_or_else(|| missing(kind, variant))?;
    if live.spec != variant.policy().spec {
        return Err(edited(kind, variant));
    }
    untouched_since(&live.metadata).ok_or_else(|| edited(kind, variant))
}

fn binding_intact_since(
    variant: Variant,
    live: Option<&ValidatingAdmissionPolicyBinding>,
) -> Result<Timestamp, String> {
    let kind = "ValidatingAdmissionPolicyBinding";
    let live = live.ok_or_else(|| missing(kind, variant))?;
    if live.spec != variant.binding().spec {
        return Err(edited(kind, variant));
    }
    untouched_since(&live.metadata).ok_or_else(|| edited(kind, variant))
}

/// When an object was created, provided that it has never been edited and is not being deleted.
///
/// An edit that was undone leaves the content, UID and creation time as they were. Only the
/// generation tells of it.
fn untouched_since(metadata: &ObjectMeta) -> Option<Timestamp> {
    if metadata.generation != Some(1) || metadata.deletion_timestamp.is_some() {
        return None;
    }
    metadata
        .creation_timestamp
        .as_ref()
        .map(|created| created.0)
}

fn missing(kind: &str, variant: Variant) -> String {
    let name = variant.name();
    format!(
        "{kind} {name} is missing, so no requester can be trusted; run helm upgrade to put it back"
    )
}

fn edited(kind: &str, variant: Variant) -> String {
    let name = variant.name();
    format!(
        "{kind} {name} has been edited, so no requester can be trusted; delete it and run helm upgrade"
    )
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::admissionregistration::v1::MatchResources;
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;

    fn created_at(second: i64) -> ObjectMeta {
        ObjectMeta {
            creation_timestamp: Some(Time(Timestamp::from_second(second).unwrap())),
            generation: Some(1),
            ..policy().metadata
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
    fn one_variant_does_not_pass_for_the_other() {
        let variants = [Variant::Standard, Variant::OpenShift];
        for live in variants {
            let mut policy = live.policy();
            policy.metadata = created_at(100);
            let mut binding = live.binding();
            binding.metadata = created_at(100);
            for expected in variants {
                let guard = Guard::inspect_variant(expected, Some(&policy), Some(&binding));
                assert_eq!(guard.is_ok(), live == expected, "{live:?} as {expected:?}");
            }
        }
    }

    #[test]
    fn the_openshift_variant_differs_in_the_rule_on_scopes_alone() {
        let standard = policy().spec.unwrap();
        let mut openshift = Variant::OpenShift.policy().spec.unwrap();
        let scopes = &mut openshift.validations.as_mut().unwrap()[3];
        assert!(scopes.expression.contains("['user:full']"));
        scopes.clone_from(&standard.validations.as_ref().unwrap()[3]);
        assert_eq!(openshift, standard);
        assert_ne!(Variant::OpenShift.name(), name());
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
