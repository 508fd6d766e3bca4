//! The size of a terminal.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize, schemars::JsonSchema, PartialEq)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}
