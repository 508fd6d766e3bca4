//! Finding a token in a stream of bytes, however the stream is split.
//!
//! The cluster can lose the end of a command's output once the command has exited. So our scripts print a token last,
//! and stay alive until it has been read.

use bytes::Bytes;

/// Letters and digits that no output holds by chance, fit for a name or a shell word.
pub fn random_token(length: usize) -> String {
    stepshell_crds::short_hash(&rand::random::<[u8; 16]>(), length)
}

/// For one of our objects. It starts like the name of the pod or workflow concerned.
pub fn fresh_name(subject: &str) -> String {
    stepshell_crds::name_after(subject, &random_token(8))
}

pub struct Marker {
    token: Vec<u8>,
    /// The end of the stream so far, where it could be the start of the token.
    tail: Vec<u8>,
    /// How much of the tail has been given out all the same.
    released: usize,
}

impl Marker {
    pub fn new(token: impl Into<Vec<u8>>) -> Self {
        Self {
            token: token.into(),
            tail: Vec::new(),
            released: 0,
        }
    }

    /// Returns what surely comes before the token and, once that is found, what follows it.
    pub fn feed(&mut self, chunk: Bytes) -> (Bytes, Option<Bytes>) {
        let all = if self.tail.is_empty() {
            chunk
        } else {
            [&self.tail[..], &chunk].concat().into()
        };
        let found = memchr::memmem::find(&all, &self.token);
        let held = || {
            (1..self.token.len())
                .rev()
                .find(|length| all.ends_with(&self.token[..*length]))
                .unwrap_or(0)
        };
        let end = found.unwrap_or_else(|| all.len() - held());
        let before = all.slice(self.released.min(end)..end);
        self.released = if found.is_some() {
            0
        } else {
            self.released.saturating_sub(end)
        };
        self.tail = if found.is_some() {
            Vec::new()
        } else {
            all[end..].to_vec()
        };
        (
            before,
            found.map(|start| all.slice(start + self.token.len()..)),
        )
    }

    pub fn is_holding(&self) -> bool {
        self.released < self.tail.len()
    }

    /// Gives out what is held back, for a reader who cannot wait. The token is still found if it goes on.
    pub fn release(&mut self) -> Bytes {
        Bytes::copy_from_slice(&self.tail[std::mem::replace(&mut self.released, self.tail.len())..])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_bytes_around_the_token_are_exact(before in "[abc]{0,40}", after in "[abc]{0,9}", size in 1usize..12, releases: bool) {
            let stream = format!("{before}abab!{after}");
            let (mut marker, mut chunks, mut seen) = (Marker::new("abab!"), stream.as_bytes().chunks(size), Vec::new());
            let rest = loop {
                let (output, rest) = marker.feed(Bytes::copy_from_slice(chunks.next().unwrap()));
                seen.extend(output);
                match rest {
                    Some(rest) => break [rest.to_vec(), chunks.flatten().copied().collect()].concat(),
                    None if releases => seen.extend(marker.release()),
                    None => {}
                }
            };
            prop_assert_eq!(rest, after.as_bytes());
            prop_assert!(stream.as_bytes().starts_with(&seen) && seen.len() >= before.len() && (releases || seen.len() == before.len()));
        }
    }
}
