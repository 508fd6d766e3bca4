//! The one way in which a pass fails.

/// Why a run cannot be made as asked, and what to do instead, in words for the user.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);
