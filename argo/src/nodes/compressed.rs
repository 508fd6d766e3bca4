//! Unpacking `status.compressedNodes`, where Argo keeps the nodes of a large workflow.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brotli_decompressor::Decompressor as BrotliDecoder;
use flate2::read::GzDecoder;
use ruzstd::decoding::StreamingDecoder as ZstdDecoder;

use super::node::Node;

/// Room for some 50,000 nodes, and a stop for a compression bomb.
const MAX_NODES_BYTES: u64 = 64 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// Starts a brotli stream that may ask for a window of a gigabyte. Argo never writes one.
const BROTLI_LARGE_WINDOW: [u8; 1] = [0x11];
const BROTLI_BUFFER_BYTES: usize = 4096;

/// Nodes by id, as Argo stores them. A node is large, so it is boxed until it has been sorted.
pub(crate) type StoredNodes = BTreeMap<String, Box<Node>>;

/// Why a workflow's nodes cannot be read.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum NodesError {
    #[error("Argo keeps this workflow's nodes in its own database, which stepshell cannot read")]
    Offloaded,
    #[error("this workflow's nodes unpack to more than {} MiB", MAX_NODES_BYTES >> 20)]
    TooLarge,
    #[error("this workflow's compressed nodes are damaged: {0}")]
    Damaged(String),
}

/// Reads nodes from JSON that was compressed and then written in base64.
pub(crate) fn unpack(encoded: &str) -> Result<StoredNodes, NodesError> {
    let compressed = STANDARD.decode(encoded).map_err(damaged)?;
    let mut bytes = Vec::new();
    decoder(&compressed)?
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

/// Tells the format as Argo does: brotli has no magic number, so it is whatever the others are not.
fn decoder(compressed: &[u8]) -> Result<Box<dyn Read + '_>, NodesError> {
    if compressed.starts_with(&GZIP_MAGIC) {
        return Ok(Box::new(GzDecoder::new(compressed)));
    }
    if compressed.starts_with(&ZSTD_MAGIC) {
        let zstd = ZstdDecoder::new_with_max_window_size(compressed, MAX_NODES_BYTES);
        return Ok(Box::new(zstd.map_err(damaged)?));
    }
    if compressed.starts_with(&BROTLI_LARGE_WINDOW) {
        return Err(NodesError::TooLarge);
    }
    Ok(Box::new(BrotliDecoder::new(
        compressed,
        BROTLI_BUFFER_BYTES,
    )))
}

fn damaged(error: impl std::error::Error) -> NodesError {
    NodesError::Damaged(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zstd_and_brotli_are_read() {
        let zstd = "KLUv/QRYLQEA+HsiYSI6eyJpZCI6ImEiLCJuYW1lIjoibG9hZC0ifX0BAMApTm/HTlQ=";
        let brotli = "H0AAAARqc6lf1lBs7UGDsG10MTVpJ6IKljWIGDoJhPF0Szxf6bEL";
        for encoded in [zstd, brotli] {
            assert_eq!(unpack(encoded).unwrap()["a"].name, ["load"; 8].join("-"));
            let cut_short = &encoded[..24];
            assert!(matches!(unpack(cut_short), Err(NodesError::Damaged(_))));
        }
    }

    #[test]
    fn their_bombs_are_stopped() {
        // A frame with a window of 128 KiB, and blocks that each repeat a space to fill it.
        let mut zstd = [&ZSTD_MAGIC[..], &[0x00, 0x38]].concat();
        zstd.extend([0x02, 0x00, 0x10, b' '].repeat(600));
        // 65 MiB of spaces.
        let brotli = "z///fwAkQOKxQHLv//n//w+ABEAcFoDu/T////8BkACIwwLQvf/n//8/ABIAcVgAuvf/9f//ACQA4rAAdO8fAA==";
        for encoded in [&STANDARD.encode(zstd), brotli, "ER4="] {
            assert_eq!(unpack(encoded).unwrap_err(), NodesError::TooLarge);
        }
    }
}
