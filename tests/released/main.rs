//! What has been released keeps working. Each folder beside this file holds one release's fixtures,
//! and each module checks one kind of fixture against this checkout, for every release.
//!
//! Additions pass. A failure means that someone's upgrade would break: mend the code, never the
//! fixture. `README.md` says how to add a release.
#![cfg(test)]

mod agent_log;
mod chart;
mod definitions;
mod fixtures;
mod flags;
mod objects;
mod openapi;
mod schema;
