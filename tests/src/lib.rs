//! What the scenarios stand on: a running Guildhall, and fakes of the chat platforms and models.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

pub mod bridge;
pub mod chaos;
pub mod collector;
pub mod compose;
mod held_turn;
mod http_api;
pub mod model;
pub mod platforms;
pub mod samples;
mod stack;
mod terminal;
mod wait;
pub mod webhooks;

pub mod browser;

pub use held_turn::HeldTurn;
pub use http_api::{Answer, http, http_builder, stream_events, streamed_text};
pub use model::{FakeModel, Gate, ModelRequest, Reply};
pub use serde_json::{Value, json};
pub use stack::{Channel, Output, Process, ROLES, Redis, Site, Stack, StackBuilder, TOKEN, binary};
pub use terminal::Terminal;
pub use wait::{PATIENCE, eventually};

/// The folder of outside files that the `shared_` tests read.
pub fn shared() -> std::path::PathBuf {
    std::env::var_os("GUILDHALL_SHARED").expect("set GUILDHALL_SHARED to the folder of outside files").into()
}

/// A key, or a pattern of keys, as Redis has it for a team with the default namespace.
pub fn key(name: impl std::fmt::Display) -> String {
    format!("{{guildhall}}:{name}")
}

/// A file of the project.
pub fn project(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}
