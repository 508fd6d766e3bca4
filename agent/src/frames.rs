//! What the waiting agent sends to `stepshell again`: a kind, a length, and that many bytes.

use std::io::{self, Read, Write};

pub const STDOUT: u8 = 1;
pub const STDERR: u8 = 2;
/// One byte: the exit code.
pub const EXITED: u8 = 3;
/// Why not.
pub const REFUSED: u8 = 4;

pub fn write(to: &mut impl Write, kind: u8, payload: &[u8]) -> io::Result<()> {
    payload.chunks(u16::MAX.into()).try_for_each(|chunk| {
        to.write_all(&[&[kind][..], &(chunk.len() as u16).to_be_bytes(), chunk].concat())
    })
}

pub fn read(from: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 3];
    from.read_exact(&mut header)?;
    let mut payload = vec![0; u16::from_be_bytes([header[1], header[2]]).into()];
    from.read_exact(&mut payload)?;
    Ok((header[0], payload))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_payload_of_any_size_comes_back_whole(size in 0usize..200_000, byte: u8) {
            let mut wire = Vec::new();
            write(&mut wire, STDOUT, &vec![byte; size]).unwrap();
            let mut rest = wire.as_slice();
            let payloads: Vec<Vec<u8>> = std::iter::from_fn(|| read(&mut rest).ok()).map(|(_, payload)| payload).collect();
            prop_assert!(payloads.concat() == vec![byte; size]);
        }
    }
}
