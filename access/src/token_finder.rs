//! Finding a token in a stream of bytes, however the stream is split.
//!
//! The cluster can lose the end of a command's output once the command has exited. So our scripts
//! print a token last, and stay alive until it has been read.

use bytes::Bytes;

/// Looks for one token in the chunks that it is given.
pub(crate) struct TokenFinder {
    token: Vec<u8>,
    /// The end of the stream so far, where it could be the start of the token.
    held: Vec<u8>,
    /// How much of that has been given out all the same.
    released: usize,
}

/// One chunk, split at the token.
pub(crate) struct Scanned {
    /// What surely comes before the token.
    pub before: Bytes,
    /// What follows the token. None until it is found.
    pub after: Option<Bytes>,
}

impl TokenFinder {
    pub fn new(token: impl Into<Vec<u8>>) -> Self {
        Self {
            token: token.into(),
            held: Vec::new(),
            released: 0,
        }
    }

    /// Looks for the token in the next chunk. An end that could be the token's start is held back.
    pub fn scan(&mut self, chunk: Bytes) -> Scanned {
        let text = if self.held.is_empty() {
            chunk
        } else {
            Bytes::from([&self.held[..], &chunk].concat())
        };
        if let Some(token_start) = memchr::memmem::find(&text, &self.token) {
            let before = self.unreleased(&text, token_start);
            let after = text.slice(token_start + self.token.len()..);
            self.held.clear();
            self.released = 0;
            return Scanned {
                before,
                after: Some(after),
            };
        }
        let held_start = text.len() - self.partial_token_len(&text);
        let before = self.unreleased(&text, held_start);
        self.held = text[held_start..].to_vec();
        self.released = self.released.saturating_sub(held_start);
        Scanned {
            before,
            after: None,
        }
    }

    /// Whether any bytes are held back.
    pub fn is_holding(&self) -> bool {
        self.released < self.held.len()
    }

    /// Gives out what is held back, for a reader who cannot wait. The token is still found if it
    /// goes on.
    pub fn release(&mut self) -> Bytes {
        let unreleased = Bytes::copy_from_slice(&self.held[self.released..]);
        self.released = self.held.len();
        unreleased
    }

    /// `text` up to `end`, without the start that has been given out already.
    fn unreleased(&self, text: &Bytes, end: usize) -> Bytes {
        text.slice(self.released.min(end)..end)
    }

    /// The length of the longest end of `text` with which the token starts.
    fn partial_token_len(&self, text: &[u8]) -> usize {
        for length in (1..self.token.len()).rev() {
            if text.ends_with(&self.token[..length]) {
                return length;
            }
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_bytes_around_the_token_are_exact(
            before in "[abc]{0,40}",
            after in "[abc]{0,9}",
            size in 1usize..12,
            releases: bool,
        ) {
            let stream = format!("{before}abab!{after}");
            let mut finder = TokenFinder::new("abab!");
            let mut chunks = stream.as_bytes().chunks(size);
            let mut seen = Vec::new();
            let mut rest = loop {
                let scanned = finder.scan(Bytes::copy_from_slice(chunks.next().unwrap()));
                seen.extend(scanned.before);
                if let Some(rest) = scanned.after {
                    break rest.to_vec();
                }
                if releases {
                    seen.extend(finder.release());
                }
            };
            rest.extend(chunks.flatten());

            prop_assert_eq!(rest, after.as_bytes());
            prop_assert!(stream.as_bytes().starts_with(&seen));
            prop_assert!(seen.len() >= before.len());
            prop_assert!(releases || seen.len() == before.len());
        }
    }
}
