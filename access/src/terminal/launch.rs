//! What to start in a terminal, and where.

use std::time::Duration;

use crate::address::ContainerAddress;
use crate::size::Size;

pub struct Launch<'a> {
    pub target: ContainerAddress<'a>,
    /// A shell for our two scripts. Where it is missing, the command runs without them.
    pub sh: &'a str,
    pub command: &'a [String],
    pub size: Option<Size>,
    /// How often the watchdog checks that the way to the cluster is alive.
    pub ping_interval: Duration,
}
