//! Sealing values so that a browser can keep them, but neither read nor change them.
//!
//! A sealed value is its JSON, deflated and encrypted, behind its nonce, all in URL-safe base64.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

const KEY_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;

/// A key that seals and opens values. It has no `Debug`, so that it cannot reach a log.
pub struct SessionKey(XChaCha20Poly1305);

impl SessionKey {
    /// Reads a key from 32 bytes in base64, standard or URL-safe.
    pub fn from_base64(text: &str) -> Option<Self> {
        let standard = text.trim().replace('-', "+").replace('_', "/");
        let bytes = STANDARD_PAD_INDIFFERENT.decode(standard).ok()?;
        XChaCha20Poly1305::new_from_slice(&bytes).ok().map(Self)
    }

    pub fn random() -> Self {
        let bytes: [u8; KEY_BYTES] = rand::random();
        Self(XChaCha20Poly1305::new(&bytes.into()))
    }

    /// Seals a value, so that only this key and the same `purpose` open it.
    pub(super) fn seal(&self, purpose: &str, value: &impl Serialize) -> Option<String> {
        let json = serde_json::to_vec(value).ok()?;
        // Long lists of groups need compression to fit.
        let deflated = read_all(DeflateEncoder::new(json.as_slice(), Compression::best()))?;
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let payload = Payload {
            msg: &deflated,
            aad: purpose.as_bytes(),
        };
        let encrypted = self.0.encrypt(&nonce.into(), payload).ok()?;
        Some(URL_SAFE_NO_PAD.encode([&nonce[..], &encrypted].concat()))
    }

    /// Opens a sealed value. Nothing is inflated before it has proved to be ours.
    pub(super) fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &str) -> Option<T> {
        let bytes = URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, encrypted) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: encrypted,
            aad: purpose.as_bytes(),
        };
        let deflated = self.0.decrypt(&XNonce::from(*nonce), payload).ok()?;
        let json = read_all(DeflateDecoder::new(deflated.as_slice()))?;
        serde_json::from_slice(&json).ok()
    }
}

fn read_all(mut reader: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_key_is_32_bytes_of_either_base64() {
        let keys = [
            format!("{}8=\n", "/".repeat(42)),
            format!("{}8", "_".repeat(42)),
            "c2hvcnQ=".into(),
            "!".repeat(44),
        ];
        assert_eq!(
            keys.map(|key| SessionKey::from_base64(&key).is_some()),
            [true, true, false, false]
        );
    }

    proptest! {
        #[test]
        fn only_the_same_key_purpose_and_bytes_open_it(value: String, position: prop::sample::Index, bit in 0u8..8) {
            let key = SessionKey::random();
            let sealed = key.seal("login", &value).unwrap();
            prop_assert_eq!(key.open("login", &sealed), Some(value));
            prop_assert_eq!(key.open::<String>("other", &sealed), None);
            prop_assert_eq!(SessionKey::random().open::<String>("login", &sealed), None);
            prop_assert_eq!(key.open::<String>("login", &sealed[..position.index(sealed.len())]), None);
            let mut bytes = URL_SAFE_NO_PAD.decode(&sealed).unwrap();
            *position.get_mut(&mut bytes) ^= 1 << bit;
            prop_assert_eq!(key.open::<String>("login", &URL_SAFE_NO_PAD.encode(bytes)), None);
        }
    }
}
