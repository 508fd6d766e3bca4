//! The defaults of server flags that the command line also needs.

pub const DEFAULT_AGENT_IMAGE: &str = concat!("stepshell-agent:", env!("CARGO_PKG_VERSION"));
pub const DEFAULT_DEBUG_TTL_SECONDS: i32 = 3600;
pub const DEFAULT_COMMAND: &str = "/bin/sh -c 'export TERM=xterm-256color; command -v bash >/dev/null 2>&1 && exec bash || exec sh'";
