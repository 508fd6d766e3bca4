//! Sealing values so that a browser can keep them, but neither read nor change them.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

const NONCE_BYTES: usize = 24;

/// It has no `Debug`, so that it cannot reach a log.
pub struct SessionKey(XChaCha20Poly1305);

impl SessionKey {
    /// None unless the text is 32 bytes in base64.
    pub fn from_base64(text: &str) -> Option<Self> {
        let bytes = STANDARD_PAD_INDIFFERENT
            .decode(text.trim().replace('-', "+").replace('_', "/"))
            .ok()?;
        XChaCha20Poly1305::new_from_slice(&bytes).ok().map(Self)
    }

    pub fn random() -> Self {
        Self(XChaCha20Poly1305::new(&rand::random::<[u8; 32]>().into()))
    }

    /// Only the same `purpose` opens the result. It is compressed, as long lists of groups need that to fit.
    pub(super) fn seal(&self, purpose: &str, value: &impl Serialize) -> Option<String> {
        let mut packed = Vec::new();
        DeflateEncoder::new(
            serde_json::to_vec(value).ok()?.as_slice(),
            Compression::best(),
        )
        .read_to_end(&mut packed)
        .ok()?;
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self
            .0
            .encrypt(
                &nonce.into(),
                Payload {
                    msg: &packed,
                    aad: purpose.as_bytes(),
                },
            )
            .ok()?;
        Some(URL_SAFE_NO_PAD.encode([&nonce[..], &sealed].concat()))
    }

    /// Nothing is unpacked before it has proved to be ours.
    pub(super) fn open<T: DeserializeOwned>(&self, purpose: &str, text: &str) -> Option<T> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let packed = self
            .0
            .decrypt(
                &XNonce::from(*nonce),
                Payload {
                    msg: sealed,
                    aad: purpose.as_bytes(),
                },
            )
            .ok()?;
        let mut json = Vec::new();
        DeflateDecoder::new(packed.as_slice())
            .read_to_end(&mut json)
            .ok()?;
        serde_json::from_slice(&json).ok()
    }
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
