//! From a provider's verified claims to a Kubernetes identity.

use serde_json::Value;
use stepshell_access::Identity;

/// The API server gives these names powers of their own, and no provider may hand them out.
const RESERVED_PREFIX: &str = "system:";

#[derive(Clone, Debug)]
pub struct ClaimMapping {
    pub username_claim: String,
    pub groups_claim: String,
    pub user_prefix: String,
    pub group_prefix: String,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Person {
    pub identity: Identity,
    pub email: Option<String>,
    pub groups_withheld: bool,
}

impl ClaimMapping {
    /// Whether the userinfo endpoint could add anything to these claims.
    pub(super) fn wants_more_than(&self, claims: &Value) -> bool {
        let lacks_groups = !self.groups_claim.is_empty()
            && find(claims, &self.groups_claim).is_none()
            && !self.withholds_groups(claims);
        lacks_groups || find(claims, &self.username_claim).is_none()
    }

    /// `sources` are the ID token's claims and then, if it was asked, userinfo's.
    pub(crate) fn person(&self, sources: &[Value]) -> Result<Person, String> {
        let claim = |name: &str| sources.iter().find_map(|claims| find(claims, name));
        let name = claim(&self.username_claim).and_then(scalar).ok_or_else(|| {
            let sent: std::collections::BTreeSet<&str> = sources.iter().filter_map(Value::as_object).flatten().map(|(name, _)| name.as_str()).collect();
            format!(
                "the provider sent no claim {:?} to use as your name. An administrator can check --oidc.scopes, or set --oidc.username-claim to one of: {}",
                self.username_claim,
                Vec::from_iter(sent).join(", ")
            )
        })?;
        // As in kube-apiserver, a provider that says nothing about it is trusted.
        let is_verified = sources
            .iter()
            .filter_map(|claims| find(claims, "email_verified"))
            .all(|flag| flag == true || flag == "true");
        if self.username_claim == "email" && !is_verified {
            return Err(format!(
                "the provider has not verified the address {name}; verify it there, then log in again"
            ));
        }
        let user = format!("{}{name}", self.user_prefix);
        if user.starts_with(RESERVED_PREFIX) {
            return Err(format!(
                "{user} cannot log in: Kubernetes keeps names that start with {RESERVED_PREFIX} for itself"
            ));
        }
        let listed = claim(&self.groups_claim);
        let names = listed.into_iter().flat_map(|value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        });
        let groups = names
            .filter_map(scalar)
            .map(|name| format!("{}{name}", self.group_prefix));
        let groups = groups.filter(|group| {
            !group.starts_with(RESERVED_PREFIX) && Identity::new("any", [group]).is_ok()
        });
        Ok(Person {
            identity: Identity::new(&user, groups).map_err(|error| error.to_string())?,
            email: claim("email").and_then(scalar).filter(|_| is_verified),
            groups_withheld: listed.is_none()
                && sources.iter().any(|claims| self.withholds_groups(claims)),
        })
    }

    /// Above 200 groups Entra ID sends the address of an API in their place. We follow no address from a token.
    fn withholds_groups(&self, claims: &Value) -> bool {
        claims["_claim_names"].get(&self.groups_claim).is_some() || claims["hasgroups"] == true
    }
}

/// A dot steps into an object, but may also be part of a name, as it is in a URL.
fn find<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = || {
        name.match_indices('.')
            .find_map(|(dot, _)| find(claims.get(&name[..dot])?, &name[dot + 1..]))
    };
    claims
        .get(name)
        .filter(|value| !value.is_null())
        .or_else(nested)
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn mapping(groups_claim: &str, prefix: &str) -> ClaimMapping {
        ClaimMapping {
            username_claim: "email".into(),
            groups_claim: groups_claim.into(),
            user_prefix: prefix.into(),
            group_prefix: prefix.into(),
        }
    }

    #[test]
    fn groups_are_found_in_every_shape() {
        let table: [(&str, Value, &[&str]); 7] = [
            (
                "groups",
                json!({"groups": ["a", 7, null, "", " b", "c\n", "system:masters"]}),
                &["a", "7"],
            ),
            ("groups", json!({"groups": "a,b"}), &["a,b"]),
            ("groups", json!({"groups": null}), &[]),
            ("realm.roles", json!({"realm": {"roles": ["a"]}}), &["a"]),
            ("realm.roles", json!({"realm": "text"}), &[]),
            (
                "https://x.test/g",
                json!({"https://x.test/g": ["a"]}),
                &["a"],
            ),
            (
                "https://x.test/app.teams",
                json!({"https://x.test/app": {"teams": ["a"]}}),
                &["a"],
            ),
        ];
        for (claim, claims, expected) in table {
            let person = mapping(claim, "")
                .person(&[json!({"email": "a@x.test"}), claims.clone()])
                .unwrap();
            assert_eq!(person.identity.groups(), expected, "{claims}");
        }
    }

    #[test]
    fn reserved_names_are_judged_after_the_prefix() {
        let claims = [json!({"email": "system:admin", "groups": ["system:masters"]})];
        assert!(
            mapping("groups", "")
                .person(&claims)
                .unwrap_err()
                .contains("for itself")
        );
        assert_eq!(
            mapping("groups", "sso:").person(&claims).unwrap().identity,
            Identity::new("sso:system:admin", ["sso:system:masters"]).unwrap()
        );
        assert!(
            mapping("groups", "sys")
                .person(&[json!({"email": "tem:admin"})])
                .is_err()
        );
    }

    #[test]
    fn a_name_must_be_there_and_an_address_not_known_to_be_unverified() {
        let accepts = |sources: &[Value]| mapping("groups", "sso:").person(sources).is_ok();
        assert!(accepts(&[json!({"email": "a", "email_verified": "true"})]));
        assert!(!accepts(&[
            json!({"email": "a", "email_verified": "false"})
        ]));
        assert!(!accepts(&[
            json!({"email_verified": true}),
            json!({"email": "a", "email_verified": false})
        ]));
        assert!(!accepts(&[json!({"email": ""})]));
    }
}
