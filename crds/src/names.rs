//! The patterns that names must match, and ways to make names.

use sha2::{Digest, Sha256};

pub(crate) const OBJECT_NAME: &str = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$";
pub(crate) const CONTAINER_NAME: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

/// Kubernetes' own alphabet for generated names. It has no vowels, and so makes no words.
const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
/// How much of another object's name goes into one of ours, leaving room for a suffix.
const MAX_STEM_BYTES: usize = 48;

/// Makes a name suffix that depends only on `seed`, so that a retry picks the same name.
pub fn short_hash(seed: &[u8], length: usize) -> String {
    let digest = Sha256::digest(seed);
    digest
        .iter()
        .take(length)
        .map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()]))
        .collect()
}

/// Makes a name for one of our objects that starts like that of the pod or workflow concerned.
pub fn name_after(subject: &str, suffix: &str) -> String {
    let stem = &subject[..subject.floor_char_boundary(MAX_STEM_BYTES)];
    let stem = stem.trim_end_matches(['-', '.']);
    format!("{stem}-{suffix}")
}
