//! The namespaces to offer a user: all of them if they may list them, else those in which they may see pods.

use std::collections::BTreeSet;

use actix_web::{get, web};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::api::ListParams;
use serde::Serialize;
use stepshell_access::{ApiError, Right, UserClient};
use utoipa::ToSchema;

use super::lists::list_all;
use crate::bindings::{Candidate, NamespaceCandidates};
use crate::caller::Caller;
use crate::error::HttpError;

const REVIEWS_PER_ROUND: usize = 8;
/// Up to 256 reviews for one request, however large the cluster is.
const MAX_ROUNDS: usize = 32;

#[derive(Serialize, ToSchema)]
#[schema(as = stringList)]
struct NamespaceList {
    items: Vec<String>,
    /// True when there were more than the server reads for one request.
    truncated: bool,
}

/// The namespaces to offer the caller
#[utoipa::path(responses((status = OK, description = "Done", body = NamespaceList)))]
#[get("/namespaces")]
pub(super) async fn list_namespaces(
    candidates: web::Data<NamespaceCandidates>,
    caller: Caller,
) -> Result<web::Json<NamespaceList>, HttpError> {
    let user = caller.browsing();
    let name_of = |namespace: Namespace| namespace.name_any();
    let listed = list_all(&user, "/api/v1/namespaces", ListParams::default(), name_of).await;
    let namespaces = match listed {
        Ok(all) => NamespaceList {
            items: all.items,
            truncated: all.truncated,
        },
        Err(refusal) if refusal.code == 403 => {
            confirm(&user, candidates.for_user(&caller.identity)).await?
        }
        Err(error) => return Err(error.into()),
    };
    Ok(web::Json(namespaces))
}

/// Asks the API server, a few at a time, in which of the candidates the user may list pods.
async fn confirm(
    user: &UserClient,
    mut candidates: Vec<Candidate>,
) -> Result<NamespaceList, ApiError> {
    let mut confirmed = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let asked: BTreeSet<String> = candidates
            .iter()
            .take(REVIEWS_PER_ROUND)
            .map(|candidate| candidate.namespace.clone())
            .collect();
        let reviews = asked.iter().map(|namespace| may_list_pods(user, namespace));
        let answers = try_join_all(reviews).await?;

        let mut refused = BTreeSet::new();
        for (namespace, is_allowed) in asked.iter().zip(answers) {
            if is_allowed {
                confirmed.insert(namespace.clone());
            } else {
                refused.insert(namespace.clone());
            }
        }
        drop_useless_roles(&mut candidates, &refused);
        candidates.retain(|candidate| !asked.contains(&candidate.namespace));
    }
    Ok(NamespaceList {
        items: confirmed.into_iter().collect(),
        truncated: !candidates.is_empty(),
    })
}

/// Drops the candidates whose ClusterRole is bound in a refused namespace, since it lacks the right everywhere.
fn drop_useless_roles(candidates: &mut Vec<Candidate>, refused: &BTreeSet<String>) {
    let useless_roles: BTreeSet<String> = candidates
        .iter()
        .filter(|candidate| refused.contains(&candidate.namespace))
        .filter_map(|candidate| candidate.cluster_role.clone())
        .collect();
    candidates.retain(|candidate| match &candidate.cluster_role {
        Some(role) => !useless_roles.contains(role),
        None => true,
    });
}

async fn may_list_pods(user: &UserClient, namespace: &str) -> Result<bool, ApiError> {
    let lacking = user.lacking(namespace, &[Right("list", "pods")]).await?;
    Ok(lacking.is_empty())
}
