//! Keeping the start of what a command prints, however much that is.

pub(crate) struct Excerpt {
    bytes: Vec<u8>,
    limit: usize,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self {
            bytes: Vec::new(),
            limit,
        }
    }

    /// Adds as much of `bytes` as fits within the limit.
    pub fn push(&mut self, bytes: &[u8]) {
        let room = self.limit - self.bytes.len();
        self.bytes.extend(&bytes[..room.min(bytes.len())]);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_is_kept() {
        let mut excerpt = Excerpt::new(5);
        excerpt.push(b"abc");
        assert_eq!(excerpt.text(), "abc");
        excerpt.push(b"defg");
        excerpt.push(b"h");
        assert_eq!(excerpt.text(), "abcde");
    }
}
