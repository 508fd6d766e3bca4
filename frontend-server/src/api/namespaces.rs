//! The namespaces to offer a user: all of them if they may list them, else those in which they may see pods.

use std::collections::{BTreeSet, VecDeque};

use actix_web::web;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::api::ListParams;
use stepshell_access::{ApiError, Right, UserClient};

use super::common::{List, list_all};
use crate::bindings::{Candidate, NamespaceCandidates};
use crate::caller::Caller;
use crate::error::HttpError;

const REVIEWS_AT_ONCE: usize = 8;
/// Up to 256 reviews for one request, however large the cluster is.
const MAX_ROUNDS: usize = 32;

pub(super) async fn list(
    candidates: web::Data<NamespaceCandidates>,
    caller: Caller,
) -> Result<web::Json<List<String>>, HttpError> {
    let user = caller.client();
    match list_all(
        &user,
        "/api/v1/namespaces",
        ListParams::default(),
        |namespace: Namespace| namespace.name_any(),
    )
    .await
    {
        Err(refusal) if refusal.code == 403 => {}
        listed => return Ok(web::Json(listed?)),
    }
    Ok(web::Json(
        confirm(&user, candidates.for_user(&caller.identity).into()).await?,
    ))
}

async fn confirm(
    user: &UserClient,
    mut leads: VecDeque<Candidate>,
) -> Result<List<String>, ApiError> {
    let mut confirmed = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let round: BTreeSet<String> = leads
            .iter()
            .take(REVIEWS_AT_ONCE)
            .map(|lead| lead.namespace.clone())
            .collect();
        let answers =
            try_join_all(round.iter().map(|namespace| may_list_pods(user, namespace))).await?;
        confirmed.extend(
            round
                .iter()
                .zip(answers)
                .filter(|(_, allowed)| *allowed)
                .map(|(namespace, _)| namespace.clone()),
        );
        let refused = leads
            .iter()
            .filter(|lead| round.contains(&lead.namespace) && !confirmed.contains(&lead.namespace));
        let useless: BTreeSet<String> = refused
            .filter_map(|lead| lead.cluster_role.clone())
            .collect();
        leads.retain(|lead| {
            !round.contains(&lead.namespace)
                && lead
                    .cluster_role
                    .as_ref()
                    .is_none_or(|role| !useless.contains(role))
        });
    }
    Ok(List {
        items: confirmed.into_iter().collect(),
        truncated: !leads.is_empty(),
    })
}

async fn may_list_pods(user: &UserClient, namespace: &str) -> Result<bool, ApiError> {
    Ok(user
        .lacking(namespace, &[Right("list", "pods")])
        .await?
        .is_empty())
}
