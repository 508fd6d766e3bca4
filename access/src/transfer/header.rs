//! The line that a copy's script prints first: `folder`, `file SIZE MODE`, or for an upload `ready`
//! or `ready inside`.

/// A mode without the set-id and sticky bits.
const PERMISSION_BITS: u32 = 0o777;

/// A file has no size and no mode where the container has no `stat`.
#[derive(Debug, PartialEq)]
pub(super) struct Header {
    pub is_folder: bool,
    /// Whether an upload goes into the path, and not in its place.
    pub goes_inside: bool,
    pub size: Option<u64>,
    pub mode: Option<u32>,
}

impl Header {
    pub fn parse(line: &[u8]) -> Self {
        let line = String::from_utf8_lossy(line);
        let mut words = line.split(' ');
        let is_folder = words.next() == Some("folder");
        let size = words.next().and_then(|word| word.parse().ok());
        let mode = words.next().and_then(permissions);
        Self {
            is_folder,
            goes_inside: line == "ready inside",
            size,
            mode,
        }
    }
}

fn permissions(octal: &str) -> Option<u32> {
    let mode = u32::from_str_radix(octal, 8).ok()?;
    Some(mode & PERMISSION_BITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_gives_what_it_holds_and_never_a_set_id_bit() {
        for (line, is_folder, size, mode) in [
            ("folder", true, None, None),
            ("file 12 644", false, Some(12), Some(0o644)),
            ("file 12 4755", false, Some(12), Some(0o755)),
            ("file ", false, None, None),
            ("file big 9", false, None, None),
            ("ready", false, None, None),
        ] {
            let expected = Header {
                is_folder,
                goes_inside: false,
                size,
                mode,
            };
            assert_eq!(Header::parse(line.as_bytes()), expected, "{line}");
        }
    }
}
