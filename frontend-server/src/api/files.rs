//! Copying files out of a pod and into it, through a ShellSession with no terminal.

use std::io::{self, Read};
use std::path::{Component, Path};
use std::time::Duration;

use actix_web::http::header::{
    self, ContentDisposition, DispositionParam, DispositionType, ExtendedValue,
};
use actix_web::web::Bytes;
use actix_web::{HttpMessage, HttpRequest, HttpResponse, web};
use futures::{SinkExt, StreamExt, channel::mpsc};
use schemars::JsonSchema;
use serde::Deserialize;
use stepshell_access::Outcome;
use stepshell_access::transfer::{self, ITEM, Stream, Transfer};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::common::ObjectPath;
use crate::caller::Caller;
use crate::error::HttpError;
use crate::names::{self, Name};
use crate::session::{Ending, Session, Sessions};
use crate::shutdown::Shutdown;

const TAR: &str = "application/x-tar";
/// Pieces on their way between the pod and the client.
const QUEUE: usize = 4;
const BODY_STALL_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Deserialize, JsonSchema)]
pub(super) struct FileQuery {
    path: String,
    #[serde(default, deserialize_with = "names::optional")]
    container: Option<Name>,
    /// For an upload into a folder.
    name: Option<String>,
}

/// A folder comes as a tar archive. A copy that fails midway breaks the response, so that no client takes it for whole.
pub(super) async fn download(
    sessions: web::Data<Sessions>,
    shutdown: web::Data<Shutdown>,
    caller: Caller,
    request: HttpRequest,
    pod: web::Path<ObjectPath>,
    query: web::Query<FileQuery>,
) -> Result<HttpResponse, HttpError> {
    // It runs a command, so a link from another site must not start it.
    if request
        .headers()
        .get("sec-fetch-site")
        .is_some_and(|site| site != "same-origin" && site != "none")
    {
        return Err(HttpError::new(
            403,
            "a download has to be started from stepshell's own page",
        ));
    }
    let (session, mut stream) = begin(
        &sessions,
        &caller,
        &pod,
        &query,
        &Transfer::download(&query.path),
    )
    .await?;
    let name = Path::new(&query.path)
        .file_name()
        .map_or("files".into(), |name| name.to_string_lossy());
    let (name, content_type) = if stream.is_folder() {
        (format!("{name}.tar"), TAR)
    } else {
        (name.into_owned(), "application/octet-stream")
    };
    let name = ExtendedValue {
        charset: header::Charset::Ext("UTF-8".to_owned()),
        language_tag: None,
        value: name.into_bytes(),
    };
    let disposition = ContentDisposition {
        disposition: DispositionType::Attachment,
        parameters: vec![DispositionParam::FilenameExt(name)],
    };

    let (mut pieces, body) = mpsc::channel::<Result<Bytes, HttpError>>(QUEUE);
    shutdown.spawn_local(async move {
        let traffic = session.traffic();
        let copying = async {
            while let Some(bytes) = stream.next().await? {
                traffic.count_out(bytes.len());
                pieces
                    .send(Ok(bytes))
                    .await
                    .map_err(|_| HttpError::new(400, "the client disconnected"))?;
            }
            Ok(())
        };
        if let Err(error) = conclude(session, copying).await {
            // A sender of its own always has room.
            pieces.clone().try_send(Err(error)).ok();
        }
    });
    Ok(HttpResponse::Ok()
        .content_type(content_type)
        .insert_header(disposition)
        .streaming(body))
}

/// The body is the file or, as `application/x-tar`, the content of a folder.
pub(super) async fn upload(
    sessions: web::Data<Sessions>,
    caller: Caller,
    request: HttpRequest,
    pod: web::Path<ObjectPath>,
    query: web::Query<FileQuery>,
    mut body: web::Payload,
) -> Result<HttpResponse, HttpError> {
    let is_archive = request.content_type() == TAR;
    let size = request
        .get_header::<header::ContentLength>()
        .map(|length| length.0 as u64);
    let size = if is_archive {
        None
    } else {
        Some(size.ok_or_else(|| HttpError::new(411, "a file's upload needs Content-Length"))?)
    };
    let name = query
        .name
        .as_deref()
        .unwrap_or(if is_archive { "." } else { "upload" });
    if name.contains('/') || name == ".." {
        return Err(HttpError::new(
            400,
            "name must be a file's name, with no folder",
        ));
    }
    let (session, mut stream) = begin(
        &sessions,
        &caller,
        &pod,
        &query,
        &Transfer::upload(&query.path, name),
    )
    .await?;

    let (mut pieces, received) = mpsc::channel::<io::Result<Bytes>>(QUEUE);
    let content = SyncIoBridge::new(StreamReader::new(received));
    let traffic = session.traffic();
    let receiving = async move {
        while let Some(piece) = tokio::time::timeout(BODY_STALL_DEADLINE, body.next())
            .await
            .map_or(Some(Err(io::ErrorKind::TimedOut.into())), |piece| {
                piece.map(|piece| piece.map_err(io::Error::other))
            })
        {
            traffic.count_in(piece.as_ref().map_or(0, Bytes::len));
            if pieces.send(piece).await.is_err() {
                break;
            }
        }
        drop(pieces);
        std::future::pending().await
    };
    let sending = stream.send(move |archive| pack(archive, content, size), |_| {});
    conclude(session, async {
        tokio::select! {
            sent = sending => Ok(sent?),
            never = receiving => never,
        }
    })
    .await?;
    Ok(HttpResponse::Ok().json(serde_json::json!({"path": query.path})))
}

async fn begin(
    sessions: &Sessions,
    caller: &Caller,
    pod: &ObjectPath,
    query: &FileQuery,
    transfer: &Transfer,
) -> Result<(Session, Stream), HttpError> {
    if query.path.is_empty() || query.path.contains('\0') {
        return Err(HttpError::new(
            400,
            "path must name a file or a folder in the container",
        ));
    }
    for (spec, command) in transfer.attempts(&pod.name, query.container.as_deref()) {
        let mut session = sessions.create(caller, &pod.namespace, spec).await?;
        let begun = transfer.begin(session.exec(&command).await?).await;
        match session.or_end(begun)? {
            Some(stream) => return Ok((session, stream)),
            None => session
                .end(Outcome::NoSuchProgram("the container lacks sh or tar".to_owned()).into()),
        }
    }
    Err(HttpError::new(
        422,
        "neither the container nor the debug image has sh and tar; set --debug.image to one that has",
    ))
}

async fn conclude(
    mut session: Session,
    copying: impl Future<Output = Result<(), HttpError>>,
) -> Result<(), HttpError> {
    let result = tokio::select! {
        result = copying => result,
        ending = session.interrupted() => Err(HttpError::new(409, ending.error)),
    };
    session
        .or_end(result)
        .map(|()| session.end(Ending::exited(0)))
}

/// `size` is a file's; without it the content is an archive, of which files and folders are taken.
fn pack(
    archive: &mut tar::Builder<&mut dyn io::Write>,
    content: impl Read,
    size: Option<u64>,
) -> io::Result<()> {
    let mut append = |mut header: tar::Header, path: &Path, content: &mut dyn Read| {
        let mut content = content.take(header.size()?);
        archive.append_data(
            &mut header,
            Path::new(ITEM).join(path).components().as_path(),
            &mut content,
        )?;
        if content.limit() == 0 {
            Ok(())
        } else {
            Err(io::Error::from(io::ErrorKind::UnexpectedEof))
        }
    };
    if let Some(size) = size {
        return append(transfer::file_header(size), Path::new(""), &mut { content });
    }
    for entry in tar::Archive::new(content).entries()? {
        let mut entry = entry?;
        let (path, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        if !(kind.is_file() || kind.is_dir())
            || !path
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(io::Error::other(format!(
                "{path:?} is not a plain file or folder within the archive"
            )));
        }
        let mut header = transfer::file_header(entry.size());
        header.set_entry_type(kind);
        header.set_mode(entry.header().mode()? & 0o777);
        append(header, &path, &mut entry)?;
    }
    Ok(())
}
