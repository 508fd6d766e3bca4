//! The command line's client, which acts by the person's own kubeconfig.

use std::path::PathBuf;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::PostParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};

use crate::connection::build_client;
use crate::{ConnectError, Identity, UserClient, within_deadline};

/// What kubectl's flags say about whose credentials to use.
#[derive(Clone, Debug, Default)]
pub struct OwnCredentials {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

impl OwnCredentials {
    /// A client for the command line, where the person is the caller. Also returns their default namespace.
    pub async fn connect(self) -> Result<(UserClient, String), ConnectError> {
        let options = KubeConfigOptions {
            context: self.context,
            ..Default::default()
        };
        let mut config = match (self.kubeconfig, &options.context) {
            (Some(path), _) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await?,
        };
        if self.as_user.is_some() {
            (
                config.auth_info.impersonate,
                config.auth_info.impersonate_groups,
            ) = (self.as_user, Some(self.as_groups));
        }
        // Only the stock client knows proxies.
        let client = if config.proxy_url.is_some() {
            Client::try_from(config.clone())?
        } else {
            build_client(&config)?
        };
        let review = Api::<SelfSubjectReview>::all(client.clone());
        let answer =
            within_deadline(review.create(&PostParams::default(), &SelfSubjectReview::default()))
                .await
                .map_err(ConnectError::Unknown)?;
        let caller = answer
            .status
            .and_then(|status| status.user_info)
            .unwrap_or_default();
        let identity = Identity::new(
            &caller.username.unwrap_or_default(),
            caller.groups.unwrap_or_default(),
        )?;
        Ok((UserClient { client, identity }, config.default_namespace))
    }
}
