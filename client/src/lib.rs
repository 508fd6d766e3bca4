//! What a user does, written once for the page and the command line.
//!
//! A [`Client`] is one [`Actor`] in one namespace. Each action creates one of our resources, a
//! *request*, in the actor's name, and waits for the operator's answer. A [`Following`] is such a
//! request together with a way to see it change.
//!
//! | To                             | Use                                             |
//! | ------------------------------ | ----------------------------------------------- |
//! | start, preview or follow a run | [`Client::start_run`], [`preview`], [`progress`] |
//! | release a pause                | [`Client::release`]                             |
//! | open a terminal or an exec     | [`Client::open_session`], then [`Session`]      |
//! | copy files                     | [`copy_by_any_route`]                           |

mod actor;
mod client;
mod copies;
mod error;
mod following;
pub mod preview;
pub mod progress;
mod releases;
mod runs;
mod sessions;
mod workflows;

pub use actor::{Actor, Visitor};
pub use client::Client;
pub use copies::copy_by_any_route;
pub use error::ClientError;
pub use following::{Following, RequestCaches, Watchable};
pub use releases::release_of;
pub use sessions::{Interruption, Session, StartOptions};
pub use workflows::Step;
