//! Finding out which user and group a container runs as.

use k8s_openapi::api::core::v1::{Pod, PodSecurityContext, SecurityContext};
use stepshell_agent_protocol::variables;
use stepshell_argo::{entry, pod};

use crate::error::ReconcileError;
use crate::scope::Scope;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ids {
    pub user: i64,
    pub group: i64,
}

/// What a process in a debug container found.
#[derive(Debug, PartialEq)]
pub(super) struct ProbedIds {
    pub target: Ids,
    pub debug_container: Ids,
}

/// Whom a container runs as, if the runtime or the spec says. The spec has to name both user and
/// group, since the image chooses what it leaves out.
pub(super) fn of_container(pod: &Pod, container: &str) -> Option<Ids> {
    reported_by_runtime(pod, container).or_else(|| declared_in_spec(pod, container))
}

fn reported_by_runtime(pod: &Pod, container: &str) -> Option<Ids> {
    let status = pod::container_status(pod, container)?;
    let reported = status.user.as_ref()?.linux.as_ref()?;
    Some(Ids {
        user: reported.uid,
        group: reported.gid,
    })
}

fn declared_in_spec(pod: &Pod, container: &str) -> Option<Ids> {
    let own = security_context(pod, container);
    let pod_wide = pod_security_context(pod);
    Some(Ids {
        user: own.run_as_user.or(pod_wide.run_as_user)?,
        group: own.run_as_group.or(pod_wide.run_as_group)?,
    })
}

/// The security context of a container of any sort, or an empty one.
pub(super) fn security_context(pod: &Pod, name: &str) -> SecurityContext {
    for container in pod::ephemeral_containers(pod) {
        if container.name == name {
            return container.security_context.clone().unwrap_or_default();
        }
    }
    for container in pod::containers(pod).iter().chain(pod::init_containers(pod)) {
        if container.name == name {
            return container.security_context.clone().unwrap_or_default();
        }
    }
    SecurityContext::default()
}

/// The security context of the whole pod, or an empty one.
pub(super) fn pod_security_context(pod: &Pod) -> PodSecurityContext {
    let declared = pod
        .spec
        .as_ref()
        .and_then(|spec| spec.security_context.clone());
    declared.unwrap_or_default()
}

/// Asks a running debug container for its target's ids and its own. There is no answer if the user
/// may not exec, or if the image lacks the tools.
pub(super) async fn probe(
    scope: &Scope,
    pod: &Pod,
    debug_container: &str,
) -> Result<Option<ProbedIds>, ReconcileError> {
    // Prints the `Uid:` and `Gid:` lines of the target's process, and then those of its own.
    let target_process = format!("${}", variables::TARGET);
    let script = format!(r#"grep -h '^[UG]id:' "{target_process}/status" /proc/self/status"#);
    let words = ["sh", "-c", &script].map(str::to_owned);
    let command = entry::command(pod, debug_container, &words, entry::Banner::Hidden);
    let address = scope.address(pod::name(pod), debug_container);
    match scope.user.run(address, &command).await {
        Ok((_outcome, printed)) => Ok(parse_probe(&printed)),
        Err(refusal) if refusal.code == 403 => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn parse_probe(printed: &str) -> Option<ProbedIds> {
    let numbers: Vec<i64> = printed.lines().filter_map(real_id).collect();
    let [target_user, target_group, own_user, own_group] = numbers[..] else {
        return None;
    };
    Some(ProbedIds {
        target: Ids {
            user: target_user,
            group: target_group,
        },
        debug_container: Ids {
            user: own_user,
            group: own_group,
        },
    })
}

/// The first number of a line such as `Uid: 7 7 7 7`.
fn real_id(line: &str) -> Option<i64> {
    line.split_whitespace().nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_counts_only_with_both_ids_of_both_processes() {
        let own = "Uid:\t0\t0\t0\t0\nGid:\t1\t1\t1\t1\n";
        let expected = ProbedIds {
            target: Ids { user: 7, group: 8 },
            debug_container: Ids { user: 0, group: 1 },
        };
        let both = format!("Uid:\t7\t7\t7\t7\nGid:\t8\t8\t8\t8\n{own}");
        assert_eq!(parse_probe(&both), Some(expected));
        let denied = format!("grep: /proc/1/status: Permission denied\n{own}");
        assert_eq!(parse_probe(&denied), None);
    }
}
