//! The flags that say which cluster to use, and as whom. They are kubectl's.

use std::path::PathBuf;

use clap::Args;
use stepshell_access::OwnCredentials;
use stepshell_client::{Actor, Client};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The default is the context's
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// The default is $KUBECONFIG, or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Impersonate this user
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// Impersonate this group too; may be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
}

impl ClusterFlags {
    pub async fn connect(self) -> anyhow::Result<Client> {
        let credentials = OwnCredentials {
            kubeconfig: self.kubeconfig,
            context: self.context,
            as_user: self.as_user,
            as_groups: self.as_groups,
        };
        let (user, default_namespace) = credentials.connect().await?;
        Ok(Client {
            actor: Actor::Person(user),
            namespace: self.namespace.unwrap_or(default_namespace),
        })
    }
}

/// Whether `word` is one of these flags, such as `-n` or `--context`. Each of them takes a value.
pub fn is_cluster_flag(word: &str) -> bool {
    let definition = ClusterFlags::augment_args(clap::Command::new("cluster"));
    definition.get_arguments().any(|flag| {
        let long = flag.get_long().map(|long| format!("--{long}"));
        let short = flag.get_short().map(|short| format!("-{short}"));
        long.as_deref() == Some(word) || short.as_deref() == Some(word)
    })
}
