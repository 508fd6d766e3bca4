//! Unpacking `status.compressedNodes`, where Argo keeps the nodes of a large workflow.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;

use super::node::Node;

/// Room for some 50,000 nodes, and a stop for a compression bomb.
const MAX_NODES_BYTES: u64 = 64 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Nodes by id, as Argo stores them. A node is large, so it is boxed until it has been sorted.
pub(crate) type StoredNodes = BTreeMap<String, Box<Node>>;

/// Why a workflow's nodes cannot be read.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum NodesError {
    #[error("Argo keeps this workflow's nodes in its own database, which stepshell cannot read")]
    Offloaded,
    #[error(
        "this workflow's nodes are compressed with something other than gzip, which stepshell cannot read"
    )]
    UnknownCompression,
    #[error("this workflow's nodes unpack to more than {} MiB", MAX_NODES_BYTES >> 20)]
    TooLarge,
    #[error("this workflow's compressed nodes are damaged: {0}")]
    Damaged(String),
}

/// Reads nodes from JSON that was gzipped and then written in base64.
pub(crate) fn unpack(encoded: &str) -> Result<StoredNodes, NodesError> {
    let compressed = STANDARD.decode(encoded).map_err(damaged)?;
    if !compressed.starts_with(&GZIP_MAGIC) {
        return Err(NodesError::UnknownCompression);
    }
    let mut bytes = Vec::new();
    GzDecoder::new(compressed.as_slice())
        .take(MAX_NODES_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(damaged)?;
    if bytes.len() as u64 > MAX_NODES_BYTES {
        return Err(NodesError::TooLarge);
    }
    // Checking all of it for UTF-8 at once is faster than string by string.
    let json = str::from_utf8(&bytes).map_err(damaged)?;
    serde_json::from_str(json).map_err(damaged)
}

fn damaged(error: impl std::error::Error) -> NodesError {
    NodesError::Damaged(error.to_string())
}
