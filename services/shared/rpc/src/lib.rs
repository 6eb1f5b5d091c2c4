//! What every service shares at its gRPC edge: layers, auth, telemetry and shutdown.

pub mod application;
mod auth;
mod client;
mod context;
mod doctor;
mod error;
pub mod http_server;
mod layers;
mod objects;
pub mod paging;
mod role;
mod scrape;
mod server;
mod target;
pub mod telemetry;

pub use auth::{Authenticator, Caller, Credentials, require_operator, token_digest};
pub use client::{Channel, Clients, failure_kind};
pub use context::{Context, Launch};
pub use doctor::Doctor;
pub use error::{StartError, store_status};
pub use role::{Addresses, Role, bind};
pub use server::{Server, Serving};

/// The largest gRPC message that carries a file. Other calls keep tonic's limit of 4 MiB.
pub const MAX_FILE_MESSAGE_BYTES: usize = 32 * 1024 * 1024;
/// The most calls that one connection has open.
const MAX_CALLS_AT_ONCE: u32 = 10_000;
/// `h2` counts up to 256 bytes for each short message that is not read yet, and ends the connection once they fill half
/// of its window. With the usual window, a burst of 2,000 calls would fail every call on it.
const CONNECTION_WINDOW_BYTES: u32 = MAX_CALLS_AT_ONCE * 256 * 4;

/// Chooses the TLS implementation for the process. Call it before any HTTP client is made.
#[expect(deprecated, reason = "the post-quantum provider would add a long C build")]
pub fn install_tls() {
    // This fails only when it has been done already.
    rustls::crypto::ring::default_provider().install_default().ok();
}
