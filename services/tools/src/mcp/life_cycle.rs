//! Opening a conversation with a server, in whichever of the protocol's two life cycles it speaks.
//!
//! Up to 2025-11-25 a client begins with `initialize`. From 2026-07-28 there is no handshake: a client may ask
//! `server/discover`, and each request states its own version.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{ClientConfig, ErrorCode, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient};

pub type Session = RunningService<RoleClient, Client>;

/// Our side of the conversation. It offers a server nothing: no sampling, no roots and no questions to a person.
#[derive(Clone, Default)]
pub struct Client {
    tools_changed: Arc<AtomicBool>,
}

impl Client {
    pub fn note_change(&self) {
        self.tools_changed.store(true, Ordering::Relaxed);
    }

    /// Whether the server's tools may have changed since this was last asked.
    pub fn take_change(&self) -> bool {
        self.tools_changed.swap(false, Ordering::Relaxed)
    }
}

impl ClientHandler for Client {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("guildhall", env!("CARGO_PKG_VERSION"));
        info
    }
}

/// Asks `server/discover`, and falls back on the handshake if the server does not know it.
pub fn first_try() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None }
}

/// What to try with a fresh process or connection, after the first try has failed.
pub fn second_try(first: &ClientInitializeError) -> ClientLifecycleMode {
    match first {
        // A new server that was slow to start has missed the question, and then refused the handshake.
        ClientInitializeError::JsonRpcError(error) if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION => {
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
        }
        // An old server may end, or answer nonsense, when anything comes before the handshake.
        _ => ClientLifecycleMode::Initialize,
    }
}

/// The error that says most. Where both life cycles have failed, it is the handshake's.
pub fn cause(error: &ClientInitializeError) -> &(dyn std::error::Error + 'static) {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => cause(fallback),
        ClientInitializeError::TransportError { error, .. } => &*error.error,
        other => other,
    }
}
