//! The command line's client, which acts by the person's own kubeconfig.

use std::path::PathBuf;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::PostParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};

use crate::connection::{ConnectError, build_client};
use crate::error::within_deadline;
use crate::identity::Identity;
use crate::user_client::UserClient;

/// What kubectl's flags say about whose credentials to use.
#[derive(Clone, Debug, Default)]
pub struct OwnCredentials {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

impl OwnCredentials {
    /// Connects as the person at the command line. Returns their client and default namespace.
    pub async fn connect(self) -> Result<(UserClient, String), ConnectError> {
        let config = self.into_config().await?;
        // Only the stock client knows proxies.
        let client = if config.proxy_url.is_some() {
            Client::try_from(config.clone())?
        } else {
            build_client(&config)?
        };
        let identity = who_am_i(&client).await?;
        Ok((UserClient::new(client, identity), config.default_namespace))
    }

    async fn into_config(self) -> Result<Config, ConnectError> {
        let options = KubeConfigOptions {
            context: self.context,
            ..Default::default()
        };
        let mut config = if let Some(path) = self.kubeconfig {
            Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
        } else if options.context.is_some() {
            Config::from_kubeconfig(&options).await?
        } else {
            Config::infer().await?
        };
        if let Some(user) = self.as_user {
            config.auth_info.impersonate = Some(user);
            config.auth_info.impersonate_groups = Some(self.as_groups);
        }
        Ok(config)
    }
}

/// Asks the API server whom it takes `client` for.
async fn who_am_i(client: &Client) -> Result<Identity, ConnectError> {
    let reviews = Api::<SelfSubjectReview>::all(client.clone());
    let question = SelfSubjectReview::default();
    let answer = within_deadline(reviews.create(&PostParams::default(), &question))
        .await
        .map_err(ConnectError::WhoAmI)?;
    let status = answer.status.unwrap_or_default();
    let caller = status.user_info.unwrap_or_default();
    let user = caller.username.unwrap_or_default();
    let groups = caller.groups.unwrap_or_default();
    Ok(Identity::new(&user, groups)?)
}
