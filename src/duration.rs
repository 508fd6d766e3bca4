//! Reading the value of a flag that takes a duration.

use jiff::SignedDuration;

const SHORTEST: SignedDuration = SignedDuration::from_secs(1);
const LONGEST: SignedDuration = SignedDuration::from_hours(365 * 24);

/// Parses a duration such as `8h` or `1h30m`, from a second to a year.
pub fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    match text.parse() {
        Ok(duration) if (SHORTEST..=LONGEST).contains(&duration) => Ok(duration),
        _ => Err("give a duration from 1s to 8760h, such as 8h or 1h30m"),
    }
}
