//! `stepshell cp`.

mod landing;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use stepshell_access::transfer::{ITEM, Stream, Transfer};
use tokio::io::AsyncWriteExt;
use tokio_util::io::SyncIoBridge;

use self::landing::Landing;
use super::cluster::{Cluster, ClusterFlags};
use super::{Refusal, say};

const BUFFER_BYTES: usize = 256 << 10;

#[derive(Args)]
pub struct CopyFlags {
    /// A local path, or [NAMESPACE/]POD:PATH
    source: String,
    /// The same. Where it is a folder already, the copy goes into it
    destination: String,
    /// The default is the pod's default container
    #[arg(short, long)]
    container: Option<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Debug, PartialEq)]
struct Remote<'a> {
    namespace: Option<&'a str>,
    pod: &'a str,
    path: &'a str,
}

/// A local path with a colon in it starts with `.` or `/`, as for scp.
fn remote(text: &str) -> Option<Remote<'_>> {
    let (place, path) = text
        .split_once(':')
        .filter(|(place, _)| !place.is_empty() && !place.starts_with(['.', '/']))?;
    let (namespace, pod) = place
        .split_once('/')
        .map_or((None, place), |(namespace, pod)| (Some(namespace), pod));
    Some(Remote {
        namespace,
        pod,
        path: if path.is_empty() { "." } else { path },
    })
}

pub async fn copy(mut flags: CopyFlags) -> anyhow::Result<()> {
    let (remote, local, is_upload) = match (remote(&flags.source), remote(&flags.destination)) {
        (Some(remote), None) => (remote, PathBuf::from(&flags.destination), false),
        (None, Some(remote)) => (
            remote,
            Path::new(&flags.source)
                .canonicalize()
                .with_context(|| format!("cannot read {}", flags.source))?,
            true,
        ),
        _ => bail!(Refusal(
            "exactly one side must be in a pod, written POD:PATH".to_owned()
        )),
    };
    let name_of = |path: &str| {
        Path::new(path)
            .file_name()
            .map_or(".".into(), |name| name.to_string_lossy().into_owned())
    };
    let transfer = if is_upload {
        Transfer::upload(remote.path, &name_of(&flags.source))
    } else {
        Transfer::download(remote.path)
    };
    flags.cluster.namespace = remote
        .namespace
        .map(str::to_owned)
        .or(flags.cluster.namespace);
    let cluster = Cluster::connect(flags.cluster).await?;

    for (spec, command) in transfer.attempts(remote.pod, flags.container.as_deref()) {
        let copied = cluster.in_session(spec, async |session| {
            match transfer
                .begin(cluster.exec(session, &command).await?)
                .await?
            {
                Some(stream) if is_upload => upload(stream, local.clone()).await.map(Some),
                Some(stream) => download(stream, &local, &name_of(remote.path))
                    .await
                    .map(Some),
                None => Ok(None),
            }
        });
        match copied.await? {
            Some(bytes) => {
                say(&format!(
                    "copied {} to {}",
                    HumanBytes(bytes),
                    flags.destination
                ));
                return Ok(());
            }
            None => say("the container lacks sh or tar"),
        }
    }
    bail!(
        "the debug image cannot copy either; an administrator can set --debug.image to one with sh and tar"
    )
}

async fn upload(mut stream: Stream, local: PathBuf) -> anyhow::Result<u64> {
    let size = Some(local.metadata()?)
        .filter(|metadata| metadata.is_file())
        .map(|metadata| metadata.len());
    let progress = progress(size);
    let fill = move |archive: &mut tar::Builder<&mut dyn std::io::Write>| match size {
        Some(_) => archive.append_file(ITEM, &mut File::open(&local)?),
        None => archive.append_dir_all(ITEM, &local),
    };
    stream
        .send(fill, |bytes| progress.inc(bytes as u64))
        .await?;
    Ok(size.unwrap_or(progress.position()))
}

async fn download(mut stream: Stream, local: &Path, name: &str) -> anyhow::Result<u64> {
    let (landing, progress) = (Landing::prepare(local, name)?, progress(stream.size()));
    let (mut writer, reader) = tokio::io::duplex(BUFFER_BYTES);
    let (reader, is_folder, mode, draft) = (
        SyncIoBridge::new(reader),
        stream.is_folder(),
        stream.mode(),
        landing.draft(),
    );
    let writing = tokio::task::spawn_blocking(move || {
        if is_folder {
            landing::unpack(reader, &draft)
        } else {
            landing::write(reader, &draft, mode)
        }
    });
    let receiving = async {
        while let Some(bytes) = stream.next().await? {
            progress.inc(bytes.len() as u64);
            writer
                .write_all(&bytes)
                .await
                .context("the local side stopped reading")?;
        }
        anyhow::Ok(())
    };
    let received = receiving.await;
    drop(writer);
    match (received, writing.await?) {
        (Ok(()), Ok(())) => landing.commit().map(|()| progress.position()),
        (Err(error), _) if !error.is::<std::io::Error>() => Err(error),
        (_, Err(error)) => Err(error).with_context(|| format!("cannot write {}", local.display())),
        (Err(error), _) => Err(error),
    }
}

/// It shows only on a terminal.
fn progress(size: Option<u64>) -> ProgressBar {
    let layout = if size.is_some() {
        "{bytes} of {total_bytes} {wide_bar} {bytes_per_sec}"
    } else {
        "{bytes} {bytes_per_sec}"
    };
    let bar = size
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_finish(ProgressFinish::AndClear);
    bar.with_style(
        ProgressStyle::with_template(layout).unwrap_or_else(|_| ProgressStyle::default_bar()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_side_is_remote_only_if_it_starts_with_a_name() {
        assert_eq!(
            remote("etl/app:/a:b"),
            Some(Remote {
                namespace: Some("etl"),
                pod: "app",
                path: "/a:b"
            })
        );
        assert_eq!(
            remote("app:"),
            Some(Remote {
                namespace: None,
                pod: "app",
                path: "."
            })
        );
        assert_eq!(
            ["file", "./a:b", "/a:b", ":a"].map(remote),
            [None, None, None, None]
        );
    }

    proptest! {
        #[test]
        fn a_remote_path_comes_through_whole(pod in "[a-z][a-z0-9.-]{0,9}", path in r"[:/.a ]{1,9}|\PC{1,20}") {
            let text = format!("{pod}:{path}");
            prop_assert_eq!(remote(&text), Some(Remote { namespace: None, pod: &pod, path: &path }));
            let local = format!("./{text}");
            prop_assert!(remote(&local).is_none());
        }
    }
}
